/* Pointers for kernels into operands that may be absent or empty. */
#ifndef PL_OPS_ATTENTION_FLOATS_H
#define PL_OPS_ATTENTION_FLOATS_H

#include "base/tensor.h"

/* Float number `index` of a tensor's memory; NULL if `x` is NULL or has no elements. */
static inline float *pl_floats_from(const pl_tensor *x, int64_t index) {
    return x && pl_tensor_count(x) > 0 ? (float *)x->data + index : NULL;
}

#endif
