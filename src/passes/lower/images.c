/* Replacing the standard operators on images by fused ones between Transposes. */
#include "passes/lower.h"

#include "ops/core/typing.h"
#include "ops/fused/image.h"
#include "ops/nn/channel_norms.h"
#include "ops/nn/gradients.h"
#include "passes/clean.h"
#include "passes/lower/axis_products.h"
#include "passes/lower/layout.h"
#include "passes/recognise/group_norm.h"

#include <string.h>

/* What this pass leaves to be folded is a vector over the channels, or a transposed constant. */
enum { FOLDING_GROWTH_LIMIT = 1 << 20 };

static void replace_image(pl_builder *b, pl_node *node, pl_edge *channels_last) {
    if (!pl_failed(b->env))
        pl_fuse_replace(b->env, node->outputs[0], pl_channels_first(b, channels_last));
}

/* Convolutions */

/* If `x` is an image with zeros around it, adds their widths to `pads` and returns that image. */
static pl_edge *take_padding(pl_edge *x, int64_t *pads) {
    const pl_node *pad = pl_made_by(x, "Pad");
    const pl_tensor *amounts = pad ? pl_constant(pl_input(pad, 1)) : NULL;
    int rank = x->type.rank;
    if (!amounts || pl_input(pad, 3) ||
        strcmp(pl_attr_string(pad, "mode", "constant"), "constant") != 0 ||
        (pl_input(pad, 2) && !pl_scalar_is(pl_input(pad, 2), 0)) ||
        !pl_is_any_image(pl_input(pad, 0)))
        return x;
    int64_t sums[2 * PL_IMAGE_AXES], count = 0;
    for (int i = 0; i < 2 * rank; i++) {
        int64_t amount = pl_tensor_int(amounts, i);
        if (amount < 0 || amount > (i % rank < 2 ? 0 : INT32_MAX - pads[count])) return x;
        if (i % rank < 2) continue;
        sums[count] = pads[count] + amount;
        count++;
    }
    memcpy(pads, sums, (size_t)count * sizeof *sums);
    return pl_input(pad, 0);
}

static void lower_convolution(pl_builder *b, pl_node *node) {
    pl_edge *x = pl_input(node, 0), *weights = pl_input(node, 1);
    bool transposed = pl_node_is(node, "ConvTranspose");
    if (weights->type.rank != x->type.rank || pl_type_count(&weights->type) <= 0) return;
    int count = 2 * (x->type.rank - 2);
    int64_t pads[2 * PL_IMAGE_AXES + 1] = {0};
    for (int i = 0; i < count; i++)
        pads[i] = pl_window_attr(node, "pads", i, 0);
    if (!transposed && pl_window_takes_pads(node)) x = take_padding(x, pads);
    replace_image(b, node,
                  pl_emit_like(b, PL_FUSED_DOMAIN ":ImageConv", node,
                               PL_EDGES(pl_channels_last(b, x), weights, NULL, pl_input(node, 2)),
                               PL_ATTRS(pl_int_attr("transposed", transposed),
                                        pl_ints_attr("pads", pads, count))));
}

/* The 16-bit types are computed in float32 in any case; with the casts in the graph, constant
 * weights are converted once. */
static void widen_convolution(pl_env *env, pl_node *node) {
    pl_edge *y = node->outputs[0], *in[3] = {NULL};
    if ((!pl_node_is(node, "Conv") && !pl_node_is(node, "ConvTranspose")) ||
        !pl_is_float32_like(y) || y->type.dtype == PLAIT_FLOAT32)
        return;
    pl_builder b = pl_builder_before(env, node);
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i)) in[i] = pl_cast(&b, pl_input(node, i), PLAIT_FLOAT32);
    pl_edge *wide = pl_emit(&b, node->op_type, (pl_edges){in, 3}, pl_attrs_of(node));
    pl_fuse_replace(env, y, pl_cast_like(&b, wide, y));
}

/* Pools */

static void lower_pool(pl_builder *b, pl_node *node) {
    if (pl_output(node, 1) && node->outputs[1]->uses) return;
    pl_window_kind reduction = pl_node_is(node, "MaxPool")                 ? PL_WINDOW_MAX
                               : pl_attr_int(node, "count_include_pad", 0) ? PL_WINDOW_PADDED_MEAN
                                                                           : PL_WINDOW_MEAN;
    replace_image(b, node,
                  pl_emit_like(b, PL_FUSED_DOMAIN ":ImagePool", node,
                               PL_EDGES(pl_channels_last(b, pl_input(node, 0))),
                               PL_ATTRS(pl_int_attr("reduction", reduction))));
}

/* As reductions, global pools suit either layout. */
static void lower_global_pool(pl_builder *b, pl_node *node, const char *reduction) {
    pl_edge *x = pl_input(node, 0);
    int64_t axes[PLAIT_MAX_RANK];
    pl_fuse_replace(b->env, node->outputs[0],
                    pl_reduce(b, reduction, x, pl_spatial_axes(b, x, axes), true));
}

/* Normalisations */

/* The gradient of a batch norm measures the same image, so the two are merged as duplicates. */
static pl_edge *moments_of(pl_builder *b, pl_edge *channels_last) {
    return pl_emit1(b, PL_FUSED_DOMAIN ":ImageMoments", channels_last);
}

static void lower_group_norm(pl_builder *b, pl_node *node) {
    pl_edge *x = pl_channels_last(b, pl_input(node, 0));
    replace_image(b, node,
                  pl_emit_like(b, PL_FUSED_DOMAIN ":ImageNorm", node,
                               PL_EDGES(x, pl_input(node, 1), pl_input(node, 2)),
                               PL_ATTRS(pl_int_attr("num_groups", pl_groups_of_norm(node)))));
}

