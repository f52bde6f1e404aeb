/* The standard's Gradient operator, as far as inference. A pass then replaces it. */
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"

#include <inttypes.h>

static void infer_gradient(pl_infer *c) {
    int64_t xs = pl_attr_strings(c->node, "xs").count, zs = pl_attr_strings(c->node, "zs").count;
    pl_infer_check(c, c->in_count == xs + zs, "it has %d inputs, and xs and zs name %" PRId64,
                   c->in_count, xs + zs);
    pl_infer_check(c, c->out_count <= xs, "it has %d outputs, and xs names %" PRId64, c->out_count,
                   xs);
    for (int i = 0; i < c->in_count; i++)
        if (pl_infer_check(c, c->in[i] != NULL, "input %d is missing", i) && i < c->out_count)
            c->out[i] = pl_type_without_elements(c->in[i]);
}

/* It is left in place only beside a node that cannot run. */
static const char stranded[] = "its graph has an error, and so cannot be differentiated";

static plait_status run_gradient(pl_run *c) {
    return pl_run_fail(c, "%s", stranded);
}

static void vjp_gradient(pl_vjp *c) {
    pl_emit_fail(c->b, PLAIT_INVALID_MODEL, "%s", stranded);
}

const pl_op pl_control_gradient_operator_ops[] = {
    {"Gradient", PL_TRAINING_DOMAIN, .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED,
     .infer = infer_gradient, .run = run_gradient, .vjp = vjp_gradient, .axes = &pl_axes_lost},
    {0},
};
