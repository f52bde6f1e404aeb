/* A span of few queries, as in a decoder's step. Vectors lie along a key, and each key and value
 * is used by all the queries while it is in the first cache. Memory sets the pace, so each load
 * asks for the same part of a later row. */
#include "kernels/vector/attention_span.h"
#include "kernels/vector/panel.h"

#include <float.h>

enum {
    TILE = PL_SPAN_TILE,
    /* In rows. Fewer leave memory's latency showing, and more crowd the first cache. */
    FETCH_AHEAD = 48,
    /* The sums that stay in registers. */
    SCORED_QUERIES = 3,
    SCORED_KEYS = PL_LANES / 2,
    MIXED_QUERIES = 4,
    MIXED_VECTORS = PL_REGISTERS / 8,
};

#define FOR_EACH_SUM(i, j)                                                                         \
    PL_UNROLLED for (int i = 0; i < height; i++) PL_UNROLLED for (int j = 0; j < width; j++)

typedef struct tile {
    const pl_key_span *span;
    int64_t first, count; /* Its keys. */
    int64_t query_stride, mixed_stride;
    float *queries, *scores, *widened;
    float corrections[PL_FEW_QUERIES]; /* What the results so far are to be multiplied by. */
} tile;

PL_INLINE pl_vf load_at(pl_stored_rows rows, int64_t row, int64_t column, plait_dtype dtype) {
    const char *from = rows.data + row * rows.step + column * (dtype == PLAIT_FLOAT32 ? 4 : 2);
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)(FETCH_AHEAD * rows.step)));
    return load_stored(from, dtype);
}

/* The tile's rows: where they lie, if they can be loaded as whole vectors. */
static pl_stored_rows loadable(const tile *t, pl_stored_rows rows) {
    rows = pl_stored_rows_from(rows, t->first);
    if (pl_loads_vectors_of(rows.dtype) && rows.size % PL_LANES == 0) return rows;
    return pl_widen_rows(rows, t->count, t->widened);
}

/* Scores */

/* Every other lane of two vectors, from number `n` on. Shuffles take only lists of constants. */
#define LANES_2(n) (n), (n) + 2
#define LANES_4(n) LANES_2(n), LANES_2((n) + 4)
#define LANES_8(n) LANES_4(n), LANES_4((n) + 8)
#define LANES_16(n) LANES_8(n), LANES_8((n) + 16)
#define LANES_OF(count, n) LANES_##count(n)
#define EVERY_OTHER(count, n) LANES_OF(count, n)
#ifdef __clang__
#define ALTERNATE(a, b, n) __builtin_shufflevector(a, b, EVERY_OTHER(PL_LANES, n))
#else
#define ALTERNATE(a, b, n) __builtin_shuffle(a, b, (pl_vi){EVERY_OTHER(PL_LANES, n)})
#endif

/* The sums of neighbouring lanes: those of `a`, and then those of `b`. */
PL_INLINE pl_vf pair_sums(pl_vf a, pl_vf b) {
    return ALTERNATE(a, b, 0) + ALTERNATE(a, b, 1);
}

/* The products of `height` queries with half a vector of keys. Each is left in two lanes. */
PL_INLINE void score_half(const tile *t, int query, int height, pl_stored_rows keys,
                          plait_dtype dtype, pl_vf *out_pairs) {
    const int width = SCORED_KEYS;
    pl_vf sums[SCORED_QUERIES][SCORED_KEYS];
    FOR_EACH_SUM(i, j) sums[i][j] = (pl_vf){0};
    const float *queries = t->queries + query * t->query_stride;
    for (int64_t d = 0; d < keys.size; d += PL_LANES)
        PL_UNROLLED for (int j = 0; j < width; j++) {
            pl_vf key = load_at(keys, j, d, dtype);
            PL_UNROLLED for (int i = 0; i < height; i++) {
                sums[i][j] =
                    pl_vf_fma(pl_vf_load(queries + i * t->query_stride + d), key, sums[i][j]);
            }
        }
    PL_UNROLLED for (int i = 0; i < height; i++) {
        PL_UNROLLED for (int left = SCORED_KEYS / 2; left > 0; left /= 2) {
            PL_UNROLLED for (int j = 0; j < left; j++) {
                sums[i][j] = pair_sums(sums[i][2 * j], sums[i][2 * j + 1]);
            }
        }
        out_pairs[i] = sums[i][0];
    }
}

PL_INLINE void score_vector(const tile *t, int query, int height, pl_stored_rows keys, int64_t key,
                            plait_dtype dtype) {
    pl_vf halves[2][SCORED_QUERIES];
#pragma GCC unroll 1
    for (int half = 0; half < 2; half++)
        score_half(t, query, height, pl_stored_rows_from(keys, key + half * SCORED_KEYS), dtype,
                   halves[half]);
    for (int i = 0; i < height; i++)
        pl_vf_store(t->scores + (query + i) * TILE + key, pair_sums(halves[0][i], halves[1][i]));
}

PL_INLINE float score_one(const float *query, pl_stored_rows keys, int64_t key, plait_dtype dtype) {
    pl_vf sum = {0};
    for (int64_t d = 0; d < keys.size; d += PL_LANES)
        sum = pl_vf_fma(pl_vf_load(query + d), load_at(keys, key, d, dtype), sum);
    return pl_vf_sum(sum);
}

PL_INLINE void score_stored(const tile *t, pl_stored_rows keys, plait_dtype dtype) {
    int queries = t->span->count;
    int64_t key = 0;
    for (; key + PL_LANES <= t->count; key += PL_LANES)
        for (int i = 0; i < queries; i += SCORED_QUERIES) {
            switch (queries - i) {
            case 1: score_vector(t, i, 1, keys, key, dtype); break;
            case 2: score_vector(t, i, 2, keys, key, dtype); break;
            default: score_vector(t, i, SCORED_QUERIES, keys, key, dtype);
            }
        }
    for (; key < t->count; key++)
        for (int i = 0; i < queries; i++)
            t->scores[i * TILE + key] =
                score_one(t->queries + i * t->query_stride, keys, key, dtype);
}

