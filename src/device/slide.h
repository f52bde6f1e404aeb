/* What convolutions share with slide.c, which sums windows directly. */
#ifndef PL_DEVICE_SLIDE_H
#define PL_DEVICE_SLIDE_H

#include "device/windows.h"

/* Refuses a window whose positions an int cannot count. Returns the status. */
plait_status pl_check_window(pl_queue *queue, const pl_conv *geometry);

/* An image on the device as [samples, three spatial axes, channels]. */
pl_tensor pl_image_operand(pl_queue *queue, const pl_tensor *image);

/* Weights as [groups, three axes of taps, a group's sources, a group's results]. */
enum { PL_FILTER_GROUPS, PL_FILTER_TAPS, PL_FILTER_SOURCES = 4, PL_FILTER_RESULTS, PL_FILTER_RANK };

/* The images and the weights are in those forms. */
void pl_slide_weights(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x,
                      const pl_tensor *weights, const pl_bound_epilogue *epilogue,
                      const pl_tensor *y);
void pl_sum_taps(pl_queue *queue, const pl_conv *geometry, const pl_tensor *x, const pl_tensor *dy,
                 const pl_tensor *out_gradient);

#endif
