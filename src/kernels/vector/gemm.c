/* The GEMM kernels for float32, whose weights may be stored in 16 bits.
 *
 * A tile of C stays in registers while a block of one of B's panels streams past rows of A, which
 * are read where they lie. Weights are far larger than the caches, so as the tiles of one block
 * work, each fetches its share of the next block from memory. */
#include "kernels/gemm.h"

#include "base/integer.h"
#include "kernels/gemm_row.h"
#include "kernels/vector/epilogue.h"
#include "kernels/vector/tile.h"

/* Where no cause is given, a constant is empirical, and its comment says what it trades. */
enum {
    /* In bytes, where a panel is read only once. Less leaves memory's latency showing, and more
     * takes room in the first cache. */
    FETCH_AHEAD = 3072,
    STREAM_AHEAD = 5120, /* The same for `streams_weights`. Much further, lines leave unread. */
    /* The most rows of B in a block. Each block loads and stores C again, but a deeper one takes
     * more stack and cache. */
    DEPTH = 256,
    /* The same where packed rows are read in place, which takes no stack. */
    READY_DEPTH = WIDTH > 16 ? 1024 : 512,
    /* For up to SHALLOW_ROWS rows of A a block is 16 KiB, so that it stays in the first cache. */
    SHALLOW_DEPTH = WIDTH > 16 ? 4096 / WIDTH : DEPTH,
    SHALLOW_ROWS = 4 * HEIGHT,
    SHALLOW_COMPRESSED_ROWS =
        2 * HEIGHT, /* Timed with AVX-512, on 4-bit weights of 1024 by 1024. */
    /* The rows in a block where B is read in place. Each is a stream for the hardware's
     * prefetcher, which follows a few dozen. */
    STREAMS = 32,
    /* The floats of A that stay in the second cache: half of the 1 MiB that cores with AVX-512
     * commonly have, and three quarters of the 256 KiB of older ones. */
    A_BUDGET = PL_LANES > 8 ? 128 << 10 : 48 << 10,
    /* Packing B costs a pass over it, which too few rows of A do not repay. */
    FEW_ROWS = 4,             /* For a transposed B. */
    DIRECT_ROWS = 2 * HEIGHT, /* For a row-major one. */
    /* This many tiles are still in the first cache when they get the rest of their epilogue. */
    FINISHED_TILES = 4,
};

/* Tiles */

void pl_store_ragged(const tile *t, int64_t row, int height, const float *sums) {
    for (int64_t i = row; i < row + height; i++, sums += WIDTH) {
        for (int64_t j = 0; j < t->width; j += PL_LANES) {
            int64_t left = t->width - j;
            pl_vf sum = pl_vf_load(sums + j);
            if (t->bias) sum += pl_vf_load_up_to(t->bias + j, left);
            if (t->addend.data)
                sum += pl_vf_load_up_to(t->addend.data + i * t->addend.stride + j, left);
            if (t->clamp) sum = pl_vf_clamp(sum, t->clamp->alpha, t->clamp->beta);
            pl_vf_store_up_to(t->c + i * t->c_stride + j, sum, left);
        }
    }
}

void pl_multiply_float_tile(const tile *t, int height) {
    multiply_any_tile(t, height, pl_vf_fma);
}

/* The epilogue */

/* Points a tile at C[row, column] and at what it adds. The first block of the depth brings in the
 * bias and the residual; later ones add to what is there. */
static void aim(tile *t, const pl_gemm *g, int64_t row, int64_t column, bool first, bool last) {
    t->row = row;
    t->column = column;
    t->c = (float *)g->c + row * g->c_stride + column;
    t->c_stride = g->c_stride;
    t->bias = first && g->epilogue.bias ? g->epilogue.bias + column : NULL;
    t->addend =
        first ? pl_rows_from(g->epilogue.residual, row, column) : (pl_rows){t->c, t->c_stride};
    t->clamp = last ? pl_epilogue_clamp(&g->epilogue) : NULL;
}

/* Does what the tile left of the epilogue. */
static void finish(const tile *t, const pl_gemm *g, int64_t row, int64_t column, int64_t height) {
    if (pl_epilogue_has_rest(&g->epilogue))
        pl_apply_epilogue(&g->epilogue, pl_epilogue_rest(&g->epilogue),
                          &(pl_result_tile){t->c, t->c_stride, row, column, height, t->width});
}

