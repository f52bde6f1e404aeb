#include "device/transfer.h"

#include "device/map.h"

bool pl_value_is_on_device(const pl_value *value) {
    for (size_t i = 0; i < value->count; i++)
        if (pl_value_is_on_device(&value->items[i])) return true;
    return value->kind == PLAIT_TENSOR && pl_tensor_is_on_device(&value->tensor);
}

static plait_status allocate_like(pl_queue *queue, const pl_tensor *like, plait_dtype dtype,
                                  pl_tensor *out_tensor) {
    PL_TRY(pl_tensor_describe(queue->env, dtype, like->rank, like->dims, out_tensor));
    return pl_queue_allocate(queue, out_tensor);
}

plait_status pl_device_clone(pl_queue *queue, const pl_tensor *tensor, pl_tensor *out_tensor) {
    PL_TRY(allocate_like(queue, tensor, tensor->dtype, out_tensor));
    if (pl_tensor_is_on_device(tensor))
        pl_device_copy(queue, out_tensor, tensor);
    else
        pl_queue_write(queue, out_tensor, tensor);
    if (pl_failed(queue->env)) pl_tensor_release(out_tensor);
    return pl_status(queue->env);
}

plait_status pl_device_dense(pl_queue *queue, const pl_tensor *tensor, plait_dtype dtype,
                             pl_tensor *out_tensor) {
    if (dtype != tensor->dtype) {
        PL_TRY(allocate_like(queue, tensor, dtype, out_tensor));
        pl_device_cast(queue, out_tensor, tensor);
        if (pl_failed(queue->env)) pl_tensor_release(out_tensor);
        return pl_status(queue->env);
    }
    if (!pl_tensor_is_on_device(tensor) || !pl_tensor_is_dense(tensor))
        return pl_device_clone(queue, tensor, out_tensor);
    *out_tensor = pl_tensor_share(tensor);
    pl_tensor_set_contiguous(out_tensor);
    return PLAIT_OK;
}

pl_tensor pl_dense_operand(pl_queue *queue, const pl_tensor *tensor, plait_dtype dtype) {
    pl_tensor there = pl_queue_operand(queue, tensor);
    if (!there.data) return there;
    if (there.dtype == dtype && pl_tensor_is_dense(&there)) {
        pl_tensor_set_contiguous(&there);
        return there;
    }
    pl_tensor dense = pl_queue_scratch(queue, dtype, there.rank, there.dims);
    pl_device_cast(queue, &dense, &there);
    return dense;
}

plait_status pl_send_value(pl_queue *queue, pl_value *value) {
    for (size_t i = 0; i < value->count; i++)
        PL_TRY(pl_send_value(queue, &value->items[i]));
    pl_tensor *tensor = &value->tensor, copy;
    if (value->kind != PLAIT_TENSOR || pl_tensor_is_on_device(tensor) ||
        !pl_dtype_in(tensor->dtype, pl_device_stored_types()))
        return PLAIT_OK;
    pl_tensor distinct = pl_tensor_distinct(tensor);
    PL_TRY(pl_device_clone(queue, &distinct, &copy));
    pl_tensor_release(tensor);
    *tensor = pl_tensor_broadcast(&copy, tensor->rank, tensor->dims);
    return PLAIT_OK;
}

plait_status pl_fetch_value(pl_queue *queue, pl_workspace *workspace, pl_recycler *recycler,
                            pl_value *value) {
    pl_env *env = queue->env;
    for (size_t i = 0; i < value->count; i++)
        PL_TRY(pl_fetch_value(queue, workspace, recycler, &value->items[i]));
    pl_tensor *tensor = &value->tensor, dense, copy;
    if (value->kind != PLAIT_TENSOR || !pl_tensor_is_on_device(tensor)) return PLAIT_OK;
    PL_TRY(pl_device_dense(queue, tensor, tensor->dtype, &dense));
    pl_tensor_describe(env, dense.dtype, dense.rank, dense.dims, &copy);
    if (!(workspace ? pl_tensor_allocate(env, workspace, &copy)
                    : pl_recycler_allocate(env, recycler, &copy)))
        pl_queue_read(queue, &copy, &dense);
    pl_tensor_release(&dense);
    pl_tensor_release(tensor);
    *tensor = copy;
    return pl_status(env);
}
