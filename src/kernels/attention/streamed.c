/* Cuts attention into spans, and joins their results. The cuts depend only on the tensors, so the
 * number of threads changes no bit.
 *
 * The heads of a group take turns among the queries of a block, so that each key is read once for
 * all of them, and a causal block covers few positions. */
#include "kernels/attention/head.h"
#include "kernels/attention/span.h"

#include <math.h>

enum {
    /* Keys are cut up until there are this many pieces of work for the threads. */
    ENOUGH_SPANS = 32,
    /* A shorter span would not repay starting its streams and joining its result. */
    LEAST_SPAN = PL_SPAN_TILE,
};

typedef struct job {
    const pl_kernels *kernels;
    const pl_attention *attention;
    pl_attention_sizes sizes;
    int64_t height, blocks_in_group, blocks;
    int64_t spans, most_spans; /* Of each block: now, and with any number of keys. */
    int64_t result_floats, worker_floats;
    float *workers, *results;
} job;

/* Where a query's result goes, and what it needs besides its spans. */
typedef struct outlet {
    float *result;
    pl_softmax_statistics *statistics;
    float sink;
    bool is_masked;
} outlet;

typedef struct block {
    int count;
    pl_span_query queries[PL_SPAN_QUERIES];
    outlet outlets[PL_SPAN_QUERIES];
    pl_stored_rows keys, values;
    int64_t begin, end; /* Of the keys that any of its queries sees. */
} block;

static int64_t mixed_floats(const job *j) {
    return j->height * pl_span_padded(j->sizes.value_size);
}

static job plan_job(const pl_kernels *kernels, const pl_attention *attention) {
    job j = {kernels, attention, pl_sizes_of_attention(attention)};
    const pl_attention_sizes *n = &j.sizes;
    j.height = pl_min(n->queries * n->group, kernels->attention->span_queries);
    j.blocks_in_group = pl_ceil_div(n->queries * n->group, j.height);
    j.blocks = n->heads / n->group * j.blocks_in_group;
    j.most_spans = pl_ceil_div(ENOUGH_SPANS, j.blocks);
    j.spans = pl_clamp(n->keys / LEAST_SPAN, 1, j.most_spans);
    j.result_floats = mixed_floats(&j) + pl_whole_lines(2 * j.height);
    j.worker_floats = j.result_floats + pl_span_scratch(n->key_size, n->value_size);
    return j;
}

/* Blocks */

static pl_stored_rows stored_rows(const pl_head *head, int input) {
    const pl_tensor *tensor = &head->attention->of[input];
    const pl_head_rows *rows = &head->of[input];
    return (pl_stored_rows){rows->data, rows->row_stride * rows->element_size,
                            tensor->dims[tensor->rank - 1], tensor->dtype};
}

static void describe_query(const pl_head *head, int64_t query, block *b, int row) {
    const pl_head_rows *of = head->of;
    pl_span_query *q = &b->queries[row];
    *q = (pl_span_query){pl_head_element(&of[PL_ATTENTION_QUERIES], query, 0),
                         pl_terms_at(head, query, 0), pl_window_start(head, query),
                         pl_visible_keys(head, query)};
    if (q->begin < q->end) {
        if (pl_mask_decides(head))
            q->begin += head->kernels->attention->masked(
                pl_head_element(&of[PL_ATTENTION_MASK], query, q->begin), q->end - q->begin);
        b->begin = pl_min(b->begin, q->begin);
        b->end = pl_max(b->end, q->end);
    }
    outlet *out = &b->outlets[row];
    *out = (outlet){pl_head_element(&of[PL_ATTENTION_RESULT], query, 0),
                    pl_head_element(&of[PL_ATTENTION_STATISTICS], query, 0), -INFINITY,
                    pl_query_is_masked(head, query)};
    const void *sink = pl_head_element(&of[PL_ATTENTION_SINK], query, 0);
    if (sink) memcpy(&out->sink, sink, sizeof out->sink);
}

static void describe_block(const job *j, int64_t index, block *b) {
    int64_t group = j->sizes.group, first_head = index / j->blocks_in_group * group;
    int64_t first = index % j->blocks_in_group * j->height;
    b->count = (int)pl_min(j->height, j->sizes.queries * group - first);
    b->begin = j->sizes.keys;
    b->end = 0;
    for (int turn = 0; turn < b->count && turn < group; turn++) {
        pl_head head =
            pl_head_at(j->kernels, j->attention, &j->sizes, first_head + (first + turn) % group);
        b->keys = stored_rows(&head, PL_ATTENTION_KEYS);
        b->values = stored_rows(&head, PL_ATTENTION_VALUES);
        for (int64_t row = turn, query = (first + turn) / group; row < b->count; row += group)
            describe_query(&head, query++, b, (int)row);
    }
    b->begin = pl_min(b->begin, b->end);
}

