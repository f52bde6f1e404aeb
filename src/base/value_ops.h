/* Operations on whole nested values. plait/nested.h gives the meaning of each.
 *
 * An error names the path at which it arose, and leaves every value as it was. */
#ifndef PL_BASE_VALUE_OPS_H
#define PL_BASE_VALUE_OPS_H

#include "base/random.h"
#include "base/value.h"

/* These change `to`, in place where they can. */
plait_status pl_value_resize_as(pl_env *env, pl_value *to, const pl_value *from);
plait_status pl_value_set(pl_env *env, pl_value *to, const pl_value *from);
plait_status pl_value_copy(pl_env *env, pl_value *to, const pl_value *from);
plait_status pl_value_add(pl_env *env, pl_value *to, const pl_value *from);
plait_status pl_value_fill(pl_env *env, pl_value *to, double value);
plait_status pl_value_normal(pl_env *env, pl_value *to, pl_random *random);

/* Writing to several destinations, all or none. Staging checks that `from` can be written over or
 * added to the tensors of `to`, which it must match. Committing does it, and cannot fail. The
 * caller then releases the operand. */
typedef enum pl_update { PL_UPDATE_WRITE, PL_UPDATE_ADD } pl_update;
plait_status pl_value_stage(pl_env *env, pl_update update, pl_value *to, const pl_value *from,
                            pl_value *out_operand);
void pl_value_commit(pl_env *env, pl_update update, pl_value *to, pl_value *operand);

/* These make a new value. */
plait_status pl_value_new_like(pl_env *env, const pl_value *value, pl_value *out_value);
plait_status pl_value_cast(pl_env *env, const pl_value *value, plait_dtype dtype,
                           pl_value *out_value);
plait_status pl_value_index(pl_env *env, const pl_value *value, int axis, const int64_t *indices,
                            int64_t count, pl_value *out_value);
plait_status pl_value_sub(pl_env *env, const pl_value *value, int64_t begin, int64_t end,
                          pl_value *out_value);
plait_status pl_value_join(pl_env *env, const pl_value *const *parts, size_t count, int axis,
                           pl_value *out_value);
/* A negative `without_axis` keeps every axis. */
plait_status pl_value_size(pl_env *env, const pl_value *value, int without_axis,
                           pl_value *out_value);

/* These only look. */
plait_status pl_value_sum(pl_env *env, const pl_value *value, double *out_sum);
plait_status pl_value_batch_size(pl_env *env, const pl_value *value, int64_t *out_size);
/* Fails at the first element of `a` that is further than absolute + relative * |b| from `b`. */
plait_status pl_value_compare(pl_env *env, const pl_value *a, const pl_value *b, double absolute,
                              double relative);

/* Checks that the operations share. The last demands one element type and one shape. */
plait_status pl_require_dtype(pl_env *env, plait_dtype dtype);
plait_status pl_require_axis(pl_env *env, const pl_tensor *tensor, int axis);
plait_status pl_require_numbers(pl_env *env, const pl_tensor *tensor);
plait_status pl_require_match(pl_env *env, const pl_tensor *a, const pl_tensor *b);

#endif
