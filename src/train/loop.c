#include "train/loop.h"

#include "base/os.h"
#include "train/checkpoint.h"
#include "train/course.h"
#include "train/descent.h"
#include "train/fit_options.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

typedef struct fit {
    pl_env *env;
    pl_trainer *trainer;
    plait_fit_options options;
    pl_course course;
    int64_t run_size;          /* The most samples to run at once. */
    pl_rate_schedule schedule; /* Over this run's steps; flat if the trainer's holds. */
    pl_training_position place;
    double next_save; /* On pl_now()'s clock. */
    bool has_saved, stopped;
} fit;

/* Checkpoints */

static bool is_missing(const char *path) {
    pl_file_facts facts;
    return !pl_os_path_facts(path, &facts) && errno == ENOENT;
}

static bool is_repeatable(const fit *f) {
    return !f->course.is_stream || f->course.data.selection.dataset->batches.is_repeatable;
}

static plait_status find_place(fit *f) {
    const char *path = f->options.checkpoint;
    pl_training_position *place = &f->place;
    place->has_stream = f->course.is_stream;
    if (!path) return PLAIT_OK;
    place->fingerprint = pl_course_fingerprint(f->env, &f->course, f->trainer, &f->options);
    PL_TRY(pl_status(f->env));
    if (!f->options.resume || is_missing(path)) return PLAIT_OK;
    PL_TRY(pl_checkpoint_load(f->env, path, f->trainer, place));
    if ((place->step >= f->course.steps && !f->course.is_stream) ||
        place->epoch + (place->step > 0) > f->options.epochs)
        return pl_fail(f->env, PLAIT_INVALID_DATA,
                       "cannot resume from %s: it is already past the end of epoch %" PRId64, path,
                       f->options.epochs);
    if (is_repeatable(f) || place->epoch == f->options.epochs) return PLAIT_OK;
    return pl_warn(f->env, &f->trainer->warnings,
                   "resuming is exact only if each epoch has the batches that it would have had, "
                   "which their source does not promise");
}

/* Checks the weights, and writes any checkpoint. */
static plait_status save(pl_env *env, fit *f) {
    const double least_seconds = 1, work_per_save = 20;
    const char *path = f->options.checkpoint;
    double start = pl_now();
    PL_TRY(pl_trainer_check_weights(env, f->trainer));
    if (path && !f->has_saved) PL_TRY(pl_checkpoint_make_way(env, path, f->trainer));
    if (path) PL_TRY(pl_checkpoint_save(env, path, f->trainer, &f->place));
    f->has_saved = true;
    f->next_save = pl_now() + fmax(least_seconds, work_per_save * (pl_now() - start));
    return PLAIT_OK;
}

static bool is_time_to_save(const fit *f) {
    int64_t every = f->options.checkpoint_steps;
    if (!f->options.checkpoint) return false;
    return every > 0 ? f->trainer->optimizer.steps % every == 0 : pl_now() >= f->next_save;
}

/* A step does all that can fail before it changes the weights, so the state is consistent wherever
 * training was interrupted. */
static void save_after_interruption(fit *f) {
    pl_env env;
    pl_env_init(&env, f->env->context);
    if (save(&env, f))
        pl_error_append(f->env, ", and no checkpoint was made: %s", env.error.message);
}

/* Training */

static double pace(const fit *f) {
    if (pl_rate_schedule_is_flat(f->schedule)) return pl_trainer_pace(f->env, f->trainer);
    int64_t step;
    if (f->course.is_stream)
        step = f->place.stream.steps;
    else if (__builtin_mul_overflow(f->place.epoch, f->course.steps, &step) ||
             __builtin_add_overflow(step, f->place.step, &step))
        step = INT64_MAX;
    return pl_pace_at(f->schedule, step);
}

/* Folds a step's batches into a stream's digest, if a checkpoint is to hold that. */
static plait_status digest(const fit *f, const pl_step_data *step, uint64_t *hash) {
    for (size_t i = 0; i < step->count && f->course.is_stream && f->options.checkpoint; i++)
        for (size_t k = 0; k < step->parts[i].arrays.count; k++)
            PL_TRY(pl_hash_tensor(f->env, &step->parts[i].arrays.items[k].tensor, hash));
    return PLAIT_OK;
}

