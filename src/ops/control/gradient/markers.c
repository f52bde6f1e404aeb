/* Markers that steer differentiation. Each gives its last input, and is written out as that.
 *
 * Detach(x) lets no gradient through. StraightThrough(surrogate, x) passes it to the surrogate.
 * Watch(x) passes it to x, and only keeps rewrites from looking through. */
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"

static void expand_marker(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_input(node, node->input_count - 1);
}

static void infer_marker(pl_infer *c) {
    c->out[0] = pl_type_without_elements(c->in[c->in_count - 1]);
}

static plait_status run_marker(pl_run *c) {
    return pl_run_take(c, c->in_count - 1, c->out_values[0]);
}

static void vjp_straight_through(pl_vjp *c) {
    c->in_grad[0] = pl_cast_like(c->b, c->out_grad[0], c->in[0]);
}

static void vjp_watch(pl_vjp *c) {
    c->in_grad[0] = c->out_grad[0];
}

enum { MARKER_FLAGS = PL_OP_MARKER | PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED };

#define MARKER                                                                                     \
    .expand = expand_marker, .infer = infer_marker, .run = run_marker, .any_layout = PL_ALL_INPUTS

const pl_op pl_control_gradient_markers_ops[] = {
    {"Detach", PL_FUSED_DOMAIN, .flags = MARKER_FLAGS | PL_OP_ZERO_GRADIENT, MARKER},
    {"StraightThrough", PL_FUSED_DOMAIN, .flags = MARKER_FLAGS, MARKER,
     .vjp = vjp_straight_through},
    {"Watch", PL_FUSED_DOMAIN, .flags = MARKER_FLAGS, MARKER, .vjp = vjp_watch},
    {0},
};
