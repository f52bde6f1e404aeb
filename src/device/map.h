/* Elementwise work and copies on a device. As for all its primitives, inputs may be on either side,
 * outputs are on the device, and a failure is left in the queue's environment. */
#ifndef PL_DEVICE_MAP_H
#define PL_DEVICE_MAP_H

#include "device/queue.h"
#include "kernels/program.h"

/* Whether the device has all of a program's types and functions. */
bool pl_device_can_map(const pl_device *device, const pl_program *program);

/* As pl_run_program(), for such a program. With one output, that may be in any layout. */
void pl_device_map(pl_queue *queue, const pl_compiled_program *code, const pl_tensor *const *inputs,
                   const pl_tensor *const *outputs);

/* As pl_tensor_copy(). */
void pl_device_copy(pl_queue *queue, const pl_tensor *to, const pl_tensor *from);

/* The same between any two types that the device computes with. */
void pl_device_cast(pl_queue *queue, const pl_tensor *to, const pl_tensor *from);

/* Has the copies compiled with the run's other kernels. Whether a view needs one depends on its
 * sizes, and a new size must not mean a new compilation. */
void pl_expect_copies(pl_queue *queue);

#endif
