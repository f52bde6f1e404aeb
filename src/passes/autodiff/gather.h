/* Bringing a model's weights to where they are looked for. */
#ifndef PL_PASSES_AUTODIFF_GATHER_H
#define PL_PASSES_AUTODIFF_GATHER_H

#include "ir/ir.h"

/* Makes plain initializers of a loaded model's main graph out of:
 *   - inputs with defaults before IR version 4, when every initializer had to be an input;
 *   - the float tensors among subgraphs' initializers, where their names are free;
 *   - if `wants_weights` and that leaves no float tensor, those in Constant nodes, where some
 *     exporters keep weights. */
plait_status pl_gather_initializers(pl_env *env, pl_model *model, bool wants_weights);

#endif
