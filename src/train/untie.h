/* Giving an exported model the parameters that it had in PyTorch. */
#ifndef PL_TRAIN_UNTIE_H
#define PL_TRAIN_UNTIE_H

#include "ir/ir.h"

/* PyTorch stores equal tensors once, so in a fresh network one vector of ones may be the scale of
 * every normalisation, and their running variance too. This gives each its own initializer again,
 * in a loaded model, so that they can be trained apart. What was truly one parameter stays one, or
 * becomes one again. The model gets a warning where the file does not tell which it was. */
plait_status pl_untie_initializers(pl_env *env, pl_model *model);

#endif
