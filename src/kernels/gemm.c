/* Shares matrix products out among threads. The arithmetic is in vector/gemm.c. */
#include "kernels/gemm.h"

#include "base/integer.h"

#include <string.h>

enum {
    /* A thread that has a part of fewer rows than this spends too long on getting hold of B. */
    LEAST_ROWS = 48,
    PARTS_PER_THREAD = 4,
    PIECE_ROWS = 64, /* That are packed at a time. */
    WIDEST_PANEL = 64,
    BYTES_PER_CYCLE = 16, /* Roughly what one core draws from beyond its own caches. */
};

/* C, cut into bands of rows and then into panels. */
typedef struct grid {
    const pl_gemm *gemm;
    const struct pl_gemm_kernels *kernels;
    int64_t band_height, panels;
} grid;

static void multiply_cells(void *user, int64_t begin, int64_t end, int worker) {
    const grid *cells = user;
    const pl_gemm *g = cells->gemm;
    int64_t width = cells->kernels->panel_width;
    while (begin < end) {
        int64_t row = begin / cells->panels * cells->band_height, panel = begin % cells->panels;
        int64_t count = pl_min(end - begin, cells->panels - panel);
        cells->kernels->multiply(g, row, pl_min(row + cells->band_height, g->m), panel * width,
                                 pl_min((panel + count) * width, g->n));
        begin += count;
    }
}

void pl_gemm_run(const pl_kernels *kernels, pl_threads *threads, const pl_gemm *gemm) {
    int64_t m = gemm->m, n = gemm->n, thread_count = pl_threads_count(threads);
    if (m == 0 || n == 0) return;
    if (thread_count == 1) {
        kernels->gemm->multiply(gemm, 0, m, 0, n);
        return;
    }
    grid cells = {gemm, kernels->gemm, .panels = pl_ceil_div(n, kernels->gemm->panel_width)};
    /* Threads divide the larger operand, so that each reads only the smaller one whole. */
    int64_t wanted = thread_count * PARTS_PER_THREAD;
    int64_t bands = m > n ? 2 * wanted : pl_ceil_div(wanted, cells.panels);
    bands = pl_clamp(m / LEAST_ROWS, 1, bands);
    cells.band_height = pl_round_up(pl_ceil_div(m, bands), kernels->gemm->tile_height);
    double cycles_per_weight = (double)pl_min(cells.band_height, m) / (2.0 * kernels->lanes) +
                               (double)sizeof(float) / BYTES_PER_CYCLE;
    double cost = cycles_per_weight * (double)(gemm->k + 8) * (double)n / (double)cells.panels;
    pl_parallel(threads, pl_ceil_div(m, cells.band_height) * cells.panels, cost, multiply_cells,
                &cells);
}

/* Packing */

typedef struct part {
    const struct pl_gemm_kernels *kernels;
    pl_matrix b;
    int64_t k, n;
    pl_packing to; /* Moved to the part's start. */
} part;

static void pack_piece(const part *p, int64_t row, int64_t column) {
    int64_t width = p->kernels->panel_width, size = pl_stored_size(p->to.storage);
    int64_t rows = pl_min(PIECE_ROWS, p->k - row);
    void *to = (char *)p->to.packed + (column * p->to.depth + row * width) * size;
    _Alignas(64) float floats[PIECE_ROWS * WIDEST_PANEL];
    p->kernels->pack_panel(pl_submatrix(p->b, row, column), rows, pl_min(width, p->n - column),
                           size == sizeof(float) ? to : floats);
    if (size != sizeof(float)) p->kernels->narrow(to, p->to.storage, floats, rows * width);
}

/* Takes the pieces in the order that they lie in the source. */
static void pack_panels(void *user, int64_t begin, int64_t end, int worker) {
    const part *p = user;
    int64_t width = p->kernels->panel_width, run = p->b.column_stride == 1 ? end - begin : 1;
    for (; begin < end; begin += run)
        for (int64_t row = 0; row < p->k; row += PIECE_ROWS)
            for (int64_t panel = begin; panel < begin + run; panel++)
                pack_piece(p, row, panel * width);
}

int64_t pl_gemm_packed_count(const pl_kernels *kernels, int64_t k, int64_t n) {
    return k * pl_round_up(n, kernels->gemm->panel_width);
}

void pl_gemm_pack_part(const pl_kernels *kernels, pl_threads *threads, pl_matrix b, int64_t k,
                       int64_t n, const pl_packing *to, int64_t row, int64_t column) {
    int64_t width = kernels->gemm->panel_width;
    part p = {kernels->gemm, b, k, n, *to};
    p.to.packed =
        (char *)to->packed + (column * to->depth + row * width) * pl_stored_size(to->storage);
    pl_parallel(threads, pl_ceil_div(n, width), (double)k * (double)width, pack_panels, &p);
}

void pl_gemm_pack(const pl_kernels *kernels, pl_threads *threads, pl_matrix b, int64_t k, int64_t n,
                  float *packed) {
    pl_gemm_pack_part(kernels, threads, b, k, n, &(pl_packing){packed, k, PLAIT_FLOAT32}, 0, 0);
}

/* Wide types, which are rare enough for plain loops */

static void multiply_wide_rows(void *user, int64_t begin, int64_t end, int worker) {
    typedef union wide {
        double real;
        uint64_t integer;
    } wide;
    const pl_wide_gemm *g = user;
    const int64_t size = sizeof(wide), step = g->b.column_stride * size;
    for (int64_t i = begin; i < end; i++) {
        wide *c = (wide *)g->c + i * g->c_stride;
        memset(c, 0, (size_t)g->n * sizeof *c);
        for (int64_t p = 0; p < g->k; p++) {
            const char *a_at = g->a.data, *b_row = g->b.data;
            b_row += p * g->b.row_stride * size;
            wide a, b;
            memcpy(&a, a_at + (i * g->a.row_stride + p * g->a.column_stride) * size, sizeof a);
            for (int64_t j = 0; j < g->n; j++) {
                memcpy(&b, b_row + j * step, sizeof b);
                if (g->dtype == PLAIT_FLOAT64)
                    c[j].real += a.real * b.real;
                else
                    c[j].integer += a.integer * b.integer;
            }
        }
    }
}

void pl_wide_gemm_run(pl_threads *threads, const pl_wide_gemm *gemm) {
    if (gemm->n == 0) return;
    pl_parallel(threads, gemm->m, (double)gemm->n * (double)gemm->k, multiply_wide_rows,
                (void *)gemm);
}
