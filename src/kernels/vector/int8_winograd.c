/* The kernel of int8_winograd.h. It is for x86, whose products of 16 bits run at half the speed of
 * those of bytes or better. On Arm they run at a quarter.
 *
 * The 36 points of a tile are taken a row of six at a time, for a block of channels and half a
 * panel, so that the transformed weights stay in the first cache. A block is one vector of bytes,
 * which widens to one of its even channels and one of its odd ones. */
#include "kernels/int8_winograd.h"

#include "kernels/vector/int8_product.h"

#ifdef X86
enum {
    SIDE = 6, /* Of a tile's input. */
    RESULTS = 4,
    POINTS = SIDE * SIDE,
    VECTORS = 2,
    HEIGHT = 6, /* The tiles that are multiplied at a time. */
    SHORT_HEIGHT = 4,
    RUN = 4, /* The tiles that are finished at a time. */
};

#define FOR_EACH(i, count) PL_UNROLLED for (int i = 0; i < (count); i++)

typedef words block[2];          /* Even and odd. */
typedef words half_row[VECTORS]; /* Half of a panel_row. */

/* A cell's scratch memory. */
typedef struct room {
    block *inputs;          /* [points, blocks, tiles] */
    int64_t point_step;     /* There. It is odd, so that the points fall on different cache sets. */
    half_row *products;     /* [one row of points, tiles] */
    panel_row *halfway;     /* [tiles, rows of points, results] */
    const uint8_t **pixels; /* [tiles, points] */
    int64_t tiles, blocks;  /* The tiles include room for a whole last product. */
    const char *ahead, *ahead_end; /* The weights that are still to be fetched into the cache. */
} room;

static size_t divide_room(char *scratch, int64_t tiles, int64_t channels, room *out_room) {
    room r = {.tiles = tiles + SHORT_HEIGHT, .blocks = pl_ceil_div(channels, CODE_LANES)};
    r.point_step = r.blocks * r.tiles | 1;
    size_t products = (size_t)(POINTS * r.point_step) * sizeof(block);
    size_t halfway = products + (size_t)(SIDE * r.tiles) * sizeof(half_row);
    size_t pixels = halfway + (size_t)(tiles * SIDE * RESULTS) * sizeof(panel_row);
    if (out_room) {
        r.inputs = (block *)scratch;
        r.products = (half_row *)(scratch + products);
        r.halfway = (panel_row *)(scratch + halfway);
        r.pixels = (const uint8_t **)(scratch + pixels);
        *out_room = r;
    }
    return pixels + (size_t)pl_round_up(POINTS * tiles * (int64_t)sizeof(uint8_t *), 64);
}

static size_t scratch_size(int64_t tiles, int64_t channels) {
    return divide_room(NULL, tiles, channels, NULL);
}

/* Aims at the panel from `column` on, if the cell has it. */
static void aim_ahead(const pl_int8_cell *c, room *r, int64_t column) {
    const pl_packed *weights = c->plan->gemm->weights;
    r->ahead = r->ahead_end = NULL;
    if (column >= c->column_end) return;
    r->ahead = pl_packed_at(weights, 0, column);
    r->ahead_end = pl_packed_at(weights, 0, column + CODE_LANES);
}

/* The share of a panel that goes with one product of a point: the whole by the last of them. */
PL_INLINE void fetch_ahead(room *r) {
    for (int i = 0; i < CODE_LANES * CODE_LANES / 8 && r->ahead != r->ahead_end; i += 32)
        __builtin_prefetch(r->ahead += 32, 0, 2);
}

/* The transforms along one axis. Each wraps. An input stays within 100 times a byte, and a weight
 * within 144 times, so both fit 16 bits in the end. */

typedef unsigned_halves shorts;

