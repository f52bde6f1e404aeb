/* One head's part of attention's tensors, which the forward pass and the gradient share. */
#ifndef PL_KERNELS_ATTENTION_HEAD_H
#define PL_KERNELS_ATTENTION_HEAD_H

#include "kernels/attention.h"
#include "kernels/gemm.h"

#include <string.h>

typedef struct pl_attention_sizes {
    int64_t heads; /* Of the queries, counted through all the leading axes. */
    int64_t group; /* How many of them share a head of keys. */
    int64_t queries, keys, key_size, value_size;
} pl_attention_sizes;

pl_attention_sizes pl_sizes_of_attention(const pl_attention *a);

/* The last two axes of a tensor at one head. `data` is NULL if the tensor is absent. */
typedef struct pl_head_rows {
    char *data;
    int64_t row_stride, column_stride; /* In elements. */
    int64_t element_size;
} pl_head_rows;

pl_head_rows pl_rows_of_head(const pl_tensor *tensor, int64_t head);

/* The address of an element, or NULL if the tensor is absent. */
static inline void *pl_head_element(const pl_head_rows *of, int64_t row, int64_t column) {
    if (!of->data) return NULL;
    return of->data + (row * of->row_stride + column * of->column_stride) * of->element_size;
}

/* The rows from `row` on, as an operand of a GEMM. */
static inline pl_matrix pl_head_matrix(const pl_head_rows *of, int64_t row) {
    return (pl_matrix){pl_head_element(of, row, 0), of->row_stride, of->column_stride};
}

static inline pl_matrix pl_matrix_transposed(pl_matrix matrix) {
    return (pl_matrix){matrix.data, matrix.column_stride, matrix.row_stride};
}

typedef struct pl_head {
    const pl_kernels *kernels;
    const pl_attention *attention;
    int64_t keys;
    pl_head_rows of[PL_ATTENTION_TENSORS];
} pl_head;

/* Head number `index` of the queries, with the keys and values that serve it. */
pl_head pl_head_at(const pl_kernels *kernels, const pl_attention *a,
                   const pl_attention_sizes *sizes, int64_t index);

/* Whether a query's result is zeros whatever its scores. */
static inline bool pl_query_is_masked(const pl_head *head, int64_t query) {
    const uint8_t *mark = pl_head_element(&head->of[PL_ATTENTION_MASKED_ROWS], query, 0);
    return head->keys == 0 || (mark && *mark);
}

/* A query's start or limit, within the keys; `fallback` if there is none. */
static inline int64_t pl_key_bound(const pl_head *head, int input, int64_t query,
                                   int64_t fallback) {
    const void *given = pl_head_element(&head->of[input], query, 0);
    if (given) memcpy(&fallback, given, sizeof fallback);
    return pl_clamp(fallback, 0, head->keys);
}

static inline int64_t pl_window_start(const pl_head *head, int64_t query) {
    return pl_key_bound(head, PL_ATTENTION_START, query, 0);
}

/* Exporters give causality, windows and padding as a mask. Other terms might outweigh it. */
static inline bool pl_mask_decides(const pl_head *head) {
    const pl_head_rows *of = head->of;
    return of[PL_ATTENTION_MASK].data && !of[PL_ATTENTION_BIAS].data &&
           !of[PL_ATTENTION_CONDITION].data;
}

/* How many of the first keys may have any weight for a query. */
static inline int64_t pl_visible_keys(const pl_head *head, int64_t query) {
    if (pl_query_is_masked(head, query)) return 0;
    int64_t start = pl_window_start(head, query);
    int64_t limit = pl_key_bound(head, PL_ATTENTION_LIMIT, query, head->keys);
    if (limit <= start || !pl_mask_decides(head)) return limit;
    const void *mask = pl_head_element(&head->of[PL_ATTENTION_MASK], query, start);
    return start + head->kernels->attention->unmasked(mask, limit - start);
}

/* The terms of a query's scores, from key number `key` on. */
static inline pl_score_terms pl_terms_at(const pl_head *head, int64_t query, int64_t key) {
    pl_score_terms terms = head->attention->terms;
    terms.bias = pl_head_element(&head->of[PL_ATTENTION_BIAS], query, key);
    terms.condition = pl_head_element(&head->of[PL_ATTENTION_CONDITION], query, key);
    terms.mask = pl_head_element(&head->of[PL_ATTENTION_MASK], query, key);
    return terms;
}

/* The distance between rows of `count` scores in scratch memory. It is an odd number of vectors,
 * which keeps the rows of a tile out of each other's cache sets. */
static inline int64_t pl_score_stride(const pl_kernels *kernels, int64_t count) {
    return (pl_ceil_div(count, kernels->lanes) | 1) * kernels->lanes;
}

/* `count` floats, rounded up to whole cache lines. */
static inline int64_t pl_whole_lines(int64_t count) {
    return pl_round_up(count, 64 / sizeof(float));
}

#endif
