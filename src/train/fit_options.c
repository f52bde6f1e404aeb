#include "train/fit_options.h"

static plait_status settle_options(pl_env *env, const pl_trainer *trainer, plait_fit_options *o) {
    if (o->epochs < 0 || o->batch_size < 0 || o->accumulate < 0 || o->checkpoint_steps < 0 ||
        o->patience < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "counts of epochs, samples and steps cannot be negative");
    if (!(o->validation >= 0 && o->validation < 1))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the share to hold out must be at least 0 and under 1, not %g",
                       o->validation);
    if (o->resume && !o->checkpoint)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "resuming needs the path of a checkpoint");
    if (o->patience > 0 && o->validation == 0 && !o->validation_data)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "stopping early needs samples that are held out");
    if (!(o->min_delta >= 0))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the least improvement cannot be %g",
                       o->min_delta);
    o->epochs = pl_max(o->epochs, 1);
    o->accumulate = pl_max(o->accumulate, 1);
    if (o->batch_size == 0) o->batch_size = pl_max(trainer->objective.fixed_batch, 1);
    return PLAIT_OK;
}

/* It comes ahead of the defaults, to see what the caller has set. */
static plait_status suit_data(pl_env *env, const pl_dataset *data, plait_fit_options *o) {
    const pl_dataset *held_out = o->validation_data;
    if (held_out && o->validation != 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "validation takes a share of the data or data of its own, not both");
    if (o->batch_size != 0 && pl_dataset_has_batches(data) &&
        (!held_out || pl_dataset_has_batches(held_out)))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "batches are run as they come, so they take no batch size");
    if (!pl_dataset_is_stream(data)) return PLAIT_OK;
    if (o->validation != 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "no share can be held out of batches that come one after another; give the "
                       "validation data of its own");
    o->no_shuffle = true;
    return PLAIT_OK;
}

static plait_status warn_of_idle_options(pl_env *env, pl_trainer *trainer,
                                         const plait_fit_options *o) {
    pl_warnings *warnings = &trainer->warnings;
    if (o->checkpoint_steps > 0 && !o->checkpoint)
        pl_warn(env, warnings, "the steps between checkpoints have no effect without a checkpoint");
    if (o->min_delta > 0 && o->patience == 0)
        pl_warn(env, warnings, "the least improvement has no effect without patience");
    if (o->seed != 0 && o->no_shuffle && !trainer->objective.draws)
        pl_warn(env, warnings, "the seed has no effect, since nothing is shuffled or drawn");
    return pl_status(env);
}

plait_status pl_settle_fit_options(pl_env *env, pl_trainer *trainer, const pl_dataset *data,
                                   plait_fit_options *options) {
    PL_TRY(suit_data(env, data, options));
    PL_TRY(settle_options(env, trainer, options));
    return warn_of_idle_options(env, trainer, options);
}

plait_status pl_plan_fit_schedule(pl_env *env, pl_trainer *trainer,
                                  const plait_fit_options *options, int64_t steps_in_epoch,
                                  pl_rate_schedule *out_schedule) {
    pl_rate_schedule schedule = {options->schedule, options->warmup_steps};
    if (pl_rate_schedule_is_flat(schedule)) {
        if (pl_rate_schedule_is_open(trainer->schedule)) schedule = trainer->schedule;
    } else if (!pl_rate_schedule_is_flat(trainer->schedule)) {
        PL_TRY(pl_warn(env, &trainer->warnings,
                       "the trainer's schedule and warm-up give way to those of this run"));
    }
    if (steps_in_epoch == 0 && schedule.shape != PLAIT_SCHEDULE_CONSTANT)
        return pl_fail(
            env, PLAIT_INVALID_ARGUMENT,
            "a schedule needs the count of the batches, or the trainer's total of steps");
    if (__builtin_mul_overflow(steps_in_epoch, options->epochs, &schedule.total))
        schedule.total = INT64_MAX;
    *out_schedule = schedule;
    return pl_check_rate_schedule(env, schedule, &trainer->warnings);
}
