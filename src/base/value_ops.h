/* Operations on whole nested values. plait/nested.h gives the meaning of each.
 *
 * An error names the path at which it arose, and leaves every value as it was. */
#ifndef PL_BASE_VALUE_OPS_H
#define PL_BASE_VALUE_OPS_H

#include "base/random.h"
#include "base/value.h"

/* These change `to`, in place where they can. */
plait_status pl_nest_resize_as(pl_env *env, pl_nest *to, const pl_nest *from);
plait_status pl_nest_set(pl_env *env, pl_nest *to, const pl_nest *from);
plait_status pl_nest_copy(pl_env *env, pl_nest *to, const pl_nest *from);
plait_status pl_nest_add(pl_env *env, pl_nest *to, const pl_nest *from);
plait_status pl_nest_fill(pl_env *env, pl_nest *to, double value);
plait_status pl_nest_normal(pl_env *env, pl_nest *to, pl_random *random);

/* Writing to several destinations, all or none. Staging checks that `from` can be written over or
 * added to the tensors of `to`, which it must match. Committing does it, and cannot fail. The
 * caller then releases the operand. */
typedef enum pl_update { PL_UPDATE_WRITE, PL_UPDATE_ADD } pl_update;
plait_status pl_nest_stage(pl_env *env, pl_update update, pl_nest *to, const pl_nest *from,
                           pl_nest *out_operand);
void pl_nest_commit(pl_env *env, pl_update update, pl_nest *to, pl_nest *operand);

/* These make a new value. */
plait_status pl_nest_new_like(pl_env *env, const pl_nest *nest, pl_nest *out_nest);
plait_status pl_nest_cast(pl_env *env, const pl_nest *nest, plait_dtype dtype, pl_nest *out_nest);
plait_status pl_nest_index(pl_env *env, const pl_nest *nest, int axis, const int64_t *indices,
                           int64_t count, pl_nest *out_nest);
plait_status pl_nest_sub(pl_env *env, const pl_nest *nest, int64_t begin, int64_t end,
                         pl_nest *out_nest);
plait_status pl_nest_join(pl_env *env, const pl_nest *const *parts, size_t count, int axis,
                          pl_nest *out_nest);
/* A negative `without_axis` keeps every axis. */
plait_status pl_nest_size(pl_env *env, const pl_nest *nest, int without_axis, pl_nest *out_nest);

/* These only look. */
plait_status pl_nest_sum(pl_env *env, const pl_nest *nest, double *out_sum);
plait_status pl_nest_batch_size(pl_env *env, const pl_nest *nest, int64_t *out_size);
/* Fails at the first element of `a` that is further than absolute + relative * |b| from `b`. */
plait_status pl_nest_compare(pl_env *env, const pl_nest *a, const pl_nest *b, double absolute,
                             double relative);

/* Checks that the operations share. The last demands one element type and one shape. */
plait_status pl_require_dtype(pl_env *env, plait_dtype dtype);
plait_status pl_require_axis(pl_env *env, const pl_tensor *tensor, int axis);
plait_status pl_require_numbers(pl_env *env, const pl_tensor *tensor);
plait_status pl_require_match(pl_env *env, const pl_tensor *a, const pl_tensor *b);

#endif
