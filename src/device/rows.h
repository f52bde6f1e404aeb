/* Softmax, the layer norms and rankings on a device. Tensors are dense and float32, and a result
 * may lie on an input of its shape. */
#ifndef PL_DEVICE_ROWS_H
#define PL_DEVICE_ROWS_H

#include "device/reduce.h"

void pl_device_softmax(pl_queue *queue, pl_along along, bool logarithm, const pl_tensor *y,
                       const pl_tensor *x);

/* As kernels/normalize.h has it, for each row that starts at `axis`. */
typedef struct pl_device_norm {
    int axis;
    bool centre;
    float epsilon;
    const pl_tensor *x;
    const pl_tensor *scale, *bias; /* They broadcast to `x`. The bias may be NULL. */
} pl_device_norm;

/* The last two have an element for each row, and may be NULL. */
void pl_device_normalise(pl_queue *queue, const pl_device_norm *norm, const pl_tensor *y,
                         const pl_tensor *means, const pl_tensor *inverse_deviations);

/* `dscale` may be NULL, and gets each element's share of the scale's gradient. */
void pl_device_pull_back_norm(pl_queue *queue, const pl_device_norm *norm, const pl_tensor *dy,
                              const pl_tensor *dx, const pl_tensor *dscale);

/* The `wanted` least or greatest of each line, in order, and their int64 positions. Either may be
 * NULL. Equal elements come in their own order, and NaN is the greatest. */
void pl_device_rank(pl_queue *queue, pl_along along, int64_t wanted, bool greatest,
                    const pl_tensor *values, const pl_tensor *positions, const pl_tensor *x);

#endif
