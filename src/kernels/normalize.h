/* Kernels that rescale a row of float32 by its own statistics. `to` may always be `from`. */
#ifndef PL_KERNELS_NORMALIZE_H
#define PL_KERNELS_NORMALIZE_H

#include "kernels/kernels.h"

typedef struct pl_row_statistics {
    float mean, inverse_deviation;
} pl_row_statistics;

/* The softmax of each of some adjacent rows of `count` floats, or its logarithm. */
void pl_softmax_rows(const pl_kernels *kernels, float *to, const float *from, int64_t rows,
                     int64_t count, bool logarithm);

struct pl_normalize_kernels {
    /* The softmax of `count` floats, or its logarithm. */
    void (*softmax)(float *to, const float *from, int64_t count, bool logarithm);

    /* The same down each of `width` adjacent columns, whose `count` floats lie `stride` apart. */
    void (*softmax_columns)(float *to, const float *from, int64_t count, int64_t stride,
                            int64_t width, bool logarithm);

    /* to = (from - mean) / sqrt(variance + epsilon) * scale + bias, where `bias` may be NULL.
     * Unless `centre` is set, the mean is taken to be 0. */
    pl_row_statistics (*standardize)(float *to, const float *from, int64_t count, bool centre,
                                     float epsilon, const float *scale, const float *bias);

    /* The gradient of that for `x`, given the gradient `dy` of its result. Unless it is NULL,
     * `out_dscale` gets this row's share of the scale's gradient. `out_dx` may be `dy`. */
    void (*pull_back)(float *out_dx, float *out_dscale, const float *x, const float *dy,
                      int64_t count, bool centre, float epsilon, const float *scale);
};

#endif
