/* Telling a model's weights from its other constants. ONNX does not mark them. */
#ifndef PL_PASSES_AUTODIFF_WEIGHTS_H
#define PL_PASSES_AUTODIFF_WEIGHTS_H

#include "passes/autodiff/activity.h"

/* Adds the trainable initializers of a typed model's main graph to `weights`, in the model's order.
 * Running statistics, masks, epsilons, scales and the like are not among them. */
plait_status pl_find_weights(pl_env *env, const pl_model *typed, pl_edge_set *weights);

/* Maps the name of each initializer in a loaded model, and of each input with a default, to it. */
plait_status pl_name_initializers(pl_env *env, const pl_model *model, pl_map *names);

/* Whether the operator takes a setting or a statistic at this input, and never a weight. */
bool pl_use_is_setting(const pl_use *use);

/* Whether a value is a trainable initializer. Its model need not be typed. */
bool pl_is_weight(const pl_edge *edge);

/* Whether all the elements of a tensor of numbers are equal, as in a new layer's bias or scale. */
bool pl_is_uniform(const pl_tensor *tensor);

/* Makes the main graph's initializer `name`, if it has one, its last input, with the same default.
 * Nothing then folds it, or merges it with one that happens to be equal. */
plait_status pl_free_initializer(pl_env *env, pl_model *model, const char *name);

#endif
