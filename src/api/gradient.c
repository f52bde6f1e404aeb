#include "plait/gradient.h"

#include "api/boundary.h"
#include "ir/edit.h"
#include "passes/autodiff.h"
#include "plait/session.h"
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

static plait_status run_gradient_model(const pl_model *gradient, const plait_grad_options *options,
                                       const plait_value *inputs, plait_value **out_gradients,
                                       plait_error *error) {
    plait_session_options compiling = {sizeof compiling, .threads = options->threads,
                                       .interrupt = options->interrupt};
    plait_run_options running = {sizeof running, .interrupt = options->interrupt};
    plait_session *session;
    PL_TRY(plait_session_create((const plait_model *)gradient, &compiling, &session, error));
    plait_status status = plait_session_run_named(session, inputs, &running, out_gradients, error);
    plait_session_release(session);
    return status;
}

/* Drops the model's own outputs, the first `count`. */
static plait_status keep_derivatives_only(pl_env *env, pl_graph *graph, int count) {
    int kept = pl_graph_output_count(graph) - count;
    for (int i = 0; i < kept; i++) {
        PL_TRY(pl_node_set_input(env, graph->results, i, pl_graph_output(graph, count + i)));
        graph->ports[i] = graph->ports[count + i];
    }
    pl_graph_truncate_outputs(graph, kept);
    return PLAIT_OK;
}

plait_status plait_model_gradients(const plait_model *model, const plait_grad_options *options,
                                   const plait_value *inputs, plait_value **out_gradients,
                                   plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_grad_options read;
    pl_gradient_request request;
    pl_model *gradient = NULL;
    *out_gradients = NULL;
    if (!read_request(&env, options, &read, &request) && !require_dictionary(&env, inputs)) {
        request.feeds = inputs;
        pl_differentiate(&env, self, &request, &gradient);
    }
    if (gradient &&
        !keep_derivatives_only(&env, gradient->graph, pl_graph_output_count(self->graph)))
        run_gradient_model(gradient, &read, inputs, out_gradients, &env.error);
    pl_model_release(gradient);
    return pl_env_finish(&env, error);
}

plait_status plait_model_verify_grad(const plait_model *model, const plait_grad_options *options,
                                     const plait_value *inputs, char **out_json,
                                     plait_error *error) {
    pl_env env;
    const pl_model *self = pl_begin_with_model(&env, model);
    plait_grad_options read;
    pl_gradient_request request;
    pl_text json = {.env = &env};
    if (!read_request(&env, options, &read, &request) && request.stopped.count > 0)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT,
                "finite differences see through a stopped gradient, and so cannot verify one");
    if (!pl_failed(&env) && !require_dictionary(&env, inputs))
        pl_verify_derivatives(&json, self, &request, inputs, read.threads);
    return pl_finish_text(&json, out_json, error);
}