static plait_status name_step(const fit *f) {
    return pl_error_prefix(f->env, "epoch %" PRId64 ", step %" PRId64, f->place.epoch + 1,
                           f->place.step + 1);
}

static plait_status take_step(fit *f, pl_loader *loader) {
    pl_training_position *place = &f->place;
    uint64_t hash = place->stream.digest;
    PL_TRY(pl_poll(f->env));
    const pl_step_data *step = pl_loader_next(loader);
    if (!step) {
        pl_fail(f->env, PLAIT_INVALID_DATA, "there are no batches");
        return name_step(f);
    }
    if (digest(f, step, &hash) ||
        pl_descend(f->env, f->trainer, step, f->run_size, pace(f), &place->tallies))
        return name_step(f);
    place->step++;
    place->stream = (pl_stream_position){place->stream.steps + 1, hash};
    return PLAIT_OK;
}

/* Measures what is held out, after an epoch. */
static plait_status validate(fit *f, plait_metrics *out_metrics) {
    if (f->options.validation == 0 && !f->options.validation_data) return PLAIT_OK;
    pl_tallies tallies = {0};
    if (pl_evaluate_pass(f->env, f->trainer, pl_validation_pass(&f->course, f->place.epoch),
                         f->options.batch_size, &tallies))
        return pl_error_prefix(f->env, "validating epoch %" PRId64, f->place.epoch);
    *out_metrics = pl_metrics_of(&f->trainer->objective.terms, &tallies);
    if (!pl_tallies_count(&tallies))
        PL_TRY(pl_warn(f->env, &f->trainer->warnings,
                       "every target that is held out is ignored, so there is no validation loss"));
    if (f->options.patience == 0) return PLAIT_OK;
    return pl_best_consider(f->env, &f->place.best, f->trainer, f->place.epoch, out_metrics->loss,
                            f->options.min_delta);
}

static plait_status end_epoch(fit *f, plait_metrics *out_validation) {
    pl_training_position *place = &f->place;
    if (place->step != f->course.steps && f->schedule.shape != PLAIT_SCHEDULE_CONSTANT)
        PL_TRY(pl_warn(f->env, &f->trainer->warnings,
                       "the schedule counts on %" PRId64 " steps in an epoch, and the batches made "
                       "another number",
                       f->course.steps));
    place->epoch++;
    place->step = 0;
    place->tallies = (pl_tallies){0};
    place->stream.digest = 0;
    return validate(f, out_validation);
}

/* What follows a step. Only looking ahead tells whether it was a stream's last. */
static plait_status conclude_step(fit *f, pl_loader *loader) {
    pl_training_position *place = &f->place;
    int64_t steps = f->course.steps;
    bool is_last = f->course.is_stream ? !pl_loader_has_more(loader) : place->step == steps;
    PL_TRY(name_step(f));
    plait_progress progress = {place->epoch + 1,
                               f->options.epochs,
                               place->step,
                               is_last ? place->step : steps * (steps > place->step),
                               pl_metrics_of(&f->trainer->objective.terms, &place->tallies),
                               .validation = {NAN, NAN}};
    if (is_last) PL_TRY(end_epoch(f, &progress.validation));
    progress.best_epoch = place->best.epoch;
    if (is_time_to_save(f)) PL_TRY(save(f->env, f));
    f->stopped = f->options.report && f->options.report(f->options.report_user, &progress);
    return PLAIT_OK;
}

/* Resuming within an epoch */

/* Turns the sums over samples that a checkpoint of version 1 has into tallies. */
static plait_status recount(fit *f, pl_loader *loader) {
    pl_tallies counted = {0};
    const pl_step_data *step;
    for (int64_t i = 0; i < f->place.step && (step = pl_loader_next(loader)); i++)
        pl_count_step(f->env, f->trainer, step, f->run_size, &counted);
    pl_tally *tally = &f->place.tallies.of[0];
    double count = counted.of[0].count;
    double scale = count / (double)(f->place.step * f->course.step_size);
    PL_TRY(pl_status(f->env));
    *tally = isnan(tally->right)
                 ? (pl_tally){scale * tally->loss, count}
                 : (pl_tally){scale * tally->loss, count, scale * tally->right, count};
    return PLAIT_OK;
}

