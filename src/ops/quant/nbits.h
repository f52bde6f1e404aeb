/* Packing weights that are stored as MatMulNBits stores them.
 *
 * The node has MatMulNBits' attributes, in range. in[1] to in[3] are the codes, the scales and the
 * optional zero points, as among its inputs; they are contiguous and fit those attributes. */
#ifndef PL_OPS_QUANT_NBITS_H
#define PL_OPS_QUANT_NBITS_H

#include "kernels/gemm.h"
#include "ops/core/run.h"

/* Packs constants, or views of them, for as long as the node lasts. NULL on failure. */
const pl_packed *pl_prepare_nbits(pl_prepare *c, const pl_tensor *const *in);

/* Packs into scratch memory. NULL on failure. */
const pl_packed *pl_pack_nbits(pl_run *c, const pl_tensor *const *in);

#endif
