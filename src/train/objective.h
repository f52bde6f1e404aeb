/* The models that training runs: a loss, and its gradients for the weights. */
#ifndef PL_TRAIN_OBJECTIVE_H
#define PL_TRAIN_OBJECTIVE_H

#include "passes/autodiff.h"
#include "plait/train.h"

/* The outputs of both models. The gradients follow, in the weights' order. */
enum { PL_OUTPUT_LOSS, PL_OUTPUT_ACCURACY, PL_OUTPUT_GRADIENTS };

/* Both models take the data's inputs, then the weights, then the target, and last a float64 share
 * by which the gradients are multiplied. Weights narrower than float32 are taken as float32. */
typedef struct pl_objective {
    pl_model *source; /* The model to put the trained weights into. It has the warnings. */
    pl_model *measuring, *training;
    int data_count, weight_count;
    int64_t classes; /* What class numbers in the target must be under; 0 if it holds none. */
} pl_objective;

/* `example` is a batch, which has the target. On failure too, the caller frees the objective. */
plait_status pl_make_objective(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_value *example,
                               pl_objective *out_objective);
void pl_objective_free(pl_objective *objective);

#endif
