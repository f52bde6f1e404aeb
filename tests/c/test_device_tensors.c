/* Devices and their tensors through the public API, on OpenCL. */
#include "plait/plait.h"
#include "support/flaky.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

static plait_device *opencl(void) {
    plait_device *device;
    ck_assert_ok(plait_device_open("opencl", &device, ERROR));
    return device;
}

static plait_value *matrix_on(plait_device *device, int64_t rows, int64_t columns,
                              const float *data) {
    plait_value *value;
    ck_assert_ok(plait_tensor_create_on(CONTEXT, device, PLAIT_FLOAT32, 2,
                                        (int64_t[]){rows, columns}, data, &value, ERROR));
    return value;
}

static plait_value *columns_of(const plait_value *matrix, int64_t begin, int64_t end) {
    plait_value *view;
    ck_assert_ok(plait_tensor_slice(CONTEXT, matrix, 1, begin, end, &view, ERROR));
    return view;
}

static void expect_elements(const plait_value *value, const float *expected, size_t count) {
    plait_value *copy;
    ck_assert_ok(plait_value_copy_to(CONTEXT, value, NULL, &copy, ERROR));
    ck_assert_int_eq(plait_tensor_count(copy), (int64_t)count);
    ck_assert_mem_eq(plait_tensor_data(copy), expected, count * sizeof *expected);
    plait_value_release(copy);
}

#define EXPECT(value, ...)                                                                         \
    expect_elements(value, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

static void release_all(plait_value *const *values) {
    for (; *values; values++)
        plait_value_release(*values);
}

#define RELEASE(...) release_all((plait_value *[]){__VA_ARGS__, NULL})

static plait_status build_negation(plait_context *context, plait_model **out_model,
                                   plait_error *error) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "rows, columns");
    plait_builder_node(b, "Neg", PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    return plait_builder_finish(b, out_model, error);
}

static plait_session *negation_on(const char *device) {
    plait_model *model;
    plait_session *session;
    plait_session_options options = {sizeof options, .device = device};
    ck_assert_ok(build_negation(CONTEXT, &model, ERROR));
    ck_assert_ok(plait_session_create(model, &options, &session, ERROR));
    plait_model_release(model);
    return session;
}

static plait_status run_into(plait_session *session, const plait_value *x, plait_output_mode mode,
                             plait_value *y) {
    return plait_session_run_into(session, &x, NULL, &(plait_output){mode, y}, ERROR);
}

START_TEST(a_device_is_described) {
    plait_device *device = opencl(), *again;
    ck_assert_ok(plait_device_open("opencl:0", &again, ERROR));
    ck_assert_ptr_eq(again, device);
    ck_assert_str_eq(plait_device_name(device), "opencl:0");
    plait_device_facts facts = {.compute_units = -1};
    plait_device_describe(device, &facts, offsetof(plait_device_facts, compute_units));
    ck_assert(*facts.model && facts.memory > 0 && facts.compute_units == -1);
    ck_assert_ok(plait_device_open("cpu", &again, ERROR));
    ck_assert_ptr_null(again);
    plait_device_open("opencl:63", &again, ERROR);
    expect_error(PLAIT_DEVICE_ERROR, "opencl:63 is not available");
    plait_driver_count_devices(-1, &(int){0}, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "no driver number -1");
}