static void lower_batch_norm(pl_builder *b, pl_node *node, pl_edge *x) {
    pl_edge *in[PL_NORM_INPUTS] = {pl_channels_last(b, x)}, *out[3];
    for (int i = PL_NORM_SCALE; i <= PL_NORM_BIAS; i++)
        in[i] = pl_cast_like(b, pl_input(node, i), x);
    pl_edge *moments = in[PL_NORM_MOMENTS] = moments_of(b, in[PL_NORM_X]);
    pl_edge *y = pl_emit(b, PL_FUSED_DOMAIN ":ImageBatchNorm", (pl_edges){in, PL_NORM_INPUTS},
                         PL_ATTRS(pl_attr_of(node, "epsilon")));
    out[0] = pl_cast_like(b, pl_channels_first(b, y), pl_input(node, 0));
    for (int i = 1; i < PL_COUNT(out); i++)
        out[i] = pl_running_statistic(b, node, i, pl_slice(b, moments, 0, i - 1, i));
    for (int i = 0; i < PL_COUNT(out); i++)
        if (pl_output(node, i)) pl_fuse_replace(b->env, node->outputs[i], out[i]);
}

/* One that is not training is a scale and a shift, which an epilogue may take. */
static void rewrite_batch_norm(pl_builder *b, pl_node *node) {
    pl_edge *x = pl_groups_of_norm(node) == PL_OVER_BATCH ? pl_widen(b, pl_input(node, 0)) : NULL;
    if (x && pl_is_image(x))
        lower_batch_norm(b, node, x);
    else if (!pl_failed(b->env))
        pl_expand_node(b->env, node);
}

static void share_moments(pl_builder *b, pl_node *gradient) {
    if (pl_attr_int(gradient, "num_groups", 1) != PL_OVER_BATCH) return;
    pl_edge *moments = moments_of(b, pl_input(gradient, PL_NORM_X));
    if (!pl_failed(b->env)) pl_node_set_input(b->env, gradient, PL_NORM_MOMENTS, moments);
}

/* A channel shuffle splits the channels into two axes, exchanges those and joins them again. */
static void lower_shuffle(pl_builder *b, pl_node *node) {
    const pl_node *exchange = pl_made_by(pl_input(node, 0), "Transpose");
    pl_edge *x =
        exchange ? pl_regrouped_image(b->env, node, pl_input(exchange, 0)->producer) : NULL;
    if (!x) return;
    const pl_type *parts = &pl_input(exchange, 0)->type;
    int64_t groups = parts->dims[1].n, members = parts->dims[2].n;
    for (int axis = 0; axis < parts->rank; axis++)
        if (pl_transposed_from(exchange, axis) != (axis == 1 ? 2 : axis == 2 ? 1 : axis)) return;
    if (members != x->type.dims[1].n / groups) return;
    pl_edge *order =
        pl_reshape_to(b, pl_iota(b, pl_emit_int(b, groups * members)), PL_INTS(groups, members));
    order = pl_reshape_to(b, pl_transpose(b, order, PL_INTS(1, 0)), PL_INTS(-1));
    pl_fuse_replace(b->env, node->outputs[0],
                    pl_emit(b, "Gather", PL_EDGES(x, order), PL_ATTRS(pl_int_attr("axis", 1))));
}

static void lower_operator(pl_env *env, pl_node *node) {
    pl_edge *x = pl_input(node, 0);
    if (*node->domain || !x || !pl_is_any_image(x) || !pl_is_any_image(node->outputs[0])) return;
    pl_builder b = pl_builder_before(env, node);
    if (pl_node_is(node, "Conv") || pl_node_is(node, "ConvTranspose"))
        lower_convolution(&b, node);
    else if (pl_node_is(node, "MaxPool") || pl_node_is(node, "AveragePool"))
        lower_pool(&b, node);
    else if (pl_node_is(node, "GlobalAveragePool"))
        lower_global_pool(&b, node, "ReduceMean");
    else if (pl_node_is(node, "GlobalMaxPool"))
        lower_global_pool(&b, node, "ReduceMax");
    else if (pl_is_image(x) &&
             (pl_node_is(node, "InstanceNormalization") || pl_node_is(node, "GroupNormalization")))
        lower_group_norm(&b, node);
}

/* Rewrites what has no fused form as it stands. It comes before any part is lowered on its own. */
static void rewrite_composite(pl_env *env, pl_node *node) {
    pl_builder b = pl_builder_before(env, node);
    if (pl_node_is(node, "BatchNormalization") && pl_is_float32_like(pl_input(node, 0)))
        rewrite_batch_norm(&b, node);
    else if (pl_is_fused(node, "ImageNormGradient"))
        share_moments(&b, node);
    else if (pl_node_is(node, "MatMul"))
        pl_lower_axis_product(&b, node);
    else if (pl_node_is(node, "Reshape"))
        lower_shuffle(&b, node);
    else
        widen_convolution(env, node);
}

plait_status pl_lower_images(pl_env *env, pl_model *model) {
    int first_id = model->node_count;
    PL_TRY(pl_fuse_each(env, model, rewrite_composite));
    PL_TRY(pl_fuse_each(env, model, lower_operator));
    if (model->node_count == first_id) return PLAIT_OK;
    PL_TRY(pl_sink_transposes(env, model, first_id));
    return pl_clean(env, model, FOLDING_GROWTH_LIMIT);
}
