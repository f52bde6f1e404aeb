#include "train/loop.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/random.h"
#include "train/checkpoint.h"
#include "train/descent.h"
#include "train/fit_options.h"
#include "train/measure.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

typedef struct fit {
    pl_env *env;
    pl_trainer *trainer;
    plait_fit_options options;
    pl_samples data;
    /* The positions of the samples to train on, then of those held out; and this epoch's order. */
    int64_t *split, *order;
    int64_t training_count;    /* The samples that are not held out. */
    int64_t step_size, steps;  /* The samples in a step, and the steps in an epoch. */
    pl_rate_schedule schedule; /* Over this run's steps; flat if the trainer's holds. */
    pl_training_position place;
    double next_save; /* On pl_now()'s clock. */
    bool has_saved, stopped;
} fit;

/* Planning */

/* Each epoch has a stream of its own, so a run can resume at any. */
void pl_shuffle_epoch(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count) {
    pl_random seeds = {seed};
    pl_random epochs = {pl_random_bits(&seeds) + (uint64_t)epoch};
    pl_random random = {pl_random_bits(&epochs)};
    for (int64_t i = count - 1; i > 0; i--) {
        int64_t other = (int64_t)(pl_random_bits(&random) % (uint64_t)(i + 1)), kept = positions[i];
        positions[i] = positions[other];
        positions[other] = kept;
    }
}

static plait_status plan(fit *f) {
    const plait_fit_options *o = &f->options;
    int64_t count = f->data.count;
    int64_t held_out = o->validation > 0 ? pl_max(llround(o->validation * (double)count), 1) : 0;
    f->training_count = count - held_out;
    if (f->training_count <= 0)
        return pl_fail(f->env, PLAIT_INVALID_DATA,
                       "holding out %" PRId64 " of the samples leaves none to train on", held_out);
    if (__builtin_mul_overflow(o->batch_size, o->accumulate, &f->step_size) || f->step_size > count)
        f->step_size = count;
    f->steps = pl_ceil_div(f->training_count, f->step_size);
    if (!(f->split = pl_alloc(f->env, (size_t)count, 2 * sizeof *f->split)))
        return pl_status(f->env);
    f->order = f->split + count;
    for (int64_t i = 0; i < count; i++)
        f->split[i] = i;
    if (held_out > 0 && !o->no_shuffle) pl_shuffle_epoch(o->seed, 0, f->split, count);
    return PLAIT_OK;
}

/* Checkpoints */

static uint64_t hash_tensors(pl_env *env, uint64_t hash, const pl_value *tensors) {
    for (size_t i = 0; i < tensors->count; i++) {
        const pl_tensor *tensor = &tensors->items[i].tensor;
        pl_tensor dense;
        hash = pl_hash(hash, tensor->dims, (size_t)tensor->rank * sizeof(int64_t));
        if (tensor->dtype == PLAIT_STRING ||
            pl_tensor_dense(env, NULL, tensor, tensor->dtype, &dense))
            continue;
        hash = pl_hash(hash, dense.data, pl_tensor_bytes(&dense));
        pl_tensor_release(&dense);
    }
    return hash;
}

/* The optimiser's numbers, the schedule and the count of epochs are left out: a run may resume
 * with others. Any change to this value would refuse the checkpoints that users already have. */
static uint64_t fingerprint(const fit *f) {
    const pl_optimizer *optimizer = &f->trainer->optimizer;
    const pl_objective *objective = &f->trainer->objective;
    const int64_t settings[] = {f->training_count,
                                f->step_size,
                                f->options.no_shuffle,
                                (int64_t)f->options.seed,
                                objective->terms.items[0].loss,
                                optimizer->settings.optimizer};
    uint64_t hash = pl_hash(objective->terms_hash, settings, sizeof settings);
    return hash_tensors(f->env, hash_tensors(f->env, hash, &optimizer->weights), &f->data.arrays);
}

static bool is_missing(const char *path) {
    pl_file_facts facts;
    return !pl_os_path_facts(path, &facts) && errno == ENOENT;
}

