/* The gradient of attention. The weights W are computed again from the statistics, for one tile of
 * queries and keys at a time. With dY the gradient of the result Y:
 *
 *   dV += W' dY      dS = W (dY V' - sum(dY Y))      dQ += dS K      dK += dS' Q
 *
 * Each sum takes its tiles in ascending order, whichever way the work is shared out. */
#include "kernels/attention/head.h"

#include <math.h>
#include <string.h>

/* A multiple of every micro-kernel's height. */
enum { QUERY_TILE = 96 };

typedef struct job {
    const pl_kernels *kernels;
    const pl_attention_gradient *gradient;
    pl_attention_sizes sizes;
    int64_t score_stride;
    /* Within a thread's scratch memory, which starts with the weights. */
    int64_t gradients_at, keys_at, transposed_keys_at, transposed_values_at, worker_floats;
    int64_t bands; /* How many parts each head's queries are cut into, when heads are few. */
    float *scratch;
    pl_query_summary *summaries; /* [head, query] */
} job;

/* A range of one head's queries against a range of its keys. Gradients that are not to be computed
 * here are absent. */
typedef struct sweep {
    const job *job;
    pl_head head;
    const pl_query_summary *summaries;
    pl_head_rows dy, dq, dk, dv, ds;
    int64_t query, query_end, key, key_end;
    float *own;
} sweep;

typedef struct tile {
    int64_t query, height, key, width;
} tile;

static job plan_job(const pl_kernels *kernels, const pl_attention_gradient *gradient) {
    job j = {kernels, gradient, pl_sizes_of_attention(&gradient->forward)};
    const pl_attention_sizes *n = &j.sizes;
    int64_t width = pl_min(n->keys, PL_KEY_TILE);
    j.score_stride = pl_score_stride(kernels, width);
    j.gradients_at = pl_whole_lines(pl_min(n->queries, QUERY_TILE) * j.score_stride);
    j.keys_at = 2 * j.gradients_at;
    j.transposed_keys_at =
        j.keys_at + pl_whole_lines(pl_gemm_packed_count(kernels, width, n->key_size));
    j.transposed_values_at =
        j.transposed_keys_at + pl_whole_lines(pl_gemm_packed_count(kernels, n->key_size, width));
    j.worker_floats = j.transposed_values_at +
                      pl_whole_lines(pl_gemm_packed_count(kernels, n->value_size, width));
    return j;
}

/* Summaries */

static bool is_zeros(const void *row, int64_t count) {
    float element = 0;
    for (int64_t i = 0; i < count && element == 0; i++)
        memcpy(&element, (const char *)row + i * (int64_t)sizeof element, sizeof element);
    return element == 0;
}

static pl_query_summary summarise(const job *j, const pl_head *head, const void *dy,
                                  int64_t query) {
    const void *y = pl_head_element(&head->of[PL_ATTENTION_RESULT], query, 0);
    pl_query_summary summary = {.mean = j->kernels->attention->dot(dy, y, j->sizes.value_size)};
    memcpy(&summary.softmax, pl_head_element(&head->of[PL_ATTENTION_STATISTICS], query, 0),
           sizeof summary.softmax);
    bool is_discarded = isnan(summary.mean) && is_zeros(dy, j->sizes.value_size);
    if (summary.softmax.factor != 0 && !is_discarded)
        summary.visible = pl_visible_keys(head, query);
    return summary;
}

static void summarise_heads(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t index = begin; index < end; index++) {
        pl_head head = pl_head_at(j->kernels, &j->gradient->forward, &j->sizes, index);
        pl_head_rows dy = pl_rows_of_head(&j->gradient->of_result, index);
        for (int64_t query = 0; query < j->sizes.queries; query++)
            j->summaries[index * j->sizes.queries + query] =
                summarise(j, &head, pl_head_element(&dy, query, 0), query);
    }
}

/* Tiles */

