/* Rewriting a typed model for speed. The result holds fused operators, and only runs. */
#ifndef PL_PASSES_OPTIMIZE_H
#define PL_PASSES_OPTIMIZE_H

#include "ir/ir.h"

/* The result is valid wherever the model's conditions hold. */
plait_status pl_optimize(pl_env *env, pl_model *model);

#endif
