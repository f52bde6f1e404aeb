/* Models that were exported in training mode, with batch statistics and dropout. */
#ifndef PL_TRAIN_MODE_H
#define PL_TRAIN_MODE_H

#include "ir/ir.h"

/* Whether `node`, loaded or typed, is a batch normalisation that measures its batch. */
bool pl_measures_its_batch(const pl_node *node);

/* Has a loaded model use its running statistics, and drop nothing. With `keeps_switches`, a dropout
 * that an input of the model turns on stays as it is. `out_changed` tells whether it did otherwise
 * before. Nodes and constants that this leaves unused stay. */
plait_status pl_switch_to_inference(pl_env *env, pl_model *model, bool keeps_switches,
                                    bool *out_changed);

/* Makes the random numbers of a typed model's main graph a function of `key`, an int64 scalar. */
plait_status pl_key_draws(pl_env *env, pl_model *typed, pl_edge *key);

#endif
