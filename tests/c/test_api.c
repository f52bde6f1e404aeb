/* Building, running and extending models through the public API. */
#include "plait/plait.h"
#include "support/suite.h"

#include <string.h>

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

static plait_model *finish(plait_builder *b) {
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    return model;
}

static plait_session *compile(plait_model *model) {
    plait_session *session;
    ck_assert_ok(plait_session_create(model, NULL, &session, ERROR));
    plait_model_release(model);
    return session;
}

static plait_value *wrap(float *data, int64_t count, int64_t stride) {
    plait_value *value;
    ck_assert_ok(
        plait_tensor_wrap(CONTEXT, PLAIT_FLOAT32, 1, &count, &stride, data, &value, ERROR));
    return value;
}

static plait_builder *start(void) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "n");
    return b;
}

/* x -> (-x, x * x, x + x) */
static plait_session *three_outputs(void) {
    plait_builder *b = start();
    plait_builder_node(b, "Neg", PLAIT_NAMES("x"), PLAIT_NAMES("negative"));
    plait_builder_node(b, "Mul", PLAIT_NAMES("x", "x"), PLAIT_NAMES("square"));
    plait_builder_node(b, "Add", PLAIT_NAMES("x", "x"), PLAIT_NAMES("twice"));
    plait_builder_output(b, "negative");
    plait_builder_output(b, "square");
    plait_builder_output(b, "twice");
    return compile(finish(b));
}

START_TEST(outputs_are_written_added_or_skipped) {
    plait_session *session = three_outputs();
    float x[] = {1, 2, 3}, written[] = {0, 9, 0, 9, 0}, sums[] = {10, 20, 30};
    plait_value *reversed = wrap(x + 2, 3, -1);
    plait_output outputs[] = {{PLAIT_OUTPUT_WRITE, wrap(written, 3, 2)},
                              {PLAIT_OUTPUT_ADD, wrap(sums, 3, 1)},
                              {PLAIT_OUTPUT_SKIP}};
    for (int i = 0; i < 2; i++)
        ck_assert_ok(plait_session_run_into(session, (const plait_value *[]){reversed}, NULL,
                                            outputs, ERROR));
    ck_assert_mem_eq(written, ((float[]){-3, 9, -2, 9, -1}), sizeof written);
    ck_assert_mem_eq(sums, ((float[]){28, 28, 32}), sizeof sums);
    ck_assert_ptr_null(outputs[2].value);
    plait_value_release(reversed);
    plait_value_release(outputs[0].value);
    plait_value_release(outputs[1].value);
    plait_session_release(session);
}

/* Notes what the cache's last element is while the run is still under way. */
static void peek(void *user, const plait_step *step) {
    float *cache = user;
    cache[0] = cache[7];
}

START_TEST(a_cache_grows_where_it_lies) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "past", PLAIT_FLOAT32, "2, n");
    plait_builder_input(b, "new", PLAIT_FLOAT32, "2, 1");
    plait_builder_node(b, "Concat", PLAIT_NAMES("past", "new"), PLAIT_NAMES("present"));
    plait_builder_set_int(b, "axis", 1);
    plait_builder_node(b, "Neg", PLAIT_NAMES("present"), PLAIT_NAMES("negative"));
    plait_builder_output(b, "present");
    plait_builder_output(b, "negative");
    plait_session *session = compile(finish(b));
    float cache[8] = {0}, token[] = {0, 10};
    plait_run_options options = {sizeof options, .observe = peek, .observe_user = cache};
    for (int64_t n = 0; n < 3; n++, token[0]++, token[1]++) {
        plait_value *views[3];
        for (int i = 0; i < 3; i++)
            ck_assert_ok(plait_tensor_wrap(
                CONTEXT, PLAIT_FLOAT32, 2, (int64_t[]){2, i < 2 ? n + i : 1},
                i < 2 ? (int64_t[]){4, 1} : NULL, i < 2 ? cache + 1 : token, &views[i], ERROR));
        plait_output outputs[] = {{PLAIT_OUTPUT_GROW, views[1]}, {PLAIT_OUTPUT_NEW}};
        ck_assert_ok(plait_session_run_into(session, (const plait_value *[]){views[0], views[2]},
                                            &options, outputs, ERROR));
        ck_assert(plait_tensor_number(outputs[1].value, n + 1) == -10);
        plait_value_release(outputs[1].value);
        for (int i = 0; i < 3; i++)
            plait_value_release(views[i]);
    }
    ck_assert_mem_eq(cache, ((float[]){12, 0, 1, 2, 0, 10, 11, 12}), sizeof cache);
    plait_session_release(session);
}