static plait_status find_place(fit *f) {
    const char *path = f->options.checkpoint;
    if (!path) return PLAIT_OK;
    f->place.fingerprint = fingerprint(f);
    PL_TRY(pl_status(f->env));
    if (!f->options.resume || is_missing(path)) return PLAIT_OK;
    PL_TRY(pl_checkpoint_load(f->env, path, f->trainer, &f->place));
    if (f->place.step < f->steps && f->place.epoch + (f->place.step > 0) <= f->options.epochs)
        return PLAIT_OK;
    return pl_fail(f->env, PLAIT_INVALID_DATA,
                   "cannot resume from %s: it is already past the end of epoch %" PRId64, path,
                   f->options.epochs);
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

static bool holds_out(const fit *f) {
    return f->training_count < f->data.count;
}

static double pace(const fit *f) {
    if (pl_rate_schedule_is_flat(f->schedule)) return pl_trainer_pace(f->env, f->trainer);
    int64_t step;
    if (__builtin_mul_overflow(f->place.epoch, f->steps, &step) ||
        __builtin_add_overflow(step, f->place.step, &step))
        step = INT64_MAX;
    return pl_pace_at(f->schedule, step);
}

static plait_status descend(fit *f) {
    int64_t begin = f->place.step * f->step_size;
    pl_samples samples = {f->data.arrays, f->order + begin,
                          pl_min(f->step_size, f->training_count - begin)};
    pl_descend(f->env, f->trainer, &samples, f->options.batch_size, pace(f), &f->place.tallies);
    return pl_error_prefix(f->env, "epoch %" PRId64 ", step %" PRId64, f->place.epoch + 1,
                           f->place.step + 1);
}

/* Measures the held-out samples after an epoch. */
static plait_status validate(fit *f, plait_metrics *out_metrics) {
    pl_samples samples = {f->data.arrays, f->split + f->training_count,
                          f->data.count - f->training_count};
    pl_tallies tallies = {0};
    PL_TRY(pl_evaluate_samples(f->env, f->trainer, &samples, f->options.batch_size, &tallies));
    *out_metrics = pl_metrics_of(&f->trainer->objective.terms, &tallies);
    if (!pl_tallies_count(&tallies))
        PL_TRY(pl_warn(f->env, &f->trainer->warnings,
                       "every target that is held out is ignored, so there is no validation loss"));
    if (f->options.patience > 0)
        pl_best_consider(&f->place.best, f->trainer, f->place.epoch, out_metrics->loss,
                         f->options.min_delta);
    return PLAIT_OK;
}

static plait_status take_step(fit *f) {
    pl_training_position *place = &f->place;
    PL_TRY(pl_poll(f->env));
    PL_TRY(descend(f));
    plait_progress progress = {place->epoch + 1,
                               f->options.epochs,
                               ++place->step,
                               f->steps,
                               .training =
                                   pl_metrics_of(&f->trainer->objective.terms, &place->tallies),
                               .validation = {NAN, NAN}};
    if (place->step == f->steps) {
        *place = (pl_training_position){place->fingerprint, place->epoch + 1, .best = place->best};
        if (holds_out(f)) PL_TRY(validate(f, &progress.validation));
    }
    progress.best_epoch = place->best.epoch;
    if (is_time_to_save(f)) PL_TRY(save(f->env, f));
    f->stopped = f->options.report && f->options.report(f->options.report_user, &progress);
    return PLAIT_OK;
}

/* Turns the sums over samples that a checkpoint of version 1 has into tallies. */
static plait_status recount(fit *f) {
    pl_samples seen = {f->data.arrays, f->order, f->place.step * f->step_size};
    pl_tallies counted = {0};
    PL_TRY(pl_count_targets(f->env, f->trainer, &seen, f->options.batch_size, &counted));
    pl_tally *tally = &f->place.tallies.of[0];
    double count = counted.of[0].count, scale = count / (double)seen.count;
    *tally = isnan(tally->right)
                 ? (pl_tally){scale * tally->loss, count}
                 : (pl_tally){scale * tally->loss, count, scale * tally->right, count};
    f->place.counts_samples = false;
    return PLAIT_OK;
}

static plait_status run_epoch(fit *f) {
    int64_t epoch = f->place.epoch;
    for (int64_t i = 0; i < f->training_count; i++)
        f->order[i] = f->split[i];
    if (!f->options.no_shuffle)
        pl_shuffle_epoch(f->options.seed, epoch + 1, f->order, f->training_count);
    if (f->place.counts_samples && f->place.step > 0) PL_TRY(recount(f));
    while (f->place.epoch == epoch && !f->stopped)
        PL_TRY(take_step(f));
    return PLAIT_OK;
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
    if (f->options.patience > 0 && place->step == 0 && place->best.judged < place->epoch)
        PL_TRY(validate(f, &missed));
    while (place->epoch < f->options.epochs && !f->stopped && !is_out_of_patience(f))
        PL_TRY(run_epoch(f));
    PL_TRY(save(f->env, f));
    pl_best_restore(&place->best, f->trainer);
    return PLAIT_OK;
}

static plait_status run_fit(fit *f, const pl_value *data) {
    pl_trainer *trainer = f->trainer;
    PL_TRY(pl_settle_fit_options(f->env, trainer, &f->options));
    PL_TRY(pl_arrange(f->env, trainer->objective.feeds, data, &trainer->warnings, &f->data));
    PL_TRY(plan(f));
    PL_TRY(pl_plan_fit_schedule(f->env, trainer, &f->options, f->steps, &f->schedule));
    if (f->options.patience > 0) PL_TRY(pl_best_start(f->env, trainer, &f->place.best));
    PL_TRY(find_place(f));
    trainer->seed = f->options.seed;
    pl_trainer_abandon_step(trainer);
    if (train(f) == PLAIT_INTERRUPTED) save_after_interruption(f);
    return pl_status(f->env);
}

plait_status pl_trainer_fit(pl_env *env, pl_trainer *trainer, const pl_value *data,
                            const plait_fit_options *options) {
    fit f = {env, trainer, *options};
    run_fit(&f, data);
    pl_value_release(&f.data.arrays);
    pl_best_free(&f.place.best);
    pl_free(f.split);
    return pl_status(env);
}
