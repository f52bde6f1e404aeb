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
    if (o->patience > 0 && o->validation == 0)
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

plait_status pl_settle_fit_options(pl_env *env, pl_trainer *trainer, plait_fit_options *options) {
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
    if (__builtin_mul_overflow(steps_in_epoch, options->epochs, &schedule.total))
        schedule.total = INT64_MAX;
    *out_schedule = schedule;
    return pl_check_rate_schedule(env, schedule, &trainer->warnings);
}
