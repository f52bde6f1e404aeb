/* What the functions of plait/shapes.h share. */
#ifndef PL_API_SHAPES_H
#define PL_API_SHAPES_H

#include "passes/analyse.h"
#include "plait/shapes.h"

/* Watches the caller's interrupt, and says how to analyse `model`. The caller frees `fixed`. */
pl_analysis_options pl_read_shape_options(pl_env *env, const pl_model *model,
                                          const plait_shape_options *given);

/* Writes a size as a number, or as a formula in a string. */
void pl_json_size(pl_text *json, pl_dim size);

#endif
