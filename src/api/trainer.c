#include "plait/train.h"

#include "api/boundary.h"
#include "api/session.h"
#include "base/value_ops.h"
#include "train/descent.h"
#include "train/loader.h"
#include "train/loop.h"
#include "train/measure.h"

#include <math.h>

/* Starts a call that allocates from the trainer's context, and obeys its interrupt. */
static void begin_with_trainer(pl_env *env, const pl_trainer *trainer) {
    pl_env_init(env, trainer->objective.source->context);
    pl_env_watch(env, &trainer->optimizer.settings.interrupt);
}

/* The caller's terms may be from another version of plait, so their `size` is their stride. */
static plait_status read_terms(pl_env *env, const plait_trainer_options *o, pl_terms *out_terms) {
    *out_terms = (pl_terms){{{.loss = o->loss, .target = o->target, .of = o->of, .weight = 1}}, 1};
    if (o->term_count == 0) return PLAIT_OK;
    if (!o->terms || o->term_count < 0 || o->term_count > PLAIT_MAX_LOSS_TERMS)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "there must be from 1 to %d losses",
                       PLAIT_MAX_LOSS_TERMS);
    if (o->loss != 0 || o->target || o->of)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "with terms, the loss, its target and what it is of are given in those");
    out_terms->count = o->term_count;
    for (size_t i = 0; i < (size_t)o->term_count; i++)
        PL_TRY(pl_read_options(env, (const char *)o->terms + i * o->terms->size,
                               &out_terms->items[i], sizeof(plait_loss_term)));
    return PLAIT_OK;
}

static plait_status read_target(pl_env *env, const plait_trainer_options *o,
                                pl_target *out_target) {
    plait_session_options given = {sizeof given, .precision = o->precision, .device = o->device},
                          read;
    pl_session_options inner;
    PL_TRY(pl_read_session_options(env, &given, &read, &inner));
    *out_target = (pl_target){.precision = o->precision, .device = inner.target.device};
    return PLAIT_OK;
}

plait_status plait_trainer_create(const plait_model *model, const plait_trainer_options *options,
                                  const plait_value *example, plait_trainer **out_trainer,
                                  plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_trainer_options read;
    pl_terms terms;
    pl_target target;
    *out_trainer = NULL;
    if (!pl_read_options(&env, options, &read, sizeof read) && !read_terms(&env, &read, &terms) &&
        !read_target(&env, &read, &target) && !pl_require_host(&env, example)) {
        pl_env_watch(&env, &read.interrupt);
        pl_trainer_create(&env, self, &read, &terms, target, example, out_trainer);
    }
    return pl_env_finish(&env, error);
}

void plait_trainer_release(plait_trainer *trainer) {
    pl_trainer_destroy(trainer);
}

const char *plait_trainer_warning(const plait_trainer *trainer, int index) {
    return index >= 0 && index < trainer->warnings.count ? trainer->warnings.items[index] : NULL;
}

plait_status plait_trainer_fetch(const plait_trainer *trainer, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_resident_fetch(&env, trainer->resident, PL_STATE_OF_MODEL);
    return pl_env_finish(&env, error);
}

const plait_value *plait_trainer_weights(const plait_trainer *trainer) {
    return plait_trainer_fetch(trainer, NULL) ? NULL : &trainer->optimizer.weights;
}

const plait_value *plait_trainer_statistics(const plait_trainer *trainer) {
    return plait_trainer_fetch(trainer, NULL) ? NULL : &trainer->statistics.current;
}

const char *plait_trainer_key(const plait_trainer *trainer, int index) {
    pl_feeds feeds = trainer->objective.feeds;
    return index >= 0 && index < feeds.count ? feeds.items[index].key : NULL;
}

void plait_trainer_set_seed(plait_trainer *trainer, uint64_t seed) {
    trainer->seed = seed;
}

double plait_trainer_learning_rate(const plait_trainer *trainer) {
    return trainer->optimizer.rate;
}

plait_status plait_trainer_set_learning_rate(plait_trainer *trainer, double rate,
                                             plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_optimizer_set_rate(&env, &trainer->optimizer, rate);
    return pl_env_finish(&env, error);
}

double plait_trainer_last_learning_rate(const plait_trainer *trainer) {
    return trainer->optimizer.last_rate;
}

plait_status plait_trainer_model(const plait_trainer *trainer, plait_model **out_model,
                                 plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_model *model = NULL;
    pl_trainer_model(&env, trainer, &model);
    return pl_finish_model(&env, model, out_model, error);
}

static plait_status arrange(pl_env *env, pl_trainer *trainer, const pl_value *batch,
                            pl_samples *out_samples) {
    *out_samples = (pl_samples){0};
    PL_TRY(pl_require_host(env, batch));
    return pl_arrange(env, trainer->objective.feeds, batch, &trainer->warnings, out_samples);
}

static plait_metrics metrics_unless_failed(const pl_env *env, const pl_trainer *trainer,
                                           const pl_tallies *tallies) {
    return pl_failed(env) ? (plait_metrics){0} : pl_metrics_of(&trainer->objective.terms, tallies);
}

plait_status plait_trainer_evaluate(plait_trainer *trainer, const plait_value *batch,
                                    plait_metrics *out_metrics, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_samples samples;
    pl_tallies tallies = {0};
    if (arrange(&env, trainer, batch, &samples) == PLAIT_OK)
        pl_evaluate_samples(&env, trainer, &samples, samples.count, &tallies);
    pl_value_release(&samples.arrays);
    *out_metrics = metrics_unless_failed(&env, trainer, &tallies);
    return pl_env_finish(&env, error);
}

