/* Making the model of one pass, and compiling it. */
#include "tools/derivative.h"

#include "base/memory.h"
#include "ir/edit.h"
#include "ops/core/typing.h"
#include "passes/vectorise.h"

#include <string.h>

/* Drops `count` outputs, from number `first` on. */
static plait_status drop_outputs(pl_env *env, pl_graph *graph, int first, int count) {
    int kept = pl_graph_output_count(graph) - count;
    for (int i = first; i < kept; i++) {
        PL_TRY(pl_node_set_input(env, graph->results, i, pl_graph_output(graph, count + i)));
        graph->ports[i] = graph->ports[count + i];
    }
    pl_graph_truncate_outputs(graph, kept);
    return PLAIT_OK;
}

/* A Hessian is the Jacobian of each row of a Jacobian. */
static plait_status differentiate_twice(pl_env *env, const pl_model *model,
                                        pl_gradient_request second, pl_model **out_model) {
    static const char slope[] = "_slope";
    if (second.forward)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a Hessian has no forward mode");
    pl_gradient_request first = second;
    first.suffix = slope;
    first.is_for_file = true;
    pl_model *rows;
    PL_TRY(pl_differentiate(env, model, &first, &rows));
    int last = pl_graph_output_count(rows->graph) - 1;
    const char *of = rows->graph->ports[last].name;
    const char *wrt =
        pl_arena_printf(env, &rows->arena, "%.*s", (int)(strlen(of) - strlen(slope)), of);
    second.of = (pl_patterns){&of, 1};
    second.wrt = (pl_patterns){&wrt, 1};
    second.wrt_weights = false;
    second.always_seeded = true;
    if (wrt && pl_differentiate(env, rows, &second, out_model) == PLAIT_OK)
        drop_outputs(env, (*out_model)->graph, last, 1);
    pl_model_release(rows);
    return pl_status(env);
}

static bool takes_unit_seeds(plait_derivative_kind kind) {
    return kind == PLAIT_JACOBIAN || kind == PLAIT_HESSIAN;
}

static plait_status differentiate(pl_env *env, pl_derivative *d, const pl_model *model,
                                  pl_gradient_request request) {
    request.unit_seeds = takes_unit_seeds(d->kind);
    if (request.unit_seeds && !request.suffix)
        request.suffix = d->kind == PLAIT_JACOBIAN ? "_jacobian" : "_hessian";
    if (d->kind == PLAIT_PER_SAMPLE_GRADIENTS && request.wrt.count == 0) request.wrt_weights = true;
    PL_TRY(d->kind == PLAIT_HESSIAN ? differentiate_twice(env, model, request, &d->model)
                                    : pl_differentiate(env, model, &request, &d->model));
    PL_TRY(drop_outputs(env, d->model->graph, 0, pl_graph_output_count(model->graph)));
    if (request.unit_seeds) d->unit_count = pl_graph_output_count(d->model->graph) - 1;
    return PLAIT_OK;
}

static plait_status mark_varying_inputs(pl_env *env, pl_derivative *d) {
    const pl_graph *graph = d->model->graph;
    d->varies = pl_alloc_zeroed(env, (size_t)graph->input_count, sizeof *d->varies);
    if (!d->varies) return pl_status(env);
    for (int i = 0; i < graph->input_count; i++) {
        const pl_edge *input = graph->inputs[i];
        bool has_samples = !input->initializer && input->type.rank != 0;
        d->varies[i] = d->kind == PLAIT_PER_SAMPLE_GRADIENTS
                           ? has_samples
                           : i >= graph->input_count - d->unit_count;
    }
    return PLAIT_OK;
}

/* What cannot be vectorised runs a pass at a time. So do samples that draw random numbers, which
 * would share the draws. */
static plait_status compile(pl_env *env, pl_derivative *d, const pl_session_options *options) {
    pl_model *vectorised = NULL;
    d->draws = pl_find_draw(d->model->graph) != NULL;
    if (d->kind != PLAIT_GRADIENTS && !(d->draws && d->kind == PLAIT_PER_SAMPLE_GRADIENTS) &&
        pl_vectorise(env, d->model, d->varies, &vectorised) == PLAIT_UNSUPPORTED)
        pl_error_recover(env);
    PL_TRY(pl_status(env));
    d->is_vectorised = vectorised != NULL;
    if (d->draws && d->unit_count > 0 && !vectorised)
        return pl_fail(env, PLAIT_UNSUPPORTED,
                       "%s draws random numbers, and the rows of this model's derivative cannot "
                       "be computed together to share them",
                       pl_node_label(pl_find_draw(d->model->graph)).text);
    pl_session_create(env, vectorised ? vectorised : d->model, options, &d->session);
    pl_model_release(vectorised);
    return pl_status(env);
}

plait_status pl_derivative_create(pl_env *env, const pl_model *model, plait_derivative_kind kind,
                                  const pl_gradient_request *request,
                                  const pl_session_options *options,
                                  pl_derivative **out_derivative) {
    pl_derivative *d = *out_derivative = pl_alloc(env, 1, sizeof *d);
    if (!d) return pl_status(env);
    *d = (pl_derivative){kind, request->forward, .own_warnings = model->warning_count};
    PL_TRY(differentiate(env, d, model, *request));
    PL_TRY(mark_varying_inputs(env, d));
    return compile(env, d, options);
}

void pl_derivative_destroy(pl_derivative *derivative) {
    if (!derivative) return;
    if (derivative->session) pl_session_destroy(derivative->session);
    pl_model_release(derivative->model);
    pl_free(derivative->varies);
    pl_free(derivative);
}
