/* The trainer's arithmetic on a device. Its tensors are dense, lie there, and in one call have one
 * size and one type, which is float32 or float64. Numbers go through the queue's table, so a step
 * at a new rate is the same list of launches. */
#ifndef PL_DEVICE_OPTIMIZER_H
#define PL_DEVICE_OPTIMIZER_H

#include "device/queue.h"
#include "kernels/optimizer.h"

/* Takes a step of AdamW if there is a `second` moment, and otherwise of SGD, which may have a
 * `first`. */
void pl_device_step(pl_queue *queue, const pl_step_factors *factors, const pl_tensor *grads,
                    const pl_tensor *weights, const pl_tensor *first, const pl_tensor *second);

/* to += from */
void pl_device_accumulate(pl_queue *queue, const pl_tensor *to, const pl_tensor *from);

/* to = kept * to + share * from, wherever `from` is finite. That may have any type, and side. */
void pl_device_average(pl_queue *queue, const pl_tensor *to, double kept, const pl_tensor *from,
                       double share);

/* The sum of the squares, as one element of the device's widest float in scratch memory. Its bits
 * depend only on the tensor and the device. */
pl_tensor pl_device_sum_of_squares(pl_queue *queue, const pl_tensor *tensor);

#endif
