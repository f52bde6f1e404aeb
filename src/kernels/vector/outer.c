/* Sums of outer products, which stay in registers: the tile of a gradient of weights. */
#include "kernels/conv/pieces.h"
#include "kernels/vector/math.h"

enum { VECTORS = PL_REGISTERS / 8, SUMS = PL_REGISTERS * 3 / 4, ROWS = 12 };

#define HEIGHT_FOR(vectors) (SUMS / (vectors) < ROWS ? SUMS / (vectors) : ROWS)

/* The compiler keeps the sums in registers only if every loop over them is unrolled. */
#define FOR_EACH_SUM(i, j)                                                                         \
    _Pragma("GCC unroll 12") for (int i = 0; i < height; i++)                                      \
        _Pragma("GCC unroll 4") for (int j = 0; j < vectors; j++)

PL_INLINE void multiply_tile(const pl_outer_tile *t, int height, int vectors) {
    pl_vf sums[ROWS][VECTORS];
    float *to = t->sums;
    FOR_EACH_SUM(i, j) {
        sums[i][j] = (pl_vf){0};
        if ((i * vectors + j) * PL_LANES % PL_LINE_FLOATS == 0)
            __builtin_prefetch(to + (i * vectors + j) * PL_LANES, 1);
    }
    int64_t step = t->left_step;
    uintptr_t fetch = t->fetch, fetch_step = t->fetch_step;
    for (const pl_outer_run *run = t->runs; run < t->runs + t->run_count; run++) {
        const float *right = t->right + run->row * vectors * PL_LANES;
        for (int64_t k = run->count, at = run->offset; k > 0;
             k--, at += step, fetch += fetch_step) {
            __builtin_prefetch((const void *)fetch, 0, 2);
            const float *left = t->left + at;
            pl_vf row[VECTORS];
            for (int j = 0; j < vectors; j++, right += PL_LANES)
                row[j] = pl_vf_load(right);
            FOR_EACH_SUM(i, j) sums[i][j] = pl_vf_fma(pl_vf_splat(left[i]), row[j], sums[i][j]);
        }
    }
    if (t->adds) FOR_EACH_SUM(i, j) sums[i][j] += pl_vf_load(to + (i * vectors + j) * PL_LANES);
    FOR_EACH_SUM(i, j) pl_vf_store(to + (i * vectors + j) * PL_LANES, sums[i][j]);
}

/* Heights past the greatest for the width are never asked for, and make no code. */
PL_INLINE void multiply_any_height(const pl_outer_tile *t, int vectors) {
    _Pragma("GCC unroll 12") for (int height = ROWS; height > 0; height--) {
        if (vectors <= VECTORS && height <= HEIGHT_FOR(vectors) && t->height == height) {
            multiply_tile(t, height, vectors);
            return;
        }
    }
}

static void multiply(const pl_outer_tile *t) {
    switch (t->vectors) {
    case 1: multiply_any_height(t, 1); break;
    case 2: multiply_any_height(t, 2); break;
    case 3: multiply_any_height(t, 3); break;
    default: multiply_any_height(t, 4); break;
    }
}

static void pack(float *to, const float *from, int64_t stride, int64_t rows, int64_t width) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < width; j += PL_LANES, to += PL_LANES)
            pl_vf_store(to, pl_vf_load_up_to(from + i * stride + j, width - j));
}

const struct pl_outer_kernels PL_FOR_ISA(pl_outer_kernels) = {
    .panel_vectors = VECTORS,
    .tile_heights = {0, HEIGHT_FOR(1), HEIGHT_FOR(2), HEIGHT_FOR(3), HEIGHT_FOR(4)},
    .multiply = multiply,
    .pack = pack,
};
