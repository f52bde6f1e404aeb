/* The sessions of a model hold its packed weights once. */
#include "plait/plait.h"
#include "support/suite.h"

#include <pthread.h>
#include <stdlib.h>

#define ERROR (&test_env->error)

enum { WIDTH = 512, LAYER_BYTES = WIDTH * WIDTH * sizeof(float), LAYERS = 3, SESSIONS = 6 };

/* Multiplies by a stored matrix, by a transposed view of it, and by its negative, which is folded.
 */
static plait_model *make_model(plait_context *context) {
    static float weights[WIDTH][WIDTH];
    for (int i = 0; i < WIDTH; i++)
        weights[i][(i + 1) % WIDTH] = 1.1f;
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "1, 512");
    plait_builder_constant(b, "w", PLAIT_FLOAT32, 2, (int64_t[]){WIDTH, WIDTH}, weights);
    plait_builder_node(b, "Transpose", PLAIT_NAMES("w"), PLAIT_NAMES("view"));
    plait_builder_node(b, "Neg", PLAIT_NAMES("w"), PLAIT_NAMES("folded"));
    plait_builder_node(b, "MatMul", PLAIT_NAMES("x", "w"), PLAIT_NAMES("right"));
    plait_builder_node(b, "MatMul", PLAIT_NAMES("right", "view"), PLAIT_NAMES("back"));
    plait_builder_node(b, "MatMul", PLAIT_NAMES("back", "folded"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    return plait_builder_finish(b, &model, &(plait_error){0}) ? NULL : model;
}

static void *compile(void *model) {
    plait_session *session;
    plait_session_options options = {sizeof options, .threads = 1};
    return plait_session_create(model, &options, &session, &(plait_error){0}) ? NULL : session;
}

static void expect_right_answer(plait_session *session) {
    float first[WIDTH] = {1};
    plait_value *x, *y;
    ck_assert_ok(
        plait_tensor_wrap(NULL, PLAIT_FLOAT32, 2, (int64_t[]){1, WIDTH}, NULL, first, &x, ERROR));
    ck_assert_ok(plait_session_run(session, (const plait_value *[]){x}, NULL, &y, ERROR));
    ck_assert_double_eq_tol(plait_tensor_number(y, 1), -1.331, 1e-5);
    plait_value_release(x);
    plait_value_release(y);
}

START_TEST(concurrent_sessions_hold_one_copy_until_the_last_goes) {
    plait_context *context;
    ck_assert_ok(plait_context_create(NULL, 0, &context, ERROR));
    plait_model *model = make_model(context);
    size_t loaded = plait_context_used(context);
    void *sessions[SESSIONS] = {compile(model)};
    size_t one = plait_context_used(context) - loaded;
    ck_assert_uint_ge(one, LAYERS * LAYER_BYTES);
    pthread_t threads[SESSIONS];
    for (int i = 1; i < SESSIONS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, compile, model), 0);
    for (int i = 1; i < SESSIONS; i++)
        pthread_join(threads[i], &sessions[i]);
    ck_assert_uint_lt(plait_context_used(context) - loaded, one + LAYER_BYTES);
    for (int i = 0; i < SESSIONS; i++) {
        expect_right_answer(sessions[i]);
        plait_session_release(sessions[i]);
    }
    ck_assert_uint_eq(plait_context_used(context), loaded);
    plait_model_release(model);
    plait_context_release(context);
}

/* Counts down to the allocation that fails. */
static void *allocate(void *countdown, size_t size) {
    return --*(long *)countdown == 0 ? NULL : malloc(size);
}

static void deallocate(void *countdown, void *memory, size_t size) {
    free(memory);
}

START_TEST(a_failed_compilation_leaves_nothing_behind) {
    long countdown = 0;
    plait_context *context;
    plait_allocator allocator = {allocate, deallocate, &countdown};
    ck_assert_ok(plait_context_create(&allocator, 0, &context, ERROR));
    plait_model *model = make_model(context);
    size_t loaded = plait_context_used(context);
    for (long failing = 1, left = 0; left <= 0; failing++) {
        countdown = failing;
        plait_session *session = compile(model);
        left = countdown;
        countdown = 0;
        if (session) expect_right_answer(session);
        plait_session_release(session);
        ck_assert_uint_eq(plait_context_used(context), loaded);
    }
    plait_model_release(model);
    plait_context_release(context);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, concurrent_sessions_hold_one_copy_until_the_last_goes);
    tcase_add_test(tests, a_failed_compilation_leaves_nothing_behind);
}
