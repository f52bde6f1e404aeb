/* The tensors of plait/device.h. */
#include "plait/device.h"

#include "api/boundary.h"
#include "base/value_ops.h"
#include "device/exchange.h"
#include "device/memory.h"

#include <string.h>

plait_device *plait_tensor_device(const plait_value *value) {
    return value->kind == PLAIT_TENSOR ? pl_device_of(&value->tensor) : NULL;
}

plait_device_address plait_tensor_address(const plait_value *value) {
    if (!plait_tensor_device(value)) return (plait_device_address){0};
    pl_address address = pl_address_of(&value->tensor);
    return (plait_device_address){address.allocation, address.offset};
}

plait_status plait_tensor_create_on(plait_context *context, plait_device *device, plait_dtype dtype,
                                    int rank, const int64_t *dims, const void *data,
                                    plait_value **out_value, plait_error *error) {
    if (!device) return plait_tensor_create(context, dtype, rank, dims, data, out_value, error);
    static const max_align_t zero;
    pl_env env;
    pl_env_init(&env, context);
    pl_value value = {.kind = PLAIT_TENSOR};
    if (!pl_require_dtype(&env, dtype) &&
        !pl_tensor_create_on(&env, device, dtype, rank, dims, &value.tensor)) {
        pl_tensor source = value.tensor;
        source.buffer = NULL;
        source.data = (void *)(data ? data : &zero);
        if (!data) memset(source.strides, 0, sizeof source.strides);
        pl_copy_across(&env, &value.tensor, &source);
    }
    return pl_finish_value(&env, &value, out_value, error);
}

static plait_status check_adoption(pl_env *env, const pl_device *device, const pl_tensor *tensor,
                                   plait_device_address address) {
    if (!device) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is no device to adopt it on");
    PL_TRY(pl_require_storable(env, tensor->dtype));
    if (pl_tensor_count(tensor) == 0) return PLAIT_OK;
    if (!address.handle) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is no data to adopt");
    uint64_t start = device->driver->has_addresses ? (uintptr_t)address.handle : 0;
    if ((start + address.offset) % pl_dtype_size(tensor->dtype) == 0) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                   "on a device, %s must start at a multiple of its element's size",
                   pl_tensor_label(tensor).text);
}

plait_status plait_tensor_adopt_on(plait_context *context, plait_device *device, plait_dtype dtype,
                                   int rank, const int64_t *dims, const int64_t *strides,
                                   plait_device_address address, void (*release)(void *user),
                                   void *user, plait_value **out_value, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value value = {.kind = PLAIT_TENSOR};
    pl_tensor *tensor = &value.tensor;
    if (!pl_require_dtype(&env, dtype) && !pl_tensor_describe(&env, dtype, rank, dims, tensor))
        check_adoption(&env, device, tensor, address);
    if (!pl_failed(&env) && address.handle) {
        if (strides) memcpy(tensor->strides, strides, (size_t)rank * sizeof *strides);
        pl_device_adopt(&env, device, (pl_address){address.handle, address.offset}, release, user,
                        tensor);
    } else {
        if (release) release(user);
        /* Even an empty tensor has an address. */
        if (!pl_failed(&env)) pl_device_allocate(&env, device, tensor);
    }
    return pl_finish_value(&env, &value, out_value, error);
}

plait_status plait_value_copy_to(plait_context *context, const plait_value *value,
                                 plait_device *device, plait_value **out_value,
                                 plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value copy;
    if (pl_value_share(&env, value, &copy) == PLAIT_OK) pl_value_copy_to(&env, device, &copy);
    return pl_finish_value(&env, &copy, out_value, error);
}

static plait_status transfer(pl_env *env, const pl_value *to, const pl_value *from) {
    if (to->kind != PLAIT_TENSOR || from->kind != PLAIT_TENSOR || to->tensor.dtype == PLAIT_STRING)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a transfer is between tensors of numbers");
    const pl_tensor *target = &to->tensor, *source = &from->tensor;
    if (target->dtype != source->dtype || !pl_tensor_same_shape(target, source))
        return pl_fail(env, PLAIT_INVALID_DATA, "cannot copy %s into %s",
                       pl_tensor_label(source).text, pl_tensor_label(target).text);
    if (!pl_tensor_is_writable(target))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the destination is read-only, or has elements that share an address");
    return pl_copy_across(env, target, source);
}

plait_status plait_tensor_transfer(plait_context *context, plait_value *to, const plait_value *from,
                                   plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    transfer(&env, to, from);
    return pl_env_finish(&env, error);
}
