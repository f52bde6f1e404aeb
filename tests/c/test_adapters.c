/* Adapters and new heads through the public API, also with allocations failing. */
#include "plait/plait.h"
#include "support/flaky.h"
#include "support/scratch.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

#define ERROR (&test_env->error)

/* y = relu(x @ up) @ down, in which x = [1, 2] gives [11]. */
static plait_status build(plait_context *context, plait_model **out_model, plait_error *error) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "batch, 2");
    plait_builder_constant(b, "up", PLAIT_FLOAT32, 2, (int64_t[]){2, 2}, (float[]){1, 0, 0, 1});
    plait_builder_constant(b, "down", PLAIT_FLOAT32, 2, (int64_t[]){2, 1}, (float[]){3, 4});
    plait_builder_node(b, "MatMul", PLAIT_NAMES("x", "up"), PLAIT_NAMES("h"));
    plait_builder_node(b, "Relu", PLAIT_NAMES("h"), PLAIT_NAMES("a"));
    plait_builder_node(b, "MatMul", PLAIT_NAMES("a", "down"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    return plait_builder_finish(b, out_model, error);
}

static plait_value *row_of(int64_t count, const float *elements) {
    plait_value *row;
    ck_assert_ok(
        plait_tensor_create(NULL, PLAIT_FLOAT32, 2, (int64_t[]){1, count}, elements, &row, ERROR));
    return row;
}

static plait_status run(plait_session *session, float *out_y, plait_error *error) {
    plait_value *x = row_of(2, (float[]){1, 2}), *y;
    plait_status status = plait_session_run(session, (const plait_value *[]){x}, NULL, &y, error);
    if (status == PLAIT_OK) *out_y = *(const float *)plait_tensor_data(y);
    plait_value_release(x);
    plait_value_release(y);
    return status;
}

static float result_of(plait_session *session) {
    float y = 0;
    ck_assert_ok(run(session, &y, ERROR));
    return y;
}

/* Trains the model to give 20. */
static plait_model *train(const plait_model *model) {
    plait_value *data;
    ck_assert_ok(plait_value_create(NULL, PLAIT_DICT, &data, ERROR));
    ck_assert_ok(
        plait_dict_set(NULL, data, plait_text_key("x"), row_of(2, (float[]){1, 2}), ERROR));
    ck_assert_ok(plait_dict_set(NULL, data, plait_text_key("t"), row_of(1, (float[]){20}), ERROR));
    plait_trainer_options options = {sizeof options,         PLAIT_LOSS_MSE,         "t",
                                     .optimizer = PLAIT_SGD, .learning_rate = 0.005, .threads = 1};
    plait_fit_options fit = {sizeof fit, .epochs = 300};
    plait_trainer *trainer;
    plait_model *trained;
    ck_assert_ok(plait_trainer_create(model, &options, data, &trainer, ERROR));
    ck_assert_ok(plait_trainer_fit(trainer, data, &fit, ERROR));
    ck_assert_uint_eq(plait_value_count(plait_trainer_weights(trainer)), 2);
    ck_assert_ok(plait_trainer_model(trainer, &trained, ERROR));
    plait_trainer_release(trainer);
    plait_value_release(data);
    return trained;
}

START_TEST(adapters_are_trained_saved_swapped_and_merged) {
    enter_scratch_folder();
    plait_lora_options options;
    plait_lora_options_init(&options, sizeof options);
    plait_model *base, *fresh, *loaded, *merged;
    ck_assert_ok(build(NULL, &base, ERROR));
    plait_model_add_lora(base, &options, &fresh, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "rank");
    options.rank = 4;
    options.to = (const char *[]){"d*"};
    options.to_count = 1;
    ck_assert_ok(plait_model_add_lora(base, &options, &fresh, ERROR));
    plait_model *trained = train(fresh);
    ck_assert_ok(plait_model_save_adapters(trained, "a.safetensors", ERROR));
    ck_assert_ok(plait_model_load_adapters(base, "a.safetensors", &loaded, ERROR));
    ck_assert_ok(plait_model_merge_lora(loaded, NULL, &merged, ERROR));

    plait_session *live, *plain;
    ck_assert_ok(plait_session_create(fresh, NULL, &live, ERROR));
    ck_assert_ok(plait_session_create(merged, NULL, &plain, ERROR));
    ck_assert_int_eq(plait_model_input_count(plait_session_model(live)), 1);
    ck_assert_float_eq(result_of(live), 11);
    ck_assert_ok(plait_session_set_adapters(live, loaded, ERROR));
    plait_model *models[] = {base, fresh, trained, loaded, merged};
    for (int i = 0; i < PL_COUNT(models); i++)
        plait_model_release(models[i]);
    ck_assert_float_eq_tol(result_of(live), 20, 1e-3);
    ck_assert_float_eq_tol(result_of(plain), 20, 1e-3);
    ck_assert_ok(plait_session_set_adapters(live, NULL, ERROR));
    ck_assert_float_eq(result_of(live), 11);
    plait_session_set_adapters(plain, NULL, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "no adapters");
    plait_session_release(live);
    plait_session_release(plain);
    ck_assert_int_eq(leave_scratch_folder(), 1);
}

static bool do_everything(plait_context *context, plait_error *error) {
    plait_model *m[5] = {NULL};
    plait_session *session = NULL;
    plait_lora_options options = {sizeof options, .rank = 2, .alpha = 3};
    plait_session_options one_thread = {sizeof one_thread, .threads = 1};
    char *json = NULL;
    float y;
    bool failed = build(context, &m[0], error) || plait_model_with_head(m[0], 3, 0, &m[1], error) ||
                  plait_model_add_lora(m[1], &options, &m[2], error) ||
                  plait_model_adapters(m[2], &json, error) ||
                  plait_model_save_adapters(m[2], "a.safetensors", error) ||
                  plait_model_load_adapters(m[2], "a.safetensors", &m[3], error) ||
                  plait_model_merge_lora(m[3], NULL, &m[4], error) ||
                  plait_session_create(m[2], &one_thread, &session, error) ||
                  plait_session_set_adapters(session, m[3], error) || run(session, &y, error);
    ck_assert(!json || strstr(json, "\"up\""));
    plait_free(json);
    plait_session_release(session);
    for (int i = 0; i < PL_COUNT(m); i++)
        plait_model_release(m[i]);
    return failed;
}

START_TEST(each_allocation_may_fail) {
    enter_scratch_folder();
    unsetenv("PLAIT_VERIFY");
    flaky heap = {0};
    for (long failing = 1; heap.countdown <= 0; failing++) {
        heap.countdown = failing;
        plait_context *context = NULL;
        plait_error error = {0};
        bool failed = flaky_context(&heap, &context, &error) || do_everything(context, &error);
        plait_context_release(context);
        ck_assert_msg(!failed || (heap.countdown <= 0 && error.status == PLAIT_OUT_OF_MEMORY),
                      "allocation %ld: %s", failing, error.message);
        ck_assert_msg(heap.live == 0, "failing allocation %ld leaks", failing);
    }
    leave_scratch_folder();
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, adapters_are_trained_saved_swapped_and_merged);
    tcase_add_test(tests, each_allocation_may_fail);
}
