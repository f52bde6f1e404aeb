#include "plait/weights.h"

#include "api/boundary.h"
#include "ir/edit.h"
#include "train/stored.h"

plait_status plait_model_open_weights(const plait_model *model, const char *const *wrt,
                                      int wrt_count, plait_model **out_model,
                                      plait_value **out_weights, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_model *opened = NULL;
    pl_value weights = {.kind = PLAIT_DICT};
    bool switched = false;
    if (wrt_count < 0 || (wrt_count > 0 && !wrt))
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "`wrt` does not hold %d names", wrt_count);
    else if (!pl_restore_parameters(&env, source, &opened) &&
             !pl_ready_for_inference(&env, opened, &switched))
        pl_open_weights(&env, opened, wrt ? &(pl_patterns){wrt, wrt_count} : NULL, &weights);
    if (switched && !pl_failed(&env))
        pl_model_warn(&env, opened,
                      "the model was exported in training mode, but here it drops nothing and "
                      "uses its running statistics as they are");
    *out_weights = pl_box(&env, &weights);
    return pl_finish_model(&env, opened, out_model, error);
}

plait_status plait_model_with_weights(const plait_model *model, const plait_value *weights,
                                      plait_model **out_model, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_model *copy = NULL;
    bool switched;
    if (weights->kind != PLAIT_DICT)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "the weights must be tensors by name");
    else if (!pl_require_host(&env, weights) && !pl_restore_parameters(&env, source, &copy) &&
             !pl_store_weights(&env, copy, weights))
        pl_ready_for_inference(&env, copy, &switched);
    return pl_finish_model(&env, copy, out_model, error);
}
