/* The kernels of int8.h. Sums are kept unsigned, so that they wrap as the standard asks. */
#include "kernels/int8.h"

#include "base/dtype.h"
#include "base/integer.h"
#include "kernels/packed.h"
#include "kernels/vector/bytes.h"
#include "kernels/vector/epilogue.h"
#include "kernels/vector/math.h"

enum {
    VECTORS = PL_REGISTERS / 8,
    WIDTH = VECTORS * PL_LANES,
    HEIGHT = 6,       /* With an instruction for dot products. */
    SHORT_HEIGHT = 2, /* For the last few rows. */
    PAIR_HEIGHT = 4,  /* Without one, operands take more registers. */
    /* The rows in a band, a multiple of each height. A higher band reads B less often, and a lower
     * one stays in a nearer cache while the panels go by. */
    BAND_ROWS = 96,
    /* In bytes. Less leaves memory's latency showing, and more takes room in the first cache. */
    FETCH_AHEAD = 2048,
};

/* Bytes to lanes and back */

PL_INLINE words load_words(const void *from, int64_t count) {
    return (words)pl_vf_load_up_to(from, count);
}

PL_INLINE pl_vi widen_bytes(const uint8_t *from) {
#if defined(__AVX512F__)
    return (pl_vi)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
#elif defined(__AVX2__)
    return (pl_vi)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
#else
    return (pl_vi){from[0], from[1], from[2], from[3]};
#endif
}

PL_INLINE pl_vi load_bytes(const void *from, int64_t count) {
    if (count >= PL_LANES) return widen_bytes(from);
    uint8_t padded[PL_LANES] = {0};
    return widen_bytes(memcpy(padded, from, (size_t)count));
}

/* Flipping the top bit turns a signed byte into an unsigned one that is 128 more. */
PL_INLINE int32_t flip_of(plait_dtype dtype) {
    return dtype == PLAIT_INT8 ? 128 : 0;
}

PL_INLINE pl_vf load_real(const void *from, int64_t count, pl_quantization q) {
    pl_vi centred = (load_bytes(from, count) ^ flip_of(q.dtype)) - (q.zero + flip_of(q.dtype));
    return __builtin_convertvector(centred, pl_vf) * q.scale;
}

/* A NaN becomes `low` too, which pl_vf_max() does everywhere but on Arm. */
PL_INLINE pl_vf at_least(pl_vf v, float low) {
#if defined(__aarch64__)
    return pl_vf_select(v > low, v, pl_vf_splat(low));
#else
    return pl_vf_max(v, pl_vf_splat(low));
#endif
}

/* Stores saturate(round(v) + zero). Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
 */
PL_INLINE void store_rounded(void *to, pl_vf v, int64_t count, plait_dtype dtype, int32_t zero) {
    float low = (float)(-flip_of(dtype) - zero);
    v = pl_vf_min(at_least(v, low), pl_vf_splat(low + 255));
    store_bytes(to, (pl_vi)((words)(v + 0x1.8p23f) + (uint32_t)zero), count);
}

/* The scaling and the bias, for columns [column, column + count) */

typedef struct column_terms {
    words offsets, zeros;
    pl_vf scales, bias;
} column_terms;

PL_INLINE column_terms terms_at(const pl_int8_scaling *s, const float *bias, int64_t column,
                                int64_t count) {
    if (!bias) bias = s->shifts;
    return (column_terms){load_words(s->offsets + column, count),
                          s->zeros ? load_words(s->zeros + column, count) : (words){0},
                          pl_vf_load_up_to(s->scales + column, count),
                          bias ? pl_vf_load_up_to(bias + column, count) : (pl_vf){0}};
}

PL_INLINE void finish(const pl_int8_scaling *s, const column_terms *terms, words sums,
                      int64_t column, int64_t count, void *row) {
    pl_vi total = (pl_vi)(sums + terms->offsets);
    pl_vf real = __builtin_convertvector(total, pl_vf) * terms->scales;
    if (s->dtype == PLAIT_INT32)
        pl_vf_store_up_to((float *)row + column, (pl_vf)total, count);
    else if (s->dtype == PLAIT_FLOAT32)
        pl_vf_store_up_to((float *)row + column, real + terms->bias, count);
    else
        store_rounded((uint8_t *)row + column, real + terms->bias, count, s->dtype, s->zero);
}

/* Packing. In a panel of B, four rows at a time lie side by side within each column, and the
 * trailer is the sum of each column. Rows of A are unsigned, and can be read up to a multiple of
 * four. */

