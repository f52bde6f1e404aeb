/* Convolutions and pools on channels-last images. They have their standard forms' attributes.
 *
 * ImageConv(X, W, scale, an epilogue's inputs, excitation) is Conv or, with `transposed`,
 * ConvTranspose:
 *     epilogue(convolution(X * excitation, W) * scale)
 * W keeps its standard layout. Constant weights are packed once, and others on each run. With
 * `direct`, Winograd's method is not used.
 *
 * Bottleneck is a depthwise ImageConv with a pointwise one before it, after it, or both. Their
 * weights are constant, and their activations are in the lists `functions` and `parameters`.
 *
 * ImagePool(X) has a pl_window_kind in `reduction`. */
#include "ops/fused/activation.h"
#include "ops/fused/image.h"
#include "ops/fused/rounded_conv.h"
#include "ops/on_device/forms.h"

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
    for (int input = PL_CONV_RESIDUAL; input <= PL_CONV_CLAMP_MASK; input++)
        pl_infer_shape_is(c, input, y->rank, y->dims);
    pl_dim factors[PL_IMAGE_AXES + 2];
    for (int axis = 0; axis < y->rank; axis++)
        factors[axis] =
            axis == 0 || axis == y->rank - 1 ? c->in[PL_CONV_X]->dims[axis] : pl_dim_of(1);
    pl_infer_shape_is(c, PL_CONV_EXCITATION, y->rank, factors);
}

/* Each weight meets each pixel once. An operator's variant is its number of stages. */
static pl_dim conv_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_edge *pixels = is_transposed(node) ? pl_input(node, PL_CONV_X) : node->outputs[0];
    int64_t weights = 0;
    for (int stage = 0; stage < node->op->variant; stage++) {
        const pl_edge *edge = pl_input(node, pl_stage_input(stage, PL_CONV_WEIGHTS));
        if (edge) weights += pl_max(pl_type_count(&edge->type), 0);
    }
    pl_dim count = pl_dim_product(algebra, pixels->type.dims, 0, pixels->type.rank - 1);
    return pl_dim_affine(algebra, count, 2 * weights, 0);
}

/* Packs weights that are in any layout. */
static plait_status pack(pl_env *env, pl_workspace *workspace, const pl_kernels *kernels,
                         pl_threads *threads, const pl_conv *conv, const pl_tensor *weights,
                         const float *scale, float *packed) {
    pl_tensor copy = {0};
    if (!packed) return pl_status(env);
    if (!pl_tensor_is_contiguous(weights)) PL_TRY(pl_tensor_clone(env, workspace, weights, &copy));
    pl_conv_pack(kernels, threads, &conv->filter, conv->transposed,
                 copy.data ? copy.data : weights->data, scale, packed);
    pl_tensor_release(&copy);
    return PLAIT_OK;
}

static const void *pack_constants(pl_prepare *c, const pl_packing *packing) {
    const pl_conv *conv = packing->user;
    const pl_tensor *weights = packing->weights[0], *scaling = packing->weights[1];
    pl_tensor scale = {0};
    if (scaling && pl_tensor_dense(c->env, NULL, scaling, PLAIT_FLOAT32, &scale)) return NULL;
    size_t count = (size_t)pl_conv_packed_count(c->kernels, &conv->filter);
    float *packed = pl_prepare_room(c, count * sizeof(float));
    pack(c->env, NULL, c->kernels, c->threads, conv, weights, scale.data, packed);
    pl_tensor_release(&scale);
    return pl_failed(c->env) ? NULL : packed;
}

/* Gives `conv` the filter and weights of a stage, if those are constant. */
static plait_status prepare_weights(pl_prepare *c, int stage, int64_t groups, pl_conv *conv) {
    int weights_at = pl_stage_input(stage, PL_CONV_WEIGHTS),
        scale_at = pl_stage_input(stage, PL_CONV_SCALE);
    const pl_edge *scaling = pl_input(c->node, scale_at);
    const pl_tensor *weights = pl_constant(pl_input(c->node, weights_at));
    if (!weights || (scaling && !pl_constant(scaling))) return PLAIT_OK;
    conv->filter = pl_filter_of(weights, groups, conv->transposed);
    if (!pl_prepare_rounded_conv(c, weights, pl_constant(scaling), conv))
        conv->weights = pl_prepare_packed(c, &(pl_packing){"float convolution",
                                                           {weights, pl_constant(scaling)},
                                                           {groups, conv->transposed},
                                                           pack_constants,
                                                           conv});
    c->consumed |= PL_INPUT(weights_at) | PL_INPUT(scale_at);
    return pl_status(c->env);
}

