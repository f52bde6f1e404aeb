/* Attention that streams past keys and values where they lie, with a running softmax.
 *
 * A span is some queries that share a head of keys, against a range of those keys. The spans of one
 * query are computed apart from each other, and then joined. */
#ifndef PL_KERNELS_ATTENTION_SPAN_H
#define PL_KERNELS_ATTENTION_SPAN_H

#include "kernels/attention.h"

enum {
    PL_SPAN_QUERIES = 64, /* The most in a span, on any instruction set. */
    PL_SPAN_TILE = 96,    /* The most keys whose scores are held at once. */
    PL_SPAN_PADDING = 16, /* Rows in scratch memory are a multiple of this many floats. */
};

/* Rows of `size` adjacent float32, float16 or bfloat16, which may be unaligned. */
typedef struct pl_stored_rows {
    const char *data;
    int64_t step; /* In bytes, between rows. */
    int64_t size;
    plait_dtype dtype;
} pl_stored_rows;

typedef struct pl_span_query {
    const void *elements; /* Adjacent floats. */
    pl_score_terms terms; /* From key 0 on. */
    int64_t begin, end;   /* The keys that it sees. */
} pl_span_query;

/* A softmax and its product with the values, before their division by `sum`. Each term of both is
 * exp(score - greatest), and `greatest` is at least the least float. */
typedef struct pl_span_softmax {
    float greatest, sum;
} pl_span_softmax;

typedef struct pl_key_span {
    const pl_span_query *queries; /* Their terms differ only in their rows' addresses. */
    int count;
    pl_stored_rows keys, values;
    int64_t begin, end;
    float *scratch; /* pl_span_scratch() floats, aligned to a cache line. */

    /* The results, for each query. A row of `mixed` has pl_span_padded(values.size) floats. */
    pl_span_softmax *softmax;
    float *mixed;
} pl_key_span;

static inline int64_t pl_span_padded(int64_t size) {
    return pl_round_up(size, PL_SPAN_PADDING);
}

/* Room for the queries and their results, a tile of keys and values, and its scores twice. */
static inline int64_t pl_span_scratch(int64_t key_size, int64_t value_size) {
    int64_t both = pl_span_padded(key_size) + pl_span_padded(value_size);
    return (PL_SPAN_QUERIES + PL_SPAN_TILE) * both + 2 * (int64_t)PL_SPAN_TILE * PL_SPAN_QUERIES;
}

/* As pl_attention_scratch() and pl_attention_run(), for queries, keys and values whose elements are
 * adjacent along the last axis. */
size_t pl_streamed_attention_scratch(const pl_kernels *kernels, const pl_threads *threads,
                                     const pl_attention *attention);
void pl_streamed_attention_run(const pl_kernels *kernels, pl_threads *threads,
                               const pl_attention *attention, void *scratch);

#endif