PL_INLINE void transform_input(const shorts d[SIDE], shorts out[SIDE]) {
    shorts even = d[4] - (d[2] << 2), odd = d[3] - (d[1] << 2);
    shorts outer = d[4] - d[2], inner = d[3] - d[1];
    out[0] = ((d[0] - d[2]) << 2) + outer;
    out[1] = even + odd;
    out[2] = even - odd;
    out[3] = outer + (inner + inner);
    out[4] = outer - (inner + inner);
    out[5] = d[5] - d[3] - (inner << 2);
}

/* These are 24 times the usual coefficients, but for the signs of points 1 and 2 and a factor of 4
 * in the last, which are left to transform_output(). */
PL_INLINE void transform_weight(const shorts w[3], shorts out[SIDE]) {
    shorts ends = (w[0] + w[2]) << 2, weighted = w[0] + (w[2] << 2);
    shorts twice = w[1] + w[1], four_times = twice + twice;
    out[0] = w[0] * 6;
    out[1] = ends + four_times;
    out[2] = ends - four_times;
    out[3] = weighted + twice;
    out[4] = weighted - twice;
    out[5] = w[2] * 6;
}

PL_INLINE void transform_output(const words m[SIDE], words out[RESULTS]) {
    words near_sum = m[1] + m[2], near_difference = m[2] - m[1];
    words far_sum = m[3] + m[4], far_difference = m[3] - m[4];
    far_difference += far_difference;
    out[0] = m[0] - near_sum + far_sum;
    out[1] = near_difference + far_difference;
    out[2] = (far_sum << 2) - near_sum;
    out[3] = near_difference + ((far_difference + m[5]) << 2);
}

/* Inputs */

static void transform_block(const uint8_t *const pixels[POINTS], int64_t channel, int64_t count,
                            block *to, int64_t point_step) {
    shorts across[SIDE][2][SIDE];
    _Pragma("GCC unroll 1") for (int y = 0; y < SIDE; y++) {
        shorts d[2][SIDE];
        FOR_EACH(x, SIDE) {
            words v = load_codes(pixels[y * SIDE + x] + channel, count);
            d[0][x] = (shorts)even_unsigned(v);
            d[1][x] = (shorts)odd_unsigned(v);
        }
        FOR_EACH(odd, 2) transform_input(d[odd], across[y][odd]);
    }
    _Pragma("GCC unroll 1") for (int x = 0; x < SIDE; x++) {
        FOR_EACH(odd, 2) {
            shorts d[SIDE], out[SIDE];
            FOR_EACH(y, SIDE) d[y] = across[y][odd][x];
            transform_input(d, out);
            FOR_EACH(y, SIDE) to[(y * SIDE + x) * point_step][odd] = (words)out[y];
        }
    }
}

static void transform_inputs(const pl_int8_cell *c, room *r) {
    pl_patches tiles = *c->plan->gemm->patches;
    tiles.window = &c->plan->tiles;
    pl_list_patches(&tiles, c->first, c->count, r->pixels, POINTS);
    for (int64_t i = 0; i < c->count; i++)
        for (int64_t b = 0, channel = 0; b < r->blocks; b++, channel += CODE_LANES) {
            fetch_ahead(r);
            transform_block(r->pixels + i * POINTS, channel, tiles.channels - channel,
                            r->inputs + b * r->tiles + i, r->point_step);
        }
}

/* Products */

/* A row of points of the weights of a block: [points, words of the block, even and odd]. */
typedef half_row block_weights[SIDE][PL_LANES][2];

/* The even or the odd bytes of `w`, times a small number. */
PL_INLINE shorts scale_bytes(const char *w, int odd, uint32_t factor) {
    return (shorts)multiply_bytes((words){0} + (factor * 0x00010001 << 8 * odd),
                                  (words)pl_vf_load(w));
}

/* Point `row` of transform_weight(), of three packed weights that lie `step` apart. */
PL_INLINE shorts transform_column(const char *w, int64_t step, int odd, int row) {
    if (row == 0 || row == SIDE - 1) return scale_bytes(row ? w + 2 * step : w, odd, 6);
    shorts ends = scale_bytes(w, odd, row < 3 ? 4 : 1) + scale_bytes(w + 2 * step, odd, 4);
    shorts middle = scale_bytes(w + step, odd, row < 3 ? 4 : 2);
    return row % 2 ? ends + middle : ends - middle;
}

