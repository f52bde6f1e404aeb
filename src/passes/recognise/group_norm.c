/* Exporters write a group norm as one over the instances of [batch, groups, the rest], reshaped
 * back, and then scaled and shifted along the channels. */
#include "passes/recognise/group_norm.h"

#include "ops/nn/window.h"
#include "passes/match.h"
#include "passes/recognise.h"

#include <math.h>

/* Whether `operand` has an element for each channel of `image`. A constant must be finite, or
 * moving it into the norm would change where NaN appears. */
static bool lies_along_channels(const pl_edge *operand, const pl_edge *image) {
    const pl_type *type = &operand->type;
    int missing = image->type.rank - type->rank;
    if (!pl_type_is_ranked(type) || missing < 0 || missing > 1) return false;
    for (int axis = 0; axis < type->rank; axis++)
        if (!pl_dim_is(type->dims[axis], axis + missing == 1 ? image->type.dims[1].n : 1))
            return false;
    const pl_tensor *constant = pl_constant(operand);
    for (int64_t i = 0; constant && i < pl_tensor_count(constant); i++)
        if (!isfinite(pl_tensor_float(constant, i))) return false;
    return true;
}

/* If `*y` is used only in `op_type` with such an operand, moves on to the result and returns that.
 */
static pl_edge *take_weights(const char *op_type, pl_edge **y) {
    const pl_node *node = pl_only_used_by(*y, op_type);
    pl_edge *weights = pl_other_input(node, *y);
    if (!weights || !lies_along_channels(weights, *y)) return NULL;
    *y = pl_output(node, 0);
    return weights;
}

static void recognise_group_norm(pl_env *env, pl_node *node) {
    const pl_node *norm =
        pl_node_is(node, "Reshape") ? pl_made_by(pl_input(node, 0), "InstanceNormalization") : NULL;
    pl_edge *x = norm ? pl_regrouped_image(env, node, pl_input(norm, 0)->producer) : NULL;
    if (!x) return;
    pl_edge *y = node->outputs[0], *in[] = {x, NULL, NULL};
    pl_edge *scale = take_weights("Mul", &y), *bias = take_weights("Add", &y);
    pl_builder b = pl_builder_before(env, y->producer);
    int64_t groups = pl_input(norm, 0)->type.dims[1].n;
    pl_edge *shape = pl_emit_ints(&b, PL_INTS(groups, x->type.dims[1].n / groups));
    if (scale) scale = pl_reshape_to(&b, scale, PL_INTS(-1));
    for (int i = 1; i < 3; i++) {
        pl_edge *column = pl_unsqueeze(&b, pl_input(norm, i), PL_INTS(1));
        in[i] = pl_reshape_to(&b, pl_emit2(&b, "Expand", column, shape), PL_INTS(-1));
        if (scale) in[i] = pl_mul(&b, in[i], scale);
    }
    if (bias) in[2] = pl_add(&b, in[2], pl_reshape_to(&b, bias, PL_INTS(-1)));
    pl_fuse_replace(
        env, y,
        pl_emit(&b, "GroupNormalization", (pl_edges){in, PL_COUNT(in)},
                PL_ATTRS(pl_int_attr("num_groups", groups), pl_attr_of(norm, "epsilon"))));
}

pl_edge *pl_regrouped_image(pl_env *env, const pl_node *restore, const pl_node *split) {
    if (!pl_is_reshaping(split)) return NULL;
    pl_edge *x = pl_input(split, 0);
    const pl_type *parts = &split->outputs[0]->type;
    bool is_image = pl_is_image(x) || (pl_is_byte_image(x) && x->type.dims[1].n > 0);
    return is_image && pl_same_shape(env, x, restore->outputs[0]) && parts->rank >= 3 &&
                   pl_same_size(env, x, x->type.dims[0], parts->dims[0]) && parts->dims[1].n > 0 &&
                   x->type.dims[1].n % parts->dims[1].n == 0
               ? x
               : NULL;
}

plait_status pl_recognise_group_norms(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, recognise_group_norm);
}
