/* Copies to, from and between devices, outside any run. Each has a queue of its own, follows the
 * work of other libraries, and has finished when it returns. */
#ifndef PL_DEVICE_EXCHANGE_H
#define PL_DEVICE_EXCHANGE_H

#include "base/value.h"
#include "device/device.h"

/* Fails unless a device can hold elements of that type. */
plait_status pl_require_storable(pl_env *env, plait_dtype dtype);

/* pl_tensor_create() on a device, or on the host if that is NULL. */
plait_status pl_tensor_create_on(pl_env *env, pl_device *device, plait_dtype dtype, int rank,
                                 const int64_t *dims, pl_tensor *out_tensor);

/* Copies elements between tensors of numbers of one type and shape, wherever they lie, in any
 * layouts. They may overlap. */
plait_status pl_copy_across(pl_env *env, const pl_tensor *to, const pl_tensor *from);

/* Replaces each tensor by a dense copy on a device, or on the host if that is NULL. */
plait_status pl_value_copy_to(pl_env *env, pl_device *device, pl_value *value);

#endif