static int64_t trailer_size(const pl_packed_layout *layout) {
    return sizeof(uint32_t);
}

static void pack_weights(const pl_packed *to, const pl_weights_part *part, int64_t column,
                         int64_t column_end) {
    pl_matrix b = part->elements;
    uint8_t flip = part->is_unsigned ? 0x80 : 0;
    for (; column < column_end; column += WIDTH) {
        int8_t *panel =
            memset(pl_packed_at(to, 0, part->column + column), 0, (size_t)to->depth * WIDTH);
        uint32_t sums[WIDTH] = {0};
        for (int64_t i = 0, count = pl_min(WIDTH, part->n - column); i < part->k; i++) {
            const uint8_t *from =
                (const uint8_t *)b.data + i * b.row_stride + column * b.column_stride;
            int8_t *row = panel + (i - i % 4) * WIDTH + i % 4;
            for (int64_t j = 0; j < count; j++) {
                int8_t weight = (int8_t)(from[j * b.column_stride] ^ flip);
                row[4 * j] = weight;
                sums[j] += (uint32_t)weight;
            }
        }
        memcpy((uint32_t *)to->trailer + part->column + column, sums, sizeof sums);
    }
}

static int64_t packed_row_size(const pl_gemm *g) {
    bool is_ready = !g->patches && g->dtype == PLAIT_UINT8 && g->a.column_stride == 1 && g->k > 0 &&
                    g->k % 4 == 0;
    return is_ready ? 0 : pl_round_up(pl_max(g->k, 1), 4);
}

static void copy_row(const pl_gemm *g, int64_t row, uint8_t *restrict to) {
    const uint8_t *from = (const uint8_t *)g->a.data + row * g->a.row_stride;
    uint8_t flip = (uint8_t)flip_of(g->dtype);
    for (int64_t i = 0, k = g->k, step = g->a.column_stride; i < k; i++)
        to[i] = from[i * step] ^ flip;
}

static void pack_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    int64_t size = packed_row_size(g);
    for (int64_t i = 0; i < row_end - row; i++) {
        uint8_t *packed = (uint8_t *)to + i * size;
        if (size != g->k) memset(packed + size - 4, 0, 4);
        if (g->k > 0 && !g->patches) copy_row(g, row + i, packed);
    }
    if (g->k > 0 && g->patches) pl_gather_patches(g->patches, row, row_end, to, size);
}

/* Products */

typedef struct tile {
    const uint8_t *rows[HEIGHT];
    const int8_t *panel;
    int64_t depth;
    words sums[HEIGHT][VECTORS];
} tile;

/* Sums the tile's first rows, of which `wanted` are real, and returns how many. */
typedef int micro_kernel(tile *t, int64_t wanted);

static int sum_by_pairs(tile *t, int64_t wanted) {
    words sums[PAIR_HEIGHT][VECTORS] = {0};
    for (int64_t p = 0; p < t->depth; p += 4) {
        halves even[VECTORS], odd[VECTORS];
        PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
            words b = (words)pl_vf_load(t->panel + p * WIDTH + j * sizeof(words));
            even[j] = even_signed(b);
            odd[j] = odd_signed(b);
        }
        PL_UNROLLED for (int i = 0; i < PAIR_HEIGHT; i++) {
            words a = splat_word(t->rows[i] + p);
            PL_UNROLLED for (int j = 0; j < VECTORS; j++) sums[i][j] +=
                multiply_pairs(even_unsigned(a), even[j]) + multiply_pairs(odd_unsigned(a), odd[j]);
        }
    }
    PL_UNROLLED for (int i = 0; i < PAIR_HEIGHT; i++) PL_UNROLLED for (int j = 0; j < VECTORS; j++)
        t->sums[i][j] = sums[i][j];
    return PAIR_HEIGHT;
}

#if defined(__AVX512F__)
PL_INLINE int sum_rows_by_dots(tile *t, int height) {
    words sums[HEIGHT][VECTORS] = {0};
    for (int64_t p = 0; p < t->depth; p += 4) {
        words b[VECTORS];
        PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
            const int8_t *at = t->panel + p * WIDTH + j * sizeof(words);
            __builtin_prefetch((const void *)((uintptr_t)at + FETCH_AHEAD));
            b[j] = (words)pl_vf_load(at);
        }
        PL_UNROLLED for (int i = 0; i < height; i++) {
            words a = splat_word(t->rows[i] + p);
            PL_UNROLLED for (int j = 0; j < VECTORS; j++) sums[i][j] =
                add_dots(sums[i][j], a, b[j]);
        }
    }
    PL_UNROLLED for (int i = 0; i < height; i++) PL_UNROLLED for (int j = 0; j < VECTORS; j++)
        t->sums[i][j] = sums[i][j];
    return height;
}

