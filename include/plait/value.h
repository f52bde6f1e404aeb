/* Values: nothing, a tensor, or a list or dictionary of values.
 *
 * One type serves for a model's inputs, outputs and gradients. A value that a function makes is the
 * caller's to release; an item belongs to its container. Any number of threads may read a value
 * that none is changing. */
#ifndef PLAIT_VALUE_H
#define PLAIT_VALUE_H

#include "plait/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_value plait_value;

/* A dictionary's key: text if `text.data` is set, or else `number`. */
typedef struct plait_key {
    plait_string text;
    int64_t number;
} plait_key;

/* Makes PLAIT_NONE, an empty list or an empty dictionary. */
PLAIT_API plait_status plait_value_create(plait_context *context, plait_kind kind,
                                          plait_value **out_value, plait_error *error);

/* Makes a tensor with a copy of the row-major elements at `data`, or of zeros if that is NULL. */
PLAIT_API plait_status plait_tensor_create(plait_context *context, plait_dtype dtype, int rank,
                                           const int64_t *dims, const void *data,
                                           plait_value **out_value, plait_error *error);

/* Makes a tensor over the caller's memory, which must outlive it and any value that shares it.
 * `data` is element [0, ..., 0]. `strides` count elements and may be 0 or negative; NULL means
 * row-major. plait writes to the memory only when asked to change this value. */
PLAIT_API plait_status plait_tensor_wrap(plait_context *context, plait_dtype dtype, int rank,
                                         const int64_t *dims, const int64_t *strides, void *data,
                                         plait_value **out_value, plait_error *error);

/* The same, but the tensor takes the memory over. `release(user)` is called exactly once: on the
 * thread that lets go of the last value that shares the memory or, if this call fails, before it
 * returns. `release` may be NULL. */
PLAIT_API plait_status plait_tensor_adopt(plait_context *context, plait_dtype dtype, int rank,
                                          const int64_t *dims, const int64_t *strides, void *data,
                                          void (*release)(void *user), void *user,
                                          plait_value **out_value, plait_error *error);

PLAIT_API void plait_value_release(plait_value *value);

PLAIT_API plait_kind plait_value_kind(const plait_value *value);

/* A tensor's element type, shape, strides in elements, and first element. Tensors that plait
 * computes are row-major. Any other kind of value has rank 0, no elements and no data; but
 * a PLAIT_DEVICE_TENSOR lacks only the data. */
PLAIT_API plait_dtype plait_tensor_dtype(const plait_value *value);
PLAIT_API int plait_tensor_rank(const plait_value *value);
PLAIT_API const int64_t *plait_tensor_dims(const plait_value *value);
PLAIT_API const int64_t *plait_tensor_strides(const plait_value *value);
PLAIT_API int64_t plait_tensor_count(const plait_value *value);
PLAIT_API void *plait_tensor_data(const plait_value *value);

/* The address of element `index`, counted in row-major order, or NULL if there is none. */
PLAIT_API void *plait_tensor_at(const plait_value *value, int64_t index);

/* That element as a double, or NaN if there is none or it is not a real number. */
PLAIT_API double plait_tensor_number(const plait_value *value, int64_t index);

/* Makes a tensor with the same elements, in row-major order, and another shape. It shares them
 * unless the strides forbid that. */
PLAIT_API plait_status plait_tensor_reshape(plait_context *context, const plait_value *value,
                                            int rank, const int64_t *dims, plait_value **out_value,
                                            plait_error *error);

/* Makes a tensor that shares positions [begin, end) of one axis. */
PLAIT_API plait_status plait_tensor_slice(plait_context *context, const plait_value *value,
                                          int axis, int64_t begin, int64_t end,
                                          plait_value **out_value, plait_error *error);

/* The items of a list or dictionary, in order of insertion. An item is NULL past the last, and
 * otherwise valid until its container is changed or released. */
PLAIT_API size_t plait_value_count(const plait_value *value);
PLAIT_API plait_value *plait_value_item(const plait_value *value, size_t index);

/* The key of a dictionary's item. Its text is followed by a NUL. */
PLAIT_API plait_key plait_dict_key(const plait_value *dict, size_t index);

/* The key for a C string, which it borrows. */
PLAIT_API plait_key plait_text_key(const char *text);

/* The item under `key`, or NULL. */
PLAIT_API plait_value *plait_dict_find(const plait_value *dict, plait_key key);

/* Add `item`, which the caller owned, to a container. They take it over, even on failure. Appending
 * to a dictionary is for a key that it lacks, and does not search; setting replaces any item. */
PLAIT_API plait_status plait_list_append(plait_context *context, plait_value *list,
                                         plait_value *item, plait_error *error);
PLAIT_API plait_status plait_dict_append(plait_context *context, plait_value *dict, plait_key key,
                                         plait_value *item, plait_error *error);
PLAIT_API plait_status plait_dict_set(plait_context *context, plait_value *dict, plait_key key,
                                      plait_value *item, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
