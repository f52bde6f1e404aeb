/* The stages between analysis and a plan: recognise, [differentiate,] lower.
 *
 * Each takes a typed model, and its result is valid wherever the model's conditions hold. */
#ifndef PL_PASSES_PIPELINE_H
#define PL_PASSES_PIPELINE_H

#include "ir/ir.h"
#include "plait/session.h"

/* Makes one node of each composite operator that is spelt out. All that it emits can be
 * differentiated, and expanded into standard operators again. */
plait_status pl_recognise(pl_env *env, pl_model *model);

/* What a model is lowered for. */
typedef struct pl_target {
    bool no_winograd;
    plait_precision precision;
    /* Products may round their activations where the model permits it. That is for inference:
     * training and the checks of a rewrite need a smooth function. */
    bool rounds_activations;
    struct plait_device *device; /* NULL for the CPU. */
} pl_target;

/* Recognises, and then lowers for a target. The result only runs. */
plait_status pl_optimize(pl_env *env, pl_model *model, pl_target target);

#endif
