/* Products of bytes.
 *
 * With an instruction for dot products, a tile reads A where it lies, through a table of taps if it
 * is an image. Without one, each band of A is first widened to 16 bits: x86's own products of bytes
 * saturate. */
#include "kernels/vector/int8_product.h"

enum {
    HEIGHT = 6,
    SHORT_HEIGHT = 2,                /* For the last few rows. */
    MOST_VECTORS = PL_REGISTERS / 8, /* That a tile of full height sums at a time. */
    /* The rows in a strip, over which the panels go by. A higher one reads B less often, and a
     * lower one stays in the first cache: so that is for a B of which the second cache holds all.
     */
    HIGH_STRIP = 42 * HEIGHT,
    LOW_STRIP = 16 * HEIGHT,
    SMALL_WEIGHTS = 64 << 10,
    CACHED_BYTES = 400 << 10, /* Of A in a strip, to stay in the second cache while B streams by. */
    LINE = 64,
};

typedef enum method {
    BY_PAIRS,
    BY_DOTS,
    BY_SQUARES, /* Arm's product of 2 by 8 bytes and 8 by 2. */
} method;

/* Packing A */

/* Whether a matrix A can be read where it lies. */
static bool is_ready(const pl_gemm *g) {
    return g->dtype == PLAIT_UINT8 && g->a.column_stride == 1 && g->k > 0 &&
           g->k == g->weights->depth;
}

/* Writes a row as unsigned bytes, and zeros up to the depth of the weights. */
static void copy_row(const pl_gemm *g, int64_t row, uint8_t *to) {
    const int64_t k = g->k, step = g->a.column_stride;
    const uint32_t flip = flip_of(g->dtype);
    const uint8_t *from = k > 0 ? (const uint8_t *)g->a.data + row * g->a.row_stride : NULL;
    for (int64_t i = 0; step == 1 && i < k; i += CODE_LANES)
        store_codes(to + i, load_codes(from + i, k - i) ^ flip, k - i);
    for (int64_t i = 0; step != 1 && i < k; i++)
        to[i] = (uint8_t)(from[i * step] ^ flip);
    memset(to + k, 0, (size_t)(g->weights->depth - k));
}

static int64_t table_row_size(const pl_gemm *g) {
    return g->patches ? pl_patch_taps(g->patches) * (int64_t)sizeof(uint8_t *) : 0;
}

#ifdef PL_DOTS
static int64_t packed_row_size(const pl_gemm *g) {
    return g->patches ? table_row_size(g) : is_ready(g) ? 0 : pl_max(g->weights->depth, 1);
}

static void pack_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    if (g->patches) pl_list_patches(g->patches, row, row_end - row, to, pl_patch_taps(g->patches));
    for (int64_t i = 0; !g->patches && i < row_end - row; i++)
        copy_row(g, row + i, (uint8_t *)to + i * g->weights->depth);
}
#endif

/* A widened row is a plane of its even bytes and then one of its odd bytes. Each has room for a
 * last whole vector. The taps of a patch are listed after them. */
static int64_t plane_size(const pl_gemm *g) {
    return pl_round_up(g->weights->depth + CODE_LANES, CODE_LANES);
}

static int64_t widened_row_size(const pl_gemm *g) {
    return 2 * plane_size(g) + pl_round_up(table_row_size(g), CODE_LANES);
}

PL_INLINE void widen_run(uint8_t *to, int64_t plane, const uint8_t *from, int64_t count) {
    for (int64_t i = 0; i < count; i += CODE_LANES) {
        words v = load_codes(from + i, count - i);
        pl_vf_store(to + i, (pl_vf)even_unsigned(v));
        pl_vf_store(to + plane + i, (pl_vf)odd_unsigned(v));
    }
}

