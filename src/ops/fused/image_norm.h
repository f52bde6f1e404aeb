/* The operators that normalise channels-last images, and their gradient: see image_norm.c. */
#ifndef PL_OPS_FUSED_IMAGE_NORM_H
#define PL_OPS_FUSED_IMAGE_NORM_H

#include "ops/fused/epilogue.h"

/* The inputs of ImageNorm and ImageBatchNorm. */
enum {
    PL_NORM_X,
    PL_NORM_SCALE,
    PL_NORM_BIAS, /* The first input of the epilogue. */
    PL_NORM_MOMENTS = PL_NORM_BIAS + PL_EPILOGUE_STAGES,
    PL_NORM_INPUTS
};

/* ImageNormGradient has the same inputs, but for the gradient in place of a residual. */
enum { PL_NORM_DY = PL_NORM_BIAS + PL_EPILOGUE_RESIDUAL };

/* Its outputs are the gradients of the first three. */
enum { PL_NORM_GRADIENTS = 3 };

/* As `num_groups`: each channel is normalised over the whole batch. */
enum { PL_OVER_BATCH = 0 };

#endif
