/* GroupQueryAttention as one step. Each sample's new keys and values go into its caches, which the
 * kernel then reads where they lie. */
#include "ops/contrib/group_query.h"

#include "base/convert.h"
#include "kernels/attention.h"
#include "ops/fused/rows.h"
#include "ops/tensor/move.h"

#include <math.h>
#include <string.h>

/* The copies that a step may hold: of its first three inputs, and these. */
enum { HELD_NEW_KEYS = VALUE + 1, HELD_NEW_VALUES, HELD_BIAS, HELD_SINKS, HELD_COUNT };

typedef struct step {
    pl_run *run;
    /* By input, as [batch, heads, length, size]. New keys and values have their cache's type. */
    pl_tensor heads[3], caches[3];
    pl_tensor result; /* Likewise, in float32. */
    pl_tensor bias, sinks;
    int64_t *starts; /* Each sample's first new position. */
    int64_t *bounds; /* Room for each query's first key, and then for each one's limit. */
    void *scratch;   /* The kernel's. */
    size_t scratch_size;
    pl_tensor held[HELD_COUNT];
} step;

/* One sample. Its tensors are [heads, length, size]. */
typedef struct sample {
    int64_t index;
    int64_t start, end; /* Its positions before this step and after it. */
    int64_t dropped;    /* The position in the first row of `seen`. */
    pl_tensor seen[3];  /* The keys and values to attend to. */
} sample;

static int64_t window_of(const pl_run *c) {
    return pl_attr_int(c->node, "local_window_size", -1);
}

static int64_t end_of(const pl_run *c, int64_t index) {
    return pl_tensor_int(c->in[LAST], index) + 1;
}

/* Lengths */

static int64_t capacity_of(const pl_run *c) {
    const pl_tensor *past = c->in[PAST_KEY];
    if (!past) return c->in[c->in[KEY] ? KEY : QUERY]->dims[1];
    if (pl_cache_slides(c->node)) return past->dims[2];
    return pl_max(past->dims[2], pl_tensor_int(c->in[TOTAL], 0));
}

static plait_status check_sample(pl_run *c, int64_t start, int64_t end) {
    long long capacity = capacity_of(c), added = c->in[c->in[KEY] ? KEY : QUERY]->dims[1];
    if (end < 0 || start > end)
        return pl_run_fail(c, "seqlens_k and query_seqlens must not give a negative length");
    if (!c->in[PAST_KEY] && end > capacity)
        return pl_run_fail(c, "seqlens_k gives %lld positions, but there are %lld keys and no past",
                           (long long)end, capacity);
    if (c->in[PAST_KEY] && !pl_cache_slides(c->node) && start + added > capacity)
        return pl_run_fail(c, "%lld positions from %lld do not fit a cache of %lld", added,
                           (long long)start, capacity);
    if (c->in[BIAS] && end > pl_tensor_int(c->in[TOTAL], 0))
        return pl_run_fail(c, "seqlens_k gives %lld positions, more than attention_bias has",
                           (long long)end);
    return PLAIT_OK;
}

/* A first prompt that is padded on the right is shorter than the query, and starts at 0. */
static plait_status find_starts(step *s) {
    pl_run *c = s->run;
    int64_t batch = c->in[QUERY]->dims[0], length = c->in[QUERY]->dims[1];
    s->starts = pl_run_scratch(c, (size_t)batch, sizeof(int64_t));
    s->bounds = pl_run_scratch(c, (size_t)length, 2 * sizeof(int64_t));
    for (int64_t i = 0; i < batch && !pl_failed(c->env); i++) {
        int64_t added = c->in[QUERY_LENGTHS] ? pl_tensor_int(c->in[QUERY_LENGTHS], i) : length;
        s->starts[i] = pl_max(end_of(c, i) - added, 0);
        check_sample(c, s->starts[i], end_of(c, i));
    }
    return pl_status(c->env);
}

/* Caches */

static void copy_rows(pl_run *c, const pl_tensor *to, int64_t at, const pl_tensor *from,
                      int64_t first, int64_t count) {
    if (count == 0) return;
    pl_tensor target = pl_tensor_slice(to, to->rank - 2, at, count);
    pl_tensor source = pl_tensor_slice(from, from->rank - 2, first, count);
    pl_run_copy(c, &target, &source);
}

/* Finds the memory of a cache, and has it start with what is known to be in it already. Where
 * nothing wants the present and it would only repeat an operand, that operand serves. */