void pl_deliver_sums(const pl_gemm *g, int64_t row, int height, int64_t column, const float *sums) {
    tile t = {.width = pl_min(WIDTH, g->n - column)};
    aim(&t, g, row, column, true, true);
    pl_store_ragged(&t, 0, height, sums);
    finish(&t, g, row, column, height);
}

/* Blocks */

/* Rows [row, row_end) of A, times rows [level, level + depth) of the panel at `column`. */
typedef struct block {
    int64_t row, row_end, column, level, depth;
    int64_t next_column, next_level; /* Where the block after it starts in B. */
} block;

static bool is_packed(const pl_gemm *g) {
    return g->weights || g->packed_b;
}

static int stored_bits(const pl_gemm *g) {
    return g->weights ? g->weights->bits : 32;
}

/* Whether tiles read a packed B where it lies. */
static bool is_ready(const pl_gemm *g) {
    return stored_bits(g) == 32 && !g->transposes_weights;
}

static const char *packed_block(const pl_gemm *g, int64_t level, int64_t column) {
    if (g->weights) return pl_packed_at(g->weights, level, column);
    return (const char *)((const float *)g->packed_b + column * g->k + level * WIDTH);
}

/* Has each of `tiles` tiles fetch its share of the next block of a packed B. */
static void share_fetching(tile *t, const pl_gemm *g, const block *at, int64_t tiles) {
    t->fetch = tiles == 1 && stored_bits(g) == 32
                   ? (uintptr_t)t->b + FETCH_AHEAD
                   : (uintptr_t)packed_block(g, at->next_level, at->next_column);
    t->fetch_step = (uintptr_t)pl_ceil_div(WIDTH * stored_bits(g) / 8, tiles);
    t->fetch_gap = t->fetch_step / LINES;
}

/* Points a tile at the block's part of B, packing that into `spare` if need be, and at what the
 * first of `tiles` tiles is to fetch. */
static void find_b(tile *t, const pl_gemm *g, const block *at, int64_t tiles, float *spare) {
    t->b_step = WIDTH * sizeof(float);
    t->fetch_gap = t->fetch_step = 0;
    if (is_packed(g)) {
        if (is_ready(g)) {
            t->b = packed_block(g, at->level, at->column);
        } else {
            g->weights->layout.kernel->unpack_b(g, at->level, at->depth, at->column, spare);
            t->b = (const char *)spare;
        }
        t->fetch = (uintptr_t)t->b;
        /* A block of the transpose is scattered over several panels. */
        if (!g->transposes_weights) share_fetching(t, g, at, tiles);
        return;
    }
    bool whole = t->width == WIDTH || t->width == WIDTH / 2 || t->width == PL_LANES;
    if (g->b.column_stride == 1 && whole && (g->m <= DIRECT_ROWS || g->b.row_stride <= WIDTH)) {
        t->b = element(g->b, at->level, at->column);
        t->b_step = g->b.row_stride * (int64_t)sizeof(float);
        t->fetch = (uintptr_t)t->b + 2 * WIDTH * sizeof(float);
        t->fetch_gap = LINE;
        t->fetch_step = (uintptr_t)t->b_step;
        return;
    }
    pl_pack_panel(pl_submatrix(g->b, at->level, at->column), at->depth, t->width, spare);
    t->b = (const char *)spare;
    t->fetch = (uintptr_t)t->b;
}

/* Fetches share number `index`, of `count`, of the next block of a B that is not packed. */
static void fetch_unpacked(const pl_gemm *g, const block *at, int64_t index, int64_t count) {
    bool by_rows = g->b.column_stride == 1;
    if (at->next_column >= g->n || !(by_rows || g->b.row_stride == 1)) return;
    int64_t depth = pl_min(at->depth, g->k - at->next_level),
            width = pl_min(WIDTH, g->n - at->next_column);
    int64_t runs = by_rows ? depth : width,
            bytes = (by_rows ? width : depth) * (int64_t)sizeof(float);
    for (int64_t run = runs * index / count; run < runs * (index + 1) / count; run++) {
        const char *start = element(g->b, at->next_level + (by_rows ? run : 0),
                                    at->next_column + (by_rows ? 0 : run));
        for (int64_t offset = 0; offset < bytes; offset += LINE)
            __builtin_prefetch(start + offset, 0, 2);
    }
}

