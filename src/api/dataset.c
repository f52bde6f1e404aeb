#include "plait/dataset.h"
#include "plait/train.h"

#include "api/boundary.h"
#include "io/properties.h"
#include "ir/clone.h"
#include "passes/adapters/sites.h"
#include "train/dataset.h"
#include "train/update.h"

#include <inttypes.h>
#include <string.h>

static plait_status finish_dataset(pl_env *env, plait_dataset **dataset, plait_error *error) {
    if (pl_failed(env)) {
        pl_dataset_destroy(*dataset);
        *dataset = NULL;
    }
    return pl_env_finish(env, error);
}

plait_status plait_dataset_of_arrays(plait_context *context, const plait_value *arrays,
                                     plait_dataset **out_dataset, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    *out_dataset = NULL;
    if (!pl_require_host(&env, arrays)) pl_dataset_of_arrays(&env, arrays, out_dataset);
    return finish_dataset(&env, out_dataset, error);
}

plait_status plait_dataset_open(plait_context *context, const char *const *paths, int count,
                                const plait_dataset_options *options, plait_dataset **out_dataset,
                                plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    plait_dataset_options read;
    plait_picture_options picture;
    *out_dataset = NULL;
    if (!pl_read_options(&env, options, &read, sizeof read) &&
        !pl_read_options(&env, read.picture, &picture, sizeof picture)) {
        if (read.picture) read.picture = &picture;
        if (!context && read.model) env.context = pl_model_of(read.model)->context;
        pl_env_watch(&env, &read.interrupt);
        pl_dataset_open(&env, paths, count, &read, out_dataset);
    }
    return finish_dataset(&env, out_dataset, error);
}

plait_status plait_dataset_of_batches(plait_context *context, const plait_batch_source *source,
                                      plait_dataset **out_dataset, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    plait_batch_source read;
    *out_dataset = NULL;
    if (pl_read_options(&env, source, &read, sizeof read) == PLAIT_OK)
        pl_dataset_of_batches(&env, &read, out_dataset);
    return finish_dataset(&env, out_dataset, error);
}

void plait_dataset_release(plait_dataset *dataset) {
    pl_dataset_destroy(dataset);
}

const char *plait_dataset_warning(const plait_dataset *dataset, int index) {
    return index >= 0 && index < dataset->warnings.count ? dataset->warnings.items[index] : NULL;
}

const plait_value *plait_dataset_example(const plait_dataset *dataset) {
    return pl_dataset_has_batches(dataset) ? NULL : &dataset->example;
}

const char *plait_dataset_class(const plait_dataset *dataset, int index) {
    return index >= 0 && index < dataset->class_count ? dataset->classes[index] : NULL;
}

/* Samples */

static plait_status select_samples(pl_env *env, const pl_dataset *dataset, const char *const *keys,
                                   int key_count, pl_data_view *out_selection) {
    pl_env_init(env, dataset->context);
    *out_selection = (pl_data_view){0};
    if (pl_dataset_has_batches(dataset))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the samples of batches have no positions");
    return pl_dataset_select(env, dataset, keys, key_count, out_selection);
}

plait_status plait_dataset_count(const plait_dataset *dataset, const char *const *keys,
                                 int key_count, int64_t *out_count, plait_error *error) {
    pl_env env;
    pl_data_view selection;
    *out_count = select_samples(&env, dataset, keys, key_count, &selection) ? 0 : selection.count;
    pl_arena_free(&selection.arena);
    return pl_env_finish(&env, error);
}

static plait_status read_samples(pl_env *env, const pl_data_view *s, pl_items items,
                                 pl_value *batches) {
    for (int64_t i = 0; i < items.count; i++)
        if (items.positions[i] < 0 || items.positions[i] >= s->count)
            return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                           "there is no sample %" PRId64 " among %" PRId64, items.positions[i],
                           s->count);
    return items.count > 0 ? s->dataset->kind->read(env, s, items, batches) : PLAIT_OK;
}

plait_status plait_dataset_read(const plait_dataset *dataset, const char *const *keys,
                                int key_count, const int64_t *positions, int64_t count,
                                plait_value **out_batches, plait_error *error) {
    pl_env env;
    pl_data_view selection;
    pl_value batches = {.kind = PLAIT_LIST};
    if (select_samples(&env, dataset, keys, key_count, &selection) == PLAIT_OK)
        read_samples(&env, &selection, (pl_items){1, positions, count}, &batches);
    pl_arena_free(&selection.arena);
    return pl_finish_value(&env, &batches, out_batches, error);
}

/* Models for pictures */

plait_status plait_dataset_annotate(const plait_dataset *pictures, const plait_model *model,
                                    plait_model **out_model, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_model *copy = NULL;
    if (pictures->class_count == 0)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "the data set has no pictures");
    else if (!pl_model_clone(&env, source, &copy) &&
             !pl_model_set_property(&env, copy, PL_CLASSES_PROPERTY, pictures->classes_json))
        pl_model_set_property(&env, copy, PL_PICTURE_PROPERTY, pictures->picture_json);
    return pl_finish_model(&env, copy, out_model, error);
}

/* The size of the last axis, not counting those of size 1 that pooling leaves behind it; or -1. */
static int64_t declared_scores(const plait_model *model) {
    for (int i = 0; i < plait_model_output_count(model); i++) {
        const plait_type *type = plait_model_output_type(model, i);
        int axis = plait_type_rank(type) - 1;
        while (axis > 1 && plait_type_size(type, axis) == 1)
            axis--;
        if (pl_dtype_is_float(plait_type_dtype(type))) return plait_type_size(type, axis);
    }
    return -1;
}

bool plait_dataset_suits_head(const plait_dataset *pictures, const plait_model *model) {
    const char *kept = pl_model_property(pl_model_of(model), PL_CLASSES_PROPERTY);
    if (pictures->class_count == 0) return false;
    return kept ? strcmp(kept, pictures->classes_json) == 0
                : declared_scores(model) == pictures->class_count;
}

static bool fixes_batch(const plait_model *model) {
    for (int i = 0; i < plait_model_input_count(model); i++)
        if (!plait_model_input_has_default(model, i))
            return plait_type_size(plait_model_input_type(model, i), 0) > 1;
    return false;
}

void plait_picture_recipe_for(const plait_model *model, plait_picture_recipe *out_recipe,
                              size_t size) {
    const pl_model *self = pl_model_of(model);
    plait_picture_recipe recipe = {size, .epochs = 5, .batch_size = fixes_batch(model) ? 0 : 8,
                                   pl_optimizer_defaults(PLAIT_ADAMW).learning_rate};
    if (pl_find_new_head(self).weight) {
        recipe.head = (plait_rate){"*.new_*", 5e-3};
        if (!pl_has_adapters(self)) recipe.learning_rate = 2e-5;
    }
    memset(out_recipe, 0, size);
    memcpy(out_recipe, &recipe, size < sizeof recipe ? size : sizeof recipe);
}
