#include "kernels/conv/thin.h"

#include "kernels/vector/window.h"

#include <string.h>

/* Loads at any alignment are slow enough that more sums would gain nothing. */
enum { VECTORS = 4, BLOCK = VECTORS * PL_LANES };

PL_INLINE pl_vf start(const pl_thin_run *r, pl_window_kind reduction, int64_t at, int64_t lanes) {
    if (reduction != PL_WINDOW_WEIGHTED) return pl_vf_splat(pl_window_identity(reduction));
    return r->addend ? pl_vf_load_up_to(r->addend + at, lanes) + r->bias : pl_vf_splat(r->bias);
}

PL_INLINE pl_vf finish(const pl_thin_run *r, pl_window_kind reduction, pl_vf sum, int64_t at,
                       int64_t lanes) {
    if (reduction == PL_WINDOW_WEIGHTED) return pl_vf_clamp(sum, r->low, r->high);
    if (reduction == PL_WINDOW_MAX || !r->counted_taps) return sum;
    return sum / (pl_vf_load_up_to(r->counted_taps + at, lanes) * r->counted_rows);
}

/* The outputs from `at` on, of which each vector has `lanes`. */
PL_INLINE void reduce_block(const pl_thin_run *r, pl_window_kind reduction, int64_t at, int vectors,
                            int64_t lanes) {
    pl_vf sums[VECTORS];
    PL_UNROLLED for (int j = 0; j < vectors; j++) sums[j] =
        start(r, reduction, at + j * PL_LANES, lanes);
    for (const pl_line_row *row = r->rows; row < r->rows + r->row_count; row++)
        for (const pl_tap *tap = r->taps; tap < r->taps + r->tap_count; tap++) {
            const float *x = row->x + r->x_shift + at + tap->in_image;
            pl_vf weight = {0};
            if (reduction == PL_WINDOW_WEIGHTED)
                weight = pl_vf_splat(row->weights[r->weight_shift + tap->in_window]);
            PL_UNROLLED for (int j = 0; j < vectors; j++) sums[j] = pl_window_combine(
                reduction, sums[j], pl_vf_load_up_to(x + j * PL_LANES, lanes), weight);
        }
    PL_UNROLLED for (int j = 0; j < vectors; j++, at += PL_LANES)
        pl_vf_store_up_to(r->y + at, finish(r, reduction, sums[j], at, lanes), lanes);
}

PL_INLINE void reduce_blocks(const pl_thin_run *restrict r, pl_window_kind reduction) {
    int64_t at = 0;
    for (; at + BLOCK <= r->count; at += BLOCK)
        reduce_block(r, reduction, at, VECTORS, PL_LANES);
    for (; at < r->count; at += PL_LANES)
        reduce_block(r, reduction, at, 1, r->count - at);
}

static void reduce(const pl_thin_run *r) {
    switch (r->reduction) {
    case PL_WINDOW_WEIGHTED: reduce_blocks(r, PL_WINDOW_WEIGHTED); break;
    case PL_WINDOW_MAX: reduce_blocks(r, PL_WINDOW_MAX); break;
    default: reduce_blocks(r, PL_WINDOW_MEAN); break;
    }
}

PL_INLINE void gather_each(float *restrict to, const float *restrict from, int64_t step,
                           int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i * step];
}

/* For a constant step the compiler shuffles whole vectors. */
static void gather(float *to, const float *from, int64_t step, int64_t count) {
    switch (step) {
    case 1: memcpy(to, from, (size_t)count * sizeof *to); break;
    case 2: gather_each(to, from, 2, count); break;
    case 3: gather_each(to, from, 3, count); break;
    default: gather_each(to, from, step, count); break;
    }
}

static void scatter(float *restrict to, int64_t step, const float *restrict from, int64_t count) {
    PL_UNROLLED for (int64_t i = 0; i < count; i++) to[i * step] = from[i];
}

const struct pl_thin_kernels PL_FOR_ISA(pl_thin_kernels) = {
    .reduce = reduce,
    .gather = gather,
    .scatter = scatter,
};
