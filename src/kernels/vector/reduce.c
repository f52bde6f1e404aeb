/* The folds for float32, along rows and down columns. */
#include "kernels/reduce.h"
#include "base/integer.h"
#include "kernels/vector/folds.h"
#include "kernels/vector/special.h"

/* The functions that take a kind are inlined with a constant one. */

PL_INLINE pl_vf identity(pl_reduce_kind kind) {
    if (kind == PL_REDUCE_MIN) return pl_vf_splat(PL_INFINITY);
    if (kind == PL_REDUCE_MAX) return pl_vf_splat(-PL_INFINITY);
    return pl_vf_splat(kind == PL_REDUCE_PRODUCT);
}

PL_INLINE pl_vf combine(pl_reduce_kind kind, pl_vf x, pl_vf y) {
    if (kind == PL_REDUCE_MIN) return pl_vf_lesser(x, y);
    if (kind == PL_REDUCE_MAX) return pl_vf_greater(x, y);
    return kind == PL_REDUCE_PRODUCT ? x * y : x + y;
}

PL_INLINE pl_vf term(pl_reduce_kind kind, const float *from, int lanes) {
    pl_vf x = pl_vf_load_up_to(from, lanes);
    if (kind == PL_REDUCE_SUM_OF_MAGNITUDES) return pl_vf_abs(x);
    return kind == PL_REDUCE_SUM_OF_SQUARES ? x * x : x;
}

/* Folds `count` vectors that lie `step` floats apart into `total`. Taking them four at a time
 * shortens both the chain of dependent operations and the chain of roundings. */
PL_INLINE pl_vf fold_vectors(pl_reduce_kind kind, pl_vf total, const float *from, int64_t count,
                             int64_t step, int lanes) {
    int64_t j = 0;
    for (; j + 4 <= count; j += 4) {
        const float *at = from + j * step;
        pl_vf first = combine(kind, term(kind, at, lanes), term(kind, at + step, lanes));
        pl_vf second =
            combine(kind, term(kind, at + 2 * step, lanes), term(kind, at + 3 * step, lanes));
        total = combine(kind, total, combine(kind, first, second));
    }
    for (; j < count; j++)
        total = combine(kind, total, term(kind, from + j * step, lanes));
    return total;
}

