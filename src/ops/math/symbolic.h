/* The `contents` rules of arithmetic: what these operators do to elements that are formulas. */
#ifndef PL_OPS_MATH_SYMBOLIC_H
#define PL_OPS_MATH_SYMBOLIC_H

#include "ops/core/infer.h"

/* For an operator with a pl_scalar_rule. It passes over the functions that it cannot follow. */
void pl_contents_elementwise(pl_infer *c);

void pl_contents_cast(pl_infer *c);

/* For ReduceSum, ReduceProd, ReduceMin and ReduceMax. */
void pl_contents_reduce(pl_infer *c);

#endif
