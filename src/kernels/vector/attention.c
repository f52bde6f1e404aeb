#include "kernels/attention.h"

#include "base/convert.h"
#include "kernels/vector/attention_span.h"
#include "kernels/vector/panel.h"

PL_INLINE pl_vf load_from(const void *row, int64_t at, int64_t left) {
    return pl_vf_load_up_to((const char *)row + at * (int64_t)sizeof(float), left);
}

/* row = row * factor + addend, which may be NULL. Returns the greatest result. */
static float adjust(float *row, int64_t count, float factor, const void *addend) {
    pl_vf most = pl_vf_splat(-PL_INFINITY);
    for (int64_t i = 0; i < count; i += PL_LANES) {
        int64_t left = count - i;
        pl_vf v = pl_vf_load_up_to(row + i, left) * factor;
        if (addend) v += load_from(addend, i, left);
        pl_vf_store_up_to(row + i, v, left);
        most = pl_vf_max(most, left < PL_LANES ? pl_vf_keep_first(v, left, -PL_INFINITY) : v);
    }
    return pl_vf_greatest(most);
}

static void scale(float *row, int64_t count, float factor) {
    pl_row_scale(row, row, count, factor);
}

static void fill(float *restrict row, int64_t count, const pl_score_terms *terms, float filler) {
    const uint8_t *restrict condition = terms->condition;
    bool when = terms->fill_when;
    for (int64_t i = 0; i < count; i++)
        row[i] = (condition[i] != 0) == when ? filler : row[i];
}

/* Applies the terms, and returns the greatest score. Unless it is NULL, `out_capped` gets the
 * hyperbolic tangents, if there is a softcap. */
static float apply_terms(float *scores, int64_t count, const pl_score_terms *terms,
                         float *out_capped) {
    float factor = terms->scale;
    if (terms->softcap != 0) {
        for (int64_t i = 0; i < count; i += PL_LANES) {
            pl_vf t = pl_vf_tanh(load_from(scores, i, count - i) * (factor / terms->softcap));
            pl_vf_store_up_to(scores + i, t, count - i);
            if (out_capped) pl_vf_store_up_to(out_capped + i, t, count - i);
        }
        factor = terms->softcap;
    }
    if (terms->bias || terms->condition) {
        adjust(scores, count, factor, terms->bias);
        factor = 1;
    }
    if (terms->condition) fill(scores, count, terms, terms->fill);
    return adjust(scores, count, factor, terms->mask);
}

PL_INLINE pl_vf with_sums(const float *scores, int64_t at, int64_t left,
                          const pl_score_terms *terms) {
    pl_vf v = pl_vf_load(scores + at) * terms->scale;
    if (terms->bias) v += load_from(terms->bias, at, left);
    if (terms->mask) v += load_from(terms->mask, at, left);
    return v;
}

/* apply_terms() for a scale and sums alone, in one pass. It ends the row with minus infinity, in a
 * whole vector, since a load has to wait long for part of one that has just been stored. */
static float apply_sums(float *scores, int64_t count, pl_score_terms terms) {
    pl_vf most = pl_vf_splat(-PL_INFINITY);
    int64_t i = 0;
    for (; i + PL_LANES <= count; i += PL_LANES) {
        pl_vf v = with_sums(scores, i, PL_LANES, &terms);
        pl_vf_store(scores + i, v);
        most = pl_vf_max(most, v);
    }
    if (i < count) {
        pl_vf v =
            pl_vf_keep_first(with_sums(scores, i, count - i, &terms), count - i, -PL_INFINITY);
        pl_vf_store(scores + i, v);
        most = pl_vf_max(most, v);
    }
    return pl_vf_greatest(most);
}

static pl_softmax_statistics weigh(float *scores, int64_t count, const pl_score_terms *terms) {
    bool only_sums = terms->softcap == 0 && !terms->condition;
    float greatest =
        only_sums ? apply_sums(scores, count, *terms) : apply_terms(scores, count, terms, NULL);
    if (only_sums) count = pl_round_up(count, PL_LANES);
    return (pl_softmax_statistics){greatest, 1 / pl_row_exp(scores, scores, count, greatest)};
}

static void pull_back(float *scores, float *gradients, int64_t count, const pl_score_terms *terms,
                      const pl_query_summary *query, float *out_inner) {
    float capped[PL_KEY_TILE];
    apply_terms(scores, count, terms, capped);
    for (int64_t i = 0; i < count; i += PL_LANES) {
        int64_t left = count - i;
        /* This GEMM may round differently from the forward one, and so pass the greatest score. */
        pl_vf shifted = load_from(scores, i, left) - query->softmax.greatest;
        pl_vf weight = pl_vf_exp_negative(pl_vf_select(shifted > 0, (pl_vf){0}, shifted)) *
                       query->softmax.factor;
        pl_vf inner = weight * (load_from(gradients, i, left) - query->mean);
        pl_vf slope = pl_vf_splat(terms->scale);
        if (terms->softcap != 0)
            slope *= 1 - load_from(capped, i, left) * load_from(capped, i, left);
        pl_vf_store_up_to(scores + i, weight, left);
        pl_vf_store_up_to(gradients + i, inner * slope, left);
        if (out_inner) pl_vf_store_up_to(out_inner + i, inner, left);
    }
    if (terms->condition) fill(gradients, count, terms, 0);
}

