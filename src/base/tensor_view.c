/* The views of tensor.h: the same elements under other strides. */
#include "base/tensor.h"

#include <stdlib.h>

pl_tensor pl_tensor_slice(const pl_tensor *tensor, int axis, int64_t start, int64_t length) {
    pl_tensor view = *tensor;
    view.dims[axis] = length;
    if (view.data && pl_tensor_count(&view) > 0)
        view.data =
            (char *)view.data + start * view.strides[axis] * (int64_t)pl_dtype_size(view.dtype);
    return view;
}

pl_tensor pl_tensor_unsqueeze(pl_tensor tensor, int axis) {
    for (int i = tensor.rank++; i > axis; i--) {
        tensor.dims[i] = tensor.dims[i - 1];
        tensor.strides[i] = tensor.strides[i - 1];
    }
    tensor.dims[axis] = tensor.strides[axis] = 1;
    return tensor;
}

pl_tensor pl_tensor_select(const pl_tensor *tensor, int axis, int64_t index) {
    pl_tensor view = pl_tensor_slice(tensor, axis, index, 1);
    view.rank--;
    for (int i = axis; i < view.rank; i++) {
        view.dims[i] = view.dims[i + 1];
        view.strides[i] = view.strides[i + 1];
    }
    return view;
}

pl_tensor pl_tensor_permute(const pl_tensor *tensor, const int *order) {
    pl_tensor view = *tensor;
    for (int axis = 0; axis < view.rank; axis++) {
        view.dims[axis] = tensor->dims[order[axis]];
        view.strides[axis] = tensor->strides[order[axis]];
    }
    return view;
}

pl_tensor pl_tensor_broadcast(const pl_tensor *tensor, int rank, const int64_t *dims) {
    pl_tensor view = *tensor;
    view.rank = rank;
    for (int axis = 0, own = tensor->rank - rank; axis < rank; axis++, own++) {
        view.dims[axis] = dims[axis];
        view.strides[axis] = own >= 0 && tensor->dims[own] == dims[axis] ? tensor->strides[own] : 0;
    }
    return view;
}

bool pl_tensor_reshape_strides(const pl_tensor *tensor, int rank, const int64_t *dims,
                               int64_t *out_strides) {
    bool is_empty = pl_tensor_count(tensor) == 0;
    /* From the inside out, `left` elements remain of a run of old axes whose step is `stride`. */
    int64_t left = 1, stride = 1;
    int old = tensor->rank - 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        for (; !is_empty && left % dims[axis] != 0; old--) {
            if (tensor->dims[old] == 1) continue;
            if (left == 1)
                stride = tensor->strides[old];
            else if (tensor->strides[old] != stride * left)
                return false;
            left *= tensor->dims[old];
        }
        out_strides[axis] = stride;
        stride *= pl_max(dims[axis], 1);
        if (!is_empty) left /= dims[axis];
    }
    return true;
}

int64_t pl_leading_offset(const pl_tensor *tensor, int axes, int64_t index) {
    int64_t offset = 0;
    for (int axis = axes - 1; index > 0; index /= tensor->dims[axis--])
        offset += index % tensor->dims[axis] * tensor->strides[axis];
    return offset;
}

pl_tensor pl_tensor_distinct(const pl_tensor *tensor) {
    pl_tensor view = *tensor;
    for (int axis = 0; axis < view.rank; axis++)
        if (view.strides[axis] == 0) view.dims[axis] = pl_min(view.dims[axis], 1);
    return view;
}

void pl_tensor_order_by_stride(const pl_tensor *tensor, int *out_order) {
    for (int axis = 0; axis < tensor->rank; axis++) {
        int at = axis;
        for (; at > 0 && llabs(tensor->strides[out_order[at - 1]]) < llabs(tensor->strides[axis]);
             at--)
            out_order[at] = out_order[at - 1];
        out_order[at] = axis;
    }
}

pl_tensor pl_transposed(const pl_tensor *tensor) {
    pl_tensor view = *tensor;
    for (int i = 1; i <= 2; i++) {
        view.dims[view.rank - i] = tensor->dims[view.rank - 3 + i];
        view.strides[view.rank - i] = tensor->strides[view.rank - 3 + i];
    }
    return view;
}

pl_tensor pl_dense_view(const pl_tensor *tensor, int rank, const int64_t *dims) {
    pl_tensor view = {tensor->dtype, rank, tensor->data, tensor->buffer};
    for (int axis = 0; axis < rank; axis++)
        view.dims[axis] = dims[axis];
    pl_tensor_set_contiguous(&view);
    return view;
}
