/* The gradient rules of the operators that slide a window. */
#ifndef PL_OPS_NN_GRADIENTS_H
#define PL_OPS_NN_GRADIENTS_H

#include "ops/core/vjp.h"
#include "ops/nn/window.h"

/* For Conv and ConvTranspose, whose variant is their pl_direction. */
void pl_vjp_convolution(pl_vjp *c);

void pl_vjp_max_pool(pl_vjp *c);
void pl_vjp_average_pool(pl_vjp *c);
void pl_vjp_lp_pool(pl_vjp *c);

/* The axes of `x` after its batch and channels, written into `storage`. */
pl_ints pl_spatial_axes(pl_builder *b, const pl_edge *x, int64_t storage[PLAIT_MAX_RANK]);

/* `x` with axes `i` and `j` exchanged. */
pl_edge *pl_exchange_axes(pl_builder *b, pl_edge *x, int i, int j);

#endif
