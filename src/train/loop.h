/* Training over a data set: epochs, shuffling, validation and checkpoints. */
#ifndef PL_TRAIN_LOOP_H
#define PL_TRAIN_LOOP_H

#include "train/trainer.h"

/* As plait_trainer_fit(). `options` is whole, and is not NULL. */
plait_status pl_trainer_fit(pl_env *env, pl_trainer *trainer, const pl_value *data,
                            const plait_fit_options *options);

/* As plait_shuffle(). */
void pl_shuffle_epoch(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count);

#endif
