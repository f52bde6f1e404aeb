/* Passes over the pixels of dense channels-last images. `to` may be `from`. */
#ifndef PL_KERNELS_CHANNELS_H
#define PL_KERNELS_CHANNELS_H

#include "kernels/conv.h"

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

    /* to[channel * stride + i] = from[i][channel], for `count` pixels. */
    void (*interleave)(float *to, int64_t stride, const float *const *from, int64_t count,
                       int64_t channels);
};

#endif
