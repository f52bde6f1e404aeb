/* Formulas for the gradients of operators that move elements. Each adds up what was read from one
 * place more than once. */
#ifndef PL_OPS_TENSOR_ADJOINT_H
#define PL_OPS_TENSOR_ADJOINT_H

#include "ops/core/vjp.h"

/* Zeros of the element type of `like`, in a computed shape. */
pl_value *pl_zeros(pl_builder *b, pl_value *like, pl_value *shape);

/* The shape of `x`, with the one-element vector `size` in place of `axis`, which is not negative.
 */
pl_value *pl_shape_with(pl_builder *b, pl_value *x, int64_t axis, pl_value *size);

/* A vector that broadcasts along `axis`, which is not negative, of a tensor of `rank`. */
pl_value *pl_as_axis(pl_builder *b, pl_value *vector, int64_t axis, int64_t rank);

/* `data` with `updates` added at `indices` of `axis`, as by ScatterElements. */
pl_value *pl_scatter_add(pl_builder *b, pl_value *data, pl_value *indices, pl_value *updates,
                         int64_t axis);

/* The adjoint of picking the vector `indices` from `axis`, which had the one-element vector `size`
 * as its size. The rank of `grad` is known. */
pl_value *pl_unpick(pl_builder *b, pl_value *grad, pl_value *indices, int64_t axis, pl_value *size);

/* The gradient rule of any node whose only output holds nothing but elements of input 0. It moves
 * the elements' positions in the same way, so it needs to know no rank, axis or size, but it is
 * slower than a rule that does. */
void pl_vjp_moved(pl_vjp *c);

#endif