/* Passes over the batches of a stream that have been trained on, and compares them. */
static plait_status skip(fit *f, pl_loader *loader) {
    uint64_t hash = 0;
    const pl_step_data *step;
    for (int64_t i = 0; i < f->place.step && (step = pl_loader_next(loader)); i++)
        digest(f, step, &hash);
    if (pl_failed(f->env) || hash == f->place.stream.digest) return pl_status(f->env);
    if (is_repeatable(f))
        return pl_fail(f->env, PLAIT_INVALID_DATA,
                       "cannot resume from %s: it comes from a run with other batches",
                       f->options.checkpoint);
    f->place.stream.digest = hash;
    return pl_warn(f->env, &f->trainer->warnings,
                   "epoch %" PRId64 " starts with other batches than before, so resuming is not "
                   "exact: some may be trained on twice, and others not at all",
                   f->place.epoch + 1);
}

/* Epochs */

static plait_status run_steps(fit *f, pl_loader *loader) {
    int64_t epoch = f->place.epoch;
    if (f->place.counts_samples && f->place.step > 0) PL_TRY(recount(f, loader));
    f->place.counts_samples = false;
    if (f->course.is_stream && f->place.step > 0) {
        PL_TRY(skip(f, loader));
        if (!pl_loader_has_more(loader)) PL_TRY(conclude_step(f, loader));
    }
    while (f->place.epoch == epoch && !f->stopped) {
        PL_TRY(take_step(f, loader));
        PL_TRY(conclude_step(f, loader));
    }
    return PLAIT_OK;
}

static plait_status run_epoch(fit *f) {
    const pl_training_position *place = &f->place;
    int64_t first = place->counts_samples ? 0 : place->step;
    pl_loader loader;
    pl_loader_start(&loader, f->env, f->trainer,
                    pl_training_pass(&f->course, place->epoch + 1, first));
    run_steps(f, &loader);
    pl_loader_stop(&loader);
    return pl_status(f->env);
}

static bool is_out_of_patience(const fit *f) {
    const pl_best *best = &f->place.best;
    return f->options.patience > 0 && best->judged - best->epoch >= f->options.patience;
}

/* The checkpoint keeps the last weights, from which a run can go on, and the trainer the best. */
static plait_status train(fit *f) {
    pl_training_position *place = &f->place;
    plait_metrics missed;
    /* The run that is resumed may have been interrupted while it validated. */
    if (f->options.patience > 0 && place->step == 0 && place->best.judged < place->epoch) {
        pl_order_arrange(&f->course.order, place->epoch);
        PL_TRY(validate(f, &missed));
    }
    while (place->epoch < f->options.epochs && !f->stopped && !is_out_of_patience(f))
        PL_TRY(run_epoch(f));
    PL_TRY(save(f->env, f));
    return pl_best_restore(f->env, &place->best, f->trainer);
}

static plait_status run_fit(fit *f, const pl_dataset *data) {
    pl_trainer *trainer = f->trainer;
    PL_TRY(pl_settle_fit_options(f->env, trainer, data, &f->options));
    PL_TRY(pl_plan_course(f->env, trainer, data, &f->options, &f->course));
    f->run_size = pl_dataset_has_batches(data) ? INT64_MAX : f->options.batch_size;
    PL_TRY(pl_plan_fit_schedule(f->env, trainer, &f->options, f->course.steps, &f->schedule));
    if (f->options.patience > 0) PL_TRY(pl_best_start(f->env, trainer, &f->place.best));
    PL_TRY(find_place(f));
    trainer->seed = f->options.seed;
    pl_trainer_abandon_step(trainer);
    if (train(f) == PLAIT_INTERRUPTED) save_after_interruption(f);
    return pl_status(f->env);
}

plait_status pl_trainer_fit(pl_env *env, pl_trainer *trainer, const pl_dataset *data,
                            const plait_fit_options *options) {
    fit f = {env, trainer, *options};
    run_fit(&f, data);
    pl_course_free(&f.course);
    pl_best_free(&f.place.best);
    return pl_status(env);
}
