/* Float32 attention and its gradient, in tiles, so that memory grows linearly with the sequence.
 *
 * They allocate nothing and cannot fail, and their results do not depend on the number of threads.
 * Each job has two functions: one says how many bytes of scratch memory the other needs, aligned
 * to a cache line. */
#ifndef PL_KERNELS_ATTENTION_H
#define PL_KERNELS_ATTENTION_H

#include "base/tensor.h"
#include "kernels/kernels.h"

/* The tensors of attention. All have one rank, and the shape [..., heads, length, size]. */
enum {
    PL_ATTENTION_QUERIES,
    /* These two may have fewer heads, each of which then serves a group of the queries' heads. For
     * the forward pass they may be float16 or bfloat16. */
    PL_ATTENTION_KEYS,
    PL_ATTENTION_VALUES,
    /* Optional, with an element for each score: see pl_score_terms. */
    PL_ATTENTION_BIAS,
    PL_ATTENTION_CONDITION,
    PL_ATTENTION_MASK,
    /* Optional, with an element for each query: how many of the first keys it sees, as int64; and
     * whether its result is zeros. */
    PL_ATTENTION_LIMIT,
    PL_ATTENTION_MASKED_ROWS,
    /* Likewise, for the forward pass alone: the first key that it sees, as int64; and the score of
     * a sink, which takes a share of the softmax and has no value. */
    PL_ATTENTION_START,
    PL_ATTENTION_SINK,
    PL_ATTENTION_INPUTS,

    PL_ATTENTION_RESULT = PL_ATTENTION_INPUTS,
    PL_ATTENTION_STATISTICS, /* Optional: a pl_softmax_statistics for each query. */
    PL_ATTENTION_TENSORS,
};

/* The log-sum-exp of a row of scores, as greatest - log(factor). It is kept in two parts because a
 * mask such as -1e9 would round the second away. A score s has the weight exp(s - greatest) *
 * factor, and the factor is 0 in a row whose weights are all taken to be 0. */
typedef struct pl_softmax_statistics {
    float greatest, factor;
} pl_softmax_statistics;

/* What happens to a row of scores ahead of the softmax, in this order. Rows that are NULL are
 * absent, and the others may be unaligned. */
typedef struct pl_score_terms {
    float scale;
    float softcap; /* If it is not 0, s becomes softcap * tanh(s / softcap). */
    const void *bias;
    const uint8_t *condition; /* Where this is `fill_when`, s becomes `fill`. */
    bool fill_when;
    float fill;
    const void *mask;
} pl_score_terms;

typedef struct pl_attention {
    /* Of rank 0 where absent. Elements are adjacent along the last axis, except that queries, keys
     * and values may have any strides unless pl_attention_needs_rows(). */
    pl_tensor of[PL_ATTENTION_TENSORS];
    pl_score_terms terms; /* Without their rows. */
    bool zero_nan;        /* A softmax of NaN counts as 0. */
    bool zero_blind;      /* So does that of scores which are all minus infinity. */
    /* Optional: a kernel that rounds to bfloat16, which the forward pass uses if that pays. */
    const struct pl_gemm_kernel *rounding;
} pl_attention;

/* Whether it has keys or values of 16 bits, a start, a sink or `zero_blind`. */
bool pl_attention_needs_rows(const pl_attention *attention);

/* Computes the result and the statistics. There is at least one query. */
size_t pl_attention_scratch(const pl_kernels *kernels, const pl_threads *threads,
                            const pl_attention *attention);
void pl_attention_run(const pl_kernels *kernels, pl_threads *threads, const pl_attention *attention,
                      void *scratch);

/* A gradient is shaped like its tensor, with adjacent elements along the last axis. */
typedef struct pl_attention_gradient {
    pl_attention forward; /* With its result and statistics, and without groups of heads. */
    pl_tensor of_result;
    /* Those that are wanted; the others have rank 0. The scores are those that enter the softmax.
     */
    pl_tensor of_queries, of_keys, of_values, of_scores;
} pl_attention_gradient;

/* Computes the wanted gradients. A query whose result is NaN adds nothing to them if the gradient
 * of that result is all zeros. */
size_t pl_attention_gradient_scratch(const pl_kernels *kernels, const pl_threads *threads,
                                     const pl_attention_gradient *gradient);
void pl_attention_gradient_run(const pl_kernels *kernels, pl_threads *threads,
                               const pl_attention_gradient *gradient, void *scratch);

/* The most scores that `pull_back` takes. A tile this wide, of 96 queries, keeps its scores and
 * their gradients within 192 KiB. */
enum { PL_KEY_TILE = 256 };

/* What the gradient needs to know of one query. */
typedef struct pl_query_summary {
    pl_softmax_statistics softmax;
    float mean;      /* Of the gradients of its weights, under those weights. */
    int64_t visible; /* Keys from this one on have no weight. */
} pl_query_summary;

struct pl_key_span;

struct pl_attention_kernels {
    /* Compute a span (attention/span.h) of up to `few_queries`, and of up to `span_queries`. */
    int few_queries, span_queries;
    void (*attend_few)(const struct pl_key_span *span);
    void (*attend_many)(const struct pl_key_span *span);

    /* The other functions work on one row. */

    /* y = the sum of `count` rows, `stride` apart, each times its weight. */
    void (*blend)(float *y, int64_t size, const float *rows, int64_t stride, const float *weights,
                  int64_t count);

    /* Turns scores into the numerators of their softmax. It may overwrite the rest of the row's
     * last vector. */
    pl_softmax_statistics (*weigh)(float *scores, int64_t count, const pl_score_terms *terms);

    /* Turns scores into weights, and the gradients of those weights into the gradients of the
     * scores as they were given. Unless it is NULL, `out_inner` gets the gradients of the scores as
     * they enter the softmax. */
    void (*pull_back)(float *scores, float *gradients, int64_t count, const pl_score_terms *terms,
                      const pl_query_summary *query, float *out_inner);

    /* How many scores are left without those at the end that `mask` shuts out, by adding minus
     * infinity or the least float. If it shuts out all of them, or nearly so, all are left. */
    int64_t (*unmasked)(const void *mask, int64_t count);

    /* How many it shuts out at the start; none unless it leaves the last one open. */
    int64_t (*masked)(const void *mask, int64_t count);

    /* The sum of x * y, which may be unaligned. */
    float (*dot)(const void *x, const void *y, int64_t count);

    /* row *= factor */
    void (*scale)(float *row, int64_t count, float factor);

    /* y = x cos + rotate_half(x) sin, for rows of 2 * half floats. Only `y` is aligned. */
    void (*rotate)(float *y, const void *x, const void *cos, const void *sin, int64_t half);
};

#endif
