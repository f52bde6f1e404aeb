/* The matrix product of tensors, which several operators are built on. */
#ifndef PL_OPS_LINALG_PRODUCT_H
#define PL_OPS_LINALG_PRODUCT_H

#include "kernels/gemm.h"
#include "ops/core/infer.h"
#include "ops/linalg/weights.h"

/* The types that pl_multiply() computes in. */
enum { PL_PRODUCT_TYPES = PL_F32 | PL_F64 | PL_I64 | PL_U64 };

/* The last two axes of a tensor. */
pl_matrix pl_matrix_of(const pl_tensor *tensor);

/* Matrix number `index` of a stack, in row-major order. */
pl_matrix pl_matrix_at(const pl_tensor *tensor, int64_t index);

/* Makes the operands of out = a @ b stacks of matrices with the same leading axes, as few as can
 * be. */
void pl_stack_operands(pl_tensor *a, pl_tensor *b, const pl_tensor *out);

/* out = a @ b as in numpy, for `a` and `b` in any layout, which are converted to the type of the
 * dense `out`. For float32, `terms` may give the packed form of `b` and an epilogue, whose rows
 * count through all of `out`; otherwise it is NULL or zeroed. */
plait_status pl_multiply(pl_run *c, const pl_tensor *a, const pl_tensor *b, const pl_gemm *terms,
                         const pl_tensor *out);

/* Gives a product the scratch that it needs, unless it has some from an earlier one of its sizes.
 */
plait_status pl_give_gemm_scratch(pl_run *c, pl_gemm *gemm);

/* The shape rule of input 0 @ input 1, and the arithmetic in it. */
void pl_infer_product(pl_infer *c);
pl_dim pl_product_flops(pl_algebra *algebra, const pl_node *node);

#endif