/* The packed weights at `from` have their taps `tap_step` apart. */
static void transform_weights(const char *from, int64_t tap_step, int64_t word_count, int row,
                              block_weights out) {
    for (int64_t i = 0; i < word_count * VECTORS; i++) {
        const char *taps = from + i / VECTORS * sizeof(panel_row) + i % VECTORS * sizeof(words);
        FOR_EACH(odd, 2) {
            shorts w[3], points[SIDE];
            FOR_EACH(x, 3) w[x] = transform_column(taps + x * tap_step, 3 * tap_step, odd, row);
            transform_weight(w, points);
            FOR_EACH(x, SIDE) out[x][i / VECTORS][odd][i % VECTORS] = (words)points[x];
        }
    }
}

PL_INLINE words add_pair_products(bool has_dots, words sums, words a, words b) {
    if (!has_dots) return add_pairs(sums, (halves)a, (halves)b);
#if defined(__AVX512F__)
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#else
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
#endif
    return sums;
}

/* One point of one block, for all the tiles. */
typedef struct product {
    const block *inputs;
    const half_row *weights;
    half_row *sums;
    int64_t tiles, word_count;
    bool adds; /* To the sums of the blocks before. */
} product;

PL_INLINE void multiply_tiles(bool has_dots, int height, const product *p, int64_t first) {
    half_row sums[HEIGHT], *to = p->sums + first;
    FOR_EACH(i, height) FOR_EACH(j, VECTORS) sums[i][j] = (words){0};
    if (p->adds) FOR_EACH(i, height) FOR_EACH(j, VECTORS) sums[i][j] = to[i][j];
    const char *a = (const char *)(p->inputs + first);
    const half_row *b = p->weights, *end = b + 2 * p->word_count;
    do {
        FOR_EACH(odd, 2) FOR_EACH(i, height) {
            words pair = splat_word(a + i * sizeof(block) + odd * sizeof(words));
            FOR_EACH(j, VECTORS)
            sums[i][j] = add_pair_products(has_dots, sums[i][j], pair, b[odd][j]);
        }
        a += sizeof(uint32_t);
    } while ((b += 2) < end);
    FOR_EACH(i, height) FOR_EACH(j, VECTORS) to[i][j] = sums[i][j];
}

PL_INLINE void multiply_by(bool has_dots, product p) {
    for (int64_t first = 0; first < p.tiles;) {
        int64_t left = p.tiles - first;
        if (left <= SHORT_HEIGHT || (left > HEIGHT && left <= 2 * SHORT_HEIGHT)) {
            multiply_tiles(has_dots, SHORT_HEIGHT, &p, first);
            first += SHORT_HEIGHT;
        } else {
            multiply_tiles(has_dots, HEIGHT, &p, first);
            first += HEIGHT;
        }
    }
}

__attribute__((noinline)) static void multiply_point(bool has_dots, const product *p) {
    if (has_dots)
        multiply_by(true, *p);
    else
        multiply_by(false, *p);
}

/* Multiplies one row of points by the quarters of a panel from `quarter` on, and transforms the
 * products along that row. */
static void multiply_row(const pl_int8_cell *c, room *r, int64_t column, int quarter, int row) {
    const pl_gemm *g = c->plan->gemm;
    const int64_t channels = g->patches->channels;
    for (int64_t b = 0, channel = 0; b < r->blocks; b++, channel += CODE_LANES) {
        block_weights weights;
        int64_t word_count = pl_min(channels - channel, CODE_LANES) / 4;
        transform_weights(pl_packed_at(g->weights, channel, column) + quarter * sizeof(words),
                          channels * CODE_LANES, word_count, row, weights);
        for (int x = 0; x < SIDE; x++) {
            fetch_ahead(r);
            multiply_point(c->has_dots,
                           &(product){r->inputs + (row * SIDE + x) * r->point_step + b * r->tiles,
                                      (const half_row *)weights[x], r->products + x * r->tiles,
                                      c->count, word_count, b > 0});
        }
    }
    for (int64_t i = 0; i < c->count; i++) {
        FOR_EACH(j, VECTORS) {
            words m[SIDE], out[RESULTS];
            FOR_EACH(x, SIDE) m[x] = r->products[x * r->tiles + i][j];
            transform_output(m, out);
            FOR_EACH(x, RESULTS) r->halfway[(i * SIDE + row) * RESULTS + x][quarter + j] = out[x];
        }
    }
}

