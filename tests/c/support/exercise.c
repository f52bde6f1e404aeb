#include "support/exercise.h"

#include "io/onnx.h"
#include "io/tensor_file.h"

#include <stdio.h>
#include <stdlib.h>

enum { UNTRUSTED_BUDGET = 48 << 20 };
static const double UNTRUSTED_TIMEOUT = 0.25;

typedef struct trial {
    plait_context *context;
    plait_interrupt interrupt;
    plait_error error, first_error;
} trial;

static void give_up(const char *why) {
    fprintf(stderr, "%s\n", why);
    abort();
}

static bool ok(trial *t, plait_status status) {
    if (status == PLAIT_INTERNAL_ERROR) give_up(t->error.message);
    if (status != PLAIT_OK && t->first_error.status == PLAIT_OK) t->first_error = t->error;
    return status == PLAIT_OK;
}

static void save(trial *t, const plait_model *model) {
    void *bytes = NULL;
    size_t size;
    if (!ok(t, plait_model_serialize(model, &bytes, &size, &t->error))) return;
    plait_model *again = NULL;
    plait_status status = plait_model_parse(t->context, bytes, size, &again, &t->error);
    if (!ok(t, status) && status == PLAIT_INVALID_MODEL) give_up(t->error.message);
    plait_model_release(again);
    plait_free(bytes);
}

static void check(trial *t, const plait_model *model) {
    plait_shape_options options = {sizeof options, .interrupt = t->interrupt};
    plait_inspect_options inspection = {sizeof inspection, .interrupt = t->interrupt};
    plait_report *report = NULL;
    plait_model *annotated = NULL;
    char *summary = NULL, *json = NULL, *dot = NULL;
    ok(t, plait_model_summarize(model, &inspection, &summary, &t->error));
    if (ok(t, plait_model_check(model, &options, &report, &t->error))) {
        ok(t, plait_report_json(report, &json, &t->error));
        ok(t, plait_report_dot(report, &dot, &t->error));
        if (ok(t, plait_report_annotate(report, &annotated, &t->error))) save(t, annotated);
    }
    plait_free(summary);
    plait_free(json);
    plait_free(dot);
    plait_model_release(annotated);
    plait_report_release(report);
}

/* A dictionary of made-up inputs, or NULL. */
static plait_value *invent_inputs(trial *t, const plait_model *model) {
    plait_inspect_options options = {sizeof options, .interrupt = t->interrupt};
    plait_value *inputs = NULL;
    if (ok(t, plait_value_create(t->context, PLAIT_DICT, &inputs, &t->error)) &&
        ok(t, plait_model_invent_inputs(model, &options, inputs, &t->error)))
        return inputs;
    plait_value_release(inputs);
    return NULL;
}

/* The outputs of a second run, which reuses what the first one planned; or NULL. */
static plait_value *run_on(trial *t, const plait_model *model, const plait_value *inputs,
                           bool plain) {
    plait_session_options options = {sizeof options, 1, plain, .interrupt = t->interrupt};
    plait_run_options limits = {sizeof limits, t->interrupt};
    plait_session *session = NULL;
    plait_value *first = NULL, *second = NULL;
    if (ok(t, plait_session_create(model, &options, &session, &t->error)) &&
        ok(t, plait_session_run_named(session, inputs, &limits, &first, &t->error)))
        ok(t, plait_session_run_named(session, inputs, &limits, &second, &t->error));
    plait_value_release(first);
    plait_session_release(session);
    return second;
}

static void run(trial *t, const plait_model *model, bool plain) {
    plait_value *inputs = invent_inputs(t, model);
    if (inputs) plait_value_release(run_on(t, model, inputs, plain));
    plait_value_release(inputs);
}

static void simplify(trial *t, const plait_model *model) {
    plait_shape_options options = {sizeof options, .interrupt = t->interrupt};
    plait_model *simpler = NULL;
    if (ok(t, plait_model_simplify(model, &options, &simpler, &t->error))) save(t, simpler);
    plait_model_release(simpler);
}

static void differentiate(trial *t, const plait_model *model) {
    plait_grad_options options = {sizeof options, .threads = 1, .interrupt = t->interrupt};
    plait_model *gradient = NULL;
    if (!ok(t, plait_model_grad(model, &options, &gradient, &t->error))) return;
    save(t, gradient);
    run(t, gradient, false);
    plait_model_release(gradient);
}

static void find_jacobian(trial *t, const plait_model *model) {
    const char *of = plait_model_output_name(model, 0), *wrt = plait_model_input_name(model, 0);
    plait_grad_options options = {
        sizeof options,           &of, &wrt, of != NULL, wrt != NULL, .threads = 1,
        .interrupt = t->interrupt};
    plait_value *inputs = invent_inputs(t, model), *jacobian = NULL;
    plait_derivative *derivative = NULL;
    if (inputs && ok(t, plait_derivative_create(model, PLAIT_JACOBIAN, &options, inputs,
                                                &derivative, &t->error)))
        ok(t, plait_derivative_compute(derivative, inputs, &t->interrupt, &jacobian, &t->error));
    plait_derivative_release(derivative);
    plait_value_release(jacobian);
    plait_value_release(inputs);
}

