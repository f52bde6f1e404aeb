/* Fusions for quantised and half-precision models. They come ahead of constant folding, which would
 * turn the weights into float32. */
#ifndef PL_PASSES_FUSE_QUANTIZED_H
#define PL_PASSES_FUSE_QUANTIZED_H

#include "ir/ir.h"

/* Does on integers what is written as DequantizeLinear, a float operator and QuantizeLinear, and
 * joins an integer product to the scaling that follows it. */
plait_status pl_fuse_quantized(pl_env *env, pl_model *model);

/* Has products with dequantised constant weights read those as they are stored. */
plait_status pl_fuse_compressed(pl_env *env, pl_model *model);

/* Keeps float16 values in float32 from one operator to the next, converting only at the edges. The
 * constant weights of products stay float16. */
plait_status pl_widen_halves(pl_env *env, pl_model *model);

#endif
