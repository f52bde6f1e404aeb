/* A span of many queries, as in a prompt. Each query has a lane, so the softmax never works across
 * lanes, and both products take single elements of keys and values, which need no packing.
 *
 * The queries, scores and results are therefore held transposed, in lines of LINE_FLOATS. */
#include "kernels/vector/attention_span.h"

#include <float.h>

enum {
    VECTORS = PL_MANY_VECTORS,
    LINE_FLOATS = VECTORS * PL_LANES,
    HEIGHT = 6, /* The lines of a product that stay in registers. */
    TILE = PL_SPAN_TILE,
};

typedef struct tile {
    const pl_key_span *span;
    int vectors;                      /* Of a line, that hold queries. */
    int64_t first, count;             /* Its keys. */
    int64_t common_begin, common_end; /* The keys that all the queries see. */
    float *queries, *scores, *mixed;  /* With a line for each feature, key and feature. */
    float *rows, *widened;
    pl_vf greatest[VECTORS], sums[VECTORS], corrections[VECTORS];
} tile;

/* Products */

/* Rows that are still to be asked for from memory. They need not exist. */
typedef struct fetcher {
    uintptr_t next, step, bytes;
} fetcher;

PL_INLINE fetcher fetcher_at(pl_stored_rows rows, int64_t first) {
    uintptr_t element = rows.dtype == PLAIT_FLOAT32 ? sizeof(float) : sizeof(uint16_t);
    return (fetcher){(uintptr_t)rows.data + (uintptr_t)(first * rows.step), (uintptr_t)rows.step,
                     (uintptr_t)rows.size * element};
}

PL_INLINE void fetch_rows(fetcher *f, int64_t count) {
    enum { CACHE_LINE = 64 };
    for (; count > 0; count--, f->next += f->step)
        for (uintptr_t at = 0; at < f->bytes; at += CACHE_LINE)
            __builtin_prefetch((const void *)(f->next + at), 0, 2);
}

/* Line i of C is the sum over k of A[i, k] times line k of B; plus itself times `keep`, if given.
 */
typedef struct product {
    const char *a;
    int64_t a_line_step, a_depth_step; /* In bytes. */
    const float *b;
    float *c;
    int64_t lines, depth;
    const pl_vf *keep;
    fetcher next; /* The rows that the next tile will take in place of A's. */
} product;

#define FOR_EACH_SUM(i, j)                                                                         \
    PL_UNROLLED for (int i = 0; i < height; i++) PL_UNROLLED for (int j = 0; j < vectors; j++)

PL_INLINE void multiply_lines(const product *p, int64_t line, int height, int vectors) {
    pl_vf sums[HEIGHT][VECTORS];
    float *c = p->c + line * LINE_FLOATS;
    FOR_EACH_SUM(i, j) sums[i][j] = (pl_vf){0};
    if (p->keep)
        FOR_EACH_SUM(i, j) sums[i][j] = pl_vf_load(c + i * LINE_FLOATS + j * PL_LANES) * p->keep[j];
    int64_t line_step = p->a_line_step, depth_step = p->a_depth_step;
    const char *a = p->a + line * line_step;
    const float *b = p->b;
    for (int64_t k = 0, depth = p->depth; k < depth; k++) {
        FOR_EACH_SUM(i, j) {
            float element;
            memcpy(&element, a + i * line_step + k * depth_step, sizeof element);
            sums[i][j] = pl_vf_fma(pl_vf_splat(element),
                                   pl_vf_load(b + k * LINE_FLOATS + j * PL_LANES), sums[i][j]);
        }
    }
    FOR_EACH_SUM(i, j) pl_vf_store(c + i * LINE_FLOATS + j * PL_LANES, sums[i][j]);
}

PL_INLINE void multiply_vectors(product *p, int vectors) {
    int64_t line = 0, share = p->lines < HEIGHT ? 0 : pl_ceil_div(TILE, p->lines / HEIGHT);
    for (; line + HEIGHT <= p->lines; line += HEIGHT) {
        fetch_rows(&p->next, share);
        multiply_lines(p, line, HEIGHT, vectors);
    }
    for (; line + 2 <= p->lines; line += 2)
        multiply_lines(p, line, 2, vectors);
    if (line < p->lines) multiply_lines(p, line, 1, vectors);
}

