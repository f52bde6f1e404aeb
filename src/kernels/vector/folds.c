/* The folds along rows of integers and of float64. */
#include "kernels/vector/folds.h"

#include "kernels/vector/reals.h"

/* Integers. Their loops are written for the compiler to vectorise. */

/* Folds each row of Words into a `result` of that Type, from `start` by `next`, an expression in it
 * and in each element x. Stores `end`, and returns. */
#define FOLD(Word, Type, start, next, end)                                                         \
    for (int64_t i = 0; i < f.count; i++) {                                                        \
        const Word *row = (const Word *)f.from + i * f.spacing;                                    \
        Type result = (Type)(start);                                                               \
        PL_ROLLED for (int64_t j = 0; j < f.length; j++) {                                         \
            Type x = (Type)(row[j] ^ (Word)flip);                                                  \
            result = (Type)(next);                                                                 \
        }                                                                                          \
        ((Word *)f.to)[i] = (Word)(end);                                                           \
    }                                                                                              \
    return

#define FOLD_WORDS(Word, Signed)                                                                   \
    switch (f.kind) {                                                                              \
    case PL_REDUCE_SUM: FOLD(Word, Word, 0, result + x, result);                                   \
    case PL_REDUCE_SUM_OF_MAGNITUDES:                                                              \
        FOLD(Word, Word, 0, result + ((Signed)(x & sign) < 0 ? -x : x), result);                   \
    case PL_REDUCE_SUM_OF_SQUARES: FOLD(Word, Word, 0, result + 1u * x * x, result);               \
    case PL_REDUCE_PRODUCT: FOLD(Word, Word, 1, 1u * result * x, result);                          \
    default: FOLD(Word, Signed, top, x > result ? x : result, (Word)result ^ flip);                \
    }

/* An extreme is the greatest signed element, once the bits of `flip` are flipped. */
static void fold_integers(plait_dtype dtype, const pl_reducer f) {
    const size_t size = pl_dtype_size(dtype);
    const uint64_t top = (uint64_t)1 << (8 * size - 1);
    const uint64_t sign = pl_dtype_in(dtype, PL_SIGNED) ? top : 0;
    const uint64_t flip = f.kind == PL_REDUCE_MAX   ? top ^ sign
                          : f.kind == PL_REDUCE_MIN ? ~(top ^ sign)
                                                    : 0;
    switch (size) {
    case 1: FOLD_WORDS(uint8_t, int8_t)
    case 2: FOLD_WORDS(uint16_t, int16_t)
    case 4: FOLD_WORDS(uint32_t, int32_t)
    default: FOLD_WORDS(uint64_t, int64_t)
    }
}

/* Float64. The functions that take a kind are inlined with a constant one. A minimum is the maximum
 * of the negated elements, and `sign` negates them. */

/* The maximum may overlook a NaN, and so is one instruction. */
PL_INLINE pl_vd combine(pl_reduce_kind kind, pl_vd x, pl_vd y) {
    if (kind != PL_REDUCE_MAX) return x + y;
    double greater[PL_WIDE_LANES];
    PL_ROLLED for (int lane = 0; lane < PL_WIDE_LANES; lane++) greater[lane] =
        x[lane] > y[lane] ? x[lane] : y[lane];
    return (pl_vd)pl_vf_load(greater);
}

PL_INLINE pl_vd term(pl_reduce_kind kind, pl_vf loaded, pl_vbits sign) {
    pl_vd x = (pl_vd)loaded;
    if (kind == PL_REDUCE_MAX) return pl_vd_flip(x, sign);
    if (kind == PL_REDUCE_SUM_OF_MAGNITUDES) return pl_vd_abs(x);
    return kind == PL_REDUCE_SUM_OF_SQUARES ? x * x : x;
}

PL_INLINE pl_vd fold_lanes(pl_reduce_kind kind, pl_vd v) {
    PL_UNROLLED
    for (int distance = PL_WIDE_LANES / 2; distance > 0; distance /= 2) {
        pl_vd swapped;
        PL_UNROLLED
        for (int lane = 0; lane < PL_WIDE_LANES; lane++)
            swapped[lane] = v[lane ^ distance];
        v = combine(kind, v, swapped);
    }
    return v;
}

static double any_nan_or(const double *row, int64_t length, double fallback) {
    for (int64_t j = 0; j < length; j++)
        if (isnan(row[j])) return row[j];
    return fallback;
}

/* Taking four vectors at a time shortens the chains of operations and of roundings. The last
 * vector ends with the row, and its lanes count twice in a maximum but only once in a sum. */
