/* Attributes and imports through the public API: set by a builder, and read by an operator. */
#include "plait/plait.h"
#include "support/suite.h"

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

/* Makes "y" the output, and gives the model as it is after being saved and loaded. */
static plait_model *finish(plait_builder *b) {
    plait_builder_output(b, "y");
    plait_model *built, *loaded;
    void *bytes;
    size_t size;
    ck_assert_ok(plait_builder_finish(b, &built, ERROR));
    ck_assert_ok(plait_model_serialize(built, &bytes, &size, ERROR));
    ck_assert_ok(plait_model_parse(CONTEXT, bytes, size, &loaded, ERROR));
    plait_free(bytes);
    plait_model_release(built);
    return loaded;
}

/* Runs a model of at most one input, and releases both. */
static plait_value *run_once(plait_model *model, plait_value *input) {
    plait_session *session;
    plait_value *output;
    ck_assert_ok(plait_session_create(model, NULL, &session, ERROR));
    ck_assert_ok(plait_session_run(session, (const plait_value *[]){input}, NULL, &output, ERROR));
    plait_session_release(session);
    plait_model_release(model);
    plait_value_release(input);
    return output;
}

static plait_value *matrix_over(float *data, const int64_t *strides) {
    plait_value *value;
    ck_assert_ok(plait_tensor_wrap(CONTEXT, PLAIT_FLOAT32, 2, (int64_t[]){2, 3}, strides, data,
                                   &value, ERROR));
    return value;
}

static plait_builder *start_constant(void) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_node(b, "Constant", NULL, PLAIT_NAMES("y"));
    return b;
}

static void expect_floats(plait_value *value, const float *wanted, int64_t count) {
    ck_assert_int_eq(plait_tensor_dtype(value), PLAIT_FLOAT32);
    ck_assert_int_eq(plait_tensor_count(value), count);
    ck_assert_mem_eq(plait_tensor_data(value), wanted, (size_t)count * sizeof *wanted);
    plait_value_release(value);
}

START_TEST(floats_are_copied) {
    float floats[] = {1.5f, -2};
    plait_builder *b = start_constant();
    plait_builder_set_floats(b, "value_floats", floats, 2);
    floats[0] = 0;
    expect_floats(run_once(finish(b), NULL), (float[]){1.5f, -2}, 2);
}

START_TEST(strings_are_copied_with_their_sizes) {
    char text[] = "a\0bc";
    plait_builder *b = start_constant();
    plait_builder_set_strings(b, "value_strings", (plait_string[]){{text, 3}, {text, 0}}, 2);
    text[0] = 'z';
    plait_value *y = run_once(finish(b), NULL);
    const plait_string *strings = plait_tensor_data(y);
    ck_assert(plait_tensor_count(y) == 2 && strings[0].size == 3 && strings[1].size == 0);
    ck_assert_mem_eq(strings[0].data, "a\0b", 3);
    plait_value_release(y);
}

START_TEST(a_strided_tensor_is_copied) {
    float elements[] = {1, 2, 3, 4, 5, 6};
    plait_value *transposed = matrix_over(elements, (int64_t[]){1, 2});
    ck_assert_mem_eq(plait_tensor_strides(transposed), ((int64_t[]){1, 2}), 2 * sizeof(int64_t));
    plait_builder *b = start_constant();
    plait_builder_set_tensor(b, "value", transposed);
    plait_value_release(transposed);
    elements[0] = 0;
    plait_value *y = run_once(finish(b), NULL);
    ck_assert_mem_eq(plait_tensor_strides(y), ((int64_t[]){3, 1}), 2 * sizeof(int64_t));
    expect_floats(y, (float[]){1, 3, 5, 2, 4, 6}, 6);
}

static void expect_refusal(plait_builder *b, plait_status status, const char *words) {
    plait_model *model;
    plait_builder_output(b, "y");
    plait_builder_finish(b, &model, ERROR);
    expect_error(status, words);
}

START_TEST(a_list_is_not_taken_for_a_tensor) {
    plait_value *list;
    ck_assert_ok(plait_value_create(CONTEXT, PLAIT_LIST, &list, ERROR));
    plait_builder *b = start_constant();
    plait_builder_set_tensor(b, "value", list);
    plait_value_release(list);
    expect_refusal(b, PLAIT_INVALID_ARGUMENT, "attribute 'value' is not a tensor");
}

