/* Choosing which values a run computes twice, so that it need not keep them in between. */
#ifndef PL_RUNTIME_RECOMPUTE_H
#define PL_RUNTIME_RECOMPUTE_H

#include "runtime/itinerary.h"

typedef struct pl_memory_goal {
    double peak;       /* The search ends at the cheapest itinerary that holds no more bytes. */
    double extra_cost; /* What repeats may add to the run's cost, as a share of it. */
    double least_gain; /* The share of the peak that they must spare, to be made at all. */
} pl_memory_goal;

/* Lays out an itinerary that meets the goal, or else the leanest that it finds within the cost. No
 * step runs more than twice. Random draws, control flow and users' operators run once. */
plait_status pl_choose_repeats(pl_env *env, pl_itinerary *itinerary, pl_memory_goal goal);

#endif