/* The same for the transpose of packed floats, whose block is a square from each of some panels. */
static void fetch_transposed(const pl_gemm *g, const block *at, int64_t index, int64_t count) {
    if (at->next_column >= g->n || stored_bits(g) < 16) return;
    int64_t lines = pl_min(WIDTH, g->n - at->next_column) * WIDTH * stored_bits(g) / 8 / LINE;
    int64_t first = lines * index / count, last = lines * (index + 1) / count;
    int64_t end = pl_min(at->next_level + at->depth, g->k);
    for (int64_t level = at->next_level; level < end; level += WIDTH) {
        const char *square = pl_packed_at(g->weights, at->next_column, level);
        for (int64_t line = first; line < last; line++)
            __builtin_prefetch(square + line * LINE, 0, 2);
    }
}

static void multiply_block(const pl_gemm *g, const block *at, float *spare, const tiling *by) {
    int64_t tiles = pl_ceil_div(at->row_end - at->row, by->height);
    bool last = at->level + at->depth == g->k;
    tile t = {
        .depth = at->depth,
        .width = pl_min(WIDTH, g->n - at->column),
        .a_row_step = g->a.row_stride * (int64_t)sizeof(float),
        .a_step = g->a.column_stride * (int64_t)sizeof(float),
        .gemm = g,
        .level = at->level,
    };
    if (at->depth > 0) find_b(&t, g, at, tiles, spare);
    /* Tiles of even height, since a very low one cannot keep the multipliers busy. */
    int low = (int)((at->row_end - at->row) / tiles);
    int64_t tall = at->row_end - at->row - low * tiles;
    bool fetches_unpacked = t.b == (const char *)spare && !is_packed(g);
    int64_t most = fetches_unpacked || g->transposes_weights    ? 1
                   : last && pl_epilogue_has_rest(&g->epilogue) ? FINISHED_TILES
                                                                : tiles;
    for (int64_t row = at->row, index = 0; index < tiles; index += t.count) {
        int height = low + (index < tall);
        t.count = pl_min((index < tall ? tall : tiles) - index, most);
        if (at->depth > 0) t.a = element(g->a, row, at->level);
        aim(&t, g, row, at->column, at->level == 0, last);
        if (fetches_unpacked) fetch_unpacked(g, at, index, tiles);
        if (g->transposes_weights) fetch_transposed(g, at, index, tiles);
        by->multiply(&t, height);
        if (last) finish(&t, g, row, at->column, height * t.count);
        t.fetch += t.fetch_step * (uintptr_t)(at->depth * t.count);
        row += height * t.count;
    }
}

/* The size of the parts when `total` is cut evenly into multiples of `unit` up to `limit`. */
static int64_t even_part(int64_t total, int64_t limit, int64_t unit) {
    if (total <= limit) return total;
    return pl_round_up(pl_ceil_div(total, pl_ceil_div(total, limit)), unit);
}

static bool is_streamed(const pl_gemm *g) {
    return !is_packed(g) && g->m <= DIRECT_ROWS && g->b.column_stride == 1 && g->b.row_stride > 256;
}

/* The depth decides the order of the sums, so it depends on the whole product alone. */
static int64_t block_depth(const pl_gemm *g, int64_t step) {
    if (is_streamed(g)) return pl_min(g->k, STREAMS);
    /* Bands of a convolution come as products of their own, so here m must not matter. */
    if (g->packed_a.data)
        return even_part(g->k, (is_ready(g) ? READY_DEPTH : DEPTH) / step * step, step);
    if (is_packed(g) && g->m <= HEIGHT && is_ready(g)) return g->k;
    if (is_packed(g) && g->m > SHALLOW_ROWS && is_ready(g))
        return even_part(g->k, READY_DEPTH, step);
    bool is_compressed = stored_bits(g) <= 8;
    int64_t shallow_rows = is_compressed ? SHALLOW_COMPRESSED_ROWS : SHALLOW_ROWS;
    /* Compressed blocks start at a whole word of codes, and those of the transpose at a panel. */
    return even_part(g->k, is_packed(g) && g->m <= shallow_rows ? SHALLOW_DEPTH : DEPTH,
                     is_compressed || g->transposes_weights ? WIDTH : step);
}

