/* The GEMM kernels that round A to int8, and multiply it by compressed weights in integers.
 *
 * Within a group, the sum of a (code - zero) is that of a code, less zero times that of a. It is
 * exact, and never saturates. Then it becomes a float, takes the scales of both sides, and joins
 * the total. So a row of C has the same bits whatever rows come with it. */
#include "kernels/vector/compressed.h"

#include <math.h>

enum {
    /* As many rows of sums as leave registers for the operands: with dot products, and without. */
    TALL = PL_REGISTERS > 16 ? 6 : 5,
    LOWER = 4,
    /* A lower band spends too long on getting hold of B. */
    LEAST_ROWS = 8 * TALL,
    /* A half gains at most 2 * 15 * 127 from four codes of 4 bits, so it holds the sum of 32. */
    CODES_IN_HALVES = 32,
};

/* Rounding A
 *
 * A packed row is its bytes, padded with zeros to the depth of the weights, and then the terms of
 * each group. For codes of 4 bits, every eight bytes have the even ones first, since a mask takes
 * every second code from a word. */

typedef struct terms {
    float scale;
    float sum;     /* Of the group's bytes. */
    int32_t start; /* What the common zero adds to the sum of the products; else 0. */
} terms;

static int64_t packed_row_size(const pl_gemm *g) {
    int64_t depth = g->weights->depth,
            groups = depth / pl_gemm_group_size(g->weights->layout.block);
    return pl_round_up(pl_max(depth + groups * (int64_t)sizeof(terms), 1), LINE);
}

/* NaN unless all are finite. */
PL_INLINE float greatest_magnitude(const float *a, int64_t count) {
    pl_vf greatest = {0};
    for (int64_t i = 0; i < count; i += PL_LANES) {
        pl_vf size = (pl_vf)((pl_vi)pl_vf_load_up_to(a + i, count - i) & INT32_MAX);
        greatest = pl_vf_max(greatest, pl_vf_select(size < INFINITY, size, pl_vf_splat(INFINITY)));
    }
    float size = pl_vf_greatest(greatest);
    return size < INFINITY ? size : NAN;
}

/* Rounds `count` elements, and pads them with zeros to `group`. */
PL_INLINE terms round_group(const float *a, int64_t count, int64_t group, int8_t *to) {
    float size = greatest_magnitude(a, count);
    if (!(size > 0x1p-120f)) { /* Its inverse would overflow. */
        memset(to, 0, (size_t)group);
        return (terms){size};
    }
    /* Adding this leaves the nearest integer in the low bits. */
    const float magic = 0x1.8p23f, inverse = 127 / size;
    pl_vf sum = {0};
    for (int64_t i = 0; i < group; i += PL_LANES) {
        pl_vf v = i < count ? pl_vf_load_up_to(a + i, count - i) : (pl_vf){0};
        v *= inverse;
        v += magic;
        store_bytes(to + i, (pl_vi)v, group - i >= PL_LANES ? PL_LANES : 8);
        sum += v - magic;
    }
    return (terms){size / 127, pl_vf_sum(sum)};
}

static void put_even_bytes_first(int8_t *bytes, int64_t count) {
    for (int64_t i = 0; i < count; i += 8) {
        uint64_t x, moved;
        memcpy(&x, bytes + i, sizeof x);
        moved = (x ^ x >> 8) & 0x0000FF000000FF00;
        x ^= moved ^ moved << 8;
        moved = (x ^ x >> 16) & 0x00000000FFFF0000;
        x ^= moved ^ moved << 16;
        memcpy(bytes + i, &x, sizeof x);
    }
}

PL_INLINE void round_row(const pl_packed *b, const float *a, int64_t group, int8_t *to) {
    const int64_t k = b->layout.k, depth = b->depth;
    const int32_t zero = b->layout.has_zeros ? 0 : (int32_t)b->layout.common_zero;
    terms *next = (terms *)(to + depth);
    for (int64_t at = 0; at < depth; at += group, next++) {
        *next = at + group <= k ? round_group(a + at, group, group, to + at)
                                : round_group(a + pl_min(at, k), k - at, group, to + at);
        next->start = -zero * (int32_t)next->sum;
    }
    if (b->bits == 4) put_even_bytes_first(to, depth);
}

static void pack_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    int64_t size = packed_row_size(g), group = pl_gemm_group_size(g->weights->layout.block);
    for (int8_t *next = to; row < row_end; row++, next += size) {
        const float *a = pl_submatrix(g->a, row, 0).data;
        if (group == 32) /* The usual one, whose loops are then unrolled. */
            round_row(g->weights, a, 32, next);
        else
            round_row(g->weights, a, group, next);
    }
}

/* Tiles */

typedef enum method {
    BY_DOTS,   /* With an instruction for dot products of bytes. */
    IN_HALVES, /* For 4 bits: pairs of products are summed in 16 bits, as far as those hold them. */
    BY_PAIRS,  /* For 8 bits, where one such pair could saturate: the bytes are widened first. */
} method;

/* What is constant in one instance of the loops. */
typedef struct form {
    method method;
    int bits, height;
} form;

