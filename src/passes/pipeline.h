/* Rewriting a typed model for speed. The result holds fused operators, and only runs. */
#ifndef PL_PASSES_PIPELINE_H
#define PL_PASSES_PIPELINE_H

#include "ir/ir.h"

typedef struct pl_optimize_options {
    bool no_winograd;
} pl_optimize_options;

/* The result is valid wherever the model's conditions hold. */
plait_status pl_optimize(pl_env *env, pl_model *model, pl_optimize_options options);

#endif
