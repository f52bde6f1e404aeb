/* What the fused operators on images share. Their tensors are float32 and channels-last:
 * [batch, one to three spatial axes, channels]. */
#ifndef PL_OPS_FUSED_IMAGE_H
#define PL_OPS_FUSED_IMAGE_H

#include "kernels/conv.h"
#include "ops/fused/epilogue.h"
#include "ops/nn/window.h"

/* The inputs of ImageConv. */
enum {
    PL_CONV_X,
    PL_CONV_WEIGHTS,
    PL_CONV_SCALE,
    PL_CONV_BIAS, /* The first input of the epilogue. */
    PL_CONV_RESIDUAL = PL_CONV_BIAS + PL_EPILOGUE_RESIDUAL,
    PL_CONV_FACTOR = PL_CONV_BIAS + PL_EPILOGUE_FACTOR,
    PL_CONV_SKIP = PL_CONV_BIAS + PL_EPILOGUE_SKIP,
    PL_CONV_CLAMP_MASK = PL_CONV_BIAS + PL_EPILOGUE_CLAMP_MASK,
    PL_CONV_EXCITATION = PL_CONV_BIAS + PL_EPILOGUE_STAGES,
    PL_CONV_INPUTS
};

/* Bottleneck has X, then the weights, scale and bias of each of its stages, then a residual. So
 * the last stage's epilogue lies as that of ImageConv does. */
enum { PL_STAGES = 3, PL_BOTTLENECK_RESIDUAL = 1 + PL_STAGES * PL_CONV_BIAS, PL_BOTTLENECK_INPUTS };

static inline int pl_stage_input(int stage, int conv_input) {
    return stage * PL_CONV_BIAS + conv_input;
}

/* Applies a shape rule that is written for a channels-first input 0 and output 0. */
void pl_infer_channels_last(pl_infer *c, void (*rule)(pl_infer *c));

/* Sets the batch and the window of `conv` from the node's attributes, for the input `x`. `weights`
 * is NULL for a pool. */
plait_status pl_image_window(pl_run *c, const pl_tensor *x, const pl_tensor *weights,
                             pl_conv *conv);

/* The same in two steps, for a convolution that takes its `pads`: all that does not depend on the
 * input, given the type of the weights; and then the sizes. */
void pl_stated_window(const pl_node *node, const pl_type *weights,
                      pl_window_axis out_axes[PL_IMAGE_AXES]);
void pl_set_window_sizes(const pl_tensor *image, const pl_tensor *features, pl_conv *conv);

/* The shape of weights that are in the layout of ONNX's Conv or ConvTranspose. */
pl_filter pl_filter_of(const pl_tensor *weights, int64_t groups, bool transposed);

/* The convolution whose weights a WeightGradient is for, without its input. */
pl_conv pl_forward_of_weight_gradient(const pl_run *c);

/* Where the pixels of an image lie, if its channels are adjacent. */
pl_pixels pl_pixels_of(const pl_tensor *image);

/* Points `conv` at its input `x`, which is in any layout: at a dense copy in scratch memory if its
 * channels are not adjacent, or if it is where `conv` is to write. */
plait_status pl_image_input(pl_run *c, const pl_tensor *x, pl_conv *conv);

/* Runs `conv` with scratch memory from the run. Its axes may be turned. */
plait_status pl_image_convolve(pl_run *c, pl_conv *conv);

/* The elements of an input, or NULL if it is absent. */
static inline const float *pl_floats_in(const pl_run *c, int input) {
    return c->in[input] ? c->in[input]->data : NULL;
}

#endif
