/* Differentiating models. A gradient model is an ordinary model: it can be run, saved, and
 * differentiated again. */
#ifndef PLAIT_GRADIENT_H
#define PLAIT_GRADIENT_H

#include "plait/session.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_grad_options {
    size_t size; /* sizeof(plait_grad_options) */
    /* Values of the main graph, each by its exact name or else by a glob. Without `of`, the float
     * outputs are differentiated; without `wrt` or `wrt_weights`, with respect to the float inputs.
     */
    const char *const *of, *const *wrt;
    int of_count, wrt_count;
    bool wrt_weights;   /* Adds every trainable initializer to `wrt`. */
    bool forward;       /* Forward mode: from tangents of `wrt` to tangents of `of`. */
    const char *suffix; /* Of the new names; NULL for "_grad", or "_tangent" in forward mode. */
    int threads;        /* For the functions that run the model; 0 for one on each usable core. */
    plait_interrupt interrupt;
    /* Values, named like `of`, that let no gradient through. Verifying refuses them. */
    const char *const *stop_gradient;
    int stop_gradient_count;
    /* As in plait_session_options, for the functions that compute derivatives. Those come to the
     * host, and the finite differences that verify them are the CPU's. */
    const char *device;
    plait_precision precision;
} plait_grad_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_grad_options_init(plait_grad_options *options, size_t size);

/* Makes the gradient model. After the model's own inputs comes a seed for each `of`, unless the
 * only one is a scalar; after its own outputs comes a gradient for each `wrt`. A `wrt` that nothing
 * depends on gets zeros and a warning. A path through an operator without a gradient is an error.
 */
PLAIT_API plait_status plait_model_grad(const plait_model *model, const plait_grad_options *options,
                                        plait_model **out_model, plait_error *error);

/* Runs the gradient model once, from a dictionary of inputs by name to a new dictionary of its new
 * outputs. A seed that is not among the inputs is all ones, which gives the gradient of a sum. */
PLAIT_API plait_status plait_model_gradients(const plait_model *model,
                                             const plait_grad_options *options,
                                             const plait_value *inputs, plait_value **out_gradients,
                                             plait_error *error);

/* Promotes the model to float64, and compares its derivatives at these inputs with finite
 * differences, for random seeds. The report is a JSON object for plait_free(). It has "ok", the
 * relative "errors" by `wrt`, their "tolerance", and "moved", which is true if the inputs lay on a
 * tie or a kink and a point nearby was checked in their place. */
PLAIT_API plait_status plait_model_verify_grad(const plait_model *model,
                                               const plait_grad_options *options,
                                               const plait_value *inputs, char **out_json,
                                               plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
