/* GroupQueryAttention as one step. Each sample's new keys and values go into its caches, which the
 * kernel then reads where they lie. Lengths are on the host, so a device is never waited for. */
#include "ops/contrib/group_query.h"

#include "base/convert.h"
#include "device/attention.h"
#include "device/map.h"
#include "device/transfer.h"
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

/* Whether the keys and values go to their caches as they are turned. All the samples are then
 * attended to together. */
static bool appends_on_device(const pl_run *c) {
    return c->queue && c->in[PAST_KEY] && !pl_cache_slides(c->node);
}

static int64_t samples_at_once(const pl_run *c) {
    return appends_on_device(c) ? c->in[QUERY]->dims[0] : 1;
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
    s->bounds = pl_run_scratch(c, (size_t)(samples_at_once(c) * length), 2 * sizeof(int64_t));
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
    plait_dtype dtype = pl_cache_type(c, input);
    if (dtype != added->dtype && !c->queue) {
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
    if (!c->queue) copy_rows(c, cache, one->start, &added, 0, added.dims[1]);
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
    bool can_move_rows = !c->queue && cache.strides[1] == cache.dims[2] && cache.strides[2] == 1;
    one->dropped = is_unseen ? first + evicted : first;
    if (evicted == 0 || (is_unseen && can_move_rows)) {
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
    const int64_t *n = queries->dims;
    return (pl_tensor){PLAIT_INT64, 4, elements, .dims = {n[0], n[1], n[2], 1},
                       .strides = {n[2], 0, 1, 1}};
}

/* Returns how many keys the samples see. */
static int64_t bound_queries(const step *s, const sample *first, pl_attention *a) {
    const pl_tensor *queries = &a->of[PL_ATTENTION_QUERIES];
    int64_t length = queries->dims[2], window = pl_min(window_of(s->run), INT64_MAX / 2), most = 0;
    int64_t *start = s->bounds, *limit = start + queries->dims[0] * length;
    bool is_causal = pl_attr_int(s->run->node, "causal", 1) != 0;
    a->of[PL_ATTENTION_START] = by_query(queries, start);
    a->of[PL_ATTENTION_LIMIT] = by_query(queries, limit);
    for (int64_t index = first->index; index < first->index + queries->dims[0]; index++) {
        int64_t keys = pl_min(end_of(s->run, index) - first->dropped, first->seen[KEY].dims[1]);
        for (int64_t i = 0; i < length; i++) {
            int64_t after = s->starts[index] + i + 1 - first->dropped;
            *start++ = window < 0 ? 0 : after - window;
            *limit++ = is_causal ? pl_min(after, keys) : keys;
        }
        most = pl_max(most, keys);
    }
    return most;
}

static pl_score_terms terms_of(const pl_node *node, int64_t size) {
    float scale = pl_attr_float(node, "scale", 0), softcap = pl_attr_float(node, "softcap", 0);
    return (pl_score_terms){scale != 0 ? scale : (float)(1 / sqrt((double)size)),
                            softcap > 0 ? softcap : 0};
}

static plait_status attend_on_cpu(step *s, pl_attention *a) {
    pl_run *c = s->run;
    pl_tensor held[3] = {0};
    for (int i = KEY; i <= VALUE; i++)
        a->of[i] = pl_as_rows(c, &a->of[i], a->of[i].dtype, 4, a->of[i].dims, &held[i]);
    size_t size = pl_attention_scratch(c->kernels, c->threads, a);
    if (size > s->scratch_size) s->scratch = pl_run_scratch(c, s->scratch_size = size, 1);
    if (!pl_failed(c->env)) pl_attention_run(c->kernels, c->threads, a, s->scratch);
    return pl_release_rows(c, held, PL_COUNT(held));
}

/* A device reads no key beyond the limits. So their number can be rounded up, and a step is then a
 * replay of the one before it. */
static plait_status attend_on_device(pl_queue *queue, pl_attention *a) {
    enum { KEYS_AT_A_TIME = 256 };
    for (int i = KEY; i <= VALUE; i++) {
        a->of[i] = pl_queue_operand(queue, &a->of[i]);
        a->of[i].dims[2] = pl_round_up(a->of[i].dims[2], KEYS_AT_A_TIME);
    }
    if (!pl_failed(queue->env)) pl_device_attend(queue, a);
    return pl_status(queue->env);
}

/* For as many samples as are taken at once. */
static plait_status attend(step *s, const sample *first) {
    pl_run *c = s->run;
    int64_t count = samples_at_once(c);
    if (pl_tensor_count(&s->result) == 0) return PLAIT_OK;
    pl_attention a = {.terms = terms_of(c->node, s->heads[QUERY].dims[3]), .zero_blind = true};
    a.of[PL_ATTENTION_QUERIES] = pl_tensor_slice(&s->heads[QUERY], 0, first->index, count);
    a.of[PL_ATTENTION_RESULT] = pl_tensor_slice(&s->result, 0, first->index, count);
    if (s->sinks.rank > 0) a.of[PL_ATTENTION_SINK] = pl_tensor_slice(&s->sinks, 0, 0, count);
    int64_t keys = bound_queries(s, first, &a);
    for (int i = KEY; i <= VALUE; i++) {
        pl_tensor seen = count > 1 ? s->caches[i] : pl_tensor_unsqueeze(first->seen[i], 0);
        a.of[i] = pl_tensor_slice(&seen, 2, 0, keys);
    }
    if (c->in[BIAS]) {
        pl_tensor bias = pl_tensor_slice(&s->bias, 0, first->index, count);
        a.of[PL_ATTENTION_MASK] = pl_tensor_slice(&bias, 3, first->dropped, keys);
    }
    return c->queue ? attend_on_device(c->queue, &a) : attend_on_cpu(s, &a);
}

/* Makes its caches ready to be attended to, but for the rows that a device appends. */
static sample open_sample(const step *s, int64_t index) {
    pl_run *c = s->run;
    sample one = {index, s->starts[index], end_of(c, index)};
    for (int i = KEY; i <= VALUE && !pl_failed(c->env); i++) {
        one.seen[i] = pl_tensor_select(&s->caches[i], 0, index);
        if (pl_cache_slides(c->node))
            slide(s, &one, i);
        else if (c->in[PAST_KEY])
            append(s, &one, i);
    }
    return one;
}

/* The whole batch */

static pl_tensor floats_in(step *s, int input, int rank, const int64_t *dims, int held) {
    pl_run *c = s->run;
    if (!c->queue) return pl_as_rows(c, c->in[input], PLAIT_FLOAT32, rank, dims, &s->held[held]);
    pl_tensor floats = *c->in[input];
    if (floats.dtype != PLAIT_FLOAT32) floats = pl_dense_operand(c->queue, &floats, PLAIT_FLOAT32);
    return pl_failed(c->env) ? floats : pl_tensor_broadcast(&floats, rank, dims);
}

static plait_status view_terms(step *s) {
    static const float no_sink = 0;
    pl_run *c = s->run;
    const int64_t *n = s->heads[QUERY].dims;
    if (c->in[BIAS]) {
        int64_t scores[] = {n[0], n[1], n[2], pl_max(pl_tensor_int(c->in[TOTAL], 0), 0)};
        s->bias = floats_in(s, BIAS, 4, scores, HELD_BIAS);
    }
    if (!c->in[SINK] && pl_attr_int(c->node, "smooth_softmax", 0) != 1) return pl_status(c->env);
    pl_tensor sinks = {PLAIT_FLOAT32, 1, (void *)&no_sink};
    if (c->in[SINK]) sinks = floats_in(s, SINK, 1, n + 1, HELD_SINKS);
    s->sinks = (pl_tensor){PLAIT_FLOAT32,
                           4,
                           sinks.data,
                           sinks.buffer,
                           .dims = {n[0], n[1], n[2], 1},
                           .strides = {0, sinks.strides[0]}};
    return pl_status(c->env);
}

static plait_status open_caches(step *s) {
    PL_TRY(open_cache(s, KEY));
    return open_cache(s, VALUE);
}

static plait_status run_together(step *s) {
    pl_run *c = s->run;
    sample first = {0};
    PL_TRY(open_caches(s));
    for (int64_t i = samples_at_once(c); i-- > 0;)
        first = open_sample(s, i);
    PL_TRY(pl_turn_group_heads(c, s->starts, s->caches, s->heads));
    return attend(s, &first);
}

static plait_status run_in_turn(step *s) {
    pl_run *c = s->run;
    PL_TRY(pl_turn_group_heads(c, s->starts, NULL, s->heads));
    PL_TRY(open_caches(s));
    for (int64_t i = 0; i < s->heads[QUERY].dims[0] && !pl_failed(c->env); i++) {
        sample one = open_sample(s, i);
        if (!pl_failed(c->env)) attend(s, &one);
    }
    return pl_status(c->env);
}

static plait_status run_batch(step *s) {
    pl_run *c = s->run;
    PL_TRY(find_starts(s));
    pl_split_group_heads(c, s->heads, s->held);
    PL_TRY(view_terms(s));
    const int64_t *n = s->heads[QUERY].dims;
    int64_t dims[] = {n[0], n[2], n[1], s->heads[VALUE].dims[3]};
    pl_tensor result, *y = c->out[0];
    bool is_direct = y && y->dtype == PLAIT_FLOAT32;
    if (is_direct)
        result = pl_dense_view(y, 4, dims);
    else
        PL_TRY(pl_run_scratch_tensor(c, PLAIT_FLOAT32, 4, dims, &result));
    s->result = pl_tensor_permute(&result, (int[]){0, 2, 1, 3});
    PL_TRY(appends_on_device(c) ? run_together(s) : run_in_turn(s));
    if (!y || is_direct) return PLAIT_OK;
    pl_tensor narrow = pl_dense_view(y, 4, dims);
    if (c->queue)
        pl_device_cast(c->queue, &narrow, &result);
    else
        pl_convert(y->data, y->dtype, result.data, PLAIT_FLOAT32, pl_tensor_count(y));
    return pl_status(c->env);
}

static bool fits_device(pl_dim width, int64_t heads) {
    return pl_dim_is_concrete(width) && heads > 0 && width.n / heads > 0 &&
           width.n / heads <= PL_LARGEST_DEVICE_HEAD;
}

bool pl_group_query_suits(const pl_node *node, const pl_device *device) {
    int64_t queries = pl_min(pl_attr_int(node, "num_heads", 1), INT32_MAX);
    int64_t keys = pl_min(pl_attr_int(node, "kv_num_heads", 1), INT32_MAX);
    pl_dim width = pl_input(node, QUERY)->type.dims[2];
    if (!pl_input(node, KEY)) return fits_device(width, queries + 2 * keys);
    return fits_device(width, queries) && fits_device(pl_input(node, VALUE)->type.dims[2], keys);
}

plait_status pl_run_group_query(pl_run *c) {
    step s = {c};
    run_batch(&s);
    return pl_release_rows(c, s.held, HELD_COUNT);
}