static void multiply(const tile *t, product *p) {
    if (t->first + TILE >= t->span->end) p->next.bytes = 0;
    if (t->vectors == 1)
        multiply_vectors(p, 1);
    else if (t->vectors == VECTORS)
        multiply_vectors(p, VECTORS);
    else if (t->vectors == 2)
        multiply_vectors(p, 2);
    else
        multiply_vectors(p, VECTORS - 1);
}

static pl_stored_rows as_floats(const tile *t, pl_stored_rows rows) {
    rows = pl_stored_rows_from(rows, t->first);
    return rows.dtype == PLAIT_FLOAT32 ? rows : pl_widen_rows(rows, t->count, t->widened);
}

static void score(const tile *t) {
    pl_stored_rows keys = as_floats(t, t->span->keys);
    multiply(t, &(product){keys.data, keys.step, sizeof(float), t->queries, t->scores, t->count,
                           t->span->keys.size, .next = fetcher_at(t->span->keys, t->first + TILE)});
}

static void mix(const tile *t) {
    pl_stored_rows values = as_floats(t, t->span->values);
    multiply(t, &(product){values.data, sizeof(float), values.step, t->scores, t->mixed,
                           t->span->values.size, t->count, t->corrections,
                           fetcher_at(t->span->values, t->first + TILE)});
}

/* Transposing */

/* Transposes a square of PL_LANES, of which only the first `kept` rows are stored. */
static void transpose_square(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                             int64_t kept) {
    pl_vf square[PL_LANES];
    for (int i = 0; i < PL_LANES; i++)
        square[i] = pl_vf_load(from + i * from_stride);
    pl_vf_transpose(square);
    for (int i = 0; i < PL_LANES; i++)
        if (i < kept) pl_vf_store(to + i * to_stride, square[i]);
}

static void start_queries(const tile *t) {
    const pl_key_span *span = t->span;
    for (int first = 0; first < span->count; first += PL_LANES)
        for (int64_t d = 0; d < span->keys.size; d += PL_LANES) {
            pl_vf square[PL_LANES];
            for (int i = 0; i < PL_LANES; i++) {
                const pl_span_query *query = &span->queries[pl_min(first + i, span->count - 1)];
                const char *from = (const char *)query->elements + d * (int64_t)sizeof(float);
                square[i] = pl_vf_load_up_to(from, span->keys.size - d) * query->terms.scale;
            }
            pl_vf_transpose(square);
            for (int i = 0; i < PL_LANES; i++)
                pl_vf_store(t->queries + (d + i) * LINE_FLOATS + first, square[i]);
        }
}

static void finish(const tile *t) {
    const pl_key_span *span = t->span;
    int64_t stride = pl_span_padded(span->values.size);
    for (int first = 0; first < span->count; first += PL_LANES)
        for (int64_t d = 0; d < span->values.size; d += PL_LANES)
            transpose_square(span->mixed + first * stride + d, stride,
                             t->mixed + d * LINE_FLOATS + first, LINE_FLOATS, span->count - first);
    for (int i = 0; i < span->count; i++)
        span->softmax[i] = (pl_span_softmax){t->greatest[i / PL_LANES][i % PL_LANES],
                                             t->sums[i / PL_LANES][i % PL_LANES]};
}

/* The softmax */

/* The commonest term is a mask alone. Turning that takes half the work of turning the scores. */
static void add_mask(const tile *t) {
    const pl_key_span *span = t->span;
    for (int first = 0; first < span->count; first += PL_LANES)
        for (int64_t key = 0; key < t->count; key += PL_LANES) {
            pl_vf square[PL_LANES];
            for (int i = 0; i < PL_LANES; i++) {
                const char *mask = span->queries[pl_min(first + i, span->count - 1)].terms.mask;
                square[i] = pl_vf_load_up_to(mask + (t->first + key) * (int64_t)sizeof(float),
                                             t->count - key);
            }
            pl_vf_transpose(square);
            float *scores = t->scores + key * LINE_FLOATS + first;
            for (int i = 0; i < PL_LANES; i++, scores += LINE_FLOATS)
                pl_vf_store(scores, pl_vf_load(scores) + square[i]);
        }
}

