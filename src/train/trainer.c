#include "train/trainer.h"

#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/clone.h"
#include "train/stored.h"

#include <math.h>

/* Stepping */

void pl_trainer_abandon_step(pl_trainer *trainer) {
    pl_copy_tensors(&trainer->statistics.staged, &trainer->statistics.current);
    pl_resident_abandon_step(trainer->resident);
    trainer->batches_in_step = 0;
}

double pl_trainer_pace(pl_env *env, pl_trainer *trainer) {
    pl_rate_schedule schedule = trainer->schedule;
    if (pl_rate_schedule_is_open(schedule))
        pl_fail(env, PLAIT_INVALID_ARGUMENT,
                "a schedule needs the total of steps, unless the trainer fits a data set");
    else if (schedule.shape != PLAIT_SCHEDULE_CONSTANT &&
             trainer->optimizer.steps >= schedule.total)
        pl_warn(env, &trainer->warnings, "the schedule has ended, so the learning rate is 0");
    return pl_pace_at(schedule, trainer->optimizer.steps);
}

plait_status pl_trainer_step(pl_env *env, pl_trainer *trainer, const pl_value *grads, double pace) {
    pl_threads *threads = pl_session_threads(trainer->training);
    if (trainer->resident)
        pl_resident_step(env, trainer->resident, grads, pace);
    else if (pl_optimizer_step(env, &trainer->optimizer, threads, grads, pace) == PLAIT_OK)
        pl_copy_tensors(&trainer->statistics.current, &trainer->statistics.staged);
    pl_trainer_abandon_step(trainer);
    return pl_status(env);
}

plait_status pl_trainer_check_weights(pl_env *env, pl_trainer *trainer) {
    pl_optimizer *optimizer = &trainer->optimizer;
    pl_threads *threads = pl_session_threads(trainer->training);
    PL_TRY(pl_resident_fetch(env, trainer->resident, PL_STATE_OF_MODEL));
    if (isfinite(pl_optimizer_norm(optimizer, threads, &optimizer->weights))) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA,
                   "the weights have become NaN or infinite; try a lower learning rate");
}

/* Weights */

/* Makes a dictionary with a copy of the source's initializer for each of a run of inputs. */
static plait_status copy_initializers(pl_env *env, const pl_objective *o, int first, int count,
                                      pl_value *out_dict) {
    *out_dict = (pl_value){.kind = PLAIT_DICT};
    for (int i = first; i < first + count; i++) {
        const pl_edge *input = o->training->graph->inputs[i];
        pl_value copy, stored = pl_value_of(*pl_find_edge(o->source, input->name)->initializer);
        PL_TRY(pl_value_cast(env, &stored, input->type.dtype, &copy));
        pl_tensor_evict(&stored.tensor);
        PL_TRY(pl_dict_append(env, out_dict, pl_text_key(input->name), &copy));
    }
    return PLAIT_OK;
}

plait_status pl_trainer_model(pl_env *env, const pl_trainer *trainer, pl_model **out_model) {
    PL_TRY(pl_resident_fetch(env, trainer->resident, PL_STATE_OF_MODEL));
    PL_TRY(pl_model_clone(env, trainer->objective.source, out_model));
    PL_TRY(pl_store_weights(env, *out_model, &trainer->optimizer.weights));
    PL_TRY(pl_store_weights(env, *out_model, &trainer->statistics.current));
    bool changed;
    return pl_ready_for_inference(env, *out_model, &changed);
}

/* Life cycle */

static plait_status compile(pl_env *env, const pl_trainer *t, const pl_model *model,
                            pl_session **session) {
    pl_session_options options = {.threads = t->optimizer.settings.threads,
                                  .target = t->target,
                                  .thread_pool = t->optimizer.settings.thread_pool};
    return *session ? PLAIT_OK : pl_session_create(env, model, &options, session);
}

pl_session *pl_trainer_measuring_session(pl_env *env, pl_trainer *trainer) {
    compile(env, trainer, trainer->objective.measuring, &trainer->measuring);
    return trainer->measuring;
}

static bool is_changed(double setting, double usual) {
    return setting != 0 && setting != usual;
}

static plait_status review_settings(pl_env *env, const plait_trainer_options *o, pl_trainer *t) {
    const plait_trainer_options usual = pl_optimizer_defaults(o->optimizer);
    if (o->optimizer == PLAIT_SGD &&
        (is_changed(o->beta1, usual.beta1) || is_changed(o->beta2, usual.beta2) ||
         is_changed(o->epsilon, usual.epsilon)))
        PL_TRY(pl_warn(env, &t->warnings, "the betas and epsilon have no effect on SGD"));
    if (o->total_steps > 0 && o->schedule == PLAIT_SCHEDULE_CONSTANT)
        PL_TRY(pl_warn(env, &t->warnings, "the total of steps has no effect without a schedule"));
    if (t->target.precision != PLAIT_PRECISION_FLOAT32 && !t->target.device)
        PL_TRY(pl_warn(env, &t->warnings, "the precision has no effect on training on the CPU"));
    t->schedule = (pl_rate_schedule){o->schedule, o->warmup_steps, o->total_steps};
    return pl_check_rate_schedule(env, t->schedule, &t->warnings);
}

static plait_status set_up(pl_env *env, const plait_trainer_options *options, pl_trainer *t) {
    const pl_objective *o = &t->objective;
    const pl_trained *trained = &o->trained;
    int first_statistic = o->first_weight + trained->weight_count;
    PL_TRY(
        copy_initializers(env, o, o->first_weight, trained->weight_count, &t->optimizer.weights));
    PL_TRY(copy_initializers(env, o, first_statistic, trained->statistic_count,
                             &t->statistics.current));
    PL_TRY(copy_initializers(env, o, first_statistic, trained->statistic_count,
                             &t->statistics.staged));
    PL_TRY(pl_optimizer_start(env, &t->optimizer, options, trained->rates));
    PL_TRY(compile(env, t, o->training, &t->training));
    if (!t->target.device) return PLAIT_OK;
    return pl_resident_create(env, t->target.device, pl_session_threads(t->training), &t->optimizer,
                              &t->statistics, &t->resident);
}

plait_status pl_trainer_create(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_terms *terms,
                               pl_target target, const pl_value *example,
                               pl_trainer **out_trainer) {
    pl_trainer *t = *out_trainer = pl_alloc_zeroed(env, 1, sizeof *t);
    if (!t) return pl_status(env);
    t->target = target;
    if (review_settings(env, options, t) ||
        pl_make_objective(env, model, options, terms, example, &t->warnings, &t->objective) ||
        set_up(env, options, t)) {
        pl_trainer_destroy(t);
        *out_trainer = NULL;
    }
    return pl_status(env);
}

void pl_trainer_destroy(pl_trainer *trainer) {
    if (!trainer) return;
    pl_resident_destroy(trainer->resident);
    pl_session_destroy(trainer->training);
    pl_session_destroy(trainer->measuring);
    pl_optimizer_free(&trainer->optimizer);
    pl_value_release(&trainer->statistics.current);
    pl_value_release(&trainer->statistics.staged);
    pl_objective_free(&trainer->objective);
    pl_arena_free(&trainer->warnings.arena);
    pl_free(trainer);
}
