/* Packing the constant side of a matrix product, once. */
#ifndef PL_OPS_LINALG_WEIGHTS_H
#define PL_OPS_LINALG_WEIGHTS_H

#include "kernels/gemm.h"
#include "ops/core/run.h"

/* A constant matrix of floats, which is not empty nor float64, packed for as long as the node
 * lasts; NULL on failure. */
const pl_packed *pl_packed_weights(pl_prepare *c, const pl_tensor *matrix);

/* Sets `gemm->weights` to a constant matrix of floats, packed for as long as the node
 * lasts. They stay as they were if it is of another kind, or is better left as it is. */
plait_status pl_pack_weights(pl_prepare *c, const pl_tensor *matrix, pl_gemm *gemm);

/* For a node that multiplies by its input 1, or by the transpose of that: makes its state a pl_gemm
 * that is zeroed but for the packed matrix, and returns that; NULL on failure. */
pl_gemm *pl_prepare_product(pl_prepare *c, bool transpose);

#endif