/* Version 1 of LabelEncoder has `classes_strings`, which the later ones lack. */
static plait_builder *first_label_encoder(int version) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_import(b, "ai.onnx.ml", version);
    plait_builder_constant(b, "x", PLAIT_STRING, 1, (int64_t[]){1}, &(plait_string){"dog", 3});
    plait_builder_node(b, "ai.onnx.ml:LabelEncoder", PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_set_strings(b, "classes_strings", (plait_string[]){{"cat", 3}, {"dog", 3}}, 2);
    return b;
}

START_TEST(an_import_gives_nodes_their_meaning) {
    plait_value *y = run_once(finish(first_label_encoder(1)), NULL);
    ck_assert_double_eq(plait_tensor_number(y, 0), 1);
    plait_value_release(y);
    expect_refusal(first_label_encoder(2), PLAIT_INVALID_MODEL, "classes_strings");
    expect_refusal(first_label_encoder(0), PLAIT_INVALID_ARGUMENT, "there is no opset 0");
}

/* An operator that gives a vector of ones, with an element for each axis of its input. */

static void infer_axes(void *user, const plait_node *node, plait_shapes *shapes) {
    plait_shapes_output(shapes, 0, PLAIT_FLOAT32, 1, &(plait_size){plait_shapes_rank(shapes, 0)});
}

static void expect_attributes(const plait_node *node) {
    size_t count;
    ck_assert_int_eq(plait_node_int(node, "int", 7), INT64_MIN);
    ck_assert_str_eq(plait_node_string(node, "string", "fallback"), "text");
    ck_assert_mem_eq(plait_node_ints(node, "ints", &count), ((int64_t[]){4, -5, 6}),
                     3 * sizeof(int64_t));
    ck_assert_uint_eq(count, 3);
    ck_assert_mem_eq(plait_node_floats(node, "floats", &count), ((float[]){0.5f, 8}),
                     2 * sizeof(float));
    ck_assert_uint_eq(count, 2);
}

/* The node has no attribute of this name, or none of the kinds that are asked for. */
static void expect_fallbacks(const plait_node *node, const char *name) {
    size_t ints = 1, floats = 1;
    ck_assert_int_eq(plait_node_int(node, name, 7), 7);
    ck_assert_str_eq(plait_node_string(node, name, "fallback"), "fallback");
    plait_node_ints(node, name, &ints);
    plait_node_floats(node, name, &floats);
    ck_assert(ints == 0 && floats == 0);
}

static const char *run_axes(void *user, const plait_node *node, const plait_value *const *inputs,
                            plait_value *const *outputs) {
    expect_attributes(node);
    expect_fallbacks(node, "absent");
    expect_fallbacks(node, "float");
    for (int64_t i = 0; i < plait_tensor_count(outputs[0]); i++)
        ((float *)plait_tensor_data(outputs[0]))[i] = 1;
    return NULL;
}

START_TEST(a_user_operator_reads_its_attributes_and_the_rank) {
    const char *const shapes[] = {"rows, 3", NULL};
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, shapes[_i]);
    plait_builder_node(b, "test:Axes", PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_set_int(b, "int", INT64_MIN);
    plait_builder_set_float(b, "float", 1);
    plait_builder_set_string(b, "string", "text");
    plait_builder_set_ints(b, "ints", (int64_t[]){4, -5, 6}, 3);
    plait_builder_set_floats(b, "floats", (float[]){0.5f, 8}, 2);
    plait_model *bare = finish(b), *model;
    plait_operator axes = {sizeof axes, "test", "Axes", 1, 1, .infer = infer_axes, .run = run_axes};
    ck_assert_ok(plait_model_add_operator(bare, &axes, &model, ERROR));
    plait_model_release(bare);
    expect_floats(run_once(model, matrix_over((float[6]){0}, NULL)), (float[]){1, 1}, 2);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, floats_are_copied);
    tcase_add_test(tests, strings_are_copied_with_their_sizes);
    tcase_add_test(tests, a_strided_tensor_is_copied);
    tcase_add_test(tests, a_list_is_not_taken_for_a_tensor);
    tcase_add_test(tests, an_import_gives_nodes_their_meaning);
    tcase_add_loop_test(tests, a_user_operator_reads_its_attributes_and_the_rank, 0, 2);
}
