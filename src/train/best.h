/* Early stopping: the epoch with the lowest validation loss, and what the model was then. */
#ifndef PL_TRAIN_BEST_H
#define PL_TRAIN_BEST_H

#include "train/trainer.h"

/* A zeroed one is of a run that does not stop early. */
typedef struct pl_best {
    pl_value weights, statistics; /* Like the trainer's. */
    double loss;
    int64_t epoch;  /* From 1; 0 until one has had a loss. */
    int64_t judged; /* The last epoch that was considered. */
} pl_best;

/* Makes room for the trainer's state. The caller frees it, on failure too. */
plait_status pl_best_start(pl_env *env, const pl_trainer *trainer, pl_best *out_best);
void pl_best_free(pl_best *best);

/* Keeps the trainer's state if `loss` is under the best by more than `min_delta`. */
plait_status pl_best_consider(pl_env *env, pl_best *best, const pl_trainer *trainer, int64_t epoch,
                              double loss, double min_delta);

/* Gives the trainer the state that was kept, if any. */
plait_status pl_best_restore(pl_env *env, const pl_best *best, pl_trainer *trainer);

#endif
