/* A model under training. plait/train.h gives the meanings. */
#ifndef PL_TRAIN_TRAINER_H
#define PL_TRAIN_TRAINER_H

#include "base/os.h"
#include "runtime/session.h"
#include "train/objective.h"
#include "train/resident.h"
#include "train/schedule.h"

/* This is the public plait_trainer. */
typedef struct plait_trainer {
    pl_objective objective;
    pl_optimizer optimizer;
    pl_statistics statistics;
    pl_target target;
    pl_resident *resident;     /* NULL on the CPU. Otherwise the tensors above are only a copy. */
    pl_rate_schedule schedule; /* Over the optimiser's steps. */
    pl_session *training, *measuring; /* The second is compiled on first use. */
    /* With the optimiser's steps, these decide a batch's random numbers. */
    uint64_t seed;
    int64_t batches_in_step;
    pl_file_facts checkpoint; /* The file that it last wrote or resumed from; zeroed if none. */
    pl_warnings warnings;
} pl_trainer;

/* `terms` and `target` take the place of the losses, the device and the precision of `options`. */
plait_status pl_trainer_create(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_terms *terms,
                               pl_target target, const pl_value *example, pl_trainer **out_trainer);
void pl_trainer_destroy(pl_trainer *trainer);

/* The session that measures; NULL on failure. */
pl_session *pl_trainer_measuring_session(pl_env *env, pl_trainer *trainer);

/* The pace of the next step by the trainer's own schedule. It fails if that is open. */
double pl_trainer_pace(pl_env *env, pl_trainer *trainer);

/* Takes a step with a list of gradients, at `pace` times the learning rates. An empty list stands
 * for those that measure.h has left on a device. If that fails, it abandons the step. */
plait_status pl_trainer_step(pl_env *env, pl_trainer *trainer, const pl_value *grads, double pace);

/* Forgets the batches since the last step. */
void pl_trainer_abandon_step(pl_trainer *trainer);

/* Fails if training has left a weight that is not finite. */
plait_status pl_trainer_check_weights(pl_env *env, pl_trainer *trainer);

/* As plait_trainer_model(). The caller releases the model, on failure too. */
plait_status pl_trainer_model(pl_env *env, const pl_trainer *trainer, pl_model **out_model);

#endif
