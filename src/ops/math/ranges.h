/* What arithmetic does to the extremes of tensors of any size; see ops/core/extremes.h. */
#ifndef PL_OPS_MATH_RANGES_H
#define PL_OPS_MATH_RANGES_H

#include "ops/core/infer.h"

/* For an operator with a pl_scalar_rule, and for Cast. */
void pl_extremes_elementwise(pl_infer *c);
void pl_extremes_cast(pl_infer *c);

/* For ReduceSum, ReduceMin and ReduceMax. */
void pl_extremes_reduce(pl_infer *c);

void pl_extremes_cum_sum(pl_infer *c);

#endif
