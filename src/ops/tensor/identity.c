/* Identity and Constant: values that are simply there. */
#include "ops/core/axes.h"
#include "ops/core/extremes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"

static void infer_identity(pl_infer *c) {
    c->out[0] = *c->in[0];
    /* The output's elements must outlive the input, which folding may drop first. */
    if (c->out[0].data && c->arena)
        c->out[0].data = pl_model_keep_tensor(c->env, c->node->graph->model, c->out[0].data);
}

static plait_status run_identity(pl_run *c) {
    return pl_run_take(c, 0, c->out_values[0]);
}

static void vjp_identity(pl_vjp *c) {
    c->in_grad[0] = c->out_grad[0];
}

static pl_edge *emit_vector(pl_builder *b, plait_dtype dtype, const void *items, int64_t count) {
    return pl_emit_tensor(b,
                          &(pl_tensor){dtype, 1, (void *)items, .dims = {count}, .strides = {1}});
}

static pl_edge *emit_attribute(pl_builder *b, const pl_attr *attr) {
    switch (attr->kind) {
    case PL_ATTR_TENSOR: return pl_emit_tensor(b, attr->tensors);
    case PL_ATTR_INT: return pl_emit_int(b, attr->i);
    case PL_ATTR_FLOAT: return pl_emit_scalar(b, PLAIT_FLOAT32, attr->f);
    case PL_ATTR_STRING: return pl_emit_tensor(b, &(pl_tensor){PLAIT_STRING, 0, (void *)&attr->s});
    case PL_ATTR_INTS: return emit_vector(b, PLAIT_INT64, attr->ints, attr->count);
    case PL_ATTR_FLOATS: return emit_vector(b, PLAIT_FLOAT32, attr->floats, attr->count);
    case PL_ATTR_STRINGS: return emit_vector(b, PLAIT_STRING, attr->strings, attr->count);
    default: return pl_emit_fail(b, PLAIT_INVALID_MODEL, "'%s' holds no value", attr->name);
    }
}

static void expand_constant(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (node->attr_count == 1)
        out[0] = emit_attribute(b, &node->attrs[0]);
    else
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "it needs exactly one attribute, and has %d",
                     node->attr_count);
}

const pl_op pl_tensor_identity_ops[] = {
    {"Identity", .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED, .infer = infer_identity,
     .contents = pl_extremes_reshape, .run = run_identity, PL_ON_DEVICE(0),
     .any_layout = PL_INPUT(0), .vjp = vjp_identity, .axes = &pl_axes_kept, .moves = PL_INPUT(0)},
    {"Constant", .expand = expand_constant, .axes = &pl_axes_lost},
    {0},
};
