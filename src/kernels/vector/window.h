/* What a window does with each element under it. */
#ifndef PL_KERNELS_VECTOR_WINDOW_H
#define PL_KERNELS_VECTOR_WINDOW_H

#include "kernels/conv.h"
#include "kernels/vector/math.h"

/* Takes `x` into `sum`. A NaN is the greatest of all. */
PL_INLINE pl_vf pl_window_combine(pl_window_kind reduction, pl_vf sum, pl_vf x, pl_vf weight) {
    if (reduction == PL_WINDOW_WEIGHTED) return pl_vf_fma(x, weight, sum);
    if (reduction == PL_WINDOW_MAX) return pl_vf_select(x != x, x, pl_vf_max(x, sum));
    return sum + x;
}

#endif
