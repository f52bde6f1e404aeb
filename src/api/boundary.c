#include "api/boundary.h"

#include "base/memory.h"
#include "ir/edit.h"

#include <string.h>

const pl_model *pl_begin_with_model(pl_env *env, const plait_model *model) {
    pl_env_init(env, pl_model_of(model)->context);
    return pl_model_of(model);
}

plait_status pl_read_options(pl_env *env, const void *given, void *out_options, size_t size) {
    memset(out_options, 0, size);
    if (!given) return PLAIT_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the options' first field must be set to the size of their struct");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return pl_fail(env, PLAIT_UNSUPPORTED, "an option is set that plait %s does not have",
                           plait_version());
    memcpy(out_options, given, given_size < size ? given_size : size);
    return PLAIT_OK;
}

pl_fixed_size *pl_read_sizes(pl_env *env, const plait_named_size *sizes, size_t count) {
    pl_fixed_size *fixed = pl_alloc(env, count, sizeof *fixed);
    for (size_t i = 0; fixed && i < count; i++)
        fixed[i] = (pl_fixed_size){sizes[i].name, sizes[i].size};
    return fixed;
}

plait_status pl_analyse_at(pl_env *env, const pl_model *model, const plait_named_size *sizes,
                           size_t count, pl_model **out_typed) {
    *out_typed = NULL;
    pl_fixed_size *fixed = pl_read_sizes(env, sizes, count);
    pl_analysis_options options = {
        .defaults_are_constant = true, .fixed_count = (int)count, .fixed = fixed};
    if (fixed) pl_analyse(env, model, &options, out_typed);
    pl_free(fixed);
    return pl_status(env);
}

static plait_status place_inputs(pl_env *env, const pl_model *model, const pl_value *named,
                                 const pl_value **out_inputs) {
    if (named->kind != PLAIT_DICT)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "named inputs must be in a dictionary");
    for (size_t i = 0; i < named->count; i++) {
        const char *name = named->keys[i].text.data;
        if (!name) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "an input's key must be its name");
        int index;
        PL_TRY(plait_model_find_input((const plait_model *)model, name, &index, &env->error));
        out_inputs[index] = &named->items[i];
    }
    return PLAIT_OK;
}

const pl_value **pl_order_inputs(pl_env *env, const pl_model *model, const pl_value *named) {
    const pl_value **inputs =
        pl_alloc_zeroed(env, (size_t)model->graph->input_count, sizeof(void *));
    if (inputs && place_inputs(env, model, named, inputs) == PLAIT_OK) return inputs;
    pl_free(inputs);
    return NULL;
}

plait_value *pl_box(pl_env *env, pl_value *held) {
    plait_value *value = pl_failed(env) ? NULL : pl_alloc(env, 1, sizeof *value);
    if (value)
        pl_value_move(value, held);
    else
        pl_value_release(held);
    return value;
}

plait_status pl_finish_value(pl_env *env, pl_value *value, plait_value **out_value,
                             plait_error *error) {
    *out_value = pl_box(env, value);
    return pl_env_finish(env, error);
}

plait_status pl_finish_model(pl_env *env, pl_model *model, plait_model **out_model,
                             plait_error *error) {
    if (pl_failed(env) && model) pl_model_release(model);
    *out_model = pl_failed(env) ? NULL : (plait_model *)model;
    return pl_env_finish(env, error);
}

plait_status pl_finish_text(pl_text *text, char **out_text, plait_error *error) {
    if (pl_failed(text->env)) pl_free(text->data);
    *out_text = pl_failed(text->env) ? NULL : text->data;
    return pl_env_finish(text->env, error);
}
