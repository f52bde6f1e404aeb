/* Loops that fold many elements into one. */
#ifndef PL_KERNELS_REDUCE_H
#define PL_KERNELS_REDUCE_H

#include "base/dtype.h"
#include "kernels/kernels.h"

/* Integers wrap around. The extremes pass NaN on. */
typedef enum pl_reduce_kind {
    PL_REDUCE_SUM,
    PL_REDUCE_SUM_OF_MAGNITUDES,
    PL_REDUCE_SUM_OF_SQUARES,
    PL_REDUCE_PRODUCT,
    PL_REDUCE_MIN,
    PL_REDUCE_MAX,
} pl_reduce_kind;

static inline bool pl_is_sum_or_extreme(pl_reduce_kind kind) {
    return kind == PL_REDUCE_SUM || kind == PL_REDUCE_MIN || kind == PL_REDUCE_MAX;
}

/* The kind that folds the results of `kind` together. */
static inline pl_reduce_kind pl_reduce_sequel(pl_reduce_kind kind) {
    return kind < PL_REDUCE_PRODUCT ? PL_REDUCE_SUM : kind;
}

/* For i under `count` and j under `length`, to[i] folds from[i * spacing + j * step]. One of the
 * two distances is 1. With no elements, the result is the kind's identity. */
typedef struct pl_reducer {
    pl_reduce_kind kind;
    void *to;
    const void *from;
    int64_t count, spacing, length, step;
} pl_reducer;

/* Folds elements of float32, float64, int64 or uint64. Narrower integers of whole bytes will do for
 * the extremes and the sums of at least one element. */
void pl_reduce_elements(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold);

/* For a fold whose results are in `to` already: finds the first or last j that gave each. */
void pl_reduce_positions(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold,
                         bool last, int64_t *out_positions);

struct pl_reduce_kernels {
    /* The two functions above for float32; the second for lengths that int32 holds. */
    void (*fold)(const pl_reducer *fold);
    void (*positions)(const pl_reducer *fold, bool last, int64_t *out_positions);
};

#endif
