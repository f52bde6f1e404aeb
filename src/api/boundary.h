/* What the public functions share. Each one starts an environment, does its work through the
 * library's inner layers, and returns through pl_env_finish() or one of the pl_finish_ functions.
 */
#ifndef PL_API_BOUNDARY_H
#define PL_API_BOUNDARY_H

#include "base/value.h"
#include "passes/analyse.h"
#include "plait/model.h"
#include "plait/value.h"

/* A public model is a pl_model under another name. */
static inline const pl_model *pl_model_of(const plait_model *model) {
    return (const pl_model *)model;
}

/* Starts a call that allocates from the context of `model`, and returns the model. */
const pl_model *pl_begin_with_model(pl_env *env, const plait_model *model);

/* Copies a caller's options, which may be NULL or from another version of plait, into a struct of
 * `size` bytes. Fields that the caller lacks are zeroed; any that plait lacks must be zero. */
plait_status pl_read_options(pl_env *env, const void *given, void *out_options, size_t size);

/* A caller's named sizes in the library's own form, for pl_free(); NULL on failure. */
pl_fixed_size *pl_read_sizes(pl_env *env, const plait_named_size *sizes, size_t count);

/* pl_analyse() with a caller's named sizes, taking the defaults of inputs as constants. */
plait_status pl_analyse_at(pl_env *env, const pl_model *model, const plait_named_size *sizes,
                           size_t count, pl_model **out_typed);

/* The items of a dictionary in the order of the model's inputs, with NULL for those that it lacks;
 * for pl_free(). NULL on failure. */
const pl_value **pl_order_inputs(pl_env *env, const pl_model *model, const pl_value *named);

/* Moves `held` into a value of its own; on failure, or after one, releases it and gives NULL. */
plait_value *pl_box(pl_env *env, pl_value *held);

/* End a call by handing over its result, or by releasing that if the call has failed. */
plait_status pl_finish_value(pl_env *env, pl_value *value, plait_value **out_value,
                             plait_error *error);
plait_status pl_finish_model(pl_env *env, pl_model *model, plait_model **out_model,
                             plait_error *error);
plait_status pl_finish_text(pl_text *text, char **out_text, plait_error *error);

#endif
