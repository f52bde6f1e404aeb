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

/* The private operators that those rules emit for float32 images: see ops/fused/image_gradients.c.
 * These take and give channels-first tensors. */
pl_edge *pl_emit_weight_gradient(pl_builder *b, pl_edge *x, pl_edge *dy, pl_attrs window);
pl_edge *pl_emit_max_pool_gradient(pl_builder *b, pl_edge *x, pl_edge *dy, pl_attrs window);

/* Their expansions, which passes/recognise/image_gradients.c finds again. */
void pl_expand_weight_gradient(pl_builder *b, const pl_node *node, pl_edge **out);
void pl_expand_max_pool_gradient(pl_builder *b, const pl_node *node, pl_edge **out);

/* A Transpose of `x` that moves its channels to the end, and one that moves them back. */
pl_edge *pl_move_channels_last(pl_builder *b, pl_edge *x);
pl_edge *pl_move_channels_first(pl_builder *b, pl_edge *x);

/* The axes of `x` after its batch and channels, written into `storage`. */
pl_ints pl_spatial_axes(pl_builder *b, const pl_edge *x, int64_t storage[PLAIT_MAX_RANK]);

#endif