START_TEST(elements_cross_in_any_layout) {
    plait_value *there = matrix_on(opencl(), 2, 3, (float[]){1, 2, 3, 4, 5, 6});
    plait_value *here = matrix_on(NULL, 2, 3, NULL), *zeros = matrix_on(opencl(), 1, 2, NULL);
    plait_value *left = columns_of(there, 0, 2), *right = columns_of(there, 1, 3);
    plait_value *part = columns_of(here, 1, 3), *flat;
    EXPECT(zeros, 0, 0);
    ck_assert_ok(plait_tensor_reshape(CONTEXT, right, 1, (int64_t[]){4}, &flat, ERROR));
    ck_assert_ptr_eq(plait_tensor_device(flat), opencl());
    EXPECT(flat, 2, 3, 5, 6);
    ck_assert_ok(plait_tensor_transfer(CONTEXT, part, left, ERROR));
    EXPECT(here, 0, 1, 2, 0, 4, 5);
    ck_assert_ok(plait_tensor_transfer(CONTEXT, right, left, ERROR));
    EXPECT(there, 1, 1, 2, 4, 4, 5);
    ck_assert_ok(plait_tensor_transfer(CONTEXT, left, part, ERROR));
    EXPECT(there, 1, 2, 2, 4, 5, 5);
    plait_tensor_transfer(CONTEXT, left, here, ERROR);
    expect_error(PLAIT_INVALID_DATA, "cannot copy float32[2, 3] into float32[2, 2]");
    plait_tensor_slice(CONTEXT, there, 1, 2, 4, &(plait_value *){NULL}, ERROR);
    expect_error(PLAIT_INVALID_DATA, "no positions from 2 to 4 on axis 1");
    RELEASE(there, here, zeros, left, right, part, flat);
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

START_TEST(adopted_memory_is_released_once) {
    plait_value *owner = matrix_on(opencl(), 1, 4, (float[]){1, 2, 3, 4}), *reversed, *refused;
    plait_device_address last = plait_tensor_address(owner);
    last.offset += 3 * sizeof(float);
    int calls = 0;
    ck_assert_ok(plait_tensor_adopt_on(CONTEXT, opencl(), PLAIT_FLOAT32, 1, (int64_t[]){3},
                                       (int64_t[]){-1}, last, count_call, &calls, &reversed,
                                       ERROR));
    ck_assert_uint_eq(plait_tensor_address(reversed).offset, last.offset);
    EXPECT(reversed, 4, 3, 2);
    ck_assert_int_eq(calls, 0);
    plait_value_release(reversed);
    ck_assert_int_eq(calls, 1);
    plait_tensor_adopt_on(CONTEXT, opencl(), PLAIT_FLOAT64, 0, NULL, NULL, last, count_call, &calls,
                          &refused, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "must start at a multiple of its element's size");
    ck_assert(calls == 2 && !refused);
    plait_value_release(owner);
}

START_TEST(a_session_takes_and_leaves_tensors_on_its_device) {
    plait_session *session = negation_on("opencl");
    plait_value *x = matrix_on(opencl(), 1, 2, (float[]){1, -2}), *y;
    plait_value *wide = matrix_on(opencl(), 1, 3, NULL), *tail = columns_of(wide, 1, 3);
    ck_assert_ptr_eq(plait_session_device(session), opencl());
    plait_run_options options = {sizeof options, .stays_on_device = (bool[]){true}};
    ck_assert_ok(plait_session_run(session, (const plait_value *[]){x}, &options, &y, ERROR));
    ck_assert_int_eq(plait_value_kind(y), PLAIT_DEVICE_TENSOR);
    ck_assert_ok(run_into(session, y, PLAIT_OUTPUT_BIND, tail));
    ck_assert_ok(run_into(session, x, PLAIT_OUTPUT_BIND, x));
    run_into(session, x, PLAIT_OUTPUT_BIND, wide);
    expect_error(PLAIT_INVALID_DATA, "it is float32[1, 2], but its destination is float32[1, 3]");
    run_into(session, x, PLAIT_OUTPUT_ADD, tail);
    expect_error(PLAIT_INVALID_ARGUMENT, "on a device, it can only be bound or grow");
    plait_session_release(session);
    EXPECT(y, -1, 2);
    EXPECT(wide, 0, 1, -2);
    EXPECT(x, -1, 2);
    RELEASE(x, y, wide, tail);
}

START_TEST(a_cache_grows_where_it_lies) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "past", PLAIT_FLOAT32, "2, filled");
    plait_builder_input(b, "x", PLAIT_FLOAT32, "2, 1");
    plait_builder_node(b, "Concat", PLAIT_NAMES("past", "x"), PLAIT_NAMES("present"));
    plait_builder_set_int(b, "axis", 1);
    plait_builder_output(b, "present");
    plait_model *model;
    plait_session *session;
    plait_session_options options = {sizeof options, .device = "opencl"};
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    ck_assert_ok(plait_session_create(model, &options, &session, ERROR));
    plait_value *cache = matrix_on(opencl(), 2, 3, (float[]){1, 0, 0, 2, 0, 0});
    plait_value *past = columns_of(cache, 0, 1), *present = columns_of(cache, 0, 2);
    plait_value *x = matrix_on(opencl(), 2, 1, (float[]){3, 4});
    int64_t kernels = plait_device_count(opencl(), PLAIT_COUNT_KERNELS);
    ck_assert_ok(plait_session_run_into(session, (const plait_value *[]){past, x}, NULL,
                                        &(plait_output){PLAIT_OUTPUT_GROW, present}, ERROR));
    ck_assert_int_eq(plait_device_count(opencl(), PLAIT_COUNT_KERNELS), kernels + 1);
    EXPECT(cache, 1, 3, 0, 2, 4, 0);
    RELEASE(cache, past, present, x);
    plait_session_release(session);
    plait_model_release(model);
}

