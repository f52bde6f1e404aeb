/* Fitting a frame's runs into memory: which itinerary each follows, and how large its workspace is.
 *
 * An estimate leaves out scratch memory and the gaps between buffers. So each run's real use is
 * held against its estimate, and the next one allows for the difference. */
#ifndef PL_RUNTIME_BUDGET_H
#define PL_RUNTIME_BUDGET_H

#include "base/recycler.h"
#include "runtime/itinerary.h"

typedef struct pl_budget {
    pl_estimate estimate;
    pl_itinerary itinerary; /* Zeroed until a run needs one. */
    pl_workspace *workspace;
    pl_recycler *recycler;

    /* The workspace is expected to need the estimated peak times `scale`, plus `slack` bytes. */
    double scale, slack;
    double room;      /* The bytes that the itinerary was squeezed into; 0 if it was not. */
    bool is_laid_out; /* For the estimate's sizes. */
    bool is_leanest;  /* Squeezing it again would be in vain. */

    /* Of the latest run. */
    bool is_followed, is_frugal, ran_out;
    /* Whether it had better be tried without its receiver first, since memory is short. */
    bool needs_rehearsal;
    /* The estimate's total bytes in the largest run that a rehearsal vouches for; by `is_frugal`.
     */
    double rehearsed[2];
} pl_budget;

/* It is to be freed even if this fails. Freeing a zeroed one does nothing. */
plait_status pl_budget_init(pl_env *env, pl_budget *budget, const pl_plan *plan,
                            pl_workspace *workspace, pl_recycler *recycler);
void pl_budget_free(pl_budget *budget);

/* Starts a run of the `needed` steps, or of all if that is NULL. Gives the steps to take instead of
 * the plan's, or NULL if the plan's will do. The run is frugal if it is asked to be, or if
 * nothing else would fit. */
const pl_compiled_graph *pl_budget_begin(pl_env *env, pl_budget *budget, const pl_request *request,
                                         const bool *needed, const int64_t *symbol_values,
                                         bool is_frugal);

/* Learns from how a run ended, and from how far it reached into the workspace. */
void pl_budget_end(pl_budget *budget, plait_status status, size_t reach);

#endif
