#include "train/loop.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/random.h"
#include "train/checkpoint.h"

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
    int64_t training_count;   /* The samples that are not held out. */
    int64_t step_size, steps; /* The samples in a step, and the steps in an epoch. */
    pl_training_position place;
    double next_save; /* On pl_now()'s clock. */
    bool has_saved, stopped;
} fit;

/* Planning */

static plait_status settle_options(pl_env *env, const pl_trainer *trainer, plait_fit_options *o) {
    if (o->epochs < 0 || o->batch_size < 0 || o->accumulate < 0 || o->checkpoint_steps < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "counts of epochs, samples and steps cannot be negative");
    if (!(o->validation >= 0 && o->validation < 1))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the share to hold out must be at least 0 and under 1, not %g",
                       o->validation);
    if (o->resume && !o->checkpoint)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "resuming needs the path of a checkpoint");
    o->epochs = pl_max(o->epochs, 1);
    o->accumulate = pl_max(o->accumulate, 1);
    if (o->batch_size == 0) o->batch_size = pl_max(trainer->fixed_batch, 1);
    return PLAIT_OK;
}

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

/* The optimiser's numbers and the count of epochs are left out: a run may resume with others.
 * Any change to this value would refuse the checkpoints that users already have. */
static uint64_t fingerprint(const fit *f) {
    const pl_optimizer *optimizer = &f->trainer->optimizer;
    const int64_t settings[] = {f->training_count,        f->step_size,
                                f->options.no_shuffle,    (int64_t)f->options.seed,
                                optimizer->settings.loss, optimizer->settings.optimizer};
    uint64_t hash = pl_hash(0, settings, sizeof settings);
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

static plait_status measure(fit *f, const int64_t *order, int64_t count, plait_metrics *out_metrics,
                            pl_value *out_grads) {
    pl_samples samples = {f->data.arrays, order, count};
    return pl_trainer_measure(f->env, f->trainer, &samples, f->options.batch_size, out_metrics,
                              out_grads);
}

static plait_status descend(fit *f, int64_t begin, int64_t count, plait_metrics *out_metrics) {
    pl_value grads;
    measure(f, f->order + begin, count, out_metrics, &grads);
    if (!isfinite(out_metrics->loss))
        pl_fail(f->env, PLAIT_INVALID_DATA,
                "the loss is %s; check the data, or try a lower learning rate",
                isnan(out_metrics->loss) ? "NaN" : "infinite");
    if (!pl_failed(f->env)) pl_trainer_step(f->env, f->trainer, &grads);
    pl_value_release(&grads);
    return pl_error_prefix(f->env, "epoch %" PRId64 ", step %" PRId64, f->place.epoch + 1,
                           f->place.step + 1);
}

static plait_status take_step(fit *f) {
    pl_training_position *place = &f->place;
    int64_t begin = place->step * f->step_size;
    int64_t count = pl_min(f->step_size, f->training_count - begin);
    plait_metrics metrics;
    PL_TRY(pl_poll(f->env));
    PL_TRY(descend(f, begin, count, &metrics));
    place->sums.loss += metrics.loss * (double)count;
    place->sums.accuracy += metrics.accuracy * (double)count;
    double seen = (double)(begin + count);
    plait_progress progress = {place->epoch + 1,
                               f->options.epochs,
                               ++place->step,
                               f->steps,
                               .training = {place->sums.loss / seen, place->sums.accuracy / seen},
                               .validation = {NAN, NAN}};
    if (place->step == f->steps)
        *place = (pl_training_position){place->fingerprint, place->epoch + 1};
    if (place->step == 0 && f->training_count < f->data.count)
        PL_TRY(measure(f, f->split + f->training_count, f->data.count - f->training_count,
                       &progress.validation, NULL));
    if (is_time_to_save(f)) PL_TRY(save(f->env, f));
    f->stopped = f->options.report && f->options.report(f->options.report_user, &progress);
    return PLAIT_OK;
}

static plait_status train(fit *f) {
    while (f->place.epoch < f->options.epochs && !f->stopped) {
        int64_t epoch = f->place.epoch;
        for (int64_t i = 0; i < f->training_count; i++)
            f->order[i] = f->split[i];
        if (!f->options.no_shuffle)
            pl_shuffle_epoch(f->options.seed, epoch + 1, f->order, f->training_count);
        while (f->place.epoch == epoch && !f->stopped)
            PL_TRY(take_step(f));
    }
    return save(f->env, f);
}

static plait_status run_fit(fit *f, const pl_value *data) {
    PL_TRY(settle_options(f->env, f->trainer, &f->options));
    PL_TRY(pl_trainer_arrange(f->env, f->trainer, data, &f->data));
    PL_TRY(plan(f));
    PL_TRY(find_place(f));
    if (train(f) == PLAIT_INTERRUPTED) save_after_interruption(f);
    return pl_status(f->env);
}

plait_status pl_trainer_fit(pl_env *env, pl_trainer *trainer, const pl_value *data,
                            const plait_fit_options *options) {
    fit f = {env, trainer, *options};
    run_fit(&f, data);
    pl_value_release(&f.data.arrays);
    pl_free(f.split);
    return pl_status(env);
}
