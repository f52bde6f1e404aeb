/* Moving weights along their gradients, by SGD or AdamW. */
#ifndef PL_TRAIN_UPDATE_H
#define PL_TRAIN_UPDATE_H

#include "base/value.h"
#include "kernels/kernels.h"
#include "kernels/optimizer.h"
#include "plait/train.h"

/* The tensors in `weights`, `first` and `second` are dense, float32 or float64, and its own. */
typedef struct pl_optimizer {
    plait_trainer_options settings; /* Only the numbers count. The defaults are filled in. */
    pl_value weights;               /* A dictionary, by name. */
    pl_value first, second;         /* The moments: like `weights`, or empty if not needed. */
    int64_t steps;
    double rate;             /* The learning rate, which starts as that of `settings`. */
    double last_rate;        /* That, as scheduled for the last step. */
    const double *own_rates; /* For each weight, what stood for the rate of `settings`; or NaN. */

    const pl_kernels *kernels;
    struct pl_weight_slice *blocks; /* The pieces into which the threads divide the work. */
    int64_t block_count;
} pl_optimizer;

/* PyTorch's default settings for an optimiser. */
plait_trainer_options pl_optimizer_defaults(plait_optimizer optimizer);

/* Checks the settings, and sets up an optimiser whose `weights` are in place. `own_rates` stands
 * for the settings' `rates`, and outlives it. */
plait_status pl_optimizer_start(pl_env *env, pl_optimizer *optimizer,
                                const plait_trainer_options *settings, const double *own_rates);
void pl_optimizer_free(pl_optimizer *optimizer);

/* Sets the learning rate, and so scales the weights' own rates. */
plait_status pl_optimizer_set_rate(pl_env *env, pl_optimizer *optimizer, double rate);

/* The Euclidean norm of a container of dense tensors that match the weights, in order. It does not
 * depend on the number of threads. */
double pl_optimizer_norm(pl_optimizer *optimizer, pl_threads *threads, const pl_value *tensors);

/* Takes a step with such a container of gradients, at `pace` times the learning rates, unless a
 * gradient is not finite. An item that is PLAIT_NONE stands for a weight that has moved already. */
plait_status pl_optimizer_step(pl_env *env, pl_optimizer *optimizer, pl_threads *threads,
                               const pl_value *grads, double pace);

/* Has weight number `index` alone take the step that pl_optimizer_step() will end, unless its dense
 * gradient is not finite. The optimiser must not clip. */
plait_status pl_optimizer_move(pl_env *env, pl_optimizer *optimizer, pl_threads *threads,
                               size_t index, const pl_tensor *grad, double pace);

/* The parts of a step, for one that is taken elsewhere. The first gives the gradients' norm, and
 * fails if one is not finite. The second gives the numbers by which weight number `index` moves. */
plait_status pl_optimizer_check(pl_env *env, pl_optimizer *optimizer, pl_threads *threads,
                                const pl_value *grads, double *out_norm);
pl_step_factors pl_optimizer_factors(const pl_optimizer *optimizer, size_t index, double norm,
                                     double pace);
void pl_optimizer_end_step(pl_optimizer *optimizer, double pace);

#endif
