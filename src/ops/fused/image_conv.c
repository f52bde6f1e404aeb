/* Convolutions and pools on channels-last images. They have their standard forms' attributes.
 *
 * ImageConv(X, W, bias, scale, residual, skip, gate) is Conv or, with `transposed`, ConvTranspose:
 *     gate(activation(convolution(X, W) * scale + bias + residual) + skip)
 * W keeps its standard layout. Constant weights are packed once, and others on each run.
 *
 * ImagePool(X) has a pl_reduction in `reduction`. */
#include "ops/fused/activation.h"
#include "ops/fused/image.h"

static bool is_transposed(const pl_node *node) {
    return pl_attr_int(node, "transposed", 0) != 0;
}

static void infer_standard_conv(pl_infer *c) {
    pl_infer_convolution(c, is_transposed(c->node) ? PL_TRANSPOSED : PL_FORWARD, PL_CONV_WEIGHTS,
                         PL_CONV_BIAS);
}

static void infer_conv(pl_infer *c) {
    pl_infer_channels_last(c, infer_standard_conv);
    const pl_type *y = &c->out[0];
    if (pl_failed(c->env)) return;
    pl_infer_shape_is(c, PL_CONV_SCALE, 1, &y->dims[y->rank - 1]);
    for (int input = PL_CONV_RESIDUAL; input < PL_CONV_INPUTS; input++)
        pl_infer_shape_is(c, input, y->rank, y->dims);
}

static pl_filter filter_of(const pl_node *node, const pl_tensor *weights) {
    int64_t groups = pl_attr_int(node, "group", 1),
            taps = pl_product(weights->dims, 2, weights->rank);
    int64_t first = weights->dims[0] / groups, second = weights->dims[1];
    return is_transposed(node) ? (pl_filter){groups, first, second, taps}
                               : (pl_filter){groups, second, first, taps};
}

/* Packs weights that are in any layout. */
static plait_status pack(pl_env *env, pl_workspace *workspace, const pl_kernels *kernels,
                         pl_threads *threads, const pl_node *node, const pl_tensor *weights,
                         const float *scale, float *packed) {
    pl_tensor copy = {0};
    if (!packed) return pl_status(env);
    if (!pl_tensor_is_contiguous(weights)) PL_TRY(pl_tensor_clone(env, workspace, weights, &copy));
    pl_filter filter = filter_of(node, weights);
    pl_conv_pack(kernels, threads, &filter, is_transposed(node),
                 copy.data ? copy.data : weights->data, scale, packed);
    pl_tensor_release(&copy);
    return PLAIT_OK;
}

static plait_status prepare_conv(pl_prepare *c) {
    const pl_value *scaling = pl_input(c->node, PL_CONV_SCALE);
    const pl_tensor *weights = pl_constant(pl_input(c->node, PL_CONV_WEIGHTS));
    if (!weights || (scaling && !pl_constant(scaling))) return PLAIT_OK;
    pl_tensor scale = {0};
    if (scaling) PL_TRY(pl_tensor_dense(c->env, NULL, pl_constant(scaling), PLAIT_FLOAT32, &scale));
    pl_filter filter = filter_of(c->node, weights);
    float *packed =
        pl_prepare_alloc(c, (size_t)pl_conv_packed_count(c->kernels, &filter), sizeof(float));
    pack(c->env, NULL, c->kernels, c->threads, c->node, weights, scale.data, packed);
    pl_tensor_release(&scale);
    c->state = packed;
    c->consumed = PL_INPUT(PL_CONV_WEIGHTS) | PL_INPUT(PL_CONV_SCALE);
    return pl_status(c->env);
}

static plait_status run_conv(pl_run *c) {
    const pl_tensor *x = c->in[PL_CONV_X], *weights = c->in[PL_CONV_WEIGHTS];
    pl_conv conv = {.filter = filter_of(c->node, weights),
                    .transposed = is_transposed(c->node),
                    .y = c->out[0]->data,
                    .y_pixels = pl_pixels_of(c->out[0]),
                    .weights = c->state,
                    .bias = pl_floats_in(c, PL_CONV_BIAS),
                    .residual = pl_floats_in(c, PL_CONV_RESIDUAL),
                    .skip = pl_floats_in(c, PL_CONV_SKIP),
                    .activation = pl_activation_from_attrs(c->node),
                    .gate = pl_gate_on(c, PL_CONV_GATE)};
    if (!conv.weights) {
        float *packed = pl_run_scratch(c, (size_t)pl_conv_packed_count(c->kernels, &conv.filter),
                                       sizeof(float));
        PL_TRY(pack(c->env, c->workspace, c->kernels, c->threads, c->node, weights,
                    pl_floats_in(c, PL_CONV_SCALE), packed));
        conv.weights = packed;
    }
    PL_TRY(pl_image_window(c, x, weights, &conv));
    PL_TRY(pl_image_input(c, x, &conv));
    return pl_image_convolve(c, &conv);
}

static void infer_pool(pl_infer *c) {
    pl_infer_channels_last(c, pl_infer_pool);
}

static plait_status run_pool(pl_run *c) {
    const pl_tensor *x = c->in[0];
    pl_conv pool = {.filter = {x->dims[x->rank - 1], 1, 1, 1},
                    .reduction = (pl_reduction)pl_attr_int(c->node, "reduction", PL_REDUCE_MAX),
                    .y = c->out[0]->data,
                    .y_pixels = pl_pixels_of(c->out[0])};
    PL_TRY(pl_image_window(c, x, NULL, &pool));
    PL_TRY(pl_image_input(c, x, &pool));
    return pl_image_convolve(c, &pool);
}

const pl_op pl_image_conv_ops[] = {
    {"ImageConv", PL_FUSED_DOMAIN, .infer = infer_conv, .prepare = prepare_conv, .run = run_conv,
     .any_layout = PL_INPUT(PL_CONV_X) | PL_INPUT(PL_CONV_WEIGHTS),
     .overwrites = PL_INPUT(PL_CONV_RESIDUAL)},
    {"ImagePool", PL_FUSED_DOMAIN, .infer = infer_pool, .run = run_pool, .any_layout = PL_INPUT(0)},
    {0},
};