typedef struct tile {
    const pl_packed *b;
    int64_t column, group;
    const int8_t *a;
    int64_t a_step;
    _Alignas(LINE) float totals[TALL * WIDTH];
    /* The current block's, as float32. They wait here, since the sums need the registers. */
    float scales[WIDTH], zeros[WIDTH];
} tile;

typedef words tile_sums[TALL][VECTORS];

#define FOR_EACH_SUM(i, j)                                                                         \
    PL_UNROLLED for (int i = 0; i < f.height; i++) PL_UNROLLED for (int j = 0; j < VECTORS; j++)

/* Whether codes lose 128 on the way, to suit the instruction. */
PL_INLINE bool centres_codes(form f) {
#ifdef PL_DOTS
    if (f.method == BY_DOTS && f.bits == 8) return PL_DOTS_ARE_SIGNED;
#endif
    return false;
}

/* Four codes of each column, as bytes. Words of 4-bit codes have two such parts. */
PL_INLINE words load_codes(form f, const uint32_t *row, int part) {
    words word = (words)pl_vf_load(row);
    if (f.bits == 4) return word >> 4 * part & 0x0F0F0F0F;
    return centres_codes(f) ? word ^ 0x80808080 : word;
}

PL_INLINE words add_products(form f, words sums, words codes, words a) {
#ifdef PL_DOTS
    if (f.method == BY_DOTS) return add_dots(sums, codes, a);
#endif
    if (f.method == IN_HALVES) return (words)((halves)sums + multiply_bytes(codes, a));
    return sums + multiply_pairs(even_unsigned(codes), even_signed(a)) +
           multiply_pairs(odd_unsigned(codes), odd_signed(a));
}

/* Adds the products of `count` rows of the panel, from the words at `row` on. */
PL_INLINE void sum_codes(form f, const uint32_t *row, const int8_t *a, int64_t a_step,
                         int64_t count, tile_sums sums) {
    const int8_t *end = a + count;
    const int parts = 8 / f.bits;
    do {
        fetch_ahead(row, WIDTH * sizeof *row);
        PL_UNROLLED for (int part = 0; part < parts; part++, a += 4) {
            words codes[VECTORS];
            PL_UNROLLED for (int j = 0; j < VECTORS; j++) codes[j] =
                load_codes(f, row + j * PL_LANES, part);
            FOR_EACH_SUM(i, j) {
                sums[i][j] = add_products(f, sums[i][j], codes[j], splat_word(a + i * a_step));
            }
        }
        row += WIDTH;
    } while (a < end);
}

PL_INLINE void sum_in_halves(form f, const uint32_t *row, const int8_t *a, int64_t a_step,
                             int64_t count, tile_sums sums) {
    for (int64_t at = 0; at < count; at += CODES_IN_HALVES) {
        tile_sums short_sums;
        FOR_EACH_SUM(i, j) short_sums[i][j] = (words){0};
        sum_codes(f, row + at / 8 * WIDTH, a + at, a_step, pl_min(CODES_IN_HALVES, count - at),
                  short_sums);
        FOR_EACH_SUM(i, j) sums[i][j] += multiply_pairs((halves)short_sums[i][j], (halves){0} + 1);
    }
}

/* Has the compiler leave in memory what is there, rather than spill sums to make room for it. */
PL_INLINE void forget_memory(void) {
    __asm__ volatile("" ::: "memory");
}

PL_INLINE void stage_parameters(tile *t, parameters p, int64_t at) {
    fetch_parameters(p, at);
    PL_UNROLLED for (int j = 0; j < WIDTH; j += PL_LANES)
        pl_vf_store(t->scales + j, scales_at(p, at + j));
    if (p.zeros)
        PL_UNROLLED for (int j = 0; j < WIDTH; j += PL_LANES)
            pl_vf_store(t->zeros + j, zeros_at(p, at + j));
}

/* The terms of the tile's row `row`, given those of its first. */
PL_INLINE const terms *terms_in_row(const terms *first, int64_t a_step, int row) {
    return (const terms *)((const char *)first + row * a_step);
}

PL_INLINE void add_to_totals(form f, tile *t, tile_sums sums, const terms *group, int64_t a_step,
                             bool has_zeros) {
    FOR_EACH_SUM(i, j) {
        const terms *a = terms_in_row(group, a_step, i);
        float *total = t->totals + i * WIDTH + j * PL_LANES;
        pl_vf sum = __builtin_convertvector((pl_vi)sums[i][j], pl_vf);
        if (has_zeros)
            sum = pl_vf_fma(pl_vf_load(t->zeros + j * PL_LANES), pl_vf_splat(-a->sum), sum);
        pl_vf scale = pl_vf_load(t->scales + j * PL_LANES) * a->scale;
        pl_vf_store(total, pl_vf_fma(sum, scale, pl_vf_load(total)));
    }
}

