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

/* Folds elements of float32, float64, int64 or uint64. Narrower integers of whole bytes will do if
 * there is at least one element. */
void pl_reduce_elements(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold);

/* For a fold whose results are in `to` already: finds the first or last j that gave each. Narrow
 * integers must have a step of 1. */
void pl_reduce_positions(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold,
                         bool last, int64_t *out_positions);

typedef enum pl_accumulation {
    PL_RUNNING_SUM,
    PL_RUNNING_PRODUCT,
    PL_RUNNING_LOG_SUM_EXP, /* Of floats only. */
} pl_accumulation;

enum { PL_SCAN_WIDTH = 512 };

/* Running totals down `width` adjacent columns, at most PL_SCAN_WIDTH, of `length` rows that lie
 * `step` elements apart. They are of float32, float64, or integers of 32 or 64 bits. */
typedef struct pl_column_scan {
    pl_accumulation kind;
    plait_dtype dtype;
    bool exclusive; /* Each total leaves out its own element. */
    void *to;       /* It may be `from`. */
    const void *from;
    int64_t width, length, step;
} pl_column_scan;

struct pl_reduce_kernels {
    /* The two functions above for float32; the second for lengths that int32 holds. */
    void (*fold)(const pl_reducer *fold);
    void (*positions)(const pl_reducer *fold, bool last, int64_t *out_positions);
    /* The same for the other types, with a step of 1, but not for products of float64. */
    void (*fold_rows)(plait_dtype dtype, const pl_reducer *fold);
    void (*positions_in_rows)(plait_dtype dtype, const pl_reducer *fold, bool last,
                              int64_t *out_positions);
    void (*scan)(const pl_column_scan *scan);
};

#endif
