/* The state of a training run, in a file. docs/training.md describes the format. */
#ifndef PL_TRAIN_CHECKPOINT_H
#define PL_TRAIN_CHECKPOINT_H

#include "train/best.h"

/* What a run must remember of a stream, whose epochs it can neither count nor read ahead of time.
 */
typedef struct pl_stream_position {
    int64_t steps;   /* In all the epochs so far. */
    uint64_t digest; /* Of this epoch's batches so far. */
} pl_stream_position;

/* Where a run stands, besides what its trainer holds. */
typedef struct pl_training_position {
    uint64_t fingerprint; /* Of all that must stay the same for the run to go on. */
    int64_t epoch, step;  /* The next to be done, from 0. */
    pl_tallies tallies;   /* Over the epoch so far. */
    /* A checkpoint of version 1 sets this. Its tallies are sums over samples, and have no counts.
     */
    bool counts_samples;
    bool has_stream;
    pl_stream_position stream;
    pl_best best;
} pl_training_position;

/* Frees `path` for the trainer's checkpoints: a file there that is not the one it last wrote or
 * resumed from gets a new name, and the trainer a warning that gives it. */
plait_status pl_checkpoint_make_way(pl_env *env, const char *path, pl_trainer *trainer);

/* Replaces the file whole or not at all. */
plait_status pl_checkpoint_save(pl_env *env, const char *path, pl_trainer *trainer,
                                pl_training_position *place);

/* Restores both from a file whose fingerprint is that of `place`, or else changes nothing,
 * unless the file is overwritten meanwhile. */
plait_status pl_checkpoint_load(pl_env *env, const char *path, pl_trainer *trainer,
                                pl_training_position *place);

#endif
