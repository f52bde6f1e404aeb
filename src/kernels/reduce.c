/* The folds that have no vector kernel, and the choice between folds. */
#include "kernels/reduce.h"

#include "base/copy_loops.h"
#include "kernels/elementwise.h"

#include <math.h>
#include <string.h>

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

/* Sums and extremes. The loops along rows are written for the compiler to vectorise. */

/* Rows are joined to each other by the elementwise loops. */
static void fold_columns(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold) {
    pl_scalar_function join = {fold->kind == PL_REDUCE_SUM   ? PL_FN_ADD
                               : fold->kind == PL_REDUCE_MIN ? PL_FN_MIN
                                                             : PL_FN_MAX};
    size_t size = pl_dtype_size(dtype);
    memcpy(fold->to, fold->from, (size_t)fold->count * size);
    for (int64_t j = 1; j < fold->length; j++) {
        const char *row = (const char *)fold->from + (size_t)(j * fold->step) * size;
        pl_apply(kernels, &join, dtype, &(pl_span){fold->to, {fold->to, row}, 0, fold->count});
    }
}

/* Stores the sum of a row, or its greatest element once the bits of `flip` are flipped. */
#define FOLD_WORDS(Word, Ordered)                                                                  \
    {                                                                                              \
        const Word *row = from;                                                                    \
        Word sum = 0;                                                                              \
        Ordered most = (Ordered)(row[0] ^ (Word)flip);                                             \
        for (int64_t j = 0; sums && j < length; j++)                                               \
            sum += row[j];                                                                         \
        for (int64_t j = 0; !sums && j < length; j++) {                                            \
            Ordered x = (Ordered)(row[j] ^ (Word)flip);                                            \
            most = x > most ? x : most;                                                            \
        }                                                                                          \
        *(Word *)to = sums ? sum : (Word)((Word)most ^ (Word)flip);                                \
    }

/* Bytes are compared as unsigned and the rest as signed, as every x86-64 can. */
static void fold_narrow_row(pl_reduce_kind kind, plait_dtype dtype, void *to, const void *from,
                            int64_t length) {
    size_t size = pl_dtype_size(dtype);
    bool sums = kind == PL_REDUCE_SUM, changes_sign = pl_dtype_in(dtype, PL_SIGNED) == (size == 1);
    uint32_t flip = (uint32_t)changes_sign << (8 * size - 1) ^ -(uint32_t)(kind == PL_REDUCE_MIN);
    switch (size) {
    case 1: FOLD_WORDS(uint8_t, uint8_t) break;
    case 2: FOLD_WORDS(uint16_t, int16_t) break;
    default: FOLD_WORDS(uint32_t, int32_t) break;
    }
}

/* Several chains of operations, which overlap. The extremes overlook a NaN, but the sum does not.
 */
static double fold_float64_row(const pl_reducer *fold, const double *row) {
    enum { CHAINS = 8 };
    const double sign = fold->kind == PL_REDUCE_MIN ? -1 : 1;
    const bool only_sums = fold->kind == PL_REDUCE_SUM;
    double sums[CHAINS] = {0}, most[CHAINS], sum = 0, greatest = sign * row[0];
    int64_t j = 0;
    for (int k = 0; k < CHAINS; k++)
        most[k] = greatest;
    for (; j + CHAINS <= fold->length; j += CHAINS) {
        for (int k = 0; k < CHAINS; k++)
            sums[k] += row[j + k];
        _Pragma("GCC unroll 1") for (int k = 0; !only_sums && k < CHAINS; k++) most[k] =
            most[k] > sign * row[j + k] ? most[k] : sign * row[j + k];
    }
    for (int k = 0; k < CHAINS; k++) {
        sum += sums[k];
        greatest = greatest > most[k] ? greatest : most[k];
    }
    for (; j < fold->length; j++) {
        sum += row[j];
        greatest = greatest > sign * row[j] ? greatest : sign * row[j];
    }
    return only_sums ? sum : isnan(sum) ? fold_float64(fold, row) : sign * greatest;
}

