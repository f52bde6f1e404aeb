/* The GEMM kernels for float32 by Winograd's inner product, which trades a multiplication for two
 * additions:
 *
 *     a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1
 *
 * The last two terms are summed once for each row of A and each column of B. On a core whose adders
 * work beside its multipliers, one such pair and one plain product take as long as two plain ones.
 *
 * The rounding errors are relative to the operands' norms, not to each term. So a row of A is first
 * scaled, by a power of two, to the magnitude of the weights; and a panel whose weights are sparse
 * or of unlike magnitudes is multiplied plainly, as is a row that would gain errors which it
 * otherwise has not. Each choice rests on that row and panel alone, and so not on the threads. */
#include "base/integer.h"
#include "kernels/vector/tile.h"

#include <math.h>

#ifdef __AVX2__

enum {
    /* The levels of the depth go in groups of two triples, each a pair and a plain product. The
     * second pair has the opposite sign, or the a0 a1 of a positive A would pile up in the sums. */
    GROUP = 6,
    /* A pair's operands take the registers of the rows that a plain tile has besides. */
    TALLEST = PL_REGISTERS > 16 ? 5 : 4,
    /* A smaller product does not repay the copy of A. */
    LEAST_ROWS = 25,
    LEAST_DEPTH = 192,
    LEAST_COLUMNS = 192,
    LEAST_WEIGHTS = 1 << 17,
    /* How many times a column's root mean square may differ from the magnitude that A is scaled to,
     * and exceed its own geometric mean; and how many times a panel's may exceed that of one row.
     */
    COLUMN_SPREAD = 4,
    ROW_SPREAD = 16,
};

/* What the trailer has for each panel. */
typedef struct survey {
    float pair_terms[WIDTH];           /* The sum of b0 b1. */
    float squares[WIDTH], logs[WIDTH]; /* The sums of b b, and of rough_log2(b). */
    float least_row;                   /* Of the sums of squares across the panel. */
    /* The columns' least and greatest root mean square, or 0 if the panel does not suit. */
    float least, greatest;
} survey;

typedef struct scaled_row {
    bool is_scaled;  /* If it does not suit, it is read where it lies. */
    float magnitude; /* The same for all rows. Among joined weights it is that of the first. */
    float unscale, pair_terms;
    _Alignas(LINE) float elements[];
} scaled_row;

static int64_t grouped(int64_t levels) {
    return levels - levels % GROUP;
}

/* Packing B */

enum { SURVEY_SIZE = 4 * sizeof(float) }; /* For each column. */
_Static_assert(sizeof(survey) <= (size_t)SURVEY_SIZE * WIDTH, "a panel's survey fits its trailer");

static int64_t trailer_size(const pl_packed_layout *layout) {
    return layout->k >= LEAST_DEPTH ? SURVEY_SIZE : 0;
}

static survey *survey_at(const pl_packed *weights, int64_t column) {
    return (survey *)(weights->trailer + column * SURVEY_SIZE);
}

/* A float's bits are nearly linear in its logarithm. That of 0 is -127. */
PL_INLINE pl_vf rough_log2(pl_vf x) {
    return __builtin_convertvector((pl_vi)pl_vf_abs(x), pl_vf) * 0x1p-23f - 127;
}

PL_INLINE pl_vf load_weights(const char *panel, int64_t level, int vector, plait_dtype storage) {
    int64_t size = storage == PLAIT_FLOAT32 ? 4 : 2;
    return load_stored(panel + (level * WIDTH + vector * PL_LANES) * size, storage);
}

/* Takes in levels [first, end), and the groups that end among them. */
PL_INLINE void survey_levels(survey *s, const char *panel, int64_t first, int64_t end,
                             plait_dtype storage) {
    pl_vf squares[VECTORS], logs[VECTORS], terms[VECTORS];
    memcpy(squares, s->squares, sizeof squares);
    memcpy(logs, s->logs, sizeof logs);
    memcpy(terms, s->pair_terms, sizeof terms);
    float least_row = s->least_row;
    for (int64_t level = first; level < end; level++) {
        pl_vf across = {0};
        PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
            pl_vf b = load_weights(panel, level, j, storage), square = b * b;
            across += square;
            squares[j] += square;
            logs[j] += rough_log2(b);
        }
        float row = pl_vf_sum(across);
        least_row = row < least_row ? row : least_row;
        if (level % GROUP != GROUP - 1) continue;
        PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
            int64_t at = level + 1 - GROUP;
            terms[j] +=
                load_weights(panel, at, j, storage) * load_weights(panel, at + 1, j, storage) -
                load_weights(panel, at + 3, j, storage) * load_weights(panel, at + 4, j, storage);
        }
    }
    memcpy(s->squares, squares, sizeof squares);
    memcpy(s->logs, logs, sizeof logs);
    memcpy(s->pair_terms, terms, sizeof terms);
    s->least_row = least_row;
}