PL_INLINE void fold_reals_as(pl_reduce_kind kind, const pl_reducer f) {
    enum { LANES = PL_WIDE_LANES };
    const pl_vbits sign = (pl_vbits){0} - (uint64_t)(f.kind == PL_REDUCE_MIN);
    const int64_t whole = (f.length - 1) / LANES * LANES, last = f.length - LANES;
    pl_vbits counted;
    for (int lane = 0; lane < LANES; lane++)
        counted[lane] = -(uint64_t)(kind == PL_REDUCE_MAX || last + lane >= whole);
    for (int64_t i = 0; i < f.count; i++) {
        const double *row = (const double *)f.from + i * f.spacing;
        pl_vd total = (pl_vd)((pl_vbits)term(kind, pl_vf_load(row + last), sign) & counted), x[4];
        pl_vd sum = total; /* Of a maximum's elements. It is a number unless one may be NaN. */
        int64_t j = 0;
        for (; j + 4 * LANES <= whole; j += 4 * LANES) {
            for (int k = 0; k < 4; k++)
                x[k] = term(kind, pl_vf_load(row + j + k * LANES), sign);
            total = combine(kind, total,
                            combine(kind, combine(kind, x[0], x[1]), combine(kind, x[2], x[3])));
            sum += (x[0] + x[1]) + (x[2] + x[3]);
        }
        for (; j < whole; j += LANES) {
            x[0] = term(kind, pl_vf_load(row + j), sign);
            total = combine(kind, total, x[0]);
            sum += x[0];
        }
        double result = pl_vd_flip(fold_lanes(kind, total), sign)[0];
        bool is_suspect = kind == PL_REDUCE_MAX && pl_vbits_any((pl_vbits)(sum != sum));
        ((double *)f.to)[i] = is_suspect ? any_nan_or(row, f.length, result) : result;
    }
}

static void fold_reals(const pl_reducer *f) {
    switch (f->kind) {
    case PL_REDUCE_SUM: fold_reals_as(PL_REDUCE_SUM, *f); break;
    case PL_REDUCE_SUM_OF_MAGNITUDES: fold_reals_as(PL_REDUCE_SUM_OF_MAGNITUDES, *f); break;
    case PL_REDUCE_SUM_OF_SQUARES: fold_reals_as(PL_REDUCE_SUM_OF_SQUARES, *f); break;
    default: fold_reals_as(PL_REDUCE_MAX, *f); break;
    }
}

void pl_fold_rows(plait_dtype dtype, const pl_reducer *fold) {
    if (dtype == PLAIT_FLOAT64)
        fold_reals(fold);
    else
        fold_integers(dtype, *fold);
}

/* Positions */

/* Finds each position by `matches`, an expression in an element x and the row's `result`, and
 * returns. It passes over whole groups with no match, in a loop for the compiler to vectorise. */
#define FIND(Element, Mask, matches)                                                               \
    for (int64_t i = 0; i < f.count; i++) {                                                        \
        enum { GROUP = 2 * sizeof(pl_vf) / sizeof(Element) };                                      \
        const Element *row = (const Element *)f.from + i * f.spacing;                              \
        const Element result = ((const Element *)f.to)[i];                                         \
        int64_t passed = 0;                                                                        \
        for (; passed + GROUP < f.length; passed += GROUP) {                                       \
            const Element *group = row + (last ? f.length - GROUP - passed : passed);              \
            Mask found[GROUP];                                                                     \
            PL_ROLLED for (int k = 0; k < GROUP; k++) {                                            \
                Element x = group[k];                                                              \
                found[k] = (matches) ? (Mask)-1 : 0;                                               \
            }                                                                                      \
            if (pl_vbits_any((pl_vbits)pl_vf_load(found) |                                         \
                             (pl_vbits)pl_vf_load(found + GROUP / 2)))                             \
                break;                                                                             \
        }                                                                                          \
        for (;; passed++) {                                                                        \
            out_positions[i] = last ? f.length - 1 - passed : passed;                              \
            Element x = row[out_positions[i]];                                                     \
            if (passed == f.length - 1 || (matches)) break;                                        \
        }                                                                                          \
    }                                                                                              \
    return

void pl_positions_in_rows(plait_dtype dtype, const pl_reducer *fold, bool last,
                          int64_t *out_positions) {
    const pl_reducer f = *fold;
    switch (dtype == PLAIT_FLOAT64 ? 0 : pl_dtype_size(dtype)) {
    case 0: FIND(double, uint64_t, (x == result) | (x != x));
    case 1: FIND(uint8_t, uint8_t, x == result);
    case 2: FIND(uint16_t, uint16_t, x == result);
    case 4: FIND(uint32_t, uint32_t, x == result);
    default: FIND(uint64_t, uint64_t, x == result);
    }
}
