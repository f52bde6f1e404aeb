/* The losses that training minimises. */
#ifndef PL_TRAIN_LOSS_H
#define PL_TRAIN_LOSS_H

#include "ops/core/formula.h"
#include "plait/train.h"
#include "train/warnings.h"

/* What one term of the loss is computed from. */
typedef struct pl_loss_site {
    pl_builder *b;
    const plait_loss_term *term;
    pl_warnings *warnings;
    pl_edge *output;
    /* The batch's arrays, or NULL. Their ranks are known, and their sizes are free. */
    pl_edge *target, *mask, *input_lengths, *target_lengths;
    pl_type example;  /* The target's type in the example, which shows its form. */
    pl_edge *samples; /* How many the batch has, as a float64 scalar. */
    pl_dim batch;     /* The first size of the model's inputs; 0 if that is not known. */
} pl_loss_site;

/* The scalars of a pl_tally. `count` is a float64 that needs no run of the model, if that can be.
 * The last two are NULL for a loss that has no accuracy. */
typedef struct pl_measures {
    pl_edge *loss, *count, *right, *judged;
    int64_t classes; /* What class numbers in the target must be under; 0 if it holds none. */
} pl_measures;

pl_measures pl_emit_loss(const pl_loss_site *site);

#endif
