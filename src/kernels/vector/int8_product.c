#include "kernels/vector/int8_product.h"

#include "kernels/vector/epilogue.h"

/* Weights */

int64_t pl_int8_trailer_size(const pl_packed_layout *layout) {
    return (1 + (layout->block ? layout->k / layout->block : 0)) * (int64_t)sizeof(uint32_t);
}

/* Each of these fills the words of a zeroed panel that hold `k` rows and `count` columns. */

static void pack_adjacent_columns(char *panel, pl_matrix b, int64_t k, int64_t count,
                                  uint32_t flip) {
    for (int64_t i = 0; i < k; i += 4) {
        words rows[4] = {0}, packed[QUARTERS];
        for (int64_t r = 0; r < pl_min(4, k - i); r++)
            rows[r] =
                to_blocks(load_codes((const char *)b.data + (i + r) * b.row_stride, count) ^ flip);
        interleave_rows(rows, packed);
        memcpy(panel + i * CODE_LANES, packed, sizeof packed);
    }
}

static void pack_any(char *panel, pl_matrix b, int64_t k, int64_t count, uint32_t flip) {
    const int64_t whole = b.row_stride == 1 ? k - k % 4 : 0;
    for (int64_t i = 0; i < whole; i += 4) {
        for (int64_t j = 0; j < count; j++) {
            uint32_t word;
            memcpy(&word, (const char *)b.data + i + j * b.column_stride, sizeof word);
            word ^= flip;
            memcpy(panel + i * CODE_LANES + 4 * j, &word, sizeof word);
        }
    }
    for (int64_t i = whole; i < k; i++)
        for (int64_t j = 0; j < count; j++)
            panel[(i - i % 4) * CODE_LANES + 4 * j + i % 4] =
                (char)(((const uint8_t *)b.data)[i * b.row_stride + j * b.column_stride] ^ flip);
}

static void sum_columns(const char *panel, int64_t depth, char *to) {
    panel_row sums = {0};
    for (int64_t i = 0; i < depth; i += 4, panel += sizeof sums) {
        FOR_EACH_QUARTER(j) {
            words b = (words)pl_vf_load(panel + j * sizeof b);
            sums[j] += multiply_pairs(even_signed(b) + odd_signed(b), (halves){0} + 1);
        }
    }
    memcpy(to, sums, sizeof sums);
}

void pl_int8_pack_weights(const pl_packed *to, const pl_weights_part *part, int64_t column,
                          int64_t column_end) {
    const int64_t block = to->layout.block;
    for (; column < column_end; column += CODE_LANES) {
        char *panel = pl_packed_at(to, 0, part->column + column);
        memset(panel, 0, (size_t)to->depth * CODE_LANES);
        pl_matrix b = part->elements;
        if (part->k > 0) b.data = (const char *)b.data + column * b.column_stride;
        (b.column_stride == 1 ? pack_adjacent_columns
                              : pack_any)(panel, b, part->k, pl_min(CODE_LANES, part->n - column),
                                          part->is_unsigned ? flip_of(PLAIT_INT8) : 0);
        char *sums = column_sums(to, part->column + column);
        sum_columns(panel, to->depth, sums);
        for (int64_t i = 0; block && i < to->depth; i += block)
            sum_columns(panel + i * CODE_LANES, block, sums += sizeof(panel_row));
    }
}

/* Results */

/* A quarter of a panel's 32-bit values, of which `count` exist. */
PL_INLINE pl_vf load_columns(pl_by_column values, int64_t column, int64_t count, float absent) {
    if (!values.data || count <= 0) return pl_vf_splat(absent);
    if (values.is_shared) return (pl_vf)splat_word(values.data);
    return pl_vf_load_up_to((const float *)values.data + column, count);
}

/* Sets the zero points of B as it is packed. */
static void load_zeros(const pl_int8_scaling *s, pl_int8_panel *p) {
    const uint8_t *given = s->b_zeros.data;
    words zeros = {0};
    if (given && s->b_zeros.is_shared) zeros += *given * 0x01010101u;
    if (given && !s->b_zeros.is_shared) zeros = load_codes(given + p->column, p->count);
    zeros = to_blocks(zeros ^ flip_of(s->b_dtype));
    FOR_EACH_QUARTER(j) p->zeros[j] = (words)(widen_quarter(zeros, j) - 128);
}

PL_INLINE bool is_any_set(pl_vi mask) {
    return pl_vf_greatest((pl_vf)(mask & (pl_vi)pl_vf_splat(1))) > 0;
}

PL_INLINE pl_vi is_within(pl_vf v, float bound) {
    return (pl_vf)((pl_vi)v & INT32_MAX) <= bound;
}

/* The sum of (a - za)(b - zb) is that of ab, less za times that of (b - zb), less zb times that of
 * a. */
