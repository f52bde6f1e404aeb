/* The choice between folds, and what they borrow from the elementwise loops. */
#include "kernels/reduce.h"

#include "base/copy_loops.h"
#include "kernels/elementwise.h"

#include <math.h>
#include <string.h>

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

/* Other types */

/* What a fold takes from `count` adjacent elements: themselves, or something that is put in `room`.
 */
static const void *terms_of(const pl_kernels *kernels, plait_dtype dtype, pl_reduce_kind kind,
                            const void *from, int64_t count, void *room) {
    if (kind == pl_reduce_sequel(kind)) return from;
    bool squares = kind == PL_REDUCE_SUM_OF_SQUARES;
    pl_apply(kernels, &(pl_scalar_function){squares ? PL_FN_MUL : PL_FN_ABS}, dtype,
             &(pl_span){room, {from, squares ? from : NULL}, 0, count});
    return room;
}

/* Rows are joined to each other by the elementwise loops. */
static void fold_columns(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold) {
    enum { ROOM = 4096 };
    const pl_scalar_function join = {fold->kind == PL_REDUCE_MIN       ? PL_FN_MIN
                                     : fold->kind == PL_REDUCE_MAX     ? PL_FN_MAX
                                     : fold->kind == PL_REDUCE_PRODUCT ? PL_FN_MUL
                                                                       : PL_FN_ADD};
    const int64_t size = (int64_t)pl_dtype_size(dtype), band = ROOM / size;
    _Alignas(PL_BUFFER_ALIGNMENT) char room[ROOM];
    for (int64_t first = 0; first < fold->count; first += band) {
        char *to = (char *)fold->to + first * size;
        int64_t count = pl_min(band, fold->count - first);
        for (int64_t j = 0; j < fold->length; j++) {
            const char *row = (const char *)fold->from + (first + j * fold->step) * size;
            const void *terms = terms_of(kernels, dtype, fold->kind, row, count, room);
            if (j == 0)
                memcpy(to, terms, (size_t)(count * size));
            else
                pl_apply(kernels, &join, dtype, &(pl_span){to, {to, terms}, 0, count});
        }
    }
}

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

static void fold_one_by_one(plait_dtype dtype, const pl_reducer *fold) {
    uint64_t sign = dtype == PLAIT_INT64 ? (uint64_t)1 << 63 : 0;
    for (int64_t i = 0; i < fold->count; i++) {
        const void *from = (const uint64_t *)fold->from + i * fold->spacing;
        if (dtype == PLAIT_FLOAT64)
            ((double *)fold->to)[i] = fold_float64(fold, from);
        else
            ((uint64_t *)fold->to)[i] = fold_integers(fold, from, sign);
    }
}

static bool is_narrow(plait_dtype dtype) {
    return pl_dtype_size(dtype) < sizeof(int64_t);
}

/* With room for only two elements of 64 bits, comparing them is quicker one by one. */
static bool has_wide_vectors(const pl_kernels *kernels) {
    return kernels->lanes > 4;
}

/* Whether vectors repay their setting up. Only they fold narrow integers. */
static bool suits_vectors(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold) {
    enum { LONG_ROW = 16, MANY_COLUMNS = 128 };
    if (is_narrow(dtype)) return true;
    bool is_slow_alone = dtype == PLAIT_FLOAT64 && fold->kind >= PL_REDUCE_MIN;
    if (fold->step != 1)
        return fold->step >= (is_slow_alone ? LONG_ROW : MANY_COLUMNS) && fold->length > 0 &&
               (has_wide_vectors(kernels) || dtype == PLAIT_FLOAT64 || fold->kind == PL_REDUCE_SUM);
    /* In another order, a product of floats could overflow where this one does not. */
    return fold->length >= LONG_ROW && (dtype != PLAIT_FLOAT64 || fold->kind != PL_REDUCE_PRODUCT);
}

void pl_reduce_elements(const pl_kernels *kernels, plait_dtype dtype, const pl_reducer *fold) {
    if (dtype == PLAIT_FLOAT32)
        fold_floats(kernels, fold, false, NULL);
    else if (!suits_vectors(kernels, dtype, fold))
        fold_one_by_one(dtype, fold);
    else if (fold->step == 1)
        kernels->reduce->fold_rows(dtype, fold);
    else
        fold_columns(kernels, dtype, fold);
}

/* Positions */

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
    if (dtype == PLAIT_FLOAT32 && fold->length < INT32_MAX / 2)
        fold_floats(kernels, fold, last, out_positions);
    else if (dtype != PLAIT_FLOAT32 && fold->step == 1 && suits_vectors(kernels, dtype, fold) &&
             (is_narrow(dtype) || has_wide_vectors(kernels)))
        kernels->reduce->positions_in_rows(dtype, fold, last, out_positions);
    else
        for (int64_t i = 0; i < fold->count; i++)
            out_positions[i] = dtype == PLAIT_FLOAT32   ? position_of(PLAIT_FLOAT32, *fold, i, last)
                               : dtype == PLAIT_FLOAT64 ? position_of(PLAIT_FLOAT64, *fold, i, last)
                                                        : position_of(PLAIT_INT64, *fold, i, last);
}
