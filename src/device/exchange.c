#include "device/exchange.h"

#include "base/overlap.h"
#include "device/map.h"
#include "device/transfer.h"

plait_status pl_require_storable(pl_env *env, plait_dtype dtype) {
    if (pl_dtype_in(dtype, pl_device_stored_types())) return PLAIT_OK;
    return pl_fail(env, PLAIT_UNSUPPORTED, "a device cannot hold elements of type %s",
                   plait_dtype_name(dtype));
}

plait_status pl_tensor_create_on(pl_env *env, pl_device *device, plait_dtype dtype, int rank,
                                 const int64_t *dims, pl_tensor *out_tensor) {
    PL_TRY(pl_tensor_describe(env, dtype, rank, dims, out_tensor));
    if (!device) return pl_tensor_allocate(env, NULL, out_tensor);
    PL_TRY(pl_require_storable(env, dtype));
    return pl_device_allocate(env, device, out_tensor);
}

/* Lists a copy that needs no stop on the way. */
static void list_copy(pl_queue *queue, const pl_tensor *to, const pl_tensor *from) {
    pl_tensor dense;
    if (!pl_tensor_is_on_device(to)) {
        if (pl_device_dense(queue, from, from->dtype, &dense)) return;
        pl_queue_read(queue, to, &dense);
        pl_tensor_release(&dense);
    } else if (!pl_tensor_is_on_device(from) && pl_tensor_is_dense(to)) {
        pl_queue_write(queue, to, from);
    } else {
        pl_device_copy(queue, to, from);
    }
}

static plait_status copy_directly(pl_env *env, const pl_tensor *to, const pl_tensor *from) {
    pl_device *device = pl_device_of(pl_tensor_is_on_device(to) ? to : from);
    if (!device) {
        pl_tensor_copy(to, from);
        return PLAIT_OK;
    }
    pl_queue *queue;
    PL_TRY(pl_queue_create(env, device, NULL, PLAIT_PRECISION_FLOAT32, &queue));
    if (pl_queue_begin(queue, env) == PLAIT_OK) {
        pl_queue_follow_others(queue);
        list_copy(queue, to, from);
    }
    pl_queue_end(queue);
    pl_queue_destroy(queue);
    return pl_status(env);
}

static plait_status copy_by_way_of(pl_env *env, pl_device *device, const pl_tensor *to,
                                   const pl_tensor *from) {
    pl_tensor stop;
    PL_TRY(pl_tensor_create_on(env, device, from->dtype, from->rank, from->dims, &stop));
    if (copy_directly(env, &stop, from) == PLAIT_OK) copy_directly(env, to, &stop);
    pl_tensor_release(&stop);
    return pl_status(env);
}

plait_status pl_copy_across(pl_env *env, const pl_tensor *to, const pl_tensor *from) {
    if (pl_tensor_count(to) == 0) return PLAIT_OK;
    pl_device *source = pl_device_of(from), *target = pl_device_of(to);
    pl_value a = pl_value_of(*to), b = pl_value_of(*from);
    if (source == target && pl_may_overlap(&a, &b)) return copy_by_way_of(env, source, to, from);
    if (source && source != target && (target || !pl_tensor_is_dense(to)))
        return copy_by_way_of(env, NULL, to, from);
    return copy_directly(env, to, from);
}

plait_status pl_value_copy_to(pl_env *env, pl_device *device, pl_value *value) {
    for (size_t i = 0; i < value->count; i++)
        PL_TRY(pl_value_copy_to(env, device, &value->items[i]));
    if (value->kind != PLAIT_TENSOR) return PLAIT_OK;
    pl_tensor *tensor = &value->tensor, copy;
    PL_TRY(pl_tensor_create_on(env, device, tensor->dtype, tensor->rank, tensor->dims, &copy));
    if (pl_copy_across(env, &copy, tensor) == PLAIT_OK) pl_tensor_own_strings(env, &copy);
    pl_tensor_release(tensor);
    *tensor = copy;
    return pl_status(env);
}
