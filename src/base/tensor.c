#include "base/tensor.h"

#include "base/convert.h"
#include "base/memory.h"
#include "base/os.h"

#include <string.h>

/* Keeps every count, stride and byte size well within int64, whatever the element type. */
static const int64_t max_elements = INT64_C(1) << 58;

plait_status pl_tensor_describe(pl_env *env, plait_dtype dtype, int rank, const int64_t *dims,
                                pl_tensor *out_tensor) {
    pl_tensor *tensor = out_tensor;
    tensor->dtype = dtype;
    tensor->rank = 0;
    tensor->data = tensor->buffer = NULL;
    if (rank < 0 || rank > PLAIT_MAX_RANK)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "a tensor has %d axes, and the limit is %d", rank,
                       PLAIT_MAX_RANK);
    int64_t span = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t size = dims[axis];
        if (size < 0)
            return pl_fail(env, PLAIT_INVALID_DATA, "the shape %s has a negative size",
                           pl_ints_label(dims, rank).text);
        tensor->dims[axis] = size;
        tensor->strides[axis] = span;
        if (__builtin_mul_overflow(span, pl_max(size, 1), &span) || span > max_elements)
            return pl_fail(env, PLAIT_INVALID_DATA,
                           "the shape %s is too large: its element count overflows",
                           pl_ints_label(dims, rank).text);
    }
    tensor->rank = rank;
    return PLAIT_OK;
}

plait_status pl_tensor_allocate(pl_env *env, pl_workspace *workspace, pl_tensor *tensor) {
    size_t size = pl_tensor_bytes(tensor);
    tensor->buffer = pl_workspace_take(env, workspace, size);
    if (!tensor->buffer) return pl_error_append(env, ", for %s", pl_tensor_label(tensor).text);
    tensor->data = tensor->buffer->data;
    if (tensor->dtype == PLAIT_STRING) memset(tensor->data, 0, size);
    return PLAIT_OK;
}

plait_status pl_tensor_create(pl_env *env, plait_dtype dtype, int rank, const int64_t *dims,
                              pl_tensor *out_tensor) {
    PL_TRY(pl_tensor_describe(env, dtype, rank, dims, out_tensor));
    return pl_tensor_allocate(env, NULL, out_tensor);
}

pl_tensor pl_tensor_share(const pl_tensor *tensor) {
    pl_buffer_retain(tensor->buffer);
    return *tensor;
}

void pl_tensor_release(pl_tensor *tensor) {
    pl_buffer_release(tensor->buffer);
    tensor->data = tensor->buffer = NULL;
}

bool pl_tensor_same_shape(const pl_tensor *a, const pl_tensor *b) {
    if (a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis]) return false;
    return true;
}

bool pl_tensor_same_layout(const pl_tensor *a, const pl_tensor *b) {
    if (a->data != b->data || a->dtype != b->dtype || a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->strides[axis] != b->strides[axis] && pl_min(a->dims[axis], b->dims[axis]) > 1)
            return false;
    return true;
}

bool pl_tensor_is_writable(const pl_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->strides[axis] == 0 && tensor->dims[axis] > 1 && pl_tensor_count(tensor) > 0)
            return false;
    return !tensor->buffer || tensor->buffer->kind != PL_BUFFER_MAPPED;
}

bool pl_tensor_is_contiguous(const pl_tensor *tensor) {
    bool contiguous = true;
    int64_t span = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (tensor->dims[axis] != 1 && tensor->strides[axis] != span) contiguous = false;
        span *= tensor->dims[axis];
    }
    return contiguous || span == 0;
}

static bool is_aligned(const pl_tensor *tensor) {
    uintptr_t alignment = (uintptr_t)pl_clamp((int64_t)pl_dtype_size(tensor->dtype), 1, 8);
    return ((uintptr_t)tensor->data & (alignment - 1)) == 0;
}

bool pl_tensor_is_dense(const pl_tensor *tensor) {
    return is_aligned(tensor) && pl_tensor_is_contiguous(tensor);
}

void pl_tensor_set_contiguous(pl_tensor *tensor) {
    int64_t span = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        tensor->strides[axis] = span;
        span *= pl_max(tensor->dims[axis], 1);
    }
}

plait_status pl_tensor_own_strings(pl_env *env, pl_tensor *tensor) {
    if (tensor->dtype != PLAIT_STRING || !tensor->buffer) return PLAIT_OK;
    plait_string *strings = tensor->data;
    int64_t count = pl_tensor_count(tensor);
    size_t total = 0;
    for (int64_t i = 0; i < count; i++)
        if (__builtin_add_overflow(total, strings[i].size + 1, &total)) total = SIZE_MAX;
    char *characters = pl_alloc(env, total, 1), *next = characters;
    if (!characters) return pl_status(env);
    for (int64_t i = 0; i < count; i++) {
        if (strings[i].size > 0) memcpy(next, strings[i].data, strings[i].size);
        strings[i].data = next;
        next += strings[i].size;
        *next++ = '\0';
    }
    pl_free(tensor->buffer->characters);
    tensor->buffer->characters = characters;
    return PLAIT_OK;
}

void *pl_tensor_at(const pl_tensor *tensor, int64_t index) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis > 0 && index > 0; axis--) {
        offset += index % tensor->dims[axis] * tensor->strides[axis];
        index /= tensor->dims[axis];
    }
    if (tensor->rank > 0) offset += index * tensor->strides[0];
    return (char *)tensor->data + offset * (int64_t)pl_dtype_size(tensor->dtype);
}

int64_t pl_tensor_int(const pl_tensor *tensor, int64_t index) {
    int64_t value = 0;
    if (tensor->dtype == PLAIT_INT64)
        memcpy(&value, pl_tensor_at(tensor, index), sizeof value);
    else if (pl_dtype_in(tensor->dtype, PL_NUMBERS))
        pl_convert(&value, PLAIT_INT64, pl_tensor_at(tensor, index), tensor->dtype, 1);
    return value;
}

double pl_tensor_float(const pl_tensor *tensor, int64_t index) {
    double value = 0;
    if (pl_dtype_in(tensor->dtype, PL_NUMBERS))
        pl_convert(&value, PLAIT_FLOAT64, pl_tensor_at(tensor, index), tensor->dtype, 1);
    return value;
}

void pl_tensor_evict(const pl_tensor *tensor) {
    if (!tensor->buffer || tensor->buffer->kind != PL_BUFFER_MAPPED) return;
    if (pl_tensor_count(tensor) == 0) return;
    int64_t width = (int64_t)pl_dtype_size(tensor->dtype);
    char *low = tensor->data, *high = low + width;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = (tensor->dims[axis] - 1) * tensor->strides[axis] * width;
        *(reach < 0 ? &low : &high) += reach;
    }
    pl_os_evict(low, (size_t)(high - low));
}

pl_label pl_tensor_label(const pl_tensor *tensor) {
    pl_label label = {""};
    pl_label_printf(&label, "%s%s", pl_dtype_name(tensor->dtype),
                    pl_ints_label(tensor->dims, tensor->rank).text);
    return label;
}

plait_status pl_fail_index(pl_env *env, int64_t index, int64_t size) {
    return pl_fail(env, PLAIT_INVALID_DATA, "index %lld is out of range for an axis of size %lld",
                   (long long)index, (long long)size);
}
