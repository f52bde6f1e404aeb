/* One pass over a data set, a step at a time. While the caller computes, another thread reads what
 * comes next. */
#ifndef PL_TRAIN_LOADER_H
#define PL_TRAIN_LOADER_H

#include "train/dataset.h"
#include "train/order.h"
#include "train/trainer.h"

/* A data set, as a trainer's feeds take it. */
typedef struct pl_source {
    pl_data_view selection;
    pl_samples resident; /* All of one that is in memory, which needs no reading. */
} pl_source;

/* Checks a data set against the trainer. The caller closes the source, on failure too. */
plait_status pl_source_open(pl_env *env, pl_trainer *trainer, const pl_dataset *dataset,
                            pl_source *out_source);
void pl_source_close(pl_source *source);

typedef struct pl_data_pass {
    const pl_source *source;
    pl_order order;
    int64_t begin, end; /* Places in that order. A stream ends by itself. */
    int64_t step_size;  /* The items in a step; the last may have fewer. */
    int64_t epoch;      /* From 1. */
} pl_data_pass;

/* A pass over all of a source, in order. */
pl_data_pass pl_pass_over_all(const pl_source *source, int64_t step_size, int64_t epoch);

/* The samples of a step, in a part for each batch or shape. */
typedef struct pl_step_data {
    pl_samples *parts;
    size_t count;
} pl_step_data;

/* It must not move between its start and its stop. */
typedef struct pl_loader {
    pl_env *env;
    pl_trainer *trainer;
    pl_data_pass pass; /* What is left to read. */
    pl_step_data step;
    int64_t *positions; /* Of a resident step. */

    /* Lists of steps, each a list of batches: those that have been read, of which `taken` are
     * done; and those that are being read. The thread has the latter, and the pass, to itself. */
    pl_value ready, coming;
    size_t taken;
    pl_os_thread thread;
    pl_env thread_env;
    bool is_reading;
    atomic_bool is_cancelled;
} pl_loader;

void pl_loader_start(pl_loader *loader, pl_env *env, pl_trainer *trainer, pl_data_pass pass);
void pl_loader_stop(pl_loader *loader);

/* Lets go of the last step, and waits to learn whether there is another. False on failure. */
bool pl_loader_has_more(pl_loader *loader);

/* That step, which lasts until the next call; NULL at the end, and on failure. */
const pl_step_data *pl_loader_next(pl_loader *loader);

/* As pl_count_targets() and pl_accumulate_gradients(), over all the parts of a step. */
plait_status pl_count_step(pl_env *env, pl_trainer *trainer, const pl_step_data *step,
                           int64_t batch_size, pl_tallies *tallies);
plait_status pl_accumulate_step(pl_env *env, pl_trainer *trainer, const pl_step_data *step,
                                int64_t batch_size, pl_tallies *tallies, pl_value *grads);

/* Adds a pass to the tallies in inference mode, `batch_size` samples at a time. */
plait_status pl_evaluate_pass(pl_env *env, pl_trainer *trainer, pl_data_pass pass,
                              int64_t batch_size, pl_tallies *tallies);

#endif
