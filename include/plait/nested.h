/* Operations on whole values, tensor by tensor.
 *
 * Indices start at 0 and ranges are half-open. Where two values must match, a mismatch of
 * structure, shape or type is an error that gives its path, such as "past[3].key". A function that
 * fails changes nothing. Dictionaries match by key, in any order. */
#ifndef PLAIT_NESTED_H
#define PLAIT_NESTED_H

#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a value of the same structure and types, whose tensors are empty. */
PLAIT_API plait_status plait_value_new_like(plait_context *context, const plait_value *value,
                                            plait_value **out_value, plait_error *error);

/* Gives `to` the structure, types and shapes of `from`, reusing its memory where that is large
 * enough. A tensor whose shape stays keeps its elements; those of the others are unspecified. */
PLAIT_API plait_status plait_value_resize_as(plait_context *context, plait_value *to,
                                             const plait_value *from, plait_error *error);

/* Give `to` the structure and shapes of `from`, and then share its memory or copy its elements. */
PLAIT_API plait_status plait_value_set(plait_context *context, plait_value *to,
                                       const plait_value *from, plait_error *error);
PLAIT_API plait_status plait_value_copy(plait_context *context, plait_value *to,
                                        const plait_value *from, plait_error *error);

/* Adds `from` to `to` in place. A destination that is empty, or an empty tensor in it, takes a
 * copy. Integers wrap. */
PLAIT_API plait_status plait_value_add(plait_context *context, plait_value *to,
                                       const plait_value *from, plait_error *error);

/* Elements agree when |a - b| <= absolute + relative * |b|, or both are NaN. */
typedef struct plait_tolerance {
    double absolute, relative;
} plait_tolerance;

/* Whether the structures, types, shapes and elements agree. A NULL tolerance is an absolute one of
 * 1e-5. If they do not, `why` says where. */
PLAIT_API bool plait_value_equal(const plait_value *a, const plait_value *b,
                                 const plait_tolerance *tolerance, plait_error *why);

/* Set every element to a constant, or to a standard normal draw that `seed` decides. */
PLAIT_API plait_status plait_value_fill(plait_context *context, plait_value *value, double number,
                                        plait_error *error);
PLAIT_API plait_status plait_value_normal(plait_context *context, plait_value *value, uint64_t seed,
                                          plait_error *error);

/* Makes a row-major copy with another element type, converting as ONNX's Cast does. */
PLAIT_API plait_status plait_value_cast(plait_context *context, const plait_value *value,
                                        plait_dtype dtype, plait_value **out_value,
                                        plait_error *error);

/* The sum of all the elements. */
PLAIT_API plait_status plait_value_sum(const plait_value *value, double *out_sum,
                                       plait_error *error);

/* Makes a value by gathering the given positions of one axis from each tensor. */
PLAIT_API plait_status plait_value_index(plait_context *context, const plait_value *value, int axis,
                                         const int64_t *indices, int64_t count,
                                         plait_value **out_value, plait_error *error);

/* Makes a view of positions [begin, end) of each tensor's first axis. */
PLAIT_API plait_status plait_value_sub(plait_context *context, const plait_value *value,
                                       int64_t begin, int64_t end, plait_value **out_value,
                                       plait_error *error);

/* Makes a value by joining values of one structure along one axis of each tensor. */
PLAIT_API plait_status plait_value_join(plait_context *context, const plait_value *const *parts,
                                        size_t count, int axis, plait_value **out_value,
                                        plait_error *error);

/* The size of the first axis, on which all the tensors must agree. */
PLAIT_API plait_status plait_value_batch_size(const plait_value *value, int64_t *out_size,
                                              plait_error *error);

/* Makes a value of the same structure with each tensor's shape as an int64 vector, leaving out the
 * axis `without_axis` unless that is negative. */
PLAIT_API plait_status plait_value_size(plait_context *context, const plait_value *value,
                                        int without_axis, plait_value **out_value,
                                        plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