static int sum_by_dots(tile *t, int64_t wanted) {
    return wanted <= 2 * SHORT_HEIGHT ? sum_rows_by_dots(t, SHORT_HEIGHT)
                                      : sum_rows_by_dots(t, HEIGHT);
}
#endif

static uint32_t sum_bytes(const uint8_t *row, int64_t count) {
    uint32_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += row[i];
    return sum;
}

/* Rows of a tile, from its first on, and where they go. */
typedef struct finishing {
    const tile *sums;
    const uint32_t *row_sums;
    int64_t height, column, count, row_step;
    char *c;
    const float *bias;
} finishing;

/* With constant arguments, the choices of finish() are made once, outside the loops. */
PL_INLINE void finish_rows(pl_int8_scaling s, finishing f, plait_dtype dtype, bool is_plain) {
    s.dtype = dtype;
    if (is_plain) s.zeros = NULL;
    for (int64_t j = 0; j < (is_plain ? WIDTH : pl_min(f.count, WIDTH)); j += PL_LANES) {
        int64_t count = is_plain ? PL_LANES : f.count - j;
        column_terms terms = terms_at(&s, f.bias, f.column + j, count);
        for (int64_t i = 0; i < f.height; i++) {
            words sums = f.sums->sums[i][j / PL_LANES];
            if (s.zeros) sums -= terms.zeros * f.row_sums[i];
            finish(&s, &terms, sums, f.column + j, count, f.c + i * f.row_step);
        }
    }
}

static void finish_tile(const pl_int8_scaling *s, finishing f) {
    bool is_plain = f.count >= WIDTH && !s->zeros;
    if (is_plain && s->dtype == PLAIT_UINT8)
        finish_rows(*s, f, PLAIT_UINT8, true);
    else if (is_plain && s->dtype == PLAIT_INT8)
        finish_rows(*s, f, PLAIT_INT8, true);
    else
        finish_rows(*s, f, s->dtype, false);
}

static void multiply_band(const pl_gemm *g, int64_t first, int64_t rows, int64_t column,
                          int64_t column_end, micro_kernel *sum_tile) {
    const pl_int8_scaling *scaling = g->int8_scaling;
    int64_t a_step = g->packed_a.data ? g->packed_a.row_stride : g->a.row_stride;
    const uint8_t *a =
        g->packed_a.data ? g->packed_a.data : (const uint8_t *)g->a.data + first * a_step;
    uint32_t row_sums[BAND_ROWS];
    for (int64_t row = 0; row < rows; row++)
        row_sums[row] = scaling->zeros ? sum_bytes(a + row * a_step, g->k) : 0;
    int64_t c_step = g->c_stride * (int64_t)pl_dtype_size(scaling->dtype);
    char *c = (char *)g->c + first * c_step;
    tile t = {.depth = g->weights->depth};
    for (; column < column_end; column += WIDTH) {
        t.panel = (const int8_t *)pl_packed_at(g->weights, 0, column);
        for (int64_t row = 0; row < rows;) {
            for (int i = 0; i < HEIGHT; i++) /* Past the end, the last row is summed again. */
                t.rows[i] = a + pl_min(row + i, rows - 1) * a_step;
            int64_t height = pl_min(sum_tile(&t, rows - row), rows - row);
            finish_tile(scaling,
                        (finishing){&t, row_sums + row, height, column, column_end - column, c_step,
                                    c + row * c_step, g->epilogue.bias});
            row += height;
        }
        if (scaling->dtype == PLAIT_FLOAT32)
            pl_apply_epilogue(&g->epilogue, PL_EPILOGUE_RESIDUAL,
                              &(pl_result_tile){(float *)c + column, g->c_stride, first, column,
                                                rows, pl_min(WIDTH, column_end - column)});
    }
}

static void multiply_by_pairs(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                              int64_t column_end) {
    multiply_band(g, row, row_end - row, column, column_end, sum_by_pairs);
}

#if defined(__AVX512F__)
static void multiply_by_dots(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                             int64_t column_end) {
    multiply_band(g, row, row_end - row, column, column_end, sum_by_dots);
}
#endif

