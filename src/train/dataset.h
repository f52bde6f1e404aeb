/* Data sets. plait/dataset.h gives the meanings, and train/data/ has a file for each kind. */
#ifndef PL_TRAIN_DATASET_H
#define PL_TRAIN_DATASET_H

#include "base/value.h"
#include "ir/ir.h"
#include "plait/dataset.h"
#include "train/warnings.h"

/* This is the public plait_dataset. Each kind's own struct starts with one. Its items are samples,
 * or else whole batches. */
typedef struct plait_dataset {
    const struct pl_dataset_kind *kind;
    plait_context *context;
    pl_arena arena;
    pl_warnings warnings;
    pl_value example;
    bool is_resident;           /* The example is all of it. */
    plait_batch_source batches; /* Zeroed unless its items are batches. */

    /* Of pictures: the names of the classes, and those and the preparation as a model keeps them.
     */
    const char **classes;
    int class_count;
    const char *classes_json, *picture_json;
} pl_dataset;

/* The arrays of a data set that one use of it needs. Only these must agree on their samples. */
typedef struct pl_data_view {
    const pl_dataset *dataset;
    pl_arena arena;
    const char **keys; /* One may come twice. */
    int key_count;
    int64_t count;    /* Of the items. A stream's is only what it says, or 0. */
    int64_t bytes;    /* Roughly, in an item; 0 if unknown. */
    const void *plan; /* The kind's own. */
} pl_data_view;

/* Items of a selection: those at some positions, in an epoch that counts from 1. */
typedef struct pl_items {
    int64_t epoch;
    const int64_t *positions;
    int64_t count;
} pl_items;

typedef struct pl_dataset_kind {
    /* Completes a selection that has its keys. */
    plait_status (*select)(pl_env *env, pl_data_view *selection);
    /* Appends dictionaries to a list: the samples, in a batch for each of their shapes; or the
     * batches, of which a stream at its end gives fewer. It may be called on any thread. */
    plait_status (*read)(pl_env *env, const pl_data_view *selection, pl_items items,
                         pl_value *batches);
    /* Folds all the items into a hash, unless they are a stream's. Checkpoints hold its value. */
    plait_status (*hash)(pl_env *env, const pl_data_view *selection, uint64_t *hash);
} pl_dataset_kind;

static inline bool pl_dataset_has_batches(const pl_dataset *dataset) {
    return dataset->batches.next != NULL;
}

/* Whether its batches can only be had one after another. */
static inline bool pl_dataset_is_stream(const pl_dataset *dataset) {
    return dataset->batches.next && !dataset->batches.is_indexed;
}

/* As the public functions. The caller destroys the data set, on failure too. */
plait_status pl_dataset_of_arrays(pl_env *env, const pl_value *arrays, pl_dataset **out_dataset);
plait_status pl_dataset_of_batches(pl_env *env, const plait_batch_source *source,
                                   pl_dataset **out_dataset);
plait_status pl_dataset_open(pl_env *env, const char *const *paths, int count,
                             const plait_dataset_options *options, pl_dataset **out_dataset);
void pl_dataset_destroy(pl_dataset *dataset);

/* A kind's zeroed struct of `size` bytes; NULL on failure. */
void *pl_dataset_create(pl_env *env, const pl_dataset_kind *kind, size_t size);

/* Selects the arrays with these keys, which must outlive it, or with none those of the example. The
 * caller frees the selection's arena, on failure too. */
plait_status pl_dataset_select(pl_env *env, const pl_dataset *dataset, const char *const *keys,
                               int key_count, pl_data_view *out_selection);

/* Folds the shape and the numbers of a tensor into a hash, as checkpoints have always done. */
plait_status pl_hash_tensor(pl_env *env, const pl_tensor *tensor, uint64_t *hash);

#endif
