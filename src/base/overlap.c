#include "base/overlap.h"

#include <stdlib.h>

/* It meets no other, and joining it to one changes nothing. */
static const pl_extent nowhere = {UINTPTR_MAX, 0};

static int64_t byte_stride(const pl_tensor *tensor, int axis) {
    if (tensor->dims[axis] == 1) return 0;
    return tensor->strides[axis] * (int64_t)pl_dtype_size(tensor->dtype);
}

/* The extent of a tensor without the axes that step by whole periods; of all of it for period 0. */
static pl_extent extent_within(const pl_tensor *tensor, int64_t period) {
    if (pl_tensor_count(tensor) == 0) return nowhere;
    int64_t low = 0, high = (int64_t)pl_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t stride = byte_stride(tensor, axis);
        if (period == 0 || stride % period != 0)
            *(stride < 0 ? &low : &high) += (tensor->dims[axis] - 1) * stride;
    }
    uintptr_t start = (uintptr_t)tensor->data;
    return (pl_extent){start + (uintptr_t)low, start + (uintptr_t)high};
}

pl_extent pl_extent_of(const pl_value *value) {
    if (!value) return nowhere;
    if (value->kind == PLAIT_TENSOR) return extent_within(&value->tensor, 0);
    pl_extent whole = nowhere;
    for (size_t i = 0; i < value->count; i++) {
        pl_extent part = pl_extent_of(&value->items[i]);
        if (part.begin < whole.begin) whole.begin = part.begin;
        if (part.end > whole.end) whole.end = part.end;
    }
    return whole;
}

/* Whether, modulo one of the strides of `a`, the addresses of `b` all fall in a gap of `a`. */
static bool interleave(const pl_tensor *a, const pl_tensor *b) {
    for (int axis = 0; axis < a->rank; axis++) {
        int64_t stride = llabs(byte_stride(a, axis));
        if (stride == 0) continue;
        pl_extent first = extent_within(a, stride), second = extent_within(b, stride);
        uintptr_t period = (uintptr_t)stride;
        uintptr_t offset = (second.begin % period + period - first.begin % period) % period;
        if (first.end - first.begin <= offset && offset + (second.end - second.begin) <= period)
            return true;
    }
    return false;
}

bool pl_may_overlap(const pl_value *a, const pl_value *b) {
    if (!pl_extents_meet(pl_extent_of(a), pl_extent_of(b))) return false;
    if (a->kind == PLAIT_TENSOR && b->kind == PLAIT_TENSOR)
        return !interleave(&a->tensor, &b->tensor) && !interleave(&b->tensor, &a->tensor);
    const pl_value *container = a->kind == PLAIT_TENSOR ? b : a, *other = container == a ? b : a;
    for (size_t i = 0; i < container->count; i++)
        if (pl_may_overlap(&container->items[i], other)) return true;
    return false;
}

bool pl_lies_in(const pl_value *a, const pl_value *b) {
    return a->kind == PLAIT_TENSOR && b->kind == PLAIT_TENSOR &&
           pl_tensor_same_layout(&a->tensor, &b->tensor) &&
           pl_tensor_same_shape(&a->tensor, &b->tensor);
}
