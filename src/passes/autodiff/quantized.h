/* Gradients across rounding, by the straight-through rule of PyTorch's fake quantisation. */
#ifndef PL_PASSES_AUTODIFF_QUANTIZED_H
#define PL_PASSES_AUTODIFF_QUANTIZED_H

#include "ir/ir.h"

/* Where a typed model quantises floats and at once turns them back into floats, by dequantising or
 * by a dynamically quantised product, has the gradient flow as if nothing were rounded. Values that
 * saturate get none, and scales count as constants. The results stay as they are. */
plait_status pl_bridge_quantization(pl_env *env, pl_model *typed);

#endif
