/* Conv and ConvTranspose as written, for any rank and type: matrix products on unfolded patches.
 * The optimiser replaces nearly every float32 one by a fused operator, and these are its oracle. */
#include "kernels/gemm.h"
#include "ops/core/axes.h"
#include "ops/nn/gradients.h"
#include "ops/nn/reals.h"

#include <string.h>

/* Patches are unfolded for as many positions at a time as fill about this many elements. */
enum { PATCH_BUDGET = 1 << 17, LEAST_POSITIONS = 64 };

/* One group of one sample. A patch is what one window covers: [image channel, tap]. */
typedef struct convolution {
    pl_run *run;
    pl_window window;
    const pl_tensor *image, *features, *weights;
    int64_t image_channels, feature_channels, taps;
    int64_t image_start, features_start, weights_start;
    pl_tensor patches;
    pl_tap *list;
} convolution;

static void *element(const pl_tensor *tensor, int64_t index) {
    return (char *)tensor->data + index * pl_dtype_size(tensor->dtype);
}

/* Copies the image into the patches of `count` positions, or adds them back onto it. */
static void move_patches(const convolution *v, pl_direction direction, int64_t first,
                         int64_t count) {
    int64_t plane = pl_plane_size(v->image);
    for (int64_t p = 0; p < count; p++) {
        int64_t listed = pl_window_list(&v->window, first + p, v->list);
        for (int64_t channel = 0; channel < v->image_channels; channel++) {
            int64_t patch = (p * v->image_channels + channel) * v->taps;
            int64_t image = v->image_start + channel * plane;
            for (const pl_tap *tap = v->list; tap < v->list + listed; tap++) {
                int64_t i = image + tap->in_image, j = patch + tap->in_window;
                if (direction == PL_FORWARD)
                    pl_real_set(&v->patches, j, pl_real_at(v->image, i));
                else
                    pl_real_set(v->image, i, pl_real_at(v->image, i) + pl_real_at(&v->patches, j));
            }
        }
    }
}

static void convolve(const convolution *v, pl_direction direction, int64_t first, int64_t count) {
    int64_t depth = v->image_channels * v->taps, plane = pl_plane_size(v->features);
    plait_dtype dtype = v->image->dtype;
    void *features = element(v->features, v->features_start + first);
    pl_matrix weights = {element(v->weights, v->weights_start), depth, 1};
    if (direction == PL_FORWARD) {
        memset(v->patches.data, 0, (size_t)(count * depth) * pl_dtype_size(dtype));
        move_patches(v, direction, first, count);
        pl_gemm_run(v->run->kernels, v->run->threads,
                    &(pl_gemm){v->feature_channels, count, depth, weights,
                               .b = {v->patches.data, 1, depth}, .c = features, .c_stride = plane,
                               .dtype = dtype});
    } else {
        pl_gemm_run(v->run->kernels, v->run->threads,
                    &(pl_gemm){count, depth, v->feature_channels, .a = {features, 1, plane},
                               .b = weights, .c = v->patches.data, .c_stride = depth,
                               .dtype = dtype});
        move_patches(v, direction, first, count);
    }
}

static void add_bias(const pl_tensor *y, const pl_tensor *bias) {
    int64_t size = pl_plane_size(y);
    for (int64_t plane = 0; plane < y->dims[0] * y->dims[1]; plane++) {
        double term = pl_real_at(bias, plane % y->dims[1]);
        for (int64_t i = plane * size; i < (plane + 1) * size; i++)
            pl_real_set(y, i, pl_real_at(y, i) + term);
    }
}

static plait_status convolve_groups(convolution *v, pl_direction direction, int64_t groups) {
    pl_run *c = v->run;
    int64_t depth = v->image_channels * v->taps, positions = pl_plane_size(v->features);
    int64_t step = pl_min(positions, pl_max(LEAST_POSITIONS, PATCH_BUDGET / depth));
    PL_TRY(pl_run_scratch_tensor(c, v->image->dtype, 2, (int64_t[]){step, depth}, &v->patches));
    v->list = pl_run_scratch(c, pl_window_capacity(&v->window), sizeof(pl_tap));
    if (!v->list) return pl_status(c->env);
    for (int64_t i = 0; i < v->image->dims[0] * groups; i++) {
        v->image_start = i * v->image_channels * pl_plane_size(v->image);
        v->features_start = i * v->feature_channels * positions;
        v->weights_start = i % groups * v->feature_channels * depth;
        for (int64_t first = 0; first < positions; first += step) {
            PL_TRY(pl_poll(c->env));
            convolve(v, direction, first, pl_min(step, positions - first));
        }
    }
    return PLAIT_OK;
}

static plait_status run_convolution(pl_run *c) {
    pl_direction direction = c->node->op->variant;
    const pl_tensor *x = c->in[0], *w = c->in[1], *y = c->out[0];
    int64_t groups = pl_attr_int(c->node, "group", 1);
    convolution v = {.run = c,
                     .image = direction == PL_FORWARD ? x : y,
                     .features = direction == PL_FORWARD ? y : x,
                     .weights = w,
                     .image_channels = w->dims[1],
                     .feature_channels = w->dims[0] / groups,
                     .taps = pl_plane_size(w)};
    PL_TRY(pl_window_of(c, direction, x, w, &v.window));
    memset(y->data, 0, pl_tensor_bytes(y));
    if (pl_tensor_count(x) > 0) PL_TRY(convolve_groups(&v, direction, groups));
    if (c->in[2]) add_bias(y, c->in[2]);
    return PLAIT_OK;
}

static void infer_convolution(pl_infer *c) {
    pl_infer_convolution(c, c->node->op->variant, 1, 2);
}

static pl_dim convolution_flops(pl_algebra *algebra, const pl_node *node) {
    const pl_edge *features =
        node->op->variant == PL_FORWARD ? node->outputs[0] : pl_input(node, 0);
    const pl_type *f = &features->type, *w = &pl_input(node, 1)->type;
    pl_dim products = pl_dim_mul(algebra, pl_dim_product(algebra, f->dims, 0, f->rank),
                                 pl_dim_product(algebra, w->dims, 1, w->rank));
    return pl_dim_affine(algebra, products, 2, 0);
}

#define CONVOLUTION                                                                                \
    .infer = infer_convolution, .run = run_convolution, .computes_in = PL_F32 | PL_F64,            \
    .vjp = pl_vjp_convolution, .flops = convolution_flops, .axes = &pl_axes_per_sample,            \
    .weights = PL_INPUTS_FROM(1)

const pl_op pl_nn_conv_ops[] = {
    {"Conv", CONVOLUTION, .variant = PL_FORWARD},
    {"ConvTranspose", CONVOLUTION, .variant = PL_TRANSPOSED},
    {0},
};
