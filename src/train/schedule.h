/* How the learning rate changes over the steps of a run. */
#ifndef PL_TRAIN_SCHEDULE_H
#define PL_TRAIN_SCHEDULE_H

#include "plait/train.h"
#include "train/warnings.h"

typedef struct pl_rate_schedule {
    plait_schedule shape;
    int64_t warmup, total; /* Steps. The total is 0 if it is not known. */
} pl_rate_schedule;

/* Refuses what makes no sense, and warns of a warm-up that never ends. */
plait_status pl_check_rate_schedule(pl_env *env, pl_rate_schedule schedule, pl_warnings *warnings);

/* Whether it leaves the rate as it is. */
bool pl_rate_schedule_is_flat(pl_rate_schedule schedule);

/* Whether it falls, and so far lacks the total that this takes. */
bool pl_rate_schedule_is_open(pl_rate_schedule schedule);

/* The share of the learning rate at which to take step number `step`, from 0. These are the
 * schedules of Hugging Face's transformers, so the first step of a warm-up has a rate of 0. */
double pl_pace_at(pl_rate_schedule schedule, int64_t step);

#endif
