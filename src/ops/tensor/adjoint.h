/* Formulas for the gradients of operators that move elements. Each adds up what was read from one
 * place more than once. */
#ifndef PL_OPS_TENSOR_ADJOINT_H
#define PL_OPS_TENSOR_ADJOINT_H

#include "ops/core/vjp.h"

/* `data` with `updates` added at `indices` of `axis`, as by ScatterElements. */
pl_edge *pl_scatter_add(pl_builder *b, pl_edge *data, pl_edge *indices, pl_edge *updates,
                        int64_t axis);

/* The adjoint of picking the vector `indices` from `axis`, which had the one-element vector `size`
 * as its size. The rank of `grad` is known. */
pl_edge *pl_unpick(pl_builder *b, pl_edge *grad, pl_edge *indices, int64_t axis, pl_edge *size);

/* Output 1 of a node that has `count` outputs in full, up to 4; made anew if the node leaves it
 * out. */
pl_edge *pl_chosen_indices(pl_vjp *c, int count);

/* The gradient rule of any node whose only output holds nothing but elements of input 0. It moves
 * the elements' positions in the same way, so it needs to know no rank, axis or size, but it is
 * slower than a rule that does. */
void pl_vjp_moved(pl_vjp *c);

#endif