START_TEST(one_bad_destination_leaves_all_unchanged) {
    plait_session *session = three_outputs();
    float x[] = {1, 2}, too_short[] = {5};
    plait_value *input = wrap(x, 2, 1);
    plait_output outputs[] = {
        {PLAIT_OUTPUT_WRITE, input}, {PLAIT_OUTPUT_NEW}, {PLAIT_OUTPUT_ADD, wrap(too_short, 1, 1)}};
    plait_session_run_into(session, (const plait_value *[]){input}, NULL, outputs, ERROR);
    expect_error(PLAIT_INVALID_DATA, "output 'twice': the shapes differ");
    ck_assert_float_eq(x[0], 1);
    ck_assert_ptr_null(outputs[1].value);
    plait_value_release(input);
    plait_value_release(outputs[2].value);
    plait_session_release(session);
}

START_TEST(options_may_be_older_or_newer) {
    plait_builder *b = start();
    plait_builder_output(b, "x");
    plait_model *model = finish(b);
    plait_session *session;
    plait_session_options older = {offsetof(plait_session_options, threads), .threads = -1};
    ck_assert_ok(plait_session_create(model, &older, &session, ERROR));
    plait_session_release(session);

    struct {
        plait_session_options known;
        int64_t unknown;
    } newer = {{sizeof newer}, 0};
    ck_assert_ok(plait_session_create(model, &newer.known, &session, ERROR));
    plait_session_release(session);
    newer.unknown = 1;
    plait_session_create(model, &newer.known, &session, ERROR);
    expect_error(PLAIT_UNSUPPORTED, "option");
    plait_session_create(model, &(plait_session_options){0}, &session, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "size");
    plait_model_release(model);
}

START_TEST(a_built_model_declares_its_outputs_and_survives_saving) {
    plait_builder *b = plait_builder_create(CONTEXT, 17);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "batch, 3, 4");
    plait_builder_node(b, "Transpose", PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_set_ints(b, "perm", (int64_t[]){2, 0, 1}, 3);
    plait_builder_output(b, "y");
    plait_model *built = finish(b), *loaded;
    void *bytes;
    size_t size;
    ck_assert_ok(plait_model_serialize(built, &bytes, &size, ERROR));
    ck_assert_ok(plait_model_parse(CONTEXT, bytes, size, &loaded, ERROR));
    const plait_type *type = plait_model_output_type(loaded, 0);
    ck_assert_int_eq(plait_type_size(type, 0), 4);
    ck_assert_str_eq(plait_type_size_name(type, 1), "batch");
    plait_free(bytes);
    plait_model_release(built);
    plait_model_release(loaded);
}

static void add_branch(plait_builder *b, const char *attribute, const char *op, const char *input) {
    plait_builder_begin_graph(b, attribute);
    plait_builder_node(b, op, PLAIT_NAMES(input), PLAIT_NAMES("result"));
    plait_builder_output(b, "result");
    plait_builder_end_graph(b);
}

static plait_builder *branching_on(const char *input) {
    plait_builder *b = start();
    plait_builder_constant(b, "no", PLAIT_BOOL, 0, NULL, &(bool){false});
    plait_builder_node(b, "If", PLAIT_NAMES("no"), PLAIT_NAMES("y"));
    add_branch(b, "then_branch", "Neg", input);
    add_branch(b, "else_branch", "Sqrt", input);
    plait_builder_output(b, "y");
    return b;
}

/* Runs a model of one input and one output, and releases it. */
static plait_value *run_once(plait_model *model, float *x, int64_t count) {
    plait_session *session = compile(model);
    plait_value *input = wrap(x, count, 1), *output;
    plait_session_run(session, (const plait_value *[]){input}, NULL, &output, ERROR);
    plait_value_release(input);
    plait_session_release(session);
    return output;
}

START_TEST(subgraphs_see_earlier_values) {
    plait_value *y = run_once(finish(branching_on("x")), (float[]){9}, 1);
    ck_assert_double_eq(plait_tensor_number(y, 0), 3);
    plait_value_release(y);
}

