/* Undoing an exporter's splitting of a tied weight. */
#ifndef PL_TRAIN_RETIE_H
#define PL_TRAIN_RETIE_H

#include "ir/ir.h"

/* Exporters fold the Transpose of a linear layer's weight into a nameless copy. If the weight has
 * another use, as tied embeddings have, the two would drift apart in training. So in a loaded model
 * this makes such a copy a Transpose again. The copy is left unused. */
plait_status pl_retie_transposes(pl_env *env, pl_model *model);

#endif
