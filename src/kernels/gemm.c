/* Shares matrix products out among threads. The arithmetic is in vector/gemm.c. */
#include "kernels/gemm.h"

#include "base/integer.h"

#include <string.h>

enum {
    /* A thread that has a part of fewer rows than this spends too long on getting hold of B. */
    LEAST_ROWS = 48,
    CACHED_FLOATS = 160 << 10,
    PARTS_PER_THREAD = 4,
    PIECE_ROWS = 64, /* That are packed at a time. */
    WIDEST_PANEL = 64,
    BYTES_PER_CYCLE = 16, /* Roughly what one core draws from beyond its own caches. */
};

/* C, cut into bands of rows and then into cells of whole panels. */
typedef struct grid {
    const pl_gemm *gemm;
    const struct pl_gemm_kernels *kernels;
    int64_t band_height, panels, across;
} grid;

static void multiply_cells(void *user, int64_t begin, int64_t end, int worker) {
    const grid *cells = user;
    const pl_gemm *g = cells->gemm;
    int64_t width = cells->kernels->panel_width;
    while (begin < end) {
        int64_t row = begin / cells->across * cells->band_height, cell = begin % cells->across;
        int64_t count = pl_min(end - begin, cells->across - cell);
        int64_t first = cell * cells->panels / cells->across;
        int64_t last = (cell + count) * cells->panels / cells->across;
        cells->kernels->multiply(g, row, pl_min(row + cells->band_height, g->m), first * width,
                                 pl_min(last * width, g->n));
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
    /* Rows of A that overflow the cache are fetched anew for each cell, so those get few cells. */
    bool overflows = pl_min(cells.band_height, m) * gemm->k > CACHED_FLOATS;
    cells.across =
        overflows ? pl_min(cells.panels, pl_ceil_div(2 * thread_count, bands)) : cells.panels;
    double cycles_per_weight = (double)pl_min(cells.band_height, m) / (2.0 * kernels->lanes) +
                               (double)sizeof(float) / BYTES_PER_CYCLE;
    double cost = cycles_per_weight * (double)(gemm->k + 8) * (double)n / (double)cells.across;
    pl_parallel(threads, pl_ceil_div(m, cells.band_height) * cells.across, cost, multiply_cells,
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

enum { WIDE_BLOCK = 32 };

typedef union wide {
    double real;
    uint64_t integer;
} wide;

static wide wide_at(pl_matrix matrix, int64_t row, int64_t column) {
    wide value;
    int64_t index = row * matrix.row_stride + column * matrix.column_stride;
    memcpy(&value, (const char *)matrix.data + index * (int64_t)sizeof value, sizeof value);
    return value;
}

/* Adds the product with the square of B that starts at [level, column]. Working on a copy of that
 * gives the inner loops a fixed length and adjacent elements, which compilers vectorise. */
static void add_wide_block(const pl_wide_gemm *g, int64_t level, int64_t column) {
    int64_t depth = pl_min(WIDE_BLOCK, g->k - level), width = pl_min(WIDE_BLOCK, g->n - column);
    wide b[WIDE_BLOCK][WIDE_BLOCK], sums[WIDE_BLOCK] = {0};
    for (int64_t p = 0; p < depth; p++)
        for (int64_t j = 0; j < WIDE_BLOCK; j++)
            b[p][j] = j < width ? wide_at(g->b, level + p, column + j) : (wide){0};
    for (int64_t i = 0; i < g->m; i++) {
        wide *c = (wide *)g->c + i * g->c_stride + column;
        memcpy(sums, c, (size_t)width * sizeof *c);
        for (int64_t p = 0; p < depth; p++) {
            wide a = wide_at(g->a, i, level + p);
            if (g->dtype == PLAIT_FLOAT64)
                for (int j = 0; j < WIDE_BLOCK; j++)
                    sums[j].real += a.real * b[p][j].real;
            else
                for (int j = 0; j < WIDE_BLOCK; j++)
                    sums[j].integer += a.integer * b[p][j].integer;
        }
        memcpy(c, sums, (size_t)width * sizeof *c);
    }
}

static void multiply_wide_columns(void *user, int64_t begin, int64_t end, int worker) {
    const pl_wide_gemm *g = user;
    for (int64_t column = begin * WIDE_BLOCK; column < end * WIDE_BLOCK; column += WIDE_BLOCK) {
        size_t bytes = (size_t)pl_min(WIDE_BLOCK, g->n - column) * sizeof(wide);
        for (int64_t i = 0; i < g->m; i++)
            memset((wide *)g->c + i * g->c_stride + column, 0, bytes);
        for (int64_t level = 0; level < g->k; level += WIDE_BLOCK)
            add_wide_block(g, level, column);
    }
}

void pl_wide_gemm_run(pl_threads *threads, const pl_wide_gemm *gemm) {
    if (gemm->m == 0) return;
    pl_parallel(threads, pl_ceil_div(gemm->n, WIDE_BLOCK),
                (double)gemm->m * (double)gemm->k * WIDE_BLOCK / 2, multiply_wide_columns,
                (void *)gemm);
}
