/* Attention by GEMMs, a block of queries at a time, each against all the keys that it can see. That
 * packs the keys and values, so a decoder's are streamed instead (span.h). */
#include "kernels/attention/head.h"
#include "kernels/attention/span.h"

#include <string.h>

enum {
    /* A block has this many scores, 64 KiB of them, if that leaves it enough rows to be a good
     * GEMM. Taller blocks read the keys fewer times, but leave fewer to share among threads. */
    SCORES_IN_A_BLOCK = 1 << 14,
    LEAST_BLOCK = 24,
    MOST_BLOCK = 96,
    ENOUGH_BLOCKS = 32, /* For many threads. Their number has no say, so that it changes no bit. */
    /* Keys and values are packed if this many queries will read them. */
    WORTH_PACKING = 5,
    /* And rounded to bfloat16 if there are this many queries, and as many keys. */
    WORTH_ROUNDING = 24,
};

/* The start of a thread's scratch memory: the head of keys and values that it holds packed. */
typedef struct packed_head {
    _Alignas(PL_BUFFER_ALIGNMENT) int64_t index;
    const pl_packed *keys, *values;
} packed_head;

typedef struct job {
    const pl_kernels *kernels;
    pl_attention attention;
    pl_attention_sizes sizes;
    bool packs;
    pl_packed_layout keys, values;
    int64_t block_height, blocks, score_stride;
    size_t keys_at, values_at, rows_at, worker_size; /* Within a thread's scratch memory. */
    char *scratch;
} job;

/* Some queries of one head. */
typedef struct block {
    pl_head head;
    int64_t first, height;
    int64_t visible[MOST_BLOCK], widest;
    float *scores;
    packed_head *packed;
    void *rows; /* The GEMMs' scratch. */
} block;

/* A decoder's step has one query in each head. Taking the heads of a group as the queries of one
 * head reads their keys and values only once. */
static void gather_groups(pl_attention *a, int64_t group) {
    for (int i = 0; i < PL_ATTENTION_TENSORS; i++) {
        pl_tensor *of = &a->of[i];
        if (i == PL_ATTENTION_KEYS || i == PL_ATTENTION_VALUES || of->rank == 0) continue;
        int64_t *dims = of->dims + of->rank - 3, *strides = of->strides + of->rank - 3;
        dims[0] /= group;
        dims[1] = group;
        strides[1] = strides[0];
        strides[0] *= group;
    }
}

static bool rounds(const pl_attention *a) {
    pl_attention_sizes n = pl_sizes_of_attention(a);
    return a->rounding && n.queries >= WORTH_ROUNDING && n.keys >= WORTH_ROUNDING;
}

static void plan_scratch(job *j) {
    const pl_gemm_kernel *kernel = j->keys.kernel;
    int64_t deepest = pl_max(j->keys.k, j->values.k);
    int64_t row_size = kernel->pack_a ? kernel->packed_row_size(&(pl_gemm){.k = deepest}) : 0;
    j->keys_at = sizeof(packed_head) +
                 pl_aligned((size_t)(j->block_height * j->score_stride) * sizeof(float));
    j->values_at = j->keys_at + (j->packs ? pl_aligned(pl_packed_size(&j->keys)) : 0);
    j->rows_at = j->values_at + (j->packs ? pl_aligned(pl_packed_size(&j->values)) : 0);
    j->worker_size = j->rows_at + pl_aligned((size_t)(j->block_height * row_size));
}

