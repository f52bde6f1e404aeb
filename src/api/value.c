#include "plait/value.h"

#include "api/boundary.h"
#include "base/memory.h"
#include "base/value_ops.h"
#include "device/exchange.h"
#include "device/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

plait_status plait_value_create(plait_context *context, plait_kind kind, plait_value **out_value,
                                plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value value = {0};
    if (kind == PLAIT_NONE || kind == PLAIT_LIST || kind == PLAIT_DICT)
        value.kind = kind;
    else
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "only nothing, a list or a dictionary starts empty");
    return pl_finish_value(&env, &value, out_value, error);
}

/* Describes a row-major tensor over the caller's memory. */
static plait_status borrow(pl_env *env, plait_dtype dtype, int rank, const int64_t *dims,
                           const void *data, pl_tensor *out_tensor) {
    PL_TRY(pl_require_dtype(env, dtype));
    PL_TRY(pl_tensor_describe(env, dtype, rank, dims, out_tensor));
    out_tensor->data = (void *)data;
    return PLAIT_OK;
}

plait_status plait_tensor_create(plait_context *context, plait_dtype dtype, int rank,
                                 const int64_t *dims, const void *data, plait_value **out_value,
                                 plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_tensor source;
    pl_value value = {.kind = PLAIT_TENSOR};
    if (borrow(&env, dtype, rank, dims, data, &source) == PLAIT_OK) {
        if (data)
            pl_tensor_clone(&env, NULL, &source, &value.tensor);
        else if (!pl_tensor_create(&env, dtype, rank, dims, &value.tensor) && dtype != PLAIT_STRING)
            memset(value.tensor.data, 0, pl_tensor_bytes(&value.tensor));
    }
    return pl_finish_value(&env, &value, out_value, error);
}

plait_status plait_tensor_wrap(plait_context *context, plait_dtype dtype, int rank,
                               const int64_t *dims, const int64_t *strides, void *data,
                               plait_value **out_value, plait_error *error) {
    return plait_tensor_adopt(context, dtype, rank, dims, strides, data, NULL, NULL, out_value,
                              error);
}

plait_status plait_tensor_adopt(plait_context *context, plait_dtype dtype, int rank,
                                const int64_t *dims, const int64_t *strides, void *data,
                                void (*release)(void *user), void *user, plait_value **out_value,
                                plait_error *error) {
    static max_align_t no_elements; /* Even an empty tensor has an address. */
    pl_env env;
    pl_env_init(&env, context);
    pl_value value = {.kind = PLAIT_TENSOR};
    if (borrow(&env, dtype, rank, dims, data ? data : &no_elements, &value.tensor) == PLAIT_OK) {
        if (strides) memcpy(value.tensor.strides, strides, (size_t)rank * sizeof *strides);
        if (!data && pl_tensor_count(&value.tensor) > 0)
            pl_fail(&env, PLAIT_INVALID_ARGUMENT, "there is no data to wrap");
    }
    if (release) value.tensor.buffer = pl_buffer_adopt(&env, release, user);
    return pl_finish_value(&env, &value, out_value, error);
}

void plait_value_release(plait_value *value) {
    if (value) pl_value_release(value);
    pl_free(value);
}

plait_kind plait_value_kind(const plait_value *value) {
    return plait_tensor_device(value) ? PLAIT_DEVICE_TENSOR : value->kind;
}

plait_dtype plait_tensor_dtype(const plait_value *value) {
    return value->kind == PLAIT_TENSOR ? value->tensor.dtype : PLAIT_UNDEFINED;
}

int plait_tensor_rank(const plait_value *value) {
    return value->kind == PLAIT_TENSOR ? value->tensor.rank : 0;
}

const int64_t *plait_tensor_dims(const plait_value *value) {
    return value->tensor.dims;
}

const int64_t *plait_tensor_strides(const plait_value *value) {
    return value->tensor.strides;
}

int64_t plait_tensor_count(const plait_value *value) {
    return value->kind == PLAIT_TENSOR ? pl_tensor_count(&value->tensor) : 0;
}

void *plait_tensor_data(const plait_value *value) {
    return plait_value_kind(value) == PLAIT_TENSOR ? value->tensor.data : NULL;
}

void *plait_tensor_at(const plait_value *value, int64_t index) {
    if (index < 0 || index >= plait_tensor_count(value) || plait_tensor_device(value)) return NULL;
    return pl_tensor_at(&value->tensor, index);
}

double plait_tensor_number(const plait_value *value, int64_t index) {
    if (!plait_tensor_at(value, index)) return NAN;
    if (!pl_dtype_in(value->tensor.dtype, PL_NUMBERS)) return NAN;
    return pl_tensor_float(&value->tensor, index);
}

