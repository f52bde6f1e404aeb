/* The state of a trainer on a device. Steps change it there, and the host's copy, in the optimiser
 * and the statistics, is brought up to date only when something asks for it. */
#ifndef PL_TRAIN_RESIDENT_H
#define PL_TRAIN_RESIDENT_H

#include "train/bundle.h"
#include "train/statistics.h"
#include "train/update.h"

/* How much of the state is meant. */
typedef enum pl_state_extent {
    PL_STATE_NONE,
    PL_STATE_OF_MODEL, /* The weights and the running statistics. */
    PL_STATE_WHOLE,    /* With the optimiser's moments. */
} pl_state_extent;

typedef struct pl_resident {
    pl_optimizer *optimizer;
    pl_statistics *statistics;
    pl_threads *threads;
    pl_state_extent fetched; /* What the host has as it is now. */
    /* A queue replays only what it last ran, so each of these two has its own. */
    pl_queue *for_batches, *for_steps;

    pl_bundle weights, first, second;
    pl_bundle grads;   /* Each run of the training model writes here. */
    pl_bundle earlier; /* The sum of a step's earlier batches; made when it is first needed. */
    bool has_gradients;
    pl_bundle current, staged;
    /* Whether `staged` has taken in batches of this step, and of one that was abandoned. */
    bool is_staging, is_spoilt;
} pl_resident;

/* Copies the state of a new trainer to a device. The arguments outlive the copy. */
plait_status pl_resident_create(pl_env *env, pl_device *device, pl_threads *threads,
                                pl_optimizer *optimizer, pl_statistics *statistics,
                                pl_resident **out_resident);

/* With NULL, which stands for the CPU, these four do nothing. */
void pl_resident_destroy(pl_resident *resident);
/* Brings the host's copy up to date. */
plait_status pl_resident_fetch(pl_env *env, pl_resident *resident, pl_state_extent extent);
/* Takes over what the host has put in its copy. */
plait_status pl_resident_send(pl_env *env, pl_resident *resident, pl_state_extent extent);
/* Forgets the batches since the last step. */
void pl_resident_abandon_step(pl_resident *resident);

/* Around a run of the training model that writes `grads`. Afterwards those are the sum over the
 * step's batches, and the statistics are staged as by pl_stage_statistics(). */
plait_status pl_resident_begin_batch(pl_env *env, pl_resident *resident);
plait_status pl_resident_end_batch(pl_env *env, pl_resident *resident, pl_trackers trackers,
                                   const pl_value *outputs, pl_warnings *warnings);

/* Appends that sum, on the host, to an empty list. Whatever has failed, the next batch starts a new
 * one. */
plait_status pl_resident_take_gradients(pl_env *env, pl_resident *resident, pl_value *grads);

/* As pl_optimizer_step(), after which the staged statistics are current. `grads` is a list on the
 * host, or is empty for the gradients that are on the device. */
plait_status pl_resident_step(pl_env *env, pl_resident *resident, const pl_value *grads,
                              double pace);

#endif
