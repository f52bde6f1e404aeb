/* The losses that training minimises. */
#ifndef PL_TRAIN_LOSS_H
#define PL_TRAIN_LOSS_H

#include "ops/core/emit.h"
#include "plait/train.h"

typedef struct pl_measures {
    pl_edge *loss, *accuracy; /* Scalars. */
    int64_t classes; /* What class numbers in the target must be under; 0 if it holds none. */
} pl_measures;

/* Compares `output` with `target`, whose rank is known. */
pl_measures pl_emit_loss(pl_builder *b, plait_loss loss, pl_edge *output, pl_edge *target);

#endif