static plait_status require_kind(pl_env *env, const plait_value *value, plait_kind kind) {
    if (value->kind == kind) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT, "expected a %s, but got: %s", pl_kind_name(kind),
                   pl_kind_name(value->kind));
}

static plait_status reshape(pl_env *env, const plait_value *value, int rank, const int64_t *dims,
                            pl_tensor *out_tensor) {
    PL_TRY(require_kind(env, value, PLAIT_TENSOR));
    pl_tensor shaped, source;
    PL_TRY(pl_tensor_describe(env, value->tensor.dtype, rank, dims, &shaped));
    if (pl_tensor_count(&shaped) != pl_tensor_count(&value->tensor))
        return pl_fail(env, PLAIT_INVALID_DATA, "cannot reshape %s to %s",
                       pl_tensor_label(&value->tensor).text, pl_ints_label(dims, rank).text);
    if (pl_tensor_reshape_strides(&value->tensor, rank, dims, shaped.strides)) {
        source = pl_tensor_share(&value->tensor);
    } else {
        pl_value copy = pl_value_of(pl_tensor_share(&value->tensor));
        pl_value_copy_to(env, pl_device_of(&value->tensor), &copy);
        source = copy.tensor;
        pl_tensor_set_contiguous(&shaped);
    }
    shaped.data = source.data;
    shaped.buffer = source.buffer;
    *out_tensor = shaped;
    return pl_status(env);
}

plait_status plait_tensor_reshape(plait_context *context, const plait_value *value, int rank,
                                  const int64_t *dims, plait_value **out_value,
                                  plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value reshaped = {.kind = PLAIT_TENSOR};
    reshape(&env, value, rank, dims, &reshaped.tensor);
    return pl_finish_value(&env, &reshaped, out_value, error);
}

static plait_status slice(pl_env *env, const plait_value *value, int axis, int64_t begin,
                          int64_t end, pl_tensor *out_tensor) {
    PL_TRY(require_kind(env, value, PLAIT_TENSOR));
    const pl_tensor *whole = &value->tensor;
    if (axis < 0 || axis >= whole->rank || begin < 0 || begin > end || end > whole->dims[axis])
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "%s has no positions from %" PRId64 " to %" PRId64 " on axis %d",
                       pl_tensor_label(whole).text, begin, end, axis);
    pl_tensor part = pl_tensor_slice(whole, axis, begin, end - begin);
    *out_tensor = pl_tensor_share(&part);
    return PLAIT_OK;
}

plait_status plait_tensor_slice(plait_context *context, const plait_value *value, int axis,
                                int64_t begin, int64_t end, plait_value **out_value,
                                plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_value part = {.kind = PLAIT_TENSOR};
    slice(&env, value, axis, begin, end, &part.tensor);
    return pl_finish_value(&env, &part, out_value, error);
}

size_t plait_value_count(const plait_value *value) {
    return value->count;
}

plait_value *plait_value_item(const plait_value *value, size_t index) {
    return index < value->count ? &value->items[index] : NULL;
}

plait_key plait_dict_key(const plait_value *dict, size_t index) {
    if (dict->kind != PLAIT_DICT || index >= dict->count) return (plait_key){0};
    return (plait_key){dict->keys[index].text, dict->keys[index].number};
}

plait_key plait_text_key(const char *text) {
    return (plait_key){.text = {text, strlen(text)}};
}

plait_value *plait_dict_find(const plait_value *dict, plait_key key) {
    return dict->kind == PLAIT_DICT ? pl_dict_find(dict, (pl_key){key.text, key.number}) : NULL;
}

plait_status plait_list_append(plait_context *context, plait_value *list, plait_value *item,
                               plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    if (!require_kind(&env, list, PLAIT_LIST)) pl_list_insert(&env, list, list->count, item);
    plait_value_release(item);
    return pl_env_finish(&env, error);
}

plait_status plait_dict_append(plait_context *context, plait_value *dict, plait_key key,
                               plait_value *item, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    if (!require_kind(&env, dict, PLAIT_DICT))
        pl_dict_append(&env, dict, (pl_key){key.text, key.number}, item);
    plait_value_release(item);
    return pl_env_finish(&env, error);
}

plait_status plait_dict_set(plait_context *context, plait_value *dict, plait_key key,
                            plait_value *item, plait_error *error) {
    plait_value *old = plait_dict_find(dict, key);
    if (!old) return plait_dict_append(context, dict, key, item, error);
    pl_value_release(old);
    pl_value_move(old, item);
    plait_value_release(item);
    return PLAIT_OK;
}