#define REFUSES(call) ((call), expect_error(PLAIT_INVALID_ARGUMENT, "is needed on the host"))

static plait_value *named_x(plait_value *item) {
    plait_value *dict;
    ck_assert_ok(plait_value_create(CONTEXT, PLAIT_DICT, &dict, ERROR));
    ck_assert_ok(plait_dict_set(CONTEXT, dict, plait_text_key("x"), item, ERROR));
    return dict;
}

START_TEST(no_function_of_values_reads_a_device) {
    plait_value *there = named_x(matrix_on(opencl(), 1, 1, (float[]){1})), *out;
    plait_value *here = named_x(matrix_on(NULL, 1, 1, NULL)), *tensor = plait_value_item(there, 0);
    ck_assert(!plait_tensor_data(tensor) && !plait_tensor_at(tensor, 0));
    ck_assert(isnan(plait_tensor_number(tensor, 0)) && plait_tensor_rank(tensor) == 2);
    for (int turn = 0; turn < 2; turn++) {
        plait_value *a = turn ? here : there, *b = turn ? there : here;
        REFUSES(plait_value_resize_as(CONTEXT, a, b, ERROR));
        REFUSES(plait_value_copy(CONTEXT, a, b, ERROR));
        REFUSES(plait_value_add(CONTEXT, a, b, ERROR));
        REFUSES(plait_value_equal(a, b, NULL, ERROR));
        REFUSES(plait_value_join(CONTEXT, (const plait_value *[]){a, b}, 2, 0, &out, ERROR));
    }
    REFUSES(plait_value_fill(CONTEXT, there, 0, ERROR));
    REFUSES(plait_value_normal(CONTEXT, there, 0, ERROR));
    REFUSES(plait_value_cast(CONTEXT, there, PLAIT_INT8, &out, ERROR));
    REFUSES(plait_value_sum(there, &(double){0}, ERROR));
    REFUSES(plait_value_index(CONTEXT, there, 0, (int64_t[]){0}, 1, &out, ERROR));
    REFUSES(plait_value_sub(CONTEXT, there, 0, 1, &out, ERROR));
    REFUSES(plait_value_write(CONTEXT, there, "never.npz", ERROR));
    REFUSES(plait_dataset_of_arrays(CONTEXT, there, &(plait_dataset *){NULL}, ERROR));
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_node(b, "Constant", NULL, PLAIT_NAMES("c"));
    plait_builder_set_tensor(b, "value", tensor);
    REFUSES(plait_builder_finish(b, &(plait_model *){NULL}, ERROR));
    RELEASE(there, here);
}

