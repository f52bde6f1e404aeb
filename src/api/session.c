#include "api/session.h"

#include "api/boundary.h"
#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/edit.h"
#include "plait/adapters.h"
#include "runtime/adapters.h"
#include "runtime/bindings.h"
#include "runtime/report.h"
#include "runtime/session.h"

struct plait_session {
    pl_session *compiled;
    pl_model *model;
    pl_live_adapters *adapters; /* NULL unless the model has adapters. */
    pl_arena arena;
    const pl_declared **output_types;
    _Atomic(pl_value *) spare_results; /* An earlier run's, so that the next allocates none. */
};

static int output_count(const plait_session *session) {
    return pl_graph_output_count(session->model->graph);
}

plait_status pl_read_session_options(pl_env *env, const plait_session_options *given,
                                     plait_session_options *out_options,
                                     pl_session_options *out_inner) {
    plait_session_options options;
    PL_TRY(pl_read_options(env, given, &options, sizeof options));
    if (options.threads < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "cannot run on %d threads", options.threads);
    if ((unsigned)options.precision > PLAIT_PRECISION_FLOAT16)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "%d is not a precision",
                       (int)options.precision);
    *out_options = options;
    *out_inner = (pl_session_options){
        .threads = options.threads,
        .thread_pool = options.thread_pool,
        .plain = options.plain,
        .has_seed = options.has_seed,
        .seed = options.seed,
        .target = {options.no_winograd, options.precision, .rounds_activations = true}};
    return pl_device_open(env, options.device ? options.device : "cpu", &out_inner->target.device);
}

plait_status pl_read_placement(pl_env *env, int threads, const char *device,
                               plait_precision precision, pl_session_options *out_inner) {
    plait_session_options given = {sizeof given, threads, .precision = precision, .device = device};
    PL_TRY(pl_read_session_options(env, &given, &(plait_session_options){0}, out_inner));
    out_inner->target.rounds_activations = false;
    return PLAIT_OK;
}

static plait_status compile(pl_env *env, const pl_model *model, const plait_session_options *given,
                            pl_session **out_compiled) {
    plait_session_options options;
    pl_session_options inner;
    PL_TRY(pl_read_session_options(env, given, &options, &inner));
    pl_env_watch(env, &options.interrupt);
    pl_fixed_size *fixed = pl_read_sizes(env, options.fixed_sizes, options.fixed_size_count);
    if (!fixed) return pl_status(env);
    inner.fixed_count = (int)options.fixed_size_count;
    inner.fixed = fixed;
    pl_session_create(env, model, &inner, out_compiled);
    pl_free(fixed);
    return pl_status(env);
}

static void declare_outputs(pl_env *env, plait_session *session) {
    int count = output_count(session);
    session->output_types = pl_arena_alloc(env, &session->arena, (size_t)count, sizeof(void *));
    for (int i = 0; i < count && !pl_failed(env); i++) {
        const pl_type *type = pl_session_output_type(session->compiled, i);
        session->output_types[i] = pl_declare(env, &session->arena, type);
    }
}

plait_status plait_session_create(const plait_model *model, const plait_session_options *options,
                                  plait_session **out_session, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    plait_session *session = pl_alloc_zeroed(&env, 1, sizeof *session);
    if (session && pl_live_adapters_create(&env, source, &session->adapters) == PLAIT_OK) {
        session->model = pl_model_retain(source);
        if (session->adapters) source = pl_live_adapters_model(session->adapters);
        if (compile(&env, source, options, &session->compiled) == PLAIT_OK)
            declare_outputs(&env, session);
        if (session->adapters && !pl_failed(&env))
            pl_live_adapters_suit(&env, session->adapters, session->compiled);
    }
    if (pl_failed(&env)) plait_session_release(session);
    *out_session = pl_failed(&env) ? NULL : session;
    return pl_env_finish(&env, error);
}

