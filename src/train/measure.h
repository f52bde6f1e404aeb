/* Running a trainer's models over samples, `batch_size` at a time. Each function adds to what it
 * is given, so the samples of one step may come in parts, of different shapes. */
#ifndef PL_TRAIN_MEASURE_H
#define PL_TRAIN_MEASURE_H

#include "train/trainer.h"

/* Adds to the tallies in inference mode. */
plait_status pl_evaluate_samples(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                 int64_t batch_size, pl_tallies *tallies);

/* Adds to the tallies' `count` alone, which for most losses needs no run of the model. */
plait_status pl_count_targets(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                              int64_t batch_size, pl_tallies *tallies);

/* Adds to the tallies, the staged statistics, and the list `grads`, which may be empty. The
 * gradients are the samples' share of those of a step's mean loss. `totals` has the counts of that
 * whole step, or is NULL if these samples are all of it. On a device the gradients stay there,
 * and the list stays empty. */
plait_status pl_accumulate_gradients(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                     int64_t batch_size, const pl_tallies *totals,
                                     pl_tallies *tallies, pl_value *grads);

/* The same for a whole step that is one run, whose outputs go to `receiver` where they can. */
plait_status pl_stream_gradients(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                 pl_receiver *receiver, pl_tallies *tallies, pl_value *grads);

/* The most samples in one run. */
int64_t pl_size_of_runs(const pl_trainer *trainer, int64_t batch_size);

#endif
