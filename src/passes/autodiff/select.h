/* From the names in a request to the values of a typed model. */
#ifndef PL_PASSES_AUTODIFF_SELECT_H
#define PL_PASSES_AUTODIFF_SELECT_H

#include "passes/autodiff.h"
#include "passes/autodiff/activity.h"

/* What to differentiate, and with respect to what. A zeroed one is empty. */
typedef struct pl_selection {
    pl_edge_set of, wrt;
    pl_edge_set weights; /* All of the model's, wanted or not. */
} pl_selection;

/* Fails if a name matches nothing that can have a gradient, or if either set comes out empty. */
plait_status pl_select(pl_env *env, const pl_model *typed, const pl_gradient_request *request,
                       pl_selection *selection);
void pl_selection_free(pl_selection *selection);

/* Adds the values that `patterns` name to `of`, or the float outputs if there are no patterns. It
 * fails as pl_select() does. */
plait_status pl_select_of(pl_env *env, const pl_model *typed, pl_patterns patterns,
                          pl_edge_set *of);

/* Adds those of `candidates` that a pattern names. A weight also goes by the name that its exporter
 * lost, and failing all else by those of its nodes. If one pattern names none, it fails with a
 * message that calls them `noun`. */
plait_status pl_select_among(pl_env *env, pl_edges candidates, const char *noun,
                             pl_patterns patterns, pl_edge_set *chosen);

#endif
