/* Differentiation, as a pass from a model to a model. */
#ifndef PL_PASSES_AUTODIFF_H
#define PL_PASSES_AUTODIFF_H

#include "base/value.h"
#include "ir/ir.h"

/* Names of values in the main graph. One that no value has is taken as a glob. */
typedef struct pl_patterns {
    const char *const *items;
    int count;
} pl_patterns;

typedef struct pl_gradient_request {
    pl_patterns of;  /* With none, the float outputs. */
    pl_patterns wrt; /* With none, and without `wrt_weights`, the float inputs. */
    bool wrt_weights, forward;
    /* Whether the result is to be standard ONNX. If not, it keeps its private operators, and can
     * only be run. */
    bool is_for_file;
    bool always_seeded; /* Even a lone scalar gets an input for its seed. */
    /* For a row or a column of the Jacobian of one value with respect to one. The seed is 0 but for
     * a 1 at the element that its input, an int64 scalar, numbers; and its shape is an output. */
    bool unit_seeds;
    const char *suffix; /* NULL for "_grad", or "_tangent" in forward mode. */
    /* NULL, or a dictionary of the inputs to come. Seeds that it lacks are ones, not inputs. */
    const pl_value *feeds;
    pl_patterns stopped; /* The values that let no gradient through. */
} pl_gradient_request;

/* The suffix that the request comes to. */
const char *pl_gradient_suffix(const pl_gradient_request *request);

/* Makes the gradient model of a loaded one. Its new inputs and outputs follow the old ones. */
plait_status pl_differentiate(pl_env *env, const pl_model *model,
                              const pl_gradient_request *request, pl_model **out_model);

/* Replaces each Gradient operator in a typed model by the nodes that compute it. */
plait_status pl_expand_gradient_operators(pl_env *env, pl_model *typed);

#endif
