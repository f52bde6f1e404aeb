/* Compiled derivatives. plait/derivative.h gives the meanings. */
#ifndef PL_TOOLS_DERIVATIVE_H
#define PL_TOOLS_DERIVATIVE_H

#include "passes/autodiff.h"
#include "plait/derivative.h"
#include "runtime/session.h"

/* This is the public plait_derivative. All kinds but the plain gradients are made of *passes*: runs
 * of one gradient model that differ in a sample, or in the element at which a seed is 1. */
typedef struct plait_derivative {
    plait_derivative_kind kind;
    bool forward;
    /* Of one pass. Its outputs are the shape of each unit seed, and then the derivatives. */
    pl_model *model;
    int own_warnings;   /* The number of its warnings that the differentiated model had. */
    int unit_count;     /* Its last inputs that give the element at which a seed is 1. */
    bool *varies;       /* For each input: whether the passes differ in it. */
    bool is_vectorised; /* Whether the session takes many passes at once, along a first axis. */
    bool draws;         /* Whether it draws random numbers. */
    pl_session *session;
} pl_derivative;

/* The request's `feeds` are set. On failure too, the caller destroys the result. */
plait_status pl_derivative_create(pl_env *env, const pl_model *model, plait_derivative_kind kind,
                                  const pl_gradient_request *request,
                                  const pl_session_options *options,
                                  pl_derivative **out_derivative);
void pl_derivative_destroy(pl_derivative *derivative);

/* `inputs` is as for pl_session_run() on the derivative's model; its entries for the unit seeds are
 * not read. The caller releases the dictionary, on failure too. */
plait_status pl_derivative_compute(pl_env *env, const pl_derivative *derivative,
                                   const pl_value *const *inputs, pl_value *out_derivatives);

#endif
