/* What `plait simplify` does. */
#ifndef PL_PASSES_SIMPLIFY_H
#define PL_PASSES_SIMPLIFY_H

#include "passes/analyse.h"

/* Makes a smaller model of standard operators, ready to save, that gives the same outputs as a
 * loaded one. An operator that cannot be lowered stays, with a warning. */
plait_status pl_simplify(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                         pl_model **out_model);

#endif