/* What is the same on every run. */
typedef struct plan {
    pl_conv conv;            /* In a Bottleneck, the depthwise one. */
    pl_conv expand, project; /* Its neighbours there. */
    bool window_is_known;    /* But for its sizes. */
} plan;

static plan *prepare_plan(pl_prepare *c, const pl_edge *weights) {
    plan *p = pl_arena_alloc(c->env, c->arena, 1, sizeof *p);
    if (!p) return NULL;
    c->state = p;
    p->window_is_known = pl_window_takes_pads(c->node);
    pl_stated_window(c->node, &weights->type, p->conv.axes);
    return p;
}

/* Completes the window of `conv`, whose input and result have the spatial sizes of `x` and `y`. */
static plait_status size_window(pl_run *c, const pl_tensor *weights, pl_conv *conv) {
    const pl_tensor *x = c->in[PL_CONV_X], *y = c->out[0];
    if (!((const plan *)c->state)->window_is_known) return pl_image_window(c, x, weights, conv);
    pl_set_window_sizes(conv->transposed ? y : x, conv->transposed ? x : y, conv);
    return PLAIT_OK;
}

static plait_status prepare_conv(pl_prepare *c) {
    plan *p = prepare_plan(c, pl_input(c->node, PL_CONV_WEIGHTS));
    if (!p) return pl_status(c->env);
    pl_conv *conv = &p->conv;
    conv->transposed = is_transposed(c->node);
    conv->direct = pl_attr_int(c->node, "direct", 0) != 0;
    conv->epilogue = pl_epilogue_from_attrs(c->node);
    return prepare_weights(c, 0, pl_attr_int(c->node, "group", 1), conv);
}

static plait_status run_conv(pl_run *c) {
    const pl_tensor *weights = c->in[PL_CONV_WEIGHTS];
    pl_conv conv = ((const plan *)c->state)->conv;
    conv.y = c->out[0]->data;
    conv.y_pixels = pl_pixels_of(c->out[0]);
    PL_TRY(pl_bind_epilogue(c, PL_CONV_BIAS, &conv.epilogue));
    conv.excitation = pl_floats_in(c, PL_CONV_EXCITATION);
    if (!conv.weights) {
        conv.filter = pl_filter_of(weights, pl_attr_int(c->node, "group", 1), conv.transposed);
        float *packed = pl_run_scratch(c, (size_t)pl_conv_packed_count(c->kernels, &conv.filter),
                                       sizeof(float));
        PL_TRY(pack(c->env, c->workspace, c->kernels, c->threads, &conv, weights,
                    pl_floats_in(c, PL_CONV_SCALE), packed));
        conv.weights = packed;
    }
    PL_TRY(size_window(c, weights, &conv));
    PL_TRY(pl_image_input(c, c->in[PL_CONV_X], &conv));
    return pl_image_convolve(c, &conv);
}

/* Bottleneck */

static void infer_standard_bottleneck(pl_infer *c) {
    const pl_type *x = c->in[PL_CONV_X], *expand = c->in[pl_stage_input(0, PL_CONV_WEIGHTS)];
    const pl_type *middle = c->in[pl_stage_input(1, PL_CONV_WEIGHTS)],
                  *project = c->in[pl_stage_input(2, PL_CONV_WEIGHTS)];
    pl_symbolic_window window;
    pl_infer_equal(c, x->dims[1], expand ? expand->dims[1] : middle->dims[0], "the channels");
    if (pl_window_resolve(c->algebra, c->node, PL_FORWARD, x, middle, &window)) return;
    pl_infer_set(c, 0, 4,
                 (pl_dim[]){x->dims[0], (project ? project : middle)->dims[0],
                            window.axes[0].positions, window.axes[1].positions});
}