#define BYTE_PANELS                                                                                \
    .panel_width = WIDTH, .depth_step = 4, .least_rows = BAND_ROWS, .most_rows = BAND_ROWS,        \
    .packed_row_size = packed_row_size, .pack_a = pack_rows, .pack_b = pack_weights,               \
    .trailer_size = trailer_size

const pl_gemm_kernel PL_FOR_ISA(pl_int8_gemm_kernels)[] = {
#if defined(__AVX512F__)
    {"int8 by dot products", PLAIT_UINT8, PLAIT_INT8, PL_CPU_VNNI, .tile_height = HEIGHT,
     .speed = 8 * PL_LANES, .multiply = multiply_by_dots, BYTE_PANELS},
#endif
    {"int8 by pairs", PLAIT_UINT8, PLAIT_INT8, .tile_height = PAIR_HEIGHT, .speed = 4 * PL_LANES,
     .multiply = multiply_by_pairs, BYTE_PANELS},
    {0},
};

/* Depthwise convolutions */

static void depthwise(const uint8_t *a, const int32_t *weights, int64_t taps, int64_t channels,
                      const pl_int8_scaling *scaling, void *c) {
    for (int64_t j = 0; j < channels; j += PL_LANES) {
        words sums = {0};
        for (int64_t at = j; at < taps * channels; at += channels)
            sums +=
                (words)load_bytes(a + at, channels - j) * load_words(weights + at, channels - j);
        column_terms terms = terms_at(scaling, NULL, j, channels - j);
        finish(scaling, &terms, sums, j, channels - j, c);
    }
}

/* Elementwise */

static void quantize(void *to, const float *from, int64_t count, pl_quantization q) {
    for (int64_t i = 0; i < count; i += PL_LANES)
        store_rounded((uint8_t *)to + i, pl_vf_load_up_to(from + i, count - i) / q.scale, count - i,
                      q.dtype, q.zero);
}

static void dequantize(float *to, const void *from, int64_t count, pl_quantization q) {
    for (int64_t i = 0; i < count; i += PL_LANES)
        pl_vf_store_up_to(to + i, load_real((const uint8_t *)from + i, count - i, q), count - i);
}

static void extend_range(const float *from, int64_t count, float range[2]) {
    pl_vf low = pl_vf_splat(range[0]), high = pl_vf_splat(range[1]);
    int64_t whole = count - count % PL_LANES;
    for (int64_t i = 0; i < whole; i += PL_LANES) {
        pl_vf v = pl_vf_load(from + i);
        low = pl_vf_select(v < low, v, low);
        high = pl_vf_select(v > high, v, high);
    }
    for (int lane = 0; lane < PL_LANES; lane++) {
        if (low[lane] < range[0]) range[0] = low[lane];
        if (high[lane] > range[1]) range[1] = high[lane];
    }
    for (int64_t i = whole; i < count; i++) {
        if (from[i] < range[0]) range[0] = from[i];
        if (from[i] > range[1]) range[1] = from[i];
    }
}

PL_INLINE void add_lanes(uint8_t *to, const uint8_t *a, const uint8_t *b, int64_t count,
                         const pl_quantization q[3]) {
    store_rounded(to, load_real(a, count, q[0]) + load_real(b, count, q[1]), count, q[2].dtype,
                  q[2].zero);
}

static void add(void *to, const void *a, const void *b, int64_t count, const pl_quantization q[3]) {
    pl_quantization forms[3] = {q[0], q[1], q[2]};
    forms[0].scale /= q[2].scale;
    forms[1].scale /= q[2].scale;
    int64_t i = 0;
    for (; i + PL_LANES <= count; i += PL_LANES)
        add_lanes((uint8_t *)to + i, (const uint8_t *)a + i, (const uint8_t *)b + i, PL_LANES,
                  forms);
    if (i < count)
        add_lanes((uint8_t *)to + i, (const uint8_t *)a + i, (const uint8_t *)b + i, count - i,
                  forms);
}

static void maximize(void *to, const void *from, int64_t count, plait_dtype dtype) {
    uint8_t *restrict most = to, flip = (uint8_t)flip_of(dtype);
    const uint8_t *restrict next = from;
    for (int64_t i = 0; i < count; i++)
        most[i] = (uint8_t)(most[i] ^ flip) > (uint8_t)(next[i] ^ flip) ? most[i] : next[i];
}

const struct pl_int8_kernels PL_FOR_ISA(pl_int8_kernels) = {
    depthwise, quantize, dequantize, extend_range, add, maximize,
};