void pl_multiply_words(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                       int64_t column_end, const tiling *tiles) {
    _Alignas(LINE) float spare[DEPTH * WIDTH];
    int64_t depth = block_depth(g, tiles->depth_step), tallest = tiles->height;
    int64_t height =
        even_part(row_end - row, pl_max(A_BUDGET / pl_max(depth, 64), tallest), tallest);
    /* If all of the depth of these rows fits the cache, B is read in the order that it lies in. */
    bool panel_by_panel = height * g->k <= A_BUDGET && !is_streamed(g);
    for (block at = {.row = row}; at.row < row_end; at.row += height) {
        at.row_end = pl_min(at.row + height, row_end);
        at.column = column;
        at.level = 0;
        while (at.column < column_end) {
            at.depth = pl_min(depth, g->k - at.level);
            bool deeper = at.level + depth < g->k, wider = at.column + WIDTH < column_end;
            if (deeper && (panel_by_panel || !wider)) {
                at.next_level = at.level + depth;
                at.next_column = panel_by_panel ? at.column : column;
            } else {
                at.next_level = panel_by_panel || !wider ? 0 : at.level;
                at.next_column = at.column + WIDTH;
            }
            multiply_block(g, &at, spare, tiles);
            at.level = at.next_level;
            at.column = at.next_column;
        }
    }
}

void pl_multiply_tiles(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                       int64_t column_end) {
    static const tiling of_floats = {pl_multiply_float_tile, HEIGHT, PL_LANES};
    pl_multiply_words(g, row, row_end, column, column_end, &of_floats);
}

/* One row against a packed B, which is as quick as memory */

PL_INLINE void fetch_rows(uintptr_t rows, uintptr_t size, bool streams) {
    if (streams) {
        PL_UNROLLED for (uintptr_t at = 0; at < size; at += LINE)
            __builtin_prefetch((const void *)(rows + at + STREAM_AHEAD), 0, 0);
    } else {
        PL_UNROLLED for (uintptr_t at = 0; at < size; at += LINE)
            __builtin_prefetch((const void *)(rows + at + FETCH_AHEAD));
    }
}

/* Adds the products of levels [level, end) of the panel `b` to the totals. */
PL_INLINE void sum_row(const pl_gemm *g, const char *b, int64_t level, int64_t end,
                       plait_dtype storage, float *totals) {
    /* Several rows of B at once, so that there are enough sums to hide the multiplier's latency. */
    enum { WAYS = 8 / VECTORS };
    const int64_t size = storage == PLAIT_FLOAT32 ? 4 : 2,
                  a_step = g->a.column_stride * (int64_t)sizeof(float);
    const char *a = (const char *)g->a.data + level * a_step;
    b += level * WIDTH * size;
    pl_vf sums[WAYS][VECTORS] = {0};
    int64_t left = end - level;
    for (; left >= WAYS; left -= WAYS) {
        fetch_rows((uintptr_t)b, WAYS * WIDTH * size, g->streams_weights);
        for (int way = 0; way < WAYS; way++, a += a_step)
            for (int j = 0; j < VECTORS; j++, b += PL_LANES * size)
                sums[way][j] =
                    pl_vf_fma(pl_vf_splat(load_float(a)), load_stored(b, storage), sums[way][j]);
    }
    for (; left > 0; left--, a += a_step)
        for (int j = 0; j < VECTORS; j++, b += PL_LANES * size)
            sums[0][j] = pl_vf_fma(pl_vf_splat(load_float(a)), load_stored(b, storage), sums[0][j]);
    for (int j = 0; j < VECTORS; j++) {
        for (int way = 1; way < WAYS; way++)
            sums[0][j] += sums[way][j];
        pl_vf_store(totals + j * PL_LANES, pl_vf_load(totals + j * PL_LANES) + sums[0][j]);
    }
}

