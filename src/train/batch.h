/* From a dictionary of arrays to the inputs of one run. */
#ifndef PL_TRAIN_BATCH_H
#define PL_TRAIN_BATCH_H

#include "base/value.h"
#include "train/warnings.h"

typedef enum pl_feed_role {
    PL_FEED_INPUT,
    PL_FEED_TARGET,
    PL_FEED_MASK,
    PL_FEED_LENGTHS
} pl_feed_role;

/* An array of the data, and the input of the objective's models that it goes to. */
typedef struct pl_feed {
    const char *key;
    pl_feed_role role;
    int input;
    plait_dtype dtype;
    int64_t classes; /* What its class numbers must be under; 0 if it holds none. */
} pl_feed;

typedef struct pl_feeds {
    pl_feed *items;
    int count;
} pl_feeds;

/* Appends to a list that lies in `arena`. */
plait_status pl_add_feed(pl_env *env, pl_arena *arena, pl_feeds *feeds, pl_feed feed);

/* The tensor under `key`; NULL on failure. Unless it is an input, it has numbers and samples. */
const pl_value *pl_find_array(pl_env *env, const pl_value *batch, const char *key,
                              pl_feed_role role);

/* Warns of each array in a dictionary that no feed takes. */
plait_status pl_warn_of_unused_arrays(pl_env *env, pl_feeds feeds, const pl_value *batch,
                                      pl_warnings *warnings);

/* Some of the samples in a data set. */
typedef struct pl_samples {
    pl_value arrays;      /* A list, with an array for each feed. */
    const int64_t *order; /* The positions of the samples; NULL for the first ones, in order. */
    int64_t count;
} pl_samples;

/* Checks a batch, and shares all of it. The caller releases the arrays, on failure too. */
plait_status pl_arrange(pl_env *env, pl_feeds feeds, const pl_value *batch, pl_warnings *warnings,
                        pl_samples *out_samples);

/* Fails unless the arrays of some samples agree on their count, as they must if they are cut. */
plait_status pl_require_equal_counts(pl_env *env, pl_feeds feeds, const pl_value *arrays);

/* Gives each feed samples [begin, end) of its array, in its type. The caller releases them, on
 * failure too. Without a target, arrays that are taken whole may differ in their first size, as the
 * nodes and edges of a graph do. */
plait_status pl_take_batch(pl_env *env, pl_feeds feeds, const pl_samples *samples, int64_t begin,
                           int64_t end, pl_value *out_arrays);

#endif
