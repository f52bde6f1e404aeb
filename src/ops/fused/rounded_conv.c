#include "ops/fused/rounded_conv.h"

#include "base/memory.h"
#include "kernels/conv/rounded.h"
#include "ops/fused/image.h"
#include "ops/linalg/weights.h"

typedef struct request {
    const pl_gemm_kernel *kernel;
    const pl_filter *filter;
} request;

static const void *pack(pl_prepare *c, const pl_packing *packing) {
    const request *r = packing->user;
    const pl_tensor *weights = packing->weights[0], *scaling = packing->weights[1];
    pl_tensor copy = {0}, scale = {0};
    if (!pl_tensor_is_contiguous(weights)) pl_tensor_clone(c->env, NULL, weights, &copy);
    if (scaling) pl_tensor_dense(c->env, NULL, scaling, PLAIT_FLOAT32, &scale);
    float *scratch = pl_alloc(c->env, pl_rounded_conv_packing_scratch(r->kernel, r->filter), 1);
    void *packed = pl_prepare_room(c, pl_rounded_conv_size(r->kernel, r->filter));
    if (!pl_failed(c->env))
        pl_rounded_conv_pack(r->kernel, r->filter, copy.data ? copy.data : weights->data,
                             scale.data, scratch, packed);
    pl_free(scratch);
    pl_tensor_release(&copy);
    pl_tensor_release(&scale);
    return pl_failed(c->env) ? NULL : packed;
}

/* Whether the result has the pixels to repay transforming the weights for Winograd's method. Where
 * their number is open, few channels are the sign of many pixels. */
static bool has_many_pixels(const pl_type *y, const pl_filter *filter) {
    enum { LEAST_PIXELS = 400, MOST_CHANNELS = 256 };
    int64_t pixels = 1;
    for (int axis = 1; axis < y->rank - 1; axis++) {
        if (!pl_dim_is_concrete(y->dims[axis])) return filter->in_channels <= MOST_CHANNELS;
        pixels *= pl_min(y->dims[axis].n, LEAST_PIXELS);
    }
    return pixels >= LEAST_PIXELS;
}

/* In float32 an image can save more than half of the multiplications: by Winograd's method, or by
 * skipping the taps of a dilated window that lie on padding. */
static bool is_quicker_in_float32(const pl_prepare *c, const request *r, const pl_conv *conv) {
    enum { LEAST_CHANNELS = 16 };
    int long_axes = 0;
    bool is_dilated = false;
    for (const pl_window_axis *axis = conv->axes; axis < conv->axes + PL_IMAGE_AXES; axis++) {
        long_axes += axis->taps >= 3 && axis->stride == 1;
        is_dilated = is_dilated || axis->dilation > 1;
    }
    return long_axes >= 2 && !conv->direct && r->filter->in_channels >= LEAST_CHANNELS &&
           r->kernel->speed <= 2 * c->kernels->gemm->speed &&
           (is_dilated || has_many_pixels(&c->node->outputs[0]->type, r->filter));
}

bool pl_prepare_rounded_conv(pl_prepare *c, const pl_tensor *weights, const pl_tensor *scale,
                             pl_conv *conv) {
    const pl_filter *f = &conv->filter;
    bool is_excited = c->node->op->variant == 1 && pl_input(c->node, PL_CONV_EXCITATION);
    if (f->groups != 1 || conv->transposed || is_excited) return false;
    request r = {pl_rounding_kernel(c->kernels, c->node, f->taps * f->in_channels, f->out_channels),
                 f};
    if (!r.kernel || is_quicker_in_float32(c, &r, conv)) return false;
    conv->rounds = true;
    conv->weights = pl_prepare_packed(
        c, &(pl_packing){"bfloat16 convolution", {weights, scale}, .pack = pack, .user = &r});
    return true;
}