static float dot(const void *x, const void *y, int64_t count) {
    pl_vf sum = {0};
    for (int64_t i = 0; i < count; i += PL_LANES)
        sum = pl_vf_fma(load_from(x, i, count - i), load_from(y, i, count - i), sum);
    return pl_vf_sum(sum);
}

/* A mask shuts a key out with SHUT or less. That is sure to leave the key no weight only beside one
 * whose term is above OPEN. */
static const float SHUT = -1e38f, OPEN = -1e30f;

PL_INLINE bool shuts_vector(const void *mask, int64_t at) {
    pl_vi is_shut = load_from(mask, at, PL_LANES) <= SHUT;
    return !(pl_vf_greatest(pl_vf_select(is_shut, (pl_vf){0}, pl_vf_splat(1))) > 0);
}

static int64_t unmasked(const void *mask, int64_t count) {
    int64_t left = count;
    while (left >= PL_LANES && shuts_vector(mask, left - PL_LANES))
        left -= PL_LANES;
    while (left > 0 && load_from(mask, left - 1, 1)[0] <= SHUT)
        left--;
    return left > 0 && load_from(mask, left - 1, 1)[0] > OPEN ? left : count;
}

static int64_t masked(const void *mask, int64_t count) {
    if (!(load_from(mask, count - 1, 1)[0] > OPEN)) return 0;
    int64_t first = 0;
    while (first + PL_LANES <= count && shuts_vector(mask, first))
        first += PL_LANES;
    while (load_from(mask, first, 1)[0] <= SHUT)
        first++;
    return first;
}

static void blend(float *y, int64_t size, const float *rows, int64_t stride, const float *weights,
                  int64_t count) {
    for (int64_t d = 0; d < size; d += PL_LANES) {
        pl_vf sum = {0};
        for (int64_t i = 0; i < count; i++)
            sum =
                pl_vf_fma(pl_vf_splat(weights[i]), load_from(rows + i * stride, d, size - d), sum);
        pl_vf_store_up_to(y + d, sum, size - d);
    }
}

void pl_apply_span_terms(float *scores, int64_t count, const pl_span_query *query, int64_t key) {
    pl_score_terms terms = query->terms;
    terms.scale = 1;
    if (terms.bias) terms.bias = (const char *)terms.bias + key * (int64_t)sizeof(float);
    if (terms.condition) terms.condition += key;
    if (terms.mask) terms.mask = (const char *)terms.mask + key * (int64_t)sizeof(float);
    apply_terms(scores, count, &terms, NULL);
}

pl_stored_rows pl_widen_rows(pl_stored_rows rows, int64_t count, float *to) {
    int64_t padded = pl_span_padded(rows.size), element = (int64_t)pl_dtype_size(rows.dtype);
    int64_t whole = pl_loads_vectors_of(rows.dtype) ? rows.size / PL_LANES * PL_LANES : 0;
    for (int64_t i = 0; i < count; i++) {
        const char *from = rows.data + i * rows.step;
        float *row = to + i * padded;
        for (int64_t d = 0; d < whole; d += PL_LANES)
            pl_vf_store(row + d, load_stored(from + d * element, rows.dtype));
        if (whole == padded) continue;
        pl_convert(row + whole, PLAIT_FLOAT32, from + whole * element, rows.dtype,
                   rows.size - whole);
        memset(row + rows.size, 0, (size_t)(padded - rows.size) * sizeof(float));
    }
    return (pl_stored_rows){(const char *)to, padded * (int64_t)sizeof(float), padded,
                            PLAIT_FLOAT32};
}

static void rotate(float *y, const void *x, const void *cos, const void *sin, int64_t half) {
    for (int64_t i = 0, j = half; i < half; i += PL_LANES, j += PL_LANES) {
        int64_t left = half - i;
        pl_vf first = load_from(x, i, left), second = load_from(x, j, left);
        pl_vf_store_up_to(y + i, first * load_from(cos, i, left) - second * load_from(sin, i, left),
                          left);
        pl_vf_store_up_to(y + j, second * load_from(cos, j, left) + first * load_from(sin, j, left),
                          left);
    }
}

const struct pl_attention_kernels PL_FOR_ISA(pl_attention_kernels) = {
    .few_queries = PL_FEW_QUERIES,
    .span_queries = PL_MANY_VECTORS * PL_LANES,
    .attend_few = pl_attend_few,
    .attend_many = pl_attend_many,
    .blend = blend,
    .weigh = weigh,
    .pull_back = pull_back,
    .unmasked = unmasked,
    .masked = masked,
    .dot = dot,
    .scale = scale,
    .rotate = rotate,
};
