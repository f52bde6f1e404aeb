/* Recognising activation functions, however an exporter spelt them. */
#ifndef PL_PASSES_FUSE_ACTIVATION_H
#define PL_PASSES_FUSE_ACTIVATION_H

#include "ops/fused/activation.h"

/* Makes one node of each activation that is written as several. It comes ahead of the fusions that
 * call the function below. */
plait_status pl_fuse_activations(pl_env *env, pl_model *model);

/* Whether `node`, which may be NULL, applies an activation to its input 0, and which. */
bool pl_match_activation(const pl_node *node, pl_activation *out_activation);

#endif
