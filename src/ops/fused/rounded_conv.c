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

bool pl_prepare_rounded_conv(pl_prepare *c, const pl_tensor *weights, const pl_tensor *scale,
                             pl_conv *conv) {
    const pl_filter *f = &conv->filter;
    bool is_excited = c->node->op->variant == 1 && pl_input(c->node, PL_CONV_EXCITATION);
    if (f->groups != 1 || conv->transposed || is_excited) return false;
    request r = {pl_rounding_kernel(c->kernels, c->node, f->taps * f->in_channels, f->out_channels),
                 f};
    if (!r.kernel) return false;
    conv->rounds = true;
    conv->weights = pl_prepare_packed(
        c, &(pl_packing){"bfloat16 convolution", {weights, scale}, .pack = pack, .user = &r});
    return true;
}
