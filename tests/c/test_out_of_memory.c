/* Fails each allocation in turn. Every failure must end in a clean error, and leak nothing. */
#include "support/exercise.h"
#include "support/flaky.h"
#include "support/scratch.h"
#include "support/suite.h"

#include "base/file.h"
#include "io/onnx.h"
#include "ir/edit.h"
#include "plait/plait.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef plait_status work(plait_context *context, const void *argument, plait_error *error);

/* Work may also succeed without an allocation, by taking a slower way. */
static void fail_each_allocation(work *attempt, const void *argument) {
    for (long failing = 1;; failing++) {
        flaky heap = {.countdown = failing};
        plait_context *context = NULL;
        plait_error error = {0};
        plait_status status = flaky_context(&heap, &context, &error);
        if (status == PLAIT_OK) status = attempt(context, argument, &error);
        plait_context_release(context);
        ck_assert_msg(heap.live == 0, "failing allocation %ld leaks", failing);
        bool has_failed = heap.made >= failing;
        ck_assert_msg(status == PLAIT_OK || (has_failed && status == PLAIT_OUT_OF_MEMORY),
                      "allocation %ld: %s", failing, error.message);
        if (!has_failed) return;
    }
}

static const struct scenario {
    const char *model;
    job job;
} scenarios[] = {
    {"tests/models/tiny_cnn.onnx", JOB_SAVE},
    {"tests/models/tiny_cnn.onnx", JOB_CHECK},
    {"tests/models/tiny_cnn.onnx", JOB_RUN},
    {"tests/models/tiny_cnn.onnx", JOB_SIMPLIFY},
    {"tests/models/tiny_cnn.onnx", JOB_GRAD},
    {"tests/models/tiny_cnn.onnx", JOB_JACOBIAN},
    {"tests/models/tiny_cnn.onnx", JOB_TRAIN},
    {"tests/models/control_flow.onnx", JOB_SAVE},
    {"tests/models/control_flow.onnx", JOB_CHECK},
    {"tests/models/control_flow.onnx", JOB_RUN_PLAIN},
    {"tests/models/control_flow.onnx", JOB_GRAD},
    {"tests/models/hybrid.onnx", JOB_RUN},
    {"models/pipelines/text_tfidf.onnx", JOB_RUN},
    {"models/pipelines/linear_classifier.onnx", JOB_RUN},
};

typedef struct model_job {
    const pl_buffer *file;
    job job;
} model_job;

static plait_status do_job(plait_context *context, const void *argument, plait_error *error) {
    const model_job *task = argument;
    return exercise_model(context, task->file->data, task->file->size, task->job, 0, error);
}

START_TEST(jobs_survive) {
    ck_assert_int_eq(chdir(PLAIT_SOURCE_DIR), 0);
    pl_buffer *file = pl_file_read(test_env, scenarios[_i].model);
    ck_assert_ptr_nonnull(file);
    /* The time is quadratic in the allocations, and the verifier makes most of them. One kind of
     * job is enough to fail each of its own. */
    if (scenarios[_i].job != JOB_CHECK) unsetenv("PLAIT_VERIFY");
    fail_each_allocation(do_job, &(model_job){file, scenarios[_i].job});
    pl_buffer_release(file);
}

static plait_status copy_with_external_data(plait_context *context, const void *argument,
                                            plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_model *model, *again = NULL;
    if (!pl_onnx_load(&env, argument, &model) && !pl_onnx_save_split(&env, model, "copy.onnx", 0))
        pl_onnx_load(&env, "copy.onnx", &again);
    pl_model_release(model);
    pl_model_release(again);
    return pl_env_finish(&env, error);
}

START_TEST(files_survive) {
    enter_scratch_folder();
    fail_each_allocation(copy_with_external_data, PLAIT_SOURCE_DIR "/tests/models/tiny_cnn.onnx");
    leave_scratch_folder();
}