static void widen_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    const int64_t plane = plane_size(g), rows = row_end - row, depth = g->weights->depth;
    const int64_t run = g->patches ? g->patches->channels : depth;
    const int64_t size = widened_row_size(g), table_step = size / (int64_t)sizeof(uint8_t *);
    const uint8_t **table = (const uint8_t **)((uint8_t *)to + 2 * plane);
    if (g->patches) pl_list_patches(g->patches, row, rows, table, table_step);
    for (int64_t i = 0; i < rows; i++) {
        uint8_t *wide = (uint8_t *)to + i * size;
        const uint8_t *from = wide;
        if (!g->patches && is_ready(g))
            from = (const uint8_t *)g->a.data + (row + i) * g->a.row_stride;
        else if (!g->patches)
            copy_row(g, row + i, wide);
        for (int64_t at = 0, tap = 0; at < depth; at += run, tap++)
            widen_run(wide + at, plane, g->patches ? table[i * table_step + tap] : from, run);
    }
}

/* Tiles */

typedef struct tile {
    const uint8_t *const *rows; /* Row i has its tap t at rows[i * row_step + t]. */
    int64_t row_step, taps, run;
    int64_t plane; /* From the even bytes of a widened row to its odd ones. */
    uint64_t idle; /* Those of the first taps that are left out. */
    const char *panel;
    const words *starts;
    /* The next panel is fetched meanwhile, so many bytes with each step. */
    uintptr_t ahead, ahead_step;
    /* If `to` is set, the sums are rounded for that panel, and their rows lie `to_step` apart. */
    uint8_t *to;
    int64_t to_step;
    const pl_int8_panel *rounding;
    panel_row sums[HEIGHT];
} tile;

/* What is constant in one instance of the loops. */
typedef struct form {
    method method;
    int height, vectors;
} form;

#define FOR_EACH_ROW(i) PL_UNROLLED for (int i = 0; i < f.height; i++)
#define FOR_EACH_VECTOR(j) PL_UNROLLED for (int j = 0; j < f.vectors; j++)

/* Each step adds the products of bytes from number `at` on of the rows `a`, and the rows of the
 * panel at `b`. */

PL_INLINE void step_by_pairs(form f, panel_row *sums, const uint8_t *const *a, int64_t at,
                             int64_t plane, const char *b) {
    PL_UNROLLED for (int odd = 0; odd < 2; odd++) {
        halves weights[QUARTERS];
        FOR_EACH_VECTOR(j) {
            words all = (words)pl_vf_load(b + j * sizeof all);
            weights[j] = odd ? odd_signed(all) : even_signed(all);
        }
        FOR_EACH_ROW(i) {
            halves pair = (halves)splat_word(a[i] + (at + odd * plane));
            FOR_EACH_VECTOR(j) sums[i][j] = add_pairs(sums[i][j], pair, weights[j]);
        }
    }
}

PL_INLINE void step_by_dots(form f, panel_row *sums, const uint8_t *const *a, int64_t at,
                            const char *b) {
    words weights[QUARTERS];
    FOR_EACH_VECTOR(j) weights[j] = (words)pl_vf_load(b + j * sizeof(words));
    FOR_EACH_ROW(i) {
        words four = splat_word(a[i] + at) ^ DOTS_OFFSET * 0x01010101u;
        FOR_EACH_VECTOR(j) sums[i][j] = add_products(true, sums[i][j], four, weights[j]);
    }
}