START_TEST(no_job_on_a_model_reads_a_device) {
    plait_session *session = negation_on("cpu");
    const plait_model *model = plait_session_model(session);
    plait_value *there = named_x(matrix_on(opencl(), 1, 1, (float[]){1})), *out;
    plait_value *here = matrix_on(NULL, 1, 1, NULL);
    plait_contract contract = {sizeof contract, .known_inputs = there};
    plait_trainer_options training;
    plait_trainer_options_init(&training, sizeof training, PLAIT_ADAMW);
    REFUSES(plait_model_compare(model, NULL, there, NULL, NULL, NULL, ERROR));
    REFUSES(plait_model_verify_grad(model, NULL, there, &(char *){NULL}, ERROR));
    REFUSES(plait_model_invent_inputs(model, NULL, there, ERROR));
    REFUSES(plait_model_with_weights(model, there, &(plait_model *){NULL}, ERROR));
    REFUSES(plait_model_check_contract(model, NULL, &contract, &(plait_report *){NULL}, ERROR));
    REFUSES(plait_trainer_create(model, &training, there, &(plait_trainer *){NULL}, ERROR));
    REFUSES(run_into(session, here, PLAIT_OUTPUT_WRITE, there));
    plait_session_run_named(session, there, NULL, &out, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "it is on opencl:0, but the session runs on the CPU");
    plait_model_gradients(model, NULL, there, &out, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "it is on opencl:0, but the session runs on the CPU");
    run_into(session, here, PLAIT_OUTPUT_BIND, plait_value_item(there, 0));
    expect_error(PLAIT_INVALID_ARGUMENT, "it is on opencl:0, but the session runs on the CPU");
    RELEASE(there, here);
    plait_session_release(session);
}

/* Negates from the host to the device, and from there back to the host. */
static plait_status negate_twice(plait_context *context, plait_error *error) {
    static const float data[] = {1, 2, 3, 4};
    plait_session_options options = {sizeof options, 1, .device = "opencl"};
    plait_run_options staying = {sizeof staying, .stays_on_device = (bool[]){true}};
    plait_model *model = NULL;
    plait_session *session = NULL;
    plait_value *v[5] = {NULL};
    bool failed =
        build_negation(context, &model, error) ||
        plait_session_create(model, &options, &session, error) ||
        plait_tensor_create(context, PLAIT_FLOAT32, 2, (int64_t[]){2, 2}, data, &v[0], error) ||
        plait_session_run(session, (const plait_value *[]){v[0]}, &staying, &v[1], error) ||
        plait_tensor_slice(context, v[1], 1, 1, 2, &v[2], error) ||
        plait_value_copy_to(context, v[2], opencl(), &v[3], error) ||
        plait_session_run(session, (const plait_value *[]){v[3]}, NULL, &v[4], error);
    if (!failed) EXPECT(v[4], 2, 4);
    plait_session_release(session);
    plait_model_release(model);
    for (size_t i = 0; i < sizeof v / sizeof *v; i++)
        plait_value_release(v[i]);
    return failed ? error->status : PLAIT_OK;
}

START_TEST(each_allocation_may_fail) {
    unsetenv("PLAIT_VERIFY");
    bool has_failed = true;
    for (long failing = 1; has_failed; failing++) {
        flaky heap = {.countdown = failing};
        plait_context *context = NULL;
        plait_error error = {0};
        plait_status status = flaky_context(&heap, &context, &error);
        if (status == PLAIT_OK) status = negate_twice(context, &error);
        plait_context_release(context);
        ck_assert_msg(heap.live == 0, "failing allocation %ld leaks", failing);
        has_failed = heap.made >= failing;
        ck_assert_msg(status == PLAIT_OK || (has_failed && status == PLAIT_OUT_OF_MEMORY),
                      "allocation %ld: %s", failing, error.message);
    }
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, a_device_is_described);
    tcase_add_test(tests, elements_cross_in_any_layout);
    tcase_add_test(tests, adopted_memory_is_released_once);
    tcase_add_test(tests, a_session_takes_and_leaves_tensors_on_its_device);
    tcase_add_test(tests, a_cache_grows_where_it_lies);
    tcase_add_test(tests, no_function_of_values_reads_a_device);
    tcase_add_test(tests, no_job_on_a_model_reads_a_device);
    tcase_add_test(tests, each_allocation_may_fail);
}
