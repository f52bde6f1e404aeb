/* Weighted sums of pixels that are the same for every channel, for GridSample and RoiAlign. */
#ifndef PL_OPS_TENSOR_TAPS_H
#define PL_OPS_TENSOR_TAPS_H

#include "base/tensor.h"
#include "kernels/indexed.h"

/* Applies the table to `planes` planes of `x` from `x_plane` on. The points go to the planes of `y`
 * from `y_plane` on, starting at pixel `y_pixel`. Both are dense, and float32 or float64. */
void pl_apply_taps(const pl_kernels *kernels, const pl_tap_table *table, int64_t planes,
                   const pl_tensor *y, int64_t y_plane, int64_t y_pixel, const pl_tensor *x,
                   int64_t x_plane);

#endif
