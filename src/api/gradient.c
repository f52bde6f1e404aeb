#include "plait/gradient.h"

#include "api/boundary.h"
#include "api/session.h"
#include "base/memory.h"
#include "tools/derivative.h"
#include "tools/differences.h"

static plait_status read_request(pl_env *env, const plait_grad_options *given,
                                 plait_grad_options *out_options,
                                 pl_gradient_request *out_request) {
    PL_TRY(pl_read_options(env, given, out_options, sizeof *out_options));
    pl_env_watch(env, &out_options->interrupt);
    *out_request = (pl_gradient_request){
        .of = {out_options->of, out_options->of_count},
        .wrt = {out_options->wrt, out_options->wrt_count},
        .wrt_weights = out_options->wrt_weights,
        .forward = out_options->forward,
        .suffix = out_options->suffix,
        .stopped = {out_options->stop_gradient, out_options->stop_gradient_count}};
    return PLAIT_OK;
}

plait_status plait_model_grad(const plait_model *model, const plait_grad_options *options,
                              plait_model **out_model, plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_grad_options read;
    pl_gradient_request request;
    pl_model *gradient = NULL;
    if (read_request(&env, options, &read, &request) == PLAIT_OK) {
        request.is_for_file = true;
        pl_differentiate(&env, self, &request, &gradient);
    }
    return pl_finish_model(&env, gradient, out_model, error);
}

static plait_status require_dictionary(pl_env *env, const pl_value *inputs) {
    if (inputs->kind == PLAIT_DICT) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT, "the inputs must be a dictionary, by name");
}

plait_status plait_derivative_create(const plait_model *model, plait_derivative_kind kind,
                                     const plait_grad_options *options, const plait_value *example,
                                     plait_derivative **out_derivative, plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_grad_options read;
    pl_gradient_request request;
    pl_session_options session;
    pl_derivative *derivative = NULL;
    if ((unsigned)kind > PLAIT_PER_SAMPLE_GRADIENTS)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "%d is not a kind of derivative", (int)kind);
    else if (!read_request(&env, options, &read, &request) && !require_dictionary(&env, example))
        request.feeds = example;
    if (!pl_failed(&env) &&
        !pl_read_placement(&env, read.threads, read.device, read.precision, &session))
        pl_derivative_create(&env, self, kind, &request, &session, &derivative);
    if (pl_failed(&env)) pl_derivative_destroy(derivative);
    *out_derivative = pl_failed(&env) ? NULL : derivative;
    return pl_env_finish(&env, error);
}

void plait_derivative_release(plait_derivative *derivative) {
    pl_derivative_destroy(derivative);
}

const char *plait_derivative_warning(const plait_derivative *derivative, int index) {
    int count = derivative->model->warning_count - derivative->own_warnings;
    if (index < 0 || index >= count) return NULL;
    return derivative->model->warnings[derivative->own_warnings + index];
}

plait_status plait_derivative_compute(plait_derivative *derivative, const plait_value *inputs,
                                      const plait_interrupt *interrupt,
                                      plait_value **out_derivatives, plait_error *error) {
    pl_env env;
    pl_env_init(&env, derivative->model->context);
    if (interrupt) pl_env_watch(&env, interrupt);
    pl_value derivatives = {0};
    const pl_value **ordered = pl_order_inputs(&env, derivative->model, inputs);
    if (ordered) pl_derivative_compute(&env, derivative, ordered, &derivatives);
    pl_free(ordered);
    return pl_finish_value(&env, &derivatives, out_derivatives, error);
}

plait_status plait_model_gradients(const plait_model *model, const plait_grad_options *options,
                                   const plait_value *inputs, plait_value **out_gradients,
                                   plait_error *error) {
    plait_derivative *derivative;
    *out_gradients = NULL;
    PL_TRY(plait_derivative_create(model, PLAIT_GRADIENTS, options, inputs, &derivative, error));
    plait_status status = plait_derivative_compute(
        derivative, inputs, options ? &options->interrupt : NULL, out_gradients, error);
    plait_derivative_release(derivative);
    return status;
}

plait_status plait_model_verify_grad(const plait_model *model, const plait_grad_options *options,
                                     const plait_value *inputs, char **out_json,
                                     plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_grad_options read;
    pl_gradient_request request;
    pl_session_options session;
    pl_text json = {.env = &env};
    if (!read_request(&env, options, &read, &request) && request.stopped.count > 0)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT,
                "finite differences see through a stopped gradient, and so cannot verify one");
    if (!pl_failed(&env) && !require_dictionary(&env, inputs) && !pl_require_host(&env, inputs) &&
        !pl_read_placement(&env, read.threads, read.device, read.precision, &session))
        pl_verify_derivatives(&json, self, &request, inputs, &session);
    return pl_finish_text(&json, out_json, error);
}
