/* Memory that sessions keep for speed gives way to what is needed. */
#include "plait/plait.h"
#include "support/suite.h"

#include <pthread.h>

#define ERROR (&test_env->error)

enum { MIB = 1 << 20, BUDGET = 8 * MIB, STEPS = 3 };

/* A run of it holds two tensors of the input's size at a time, one of which is the output. */
static plait_session *make_session(plait_context *context) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_UINT8, "n");
    plait_builder_constant(b, "first", PLAIT_INT64, 1, (int64_t[]){1}, (int64_t[]){0});
    plait_builder_node(b, "Gather", PLAIT_NAMES("x", "first"), PLAIT_NAMES("head"));
    plait_builder_node(b, "Add", PLAIT_NAMES("x", "head"), PLAIT_NAMES("sum"));
    plait_builder_node(b, "Concat", PLAIT_NAMES("sum", "head"), PLAIT_NAMES("y"));
    plait_builder_set_int(b, "axis", 0);
    plait_builder_output(b, "y");
    plait_model *model;
    plait_session *session;
    plait_session_options options = {sizeof options, .threads = 1, .plain = true};
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    ck_assert_ok(plait_session_create(model, &options, &session, ERROR));
    plait_model_release(model);
    return session;
}

static void count_step(void *user, const plait_step *step) {
    ++*(int *)user;
}

/* Whether a run on `size` bytes gives the right answer, and tells of each step once. */
static bool runs(plait_session *session, int64_t size, plait_error *error) {
    static uint8_t bytes[BUDGET] = {3};
    plait_value *x, *y;
    int steps = 0;
    plait_run_options options = {sizeof options, .observe = count_step, .observe_user = &steps};
    if (plait_tensor_wrap(NULL, PLAIT_UINT8, 1, &size, NULL, bytes, &x, error)) return false;
    bool is_right = !plait_session_run(session, (const plait_value *[]){x}, &options, &y, error) &&
                    plait_tensor_number(y, 0) == 6 && plait_tensor_number(y, size) == 3 &&
                    steps == STEPS;
    plait_value_release(x);
    plait_value_release(y);
    return is_right;
}

static plait_context *make_context(void) {
    plait_context *context;
    ck_assert_ok(plait_context_create(NULL, BUDGET, &context, ERROR));
    return context;
}

static void end_context(plait_context *context) {
    ck_assert_uint_eq(plait_context_used(context), 0);
    plait_context_release(context);
}

START_TEST(only_a_runs_own_values_must_fit) {
    plait_context *context = make_context();
    plait_session *session = make_session(context);
    for (int64_t size = MIB; size < BUDGET / 2; size += MIB / 4)
        ck_assert_msg(runs(session, size, ERROR), "%s", ERROR->message);
    ck_assert(!runs(session, BUDGET / 2, ERROR));
    expect_error(PLAIT_OUT_OF_MEMORY, "budget of 8.0 MiB");
    ck_assert(runs(session, 3 * MIB, ERROR));
    plait_session_release(session);
    end_context(context);
}

START_TEST(idle_sessions_give_way) {
    plait_context *context = make_context();
    plait_session *sessions[] = {make_session(context), make_session(context),
                                 make_session(context)};
    for (int i = 0; i < 2 * PL_COUNT(sessions); i++)
        ck_assert(runs(sessions[i % PL_COUNT(sessions)], 3 * MIB, ERROR));
    plait_session_release(sessions[1]);
    ck_assert_uint_gt(plait_context_used(context), 2 * MIB);
    plait_value *large;
    ck_assert_ok(
        plait_tensor_create(context, PLAIT_UINT8, 1, (int64_t[]){7 * MIB}, NULL, &large, ERROR));
    plait_value_release(large);
    plait_session_release(sessions[0]);
    plait_session_release(sessions[2]);
    end_context(context);
}

/* Gives NULL unless every run was right or ran out of memory. */
static void *run_many(void *session) {
    for (int i = 0; i < 60; i++) {
        plait_error error = {0};
        if (!runs(session, (1 + i % 7) * MIB / 2, &error) && error.status != PLAIT_OUT_OF_MEMORY)
            return NULL;
    }
    return session;
}

START_TEST(threads_may_take_memory_from_each_other) {
    plait_context *context = make_context();
    plait_session *sessions[] = {make_session(context), make_session(context)};
    pthread_t threads[4];
    for (int i = 0; i < PL_COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_many, sessions[i % 2]), 0);
    for (int i = 0; i < PL_COUNT(threads); i++) {
        void *outcome;
        ck_assert(pthread_join(threads[i], &outcome) == 0 && outcome);
    }
    plait_session_release(sessions[0]);
    plait_session_release(sessions[1]);
    end_context(context);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, only_a_runs_own_values_must_fit);
    tcase_add_test(tests, idle_sessions_give_way);
    tcase_add_test(tests, threads_may_take_memory_from_each_other);
}
