/* The operations that make a nested value from others. */
#include "base/value_ops.h"

#include "base/value_map.h"

#include <inttypes.h>

static plait_status empty_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    return pl_tensor_create(t->env, leaves[0]->tensor.dtype, 1, (int64_t[]){0}, out);
}

plait_status pl_value_new_like(pl_env *env, const pl_value *value, pl_value *out_value) {
    return pl_map_values(&(pl_value_mapper){env, empty_leaf, NULL, 1}, &value, out_value);
}

static plait_status cast_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    const pl_tensor *tensor = &leaves[0]->tensor;
    plait_dtype dtype = *(const plait_dtype *)t->user;
    if (tensor->dtype == dtype) return pl_tensor_clone(t->env, NULL, tensor, out);
    if (!pl_dtype_in(tensor->dtype, PL_NUMBERS) || !pl_dtype_in(dtype, PL_NUMBERS))
        return pl_fail(t->env, PLAIT_INVALID_DATA, "cannot cast %s to %s",
                       pl_tensor_label(tensor).text, pl_dtype_name(dtype));
    return pl_tensor_dense(t->env, NULL, tensor, dtype, out);
}

plait_status pl_value_cast(pl_env *env, const pl_value *value, plait_dtype dtype,
                           pl_value *out_value) {
    pl_require_dtype(env, dtype);
    return pl_map_values(&(pl_value_mapper){env, cast_leaf, &dtype, 1}, &value, out_value);
}

plait_status pl_require_axis(pl_env *env, const pl_tensor *tensor, int axis) {
    if (axis >= 0 && axis < tensor->rank) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "%s has no axis %d", pl_tensor_label(tensor).text,
                   axis);
}

/* A new tensor like `model`, but for the size of one axis. */
static plait_status create_like(pl_env *env, pl_tensor model, int axis, int64_t size,
                                pl_tensor *out) {
    model.dims[axis] = size;
    return pl_tensor_create(env, model.dtype, model.rank, model.dims, out);
}

typedef struct gathering {
    int axis;
    const int64_t *indices;
    int64_t count;
} gathering;

static plait_status index_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    const gathering *g = t->user;
    const pl_tensor *tensor = &leaves[0]->tensor;
    PL_TRY(pl_require_axis(t->env, tensor, g->axis));
    PL_TRY(create_like(t->env, *tensor, g->axis, g->count, out));
    for (int64_t i = 0; i < g->count; i++) {
        if (g->indices[i] < 0 || g->indices[i] >= tensor->dims[g->axis])
            return pl_fail(t->env, PLAIT_INVALID_DATA, "index %" PRId64 " is outside axis %d of %s",
                           g->indices[i], g->axis, pl_tensor_label(tensor).text);
        pl_tensor to = pl_tensor_select(out, g->axis, i);
        pl_tensor from = pl_tensor_select(tensor, g->axis, g->indices[i]);
        pl_tensor_copy(&to, &from);
    }
    return pl_tensor_own_strings(t->env, out);
}

plait_status pl_value_index(pl_env *env, const pl_value *value, int axis, const int64_t *indices,
                            int64_t count, pl_value *out_value) {
    gathering g = {axis, indices, count};
    return pl_map_values(&(pl_value_mapper){env, index_leaf, &g, 1}, &value, out_value);
}

static plait_status sub_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    const int64_t *range = t->user;
    const pl_tensor *tensor = &leaves[0]->tensor;
    PL_TRY(pl_require_axis(t->env, tensor, 0));
    if (range[0] < 0 || range[0] > range[1] || range[1] > tensor->dims[0])
        return pl_fail(t->env, PLAIT_INVALID_DATA,
                       "the range [%" PRId64 ", %" PRId64 ") is outside the first axis of %s",
                       range[0], range[1], pl_tensor_label(tensor).text);
    pl_tensor view = pl_tensor_slice(tensor, 0, range[0], range[1] - range[0]);
    view.buffer = tensor->buffer;
    *out = pl_tensor_share(&view);
    return PLAIT_OK;
}

plait_status pl_value_sub(pl_env *env, const pl_value *value, int64_t begin, int64_t end,
                          pl_value *out_value) {
    int64_t range[] = {begin, end};
    return pl_map_values(&(pl_value_mapper){env, sub_leaf, range, 1}, &value, out_value);
}

static plait_status join_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    int axis = *(const int *)t->user;
    const pl_tensor *first = &leaves[0]->tensor;
    PL_TRY(pl_require_axis(t->env, first, axis));
    int64_t total = 0;
    for (size_t k = 0; k < t->count; k++) {
        pl_tensor part = leaves[k]->tensor;
        if (__builtin_add_overflow(total, part.dims[axis], &total)) total = INT64_MAX;
        part.dims[axis] = first->dims[axis];
        if (part.dtype != first->dtype || !pl_tensor_same_shape(first, &part))
            return pl_fail(t->env, PLAIT_INVALID_DATA, "cannot join %s and %s along axis %d",
                           pl_tensor_label(first).text, pl_tensor_label(&leaves[k]->tensor).text,
                           axis);
    }
    PL_TRY(create_like(t->env, *first, axis, total, out));
    int64_t start = 0;
    for (size_t k = 0; k < t->count; k++) {
        pl_tensor to = pl_tensor_slice(out, axis, start, leaves[k]->tensor.dims[axis]);
        pl_tensor_copy(&to, &leaves[k]->tensor);
        start += to.dims[axis];
    }
    return pl_tensor_own_strings(t->env, out);
}

plait_status pl_value_join(pl_env *env, const pl_value *const *parts, size_t count, int axis,
                           pl_value *out_value) {
    if (count == 0) pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is nothing to join");
    return pl_map_values(&(pl_value_mapper){env, join_leaf, &axis, count}, parts, out_value);
}

static plait_status size_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    int without_axis = *(const int *)t->user;
    const pl_tensor *tensor = &leaves[0]->tensor;
    if (without_axis >= 0) PL_TRY(pl_require_axis(t->env, tensor, without_axis));
    int64_t count = tensor->rank - (without_axis >= 0);
    PL_TRY(pl_tensor_create(t->env, PLAIT_INT64, 1, &count, out));
    int64_t *next = out->data;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (axis != without_axis) *next++ = tensor->dims[axis];
    return PLAIT_OK;
}

plait_status pl_value_size(pl_env *env, const pl_value *value, int without_axis,
                           pl_value *out_value) {
    return pl_map_values(&(pl_value_mapper){env, size_leaf, &without_axis, 1}, &value, out_value);
}
