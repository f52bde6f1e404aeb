/* What `plait cut` does. */
#ifndef PL_PASSES_CUT_H
#define PL_PASSES_CUT_H

#include "passes/analyse.h"

typedef struct pl_value_names {
    const char *const *items;
    size_t count;
} pl_value_names;

/* Makes the part of a loaded model between some values of its main graph, with the nodes as they
 * are written and the inferred types declared. plait/edit.h says what its inputs and outputs are.
 */
plait_status pl_cut(pl_env *env, const pl_model *model, pl_value_names from, pl_value_names to,
                    const pl_analysis_options *options, pl_model **out_model);

#endif