static void expect_refusal(plait_builder *b, plait_status status, const char *words) {
    plait_model *model;
    plait_builder_finish(b, &model, ERROR);
    expect_error(status, words);
    ck_assert_ptr_null(model);
}

START_TEST(the_builder_reports_its_first_mistake) {
    expect_refusal(branching_on("y"), PLAIT_INVALID_MODEL, "'y' is used before it is defined");
    expect_refusal(NULL, PLAIT_OUT_OF_MEMORY, "memory");
    plait_builder *b = start();
    plait_builder_node(b, "Neg", PLAIT_NAMES("x"), PLAIT_NAMES("x"));
    plait_builder_output(b, "missing");
    expect_refusal(b, PLAIT_INVALID_MODEL, "'x' is defined twice");
    b = start();
    plait_builder_input(b, "z", PLAIT_FLOAT32, "2,,3");
    expect_refusal(b, PLAIT_INVALID_ARGUMENT, "input 'z'");
    b = start();
    plait_builder_node(b, "Add", PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    expect_refusal(b, PLAIT_INVALID_MODEL, "Add");
}

/* An operator that multiplies neighbouring pairs: y[i] = factor * x[2i] * x[2i + 1]. */

static void infer_pairs(void *user, const plait_node *node, plait_shapes *shapes) {
    plait_size length = plait_shapes_size(shapes, 0, 0), two = {2};
    plait_shapes_require_equal(shapes, plait_shapes_compute(shapes, length, PLAIT_SIZE_MODULO, two),
                               (plait_size){0}, "the odd elements");
    plait_size half = plait_shapes_compute(shapes, length, PLAIT_SIZE_FLOOR_DIVIDE, two);
    plait_shapes_output(shapes, 0, PLAIT_FLOAT32, 1, &half);
}

static const char *run_pairs(void *user, const plait_node *node, const plait_value *const *inputs,
                             plait_value *const *outputs) {
    const float *x = plait_tensor_data(inputs[0]);
    float *y = plait_tensor_data(outputs[0]);
    if (x[0] < 0) return "the first element is negative";
    for (int64_t i = 0; i < plait_tensor_count(outputs[0]); i++)
        y[i] = plait_node_float(node, "factor", 1) * x[2 * i] * x[2 * i + 1];
    return NULL;
}

static plait_model *pairs_model(void) {
    plait_builder *b = start();
    plait_builder_node(b, "test:Pairs", PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_set_float(b, "factor", 10);
    plait_builder_output(b, "y");
    plait_model *bare = finish(b), *model;
    plait_operator pairs = {sizeof pairs,         "test",          "Pairs", 1, 1,
                            .infer = infer_pairs, .run = run_pairs};
    ck_assert_ok(plait_model_add_operator(bare, &pairs, &model, ERROR));
    plait_model_release(bare);
    return model;
}

START_TEST(a_user_operator_runs_and_has_symbolic_shapes) {
    plait_value *y = run_once(pairs_model(), (float[]){1, 2, 3, 4}, 4);
    ck_assert_mem_eq(plait_tensor_data(y), ((float[]){20, 120}), 2 * sizeof(float));
    plait_value_release(y);
    plait_session *session = compile(pairs_model());
    ck_assert_str_eq(plait_type_size_name(plait_session_output_type(session, 0), 0), "n//2");
    plait_session_release(session);
}

START_TEST(a_user_operator_can_refuse_shapes_and_data) {
    ck_assert_ptr_null(run_once(pairs_model(), (float[]){1, 2, 3}, 3));
    expect_error(PLAIT_INVALID_DATA, "Pairs");
    ck_assert_ptr_null(run_once(pairs_model(), (float[]){-1, 2}, 2));
    expect_error(PLAIT_INVALID_DATA, "the first element is negative");
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, outputs_are_written_added_or_skipped);
    tcase_add_test(tests, a_cache_grows_where_it_lies);
    tcase_add_test(tests, one_bad_destination_leaves_all_unchanged);
    tcase_add_test(tests, options_may_be_older_or_newer);
    tcase_add_test(tests, a_built_model_declares_its_outputs_and_survives_saving);
    tcase_add_test(tests, subgraphs_see_earlier_values);
    tcase_add_test(tests, the_builder_reports_its_first_mistake);
    tcase_add_test(tests, a_user_operator_runs_and_has_symbolic_shapes);
    tcase_add_test(tests, a_user_operator_can_refuse_shapes_and_data);
}
