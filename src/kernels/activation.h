/* Applying a function to a kernel's results while they are still in the cache. */
#ifndef PL_KERNELS_ACTIVATION_H
#define PL_KERNELS_ACTIVATION_H

#include "kernels/functions.h"

struct pl_activation_kernels {
    /* Applies a function for which pl_function_is_activation() holds to `rows` rows of `count`
     * floats, which start `stride` floats apart on both sides. `to` may be `from`. */
    void (*apply)(const pl_scalar_function *activation, float *to, const float *from, int64_t rows,
                  int64_t stride, int64_t count);
};

#endif
