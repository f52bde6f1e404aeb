/* A model on which finite differences are accurate. */
#ifndef PL_PASSES_PROBE_H
#define PL_PASSES_PROBE_H

#include "passes/autodiff.h"

/* The model computes in float64 wherever its operators allow. After the first model's inputs, it
 * takes a nudge for each `wrt`: a float64 vector of one element or of as many as that has, which is
 * added to it. Its outputs are each `of` and then each `wrt`, all float64. */
typedef struct pl_probe {
    pl_model *model;
    int of_count, wrt_count;
    bool is_coarse;         /* An operator between the two lacks float64. */
    const char **wrt_names; /* As in the first model. They last as long as `model`. */
} pl_probe;

/* The caller releases the model, on failure too. */
plait_status pl_make_probe(pl_env *env, const pl_model *model, const pl_gradient_request *request,
                           pl_probe *out_probe);

#endif
