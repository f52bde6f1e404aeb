/* Convolutions in bfloat16, as a GEMM whose rows are the windows. They have one group, are not
 * transposed and have no excitation. */
#ifndef PL_KERNELS_CONV_ROUNDED_H
#define PL_KERNELS_CONV_ROUNDED_H

#include "kernels/conv.h"
#include "kernels/gemm.h"

/* The bytes that the weights take when they are packed for `kernel`, and those of the scratch
 * memory that packing needs. */
size_t pl_rounded_conv_size(const pl_gemm_kernel *kernel, const pl_filter *filter);
size_t pl_rounded_conv_packing_scratch(const pl_gemm_kernel *kernel, const pl_filter *filter);

/* As pl_conv_pack(), into aligned memory, which is then the convolution's `weights`. */
void pl_rounded_conv_pack(const pl_gemm_kernel *kernel, const pl_filter *filter,
                          const void *weights, const float *scale, float *scratch, void *packed);

/* Whether a pointwise convolution can have `x_is_rounded`. */
bool pl_takes_rounded_input(const pl_conv *conv);

/* Runs a convolution that `rounds`, unless `scratch` is NULL, and returns the bytes of scratch that
 * it needs. Part of an image needs no more than the whole. */
size_t pl_convolve_rounded(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                           void *scratch);

#endif
