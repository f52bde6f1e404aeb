/* Gradients and training through the public API, with each allocation failing in turn. */
#include "plait/plait.h"
#include "support/suite.h"

#include <stdlib.h>

#define ERROR (&test_env->error)

/* Fails the allocation that brings `countdown` to zero, and counts what is not yet freed. */
typedef struct flaky {
    long countdown, live;
} flaky;

static void *allocate(void *user, size_t size) {
    flaky *self = user;
    if (--self->countdown == 0) return NULL;
    self->live++;
    return malloc(size);
}

static void deallocate(void *user, void *memory, size_t size) {
    ((flaky *)user)->live--;
    free(memory);
}

typedef plait_status job(const plait_model *model, const plait_value *data, plait_error *error);

static plait_value *zeros(plait_dtype dtype, int rank, const int64_t *dims) {
    plait_value *value;
    ck_assert_ok(plait_tensor_create(NULL, dtype, rank, dims, NULL, &value, ERROR));
    return value;
}

/* Random inputs for the model and, if it is named, a target of class numbers. */
static plait_value *make_data(const plait_model *model, const char *target) {
    plait_value *data;
    ck_assert_ok(plait_value_create(NULL, PLAIT_DICT, &data, ERROR));
    ck_assert_ok(plait_model_invent_inputs(model, NULL, data, ERROR));
    if (target)
        ck_assert_ok(plait_dict_set(
            NULL, data, plait_text_key(target),
            zeros(PLAIT_INT64, 1, plait_tensor_dims(plait_value_item(data, 0))), ERROR));
    return data;
}

static void survive_failures(const char *path, const char *target, job *work) {
    flaky allocator = {0};
    plait_context *context;
    plait_model *model;
    ck_assert_ok(plait_context_create(&(plait_allocator){allocate, deallocate, &allocator}, 0,
                                      &context, ERROR));
    ck_assert_ok(plait_model_load(context, path, &model, ERROR));
    plait_value *data = make_data(model, target);
    long live = allocator.live;
    allocator.countdown = 0;
    ck_assert_ok(work(model, data, ERROR));

    /* Every allocation if they are few, and otherwise a spread of them. */
    const long total = -allocator.countdown, stride = 1 + total / 300;
    for (long failing = 1; failing <= total; failing += stride) {
        plait_error error;
        allocator.countdown = failing;
        plait_status status = work(model, data, &error);
        ck_assert_msg(status == PLAIT_OK || status == PLAIT_OUT_OF_MEMORY, "%s", error.message);
        ck_assert_int_eq(allocator.live, live);
    }
    plait_value_release(data);
    plait_model_release(model);
    plait_context_release(context);
}

static plait_status differentiate(const plait_model *model, const plait_value *data,
                                  plait_error *error) {
    plait_model *tangent;
    plait_grad_options options = {sizeof options, .wrt_weights = true, .forward = true};
    plait_status status = plait_model_grad(model, &options, &tangent, error);
    plait_model_release(tangent);
    return status;
}

static plait_status verify(const plait_model *model, const plait_value *data, plait_error *error) {
    char *report;
    plait_grad_options options = {sizeof options, .threads = 1};
    plait_status status = plait_model_verify_grad(model, &options, data, &report, error);
    plait_free(report);
    return status;
}

static plait_status train(const plait_model *model, const plait_value *data, plait_error *error) {
    plait_trainer *trainer;
    plait_model *trained = NULL;
    plait_trainer_options options = {sizeof options, .target = "label", .threads = 1};
    plait_fit_options fit = {sizeof fit, .epochs = 2};
    plait_status status = plait_trainer_create(model, &options, data, &trainer, error);
    if (!status) status = plait_trainer_fit(trainer, data, &fit, error);
    if (!status) status = plait_trainer_model(trainer, &trained, error);
    plait_model_release(trained);
    plait_trainer_release(trainer);
    return status;
}

START_TEST(differentiating_survives_failed_allocations) {
    const char *const paths[] = {PLAIT_SOURCE_DIR "/models/toys/loop_if.script.onnx",
                                 PLAIT_SOURCE_DIR "/models/toys/gru.script.onnx"};
    survive_failures(paths[_i], NULL, differentiate);
}
END_TEST

START_TEST(verifying_survives_failed_allocations) {
    survive_failures(PLAIT_SOURCE_DIR "/models/toys/mlp.script.onnx", NULL, verify);
}
END_TEST

START_TEST(training_survives_failed_allocations) {
    survive_failures(PLAIT_SOURCE_DIR "/models/digits_untrained.onnx", "label", train);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, differentiating_survives_failed_allocations, 0, 2);
    tcase_add_test(tests, verifying_survives_failed_allocations);
    tcase_add_test(tests, training_survives_failed_allocations);
}
