/* The running statistics of batch normalisations in training mode. */
#ifndef PL_TRAIN_STATISTICS_H
#define PL_TRAIN_STATISTICS_H

#include "base/value.h"
#include "device/queue.h"
#include "ops/core/emit.h"
#include "passes/autodiff/activity.h"
#include "train/warnings.h"

/* Where an exporter stored the equal statistics of different layers once, gives each layer of a
 * loaded model its own. A layer that is called twice has one scale, and keeps its statistics. */
plait_status pl_separate_statistics(pl_env *env, pl_model *model);

/* Adds the initializers that hold such statistics in a typed model, and warns of any layer whose
 * statistics cannot be updated. */
plait_status pl_find_statistics(pl_env *env, pl_model *typed, pl_edge_set *statistics,
                                pl_warnings *warnings);

/* One call of a layer. The training model has three outputs for it: its batch's mean, its biased
 * variance, and the batch's shape. */
typedef struct pl_tracker {
    int statistics[2]; /* The positions of the running mean and variance; -1 for one that stays. */
    double kept;       /* The share of the old value in the new. */
} pl_tracker;

enum { PL_TRACKER_MEAN, PL_TRACKER_VARIANCE, PL_TRACKER_SHAPE, PL_TRACKER_OUTPUTS };

typedef struct pl_trackers {
    pl_tracker *items;
    int count;
} pl_trackers;

/* Adds those outputs for each layer whose statistics are among `inputs`, a run of the graph's. The
 * list lies in `arena`. */
plait_status pl_add_trackers(pl_builder *b, pl_edges inputs, pl_arena *arena,
                             pl_trackers *trackers);

/* Two dictionaries of dense float32 or float64 tensors, by name. Batches move `staged`, and a step
 * that succeeds makes that `current`. */
typedef struct pl_statistics {
    pl_value current, staged;
} pl_statistics;

/* Has staged statistics take in a batch, as PyTorch does, from all the trackers' outputs. `queue`
 * is NULL unless they lie on its device. */
plait_status pl_stage_statistics(pl_env *env, pl_queue *queue, const pl_value *staged,
                                 pl_trackers trackers, const pl_value *outputs,
                                 pl_warnings *warnings);

/* Copies the elements of one container of tensors over those of another like it. */
void pl_copy_tensors(pl_value *to, const pl_value *from);

#endif
