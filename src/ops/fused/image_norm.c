/* ImageNorm(X, scale, bias) is GroupNormalization, with its num_groups and epsilon, followed by the
 * activation of an epilogue.
 *
 * ImageMoments(X) is a row of each channel's mean over the batch, and a row of its variance.
 * ImageBatchNorm normalises by those, and its epilogue may have a residual too.
 *
 * ImageNormGradient is the gradient of either, and measures the moments itself unless it has them.
 * Given the bias, it can take in the gradient of the norm's activation. Its own activation is then
 * the gate of kernels/image_norm.h. */
#include "ops/fused/image_norm.h"

#include "kernels/image_norm.h"
#include "ops/fused/image.h"
#include "ops/nn/channel_norms.h"
#include "ops/nn/layer_norm.h"
#include "ops/on_device/forms.h"

#include <string.h>

/* Shapes */

/* Returns the channels, which the passes have made sure are fixed and divide into the groups. */
static pl_dim infer_operands(pl_infer *c) {
    const pl_type *x = c->in[PL_NORM_X];
    pl_dim channels = x->dims[x->rank - 1];
    pl_infer_shape_is(c, PL_NORM_SCALE, 1, &channels);
    pl_infer_shape_is(c, PL_NORM_BIAS, 1, &channels);
    pl_infer_shape_is(c, PL_NORM_DY, x->rank, x->dims);
    pl_infer_shape_is(c, PL_NORM_MOMENTS, 2, (pl_dim[]){pl_dim_of(2), channels});
    return channels;
}

static void infer_norm(pl_infer *c) {
    infer_operands(c);
    pl_infer_like(c, 0, PL_NORM_X);
}

static void infer_moments(pl_infer *c) {
    pl_infer_set(c, 0, 2, (pl_dim[]){pl_dim_of(2), infer_operands(c)});
}

static void infer_gradient(pl_infer *c) {
    pl_dim channels = infer_operands(c);
    pl_infer_like(c, PL_NORM_X, PL_NORM_X);
    pl_infer_set(c, PL_NORM_SCALE, 1, &channels);
    pl_infer_set(c, PL_NORM_BIAS, 1, &channels);
}

/* Running */

/* Describes the first set of pixels that are normalised together, and returns how many sets there
 * are; none after a failure. */
static int64_t describe(pl_run *c, pl_image_norm *out_norm) {
    const pl_tensor *x = c->in[PL_NORM_X], *moments = c->in[PL_NORM_MOMENTS];
    int64_t groups = pl_attr_int(c->node, "num_groups", PL_OVER_BATCH);
    int64_t channels = x->dims[x->rank - 1];
    bool over_batch = groups == PL_OVER_BATCH;
    *out_norm = (pl_image_norm){c->kernels,
                                c->threads,
                                pl_product(x->dims, over_batch ? 0 : 1, x->rank - 1),
                                channels,
                                over_batch ? channels : groups,
                                pl_norm_epsilon(c->node),
                                x->data,
                                pl_floats_in(c, PL_NORM_SCALE),
                                pl_floats_in(c, PL_NORM_BIAS),
                                moments ? moments->data
                                        : pl_run_scratch(c, (size_t)channels, 2 * sizeof(float))};
    out_norm->scratch = pl_run_scratch(c, pl_image_norm_scratch(out_norm), 1);
    return pl_failed(c->env) ? 0 : over_batch ? 1 : x->dims[0];
}

static plait_status run_moments(pl_run *c) {
    pl_image_norm norm;
    if (!describe(c, &norm)) return pl_status(c->env);
    norm.moments = c->out[0]->data;
    pl_measure_image(&norm);
    return PLAIT_OK;
}

static plait_status run_norm(pl_run *c) {
    pl_image_norm norm;
    pl_epilogue epilogue = pl_epilogue_from_attrs(c->node);
    PL_TRY(pl_bind_epilogue(c, PL_NORM_BIAS, &epilogue));
    int64_t sets = describe(c, &norm), size = norm.pixels * norm.channels;
    for (int64_t set = 0; set < sets; set++, norm.x += size) {
        if (!c->in[PL_NORM_MOMENTS]) pl_measure_image(&norm);
        pl_normalise_image(&norm, &epilogue, (float *)c->out[0]->data + set * size);
        pl_epilogue_advance(&epilogue, 0, size);
    }
    return pl_status(c->env);
}

static plait_status run_gradient(pl_run *c) {
    pl_image_norm norm;
    int64_t sets = describe(c, &norm), size = norm.pixels * norm.channels;
    double *sums = pl_run_scratch(c, (size_t)norm.channels, 2 * sizeof(double));
    if (!sums || pl_failed(c->env)) return pl_status(c->env);
    memset(sums, 0, 2 * (size_t)norm.channels * sizeof(double));
    pl_image_norm_gradient gradient = {pl_floats_in(c, PL_NORM_DY),
                                       pl_epilogue_from_attrs(c->node).activation,
                                       c->out[PL_NORM_X]->data, sums, sums + norm.channels};
    for (int64_t set = 0; set < sets && size > 0; set++) {
        if (!c->in[PL_NORM_MOMENTS]) pl_measure_image(&norm);
        pl_pull_back_image(&norm, &gradient);
        norm.x += size;
        gradient.dy += size;
        gradient.dx += size;
    }
    for (int output = PL_NORM_SCALE; output <= PL_NORM_BIAS; output++, sums += norm.channels)
        for (int64_t i = 0; c->out[output] && i < norm.channels; i++)
            ((float *)c->out[output]->data)[i] = (float)sums[i];
    return PLAIT_OK;
}

const pl_op pl_fused_image_norm_ops[] = {
    {"ImageNorm", PL_FUSED_DOMAIN, .infer = infer_norm, .run = run_norm,
     .device = &pl_image_norm_on_device, .overwrites = PL_INPUT(PL_NORM_X),
     .flags = PL_OP_CHANNELS_LAST},
    {"ImageMoments", PL_FUSED_DOMAIN, .infer = infer_moments, .run = run_moments,
     .device = &pl_image_moments_on_device, .flags = PL_OP_CHANNELS_LAST},
    /* It leaves X as it is, for the gradient and because that may be the residual. */
    {"ImageBatchNorm", PL_FUSED_DOMAIN, .infer = infer_norm, .run = run_norm,
     .device = &pl_image_norm_on_device, .flags = PL_OP_CHANNELS_LAST},
    {"ImageNormGradient", PL_FUSED_DOMAIN, .infer = infer_gradient, .run = run_gradient,
     .device = &pl_image_norm_gradient_on_device, .overwrites = PL_INPUT(PL_NORM_DY),
     .flags = PL_OP_CHANNELS_LAST, .expand = pl_expand_image_norm_gradient},
    {0},
};
