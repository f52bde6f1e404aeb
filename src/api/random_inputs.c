/* plait_model_invent_inputs() */
#include "plait/inspect.h"

#include "api/boundary.h"
#include "base/memory.h"
#include "tools/random_inputs.h"

plait_status plait_model_invent_inputs(const plait_model *model,
                                       const plait_inspect_options *options, plait_value *inputs,
                                       plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_inspect_options settings;
    pl_read_options(&env, options, &settings, sizeof settings);
    pl_env_watch(&env, &settings.interrupt);
    if (inputs->kind != PLAIT_DICT)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "named inputs must be in a dictionary");
    pl_require_host(&env, inputs);
    pl_fixed_size *fixed = pl_read_sizes(&env, settings.fixed_sizes, settings.fixed_size_count);
    pl_value completed = {0};
    if (!pl_failed(&env) && pl_value_share(&env, inputs, &completed) == PLAIT_OK &&
        pl_add_random_inputs(&env, self, fixed, (int)settings.fixed_size_count, settings.seed,
                             &completed) == PLAIT_OK) {
        pl_value_release(inputs);
        pl_value_move(inputs, &completed);
    }
    pl_value_release(&completed);
    pl_free(fixed);
    return pl_env_finish(&env, error);
}
