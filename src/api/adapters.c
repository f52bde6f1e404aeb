#include "plait/adapters.h"

#include "api/boundary.h"
#include "base/json.h"
#include "base/memory.h"
#include "io/properties.h"
#include "ir/clone.h"
#include "passes/adapters.h"
#include "passes/adapters/sites.h"
#include "train/adapter_file.h"

#include <inttypes.h>
#include <math.h>

static plait_status read_request(pl_env *env, const plait_lora_options *given,
                                 pl_lora_request *out_request) {
    plait_lora_options options;
    PL_TRY(pl_read_options(env, given, &options, sizeof options));
    pl_env_watch(env, &options.interrupt);
    if (options.rank < 1)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the rank of an adapter must be at least 1, not %" PRId64, options.rank);
    if (!isfinite(options.alpha) || options.alpha < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "alpha must be positive, not %g",
                       options.alpha);
    if (options.to_count < 0 || (options.to_count > 0 && !options.to))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "`to` does not hold %d globs",
                       options.to_count);
    *out_request = (pl_lora_request){options.rank,
                                     options.alpha > 0 ? options.alpha / (double)options.rank : 1,
                                     {options.to, options.to_count},
                                     options.seed};
    return PLAIT_OK;
}

plait_status plait_model_add_lora(const plait_model *model, const plait_lora_options *options,
                                  plait_model **out_model, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_lora_request request;
    pl_model *copy = NULL;
    if (!read_request(&env, options, &request) && !pl_model_clone(&env, source, &copy))
        pl_add_lora(&env, copy, &request);
    return pl_finish_model(&env, copy, out_model, error);
}

plait_status plait_model_merge_lora(const plait_model *model, const plait_interrupt *interrupt,
                                    plait_model **out_model, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_env_watch(&env, interrupt);
    pl_model *copy = NULL;
    if (pl_model_clone(&env, source, &copy) == PLAIT_OK) pl_merge_lora(&env, copy);
    return pl_finish_model(&env, copy, out_model, error);
}

plait_status plait_model_with_head(const plait_model *model, int64_t classes, uint64_t seed,
                                   plait_model **out_model, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_model *copy = NULL;
    if (classes < 1)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "a head needs at least 1 class, not %" PRId64,
                classes);
    else if (!pl_model_clone(&env, source, &copy) &&
             !pl_model_set_property(&env, copy, PL_CLASSES_PROPERTY, NULL))
        pl_replace_head(&env, copy, classes, seed);
    return pl_finish_model(&env, copy, out_model, error);
}

static void describe(pl_text *json, const pl_lora_site *site) {
    const pl_tensor *a = site->a->initializer;
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "layer"), pl_lora_layer(site).text);
    pl_json_int(pl_json_key(json, "inputs"), a->dims[0]);
    pl_json_int(pl_json_key(json, "outputs"), site->b->initializer->dims[1]);
    pl_json_int(pl_json_key(json, "rank"), a->dims[1]);
    pl_json_float(pl_json_key(json, "alpha"), site->scale * (double)a->dims[1]);
    pl_json_close(json, '}');
}

plait_status plait_model_adapters(const plait_model *model, char **out_json, plait_error *error) {
    pl_env env;
    pl_lora_sites sites = {0};
    pl_list_adapters(&env, pl_begin_with_model(&env, model), &sites);
    pl_text json = {.env = &env};
    pl_json_open(&json, '[');
    for (int i = 0; i < sites.count; i++)
        describe(&json, &sites.items[i]);
    pl_json_close(&json, ']');
    pl_free(sites.items);
    return pl_finish_text(&json, out_json, error);
}

plait_status plait_model_save_adapters(const plait_model *model, const char *path,
                                       plait_error *error) {
    pl_env env;
    pl_save_adapters(&env, pl_begin_with_model(&env, model), path);
    return pl_env_finish(&env, error);
}

plait_status plait_model_load_adapters(const plait_model *model, const char *path,
                                       plait_model **out_model, plait_error *error) {
    pl_env env;
    pl_model *copy = NULL;
    if (pl_model_clone(&env, pl_begin_with_model(&env, model), &copy) == PLAIT_OK)
        pl_load_adapters(&env, copy, path);
    return pl_finish_model(&env, copy, out_model, error);
}