/* Weights of a magnitude near 1 or more may be whole numbers, whose sums are meant to be exact. The
 * zeros that pad a last panel make it sparse. Each test is false for a NaN. */
static void conclude(survey *s, int64_t k) {
    float least = INFINITY, greatest = 0, total = 0;
    for (int j = 0; j < WIDTH; j++) {
        float rms = sqrtf(s->squares[j] / (float)k);
        bool is_dense = exp2f(s->logs[j] / (float)k) * COLUMN_SPREAD >= rms;
        if (!(is_dense && rms > 0x1p-20f && rms < 0.5f)) return;
        least = fminf(least, rms);
        greatest = fmaxf(greatest, rms);
        total += s->squares[j];
    }
    if (s->least_row * (ROW_SPREAD * ROW_SPREAD) < total / (float)k) return;
    s->least = least;
    s->greatest = greatest;
}

static void pack_and_survey(const pl_packed *to, const pl_weights_part *part, int64_t column,
                            int64_t column_end) {
    pl_pack_floats(to, part, column, column_end);
    if (trailer_size(&to->layout) == 0) return;
    int64_t first = part->row, end = first + part->k;
    for (int64_t at = part->column + column; at < part->column + column_end; at += WIDTH) {
        survey *s = survey_at(to, at);
        const char *panel = pl_packed_at(to, 0, at);
        if (first == 0) *s = (survey){.least_row = INFINITY};
        switch (to->layout.kernel->b_type) {
        case PLAIT_FLOAT16: survey_levels(s, panel, first, end, PLAIT_FLOAT16); break;
        case PLAIT_BFLOAT16: survey_levels(s, panel, first, end, PLAIT_BFLOAT16); break;
        default: survey_levels(s, panel, first, end, PLAIT_FLOAT32); break;
        }
        if (end == to->layout.k) conclude(s, end);
    }
}

/* Packing A */

/* Whether a panel may take a row that is scaled to this magnitude. */
static bool suits(const survey *s, float magnitude) {
    return magnitude > 0 && s->least * COLUMN_SPREAD >= magnitude &&
           s->greatest <= magnitude * COLUMN_SPREAD;
}

/* The first panel speaks for all. */
static float magnitude_of(const pl_packed *weights) {
    const survey *s = survey_at(weights, 0);
    return sqrtf(s->least * s->greatest);
}

static int64_t scaled_row_size(const pl_gemm *g) {
    bool is_worthwhile = g->m >= LEAST_ROWS && g->k >= LEAST_DEPTH && g->n >= LEAST_COLUMNS &&
                         g->k * g->n >= LEAST_WEIGHTS;
    if (!g->allows_winograd || !is_worthwhile || g->transposes_weights ||
        !suits(survey_at(g->weights, 0), magnitude_of(g->weights)))
        return 0;
    return (int64_t)sizeof(scaled_row) + pl_round_up(g->k * (int64_t)sizeof(float), LINE);
}

static float sum_pair_terms(const float *a, int64_t k) {
    static const float signs[] = {1, 0, 0, -1, 0,  0, 1, 0, 0, -1, 0,
                                  0, 1, 0, 0,  -1, 0, 0, 1, 0, 0,  -1};
    pl_vf terms = {0};
    for (int64_t i = 0, end = grouped(k) - 1; i < end; i += PL_LANES)
        terms += pl_vf_load_up_to(a + i, end - i) * pl_vf_load_up_to(a + i + 1, end - i) *
                 pl_vf_load(signs + i % GROUP);
    return pl_vf_sum(terms);
}

/* A row with at most one element that counts picks its weights exactly, and is left to do so. So
 * are rows that are not finite, or whose squares near the ends of float32. */
static void scale_row(const float *a, int64_t k, float magnitude, scaled_row *to) {
    pl_vf sums = {0}, peaks = {0};
    for (int64_t i = 0; i < k; i += PL_LANES) {
        pl_vf x = pl_vf_load_up_to(a + i, k - i), square = x * x;
        sums += square;
        peaks = pl_vf_max(peaks, square);
    }
    float squares = pl_vf_sum(sums);
    *to = (scaled_row){.magnitude = magnitude};
    if (!(squares > pl_vf_greatest(peaks) && squares > 0x1p-80f && squares < 0x1p80f)) return;
    int exponent;
    frexpf(sqrtf(squares / (float)(2 * k)) / magnitude, &exponent);
    float unscale = ldexpf(1, exponent), scale = 1 / unscale;
    *to = (scaled_row){true, magnitude, unscale, sum_pair_terms(a, k) * scale * scale};
    for (int64_t i = 0; i < k; i += PL_LANES)
        pl_vf_store(to->elements + i, pl_vf_load_up_to(a + i, k - i) * scale);
}

