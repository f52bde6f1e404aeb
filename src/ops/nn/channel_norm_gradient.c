/* The gradient of the batch, instance and group norms: that of a layer norm, over other axes. */
#include "ops/core/vjp_expansion.h"
#include "ops/nn/channel_norms.h"
#include "ops/nn/gradients.h"
#include "ops/nn/layer_norm.h"

void pl_emit_image_norm_gradient(pl_builder *b, pl_edge *x, pl_edge *scale, pl_edge *dy,
                                 int64_t groups, float epsilon, pl_edge *out[PL_NORM_GRADIENTS]) {
    pl_edge *in[PL_NORM_INPUTS] = {pl_move_channels_last(b, x), scale};
    in[PL_NORM_DY] = pl_move_channels_last(b, dy);
    pl_emit_node(b, PL_FUSED_DOMAIN ":ImageNormGradient", (pl_edges){in, PL_NORM_INPUTS},
                 PL_ATTRS(pl_int_attr("num_groups", groups), pl_float_attr("epsilon", epsilon)),
                 PL_NORM_GRADIENTS, out);
    out[PL_NORM_X] = pl_move_channels_first(b, out[PL_NORM_X]);
}

void pl_vjp_channel_norm(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = pl_widen(b, c->in[0]), *out[PL_NORM_GRADIENTS];
    int64_t groups = pl_is_image(x) ? pl_groups_of_norm(c->node) : -1;
    if (groups < 0 || c->out_grad[1] || c->out_grad[2]) {
        pl_vjp_by_expansion(c);
        return;
    }
    pl_emit_image_norm_gradient(b, x, pl_cast_like(b, c->in[1], x),
                                pl_cast_like(b, c->out_grad[0], x), groups,
                                pl_norm_epsilon(c->node), out);
    for (int i = 0; i < PL_NORM_GRADIENTS; i++)
        if (c->wanted[i]) c->in_grad[i] = pl_cast_like(b, out[i], c->in[i]);
}

/* `x` with `sizes` in place of its channels. */
static pl_edge *split_channels(pl_builder *b, pl_edge *x, pl_ints sizes) {
    if (sizes.count == 1) return x;
    pl_edge *batch = pl_size_of(b, x, 0), *spatial = pl_sizes_of(b, x, 2, pl_rank_of(b, x));
    return pl_reshape(b, x, pl_concat(b, PL_EDGES(batch, pl_emit_ints(b, sizes), spatial), 0));
}

void pl_expand_image_norm_gradient(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *image = pl_move_channels_first(b, pl_input(node, PL_NORM_X));
    if (pl_failed(b->env)) return;
    int64_t groups = pl_attr_int(node, "num_groups", 1), channels = image->type.dims[1].n;
    bool splits = groups != PL_OVER_BATCH && groups != channels;
    /* The scale's shape starts with these, and the sums for it keep their axes. */
    int64_t sizes[PLAIT_MAX_RANK] = {splits ? groups : channels, splits ? channels / groups : 1};
    int64_t summed[PLAIT_MAX_RANK] = {0}, pooled[PLAIT_MAX_RANK];
    int rank = image->type.rank + splits, summed_count = 1, pooled_count = 0;
    if (groups == PL_OVER_BATCH) pooled[pooled_count++] = 0;
    for (int axis = 2; axis < rank; axis++) {
        pooled[pooled_count++] = axis;
        if (splits && axis == 2) continue;
        summed[summed_count++] = axis;
        sizes[axis - 1] = 1;
    }
    pl_ints split = {sizes, 1 + splits};
    pl_edge *x = split_channels(b, image, split);
    pl_edge *dy = split_channels(b, pl_move_channels_first(b, pl_input(node, PL_NORM_DY)), split);
    pl_edge *scale = pl_reshape_to(b, pl_input(node, PL_NORM_SCALE), (pl_ints){sizes, rank - 1});
    pl_standardised s =
        pl_standardise_over(b, x, (pl_ints){pooled, pooled_count}, pl_norm_epsilon(node), true);
    pl_edge *dx = pl_pull_back_standardised(b, &s, pl_mul(b, dy, scale), true);
    out[PL_NORM_X] = pl_move_channels_last(b, splits ? pl_reshape_like(b, dx, image) : dx);
    pl_edge *terms[] = {[PL_NORM_SCALE] = pl_mul(b, dy, s.z), [PL_NORM_BIAS] = dy};
    for (int i = PL_NORM_SCALE; i <= PL_NORM_BIAS; i++) {
        out[i] = pl_reduce(b, "ReduceSum", terms[i], (pl_ints){summed, summed_count}, false);
        if (splits) out[i] = pl_reshape_to(b, out[i], PL_INTS(channels));
    }
}