static plait_status open_cache(step *s, int input) {
    pl_run *c = s->run;
    const pl_tensor *past = c->in[pl_past_input(input)], *present = c->out[input];
    pl_tensor *added = &s->heads[input], *cache = &s->caches[input];
    plait_dtype dtype = (past ? past : c->in[QUERY])->dtype;
    if (dtype != added->dtype) {
        pl_tensor *narrow = &s->held[HELD_NEW_KEYS + input - KEY];
        PL_TRY(pl_tensor_dense(c->env, c->workspace, added, dtype, narrow));
        *added = *narrow;
    }
    const pl_tensor *known = past ? past : added;
    int64_t dims[] = {added->dims[0], added->dims[1], capacity_of(c), added->dims[3]};
    if (present)
        *cache = *present;
    else if (!past || (added->dims[2] == 0 && past->dims[2] == dims[2]))
        *cache = *known;
    else
        PL_TRY(pl_run_scratch_tensor(c, dtype, 4, dims, cache));
    copy_rows(c, cache, 0, known, 0, known->dims[2]);
    return PLAIT_OK;
}

/* Rows that neither the past nor this sample fills are zeros. */
static void append(const step *s, sample *one, int input) {
    pl_run *c = s->run;
    pl_tensor added = pl_tensor_select(&s->heads[input], 0, one->index);
    const pl_tensor *cache = &one->seen[input];
    int64_t known = c->in[PAST_KEY]->dims[2], fresh = cache->dims[1] - known;
    if (fresh > 0 && (one->start > known || one->start + added.dims[1] < cache->dims[1])) {
        pl_tensor tail = pl_tensor_slice(cache, 1, known, fresh);
        pl_run_fill(c, &tail, &(float){0});
    }
    copy_rows(c, cache, one->start, &added, 0, added.dims[1]);
}

static int64_t dropped_by(const pl_run *c, int64_t length) {
    int64_t capacity = capacity_of(c);
    return pl_round_up(pl_max(length - capacity, 0), capacity - window_of(c) + 1);
}

static void drop_first_rows(const pl_tensor *cache, int64_t count, int64_t kept) {
    size_t row = (size_t)cache->dims[2] * pl_dtype_size(cache->dtype);
    for (int64_t head = 0; head < cache->dims[0] && kept > 0 && row > 0; head++) {
        char *rows = pl_tensor_select(cache, 0, head).data;
        memmove(rows, rows + (size_t)count * row, (size_t)kept * row);
    }
}

/* A chunk may push out positions that its first queries still see. Those then see a longer copy. */
static plait_status slide(const step *s, sample *one, int input) {
    pl_run *c = s->run;
    pl_tensor added = pl_tensor_select(&s->heads[input], 0, one->index), cache = one->seen[input];
    int64_t count = pl_min(one->end - one->start, added.dims[1]), before = one->end - count;
    int64_t first = dropped_by(c, before), old = before - first;
    int64_t evicted = dropped_by(c, one->end) - first;
    bool is_unseen = first + evicted <= one->start - window_of(c) + 1;
    bool has_plain_rows = cache.strides[1] == cache.dims[2] && cache.strides[2] == 1;
    one->dropped = is_unseen ? first + evicted : first;
    if (evicted == 0 || (is_unseen && has_plain_rows)) {
        if (evicted > 0) drop_first_rows(&cache, evicted, old - evicted);
        copy_rows(c, &cache, old - evicted, &added, 0, count);
        return PLAIT_OK;
    }
    pl_tensor longer;
    int64_t dims[] = {cache.dims[0], old + count, cache.dims[2]};
    PL_TRY(pl_run_scratch_tensor(c, cache.dtype, 3, dims, &longer));
    copy_rows(c, &longer, 0, &cache, 0, old);
    copy_rows(c, &longer, old, &added, 0, count);
    copy_rows(c, &cache, 0, &longer, evicted, old + count - evicted);
    if (!is_unseen) one->seen[input] = longer;
    return PLAIT_OK;
}

/* Attention */

/* An element for each query, which is the same in all heads. */
static pl_tensor by_query(const pl_tensor *queries, int64_t *elements) {
    return (pl_tensor){PLAIT_INT64, 3, elements, .dims = {queries->dims[0], queries->dims[1], 1},
                       .strides = {0, 1, 1}};
}

static void bound_queries(const step *s, const sample *one, pl_attention *a) {
    const pl_tensor *queries = &a->of[PL_ATTENTION_QUERIES];
    int64_t length = queries->dims[1], window = pl_min(window_of(s->run), INT64_MAX / 2);
    bool is_causal = pl_attr_int(s->run->node, "causal", 1) != 0;
    for (int64_t i = 0; i < length; i++) {
        int64_t after = one->start + i + 1;
        s->bounds[i] = window < 0 ? 0 : after - window - one->dropped;
        s->bounds[length + i] = (is_causal ? after : one->end) - one->dropped;
    }
    a->of[PL_ATTENTION_START] = by_query(queries, s->bounds);
    a->of[PL_ATTENTION_LIMIT] = by_query(queries, s->bounds + length);
}

static pl_score_terms terms_of(const pl_node *node, int64_t size) {
    float scale = pl_attr_float(node, "scale", 0), softcap = pl_attr_float(node, "softcap", 0);
    return (pl_score_terms){scale != 0 ? scale : (float)(1 / sqrt((double)size)),
                            softcap > 0 ? softcap : 0};
}