/* A row of A as adjacent floats: where it lies, or else in `spare`. */
static const float *adjacent_row(const pl_gemm *g, int64_t row, float *spare) {
    if (g->a.column_stride == 1) return (const float *)element(g->a, row, 0);
    for (int64_t i = 0; i < g->k; i++)
        spare[i] = load_float(element(g->a, row, i));
    return spare;
}

static void scale_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    float magnitude = magnitude_of(g->weights);
    int64_t size = scaled_row_size(g);
    for (char *place = to; row < row_end; row++, place += size) {
        scaled_row *scaled = (scaled_row *)place;
        scale_row(adjacent_row(g, row, scaled->elements), g->k, magnitude, scaled);
    }
}

/* Tiles */

static const scaled_row *scaled_row_at(const tile *t, int64_t row) {
    pl_matrix band = t->gemm->packed_a;
    return (const scaled_row *)((const char *)band.data + (t->row + row) * band.row_stride);
}

/* Where a tile has got to along the depth. */
typedef struct cursor {
    const char *a, *b;
    int64_t a_row_step;
    uintptr_t fetch, fetch_step;
} cursor;

PL_INLINE void advance(cursor *at, int levels) {
    at->a += levels * sizeof(float);
    at->b += (size_t)levels * WIDTH * sizeof(float);
    at->fetch += (uintptr_t)levels * at->fetch_step;
}

