/* The GEMM kernels that round both operands to bfloat16, and sum in float32. A row's result has the
 * same bits whatever rows come with it. */
#include "base/integer.h"
#include "kernels/amx.h"
#include "kernels/vector/pairs.h"
#include "kernels/vector/tile.h"

#ifdef PL_HAS_PAIRS

static void multiply_pairs(const tile *t, int height) {
    multiply_any_tile(t, height, add_pair_products);
}

/* The band of rounded rows that starts at `row`, as bytes. */
static pl_matrix band_at(const pl_gemm *g, int64_t row) {
    if (g->packed_a.data) return g->packed_a;
    int64_t stride = g->a.row_stride * (int64_t)sizeof(uint16_t);
    return (pl_matrix){(const char *)g->a.data + row * stride, stride, 1};
}

/* Seen as words, the packed operands are those of a float32 product of half the depth. */
static void multiply_by_dots(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                             int64_t column_end) {
    pl_packed weights = *g->weights;
    weights.depth /= 2;
    weights.bits *= 2;
    pl_gemm band = results_from(g, row);
    band.weights = &weights;
    band.k = pl_ceil_div(g->k, 2);
    band.packed_a = band_at(g, row);
    band.a = (pl_matrix){band.packed_a.data, band.packed_a.row_stride / (int64_t)sizeof(float), 1};
    static const tiling of_pairs = {multiply_pairs, HEIGHT, PL_LANES};
    pl_multiply_words(&band, 0, row_end - row, column, column_end, &of_pairs);
}

#define PAIRS                                                                                      \
    .panel_width = WIDTH, .packed_row_size = pl_pair_row_size, .pack_a = pl_pair_rows,             \
    .pack_b = pl_pair_panels

#endif

#if defined(__AVX512F__)

_Static_assert((int)WIDTH == (int)PL_AMX_WIDTH, "AMX reads the same panels");

/* As the blocks of one panel work, each fetches its share of the next. */
static void multiply_by_amx(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                            int64_t column_end) {
    _Alignas(LINE) float sums[PL_AMX_HEIGHT * WIDTH];
    pl_matrix band = band_at(g, row);
    pl_amx_block block = {.a_stride = band.row_stride, .depth = g->k, .sums = sums};
    int64_t panel_size = pl_packed_at(g->weights, 0, WIDTH) - g->weights->panels;
    int64_t share = panel_size / pl_ceil_div(row_end - row, PL_AMX_HEIGHT);
    int configured = 0;
    for (; column < column_end; column += WIDTH) {
        block.b = pl_packed_at(g->weights, 0, column);
        block.width = (int)pl_min(WIDTH, column_end - column);
        block.fetch = (uintptr_t)(block.b + panel_size);
        block.fetch_size = column + WIDTH < column_end ? share : 0;
        for (int64_t first = row; first < row_end; first += PL_AMX_HEIGHT) {
            block.a = (const char *)band.data + (first - row) * block.a_stride;
            block.height = (int)pl_min(PL_AMX_HEIGHT, row_end - first);
            if (block.height != configured) pl_amx_configure(configured = block.height);
            pl_amx_multiply(&block);
            pl_deliver_sums(g, first, block.height, column, sums);
            block.fetch += (uintptr_t)share;
        }
    }
    pl_amx_release();
}

#endif

const pl_gemm_kernel PL_FOR_ISA(pl_bfloat16_gemm_kernels)[] = {
#if defined(__AVX512F__)
    {"bfloat16 by AMX", PLAIT_BFLOAT16, PLAIT_BFLOAT16, PL_CPU_BF16 | PL_CPU_AMX,
     .tile_height = PL_AMX_HEIGHT, .depth_step = PL_AMX_DEPTH, .least_rows = 2 * PL_AMX_HEIGHT,
     .speed = 8 * SPEED, .is_usable = pl_amx_is_usable, .multiply = multiply_by_amx, PAIRS},
#endif
#ifdef PL_HAS_PAIRS
    {"bfloat16 by dot products", PLAIT_BFLOAT16, PLAIT_BFLOAT16, PL_CPU_BF16, .tile_height = HEIGHT,
     .depth_step = 2, .least_rows = 8 * HEIGHT, .speed = 2 * SPEED, .multiply = multiply_by_dots,
     PAIRS},
#endif
    {0},
};
