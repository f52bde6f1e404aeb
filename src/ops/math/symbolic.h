/* The `contents` rules of arithmetic: what these operators do to elements that are formulas. */
#ifndef PL_OPS_MATH_SYMBOLIC_H
#define PL_OPS_MATH_SYMBOLIC_H

#include "ops/core/infer.h"

/* One element of the result of an operator with a pl_scalar_rule, from one of each input. Its
 * denominator is 0 if it cannot be followed. */
pl_element pl_apply_function(pl_infer *c, const pl_element *in);

/* For an operator with a pl_scalar_rule. It passes over the functions that it cannot follow. */
void pl_contents_elementwise(pl_infer *c);

void pl_contents_cast(pl_infer *c);

/* For ReduceSum, ReduceProd, ReduceMin and ReduceMax. */
void pl_contents_reduce(pl_infer *c);

#endif