/* Left to itself the compiler puts a sum where a factor was, and then has to move it back. */
PL_INLINE pl_vf add_in_place(pl_vf a, pl_vf b, pl_vf sum) {
    __asm__ volatile("vfmadd231ps %1, %2, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

PL_INLINE void add_plain(pl_vf sums[HEIGHT][VECTORS], int height, cursor *at) {
    const int vectors = VECTORS;
    pl_vf b[VECTORS];
    PL_UNROLLED for (int j = 0; j < VECTORS; j++) b[j] = pl_vf_load_once(at->b + j * sizeof(pl_vf));
    FOR_EACH_SUM(i, j) {
        pl_vf a = pl_vf_splat(load_float(at->a + i * at->a_row_step));
        sums[i][j] = add_in_place(a, b[j], sums[i][j]);
    }
    advance(at, 1);
}

PL_INLINE void add_pair(pl_vf sums[HEIGHT][VECTORS], int height, cursor *at, bool is_opposite) {
    const int vectors = VECTORS;
    pl_vf b[2 * VECTORS];
    PL_UNROLLED for (int j = 0; j < 2 * VECTORS; j++) b[j] =
        pl_vf_load_once(at->b + j * sizeof(pl_vf));
    FOR_EACH_SUM(i, j) {
        const char *row = at->a + i * at->a_row_step;
        pl_vf a0 = pl_vf_splat(load_float(row)), a1 = pl_vf_splat(load_float(row + sizeof(float)));
        pl_vf b0 = b[j], b1 = b[VECTORS + j];
        sums[i][j] = is_opposite ? add_in_place(b1 - a0, a1 - b0, sums[i][j])
                                 : add_in_place(a0 + b1, a1 + b0, sums[i][j]);
    }
    advance(at, 2);
}

PL_INLINE void add_triple(pl_vf sums[HEIGHT][VECTORS], int height, cursor *at, bool is_opposite) {
    PL_UNROLLED for (uintptr_t line = 0; line < LINES; line++)
        __builtin_prefetch((const void *)(at->fetch + line * 3 * at->fetch_step / LINES));
    add_pair(sums, height, at, is_opposite);
    add_plain(sums, height, at);
}

/* One tile of a whole panel. The first block of the depth takes off the pairs' terms. */
PL_INLINE void multiply_scaled(const tile *t, int height) {
    const int vectors = VECTORS;
    const float *terms = survey_at(t->gemm->weights, t->column)->pair_terms;
    pl_vf sums[HEIGHT][VECTORS];
    FOR_EACH_SUM(i, j) {
        sums[i][j] = (pl_vf){0};
        if (t->level == 0)
            sums[i][j] -= pl_vf_load(terms + j * PL_LANES) + scaled_row_at(t, i)->pair_terms;
        __builtin_prefetch(t->c + i * t->c_stride + j * PL_LANES, 1);
    }
    cursor at = {(const char *)(scaled_row_at(t, 0)->elements + t->level), t->b,
                 t->gemm->packed_a.row_stride, t->fetch, t->fetch_step};
    int64_t left = t->depth;
    for (; left >= GROUP; left -= GROUP) {
        add_triple(sums, height, &at, false);
        add_triple(sums, height, &at, true);
    }
    for (; left > 0; left--)
        add_plain(sums, height, &at);
    FOR_EACH_SUM(i, j) sums[i][j] *= scaled_row_at(t, i)->unscale;
    store_sums(t, 0, height, VECTORS, sums);
}

static void multiply_any_scaled(const tile *t, int height) {
    switch (height) {
    case 1: multiply_scaled(t, 1); break;
    case 2: multiply_scaled(t, 2); break;
    case 3: multiply_scaled(t, 3); break;
    case 4: multiply_scaled(t, 4); break;
    default: multiply_scaled(t, TALLEST); break;
    }
}

static void move_down(tile *t, int rows) {
    t->row += rows;
    t->a += rows * t->a_row_step;
    t->c += rows * t->c_stride;
    t->addend = pl_rows_from(t->addend, rows, 0);
}

/* Cuts each tile into runs of rows that are scaled, and of rows that are not. */
static void multiply_runs(const tile *tiles, int height) {
    tile t = *tiles;
    t.count = 1;
    for (int64_t i = 0; i < tiles->count; i++, t.fetch += t.fetch_step * (uintptr_t)t.depth) {
        for (int left = height, run; left > 0; left -= run) {
            bool is_scaled = scaled_row_at(&t, 0)->is_scaled;
            for (run = 1; run < left; run++)
                if (scaled_row_at(&t, run)->is_scaled != is_scaled) break;
            (is_scaled ? multiply_any_scaled : pl_multiply_float_tile)(&t, run);
            move_down(&t, run);
        }
    }
}

/* A panel that does not suit takes the same rows in the taller tiles of a plain product. */
static void multiply_plainly(const tile *tiles, int height) {
    int64_t rows = tiles->count * height, count = pl_ceil_div(rows, HEIGHT);
    int low = (int)(rows / count);
    tile t = *tiles;
    t.fetch_step = t.fetch_step * (uintptr_t)t.count / (uintptr_t)count;
    t.fetch_gap = t.fetch_step / LINES;
    t.count = rows % count;
    pl_multiply_float_tile(&t, low + 1);
    move_down(&t, (int)t.count * (low + 1));
    t.fetch += t.fetch_step * (uintptr_t)(t.count * t.depth);
    t.count = count - t.count;
    pl_multiply_float_tile(&t, low);
}

static void multiply_panel(const tile *tiles, int height) {
    const survey *s = survey_at(tiles->gemm->weights, tiles->column);
    bool is_scaled = suits(s, scaled_row_at(tiles, 0)->magnitude);
    (is_scaled ? multiply_runs : multiply_plainly)(tiles, height);
}

static void multiply(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end) {
    if (!g->packed_a.data) {
        pl_multiply_floats(g, row, row_end, column, column_end);
        return;
    }
    pl_gemm band = results_from(g, row);
    band.a = pl_submatrix(g->a, row, 0);
    static const tiling by_groups = {multiply_panel, TALLEST, GROUP};
    pl_multiply_words(&band, 0, row_end - row, column, column_end, &by_groups);
}

#define WINOGRAD_TILES                                                                             \
    PL_CPU_ADDERS, FLOAT_PANELS, .multiply = multiply, .packed_row_size = scaled_row_size,         \
                                 .pack_a = scale_rows, .copies_a = true,                           \
                                 .pack_b = pack_and_survey, .trailer_size = trailer_size

#endif

const pl_gemm_kernel PL_FOR_ISA(pl_winograd_gemm_kernels)[] = {
#ifdef __AVX2__
    {"float32 by Winograd", PLAIT_FLOAT32, PLAIT_FLOAT32, WINOGRAD_TILES},
    {"bfloat16 weights by Winograd", PLAIT_FLOAT32, PLAIT_BFLOAT16, WINOGRAD_TILES,
     .holds = pl_bfloat16_holds},
    {"float16 weights by Winograd", PLAIT_FLOAT32, PLAIT_FLOAT16, WINOGRAD_TILES,
     .holds = pl_float16_holds},
#endif
    {0},
};