static void score(const tile *t) {
    pl_stored_rows keys = loadable(t, t->span->keys);
    switch (keys.dtype) {
    case PLAIT_FLOAT16: score_stored(t, keys, PLAIT_FLOAT16); break;
    case PLAIT_BFLOAT16: score_stored(t, keys, PLAIT_BFLOAT16); break;
    default: score_stored(t, keys, PLAIT_FLOAT32);
    }
}

/* Turns a query's scores into terms of its running softmax. */
static void weigh(tile *t, int index) {
    const pl_span_query *query = &t->span->queries[index];
    float *scores = t->scores + index * TILE;
    if (pl_span_has_terms(t->span)) pl_apply_span_terms(scores, t->count, query, t->first);
    for (int64_t key = 0; key < pl_min(query->begin - t->first, t->count); key++)
        scores[key] = -PL_INFINITY;
    for (int64_t key = pl_max(query->end - t->first, 0); key < t->count; key++)
        scores[key] = -PL_INFINITY;

    pl_span_softmax *softmax = &t->span->softmax[index];
    float greatest = pl_row_max(scores, t->count), correction = 1;
    if (greatest > softmax->greatest) {
        correction = pl_vf_exp_negative(pl_vf_splat(softmax->greatest - greatest))[0];
        softmax->greatest = greatest;
    }
    softmax->sum =
        softmax->sum * correction + pl_row_exp(scores, scores, t->count, softmax->greatest);
    t->corrections[index] = correction;
}

/* Values */

/* The part of the results that stays in registers. */
typedef struct patch {
    int query;
    int64_t column;
    pl_stored_rows values;
} patch;

PL_INLINE void mix_patch(const tile *t, patch p, int height, int width, plait_dtype dtype) {
    pl_vf sums[MIXED_QUERIES][MIXED_VECTORS];
    int64_t stride = t->mixed_stride, count = t->count;
    float *mixed = t->span->mixed + p.query * stride + p.column;
    const float *weights = t->scores + p.query * TILE;
    FOR_EACH_SUM(i, j) {
        sums[i][j] = pl_vf_load(mixed + i * stride + j * PL_LANES) * t->corrections[p.query + i];
    }
    for (int64_t key = 0; key < count; key++)
        PL_UNROLLED for (int j = 0; j < width; j++) {
            pl_vf value = load_at(p.values, key, p.column + j * PL_LANES, dtype);
            PL_UNROLLED for (int i = 0; i < height; i++) {
                sums[i][j] = pl_vf_fma(pl_vf_splat(weights[i * TILE + key]), value, sums[i][j]);
            }
        }
    FOR_EACH_SUM(i, j) pl_vf_store(mixed + i * stride + j * PL_LANES, sums[i][j]);
}

PL_INLINE void mix_columns(const tile *t, patch p, int height, plait_dtype dtype) {
    for (; p.column + MIXED_VECTORS * PL_LANES <= p.values.size;
         p.column += MIXED_VECTORS * PL_LANES)
        mix_patch(t, p, height, MIXED_VECTORS, dtype);
    for (; p.column < p.values.size; p.column += PL_LANES)
        mix_patch(t, p, height, 1, dtype);
}

PL_INLINE void mix_stored(const tile *t, pl_stored_rows values, plait_dtype dtype) {
    for (patch p = {.values = values}; p.query < t->span->count; p.query += MIXED_QUERIES) {
        switch (t->span->count - p.query) {
        case 1: mix_columns(t, p, 1, dtype); break;
        case 2: mix_columns(t, p, 2, dtype); break;
        case 3: mix_columns(t, p, 3, dtype); break;
        default: mix_columns(t, p, MIXED_QUERIES, dtype);
        }
    }
}

static void mix(const tile *t) {
    pl_stored_rows values = loadable(t, t->span->values);
    switch (values.dtype) {
    case PLAIT_FLOAT16: mix_stored(t, values, PLAIT_FLOAT16); break;
    case PLAIT_BFLOAT16: mix_stored(t, values, PLAIT_BFLOAT16); break;
    default: mix_stored(t, values, PLAIT_FLOAT32);
    }
}

static void start_query(const tile *t, int index) {
    const pl_key_span *span = t->span;
    const pl_span_query *query = &span->queries[index];
    float *scaled = t->queries + index * t->query_stride;
    pl_widen_rows((pl_stored_rows){query->elements, 0, span->keys.size, PLAIT_FLOAT32}, 1, scaled);
    pl_row_scale(scaled, scaled, span->keys.size, query->terms.scale);
    span->softmax[index] = (pl_span_softmax){-FLT_MAX, 0};
    memset(span->mixed + index * t->mixed_stride, 0, (size_t)t->mixed_stride * sizeof(float));
}

void pl_attend_few(const pl_key_span *span) {
    tile t = {span, .query_stride = pl_span_padded(span->keys.size),
              .mixed_stride = pl_span_padded(span->values.size), .queries = span->scratch};
    t.scores = t.queries + PL_FEW_QUERIES * t.query_stride;
    t.widened = t.scores + PL_FEW_QUERIES * TILE;
    for (int i = 0; i < span->count; i++)
        start_query(&t, i);
    for (t.first = span->begin; t.first < span->end; t.first += TILE) {
        t.count = pl_min(TILE, span->end - t.first);
        score(&t);
        for (int i = 0; i < span->count; i++)
            weigh(&t, i);
        mix(&t);
    }
}