static void pack_keys(const sweep *s, int64_t key, int64_t width) {
    const job *j = s->job;
    pl_matrix keys = pl_head_matrix(&s->head.of[PL_ATTENTION_KEYS], key);
    pl_matrix values = pl_head_matrix(&s->head.of[PL_ATTENTION_VALUES], key);
    if (s->dq.data)
        pl_gemm_pack(j->kernels, NULL, keys, width, j->sizes.key_size, s->own + j->keys_at);
    pl_gemm_pack(j->kernels, NULL, pl_matrix_transposed(keys), j->sizes.key_size, width,
                 s->own + j->transposed_keys_at);
    pl_gemm_pack(j->kernels, NULL, pl_matrix_transposed(values), j->sizes.value_size, width,
                 s->own + j->transposed_values_at);
}

/* Leaves the tile's weights and the gradients of its scores in scratch memory. */
static void weigh_tile(const sweep *s, tile t) {
    const job *j = s->job;
    float *weights = s->own, *gradients = s->own + j->gradients_at;
    pl_gemm_run(j->kernels, NULL,
                &(pl_gemm){t.height, t.width, j->sizes.key_size,
                           pl_head_matrix(&s->head.of[PL_ATTENTION_QUERIES], t.query),
                           .packed_b = s->own + j->transposed_keys_at, weights, j->score_stride});
    pl_gemm_run(j->kernels, NULL,
                &(pl_gemm){t.height, t.width, j->sizes.value_size, pl_head_matrix(&s->dy, t.query),
                           .packed_b = s->own + j->transposed_values_at, gradients,
                           j->score_stride});
    for (int64_t query = t.query; query < t.query + t.height; query++) {
        pl_score_terms terms = pl_terms_at(&s->head, query, t.key);
        int64_t kept = pl_clamp(s->summaries[query].visible - t.key, 0, t.width);
        j->kernels->attention->pull_back(weights, gradients, kept, &terms, &s->summaries[query],
                                         pl_head_element(&s->ds, query, t.key));
        memset(weights + kept, 0, (size_t)(t.width - kept) * sizeof(float));
        memset(gradients + kept, 0, (size_t)(t.width - kept) * sizeof(float));
        weights += j->score_stride;
        gradients += j->score_stride;
    }
}

/* Adds a product to the rows of `sums` from `row` on, unless those are absent. */
static void accumulate(const sweep *s, const pl_head_rows *sums, int64_t row, pl_gemm product) {
    if (!sums->data) return;
    product.c = pl_head_element(sums, row, 0);
    product.c_stride = sums->row_stride;
    product.epilogue.residual = (pl_rows){product.c, product.c_stride};
    pl_gemm_run(s->job->kernels, NULL, &product);
}

static void pull_back_tile(const sweep *s, tile t) {
    const job *j = s->job;
    weigh_tile(s, t);
    pl_matrix weights = {s->own, j->score_stride, 1};
    pl_matrix gradients = {s->own + j->gradients_at, j->score_stride, 1};
    accumulate(s, &s->dv, t.key,
               (pl_gemm){t.width, j->sizes.value_size, t.height, pl_matrix_transposed(weights),
                         pl_head_matrix(&s->dy, t.query)});
    accumulate(s, &s->dk, t.key,
               (pl_gemm){t.width, j->sizes.key_size, t.height, pl_matrix_transposed(gradients),
                         pl_head_matrix(&s->head.of[PL_ATTENTION_QUERIES], t.query)});
    accumulate(s, &s->dq, t.query,
               (pl_gemm){t.height, j->sizes.key_size, t.width, gradients,
                         .packed_b = s->own + j->keys_at});
}

static bool has_weight(const sweep *s, tile t) {
    for (int64_t query = t.query; query < t.query + t.height; query++)
        if (s->summaries[query].visible > t.key) return true;
    return false;
}

static void clear_rows(const pl_head_rows *of, int64_t row, int64_t row_end, int64_t count) {
    for (; of->data && row < row_end; row++)
        memset(pl_head_element(of, row, 0), 0, (size_t)count * sizeof(float));
}

static void run_sweep(const sweep *s) {
    const pl_attention_sizes *n = &s->job->sizes;
    if (!s->dq.data && !s->dk.data && !s->dv.data && !s->ds.data) return;
    clear_rows(&s->dq, s->query, s->query_end, n->key_size);
    clear_rows(&s->ds, s->query, s->query_end, n->keys);
    clear_rows(&s->dk, s->key, s->key_end, n->key_size);
    clear_rows(&s->dv, s->key, s->key_end, n->value_size);
    for (int64_t key = s->key; key < s->key_end; key += PL_KEY_TILE) {
        int64_t width = pl_min(PL_KEY_TILE, s->key_end - key);
        pack_keys(s, key, width);
        for (int64_t query = s->query; query < s->query_end; query += QUERY_TILE) {
            tile t = {query, pl_min(QUERY_TILE, s->query_end - query), key, width};
            if (has_weight(s, t)) pull_back_tile(s, t);
        }
    }
}

