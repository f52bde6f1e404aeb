/* Packing the constant side of a matrix product, once. */
#ifndef PL_OPS_LINALG_WEIGHTS_H
#define PL_OPS_LINALG_WEIGHTS_H

#include "kernels/gemm.h"
#include "ops/core/run.h"

/* A node with this attribute may round the operands of its products to bfloat16. The schemas of
 * standard operators leave such names to tools. */
#define PL_MAY_ROUND "__bfloat16"

/* A node with this one may multiply by its weights through Winograd's inner product. */
#define PL_MAY_USE_WINOGRAD "__winograd"

static inline bool pl_allows_winograd(const pl_node *node) {
    return pl_attr_int(node, PL_MAY_USE_WINOGRAD, 0) != 0;
}

/* A product that is less deep is never rounded. Such are those that make angles of positions. */
enum { PL_LEAST_ROUNDED_DEPTH = 16 };

/* The kernel with which `node` is to multiply by a k by n matrix in bfloat16; NULL if it may not,
 * or nothing would be gained. */
const pl_gemm_kernel *pl_rounding_kernel(const pl_kernels *kernels, const pl_node *node, int64_t k,
                                         int64_t n);

/* A constant matrix of floats, which is not empty nor float64, packed for as long as the node
 * lasts; NULL on failure. A product by it may need scratch. */
const pl_packed *pl_packed_weights(pl_prepare *c, const pl_tensor *matrix);

/* Sets `gemm->weights` to a constant matrix of floats, packed for as long as the node
 * lasts. They stay as they were if it is of another kind, or is better left as it is. */
plait_status pl_pack_weights(pl_prepare *c, const pl_tensor *matrix, pl_gemm *gemm);

/* For a node that multiplies by its input 1, or by the transpose of that: makes its state a pl_gemm
 * that has only the packed matrix and how to use it, and returns that; NULL on failure. */
pl_gemm *pl_prepare_product(pl_prepare *c, bool transpose);

#endif
