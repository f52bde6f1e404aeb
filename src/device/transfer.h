/* Moving whole values between the host and a queue's device, and making tensors dense there. */
#ifndef PL_DEVICE_TRANSFER_H
#define PL_DEVICE_TRANSFER_H

#include "base/recycler.h"
#include "base/value.h"
#include "device/queue.h"

/* Whether any of its tensors is on a device. */
bool pl_value_is_on_device(const pl_value *value);

/* Replaces each tensor on the host by a copy on the device, if that can hold its type. */
plait_status pl_send_value(pl_queue *queue, pl_value *value);

/* Replaces each tensor on the device by a dense one on the host, which has its elements after the
 * next wait. Those come from `workspace`, or else from `recycler`, or else from the heap. */
plait_status pl_fetch_value(pl_queue *queue, pl_workspace *workspace, pl_recycler *recycler,
                            pl_value *value);

/* pl_tensor_clone() and pl_tensor_dense(), from either side to the device. */
plait_status pl_device_clone(pl_queue *queue, const pl_tensor *tensor, pl_tensor *out_tensor);
plait_status pl_device_dense(pl_queue *queue, const pl_tensor *tensor, plait_dtype dtype,
                             pl_tensor *out_tensor);

/* The second again, but the result is borrowed scratch memory. It has no data on failure, or if
 * `tensor` is NULL. */
pl_tensor pl_dense_operand(pl_queue *queue, const pl_tensor *tensor, plait_dtype dtype);

#endif
