/* Undoing an exporter's merging of equal initializers. */
#ifndef PL_TRAIN_UNTIE_H
#define PL_TRAIN_UNTIE_H

#include "ir/ir.h"

/* PyTorch stores equal tensors once, so in a fresh network one vector of ones may be the scale of
 * every normalisation, and their running variance too. This gives each its own initializer again,
 * in a loaded model, so that they can be trained apart. */
plait_status pl_untie_initializers(pl_env *env, pl_model *model);

#endif