static void infer_bottleneck(pl_infer *c) {
    pl_infer_channels_last(c, infer_standard_bottleneck);
    if (!pl_failed(c->env)) pl_infer_shape_is(c, PL_BOTTLENECK_RESIDUAL, 4, c->out[0].dims);
}

static plait_status prepare_bottleneck(pl_prepare *c) {
    const pl_node *node = c->node;
    plan *p = prepare_plan(c, pl_input(node, pl_stage_input(1, PL_CONV_WEIGHTS)));
    pl_scalar_function activations[PL_STAGES];
    pl_function_list_from_attrs(node, activations);
    for (int i = 0; p && i < PL_STAGES; i++) {
        pl_conv *stage = i == 0 ? &p->expand : i == 1 ? &p->conv : &p->project;
        stage->epilogue.activation = activations[i];
        PL_TRY(prepare_weights(c, i, i == 1 ? pl_attr_int(node, "group", 1) : 1, stage));
    }
    return pl_status(c->env);
}

static plait_status run_bottleneck(pl_run *c) {
    const plan *p = c->state;
    pl_bottleneck b = {p->expand, p->conv, p->project};
    pl_conv *last = b.project.weights ? &b.project : &b.depthwise;
    b.expand.epilogue.bias = pl_floats_in(c, pl_stage_input(0, PL_CONV_BIAS));
    b.depthwise.epilogue.bias = pl_floats_in(c, pl_stage_input(1, PL_CONV_BIAS));
    PL_TRY(pl_bind_epilogue(c, pl_stage_input(2, PL_CONV_BIAS), &b.project.epilogue));
    last->y = c->out[0]->data;
    last->y_pixels = pl_pixels_of(c->out[0]);
    PL_TRY(size_window(c, c->in[pl_stage_input(1, PL_CONV_WEIGHTS)], &b.depthwise));
    PL_TRY(pl_image_input(c, c->in[PL_CONV_X], b.expand.weights ? &b.expand : &b.depthwise));
    void *scratch = pl_run_scratch(c, pl_bottleneck_scratch(c->kernels, c->threads, &b), 1);
    if (scratch) pl_bottleneck_run(c->kernels, c->threads, &b, scratch);
    return pl_status(c->env);
}

/* ImagePool */

static void infer_pool(pl_infer *c) {
    pl_infer_channels_last(c, pl_infer_pool);
}

static plait_status run_pool(pl_run *c) {
    const pl_tensor *x = c->in[0];
    pl_conv pool = {.filter = {x->dims[x->rank - 1], 1, 1, 1},
                    .reduction = (pl_window_kind)pl_attr_int(c->node, "reduction", PL_WINDOW_MAX),
                    .y = c->out[0]->data,
                    .y_pixels = pl_pixels_of(c->out[0])};
    PL_TRY(pl_image_window(c, x, NULL, &pool));
    PL_TRY(pl_image_input(c, x, &pool));
    return pl_image_convolve(c, &pool);
}

const pl_op pl_fused_image_conv_ops[] = {
    {"ImageConv", PL_FUSED_DOMAIN, .flags = PL_OP_CHANNELS_LAST, .infer = infer_conv,
     .prepare = prepare_conv, .run = run_conv, .device = &pl_conv_on_device,
     .any_layout = PL_INPUT(PL_CONV_X) | PL_INPUT(PL_CONV_WEIGHTS),
     .overwrites = PL_INPUT(PL_CONV_RESIDUAL), .flops = conv_flops, .variant = 1},
    {"Bottleneck", PL_FUSED_DOMAIN, .flags = PL_OP_CHANNELS_LAST, .infer = infer_bottleneck,
     .prepare = prepare_bottleneck, .run = run_bottleneck, .any_layout = PL_INPUT(PL_CONV_X),
     .flops = conv_flops, .variant = PL_STAGES},
    {"ImagePool", PL_FUSED_DOMAIN, .infer = infer_pool, .run = run_pool,
     .device = &pl_pool_on_device, .any_layout = PL_INPUT(0),
     .flags = PL_OP_CHANNELS_LAST | PL_OP_LOCAL},
    {0},
};
