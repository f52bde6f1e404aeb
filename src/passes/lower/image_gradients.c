/* Recognising the backward pass of a convolutional network, which is written in standard operators.
 */
#include "ops/nn/gradients.h"
#include "passes/lower/layout.h"

/* Whether every element of `edge` is 0. */
static bool is_zeros(const pl_edge *edge) {
    while (!pl_constant(edge) && (pl_is_reshaping(edge->producer) || pl_made_by(edge, "Expand")))
        edge = pl_input(edge->producer, 0);
    const pl_node *filling = pl_made_by(edge, "ConstantOfShape");
    const pl_tensor *elements = filling ? pl_attr_tensor(filling, "value") : pl_constant(edge);
    if (!elements) return filling != NULL;
    for (int64_t i = pl_tensor_count(elements) - 1; i >= 0; i--)
        if (pl_tensor_float(elements, i) != 0) return false;
    return true;
}

static bool exchanges(const pl_node *transpose, int i, int j) {
    if (!transpose || !pl_type_is_ranked(&transpose->outputs[0]->type)) return false;
    for (int axis = 0; axis < transpose->outputs[0]->type.rank; axis++)
        if (pl_transposed_from(transpose, axis) != (axis == i ? j : axis == j ? i : axis))
            return false;
    return true;
}

/* Weights: a convolution of the image by the gradient of the result, each with its batch and its
 * channels exchanged, cropped to the window and exchanged again. */

/* What `edge` is the leading corner of, if it is a Slice; or else `edge`. */
static pl_edge *uncropped(pl_edge *edge) {
    const pl_node *slice = pl_made_by(edge, "Slice");
    if (!slice || pl_input(slice, 4) || !is_zeros(pl_input(slice, 1))) return edge;
    pl_edge *whole = pl_input(slice, 0);
    bool spatial = whole->type.rank == edge->type.rank &&
                   pl_dim_same(whole->type.dims[0], edge->type.dims[0]) &&
                   pl_dim_same(whole->type.dims[1], edge->type.dims[1]);
    return spatial ? whole : edge;
}

/* The [batch, groups * channels, ...] that was regrouped into [channels, groups * batch, ...]. */
static pl_edge *ungrouped(pl_env *env, const pl_edge *regrouped, int64_t groups, pl_dim batch) {
    const pl_node *join = pl_made_by(regrouped, "Reshape");
    const pl_node *exchange = join ? pl_made_by(pl_input(join, 0), "Transpose") : NULL;
    const pl_node *split =
        exchanges(exchange, 0, 2) ? pl_made_by(pl_input(exchange, 0), "Reshape") : NULL;
    if (!split) return NULL;
    pl_edge *x = pl_input(split, 0);
    const pl_type *parts = &split->outputs[0]->type;
    int64_t channels = regrouped->type.dims[0].n;
    bool fits = pl_is_image(x) && x->type.rank == regrouped->type.rank &&
                parts->rank == x->type.rank + 1 && pl_same_size(env, x, x->type.dims[0], batch) &&
                pl_same_size(env, x, parts->dims[0], batch) && pl_dim_is(parts->dims[1], groups) &&
                pl_dim_is(parts->dims[2], channels) && x->type.dims[1].n == groups * channels;
    for (int axis = 2; fits && axis < x->type.rank; axis++)
        fits = pl_same_size(env, x, x->type.dims[axis], regrouped->type.dims[axis]);
    return fits ? x : NULL;
}

static void match_weight_gradient(pl_env *env, pl_node *node) {
    pl_edge *result = node->outputs[0];
    if (!pl_is_image(result) || pl_type_count(&result->type) <= 0 || !exchanges(node, 0, 1)) return;
    const pl_node *conv = pl_made_by(uncropped(pl_input(node, 0)), "Conv");
    if (!conv || pl_input(conv, 2) || pl_attr_find(conv, "auto_pad") ||
        pl_constant(pl_input(conv, 1)))
        return;
    pl_builder b = pl_builder_before(env, node);
    pl_edge *kernel = pl_input(conv, 1);
    int64_t groups = pl_attr_int(conv, "group", 1), taps[PL_MAX_SPATIAL];
    pl_edge *x = groups == 1 ? pl_exchange_axes(&b, pl_input(conv, 0), 0, 1)
                             : ungrouped(env, pl_input(conv, 0), groups, kernel->type.dims[1]);
    if (!x || !pl_is_image(x)) return;
    int spatial = result->type.rank - 2;
    for (int i = 0; i < spatial; i++)
        taps[i] = result->type.dims[i + 2].n;
    pl_attr strides = pl_attr_of(conv, "dilations"), dilations = pl_attr_of(conv, "strides");
    strides.name = "strides";
    dilations.name = "dilations";
    pl_edge *image = pl_channels_last(&b, x),
            *features = pl_channels_last(&b, pl_exchange_axes(&b, kernel, 0, 1));
    pl_fuse_replace(
        env, result,
        pl_emit(&b, PL_FUSED_DOMAIN ":WeightGradient", PL_EDGES(image, features),
                PL_ATTRS(pl_int_attr("group", groups), pl_ints_attr("kernel_shape", taps, spatial),
                         strides, dilations, pl_attr_of(conv, "pads"))));
}

/* Max pools: the gradient of the result, scattered onto zeros at the pool's indices, all flat. */

static pl_edge *unflattened(const pl_edge *edge) {
    return edge->type.rank == 1 && pl_is_reshaping(edge->producer) ? pl_input(edge->producer, 0)
                                                                   : NULL;
}

static void match_max_pool_gradient(pl_env *env, pl_node *node) {
    const pl_node *scatter = pl_made_by(pl_input(node, 0), "ScatterElements");
    if (!scatter ||
        !pl_string_is((plait_string){"add", 3}, pl_attr_string(scatter, "reduction", "")))
        return;
    pl_edge *places = unflattened(pl_input(scatter, 1)), *dy = unflattened(pl_input(scatter, 2));
    const pl_node *pool = pl_made_by(places, "MaxPool");
    pl_edge *x = pool ? pl_input(pool, 0) : NULL;
    if (!x || !pl_is_image(x) || pl_attr_int(pool, "storage_order", 0) ||
        !pl_same_shape(env, dy, places) || !pl_same_shape(env, x, node->outputs[0]) ||
        !is_zeros(pl_input(scatter, 0)))
        return;
    pl_builder b = pl_builder_before(env, node);
    pl_edge *image = pl_channels_last(&b, x), *terms = pl_channels_last(&b, dy);
    pl_edge *dx =
        pl_emit(&b, PL_FUSED_DOMAIN ":MaxPoolGradient", PL_EDGES(image, terms), pl_attrs_of(pool));
    pl_fuse_replace(env, node->outputs[0], pl_channels_first(&b, dx));
}

void pl_fuse_image_gradient(pl_env *env, pl_node *node) {
    if (pl_node_is(node, "Transpose"))
        match_weight_gradient(env, node);
    else if (pl_node_is(node, "Reshape"))
        match_max_pool_gradient(env, node);
}