void pl_int8_begin_panel(const pl_gemm *g, int64_t column, int32_t offset,
                         pl_int8_panel *out_panel) {
    const pl_int8_scaling *s = g->int8_scaling;
    pl_int8_panel *p = out_panel;
    p->gemm = g;
    p->column = column;
    p->count = pl_min(CODE_LANES, g->n - column);
    p->zero = unsigned_zero(s->y);
    p->flip = flip_of(s->y.dtype);
    load_zeros(s, p);

    const char *sums = column_sums(g->weights, column);
    const int32_t headroom = (int32_t)pl_max(pl_int8_headroom(g->k), 0);
    const uint32_t a_zero = (uint32_t)unsigned_zero(s->a);
    const bool makes_bytes = s->y.dtype == PLAIT_UINT8 || s->y.dtype == PLAIT_INT8;
    const float unit = makes_bytes ? s->y.scale : 1;
    pl_vi has_zero = {0}, is_unbounded = {0}, lanes = {0};
    _Pragma("GCC unroll 16") for (int i = 0; i < PL_LANES; i++) lanes[i] = i;
    _Pragma("GCC unroll 1") for (int j = 0; j < QUARTERS; j++, column += PL_LANES) {
        int64_t count = g->n - column;
        p->scales[j] = s->a.scale * load_columns(s->b_scales, column, count, 1) / unit;
        p->shifts[j] = load_columns((pl_by_column){g->epilogue.bias}, column, count, 0) / unit;
        /* Quantisers give a channel with tiny weights a bias near the end of 32 bits, where adding
         * a sum could wrap. Such a bias is added as a float instead. */
        pl_vi bias = (pl_vi)load_columns(s->bias, column, count, 0);
        pl_vi is_large = (bias > headroom) | (bias < -headroom);
        p->shifts[j] +=
            pl_vf_select(is_large, __builtin_convertvector(bias, pl_vf) * p->scales[j], (pl_vf){0});
        p->starts[j] = (words)(bias & ~is_large) + p->zeros[j] * (a_zero * (uint32_t)g->k) -
                       (words)pl_vf_load(sums + j * sizeof(words)) * (a_zero - (uint32_t)offset);
        pl_vi exists = lanes + j * PL_LANES < (int32_t)p->count;
        has_zero |= exists & (p->zeros[j] != 0);
        is_unbounded |=
            exists & ~(is_within(p->scales[j], 0.5f) & is_within(p->shifts[j], 0x1p29f));
    }
    p->has_zeros = is_any_set(has_zero);
    p->rounds_early = makes_bytes && !is_any_set(has_zero | is_unbounded);
    p->ends_rounded = !s->addend && !s->table;
}

void pl_int8_finish_rounded(const pl_int8_panel *panel, words *rounded, int64_t row,
                            int64_t height) {
    const pl_int8_scaling *s = panel->gemm->int8_scaling;
    const int64_t step = panel->gemm->c_stride, count = panel->count;
    const int64_t first = row * step + panel->column;
    const uint8_t *table = s->table;
    if (s->addend)
        pl_int8_combine(&(pl_code_vectors){(uint8_t *)rounded, (uint8_t *)rounded,
                                           s->addend + first, CODE_LANES, step, height, count},
                        &s->sum);
    uint8_t *c = (uint8_t *)panel->gemm->c + first;
    for (int64_t i = 0; i < height; i++)
        store_codes(c + i * step, table ? look_up_codes(rounded[i], table) : rounded[i], count);
}

static void finish_codes(const pl_int8_panel *p, panel_row *sums, int64_t row, int64_t height) {
    words *rounded = (words *)sums;
    for (int64_t i = 0; i < height; i++) {
        pl_vf reals[QUARTERS];
        FOR_EACH_QUARTER(j) reals[j] = scale_sums(p, sums[i][j], j);
        rounded[i] = from_blocks(round_quarters(reals, p->zero)) ^ p->flip;
    }
    pl_int8_finish_rounded(p, rounded, row, height);
}

PL_INLINE void finish_words(const pl_int8_panel *p, panel_row *sums, int64_t row, int64_t height,
                            int64_t count, bool are_floats) {
    const int64_t step = p->gemm->c_stride;
    float *c = (float *)p->gemm->c + row * step + p->column;
    for (int64_t i = 0; i < height; i++, c += step) {
        for (int j = 0; j * PL_LANES < count; j++) {
            pl_vf real = __builtin_convertvector((pl_vi)sums[i][j], pl_vf) * p->scales[j];
            pl_vf_store_up_to(c + j * PL_LANES,
                              are_floats ? real + p->shifts[j] : (pl_vf)sums[i][j],
                              count - j * PL_LANES);
        }
    }
}

void pl_int8_finish_rows(const pl_int8_panel *panel, panel_row *sums, int64_t row, int64_t height) {
    const pl_int8_scaling *s = panel->gemm->int8_scaling;
    if (s->y.dtype == PLAIT_FLOAT32 && panel->count == CODE_LANES)
        finish_words(panel, sums, row, height, CODE_LANES, true);
    else if (s->y.dtype == PLAIT_FLOAT32 || s->y.dtype == PLAIT_INT32)
        finish_words(panel, sums, row, height, panel->count, s->y.dtype == PLAIT_FLOAT32);
    else
        finish_codes(panel, sums, row, height);
}

void pl_int8_end_panel(const pl_int8_panel *panel, int64_t row, int64_t height) {
    const pl_gemm *g = panel->gemm;
    if (g->int8_scaling->y.dtype != PLAIT_FLOAT32) return;
    float *c = (float *)g->c + row * g->c_stride + panel->column;
    pl_apply_epilogue(&g->epilogue, PL_EPILOGUE_RESIDUAL,
                      &(pl_result_tile){c, g->c_stride, row, panel->column, height, panel->count});
}
