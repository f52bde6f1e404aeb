/* The norms of kernels/image_norm.h on a device. Tensors are dense and float32. */
#ifndef PL_DEVICE_IMAGE_NORM_H
#define PL_DEVICE_IMAGE_NORM_H

#include "device/epilogue.h"

/* Each of the sets is normalised by itself. */
typedef struct pl_device_image_norm {
    int64_t sets, pixels, channels, groups;
    float epsilon;
    const pl_tensor *x;
    const pl_tensor *moments; /* [sets, 2, channels] */
} pl_device_image_norm;

/* Sets the moments, which are then on the device. The functions after it read them. */
void pl_device_measure_image(pl_queue *queue, const pl_device_image_norm *norm);

/* The epilogue has the norm's scale and bias. `y` may be `x`. */
void pl_device_normalise_image(pl_queue *queue, const pl_device_image_norm *norm,
                               const pl_device_epilogue *epilogue, const pl_tensor *y);

typedef struct pl_device_image_gradient {
    const pl_tensor *scale, *bias, *dy;
    pl_scalar_function gate;
    const pl_tensor *dx;             /* It may be `dy`. */
    const pl_tensor *dscale, *dbias; /* They may be NULL. */
} pl_device_image_gradient;

void pl_device_pull_back_image(pl_queue *queue, const pl_device_image_norm *norm,
                               const pl_device_image_gradient *gradient);

#endif
