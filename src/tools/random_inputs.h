/* Random inputs that a model accepts. */
#ifndef PL_TOOLS_RANDOM_INPUTS_H
#define PL_TOOLS_RANDOM_INPUTS_H

#include "base/value.h"
#include "passes/analyse.h"

/* Adds to the dictionary `inputs` a value for each required input that it lacks, at sizes that suit
 * those it has, the fixed ones and the model's conditions. On failure some may have been added. */
plait_status pl_add_random_inputs(pl_env *env, const pl_model *model, const pl_fixed_size *fixed,
                                  int fixed_count, uint64_t seed, pl_value *inputs);

#endif
