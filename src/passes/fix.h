/* Freeing a size that an export froze. */
#ifndef PL_PASSES_FIX_H
#define PL_PASSES_FIX_H

#include "passes/batch.h"

typedef struct pl_input_axis {
    int input, axis;
} pl_input_axis;

/* A tensor of the main graph that the freed axis runs through. */
typedef struct pl_batched_value {
    const char *name;
    pl_label node;
    bool is_result; /* It is an output, or goes into something that is no tensor of numbers. */
    pl_batch_place place; /* An axis of -1 is one that the repair adds in front. */
    bool holds_rows; /* That axis has the rows that were selected from each sample, however many. */
} pl_batched_value;

typedef struct pl_repair {
    int64_t frozen_size;
    pl_model *frozen; /* The model at that size, with each value under a name of its own. */
    pl_model *typed;  /* Its analysis, which holds the list below. */
    pl_model *freed;  /* The model at any size, with no declared shapes but its inputs'. */
    int value_count;
    pl_batched_value *values; /* In the order in which they are computed. */
} pl_repair;

/* Makes the given axes, and any that share a name with them, one dynamic size called `name`. The
 * result is meant to treat each position along it as the frozen model does; only running the two
 * can show that it does. A refusal names the node. The repair is to be freed either way. */
plait_status pl_free_axis(pl_env *env, const pl_model *model, const char *name,
                          const pl_input_axis *axes, int axis_count, pl_repair *out_repair);

void pl_repair_free(pl_repair *repair);

#endif
