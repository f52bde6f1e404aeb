/* The gradient rules of the Reduce operators. They hold for axes that arrive at run time too. */
#ifndef PL_OPS_MATH_REDUCE_VJP_H
#define PL_OPS_MATH_REDUCE_VJP_H

#include "ops/vjp.h"

void pl_vjp_reduce_sum(pl_vjp *c);
void pl_vjp_reduce_mean(pl_vjp *c);
void pl_vjp_reduce_prod(pl_vjp *c);
void pl_vjp_reduce_extreme(pl_vjp *c);
void pl_vjp_reduce_l1(pl_vjp *c);
void pl_vjp_reduce_l2(pl_vjp *c);
void pl_vjp_reduce_sum_square(pl_vjp *c);
void pl_vjp_reduce_log_sum(pl_vjp *c);
void pl_vjp_reduce_log_sum_exp(pl_vjp *c);

/* Walks along an axis of two tensors of one shape, forward or in reverse, with a state that starts
 * at `start` and becomes (state + term) * factor at each position. Returns the state on arrival at
 * each position. `terms` may be NULL for zeros.
 *
 * This gives products of all factors but one with no division, so zeros need no special case at any
 * order of derivative. */
pl_value *pl_emit_recurrence(pl_builder *b, double start, pl_value *terms, pl_value *factors,
                             int axis, bool reverse);

#endif
