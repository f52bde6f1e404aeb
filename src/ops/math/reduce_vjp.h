/* The gradient rules of the Reduce operators. They hold for axes that arrive at run time too. */
#ifndef PL_OPS_MATH_REDUCE_VJP_H
#define PL_OPS_MATH_REDUCE_VJP_H

#include "ops/core/vjp.h"

void pl_vjp_reduce_sum(pl_vjp *c);
void pl_vjp_reduce_mean(pl_vjp *c);
void pl_vjp_reduce_prod(pl_vjp *c);
void pl_vjp_reduce_extreme(pl_vjp *c);
void pl_vjp_reduce_l1(pl_vjp *c);
void pl_vjp_reduce_l2(pl_vjp *c);
void pl_vjp_reduce_sum_square(pl_vjp *c);
void pl_vjp_reduce_log_sum(pl_vjp *c);
void pl_vjp_reduce_log_sum_exp(pl_vjp *c);

#endif