static void fit(trial *t, const plait_model *model, const char *of, const plait_value *data) {
    plait_trainer_options options = {sizeof options, PLAIT_LOSS_MSE,           "target", of,
                                     .threads = 1,   .interrupt = t->interrupt};
    plait_trainer *trainer = NULL;
    plait_model *trained = NULL;
    if (ok(t, plait_trainer_create(model, &options, data, &trainer, &t->error)) &&
        ok(t, plait_trainer_fit(trainer, data, NULL, &t->error)) &&
        ok(t, plait_trainer_model(trainer, &trained, &t->error)))
        save(t, trained);
    plait_model_release(trained);
    plait_trainer_release(trainer);
}

static bool add_target(trial *t, plait_value *data, const plait_value *wanted) {
    plait_value *target = NULL;
    plait_key key = plait_text_key("target");
    return ok(t, plait_value_create(t->context, PLAIT_NONE, &target, &t->error)) &&
           ok(t, plait_dict_set(t->context, data, key, target, &t->error)) &&
           ok(t, plait_value_set(t->context, plait_dict_find(data, key), wanted, &t->error));
}

/* The model's own first output serves as the target. */
static void train(trial *t, const plait_model *model) {
    plait_value *data = invent_inputs(t, model);
    plait_value *outputs = data ? run_on(t, model, data, true) : NULL;
    if (outputs && plait_value_count(outputs) > 0 &&
        add_target(t, data, plait_value_item(outputs, 0)))
        fit(t, model, plait_model_output_name(model, 0), data);
    plait_value_release(outputs);
    plait_value_release(data);
}

plait_status exercise_model(plait_context *context, const void *bytes, size_t size, unsigned jobs,
                            double timeout, plait_error *error) {
    trial t = {context, {timeout}};
    plait_model *model = NULL;
    if (!ok(&t, plait_model_parse(context, bytes, size, &model, &t.error))) jobs = 0;
    if (jobs & JOB_SAVE) save(&t, model);
    if (jobs & JOB_CHECK) check(&t, model);
    if (jobs & JOB_RUN_PLAIN) run(&t, model, true);
    if (jobs & JOB_RUN) run(&t, model, false);
    if (jobs & JOB_SIMPLIFY) simplify(&t, model);
    if (jobs & JOB_GRAD) differentiate(&t, model);
    if (jobs & JOB_JACOBIAN) find_jacobian(&t, model);
    if (jobs & JOB_TRAIN) train(&t, model);
    plait_model_release(model);
    if (error) *error = t.first_error;
    return t.first_error.status;
}

static plait_context *begin_untrusted(void) {
    plait_context *context;
    if (plait_context_create(NULL, UNTRUSTED_BUDGET, &context, NULL)) give_up("no context");
    return context;
}

static void end_untrusted(plait_context *context) {
    if (plait_context_used(context) > 0) give_up("memory was leaked");
    plait_context_release(context);
}

void exercise_untrusted_model(const void *bytes, size_t size) {
    plait_context *context = begin_untrusted();
    exercise_model(context, bytes, size, ALL_JOBS, UNTRUSTED_TIMEOUT, NULL);
    end_untrusted(context);
}

void exercise_untrusted_file(const void *bytes, size_t size) {
    if (size == 0) return;
    const unsigned char *contents = bytes;
    pl_env env;
    pl_env_init(&env, begin_untrusted());
    pl_value value = {0};
    pl_value_decode(&env, contents[0] % PL_FORMAT_COUNT, contents + 1, size - 1, NULL, &value);
    pl_value_release(&value);
    end_untrusted(env.context);
}

void exercise_untrusted_value(const void *bytes, size_t size) {
    static const pl_type_kind kinds[] = {PL_TYPE_TENSOR, PL_TYPE_SEQUENCE, PL_TYPE_MAP,
                                         PL_TYPE_OPTIONAL};
    if (size == 0) return;
    const unsigned char *contents = bytes;
    pl_env env;
    pl_env_init(&env, begin_untrusted());
    pl_value value;
    plait_value *copy = NULL;
    if (!pl_onnx_parse_value(&env, contents + 1, size - 1, kinds[contents[0] % PL_COUNT(kinds)],
                             &value) &&
        !plait_value_create(env.context, PLAIT_NONE, &copy, NULL))
        plait_value_copy(env.context, copy, &value, NULL);
    plait_value_release(copy);
    pl_value_release(&value);
    end_untrusted(env.context);
}
