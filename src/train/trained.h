/* Choosing what training changes: the weights, and the running statistics. */
#ifndef PL_TRAIN_TRAINED_H
#define PL_TRAIN_TRAINED_H

#include "passes/autodiff.h"
#include "passes/autodiff/activity.h"
#include "train/terms.h"

/* The value of a typed model that a loss is of: that called `name`, or with NULL the only float
 * output. NULL on failure. */
pl_edge *pl_find_loss_operand(pl_env *env, const pl_model *typed, const char *name);

/* Analyses a loaded model, and readies it for differentiation. */
plait_status pl_analyse_for_training(pl_env *env, const pl_model *model, pl_model **out_typed);

/* Adds the weights of a typed model that the patterns name, or with none its default ones. A glob
 * matches only weights, but any float initializer can be trained by its exact name. */
plait_status pl_choose_weights(pl_env *env, const pl_model *typed, pl_patterns patterns,
                               pl_edge_set *chosen);

typedef struct pl_trained {
    int weight_count, statistic_count;
    double *rates; /* Each weight's own learning rate, or NaN. For pl_free(), on failure too. */
} pl_trained;

/* Makes inputs of the weights to train, and then of the running statistics, in `working`: a copy of
 * `source` with any losses joined. Only initializers of `source` are chosen. As in PyTorch, a
 * weight that the loss does not depend on is left alone, weight decay or not. */
plait_status pl_free_trained(pl_env *env, const plait_trainer_options *options,
                             const pl_terms *terms, const pl_model *source, pl_model *working,
                             pl_warnings *warnings, pl_trained *out_trained);

#endif
