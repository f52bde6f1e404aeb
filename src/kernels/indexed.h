/* Float32 kernels for the operators that sample and scatter elements. */
#ifndef PL_KERNELS_INDEXED_H
#define PL_KERNELS_INDEXED_H

#include "kernels/kernels.h"

/* Resampling the middle axis of [planes, from, length] to [planes, to, length]. Each of the `to`
 * positions is a weighted sum of `taps` of the input's. */
typedef struct pl_blend {
    int64_t from, to, taps, length;
    const int64_t *indices; /* As [to, taps], like the weights. */
    const float *weights;
    const float *in;
    float *out;
} pl_blend;

typedef struct pl_weighted_tap {
    int64_t pixel;
    double weight;
} pl_weighted_tap;

/* Point i is the sum of taps [ends[i - 1], ends[i]), and the first starts at 0. */
typedef struct pl_tap_table {
    pl_weighted_tap *taps;
    int64_t *ends;
    int64_t count; /* Of points. */
} pl_tap_table;

struct pl_indexed_kernels {
    /* Computes the rows [begin, end) of the result, counted through all its planes. */
    void (*blend)(const pl_blend *blend, int64_t begin, int64_t end);

    /* to[2 i] = to[2 i + 1] = from[i] */
    void (*repeat_twice)(float *to, const float *from, int64_t count);

    /* Applies a table to one to four planes, which lie the given steps apart. */
    void (*sample_planes)(const pl_tap_table *table, int planes, float *to, int64_t to_step,
                          const float *from, int64_t from_step);

    /* Applies a table to a channels-last image of at least a vector's worth of channels, and gives
     * a plane for each. */
    void (*sample_pixels)(const pl_tap_table *table, float *to, int64_t to_step, const float *from,
                          int64_t channels);

    /* to[i] += from[i], where the two do not overlap and `from` may be unaligned. */
    void (*accumulate)(float *to, const void *from, int64_t count);
};

#endif
