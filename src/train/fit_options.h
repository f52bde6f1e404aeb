/* What a run over a data set is asked for, checked and with its defaults filled in. */
#ifndef PL_TRAIN_FIT_OPTIONS_H
#define PL_TRAIN_FIT_OPTIONS_H

#include "train/dataset.h"
#include "train/trainer.h"

/* Refuses what makes no sense, and warns of what has no effect. */
plait_status pl_settle_fit_options(pl_env *env, pl_trainer *trainer, const pl_dataset *data,
                                   plait_fit_options *options);

/* The schedule over the run's own steps; a flat one if the trainer's holds, over the optimiser's.
 * `steps_in_epoch` is 0 if it is not known. */
plait_status pl_plan_fit_schedule(pl_env *env, pl_trainer *trainer,
                                  const plait_fit_options *options, int64_t steps_in_epoch,
                                  pl_rate_schedule *out_schedule);

#endif
