/* Folding a tensor over some of its axes. */
#ifndef PL_OPS_MATH_REDUCTION_H
#define PL_OPS_MATH_REDUCTION_H

#include "kernels/reduce.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"

/* Folds the dense tensor `x`, of a type that pl_reduce_elements() takes, over `axes` into the
 * dense `folded`, which has as many elements as the other axes hold, and at least one.
 *
 * Long axes are folded in pieces, and then the pieces are. That keeps sums accurate and gives
 * threads work, and the result does not depend on their number. */
plait_status pl_reduce_axes(pl_run *c, pl_reduce_kind kind, const pl_tensor *x, pl_axes axes,
                            const pl_tensor *folded);

/* Finds the first or last position of each extreme along one axis, which is not empty. */
plait_status pl_find_extremes(pl_run *c, pl_reduce_kind kind, const pl_tensor *x, int axis,
                              bool last, const pl_tensor *positions);

#endif
