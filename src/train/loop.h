/* Training over a data set: epochs, validation and checkpoints. */
#ifndef PL_TRAIN_LOOP_H
#define PL_TRAIN_LOOP_H

#include "train/dataset.h"
#include "train/trainer.h"

/* As plait_trainer_fit_dataset(). `options` is whole, and is not NULL. */
plait_status pl_trainer_fit(pl_env *env, pl_trainer *trainer, const pl_dataset *data,
                            const plait_fit_options *options);

#endif
