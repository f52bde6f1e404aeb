/* A model under training. plait/train.h gives the meanings. */
#ifndef PL_TRAIN_TRAINER_H
#define PL_TRAIN_TRAINER_H

#include "base/os.h"
#include "runtime/session.h"
#include "train/objective.h"
#include "train/update.h"

/* This is the public plait_trainer. */
typedef struct plait_trainer {
    pl_objective objective;
    pl_optimizer optimizer;
    pl_session *training, *measuring; /* The second is compiled on first use. */
    const char *target;
    int64_t fixed_batch;      /* The number of samples that the model's inputs demand, or 0. */
    pl_file_facts checkpoint; /* The file that it last wrote or resumed from; zeroed if none. */
    pl_arena arena;
    const char **warnings;
    int warning_count;
} pl_trainer;

plait_status pl_trainer_create(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_value *example,
                               pl_trainer **out_trainer);
void pl_trainer_destroy(pl_trainer *trainer);

/* Adds a copy of `message` to the warnings. */
plait_status pl_trainer_warn(pl_env *env, pl_trainer *trainer, const char *message);

/* Some of the samples in a data set. */
typedef struct pl_samples {
    pl_value arrays;      /* A list: the model's inputs in order, and then the target. */
    const int64_t *order; /* The positions of the samples; NULL for the first ones, in order. */
    int64_t count;
} pl_samples;

/* Checks a batch, and shares all of it. The caller releases the arrays, on failure too. */
plait_status pl_trainer_arrange(pl_env *env, const pl_trainer *trainer, const pl_value *batch,
                                pl_samples *out_samples);

/* The mean of the metrics over the samples, running `batch_size` at a time. Unless `out_grads` is
 * NULL, it gets a list of the mean gradients, which the caller releases, on failure too. */
plait_status pl_trainer_measure(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                int64_t batch_size, plait_metrics *out_metrics,
                                pl_value *out_grads);

/* Takes a step with such a list. */
plait_status pl_trainer_step(pl_env *env, pl_trainer *trainer, const pl_value *grads);

/* Fails if training has left a weight that is not finite. */
plait_status pl_trainer_check_weights(pl_env *env, pl_trainer *trainer);

/* The first model, with a copy of the weights. The caller releases it, on failure too. */
plait_status pl_trainer_model(pl_env *env, const pl_trainer *trainer, pl_model **out_model);

#endif
