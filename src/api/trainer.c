#include "plait/train.h"

#include "api/boundary.h"
#include "base/value_ops.h"
#include "train/loop.h"

/* Starts a call that allocates from the trainer's context, and obeys its interrupt. */
static void begin_with_trainer(pl_env *env, const pl_trainer *trainer) {
    pl_env_init(env, trainer->objective.source->context);
    pl_env_watch(env, &trainer->optimizer.settings.interrupt);
}

plait_status plait_trainer_create(const plait_model *model, const plait_trainer_options *options,
                                  const plait_value *example, plait_trainer **out_trainer,
                                  plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_trainer_options read;
    *out_trainer = NULL;
    if (pl_read_options(&env, options, &read, sizeof read) == PLAIT_OK) {
        pl_env_watch(&env, &read.interrupt);
        pl_trainer_create(&env, self, &read, example, out_trainer);
    }
    return pl_env_finish(&env, error);
}

void plait_trainer_release(plait_trainer *trainer) {
    pl_trainer_destroy(trainer);
}

const char *plait_trainer_warning(const plait_trainer *trainer, int index) {
    return index >= 0 && index < trainer->warning_count ? trainer->warnings[index] : NULL;
}

const plait_value *plait_trainer_weights(const plait_trainer *trainer) {
    return &trainer->optimizer.weights;
}

plait_status plait_trainer_model(const plait_trainer *trainer, plait_model **out_model,
                                 plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_model *model = NULL;
    pl_trainer_model(&env, trainer, &model);
    return pl_finish_model(&env, model, out_model, error);
}

static plait_status measure(pl_env *env, pl_trainer *trainer, const pl_value *batch,
                            plait_metrics *out_metrics, pl_value *out_grads) {
    pl_samples samples;
    if (pl_trainer_arrange(env, trainer, batch, &samples) == PLAIT_OK)
        pl_trainer_measure(env, trainer, &samples, samples.count, out_metrics, out_grads);
    pl_value_release(&samples.arrays);
    if (pl_failed(env)) *out_metrics = (plait_metrics){0};
    return pl_status(env);
}

plait_status plait_trainer_evaluate(plait_trainer *trainer, const plait_value *batch,
                                    plait_metrics *out_metrics, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    measure(&env, trainer, batch, out_metrics, NULL);
    return pl_env_finish(&env, error);
}

plait_status plait_trainer_gradients(plait_trainer *trainer, const plait_value *batch,
                                     plait_value **out_gradients, plait_metrics *out_metrics,
                                     plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_value grads = {0}, named = {.kind = PLAIT_DICT};
    measure(&env, trainer, batch, out_metrics, &grads);
    for (size_t i = 0; i < grads.count && !pl_failed(&env); i++)
        pl_dict_append(&env, &named, trainer->optimizer.weights.keys[i], &grads.items[i]);
    pl_value_release(&grads);
    return pl_finish_value(&env, &named, out_gradients, error);
}

/* Appends the gradient of weight number `index`, dense and in the weight's type. */
static plait_status append_gradient(pl_env *env, const pl_value *weights, size_t index,
                                    const pl_value *named, pl_value *grads) {
    const pl_tensor *weight = &weights->items[index].tensor;
    const char *name = weights->keys[index].text.data;
    const pl_value *given = pl_dict_find(named, weights->keys[index]);
    if (!given || given->kind != PLAIT_TENSOR)
        return pl_fail(env, PLAIT_INVALID_DATA, "the gradient of '%s' is missing", name);
    if (!pl_dtype_is_float(given->tensor.dtype) || !pl_tensor_same_shape(&given->tensor, weight))
        return pl_fail(env, PLAIT_INVALID_DATA, "the gradient of '%s' is %s, not %s", name,
                       pl_tensor_label(&given->tensor).text, pl_tensor_label(weight).text);
    pl_value dense = {.kind = PLAIT_TENSOR};
    PL_TRY(pl_tensor_dense(env, NULL, &given->tensor, weight->dtype, &dense.tensor));
    return pl_list_insert(env, grads, index, &dense);
}

plait_status plait_trainer_apply(plait_trainer *trainer, const plait_value *gradients,
                                 plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    const pl_value *weights = &trainer->optimizer.weights;
    pl_value grads = {.kind = PLAIT_LIST};
    if (gradients->kind != PLAIT_DICT || gradients->count > weights->count)
        pl_fail(&env, PLAIT_INVALID_DATA,
                "the gradients must be a dictionary with just the names of the %zu weights",
                weights->count);
    for (size_t i = 0; i < weights->count && !pl_failed(&env); i++)
        append_gradient(&env, weights, i, gradients, &grads);
    if (!pl_failed(&env)) pl_trainer_step(&env, trainer, &grads);
    pl_value_release(&grads);
    return pl_env_finish(&env, error);
}

plait_status plait_trainer_fit(plait_trainer *trainer, const plait_value *data,
                               const plait_fit_options *options, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    plait_fit_options settings;
    if (pl_read_options(&env, options, &settings, sizeof settings) == PLAIT_OK)
        pl_trainer_fit(&env, trainer, data, &settings);
    return pl_env_finish(&env, error);
}

void plait_shuffle(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count) {
    pl_shuffle_epoch(seed, epoch, positions, count);
}