void plait_session_release(plait_session *session) {
    if (!session) return;
    pl_free(atomic_load(&session->spare_results));
    pl_arena_free(&session->arena);
    if (session->compiled) pl_session_destroy(session->compiled);
    pl_live_adapters_destroy(session->adapters);
    pl_model_release(session->model);
    pl_free(session);
}

plait_status plait_session_set_adapters(plait_session *session, const plait_model *from,
                                        plait_error *error) {
    pl_env env;
    pl_env_init(&env, session->model->context);
    if (session->adapters)
        pl_live_adapters_set(&env, session->adapters, pl_model_of(from));
    else
        pl_fail(&env, PLAIT_INVALID_ARGUMENT,
                "the session's model has no adapters to swap; make the session from one that has");
    return pl_env_finish(&env, error);
}

const plait_model *plait_session_model(const plait_session *session) {
    return (const plait_model *)session->model;
}

plait_device *plait_session_device(const plait_session *session) {
    return pl_session_compiled(session->compiled)->device;
}

const plait_type *plait_session_output_type(const plait_session *session, int index) {
    if (index < 0 || index >= output_count(session)) return NULL;
    return (const plait_type *)session->output_types[index];
}

const plait_cache *plait_session_cache(const plait_session *session, int output) {
    if (output < 0 || output >= output_count(session)) return NULL;
    return pl_session_cache(session->compiled, output);
}

plait_status plait_session_plan(const plait_session *session, char **out_json, plait_error *error) {
    pl_env env;
    pl_env_init(&env, session->model->context);
    pl_text json = {.env = &env};
    pl_report_steps(&json, pl_session_compiled(session->compiled)->graph);
    return pl_finish_text(&json, out_json, error);
}

static void report_step(void *user, const pl_node *node, double start, double end) {
    const plait_run_options *options = user;
    options->observe(options->observe_user, &(plait_step){pl_node_name(node), node->op_type, start,
                                                          end, pl_take_parallelism()});
}

static void release_results(plait_session *session, pl_value *list) {
    for (size_t i = 0; i < list->count; i++)
        pl_value_release(&list->items[i]);
    if (list->items) pl_free(atomic_exchange(&session->spare_results, list->items));
}

/* Runs the model, and gives its outputs as a list for release_results(). */
static plait_status run(pl_env *env, plait_session *session, const plait_value *const *inputs,
                        const plait_run_options *given, const plait_output *outputs,
                        pl_value *out_list) {
    plait_run_options options;
    PL_TRY(pl_read_options(env, given, &options, sizeof options));
    pl_env_watch(env, &options.interrupt);
    size_t count = (size_t)output_count(session);
    pl_value *items = atomic_exchange(&session->spare_results, NULL);
    if (!items) items = pl_alloc_zeroed(env, count, sizeof *items);
    if (!items) return pl_status(env);
    *out_list = (pl_value){.kind = PLAIT_LIST, .count = count, .capacity = count, .items = items};
    if (options.observe) pl_take_parallelism(); /* Earlier jobs are no part of the first step. */
    pl_observer observer = {report_step, &options};
    pl_request request = {inputs,
                          items,
                          options.observe ? &observer : NULL,
                          outputs,
                          options.donated,
                          .copied = options.copied,
                          .copied_user = options.copied_user,
                          .stays_on_device = options.stays_on_device};
    if (!session->adapters) return pl_session_serve(env, session->compiled, &request);
    return pl_serve_with_adapters(env, session->compiled, session->adapters, &request);
}

plait_status plait_session_run(plait_session *session, const plait_value *const *inputs,
                               const plait_run_options *options, plait_value **out_outputs,
                               plait_error *error) {
    pl_env env;
    pl_env_init(&env, session->model->context);
    pl_value results = {0};
    run(&env, session, inputs, options, NULL, &results);
    for (int i = 0; i < output_count(session); i++)
        out_outputs[i] = pl_failed(&env) ? NULL : pl_box(&env, &results.items[i]);
    for (int i = 0; pl_failed(&env) && i < output_count(session); i++) {
        plait_value_release(out_outputs[i]);
        out_outputs[i] = NULL;
    }
    release_results(session, &results);
    return pl_env_finish(&env, error);
}

