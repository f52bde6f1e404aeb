/* Which steps of a plan's main graph a run needs, when it wants only some of the outputs. */
#ifndef PL_RUNTIME_PRUNING_H
#define PL_RUNTIME_PRUNING_H

#include "plait/session.h"
#include "runtime/plan.h"

/* It remembers its last answer, since runs tend to ask for the same outputs again. */
typedef struct pl_pruning {
    const pl_plan *plan;
    bool *skipped; /* By output. */
    bool *needed;  /* By step of the main graph. */
    bool *live;    /* By slot: scratch. */
    bool skips_any;
} pl_pruning;

/* It is to be freed even if this fails. Freeing a zeroed one does nothing. */
plait_status pl_pruning_init(pl_env *env, pl_pruning *pruning, const pl_plan *plan);
void pl_pruning_free(pl_pruning *pruning);

/* For each step, whether an output that is not skipped depends on it. NULL stands for all of the
 * steps, and `outputs` may be NULL to skip none. The answer lasts until the next call. */
const bool *pl_needed_steps(pl_pruning *pruning, const plait_output *outputs);

#endif