#ifdef PL_KERNELS_NEON_SIMD_H
/* Four steps at once, since an instruction can pick its word of A from a register. */
PL_INLINE void steps_by_lanes(form f, panel_row *sums, const uint8_t *const *a, int64_t at,
                              const char *b) {
    words rows[HEIGHT];
    FOR_EACH_ROW(i) rows[i] = (words)pl_vf_load(a[i] + at) ^ DOTS_OFFSET * 0x01010101u;
#define ADD_LANE(lane)                                                                             \
    FOR_EACH_VECTOR(j) {                                                                           \
        pl_vf weights = pl_vf_load(b + ((lane)*QUARTERS + j) * sizeof weights);                    \
        FOR_EACH_ROW(i)                                                                            \
        __asm__(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.4b[" #lane "]"                    \
                : "+w"(sums[i][j])                                                                 \
                : "w"(weights), "w"(rows[i]));                                                     \
    }
    ADD_LANE(0) ADD_LANE(1) ADD_LANE(2) ADD_LANE(3)
#undef ADD_LANE
}

/* A vector of B is eight rows of two columns. One of `sums` is a square: rows i and i + 1 have the
 * squares of a quarter's first and last two columns. */
PL_INLINE void step_by_squares(form f, panel_row *sums, const uint8_t *const *a, int64_t at,
                               const char *b) {
    uint8x16_t rows[HEIGHT / 2];
    PL_UNROLLED for (int i = 0; i < f.height; i += 2) {
        rows[i / 2] = vcombine_u8(vld1_u8(a[i] + at), vld1_u8(a[i + 1] + at));
    }
    FOR_EACH_VECTOR(j) FOR_EACH_ROW(i) {
        __asm__(".arch armv8.2-a+i8mm\nusmmla %0.4s, %1.16b, %2.16b"
                : "+w"(sums[i][j])
                : "w"(rows[i / 2]), "w"(pl_vf_load(b + (i % 2 * QUARTERS + j) * sizeof(words))));
    }
}

/* Turns pairs of rows into squares, and back. */
PL_INLINE void exchange_halves(form f, panel_row *sums) {
    PL_UNROLLED for (int i = 0; i < f.height; i += 2) FOR_EACH_VECTOR(j) {
        uint64x2_t upper = (uint64x2_t)sums[i][j], lower = (uint64x2_t)sums[i + 1][j];
        sums[i][j] = (words)vzip1q_u64(upper, lower);
        sums[i + 1][j] = (words)vzip2q_u64(upper, lower);
    }
}

static void pack_squares(const pl_packed *to, const pl_weights_part *part, int64_t column,
                         int64_t column_end) {
    pl_int8_pack_weights(to, part, column, column_end);
    uint32_t *at = (uint32_t *)pl_packed_at(to, 0, part->column + column);
    int64_t steps = pl_ceil_div(column_end - column, CODE_LANES) * to->depth / 8;
    for (; steps > 0; steps--, at += 2 * CODE_LANES) {
        for (int j = 0; j < CODE_LANES; j += PL_LANES) {
            uint32x4x2_t zipped = vzipq_u32(vld1q_u32(at + j), vld1q_u32(at + CODE_LANES + j));
            vst1q_u32(at + j, zipped.val[0]);
            vst1q_u32(at + CODE_LANES + j, zipped.val[1]);
        }
    }
}
#endif

PL_INLINE void sum_run(form f, const tile *t, panel_row *sums, const uint8_t *const *a,
                       const char *b, uintptr_t *ahead) {
    const int64_t run = t->run, plane = t->plane;
    const uintptr_t ahead_step = t->ahead_step;
    int64_t at = 0;
#ifdef PL_KERNELS_NEON_SIMD_H
    for (; f.method == BY_SQUARES && at < run; at += 8)
        step_by_squares(f, sums, a, at, b + at * CODE_LANES);
    for (; f.method == BY_DOTS && at + 16 <= run; at += 16)
        steps_by_lanes(f, sums, a, at, b + at * CODE_LANES);
#endif
    for (; f.method != BY_SQUARES && at < run; at += 4) {
        PL_UNROLLED for (size_t i = 0; i < f.vectors * sizeof(words); i += (size_t)2 * LINE) {
            __builtin_prefetch((const void *)(*ahead + i / 2), 0, 2);
        }
        *ahead += ahead_step;
        if (f.method == BY_PAIRS)
            step_by_pairs(f, sums, a, at, plane, b + at * CODE_LANES);
        else
            step_by_dots(f, sums, a, at, b + at * CODE_LANES);
    }
}

/* Narrow rows are rounded several at a time. */
PL_INLINE void store_rounded(form f, const tile *t, panel_row *sums, int first) {
    const int together = QUARTERS / f.vectors;
    const size_t size = (size_t)f.vectors * PL_LANES;
    const pl_int8_panel *rounding = t->rounding;
    const int64_t step = t->to_step;
    uint8_t *to = t->to + (size_t)first * PL_LANES;
    words rounded[HEIGHT];
    FOR_EACH_ROW(i)
    FOR_EACH_VECTOR(j) sums[i][j] = settled((words)scale_sums(rounding, sums[i][j], first + j));
    PL_UNROLLED for (int i = 0; i < f.height; i += together) {
        pl_vf group[QUARTERS];
        FOR_EACH_QUARTER(j) group[j] = (pl_vf)sums[(i + j / f.vectors) % f.height][j % f.vectors];
        rounded[i] = round_scaled(rounding, group);
    }
    FOR_EACH_ROW(i)
    memcpy(to + i * step, (char *)&rounded[i - i % together] + i % together * size, size);
}

/* Sums the tile's quarters from number `first` on. */
PL_INLINE void sum_quarters(form f, tile *t, int first) {
    panel_row sums[HEIGHT];
    FOR_EACH_ROW(i) FOR_EACH_VECTOR(j) sums[i][j] = t->starts[first + j];
#ifdef PL_KERNELS_NEON_SIMD_H
    if (f.method == BY_SQUARES) exchange_halves(f, sums);
#endif
    const char *b = t->panel + first * sizeof(words);
    const uint8_t *const *rows = t->rows;
    uintptr_t ahead = t->ahead;
    uint64_t idle = t->idle;
    for (int64_t left = t->taps; left > 0; left--, idle >>= 1) {
        const uint8_t *a[HEIGHT];
        FOR_EACH_ROW(i) a[i] = rows[i * t->row_step];
        if (!(idle & 1)) sum_run(f, t, sums, a, b, &ahead);
        rows++;
        b += t->run * CODE_LANES;
    }
    t->ahead = ahead;
#ifdef PL_KERNELS_NEON_SIMD_H
    if (f.method == BY_SQUARES) exchange_halves(f, sums);
#endif
    if (t->to)
        store_rounded(f, t, sums, first);
    else
        FOR_EACH_ROW(i) FOR_EACH_VECTOR(j) t->sums[i][first + j] = sums[i][j];
}

/* Sums the first quarters of a tile, which has SHORT_HEIGHT or HEIGHT rows. */
typedef void micro_kernel(tile *t, int height, int vectors);

PL_INLINE void sum_tile(method m, tile *t, int height, int vectors) {
    if (height == SHORT_HEIGHT) {
        sum_quarters((form){m, SHORT_HEIGHT, QUARTERS}, t, 0);
        return;
    }
    for (int first = 0; first < vectors; first += MOST_VECTORS) {
        if (vectors - first == 1)
            sum_quarters((form){m, HEIGHT, 1}, t, PL_REGISTERS < 32 ? first : 0);
        else if (MOST_VECTORS > 2 && vectors == 2)
            sum_quarters((form){m, HEIGHT, 2}, t, 0);
        else
            sum_quarters((form){m, HEIGHT, MOST_VECTORS}, t, PL_REGISTERS < 32 ? first : 0);
    }
}

/* Bands */

typedef struct band {
    const pl_gemm *gemm;
    micro_kernel *sum;
    int32_t offset; /* What `sum` takes from each byte of A. */
    int64_t first, height;
    /* Its rows are listed in a table, or else lie `step` apart. */
    const uint8_t *const *table, *rows;
    int64_t step;
    tile tile;
    pl_int8_panel panel;
    /* The sums of the rows of one strip, once a panel has needed them. */
    int64_t summed_strip;
    uint32_t row_sums[HIGH_STRIP];
} band;

static uint32_t sum_bytes(const uint8_t *from, int64_t count) {
    words sums = {0};
    for (int64_t i = 0; i < count; i += CODE_LANES) {
        words v = load_codes(from + i, count - i);
        sums += multiply_pairs(even_unsigned(v) + odd_unsigned(v), (halves){0} + 1);
    }
    uint32_t sum = 0;
    for (int i = 0; i < PL_LANES; i++)
        sum += sums[i];
    return sum;
}

static void sum_rows(band *b, int64_t strip, int64_t strip_end) {
    const tile *t = &b->tile;
    for (int64_t row = strip; row < strip_end; row++) {
        uint32_t sum = t->plane ? sum_bytes(b->rows + row * b->step + t->plane, t->run) : 0;
        for (int64_t tap = 0; tap < t->taps; tap++)
            sum += sum_bytes(b->table ? b->table[row * t->taps + tap] : b->rows + row * b->step,
                             t->run);
        b->row_sums[row - strip] = sum;
    }
    b->summed_strip = strip;
}

/* Leaves out the taps at which all the tile's rows lie on padding, and starts from what they add.
 */
static void skip_padding(band *b, int64_t height, panel_row starts) {
    tile *t = &b->tile;
    const uint8_t *padding = b->gemm->patches->padding;
    t->idle = 0;
    t->starts = b->panel.starts;
    for (int64_t tap = 0; tap < pl_min(t->taps, 64); tap++) {
        int64_t outside = 0;
        while (outside < height && t->rows[outside * t->row_step + tap] == padding)
            outside++;
        if (outside < height) continue;
        const char *sums =
            column_sums(b->gemm->weights, b->panel.column) + (1 + tap) * sizeof(panel_row);
        FOR_EACH_QUARTER(j) {
            words sum = (words)pl_vf_load(sums + j * sizeof sum);
            starts[j] = t->starts[j] + sum * (uint32_t)(*padding - b->offset);
        }
        t->starts = starts;
        t->idle |= (uint64_t)1 << tap;
    }
}

/* Has the tiles of a strip fetch the panel after theirs, each an equal share. */
static void aim_ahead(band *b, int64_t rows, int vectors) {
    tile *t = &b->tile;
    int64_t passes = pl_ceil_div(rows, HEIGHT) * pl_ceil_div(vectors, MOST_VECTORS);
    t->ahead = (uintptr_t)t->panel + (uintptr_t)(b->gemm->weights->depth * CODE_LANES);
    t->ahead_step = (uintptr_t)pl_ceil_div(sizeof(panel_row), passes);
}

/* The columns that a tile writes when it is asked for so many quarters. */
static int64_t tile_width(int height, int vectors) {
    return PL_LANES * (height == SHORT_HEIGHT || (vectors == 3 && MOST_VECTORS > 2) ? 4 : vectors);
}

/* Computes `height` rows of the band from `row` on, by a tile of `tile_height`. */
PL_INLINE void multiply_tile(band *b, int64_t row, int64_t height, int tile_height, int vectors) {
    tile *t = &b->tile;
    const pl_int8_panel *p = &b->panel;
    const pl_gemm *g = b->gemm;
    bool is_direct = p->rounds_early && p->ends_rounded && height == tile_height &&
                     p->count == tile_width(tile_height, vectors);
    t->to = is_direct         ? (uint8_t *)g->c + (b->first + row) * g->c_stride + p->column
            : p->rounds_early ? (uint8_t *)t->sums
                              : NULL;
    t->to_step = is_direct ? g->c_stride : CODE_LANES;
    const uint8_t *addend = g->int8_scaling->addend;
    for (int64_t i = 0; addend && i < height; i++)
        __builtin_prefetch(addend + (b->first + row + i) * g->c_stride + p->column);
    b->sum(t, tile_height, vectors);
    if (is_direct) return;
    for (int64_t i = 0; p->has_zeros && i < height; i++)
        FOR_EACH_QUARTER(j) t->sums[i][j] -= p->zeros[j] * b->row_sums[row - b->summed_strip + i];
    if (p->rounds_early)
        pl_int8_finish_rounded(p, (words *)t->sums, b->first + row, height);
    else
        pl_int8_finish_rows(p, t->sums, b->first + row, height);
}

static void multiply_panel(band *b, int64_t strip, int64_t strip_end, int64_t column) {
    tile *t = &b->tile;
    pl_int8_panel *p = &b->panel;
    if (p->column != column) pl_int8_begin_panel(b->gemm, column, b->offset, p);
    if (p->has_zeros && b->summed_strip != strip) sum_rows(b, strip, strip_end);
    const int vectors = (int)pl_ceil_div(p->count, PL_LANES);
    const uint8_t *rows[HEIGHT];
    panel_row starts;
    t->panel = pl_packed_at(b->gemm->weights, 0, column);
    t->starts = p->starts;
    t->rounding = p;
    aim_ahead(b, strip_end - strip, vectors);
    for (int64_t row = strip, height; row < strip_end; row += height) {
        int tile_height = strip_end - row < HEIGHT ? SHORT_HEIGHT : HEIGHT;
        height = pl_min(tile_height, strip_end - row);
        t->row_step = height > 1 ? t->taps : 0; /* A lone row is summed twice. */
        t->rows = b->table ? b->table + row * t->taps : rows;
        if (b->table) skip_padding(b, height, starts);
        for (int i = 0; !b->table && i < height; i++)
            rows[i] = b->rows + (row + i) * b->step;
        multiply_tile(b, row, height, tile_height, vectors);
    }
    pl_int8_end_panel(p, b->first + strip, strip_end - strip);
}

static void find_rows(band *b, method m) {
    const pl_gemm *g = b->gemm;
    b->tile = (tile){.taps = 1, .run = g->weights->depth};
    b->table = NULL;
    b->rows = g->packed_a.data;
    b->step = g->packed_a.row_stride;
    if (m == BY_PAIRS) {
        b->tile.plane = plane_size(g);
    } else if (g->patches) {
        b->table = g->packed_a.data;
        b->tile.taps = pl_patch_taps(g->patches);
        b->tile.run = g->patches->channels;
    } else if (!b->rows) {
        b->step = g->a.row_stride;
        b->rows = (const uint8_t *)g->a.data + b->first * b->step;
    }
}

static int64_t strip_height(const band *b, int64_t columns) {
    const pl_gemm *g = b->gemm;
    int64_t most = g->k * columns <= SMALL_WEIGHTS ? LOW_STRIP : HIGH_STRIP;
    most = pl_clamp(CACHED_BYTES / pl_max(b->tile.run, 1) / HEIGHT * HEIGHT, LOW_STRIP, most);
    return pl_round_up(pl_ceil_div(b->height, pl_ceil_div(b->height, most)), HEIGHT);
}

static void multiply_band(method m, micro_kernel *sum, const pl_gemm *g, int64_t row,
                          int64_t row_end, int64_t column, int64_t column_end) {
    band b;
    b.gemm = g;
    b.sum = sum;
    b.offset = m == BY_DOTS ? DOTS_OFFSET : 0;
    b.first = row;
    b.height = row_end - row;
    b.summed_strip = b.panel.column = -1;
    find_rows(&b, m);
    int64_t step = strip_height(&b, column_end - column);
    for (int64_t strip = 0; strip < b.height; strip += step)
        for (int64_t at = column; at < column_end; at += CODE_LANES)
            multiply_panel(&b, strip, pl_min(strip + step, b.height), at);
}

#define DEFINE_METHOD(name, method)                                                                \
    static void sum_##name(tile *t, int height, int vectors) {                                     \
        sum_tile(method, t, height, vectors);                                                      \
    }                                                                                              \
    static void multiply_##name(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,    \
                                int64_t column_end) {                                              \
        multiply_band(method, sum_##name, g, row, row_end, column, column_end);                    \
    }

DEFINE_METHOD(by_pairs, BY_PAIRS)
#ifdef PL_DOTS
DEFINE_METHOD(by_dots, BY_DOTS)
#endif
#ifdef PL_KERNELS_NEON_SIMD_H
DEFINE_METHOD(by_squares, BY_SQUARES)
#endif

#define BYTE_PANELS                                                                                \
    .tile_height = HEIGHT, .panel_width = CODE_LANES, .least_rows = HEIGHT,                        \
    .trailer_size = pl_int8_trailer_size

const pl_gemm_kernel PL_FOR_ISA(pl_int8_gemm_kernels)[] = {
#ifdef PL_KERNELS_NEON_SIMD_H
    {"int8 by squares", PLAIT_UINT8, PLAIT_INT8, PL_CPU_I8MM, BYTE_PANELS, .depth_step = 8,
     .speed = 16 * PL_LANES, .multiply = multiply_by_squares, .packed_row_size = packed_row_size,
     .pack_a = pack_rows, .pack_b = pack_squares},
#endif
#ifdef PL_DOTS
    {"int8 by dot products", PLAIT_UINT8, PLAIT_INT8, PL_DOTS, BYTE_PANELS, .depth_step = 4,
     .speed = 8 * PL_LANES, .multiply = multiply_by_dots, .packed_row_size = packed_row_size,
     .pack_a = pack_rows, .pack_b = pl_int8_pack_weights},
#endif
    {"int8 by pairs", PLAIT_UINT8, PLAIT_INT8, 0, BYTE_PANELS, .depth_step = 4,
     .speed = 4 * PL_LANES, .multiply = multiply_by_pairs, .packed_row_size = widened_row_size,
     .pack_a = widen_rows, .pack_b = pl_int8_pack_weights},
    {0},
};