/* Results. Those of a span are the mixed values of all its queries, and then their softmaxes. */

static pl_span_softmax *softmaxes_in(const job *j, float *results) {
    return (pl_span_softmax *)(void *)(results + mixed_floats(j));
}

static float relative_weight(float score, float greatest) {
    return score == greatest ? 1 : score == -INFINITY ? 0 : expf(score - greatest);
}

static void join_query(const job *j, const outlet *out, float *results, int row) {
    float greatest = out->sink, weights[ENOUGH_SPANS];
    for (int i = 0; i < j->spans; i++) {
        float own = softmaxes_in(j, results + i * j->result_floats)[row].greatest;
        if (own > greatest) greatest = own;
    }
    float sum = relative_weight(out->sink, greatest);
    for (int i = 0; i < j->spans; i++) {
        pl_span_softmax part = softmaxes_in(j, results + i * j->result_floats)[row];
        weights[i] = relative_weight(part.greatest, greatest);
        sum += weights[i] * part.sum;
    }
    const pl_attention *a = j->attention;
    bool is_zero = !(sum > 0) && (a->zero_nan || out->is_masked || (a->zero_blind && sum == 0));
    float factor = is_zero ? 0 : 1 / sum;
    for (int i = 0; i < j->spans; i++)
        weights[i] *= factor;
    int64_t size = j->sizes.value_size;
    j->kernels->attention->blend(out->result, size, results + row * pl_span_padded(size),
                                 j->result_floats, weights, is_zero ? 0 : j->spans);
    if (out->statistics) *out->statistics = (pl_softmax_statistics){greatest, factor};
}

static void join_block(const job *j, const block *b, float *results) {
    for (int row = 0; row < b->count; row++)
        join_query(j, &b->outlets[row], results, row);
}

static void join_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    block b;
    for (int64_t index = begin; index < end; index++) {
        describe_block(j, index, &b);
        join_block(j, &b, j->results + index * j->spans * j->result_floats);
    }
}

/* Spans */

static void attend_span(const job *j, const block *b, int64_t index, float *scratch,
                        float *results) {
    int64_t length = pl_round_up(pl_ceil_div(b->end - b->begin, j->spans), PL_SPAN_PADDING);
    length = pl_max(length, LEAST_SPAN);
    int64_t begin = pl_min(b->begin + index * length, b->end);
    pl_key_span span = {b->queries, b->count,
                        b->keys,    b->values,
                        begin,      pl_min(begin + length, b->end),
                        scratch,    softmaxes_in(j, results),
                        results};
    const struct pl_attention_kernels *kernels = j->kernels->attention;
    (b->count <= kernels->few_queries ? kernels->attend_few : kernels->attend_many)(&span);
}

static void attend_spans(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    float *own = j->workers + worker * j->worker_floats;
    block b;
    for (int64_t item = begin; item < end; item++) {
        if (item == begin || item % j->spans == 0) describe_block(j, item / j->spans, &b);
        float *results = j->spans == 1 ? own : j->results + item * j->result_floats;
        attend_span(j, &b, item % j->spans, own + j->result_floats, results);
        if (j->spans == 1) join_block(j, &b, results);
    }
}

/* It does not depend on the number of keys, so a cache that grows never needs more. */
size_t pl_streamed_attention_scratch(const pl_kernels *kernels, const pl_threads *threads,
                                     const pl_attention *attention) {
    job j = plan_job(kernels, attention);
    int64_t results = j.most_spans > 1 ? j.blocks * j.most_spans * j.result_floats : 0;
    return (size_t)(j.worker_floats * pl_threads_count(threads) + results) * sizeof(float);
}

void pl_streamed_attention_run(const pl_kernels *kernels, pl_threads *threads,
                               const pl_attention *attention, void *scratch) {
    job j = plan_job(kernels, attention);
    j.workers = scratch;
    j.results = j.workers + j.worker_floats * pl_threads_count(threads);
    const pl_attention_sizes *n = &j.sizes;
    /* Fetching a key costs about as much as its products with eight queries. */
    double cost = (double)(j.height + 8) * (double)n->keys / (double)j.spans *
                  (double)(n->key_size + n->value_size + 32) / (2.0 * kernels->lanes);
    pl_parallel(threads, j.blocks * j.spans, cost + 500, attend_spans, &j);
    if (j.spans > 1)
        pl_parallel(threads, j.blocks, 40.0 * (double)(j.height * j.spans), join_blocks, &j);
}
