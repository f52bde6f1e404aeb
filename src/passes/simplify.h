/* What `plait simplify` does. */
#ifndef PL_PASSES_SIMPLIFY_H
#define PL_PASSES_SIMPLIFY_H

#include "passes/analyse.h"

/* How many nodes went into convolutions. */
typedef struct pl_folded {
    int batch_norms, pads;
} pl_folded;

/* Makes a smaller model of standard operators, ready to save, that gives the same outputs as a
 * loaded one. An operator that is unknown or cannot be lowered stays, with a warning. The model
 * imports `opset`, or if that is 0, the one that pl_prepare_for_export() chooses. */
plait_status pl_simplify(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                         int opset, pl_model **out_model, pl_folded *out_folded);

#endif
