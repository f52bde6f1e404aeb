#include "train/schedule.h"

#include <inttypes.h>
#include <math.h>

plait_status pl_check_rate_schedule(pl_env *env, pl_rate_schedule schedule, pl_warnings *warnings) {
    if ((unsigned)schedule.shape > PLAIT_SCHEDULE_LINEAR)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is no schedule %d", (int)schedule.shape);
    if (schedule.warmup < 0 || schedule.total < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "counts of steps cannot be negative");
    if (schedule.total == 0 || schedule.warmup < schedule.total) return PLAIT_OK;
    return pl_warn(env, warnings,
                   "the learning rate is never reached: the warm-up takes %" PRId64
                   " steps, and there are %" PRId64,
                   schedule.warmup, schedule.total);
}

bool pl_rate_schedule_is_flat(pl_rate_schedule schedule) {
    return schedule.shape == PLAIT_SCHEDULE_CONSTANT && schedule.warmup == 0;
}

bool pl_rate_schedule_is_open(pl_rate_schedule schedule) {
    return schedule.shape != PLAIT_SCHEDULE_CONSTANT && schedule.total == 0;
}

double pl_pace_at(pl_rate_schedule schedule, int64_t step) {
    if (step < schedule.warmup) return (double)step / (double)schedule.warmup;
    if (schedule.shape == PLAIT_SCHEDULE_CONSTANT) return 1;
    if (step >= schedule.total) return 0;
    double done = (double)(step - schedule.warmup) / (double)(schedule.total - schedule.warmup);
    return schedule.shape == PLAIT_SCHEDULE_LINEAR ? 1 - done : (1 + cos(M_PI * done)) / 2;
}