/* Returns false, having done nothing, for what is best left to the plain loops. */
static bool fold_quickly(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold) {
    enum { MANY = 16 };
    size_t size = pl_dtype_size(dtype);
    bool is_narrow = size < sizeof(int64_t);
    if (!pl_is_sum_or_extreme(fold->kind) || fold->length == 0) return false;
    if (!is_narrow && (fold->step == 1 ? fold->length : fold->step) < MANY) return false;
    if (fold->step != 1) {
        fold_columns(kernels, dtype, fold);
        return true;
    }
    if (!is_narrow && dtype != PLAIT_FLOAT64) return false;
    for (int64_t i = 0; i < fold->count; i++) {
        const void *row = (const char *)fold->from + (size_t)(i * fold->spacing) * size;
        if (is_narrow)
            fold_narrow_row(fold->kind, dtype, (char *)fold->to + (size_t)i * size, row,
                            fold->length);
        else
            ((double *)fold->to)[i] = fold_float64_row(fold, row);
    }
    return true;
}

/* Float32 */

enum { SHORT_ROW = 8, BAND = 128 };

/* Down columns, neighbouring factors would meet first, and like ones overflow sooner. */
static bool has_short_rows(const pl_reducer *fold) {
    return fold->step == 1 && fold->length > 1 && fold->length <= SHORT_ROW &&
           fold->kind != PL_REDUCE_PRODUCT;
}

/* A vector would be mostly empty along a short row of float32, so a band of them becomes columns.
 */
static pl_reducer as_columns(const pl_reducer *fold, int64_t first, float room[SHORT_ROW * BAND]) {
    int64_t count = pl_min(BAND, fold->count - first), size = sizeof(float);
    pl_transposition turn = {size, fold->length, count, BAND * size, fold->spacing * size};
    pl_transpose_plane(&turn, (char *)room, (const char *)fold->from + first * turn.column_step);
    return (pl_reducer){fold->kind, (float *)fold->to + first, room, count, 1, fold->length, BAND};
}

/* With `out_positions`, it finds those instead. */
static void fold_floats(const pl_kernels *kernels, const pl_reducer *fold, bool last,
                        int64_t *out_positions) {
    float room[SHORT_ROW * BAND];
    for (int64_t first = 0; first < fold->count;) {
        pl_reducer part = has_short_rows(fold) ? as_columns(fold, first, room) : *fold;
        if (out_positions)
            kernels->reduce->positions(&part, last, out_positions + first);
        else
            kernels->reduce->fold(&part);
        first += part.count;
    }
}

void pl_reduce_elements(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold) {
    if (dtype == PLAIT_FLOAT32) {
        fold_floats(kernels, fold, false, NULL);
        return;
    }
    if (fold_quickly(kernels, dtype, fold)) return;
    uint64_t sign = dtype == PLAIT_INT64 ? (uint64_t)1 << 63 : 0;
    for (int64_t i = 0; i < fold->count; i++) {
        const void *from = (const uint64_t *)fold->from + i * fold->spacing;
        if (dtype == PLAIT_FLOAT64)
            ((double *)fold->to)[i] = fold_float64(fold, from);
        else
            ((uint64_t *)fold->to)[i] = fold_integers(fold, from, sign);
    }
}

static inline bool gave_result(plait_dtype dtype, const pl_reducer *fold, int64_t i, int64_t j) {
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

/* Inlined with a constant type. */
static inline __attribute__((always_inline)) int64_t position_of(plait_dtype dtype, pl_reducer fold,
                                                                 int64_t i, bool last) {
    int64_t j = last ? fold.length - 1 : 0, end = fold.length - 1 - j;
    while (j != end && !gave_result(dtype, &fold, i, j))
        j += last ? -1 : 1;
    return j;
}

void pl_reduce_positions(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold,
                         bool last, int64_t *out_positions) {
    if (dtype == PLAIT_FLOAT32 && fold->length < INT32_MAX / 2) {
        fold_floats(kernels, fold, last, out_positions);
        return;
    }
    for (int64_t i = 0; i < fold->count; i++)
        out_positions[i] = dtype == PLAIT_FLOAT32   ? position_of(PLAIT_FLOAT32, *fold, i, last)
                           : dtype == PLAIT_FLOAT64 ? position_of(PLAIT_FLOAT64, *fold, i, last)
                                                    : position_of(PLAIT_INT64, *fold, i, last);
}
