#include "kernels/attention/head.h"

#include <string.h>

pl_attention_sizes pl_sizes_of_attention(const pl_attention *a) {
    int rank = a->of[PL_ATTENTION_QUERIES].rank;
    const int64_t *q = a->of[PL_ATTENTION_QUERIES].dims, *v = a->of[PL_ATTENTION_VALUES].dims;
    return (pl_attention_sizes){.heads = pl_product(q, 0, rank - 2),
                                .group = q[rank - 3] / v[rank - 3],
                                .queries = q[rank - 2],
                                .keys = v[rank - 2],
                                .key_size = q[rank - 1],
                                .value_size = v[rank - 1]};
}

pl_head_rows pl_rows_of_head(const pl_tensor *tensor, int64_t head) {
    if (tensor->rank == 0 || !tensor->data) return (pl_head_rows){NULL};
    int64_t size = (int64_t)pl_dtype_size(tensor->dtype);
    return (pl_head_rows){
        (char *)tensor->data + pl_leading_offset(tensor, tensor->rank - 2, head) * size,
        tensor->strides[tensor->rank - 2], tensor->strides[tensor->rank - 1], size};
}

pl_head pl_head_at(const pl_kernels *kernels, const pl_attention *a,
                   const pl_attention_sizes *sizes, int64_t index) {
    pl_head head = {kernels, a, sizes->keys};
    for (int i = 0; i < PL_ATTENTION_TENSORS; i++) {
        bool is_shared = i == PL_ATTENTION_KEYS || i == PL_ATTENTION_VALUES;
        head.of[i] = pl_rows_of_head(&a->of[i], is_shared ? index / sizes->group : index);
    }
    return head;
}

bool pl_query_is_masked(const pl_head *head, int64_t query) {
    const uint8_t *mark = pl_head_element(&head->of[PL_ATTENTION_MASKED_ROWS], query, 0);
    return head->keys == 0 || (mark && *mark);
}

int64_t pl_visible_keys(const pl_head *head, int64_t query) {
    if (pl_query_is_masked(head, query)) return 0;
    int64_t visible = head->keys;
    const void *limit = pl_head_element(&head->of[PL_ATTENTION_LIMIT], query, 0);
    if (limit) memcpy(&visible, limit, sizeof visible);
    visible = pl_clamp(visible, 0, head->keys);
    /* Exporters give causality and padding as a mask. Other terms might outweigh it. */
    const void *mask = pl_head_element(&head->of[PL_ATTENTION_MASK], query, 0);
    if (!mask || head->of[PL_ATTENTION_BIAS].data || head->of[PL_ATTENTION_CONDITION].data)
        return visible;
    return head->kernels->attention->unmasked(mask, visible);
}

pl_score_terms pl_terms_at(const pl_head *head, int64_t query, int64_t key) {
    pl_score_terms terms = head->attention->terms;
    terms.bias = pl_head_element(&head->of[PL_ATTENTION_BIAS], query, key);
    terms.condition = pl_head_element(&head->of[PL_ATTENTION_CONDITION], query, key);
    terms.mask = pl_head_element(&head->of[PL_ATTENTION_MASK], query, key);
    return terms;
}
