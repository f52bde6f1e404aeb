/* The experimental operators of early ONNX. The standard dropped them at opset 10, but Core ML's
 * and CNTK's converters wrote them, and ONNX Runtime still runs them. */
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

static void expand_affine(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *scaled = pl_scale(b, pl_input(node, 0), pl_attr_float(node, "alpha", 1));
    out[0] = pl_shift(b, scaled, pl_attr_float(node, "beta", 0));
}

static void expand_scale(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_scale(b, pl_input(node, 0), pl_attr_float(node, "scale", 1));
}

/* alpha f(beta x), for the standard operator f that the traits name. */
static void expand_scaled_function(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (!pl_attr_find(node, "alpha") || !pl_attr_find(node, "beta"))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "alpha and beta must be given");
    pl_edge *x = pl_scale(b, pl_input(node, 0), pl_attr_float(node, "beta", 1));
    out[0] = pl_scale(b, pl_emit1(b, node->op->traits, x), pl_attr_float(node, "alpha", 1));
}

static void expand_image_scaler(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (!pl_settle_ranks(b, node, PL_RANKS({4, 4}), out)) return;
    pl_edge *x = pl_input(node, 0);
    out[0] = pl_scale(b, x, pl_attr_float(node, "scale", 1));
    pl_floats given = pl_attr_floats(node, "bias");
    if (given.count == 0) return;
    pl_edge *bias = pl_emit_tensor(b, &(pl_tensor){PLAIT_FLOAT32, 1, (void *)given.items,
                                                   .dims = {given.count}, .strides = {1}});
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_size_of(b, x, 1), pl_emit_ints(b, PL_INTS(1, 1))), 0);
    out[0] = pl_add(b, out[0], pl_reshape(b, pl_cast_like(b, bias, x), shape));
}

static bool are_sizes(pl_ints list, int64_t count) {
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i] < 0 || list.items[i] > INT32_MAX) return false;
    return list.count == count;
}

/* `scale` is the result's height and width, and overrides the right and bottom borders. Slice would
 * clamp a window that does not fit, so the result is held to its shape. */
static void expand_crop(pl_builder *b, const pl_node *node, pl_edge **out) {
    enum { LEFT, TOP, RIGHT, BOTTOM };
    pl_ints borders = pl_attr_ints(node, "border"), scale = pl_attr_ints(node, "scale");
    if (!are_sizes(borders, 4) || (scale.count > 0 && !are_sizes(scale, 2)))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "border needs four sizes, and scale two or none");
    if (!pl_settle_ranks(b, node, PL_RANKS({4, 4}), out)) return;
    const int64_t *border = borders.items;
    pl_edge *x = pl_input(node, 0);
    if (scale.count == 0) {
        pl_edge *pads = pl_emit_ints(
            b, PL_INTS(0, 0, -border[TOP], -border[LEFT], 0, 0, -border[BOTTOM], -border[RIGHT]));
        out[0] = pl_emit2(b, "Pad", x, pads);
        return;
    }
    pl_edge *window = pl_slice(b, x, 2, border[TOP], border[TOP] + scale.items[0]);
    window = pl_slice(b, window, 3, border[LEFT], border[LEFT] + scale.items[1]);
    out[0] = pl_reshape(b, window,
                        pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), pl_emit_ints(b, scale)), 0));
}

static void expand_dynamic_slice(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_emit(
        b, "Slice",
        PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2), pl_input(node, 3)),
        PL_NO_ATTRS);
}

const pl_op pl_contrib_experimental_ops[] = {
    {"Affine", .expand = expand_affine, .axes = &pl_axes_kept},
    {"Scale", .expand = expand_scale, .axes = &pl_axes_kept},
    {"ScaledTanh", .expand = expand_scaled_function, .traits = "Tanh", .axes = &pl_axes_kept},
    {"ParametricSoftplus", .expand = expand_scaled_function, .traits = "Softplus",
     .axes = &pl_axes_kept},
    {"ImageScaler", .expand = expand_image_scaler, .axes = &pl_axes_batch_first},
    {"Crop", .expand = expand_crop, .axes = &pl_axes_batch_first},
    {"DynamicSlice", .expand = expand_dynamic_slice, .axes = &pl_axes_same_size},
    {0},
};