static plait_status attend(step *s, const sample *one) {
    pl_run *c = s->run;
    pl_attention a = {.terms = terms_of(c->node, s->heads[QUERY].dims[3]), .zero_blind = true};
    a.of[PL_ATTENTION_QUERIES] = pl_tensor_select(&s->heads[QUERY], 0, one->index);
    a.of[PL_ATTENTION_RESULT] = pl_tensor_select(&s->result, 0, one->index);
    a.of[PL_ATTENTION_SINK] = s->sinks;
    bound_queries(s, one, &a);
    int64_t keys = pl_min(one->end - one->dropped, one->seen[KEY].dims[1]);
    pl_tensor held[3] = {0};
    for (int i = KEY; i <= VALUE; i++) {
        pl_tensor filled = pl_tensor_slice(&one->seen[i], 1, 0, keys);
        a.of[i] = pl_as_rows(c, &filled, filled.dtype, 3, filled.dims, &held[i]);
    }
    if (c->in[BIAS]) {
        pl_tensor bias = pl_tensor_select(&s->bias, 0, one->index);
        a.of[PL_ATTENTION_MASK] = pl_tensor_slice(&bias, 2, one->dropped, keys);
    }
    size_t size = pl_attention_scratch(c->kernels, c->threads, &a);
    if (size > s->scratch_size) s->scratch = pl_run_scratch(c, s->scratch_size = size, 1);
    if (!pl_failed(c->env)) pl_attention_run(c->kernels, c->threads, &a, s->scratch);
    return pl_release_rows(c, held, PL_COUNT(held));
}

static plait_status run_sample(step *s, int64_t index) {
    pl_run *c = s->run;
    sample one = {index, s->starts[index], end_of(c, index)};
    for (int i = KEY; i <= VALUE; i++) {
        one.seen[i] = pl_tensor_select(&s->caches[i], 0, index);
        if (pl_cache_slides(c->node))
            PL_TRY(slide(s, &one, i));
        else if (c->in[PAST_KEY])
            append(s, &one, i);
    }
    return pl_tensor_count(&s->result) > 0 ? attend(s, &one) : PLAIT_OK;
}

/* The whole batch */

static plait_status view_terms(step *s) {
    static const float no_sink = 0;
    pl_run *c = s->run;
    const int64_t *n = s->heads[QUERY].dims;
    if (c->in[BIAS]) {
        int64_t scores[] = {n[0], n[1], n[2], pl_max(pl_tensor_int(c->in[TOTAL], 0), 0)};
        s->bias = pl_as_rows(c, c->in[BIAS], PLAIT_FLOAT32, 4, scores, &s->held[HELD_BIAS]);
    }
    if (!c->in[SINK] && pl_attr_int(c->node, "smooth_softmax", 0) != 1) return pl_status(c->env);
    pl_tensor sinks = {PLAIT_FLOAT32, 1, (void *)&no_sink};
    if (c->in[SINK])
        sinks = pl_as_rows(c, c->in[SINK], PLAIT_FLOAT32, 1, n + 1, &s->held[HELD_SINKS]);
    s->sinks = (pl_tensor){PLAIT_FLOAT32, 3, sinks.data, .dims = {n[1], n[2], 1},
                           .strides = {sinks.strides[0]}};
    return pl_status(c->env);
}

static plait_status run_batch(step *s) {
    pl_run *c = s->run;
    PL_TRY(find_starts(s));
    PL_TRY(pl_group_query_heads(c, s->starts, s->heads, s->held));
    PL_TRY(view_terms(s));
    const int64_t *n = s->heads[QUERY].dims;
    int64_t dims[] = {n[0], n[2], n[1], s->heads[VALUE].dims[3]};
    pl_tensor result, *y = c->out[0];
    bool is_direct = y && y->dtype == PLAIT_FLOAT32;
    PL_TRY(pl_tensor_describe(c->env, PLAIT_FLOAT32, 4, dims, &result));
    result.data = is_direct ? y->data : pl_run_scratch(c, pl_tensor_bytes(&result), 1);
    s->result = pl_tensor_permute(&result, (int[]){0, 2, 1, 3});
    for (int i = KEY; i <= VALUE && !pl_failed(c->env); i++)
        open_cache(s, i);
    for (int64_t i = 0; i < n[0] && !pl_failed(c->env); i++)
        run_sample(s, i);
    if (y && !is_direct && !pl_failed(c->env))
        pl_convert(y->data, y->dtype, result.data, PLAIT_FLOAT32, pl_tensor_count(y));
    return pl_status(c->env);
}

plait_status pl_run_group_query(pl_run *c) {
    step s = {c};
    run_batch(&s);
    return pl_release_rows(c, s.held, HELD_COUNT);
}
