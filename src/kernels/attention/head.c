#include "kernels/attention/head.h"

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
