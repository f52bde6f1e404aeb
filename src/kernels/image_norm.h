/* Normalising groups of channels over some dense channels-last pixels, and its gradient. The pixels
 * are one sample's for a group norm, and a whole batch's for a batch norm.
 *
 * The functions allocate nothing and cannot fail, and their results do not depend on the number of
 * threads. */
#ifndef PL_KERNELS_IMAGE_NORM_H
#define PL_KERNELS_IMAGE_NORM_H

#include "kernels/conv.h"

/* (x - mean) / sqrt(variance + epsilon) * scale + bias */
typedef struct pl_image_norm {
    const pl_kernels *kernels;
    pl_threads *threads;
    int64_t pixels, channels, groups;
    float epsilon;
    const float *x, *scale, *bias;
    float *moments; /* For each channel its group's mean, and then for each its variance. */
    void *scratch;  /* pl_image_norm_scratch() bytes, aligned to a cache line. */
} pl_image_norm;

size_t pl_image_norm_scratch(const pl_image_norm *norm);

/* Sets the moments from `x`. The functions after it read them. */
void pl_measure_image(const pl_image_norm *norm);

/* y = epilogue(norm), from the residual on. The epilogue's terms lie as `y` does, and `y` may be
 * `x`.
 */
void pl_normalise_image(const pl_image_norm *norm, const pl_epilogue *epilogue, float *y);

typedef struct pl_image_norm_gradient {
    const float *dy;
    /* Of an activation after the norm, whose result `dy` is the gradient of: PL_FN_COPY if there is
     * none, PL_FN_CLAMP_MASK for a clamp, or else its slope. Only these two need the norm's bias.
     */
    pl_scalar_function gate;
    float *dx;              /* It may be `dy`. */
    double *dscale, *dbias; /* These are added to. */
} pl_image_norm_gradient;

void pl_pull_back_image(const pl_image_norm *norm, const pl_image_norm_gradient *gradient);

#endif
