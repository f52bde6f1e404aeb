/* Changing what a loaded model trains: low-rank adapters, and a new head. Each function edits a
 * copy that the caller has made, and keeps the opsets and all the nodes that it need not touch. */
#ifndef PL_PASSES_ADAPTERS_H
#define PL_PASSES_ADAPTERS_H

#include "passes/autodiff.h"

/* Adds scale * (x @ a) @ b to the product of a layer. The caller owns the tensors. */
typedef struct pl_adapter {
    const char *layer;
    pl_tensor a, b; /* [inputs, rank] and [rank, outputs] */
    double scale;
} pl_adapter;

typedef struct pl_lora_request {
    int64_t rank;
    double scale;
    pl_patterns to; /* With none, every layer. */
    uint64_t seed;
} pl_lora_request;

/* Gives the chosen layers fresh adapters, which change nothing until they are trained. */
plait_status pl_add_lora(pl_env *env, pl_model *model, const pl_lora_request *request);

/* Gives the model these adapters in place of any that it has. Each must fit its layer. */
plait_status pl_set_adapters(pl_env *env, pl_model *model, const pl_adapter *adapters, int count);

/* Adds each adapter into its layer's weights, which become floats if they were compressed. */
plait_status pl_merge_lora(pl_env *env, pl_model *model);

/* Replaces the last layer ahead of the first output that has one, by a fresh one in floats. */
plait_status pl_replace_head(pl_env *env, pl_model *model, int64_t classes, uint64_t seed);

#endif
