/* Operators that give the same elements, in the same order, another shape. All are views. */
#include "shape/reshape.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"
#include "ops/older/forms.h"
#include "ops/tensor/move.h"
#include "ops/tensor/reshape.h"

plait_status pl_run_reshape(pl_run *c) {
    const pl_tensor *x = c->in[0];
    pl_tensor view = *c->out[0];
    if (pl_tensor_reshape_strides(x, view.rank, view.dims, view.strides)) {
        view.data = x->data;
        view.buffer = x->buffer;
        pl_run_set_view(c, 0, &view);
        return PLAIT_OK;
    }
    PL_TRY(pl_run_allocate(c, 0, view.rank, view.dims));
    pl_tensor packed = *x;
    packed.data = c->out[0]->data;
    packed.buffer = c->out[0]->buffer;
    pl_tensor_set_contiguous(&packed);
    pl_run_copy(c, &packed, x);
    return PLAIT_OK;
}

/* Reshape */

static void upgrade_reshape(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_reshape_to(b, pl_input(node, 0), pl_attr_ints(node, "shape"));
}

static void infer_reshape(pl_infer *c) {
    const pl_type *x = c->in[0];
    pl_dim target[PLAIT_MAX_RANK];
    if (!pl_infer_rank(c, 1, 1, 1)) return;
    int count = pl_infer_sizes(c, 1, target, PL_COUNT(target));
    if (count < 0) return;
    if (!pl_type_is_ranked(x)) {
        pl_infer_unknown(c, 0, count);
        for (int axis = 0; axis < count; axis++)
            if (pl_prove_le(c->algebra, pl_dim_of(1), target[axis]))
                c->out[0].dims[axis] = target[axis];
        return;
    }
    pl_dialect dialect =
        pl_attr_int(c->node, "allowzero", 0) ? PL_DIALECT_ONNX_ALLOWZERO : PL_DIALECT_ONNX;
    pl_resolve_reshape(c->algebra, dialect, x->dims, x->rank, target, count, c->out[0].dims,
                       &c->out[0].rank);
}

/* Flatten */

static void infer_flatten(pl_infer *c) {
    pl_resolve_flatten(c->algebra, PL_DIALECT_ONNX, c->in[0]->dims, c->in[0]->rank,
                       pl_attr_int(c->node, "axis", 1), c->out[0].dims, &c->out[0].rank);
}

/* Squeeze and Unsqueeze */

static void upgrade_axes_to_input(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_ints axes = pl_attr_ints(node, "axes");
    out[0] =
        pl_emit2(b, node->op_type, pl_input(node, 0), axes.count ? pl_emit_ints(b, axes) : NULL);
}

/* Finds the axes of size 1. False if a symbolic size may or may not be one. */
static bool find_unit_axes(pl_infer *c, const pl_type *x, pl_axes *out_axes) {
    *out_axes = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if (pl_prove_eq(c->algebra, x->dims[axis], pl_dim_of(1)))
            *out_axes |= 1u << axis;
        else if (!pl_dim_is(x->dims[axis], 0) &&
                 !pl_prove_le(c->algebra, pl_dim_of(2), x->dims[axis]))
            return false;
    }
    return true;
}

static void infer_squeeze(pl_infer *c) {
    const pl_type *x = c->in[0];
    pl_axes axes;
    if (!(c->in[1] ? pl_infer_axes(c, 1, x->rank, &axes) : find_unit_axes(c, x, &axes))) {
        int64_t removed = c->in[1] ? pl_type_count(c->in[1]) : -1;
        if (removed > 0 && removed <= x->rank) pl_infer_unknown(c, 0, x->rank - (int)removed);
        return;
    }
    pl_infer_set(c, 0, 0, NULL);
    for (int axis = 0; axis < x->rank; axis++) {
        if (!(axes >> axis & 1))
            pl_infer_append(c, 0, x->dims[axis]);
        else if (!pl_require_eq(c->algebra, x->dims[axis], pl_dim_of(1)))
            pl_infer_fail(c, "axis %d has size %s, not 1", axis, pl_dim_label(x->dims[axis]).text);
    }
}

static void infer_unsqueeze(pl_infer *c) {
    const pl_type *x = c->in[0];
    int64_t added = pl_type_count(c->in[1]);
    if (added < 0 || !pl_infer_check(c, added <= PLAIT_MAX_RANK - x->rank,
                                     "the result would have more than %d axes", PLAIT_MAX_RANK))
        return;
    int rank = x->rank + (int)added;
    pl_axes axes;
    if (!pl_infer_axes(c, 1, rank, &axes)) {
        pl_infer_unknown(c, 0, rank);
        return;
    }
    pl_infer_set(c, 0, 0, NULL);
    for (int axis = 0, next = 0; axis < rank; axis++)
        pl_infer_append(c, 0, axes >> axis & 1 ? pl_dim_of(1) : x->dims[next++]);
}

#define RESHAPING                                                                                  \
    .moves = PL_INPUT(0), .any_layout = PL_INPUT(0), .run = pl_run_reshape, .vjp = pl_vjp_reshape

const pl_op pl_tensor_reshape_ops[] = {
    {"Reshape", .flags = PL_OP_VIEW | PL_OP_RESHAPES | PL_OP_UNRANKED, .upgrade_before = 5,
     .upgrade = upgrade_reshape, .infer = infer_reshape, RESHAPING, .older = pl_older_reshape},
    {"Flatten", .flags = PL_OP_VIEW | PL_OP_RESHAPES, .infer = infer_flatten, RESHAPING},
    {"Squeeze", .flags = PL_OP_VIEW | PL_OP_RESHAPES, .upgrade_before = 13,
     .upgrade = upgrade_axes_to_input, .infer = infer_squeeze, RESHAPING},
    {"Unsqueeze", .flags = PL_OP_VIEW | PL_OP_RESHAPES, .upgrade_before = 13,
     .upgrade = upgrade_axes_to_input, .infer = infer_unsqueeze, RESHAPING},
    {0},
};
