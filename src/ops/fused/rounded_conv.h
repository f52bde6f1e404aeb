/* Choosing bfloat16 for a fused convolution. */
#ifndef PL_OPS_FUSED_ROUNDED_CONV_H
#define PL_OPS_FUSED_ROUNDED_CONV_H

#include "kernels/conv.h"
#include "ops/core/run.h"

/* Whether `conv`, which has its filter, is to multiply in bfloat16. If so it is given the constant
 * weights, packed with their optional scale; they are NULL after a failure. */
bool pl_prepare_rounded_conv(pl_prepare *c, const pl_tensor *weights, const pl_tensor *scale,
                             pl_conv *conv);

#endif