/* Sharing the work out */

static sweep whole_head(const job *j, int64_t head, int worker) {
    const pl_attention_gradient *g = j->gradient;
    return (sweep){j,
                   pl_head_at(j->kernels, &g->forward, &j->sizes, head),
                   j->summaries + head * j->sizes.queries,
                   pl_rows_of_head(&g->of_result, head),
                   pl_rows_of_head(&g->of_queries, head),
                   pl_rows_of_head(&g->of_keys, head),
                   pl_rows_of_head(&g->of_values, head),
                   pl_rows_of_head(&g->of_scores, head),
                   .query_end = j->sizes.queries,
                   .key_end = j->sizes.keys,
                   .own = j->scratch + worker * j->worker_floats};
}

static void sweep_heads(void *user, int64_t begin, int64_t end, int worker) {
    for (int64_t head = begin; head < end; head++) {
        sweep s = whole_head(user, head, worker);
        run_sweep(&s);
    }
}

/* Where part `index` of `parts` starts, when `count` is cut at multiples of `unit`. */
static int64_t cut_at(int64_t count, int64_t unit, int64_t index, int64_t parts) {
    return pl_min(count, pl_ceil_div(count, unit) * index / parts * unit);
}

/* Each head is swept twice, in bands of keys for dK and dV and in bands of queries for the rest, so
 * that no two threads add to one sum. That takes seven GEMMs for each tile, not five. */
static void sweep_bands(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t item = begin; item < end; item++) {
        sweep s = whole_head(j, item / (2 * j->bands), worker);
        int64_t band = item / 2 % j->bands;
        if (item % 2 == 0) {
            s.dq.data = s.ds.data = NULL;
            s.key = cut_at(j->sizes.keys, PL_KEY_TILE, band, j->bands);
            s.key_end = cut_at(j->sizes.keys, PL_KEY_TILE, band + 1, j->bands);
        } else {
            s.dk.data = s.dv.data = NULL;
            s.query = cut_at(j->sizes.queries, QUERY_TILE, band, j->bands);
            s.query_end = cut_at(j->sizes.queries, QUERY_TILE, band + 1, j->bands);
        }
        run_sweep(&s);
    }
}

size_t pl_attention_gradient_scratch(const pl_kernels *kernels, const pl_threads *threads,
                                     const pl_attention_gradient *gradient) {
    job j = plan_job(kernels, gradient);
    return (size_t)(j.worker_floats * pl_threads_count(threads)) * sizeof(float) +
           (size_t)(j.sizes.heads * j.sizes.queries) * sizeof(pl_query_summary);
}

void pl_attention_gradient_run(const pl_kernels *kernels, pl_threads *threads,
                               const pl_attention_gradient *gradient, void *scratch) {
    job j = plan_job(kernels, gradient);
    const pl_attention_sizes *n = &j.sizes;
    int64_t thread_count = pl_threads_count(threads);
    j.scratch = scratch;
    j.summaries = (pl_query_summary *)(void *)(j.scratch + j.worker_floats * thread_count);
    pl_parallel(threads, n->heads, (double)n->queries * (30 + (double)n->keys / 16),
                summarise_heads, &j);
    double cost = (double)n->queries * (double)n->keys *
                  (double)(3 * n->key_size + 2 * n->value_size + 64) / (2.0 * kernels->lanes);
    if (2 * n->heads > thread_count || n->keys <= PL_KEY_TILE) {
        pl_parallel(threads, n->heads, cost + 500, sweep_heads, &j);
        return;
    }
    j.bands = pl_min(2 * thread_count / n->heads, pl_ceil_div(n->keys, PL_KEY_TILE));
    pl_parallel(threads, n->heads * 2 * j.bands, cost / (double)j.bands, sweep_bands, &j);
}
