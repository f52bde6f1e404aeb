/* Convolutions and pools on a device, and their gradients. Images are float32 and channels-last,
 * with one to three spatial axes. Results are dense, and the rest may be in any layout. */
#ifndef PL_DEVICE_WINDOWS_H
#define PL_DEVICE_WINDOWS_H

#include "device/epilogue.h"
#include "kernels/conv.h"

/* The geometry is that of a pl_conv, of which only `filter`, `axes`, `reduction` and `transposed`
 * are read. Weights have the shape that ONNX gives them. */

/* The order of the weights' axes in memory with which a convolution need not copy them. */
void pl_order_device_weights(int rank, bool transposed, int *out_order);

/* `y` may lie on one of the epilogue's terms, but not on `x`. */
void pl_device_convolve(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                        const pl_tensor *weights, const pl_device_epilogue *epilogue,
                        const pl_tensor *y);

void pl_device_pool_image(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                          const pl_tensor *y);

/* For these, the geometry is the forward one, and `dy` is dense. */
void pl_device_weight_gradient(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                               const pl_tensor *dy, const pl_tensor *out_gradient);
void pl_device_max_pool_gradient(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                                 const pl_tensor *dy, const pl_tensor *out_gradient);

#endif