plait_status plait_trainer_step(plait_trainer *trainer, const plait_value *batch,
                                plait_metrics *out_metrics, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_samples samples;
    pl_tallies tallies = {0};
    if (arrange(&env, trainer, batch, &samples) == PLAIT_OK)
        pl_descend(&env, trainer, &(pl_step_data){&samples, 1}, samples.count,
                   pl_trainer_pace(&env, trainer), &tallies);
    pl_value_release(&samples.arrays);
    *out_metrics = metrics_unless_failed(&env, trainer, &tallies);
    return pl_env_finish(&env, error);
}

plait_status plait_trainer_evaluate_dataset(plait_trainer *trainer, const plait_dataset *data,
                                            int64_t batch_size, plait_metrics *out_metrics,
                                            plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_source source = {0};
    pl_tallies tallies = {0};
    if (batch_size < 0 || (batch_size > 0 && pl_dataset_has_batches(data)))
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "%s",
                batch_size < 0 ? "the batch size cannot be negative"
                               : "batches are run as they come, so they take no batch size");
    else if (pl_source_open(&env, trainer, data, &source) == PLAIT_OK)
        pl_evaluate_pass(&env, trainer, pl_pass_over_all(&source, 1, 1),
                         batch_size ? batch_size : pl_max(trainer->objective.fixed_batch, 1),
                         &tallies);
    pl_source_close(&source);
    *out_metrics = metrics_unless_failed(&env, trainer, &tallies);
    return pl_env_finish(&env, error);
}

plait_status plait_trainer_counts(plait_trainer *trainer, const plait_value *batch,
                                  double *out_counts, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_samples samples;
    pl_tallies tallies = {0};
    if (arrange(&env, trainer, batch, &samples) == PLAIT_OK)
        pl_count_targets(&env, trainer, &samples, samples.count, &tallies);
    pl_value_release(&samples.arrays);
    for (int i = 0; i < trainer->objective.terms.count; i++)
        out_counts[i] = pl_failed(&env) ? 0 : tallies.of[i].count;
    return pl_env_finish(&env, error);
}

static plait_status read_totals(pl_env *env, const double *totals, int count,
                                pl_tallies *out_totals) {
    for (int i = 0; i < count; i++) {
        if (!(totals[i] >= 0 && isfinite(totals[i])))
            return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a total of counts cannot be %g",
                           totals[i]);
        out_totals->of[i].count = totals[i];
    }
    return PLAIT_OK;
}

plait_status plait_trainer_partial_gradients(plait_trainer *trainer, const plait_value *batch,
                                             const double *totals, plait_value **out_gradients,
                                             plait_metrics *out_metrics, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    pl_samples samples;
    pl_tallies tallies = {0}, whole = {0};
    pl_value grads = {.kind = PLAIT_LIST}, named = {.kind = PLAIT_DICT};
    if (!arrange(&env, trainer, batch, &samples) &&
        !read_totals(&env, totals, totals ? trainer->objective.terms.count : 0, &whole))
        pl_accumulate_gradients(&env, trainer, &samples, samples.count, totals ? &whole : NULL,
                                &tallies, &grads);
    if (trainer->resident) pl_resident_take_gradients(&env, trainer->resident, &grads);
    for (size_t i = 0; i < grads.count && !pl_failed(&env); i++)
        pl_dict_append(&env, &named, trainer->optimizer.weights.keys[i], &grads.items[i]);
    pl_value_release(&grads);
    pl_value_release(&samples.arrays);
    *out_metrics = metrics_unless_failed(&env, trainer, &tallies);
    return pl_finish_value(&env, &named, out_gradients, error);
}

plait_status plait_trainer_gradients(plait_trainer *trainer, const plait_value *batch,
                                     plait_value **out_gradients, plait_metrics *out_metrics,
                                     plait_error *error) {
    return plait_trainer_partial_gradients(trainer, batch, NULL, out_gradients, out_metrics, error);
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
    pl_require_host(&env, gradients);
    if (gradients->kind != PLAIT_DICT || gradients->count > weights->count)
        pl_fail(&env, PLAIT_INVALID_DATA,
                "the gradients must be a dictionary with just the names of the %zu weights",
                weights->count);
    for (size_t i = 0; i < weights->count && !pl_failed(&env); i++)
        append_gradient(&env, weights, i, gradients, &grads);
    double pace = pl_trainer_pace(&env, trainer);
    if (!pl_failed(&env)) pl_trainer_step(&env, trainer, &grads, pace);
    pl_value_release(&grads);
    return pl_env_finish(&env, error);
}

plait_status plait_trainer_fit_dataset(plait_trainer *trainer, const plait_dataset *data,
                                       const plait_fit_options *options, plait_error *error) {
    pl_env env;
    begin_with_trainer(&env, trainer);
    plait_fit_options settings;
    if (pl_read_options(&env, options, &settings, sizeof settings) == PLAIT_OK)
        pl_trainer_fit(&env, trainer, data, &settings);
    return pl_env_finish(&env, error);
}

plait_status plait_trainer_fit(plait_trainer *trainer, const plait_value *data,
                               const plait_fit_options *options, plait_error *error) {
    plait_dataset *dataset;
    plait_status status =
        plait_dataset_of_arrays(trainer->objective.source->context, data, &dataset, error);
    if (status == PLAIT_OK) status = plait_trainer_fit_dataset(trainer, dataset, options, error);
    plait_dataset_release(dataset);
    return status;
}

void plait_shuffle(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count) {
    pl_shuffle_epoch(seed, epoch, positions, count);
}