/* Results */

typedef panel_row run_sums[RESULTS][RUN * RESULTS];

static void sum_run(const panel_row *halfway, int64_t tiles, const pl_int8_panel *p, run_sums out) {
    const uint32_t ninth = 0x38E38E39; /* 9 times this is 1. */
    const int64_t vectors = pl_ceil_div(p->count, PL_LANES);
    for (int64_t x = 0; x < tiles * RESULTS; x++) {
        const panel_row *from = halfway + x / RESULTS * SIDE * RESULTS + x % RESULTS;
        _Pragma("GCC unroll 1") for (int64_t j = 0; j < vectors; j++) {
            words m[SIDE], sums[RESULTS];
            FOR_EACH(y, SIDE) m[y] = from[y * RESULTS][j];
            transform_output(m, sums);
            FOR_EACH(y, RESULTS)
            out[y][x][j] = (words)((pl_vi)(sums[y] * ninth) >> 6) + p->starts[j];
        }
    }
}

static void finish_panel(const pl_int8_cell *c, const room *r, int64_t column) {
    const pl_gemm *g = c->plan->gemm;
    const int64_t height = g->patches->window->axes[0].positions;
    const int64_t width = g->patches->window->axes[1].positions;
    const int64_t down = c->plan->tiles.axes[0].positions,
                  across = c->plan->tiles.axes[1].positions;
    pl_int8_panel panel;
    pl_int8_begin_panel(g, column, 0, &panel);
    run_sums sums;
    if (panel.count < CODE_LANES) memset(sums, 0, sizeof sums);
    for (int64_t i = 0, tiles; i < c->count; i += tiles) {
        int64_t line = (c->first + i) / across, x = (c->first + i) % across;
        int64_t top = line % down * RESULTS;
        tiles = pl_min(pl_min(RUN, across - x), c->count - i);
        sum_run(r->halfway + i * SIDE * RESULTS, tiles, &panel, sums);
        int64_t row = (line / down * height + top) * width + x * RESULTS;
        int64_t length = pl_min(tiles * RESULTS, width - x * RESULTS);
        for (int64_t y = 0; y < pl_min(RESULTS, height - top); y++, row += width) {
            pl_int8_finish_rows(&panel, sums[y], row, length);
            pl_int8_end_panel(&panel, row, length);
        }
    }
}

static void multiply(const pl_int8_cell *c) {
    room r;
    divide_room(c->scratch, c->count, c->plan->gemm->patches->channels, &r);
    aim_ahead(c, &r, c->column);
    transform_inputs(c, &r);
    for (int64_t column = c->column; column < c->column_end; column += CODE_LANES) {
        int64_t vectors = pl_ceil_div(pl_min(c->column_end - column, CODE_LANES), PL_LANES);
        aim_ahead(c, &r, column + CODE_LANES);
        for (int quarter = 0; quarter < vectors; quarter += VECTORS)
            for (int row = 0; row < SIDE; row++)
                multiply_row(c, &r, column, quarter, row);
        finish_panel(c, &r, column);
    }
}

const struct pl_int8_winograd_kernels PL_FOR_ISA(pl_int8_winograd_kernels) = {scratch_size,
                                                                              multiply};
#else
const struct pl_int8_winograd_kernels PL_FOR_ISA(pl_int8_winograd_kernels) = {NULL};
#endif
