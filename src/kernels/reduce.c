/* The folds for every type but float32, and the choice between folds. */
#include "kernels/reduce.h"

#include <math.h>

/* Returns `result`, updated from `start` by `next`, an expression in it and in each element x. */
#define FOLD(Type, start, next)                                                                    \
    {                                                                                              \
        Type result = start;                                                                       \
        for (int64_t j = 0; j < fold->length; j++) {                                               \
            Type x = from[j * fold->step];                                                         \
            result = next;                                                                         \
        }                                                                                          \
        return result;                                                                             \
    }

static double fold_float64(const pl_reducer *fold, const double *from) {
    switch (fold->kind) {
    case PL_REDUCE_SUM: FOLD(double, 0, result + x)
    case PL_REDUCE_SUM_OF_MAGNITUDES: FOLD(double, 0, result + fabs(x))
    case PL_REDUCE_SUM_OF_SQUARES: FOLD(double, 0, result + x * x)
    case PL_REDUCE_PRODUCT: FOLD(double, 1, result *x)
    case PL_REDUCE_MIN: FOLD(double, INFINITY, x < result || isnan(x) ? x : result)
    default: FOLD(double, -INFINITY, x > result || isnan(x) ? x : result)
    }
}

/* `sign` is the sign bit, or 0 for unsigned integers. */
static uint64_t fold_integers(const pl_reducer *fold, const uint64_t *from, uint64_t sign) {
    switch (fold->kind) {
    case PL_REDUCE_SUM: FOLD(uint64_t, 0, result + x)
    case PL_REDUCE_SUM_OF_MAGNITUDES: FOLD(uint64_t, 0, result + (x & sign ? -x : x))
    case PL_REDUCE_SUM_OF_SQUARES: FOLD(uint64_t, 0, result + x * x)
    case PL_REDUCE_PRODUCT: FOLD(uint64_t, 1, result * x)
    case PL_REDUCE_MIN: FOLD(uint64_t, ~sign, (x ^ sign) < (result ^ sign) ? x : result)
    default: FOLD(uint64_t, sign, (x ^ sign) > (result ^ sign) ? x : result)
    }
}

void pl_reduce_elements(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold) {
    if (dtype == PLAIT_FLOAT32) {
        kernels->reduce->fold(fold);
        return;
    }
    uint64_t sign = dtype == PLAIT_INT64 ? (uint64_t)1 << 63 : 0;
    for (int64_t i = 0; i < fold->count; i++) {
        const void *from = (const uint64_t *)fold->from + i * fold->spacing;
        if (dtype == PLAIT_FLOAT64)
            ((double *)fold->to)[i] = fold_float64(fold, from);
        else
            ((uint64_t *)fold->to)[i] = fold_integers(fold, from, sign);
    }
}

static bool gave_result(plait_dtype dtype, const pl_reducer *fold, int64_t i, int64_t j) {
    int64_t at = i * fold->spacing + j * fold->step;
    if (dtype == PLAIT_FLOAT32) {
        float x = ((const float *)fold->from)[at];
        return x == ((const float *)fold->to)[i] || isnan(x);
    }
    if (dtype == PLAIT_FLOAT64) {
        double x = ((const double *)fold->from)[at];
        return x == ((const double *)fold->to)[i] || isnan(x);
    }
    return ((const uint64_t *)fold->from)[at] == ((const uint64_t *)fold->to)[i];
}

void pl_reduce_positions(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold,
                         bool last, int64_t *out_positions) {
    if (dtype == PLAIT_FLOAT32 && fold->length < INT32_MAX / 2) {
        kernels->reduce->positions(fold, last, out_positions);
        return;
    }
    for (int64_t i = 0; i < fold->count; i++) {
        int64_t j = last ? fold->length - 1 : 0, end = fold->length - 1 - j;
        while (j != end && !gave_result(dtype, fold, i, j))
            j += last ? -1 : 1;
        out_positions[i] = j;
    }
}