/* Masks and biases lie along the keys, so the scores are turned to meet them. */
static void apply_terms(const tile *t) {
    int64_t padded = pl_round_up(t->count, PL_LANES);
    memset(t->scores + t->count * LINE_FLOATS, 0,
           (size_t)(padded - t->count) * LINE_FLOATS * sizeof(float));
    const pl_score_terms *terms = &t->span->queries[0].terms;
    if (terms->softcap == 0 && !terms->bias && !terms->condition) {
        add_mask(t);
        return;
    }
    for (int first = 0; first < t->span->count; first += PL_LANES) {
        float *lanes = t->scores + first;
        for (int64_t key = 0; key < padded; key += PL_LANES)
            transpose_square(t->rows + key, TILE, lanes + key * LINE_FLOATS, LINE_FLOATS, PL_LANES);
        for (int i = 0; i < PL_LANES && first + i < t->span->count; i++)
            pl_apply_span_terms(t->rows + i * TILE, t->count, &t->span->queries[first + i],
                                t->first);
        for (int64_t key = 0; key < padded; key += PL_LANES)
            transpose_square(lanes + key * LINE_FLOATS, LINE_FLOATS, t->rows + key, TILE, PL_LANES);
    }
}

static void hide_unseen(const tile *t, int vector) {
    pl_vi begin, end;
    for (int i = 0; i < PL_LANES; i++) {
        const pl_span_query *query =
            &t->span->queries[pl_min(vector * PL_LANES + i, t->span->count - 1)];
        begin[i] = (int32_t)pl_clamp(query->begin - t->first, 0, TILE);
        end[i] = (int32_t)pl_clamp(query->end - t->first, 0, TILE);
    }
    float *scores = t->scores + vector * PL_LANES;
    for (int32_t key = 0; key < t->count; key++, scores += LINE_FLOATS)
        pl_vf_store(scores, pl_vf_select((begin <= key) & (end > key), pl_vf_load(scores),
                                         pl_vf_splat(-PL_INFINITY)));
}

/* Turns a vector of queries' scores into terms of their running softmaxes. */
static void weigh(tile *t, int vector) {
    if (t->first < t->common_begin || t->first + t->count > t->common_end) hide_unseen(t, vector);
    float *scores = t->scores + vector * PL_LANES;
    int64_t count = t->count;
    pl_vf before = t->greatest[vector], even = before, odd = before, sum = {0};
    for (int64_t key = 0; key < count; key += 2) {
        even = pl_vf_max(pl_vf_load(scores + key * LINE_FLOATS), even);
        odd = pl_vf_max(pl_vf_load(scores + pl_min(key + 1, count - 1) * LINE_FLOATS), odd);
    }
    pl_vf greatest = t->greatest[vector] = pl_vf_max(even, odd);
    for (int64_t key = 0; key < count; key++) {
        pl_vf term = pl_vf_exp_negative(pl_vf_load(scores + key * LINE_FLOATS) - greatest);
        pl_vf_store(scores + key * LINE_FLOATS, term);
        sum += term;
    }
    t->corrections[vector] = pl_vf_exp_negative(before - greatest);
    t->sums[vector] = pl_vf_fma(t->sums[vector], t->corrections[vector], sum);
}

static void start(tile *t) {
    const pl_key_span *span = t->span;
    int64_t mixed_floats = pl_span_padded(span->values.size) * LINE_FLOATS;
    t->vectors = (span->count + PL_LANES - 1) / PL_LANES;
    t->queries = span->scratch;
    t->mixed = t->queries + pl_span_padded(span->keys.size) * LINE_FLOATS;
    t->scores = t->mixed + mixed_floats;
    t->rows = t->scores + TILE * LINE_FLOATS;
    t->widened = t->rows + TILE * PL_LANES;
    memset(t->mixed, 0, (size_t)mixed_floats * sizeof(float));
    for (int j = 0; j < VECTORS; j++)
        t->greatest[j] = pl_vf_splat(-FLT_MAX);
    t->common_end = span->end;
    for (int i = 0; i < span->count; i++) {
        t->common_begin = pl_max(t->common_begin, span->queries[i].begin);
        t->common_end = pl_min(t->common_end, span->queries[i].end);
    }
    start_queries(t);
}

void pl_attend_many(const pl_key_span *span) {
    tile t = {span};
    start(&t);
    for (t.first = span->begin; t.first < span->end; t.first += TILE) {
        t.count = pl_min(TILE, span->end - t.first);
        score(&t);
        if (pl_span_has_terms(span)) apply_terms(&t);
        for (int j = 0; j < t.vectors; j++)
            weigh(&t, j);
        mix(&t);
    }
    finish(&t);
}