/* Parses the copy with its data from a folder, and loads it with its weights replaced. */
static plait_status parse_with_sources(plait_context *context, const void *argument,
                                       plait_error *error) {
    const pl_buffer *file = argument;
    plait_model *model = NULL, *opened = NULL, *again = NULL;
    plait_value *weights = NULL;
    plait_load_options options;
    plait_load_options_init(&options, sizeof options);
    options.data_folder = ".";
    bool failed =
        plait_model_parse_with(context, file->data, file->size, &options, &model, error) ||
        plait_model_open_weights(model, NULL, 0, &opened, &weights, error);
    options.initializers = weights;
    failed = failed || plait_model_load_with(context, "copy.onnx", &options, &again, error);
    ck_assert(failed || !plait_model_warning(again, 0));
    plait_value_release(weights);
    plait_model_release(again);
    plait_model_release(opened);
    plait_model_release(model);
    return failed ? error->status : PLAIT_OK;
}

START_TEST(other_sources_of_weights_survive) {
    enter_scratch_folder();
    ck_assert_ok(copy_with_external_data(NULL, PLAIT_SOURCE_DIR "/tests/models/tiny_cnn.onnx",
                                         &test_env->error));
    pl_buffer *file = pl_file_read(test_env, "copy.onnx");
    fail_each_allocation(parse_with_sources, file);
    pl_buffer_release(file);
    leave_scratch_folder();
}

/* Gives `*value` to `container` under a name. */
static plait_status put(plait_context *context, plait_value *container, const char *name,
                        plait_value **value, plait_error *error) {
    plait_value *item = *value;
    *value = NULL;
    return plait_dict_set(context, container, plait_text_key(name), item, error);
}

static plait_status use_nested_values(plait_context *context, const void *argument,
                                      plait_error *error) {
    plait_value *v[8] = {NULL};
    bool failed = plait_value_parse(context, "{\"a\": [[1.5, 2], [3, 4]], \"b\": {\"c\": [5, 6]}}",
                                    NULL, &v[0], error) ||
                  plait_value_new_like(context, v[0], &v[1], error) ||
                  plait_value_add(context, v[1], v[0], error) ||
                  plait_value_cast(context, v[1], PLAIT_FLOAT16, &v[2], error) ||
                  plait_value_parse(context, "[\"one\", \"two\"]", NULL, &v[3], error) ||
                  put(context, v[0], "d", &v[3], error) ||
                  plait_value_copy(context, v[2], v[0], error) ||
                  plait_value_index(context, v[2], 0, (int64_t[]){1, 0}, 2, &v[4], error) ||
                  plait_value_sub(context, v[4], 0, 1, &v[5], error) ||
                  plait_value_join(context, (const plait_value *[]){v[0], v[2], v[4], v[5], v[5]},
                                   5, 0, &v[6], error) ||
                  plait_value_size(context, v[6], -1, &v[7], error);
    for (int i = 0; i < PL_COUNT(v); i++)
        plait_value_release(v[i]);
    return failed ? error->status : PLAIT_OK;
}

START_TEST(nested_values_survive) {
    fail_each_allocation(use_nested_values, NULL);
}

static const struct value_file {
    const char *name, *json;
} value_files[] = {
    {"v.npz", "{\"a\": [1, 2], \"b\": [\"text\"]}"},
    {"v.json", "{\"a\": [[1], [2, NaN]]}"},
    {"v.npy", "[\"some\", \"text\"]"},
    {"v.csv", "[[1.5, 2], [3, 4]]"},
};

static plait_status write_and_read(plait_context *context, const void *argument,
                                   plait_error *error) {
    const struct value_file *file = argument;
    plait_value *value, *again = NULL;
    bool failed = plait_value_parse(context, file->json, NULL, &value, error) ||
                  plait_value_write(context, value, file->name, error) ||
                  plait_value_read(context, file->name, NULL, &again, error);
    ck_assert(failed || plait_value_equal(value, again, NULL, NULL));
    plait_value_release(value);
    plait_value_release(again);
    return failed ? error->status : PLAIT_OK;
}

