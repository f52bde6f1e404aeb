/* Passes over the pixels of dense channels-last images. `to` may be `from`. */
#ifndef PL_KERNELS_CHANNELS_H
#define PL_KERNELS_CHANNELS_H

#include "kernels/conv.h"

/* Some pixels of a norm, x * factor + offset, and the gradient `dy` of that. With a `clamp_mask`,
 * the gradient counts only where the norm lies from its alpha to its beta. */
typedef struct pl_norm_piece {
    int64_t pixels, channels;
    const float *x, *dy;
    const float *mean, *factor, *offset;
    const pl_scalar_function *clamp_mask;
} pl_norm_piece;

struct pl_channels_kernels {
    /* to = from * scale + bias, with a scale and a bias for each channel. */
    void (*scale)(float *to, const float *from, int64_t pixels, int64_t channels,
                  const float *scale, const float *bias);

    /* to = from * factor, with a factor for each pixel. */
    void (*scale_each)(float *to, const float *from, int64_t pixels, int64_t channels,
                       const float *factors);

    /* Each channel's mean, and the sum of its squared deviations from that. */
    void (*measure)(const float *from, int64_t pixels, int64_t channels, float *out_means,
                    float *out_squares);

    /* For each channel, the sum of the gradient, and of its products with x - mean. */
    void (*sum_gradients)(const pl_norm_piece *piece, float *out_sums, float *out_products);

    /* dx = gradient * factor + (x - mean) * slope + base. It may be the piece's `dy`. */
    void (*pull_back)(const pl_norm_piece *piece, const float *slope, const float *base, float *dx);

    /* to[channel * stride + i] = from[i][channel], for `count` pixels. */
    void (*interleave)(float *to, int64_t stride, const float *const *from, int64_t count,
                       int64_t channels);
};

#endif
