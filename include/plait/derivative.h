/* Derivatives that are compiled once and computed many times: gradients, Jacobians, Hessians and
 * the gradients of each sample. */
#ifndef PLAIT_DERIVATIVE_H
#define PLAIT_DERIVATIVE_H

#include "plait/gradient.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Any number of threads may compute with one at once. It may outlive its model. */
typedef struct plait_derivative plait_derivative;

typedef enum plait_derivative_kind {
    /* What plait_model_gradients() gives. */
    PLAIT_GRADIENTS = 0,
    /* Of one value with respect to one, in the shape of `of` followed by that of `wrt`. Its name
     * ends in "_jacobian". It takes a pass for each element of `of`, or in forward mode of `wrt`,
     * and many passes run as one batch. */
    PLAIT_JACOBIAN,
    /* Likewise, in the shape of `of` followed by that of `wrt` twice; its name ends in "_hessian".
     * It has no forward mode. */
    PLAIT_HESSIAN,
    /* The gradients that each sample gives alone, as a batch of 1, along a new first axis. The
     * samples lie along the first axis of each input and seed that is no scalar and has no default.
     * Without `wrt`, they are for the weights. */
    PLAIT_PER_SAMPLE_GRADIENTS,
} plait_derivative_kind;

/* Differentiates and compiles. `example` is a dictionary of inputs, of which only the names count:
 * a seed that is not among them is all ones from now on. */
PLAIT_API plait_status plait_derivative_create(const plait_model *model, plait_derivative_kind kind,
                                               const plait_grad_options *options,
                                               const plait_value *example,
                                               plait_derivative **out_derivative,
                                               plait_error *error);

PLAIT_API void plait_derivative_release(plait_derivative *derivative);

/* Warning number `index` from differentiating, or NULL past the last. */
PLAIT_API const char *plait_derivative_warning(const plait_derivative *derivative, int index);

/* From a dictionary of inputs by name, of any sizes that the model accepts, to a new dictionary of
 * derivatives. `interrupt` may be NULL. */
PLAIT_API plait_status plait_derivative_compute(plait_derivative *derivative,
                                                const plait_value *inputs,
                                                const plait_interrupt *interrupt,
                                                plait_value **out_derivatives, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