static pl_update update_for(plait_output_mode mode) {
    return mode == PLAIT_OUTPUT_ADD ? PL_UPDATE_ADD : PL_UPDATE_WRITE;
}

static plait_status check_output(pl_env *env, const plait_output *output) {
    if ((unsigned)output->mode > PLAIT_OUTPUT_BIND)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "%d is not an output mode", (int)output->mode);
    if (!pl_has_destination(output)) return PLAIT_OK;
    if (!output->value) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "it has no destination");
    if (output->value->kind != PLAIT_TENSOR) return pl_require_host(env, output->value);
    if ((output->mode == PLAIT_OUTPUT_BIND || plait_tensor_device(output->value)) &&
        !pl_tensor_is_writable(&output->value->tensor))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "its destination is read-only, or has elements that share an address");
    return PLAIT_OK;
}

static bool needs_commit(const plait_output *output, const pl_value *result) {
    return pl_has_destination(output) && !pl_lies_in(result, output->value);
}

/* Does all that can fail in delivering `result`, which becomes the operand to commit. */
static plait_status stage_output(pl_env *env, plait_output *output, pl_value *result) {
    if (output->mode == PLAIT_OUTPUT_NEW) {
        output->value = pl_box(env, result);
        return pl_status(env);
    }
    if (!needs_commit(output, result)) return PLAIT_OK;
    pl_value operand;
    PL_TRY(pl_value_stage(env, update_for(output->mode), output->value, result, &operand));
    pl_value_release(result);
    pl_value_move(result, &operand);
    return PLAIT_OK;
}

plait_status plait_session_run_into(plait_session *session, const plait_value *const *inputs,
                                    const plait_run_options *options, plait_output *outputs,
                                    plait_error *error) {
    pl_env env;
    pl_env_init(&env, session->model->context);
    int count = output_count(session);
    for (int i = 0; i < count; i++)
        if (outputs[i].mode == PLAIT_OUTPUT_NEW) outputs[i].value = NULL;

    for (int i = 0; i < count && !pl_failed(&env); i++)
        if (check_output(&env, &outputs[i]) != PLAIT_OK)
            pl_error_prefix(&env, "output '%s'", session->model->graph->ports[i].name);

    pl_value results = {0};
    if (!pl_failed(&env)) run(&env, session, inputs, options, outputs, &results);
    for (int i = 0; i < count && !pl_failed(&env); i++)
        if (stage_output(&env, &outputs[i], &results.items[i]) != PLAIT_OK)
            pl_error_prefix(&env, "output '%s'", session->model->graph->ports[i].name);

    for (int i = 0; i < count; i++) {
        plait_output_mode mode = outputs[i].mode;
        if (!pl_failed(&env) && needs_commit(&outputs[i], &results.items[i]))
            pl_value_commit(&env, update_for(mode), outputs[i].value, &results.items[i]);
        if (pl_failed(&env) && mode == PLAIT_OUTPUT_NEW) {
            plait_value_release(outputs[i].value);
            outputs[i].value = NULL;
        }
    }
    release_results(session, &results);
    return pl_env_finish(&env, error);
}

plait_status plait_session_run_named(plait_session *session, const plait_value *inputs,
                                     const plait_run_options *options, plait_value **out_outputs,
                                     plait_error *error) {
    pl_env env;
    pl_env_init(&env, session->model->context);
    const pl_graph *graph = session->model->graph;
    pl_value results = {0}, named = {.kind = PLAIT_DICT};
    const plait_value **ordered = pl_order_inputs(&env, session->model, inputs);
    if (ordered) run(&env, session, ordered, options, NULL, &results);
    for (size_t i = 0; i < results.count && !pl_failed(&env); i++) {
        pl_key key = pl_text_key(graph->ports[i].name);
        if (!pl_dict_find(&named, key)) pl_dict_append(&env, &named, key, &results.items[i]);
    }
    release_results(session, &results);
    pl_free(ordered);
    return pl_finish_value(&env, &named, out_outputs, error);
}
