/* Elements of dense float32 and float64 tensors, for plain loops that serve both. */
#ifndef PL_OPS_NN_REALS_H
#define PL_OPS_NN_REALS_H

#include "base/tensor.h"

static inline double pl_real_at(const pl_tensor *tensor, int64_t index) {
    return tensor->dtype == PLAIT_FLOAT32 ? ((const float *)tensor->data)[index]
                                          : ((const double *)tensor->data)[index];
}

static inline void pl_real_set(const pl_tensor *tensor, int64_t index, double value) {
    if (tensor->dtype == PLAIT_FLOAT32)
        ((float *)tensor->data)[index] = (float)value;
    else
        ((double *)tensor->data)[index] = value;
}

/* The elements in one channel of one sample of a tensor [batch, channels, ...]. */
static inline int64_t pl_plane_size(const pl_tensor *tensor) {
    return pl_product(tensor->dims, 2, tensor->rank);
}

#endif