static void plan_job(const pl_kernels *kernels, const pl_attention *attention, job *j) {
    *j = (job){kernels, *attention, pl_sizes_of_attention(attention)};
    const pl_attention_sizes *n = &j->sizes;
    if (n->queries == 1 && n->group > 1) {
        gather_groups(&j->attention, n->group);
        j->sizes = pl_sizes_of_attention(&j->attention);
    }
    const pl_gemm_kernel *kernel = rounds(attention) ? attention->rounding : kernels->gemm;
    int64_t tile = kernel->tile_height;
    j->score_stride = pl_score_stride(kernels, n->keys);
    int64_t shared = pl_ceil_div(n->queries, pl_ceil_div(ENOUGH_BLOCKS, n->heads));
    int64_t most = pl_min(SCORES_IN_A_BLOCK / j->score_stride / tile * tile, shared);
    most = pl_clamp(most, LEAST_BLOCK, MOST_BLOCK);
    j->block_height = pl_round_up(pl_ceil_div(n->queries, pl_ceil_div(n->queries, most)), tile);
    j->blocks = pl_ceil_div(n->queries, j->block_height);
    j->packs = n->queries * n->group >= WORTH_PACKING;
    j->keys = (pl_packed_layout){kernel, n->key_size, n->keys};
    j->values = (pl_packed_layout){kernel, n->keys, n->value_size};
    plan_scratch(j);
}

static packed_head *packed_head_of(const job *j, int worker) {
    return (packed_head *)(void *)(j->scratch + (size_t)worker * j->worker_size);
}

static pl_matrix transposed_keys(const block *b) {
    return pl_matrix_transposed(pl_head_matrix(&b->head.of[PL_ATTENTION_KEYS], 0));
}

static void find_rows(const job *j, int64_t first, block *b) {
    b->first = first;
    b->height = pl_min(j->block_height, j->sizes.queries - first);
    b->widest = 0;
    for (int64_t row = 0; row < b->height; row++) {
        b->visible[row] = pl_visible_keys(&b->head, first + row);
        b->widest = pl_max(b->widest, b->visible[row]);
    }
}

static const pl_packed *pack(const pl_packed_layout *layout, pl_matrix matrix, void *memory) {
    return pl_pack(layout, NULL, &(pl_weights_part){matrix, layout->k, layout->n}, memory);
}

static void pack_head(const job *j, const block *b, int64_t index) {
    char *own = (char *)b->packed;
    pl_matrix values = pl_head_matrix(&b->head.of[PL_ATTENTION_VALUES], 0);
    *b->packed = (packed_head){index, pack(&j->keys, transposed_keys(b), own + j->keys_at),
                               pack(&j->values, values, own + j->values_at)};
}

/* Leaves the numerators of the softmax in place of a row's scores. */
static pl_softmax_statistics weigh_row(const job *j, const block *b, int64_t row) {
    float *scores = b->scores + row * j->score_stride;
    pl_score_terms terms = pl_terms_at(&b->head, b->first + row, 0);
    int64_t kept = b->visible[row];
    pl_softmax_statistics softmax = j->kernels->attention->weigh(scores, kept, &terms);
    /* The greatest numerator is 1, so a greater factor means that there is no softmax. */
    if (!(softmax.factor <= 1) &&
        (j->attention.zero_nan || pl_query_is_masked(&b->head, b->first + row))) {
        kept = 0;
        softmax.factor = 0;
    }
    if (kept < b->widest) memset(scores + kept, 0, (size_t)(b->widest - kept) * sizeof(float));
    return softmax;
}

static void mix_values(const job *j, const block *b) {
    const pl_head_rows *result = &b->head.of[PL_ATTENTION_RESULT];
    pl_gemm_run(
        j->kernels, NULL,
        &(pl_gemm){b->height, j->sizes.value_size, b->widest, .a = {b->scores, j->score_stride, 1},
                   .b = pl_head_matrix(&b->head.of[PL_ATTENTION_VALUES], 0),
                   .c = pl_head_element(result, b->first, 0), .c_stride = result->row_stride,
                   .weights = b->packed->values, .scratch = b->rows});
}

