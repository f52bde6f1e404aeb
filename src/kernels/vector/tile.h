/* The micro-kernel whose sums are float32. Its operands are words of 32 bits: floats, or pairs of
 * bfloat16 that are consecutive along the depth. */
#ifndef PL_KERNELS_VECTOR_TILE_H
#define PL_KERNELS_VECTOR_TILE_H

#include "kernels/vector/math.h"
#include "kernels/vector/panel.h"

enum { LINES = (WIDTH * sizeof(float) + LINE - 1) / LINE }; /* In a row of a panel. */

/* C = clamp(A B + bias + addend), on at most HEIGHT rows and WIDTH columns; and likewise on the
 * rows below, for `count` tiles in all. */
typedef struct tile {
    int64_t count, depth, width;
    const char *a, *b;
    int64_t a_row_step, a_step, b_step; /* In bytes. */
    /* At each step of the depth the tile fetches LINES addresses, `fetch_gap` apart. */
    uintptr_t fetch, fetch_gap, fetch_step;

    float *c;
    int64_t c_stride;
    const float *bias;
    pl_rows addend;
    const pl_scalar_function *clamp;

    /* Where the first tile starts in the product. */
    const pl_gemm *gemm;
    int64_t row, column, level;
} tile;

/* Adds to each of `sums` the product of its lane's words. */
typedef pl_vf multiply_add(pl_vf a, pl_vf b, pl_vf sums);

/* gemm.c */

/* Finishes sums that lie in memory, WIDTH to a row, `row` rows down. It serves the tiles that end
 * within a vector, and does the same arithmetic as store_sums(). */
#define pl_store_ragged PL_FOR_ISA(pl_store_ragged)
void pl_store_ragged(const tile *t, int64_t row, int height, const float *sums);

/* multiply_any_tile() for floats. */
#define pl_multiply_float_tile PL_FOR_ISA(pl_multiply_float_tile)
void pl_multiply_float_tile(const tile *t, int height);

/* A function for tiles of up to `height` rows, whose blocks start at a multiple of `depth_step`. */
typedef struct tiling {
    void (*multiply)(const tile *t, int height);
    int height, depth_step;
} tiling;

/* pl_multiply_tiles() for any words. */
#define pl_multiply_words PL_FOR_ISA(pl_multiply_words)
void pl_multiply_words(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                       int64_t column_end, const tiling *tiles);

/* The product whose C and epilogue start at `row`, for a band of A that starts there too. */
static inline pl_gemm results_from(const pl_gemm *g, int64_t row) {
    pl_gemm band = *g;
    band.c = (float *)g->c + row * g->c_stride;
    pl_epilogue_advance(&band.epilogue, row, 0);
    return band;
}

/* The compiler keeps the sums in registers only if every loop over them is unrolled. */
#define FOR_EACH_SUM(i, j)                                                                         \
    _Pragma("GCC unroll 8") for (int i = 0; i < height; i++)                                       \
        _Pragma("GCC unroll 8") for (int j = 0; j < vectors; j++)

PL_INLINE void store_sums(const tile *t, int64_t row, int height, int vectors,
                          pl_vf sums[HEIGHT][VECTORS]) {
    if (t->width < vectors * PL_LANES) {
        float spilt[HEIGHT * WIDTH];
        FOR_EACH_SUM(i, j) pl_vf_store(spilt + i * WIDTH + j * PL_LANES, sums[i][j]);
        pl_store_ragged(t, row, height, spilt);
        return;
    }
    if (t->bias) FOR_EACH_SUM(i, j) sums[i][j] += pl_vf_load(t->bias + j * PL_LANES);
    pl_rows addend = pl_rows_from(t->addend, row, 0);
    if (addend.data)
        FOR_EACH_SUM(i, j) sums[i][j] += pl_vf_load(addend.data + i * addend.stride + j * PL_LANES);
    if (t->clamp)
        FOR_EACH_SUM(i, j) sums[i][j] = pl_vf_clamp(sums[i][j], t->clamp->alpha, t->clamp->beta);
    int64_t stride = t->c_stride;
    float *c = t->c + row * stride;
    FOR_EACH_SUM(i, j) pl_vf_store(c + i * stride + j * PL_LANES, sums[i][j]);
}

/* The tile from `first` rows down, whose fetching starts at `fetch`. Returns where that ends. */
PL_INLINE uintptr_t multiply_tile(const tile *t, int64_t first, uintptr_t fetch, int height,
                                  int vectors, multiply_add *step) {
    pl_vf sums[HEIGHT][VECTORS];
    FOR_EACH_SUM(i, j) {
        sums[i][j] = (pl_vf){0};
        if (j * PL_LANES * sizeof(float) % LINE == 0)
            __builtin_prefetch(t->c + (first + i) * t->c_stride + j * PL_LANES, 1);
    }
    int64_t a_row_step = t->a_row_step, a_step = t->a_step, b_step = t->b_step;
    const char *a = t->a + first * a_row_step, *b = t->b;
    uintptr_t fetch_gap = t->fetch_gap, fetch_step = t->fetch_step;
    for (int64_t left = t->depth; left > 0; left--) {
        for (int line = 0; line < LINES; line++)
            __builtin_prefetch((const void *)(fetch + line * fetch_gap));
        pl_vf row[VECTORS];
        for (int j = 0; j < vectors; j++)
            row[j] = pl_vf_load_once(b + j * sizeof(pl_vf));
        FOR_EACH_SUM(i, j) {
            sums[i][j] = step(pl_vf_splat(load_float(a + i * a_row_step)), row[j], sums[i][j]);
        }
        a += a_step;
        b += b_step;
        fetch += fetch_step;
    }
    store_sums(t, first, height, vectors, sums);
    return fetch;
}

PL_INLINE void multiply_column(const tile *t, int height, int vectors, multiply_add *step) {
    uintptr_t fetch = t->fetch;
    for (int64_t first = 0; first < t->count * height; first += height) {
        PL_OPAQUE(t);
        fetch = multiply_tile(t, first, fetch, height, vectors, step);
    }
}

PL_INLINE void multiply_rows(const tile *t, int height, multiply_add *step) {
    if (t->width > WIDTH / 2)
        multiply_column(t, height, VECTORS, step);
    else if (t->width > PL_LANES)
        multiply_column(t, height, VECTORS / 2, step);
    else
        multiply_column(t, height, 1, step);
}

PL_INLINE void multiply_any_tile(const tile *t, int height, multiply_add *step) {
    switch (height) {
    case 1: multiply_rows(t, 1, step); break;
    case 2: multiply_rows(t, 2, step); break;
    case 3: multiply_rows(t, 3, step); break;
    case 4: multiply_rows(t, 4, step); break;
    case 5: multiply_rows(t, 5, step); break;
    default: multiply_rows(t, HEIGHT, step); break;
    }
}

#endif
