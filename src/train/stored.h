/* The weights that a loaded model stores: restoring them, taking them out and putting them back. */
#ifndef PL_TRAIN_STORED_H
#define PL_TRAIN_STORED_H

#include "base/value.h"
#include "passes/autodiff.h"

/* Makes a copy in which each parameter and each running statistic is one initializer of the main
 * graph. Training starts from this. On failure too, the caller releases `*out_model`. */
plait_status pl_restore_parameters(pl_env *env, const pl_model *model, pl_model **out_model);

/* Has such a copy use its running statistics and drop nothing; see pl_switch_to_inference(). */
plait_status pl_ready_for_inference(pl_env *env, pl_model *restored, bool *out_changed);

/* Makes required inputs of the weights that `wrt` names, or if that is NULL of the default ones,
 * and appends a copy of each to a dictionary. */
plait_status pl_open_weights(pl_env *env, pl_model *restored, const pl_patterns *wrt,
                             pl_value *weights);

/* Stores copies of a dictionary's tensors, each in the type of the initializer with its name. */
plait_status pl_store_weights(pl_env *env, pl_model *restored, const pl_value *weights);

#endif