PL_INLINE void sum_group(form f, tile *t, const uint32_t *row, const int8_t *a, int64_t a_step,
                         int64_t count, const terms *group, bool has_zeros) {
    tile_sums sums;
    FOR_EACH_SUM(i, j) {
        const terms *own = terms_in_row(group, a_step, i);
        int32_t start = own->start + (centres_codes(f) ? 128 * (int32_t)own->sum : 0);
        sums[i][j] = (words){0} + (uint32_t)start;
    }
    if (f.method == IN_HALVES)
        sum_in_halves(f, row, a, a_step, count, sums);
    else
        sum_codes(f, row, a, a_step, count, sums);
    forget_memory();
    if (has_zeros)
        add_to_totals(f, t, sums, group, a_step, true);
    else
        add_to_totals(f, t, sums, group, a_step, false);
}

PL_INLINE void sum_tile(form f, tile *t) {
    const int64_t depth = t->b->depth, block = t->b->layout.block;
    const int64_t count = t->group, a_step = t->a_step;
    const uint32_t *row = (const uint32_t *)pl_packed_at(t->b, 0, t->column);
    const parameters p = parameters_of(t->b, t->column);
    const int8_t *a = t->a, *end = a + depth;
    const terms *group = (const terms *)end;
    FOR_EACH_SUM(i, j) pl_vf_store(t->totals + i * WIDTH + j * PL_LANES, (pl_vf){0});
    for (int64_t at = 0; a < end; at += WIDTH) {
        stage_parameters(t, p, at);
        for (const int8_t *block_end = a + block; a < block_end; a += count, group++) {
            sum_group(f, t, row, a, a_step, count, group, p.zeros != NULL);
            row += (uint64_t)count / (32 / f.bits) * WIDTH;
        }
    }
}

/* Sums a whole tile if that many rows are `wanted`, or else one row. Returns how many. */
typedef int micro_kernel(tile *t, int64_t wanted);

PL_INLINE int sum_rows(tile *t, int64_t wanted, method how, int bits) {
    const int tall = how == BY_DOTS ? TALL : LOWER;
    if (wanted < tall) {
        sum_tile((form){how, bits, 1}, t);
        return 1;
    }
    sum_tile((form){how, bits, tall}, t);
    return tall;
}

static void multiply(const pl_gemm *g, int64_t first, int64_t row_end, int64_t column,
                     int64_t column_end, micro_kernel *sum) {
    tile t;
    t.b = g->weights;
    t.group = pl_gemm_group_size(g->weights->layout.block);
    t.a_step = g->packed_a.row_stride;
    for (t.column = column; t.column < column_end; t.column += WIDTH) {
        for (int64_t row = first; row < row_end;) {
            t.a = (const int8_t *)g->packed_a.data + (row - first) * t.a_step;
            for (int64_t i = row; i < pl_min(row + TALL, row_end); i++)
                fetch((float *)g->c + i * g->c_stride + t.column, WIDTH * sizeof(float), 0);
            int height = sum(&t, row_end - row);
            pl_deliver_sums(g, row, height, t.column, t.totals);
            row += height;
        }
    }
}

static int sum_nibbles(tile *t, int64_t wanted) {
    return sum_rows(t, wanted, IN_HALVES, 4);
}

static int sum_bytes(tile *t, int64_t wanted) {
    return sum_rows(t, wanted, BY_PAIRS, 8);
}

static void multiply_without_dots(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                                  int64_t column_end) {
    multiply(g, row, row_end, column, column_end, g->weights->bits == 4 ? sum_nibbles : sum_bytes);
}

#ifdef PL_DOTS
static int dot_nibbles(tile *t, int64_t wanted) {
    return sum_rows(t, wanted, BY_DOTS, 4);
}

static int dot_bytes(tile *t, int64_t wanted) {
    return sum_rows(t, wanted, BY_DOTS, 8);
}

static void multiply_by_dots(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                             int64_t column_end) {
    multiply(g, row, row_end, column, column_end, g->weights->bits == 4 ? dot_nibbles : dot_bytes);
}
#endif

#define ROUNDED_ROWS                                                                               \
    .panel_width = WIDTH, .least_rows = LEAST_ROWS, .packed_row_size = packed_row_size,            \
    .pack_a = pack_rows
#define DOTS PL_DOTS, .tile_height = TALL, .speed = 6 * PL_LANES, .multiply = multiply_by_dots

const pl_gemm_kernel PL_FOR_ISA(pl_rounded_gemm_kernels)[] = {
#ifdef PL_DOTS
    {"4-bit weights by dot products", PLAIT_INT8, PLAIT_UINT4, DOTS, ROUNDED_ROWS},
    {"8-bit weights by dot products", PLAIT_INT8, PLAIT_UINT8, DOTS, ROUNDED_ROWS},
#endif
    {"4-bit weights in halves", PLAIT_INT8, PLAIT_UINT4, .tile_height = LOWER,
     .speed = 4 * PL_LANES, .multiply = multiply_without_dots, ROUNDED_ROWS},
    {"8-bit weights by pairs", PLAIT_INT8, PLAIT_UINT8, .tile_height = LOWER, .speed = 3 * PL_LANES,
     .multiply = multiply_without_dots, ROUNDED_ROWS},
    {0},
};
