/* One whole step: the gradients of some samples, and the move that they give the weights. */
#ifndef PL_TRAIN_DESCENT_H
#define PL_TRAIN_DESCENT_H

#include "train/loader.h"

/* Takes a step on the samples, `batch_size` at a time and at `pace` times the learning rates, and
 * adds to the tallies. If that fails, it abandons the step. plait_trainer_step() says what has then
 * changed. */
plait_status pl_descend(pl_env *env, pl_trainer *trainer, const pl_step_data *step,
                        int64_t batch_size, double pace, pl_tallies *tallies);

#endif