static void multiply_row(const pl_gemm *g, int64_t column, int64_t column_end) {
    int64_t parts = pl_depth_parts(g->k), depth = pl_ceil_div(g->k, parts);
    int64_t first = g->only_part ? (g->only_part - 1) * depth : 0;
    int64_t stop = g->only_part ? pl_min(first + depth, g->k) : g->k;
    for (; column < column_end; column += WIDTH) {
        float sums[WIDTH] = {0};
        const char *b = packed_block(g, 0, column);
        for (int64_t level = first; level < stop; level += depth) {
            int64_t end = pl_min(level + depth, stop);
            switch (g->weights ? g->weights->layout.kernel->b_type : PLAIT_FLOAT32) {
            case PLAIT_FLOAT16: sum_row(g, b, level, end, PLAIT_FLOAT16, sums); break;
            case PLAIT_BFLOAT16: sum_row(g, b, level, end, PLAIT_BFLOAT16, sums); break;
            default: sum_row(g, b, level, end, PLAIT_FLOAT32, sums); break;
            }
        }
        pl_deliver_sums(g, 0, 1, column, sums);
    }
}

/* Dot products, for a few rows against a B whose columns are contiguous */

/* The products of `a` with PL_LANES columns, the last of which may repeat. */
static pl_vf dot_columns(const char *a, pl_matrix b, int64_t k, int64_t count) {
    enum { GROUP = 4 };
    pl_vf sums[PL_LANES];
    int64_t whole = k - k % PL_LANES, step = b.column_stride * (int64_t)sizeof(float);
    for (int j = 0; j < PL_LANES; j += GROUP) {
        const char *columns[GROUP];
        pl_vf sum[GROUP] = {0};
        for (int i = 0; i < GROUP; i++)
            columns[i] = element(b, 0, pl_min(j + i, count - 1));
        size_t at = 0;
        for (; at < (size_t)whole * sizeof(float); at += sizeof(pl_vf)) {
            for (int i = 0; i < GROUP; i++) {
                uintptr_t ahead = (uintptr_t)columns[i] + at + (uintptr_t)(2 * GROUP * step);
                __builtin_prefetch((const void *)ahead, 0, 2);
                sum[i] = pl_vf_fma(pl_vf_load(a + at), pl_vf_load(columns[i] + at), sum[i]);
            }
        }
        int rest = (int)(k - whole);
        for (int i = 0; i < GROUP; i++)
            sums[j + i] = rest ? pl_vf_fma(pl_vf_load_part(a + at, rest),
                                           pl_vf_load_part(columns[i] + at, rest), sum[i])
                               : sum[i];
    }
    pl_vf_transpose(sums);
    for (int half = PL_LANES / 2; half > 0; half /= 2)
        for (int j = 0; j < half; j++)
            sums[j] += sums[j + half];
    return sums[0];
}

static void multiply_dots(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                          int64_t column_end) {
    int height = (int)(row_end - row);
    for (; column < column_end; column += WIDTH) {
        float sums[FEW_ROWS * WIDTH];
        int64_t width = pl_min(WIDTH, column_end - column);
        for (int64_t j = 0; j < width; j += PL_LANES) {
            pl_matrix b = pl_submatrix(g->b, 0, column + j);
            for (int i = 0; i < height; i++)
                pl_vf_store(sums + i * WIDTH + j,
                            dot_columns(element(g->a, row + i, 0), b, g->k, width - j));
        }
        pl_deliver_sums(g, row, height, column, sums);
    }
}

void pl_multiply_floats(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                        int64_t column_end) {
    if (is_packed(g) && g->m == 1 && !g->transposes_weights)
        multiply_row(g, column, column_end);
    else if (!is_packed(g) && g->m <= FEW_ROWS && g->k >= PL_LANES && g->a.column_stride == 1 &&
             g->b.row_stride == 1)
        multiply_dots(g, row, row_end, column, column_end);
    else
        pl_multiply_tiles(g, row, row_end, column, column_end);
}

#define FLOAT_TILES FLOAT_PANELS, .multiply = pl_multiply_floats, .pack_b = pl_pack_floats

/* The first is the table's `gemm`. */
const pl_gemm_kernel PL_FOR_ISA(pl_float_gemm_kernels)[] = {
    {"float32", PLAIT_FLOAT32, PLAIT_FLOAT32, FLOAT_TILES},
    {"bfloat16 weights", PLAIT_FLOAT32, PLAIT_BFLOAT16, FLOAT_TILES, .holds = pl_bfloat16_holds},
#ifdef PL_HAS_FLOAT16
    {"float16 weights", PLAIT_FLOAT32, PLAIT_FLOAT16, FLOAT_TILES, .holds = pl_float16_holds},
#endif
    {0},
};
