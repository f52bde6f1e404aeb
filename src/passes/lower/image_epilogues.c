/* Giving the fused operators on images their epilogues. */
#include "passes/lower.h"

#include "ops/fused/image.h"
#include "ops/fused/image_norm.h"
#include "passes/clean.h"
#include "passes/lower/epilogue.h"

#include <math.h>

/* What this pass leaves to be folded are vectors over the channels. */
enum { FOLDING_GROWTH_LIMIT = 1 << 20 };

static int64_t channels_of(const pl_edge *image) {
    return image->type.dims[image->type.rank - 1].n;
}

/* If the convolution's input is an image times a factor for each sample and channel, takes those.
 * That pays where weights are few, which is where images are large. */
static void take_excitation(pl_env *env, const pl_node *node, pl_edge **in) {
    enum { MOST_WEIGHTS = 16384 };
    pl_edge *x = in[PL_CONV_X];
    const pl_node *product = pl_made_by(x, "Mul");
    if (!product || pl_sole_user(x) != node || pl_attr_int(node, "group", 1) != 1 ||
        channels_of(x) < 2 || pl_type_count(&in[PL_CONV_WEIGHTS]->type) > MOST_WEIGHTS)
        return;
    for (int side = 0; side < 2; side++) {
        pl_edge *image = pl_input(product, side), *factors = pl_input(product, !side);
        const pl_type *shape = &factors->type;
        bool fits = pl_same_shape(env, image, x) && shape->rank == x->type.rank &&
                    channels_of(factors) == channels_of(x) &&
                    pl_same_size(env, x, shape->dims[0], x->type.dims[0]);
        for (int axis = 1; fits && axis < shape->rank - 1; axis++)
            fits = pl_dim_is(shape->dims[axis], 1);
        if (!fits || pl_same_shape(env, factors, x)) continue;
        in[PL_CONV_X] = image;
        in[PL_CONV_EXCITATION] = factors;
    }
}

static void fuse_convolution(pl_env *env, pl_node *node) {
    pl_edge *in[PL_CONV_INPUTS] = {pl_input(node, PL_CONV_X), pl_input(node, PL_CONV_WEIGHTS)};
    const pl_type *weights = &in[PL_CONV_WEIGHTS]->type;
    bool depthwise = weights->dims[1].n == 1 && weights->dims[0].n == pl_attr_int(node, "group", 1);
    unsigned takes = PL_TAKES_CHANNEL_CONSTANTS | (depthwise ? 0 : PL_TAKES_RESIDUAL) |
                     PL_TAKES_ACTIVATION | PL_TAKES_SKIP | PL_TAKES_CLAMP_MASK;
    take_excitation(env, node, in);
    pl_epilogue_match m = pl_begin_epilogue(env, node, takes, NULL, pl_input(node, PL_CONV_BIAS));
    if (!pl_extend_epilogue(&m) && !in[PL_CONV_EXCITATION]) return;
    in[PL_CONV_SCALE] = m.scale;
    pl_fuse_epilogue(&m, PL_FUSED_DOMAIN ":ImageConv", (pl_edges){in, PL_CONV_INPUTS}, PL_CONV_BIAS,
                     pl_attrs_of(node));
}

static void fuse_norm(pl_env *env, pl_node *node, const char *op, unsigned takes) {
    pl_epilogue_match m =
        pl_begin_epilogue(env, node, takes | PL_TAKES_ACTIVATION, pl_input(node, PL_NORM_SCALE),
                          pl_input(node, PL_NORM_BIAS));
    if (!pl_extend_epilogue(&m)) return;
    pl_edge *in[PL_NORM_INPUTS] = {pl_input(node, PL_NORM_X), m.scale};
    in[PL_NORM_MOMENTS] = pl_input(node, PL_NORM_MOMENTS);
    pl_fuse_epilogue(&m, op, (pl_edges){in, PL_NORM_INPUTS}, PL_NORM_BIAS, pl_attrs_of(node));
}

static void fuse_operator(pl_env *env, pl_node *node) {
    /* One that has been through here may be met again, just ahead of the node that it replaced. */
    if (!*node->domain || pl_has_epilogue(node)) return;
    if (pl_is_fused(node, "ImageConv"))
        fuse_convolution(env, node);
    else if (pl_is_fused(node, "ImageNorm"))
        fuse_norm(env, node, PL_FUSED_DOMAIN ":ImageNorm", PL_TAKES_CHANNEL_CONSTANTS);
    else if (pl_is_fused(node, "ImageBatchNorm"))
        fuse_norm(env, node, PL_FUSED_DOMAIN ":ImageBatchNorm", PL_TAKES_RESIDUAL);
}

/* Whether `x` comes from a fused operator on images, through a Concat or a sum at most. Elsewhere a
 * scale and a shift are left to the fusions that they may be a part of. */
static bool is_channels_last(const pl_edge *x) {
    enum { FURTHEST = 64 };
    const pl_node *made = x->producer;
    for (int step = 0; step < FURTHEST && (pl_node_is(made, "Concat") || pl_node_is(made, "Add"));
         step++)
        made = pl_input(made, made->input_count - 1)->producer;
    return pl_is_fused(made, "ImageConv") || pl_is_fused(made, "ImagePool");
}

/* Makes one node of a scale and a shift of the channels that no operator has taken in, and of a
 * clamp after them. */
static void fuse_channel_scaling(pl_env *env, pl_node *node) {
    pl_edge *x = pl_node_is(node, "Mul") ? pl_input(node, 0) : NULL;
    if (!x || !is_channels_last(x) || !pl_channel_constant(node, x) ||
        !pl_channel_constant(pl_sole_user(node->outputs[0]), node->outputs[0]))
        return;
    pl_epilogue_match m = pl_begin_epilogue(
        env, node, PL_TAKES_CHANNEL_CONSTANTS | PL_TAKES_ACTIVATION | PL_TAKES_ONLY_CLAMPS,
        pl_input(node, 1), NULL);
    pl_extend_epilogue(&m);
    pl_edge *bias = m.terms[PL_EPILOGUE_BIAS];
    if (!bias) bias = pl_full_like(&m.b, m.scale, 0);
    const pl_scalar_function *clamp = pl_epilogue_clamp(&m.parameters);
    pl_fuse_replace(env, m.result,
                    pl_emit(&m.b, PL_FUSED_DOMAIN ":MulAdd", PL_EDGES(x, m.scale, bias),
                            PL_ATTRS(pl_float_attr("low", clamp ? clamp->alpha : -INFINITY),
                                     pl_float_attr("high", clamp ? clamp->beta : INFINITY))));
}

plait_status pl_fuse_image_epilogues(pl_env *env, pl_model *model) {
    int first_id = model->node_count;
    PL_TRY(pl_fuse_each(env, model, fuse_operator));
    PL_TRY(pl_fuse_each(env, model, fuse_channel_scaling));
    if (model->node_count == first_id) return PLAIT_OK;
    return pl_fold_constants(env, model, FOLDING_GROWTH_LIMIT);
}