START_TEST(value_files_survive) {
    enter_scratch_folder();
    fail_each_allocation(write_and_read, &value_files[_i]);
    ck_assert_int_eq(leave_scratch_folder(), 1);
}

static plait_status build_and_inspect(plait_context *context, const void *argument,
                                      plait_error *error) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "batch, 2");
    plait_builder_constant(b, "w", PLAIT_FLOAT32, 2, (int64_t[]){2, 1}, (float[]){1, 2});
    plait_builder_node(b, "Gemm", PLAIT_NAMES("x", "w"), PLAIT_NAMES("y"));
    plait_builder_set_float(b, "alpha", 2);
    plait_builder_output(b, "y");
    plait_model *model;
    plait_value *inputs = NULL;
    char *summary = NULL;
    bool failed = plait_builder_finish(b, &model, error) ||
                  plait_model_summarize(model, NULL, &summary, error) ||
                  plait_value_create(context, PLAIT_DICT, &inputs, error) ||
                  plait_model_invent_inputs(model, NULL, inputs, error);
    plait_free(summary);
    plait_value_release(inputs);
    plait_model_release(model);
    return failed ? error->status : PLAIT_OK;
}

START_TEST(building_survives) {
    fail_each_allocation(build_and_inspect, NULL);
}

/* Its gradient recomputes, makes the scores in blocks, and reads the head's weights both ways. */
static plait_status build_language_head(plait_context *context, plait_model **out_model,
                                        plait_error *error) {
    static const float head[64][2048];
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "n, 64, 16384");
    plait_builder_input(b, "t", PLAIT_INT64, "n");
    plait_builder_constant(b, "w", PLAIT_FLOAT32, 2, (int64_t[]){64, 2048}, head);
    plait_builder_node(b, "Abs", PLAIT_NAMES("x"), PLAIT_NAMES("size"));
    plait_builder_node(b, "GlobalLpPool", PLAIT_NAMES("size"), PLAIT_NAMES("pooled"));
    plait_builder_node(b, "Flatten", PLAIT_NAMES("pooled"), PLAIT_NAMES("h"));
    plait_builder_node(b, "MatMul", PLAIT_NAMES("h", "w"), PLAIT_NAMES("scores"));
    plait_builder_node(b, "SoftmaxCrossEntropyLoss", PLAIT_NAMES("scores", "t"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    return plait_builder_finish(b, out_model, error);
}

static plait_status differentiate_head(plait_context *context, const void *inputs,
                                       plait_error *error) {
    plait_model *model;
    plait_value *gradients = NULL;
    plait_grad_options options = {sizeof options, .threads = 1};
    bool failed = build_language_head(context, &model, error) ||
                  plait_model_gradients(model, &options, inputs, &gradients, error);
    plait_value_release(gradients);
    plait_model_release(model);
    return failed ? error->status : PLAIT_OK;
}

START_TEST(a_lean_gradient_survives) {
    plait_model *model;
    plait_value *inputs;
    ck_assert_ok(build_language_head(NULL, &model, &test_env->error));
    ck_assert_ok(plait_value_create(NULL, PLAIT_DICT, &inputs, &test_env->error));
    ck_assert_ok(plait_model_invent_inputs(model, NULL, inputs, &test_env->error));
    fail_each_allocation(differentiate_head, inputs);
    plait_value_release(inputs);
    plait_model_release(model);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, nested_values_survive);
    tcase_add_loop_test(tests, value_files_survive, 0, PL_COUNT(value_files));
    tcase_add_test(tests, building_survives);
    tcase_add_test(tests, a_lean_gradient_survives);
    tcase_add_loop_test(tests, jobs_survive, 0, PL_COUNT(scenarios));
    tcase_add_test(tests, files_survive);
    tcase_add_test(tests, other_sources_of_weights_survive);
}