PL_INLINE pl_vi lane_numbers(void) {
    pl_vi numbers;
    for (int lane = 0; lane < PL_LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

PL_INLINE pl_vf swap_lanes(pl_vf v, int distance) {
    pl_vf swapped;
#pragma GCC unroll 16
    for (int lane = 0; lane < PL_LANES; lane++)
        swapped[lane] = v[lane ^ distance];
    return swapped;
}

PL_INLINE float fold_lanes(pl_reduce_kind kind, pl_vf v) {
    if (pl_reduce_sequel(kind) == PL_REDUCE_SUM) return pl_vf_sum(v);
#pragma GCC unroll 4
    for (int distance = PL_LANES / 2; distance > 0; distance /= 2)
        v = combine(kind, v, swap_lanes(v, distance));
    return v[0];
}

PL_INLINE void fold_rows(pl_reduce_kind kind, pl_reducer f) {
    int64_t whole = f.length / PL_LANES;
    int rest = (int)(f.length % PL_LANES);
    pl_vi in_rest = lane_numbers() < rest;
    for (int64_t i = 0; i < f.count; i++) {
        const float *row = (const float *)f.from + i * f.spacing;
        pl_vf total = identity(kind);
        if (rest) total = pl_vf_select(in_rest, term(kind, row + whole * PL_LANES, rest), total);
        total = fold_vectors(kind, total, row, whole, PL_LANES, PL_LANES);
        ((float *)f.to)[i] = fold_lanes(kind, total);
    }
}

/* A few rows at a time, so that memory is read in as few streams as a prefetcher can follow. */
PL_INLINE void fold_columns(pl_reduce_kind kind, pl_reducer f) {
    enum { BAND = 8 };
    float *to = f.to;
    int64_t whole = f.count / PL_LANES * PL_LANES;
    for (int64_t j = 0; j == 0 || j < f.length; j += BAND) {
        const float *band = (const float *)f.from + j * f.step;
        int64_t rows = pl_min(BAND, f.length - j);
        for (int64_t i = 0; i < whole; i += PL_LANES) {
            pl_vf total = j ? pl_vf_load(to + i) : identity(kind);
            pl_vf_store(to + i, fold_vectors(kind, total, band + i, rows, f.step, PL_LANES));
        }
    }
    int rest = (int)(f.count % PL_LANES);
    if (rest == 0) return;
    /* The same order of operations as in the bands, whose height is a multiple of four. */
    const float *from = (const float *)f.from + whole;
    pl_vf_store_part(to + whole, fold_vectors(kind, identity(kind), from, f.length, f.step, rest),
                     rest);
}

PL_INLINE void fold_as(pl_reduce_kind kind, const pl_reducer *f) {
    if (f->step == 1)
        fold_rows(kind, *f);
    else
        fold_columns(kind, *f);
}

static void fold(const pl_reducer *f) {
    switch (f->kind) {
    case PL_REDUCE_SUM: fold_as(PL_REDUCE_SUM, f); break;
    case PL_REDUCE_SUM_OF_MAGNITUDES: fold_as(PL_REDUCE_SUM_OF_MAGNITUDES, f); break;
    case PL_REDUCE_SUM_OF_SQUARES: fold_as(PL_REDUCE_SUM_OF_SQUARES, f); break;
    case PL_REDUCE_PRODUCT: fold_as(PL_REDUCE_PRODUCT, f); break;
    case PL_REDUCE_MIN: fold_as(PL_REDUCE_MIN, f); break;
    case PL_REDUCE_MAX: fold_as(PL_REDUCE_MAX, f); break;
    }
}

/* Positions are met from the least wanted to the most, and each match replaces the one before. */

PL_INLINE pl_vi note_matches(pl_vi found, pl_vf x, pl_vf result, pl_vi positions) {
    return (pl_vi)pl_vf_select((x == result) | (x != x), (pl_vf)positions, (pl_vf)found);
}

static int64_t position_in_row(const float *row, int32_t length, float result, bool last) {
    const int32_t vectors = (length + PL_LANES - 1) / PL_LANES, none = last ? -1 : length;
    pl_vi found = (pl_vi){0} + none;
    for (int32_t k = 0; k < vectors; k++) {
        int32_t j = (last ? k : vectors - 1 - k) * PL_LANES;
        pl_vi positions = lane_numbers() + j;
        pl_vf x = pl_vf_load_up_to(row + j, (int)pl_min(PL_LANES, length - j));
        pl_vi noted = note_matches(found, x, pl_vf_splat(result), positions);
        found = (pl_vi)pl_vf_select(positions < length, (pl_vf)noted, (pl_vf)found);
    }
#pragma GCC unroll 4
    for (int distance = PL_LANES / 2; distance > 0; distance /= 2) {
        pl_vi other = (pl_vi)swap_lanes((pl_vf)found, distance);
        found =
            (pl_vi)pl_vf_select(last ? other > found : other < found, (pl_vf)other, (pl_vf)found);
    }
    return found[0];
}

static void positions(const pl_reducer *f, bool last, int64_t *out) {
    const float *from = f->from, *results = f->to;
    int32_t length = (int32_t)f->length;
    if (f->step == 1) {
        for (int64_t i = 0; i < f->count; i++)
            out[i] = position_in_row(from + i * f->spacing, length, results[i], last);
        return;
    }
    for (int64_t i = 0; i < f->count; i += PL_LANES) {
        int lanes = (int)pl_min(PL_LANES, f->count - i);
        pl_vf result = pl_vf_load_up_to(results + i, lanes);
        pl_vi found = {0};
        for (int32_t k = 0; k < length; k++) {
            int32_t j = last ? k : length - 1 - k;
            found = note_matches(found, pl_vf_load_up_to(from + i + j * f->step, lanes), result,
                                 (pl_vi){0} + j);
        }
        for (int lane = 0; lane < lanes; lane++)
            out[i + lane] = found[lane];
    }
}

const struct pl_reduce_kernels PL_FOR_ISA(pl_reduce_kernels) = {
    .fold = fold,
    .positions = positions,
    .fold_rows = pl_fold_rows,
    .positions_in_rows = pl_positions_in_rows,
    .scan = pl_scan_columns,
};