static void attend(const job *j, const block *b) {
    const pl_head_rows *of = b->head.of;
    /* Both the panels and the rows of scores have room for whole vectors, which are quicker. */
    int64_t width = j->packs ? pl_round_up(b->widest, j->kernels->lanes) : b->widest;
    pl_gemm_run(j->kernels, NULL,
                &(pl_gemm){b->height, width, j->sizes.key_size,
                           pl_head_matrix(&of[PL_ATTENTION_QUERIES], b->first), transposed_keys(b),
                           .c = b->scores, .c_stride = j->score_stride, .weights = b->packed->keys,
                           .scratch = b->rows});
    pl_softmax_statistics softmax[MOST_BLOCK];
    for (int64_t row = 0; row < b->height; row++)
        softmax[row] = weigh_row(j, b, row);
    mix_values(j, b);
    for (int64_t row = 0, query = b->first; row < b->height; row++, query++) {
        j->kernels->attention->scale(pl_head_element(&of[PL_ATTENTION_RESULT], query, 0),
                                     j->sizes.value_size, softmax[row].factor);
        pl_softmax_statistics *kept = pl_head_element(&of[PL_ATTENTION_STATISTICS], query, 0);
        if (kept) *kept = softmax[row];
    }
}

static void attend_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    block b;
    b.packed = packed_head_of(j, worker);
    b.scores = (float *)(b.packed + 1);
    b.rows = (char *)b.packed + j->rows_at;
    for (int64_t item = begin; item < end; item++) {
        int64_t head = item / j->blocks;
        b.head = pl_head_at(j->kernels, &j->attention, &j->sizes, head);
        find_rows(j, item % j->blocks * j->block_height, &b);
        int64_t shared = head / j->sizes.group;
        if (j->packs && b.packed->index != shared) pack_head(j, &b, shared);
        attend(j, &b);
    }
}

bool pl_attention_needs_rows(const pl_attention *a) {
    return a->of[PL_ATTENTION_KEYS].dtype != PLAIT_FLOAT32 ||
           a->of[PL_ATTENTION_VALUES].dtype != PLAIT_FLOAT32 || a->of[PL_ATTENTION_START].rank ||
           a->of[PL_ATTENTION_SINK].rank || a->zero_blind;
}

static bool has_rows(const pl_attention *a) {
    for (int i = PL_ATTENTION_QUERIES; i <= PL_ATTENTION_VALUES; i++) {
        int last = a->of[i].rank - 1;
        if (a->of[i].dims[last] > 1 && a->of[i].strides[last] != 1) return false;
    }
    return true;
}

/* A decoder has a cache that is longer than its queries, groups of heads, or a causal limit. */
static bool is_streamed(const pl_attention *a) {
    if (pl_attention_needs_rows(a)) return true;
    pl_attention_sizes n = pl_sizes_of_attention(a);
    return !rounds(a) && has_rows(a) && n.key_size > 0 && n.value_size > 0 &&
           (n.keys > n.queries || n.group > 1 || a->of[PL_ATTENTION_LIMIT].rank);
}

size_t pl_attention_scratch(const pl_kernels *kernels, const pl_threads *threads,
                            const pl_attention *attention) {
    if (is_streamed(attention)) return pl_streamed_attention_scratch(kernels, threads, attention);
    job j;
    plan_job(kernels, attention, &j);
    return j.worker_size * (size_t)pl_threads_count(threads);
}

void pl_attention_run(const pl_kernels *kernels, pl_threads *threads, const pl_attention *attention,
                      void *scratch) {
    if (is_streamed(attention)) {
        pl_streamed_attention_run(kernels, threads, attention, scratch);
        return;
    }
    job j;
    plan_job(kernels, attention, &j);
    j.scratch = scratch;
    for (int worker = 0; worker < pl_threads_count(threads); worker++)
        *packed_head_of(&j, worker) = (packed_head){-1};
    const pl_attention_sizes *n = &j.sizes;
    double cost = (double)(pl_min(j.block_height, n->queries) + 8) * (double)n->keys *
                  (double)(n->key_size + n->value_size + 32) / (2.0 * kernels->lanes);
    pl_parallel(threads, n->heads * j.blocks, cost + 500, attend_blocks, &j);
}
