/* Outputs that are taken during a run, by a receiver that changes an input. */
#include "api/boundary.h"
#include "base/memory.h"
#include "plait/plait.h"
#include "runtime/session.h"
#include "support/suite.h"

#include <string.h>

enum { X, W };
enum { GATE, EARLY, LATE, LAST, OUTPUTS };

static void add_alias(plait_builder *b, const char *op) {
    if (strcmp(op, "If") != 0) {
        plait_builder_node(b, op, PLAIT_NAMES("w"), PLAIT_NAMES("alias"));
        return;
    }
    plait_builder_constant(b, "flag", PLAIT_BOOL, 0, NULL, &(bool){true});
    plait_builder_node(b, "If", PLAIT_NAMES("flag"), PLAIT_NAMES("alias"));
    for (const char *const *name = PLAIT_NAMES("then_branch", "else_branch"); *name; name++) {
        plait_builder_begin_graph(b, *name);
        plait_builder_node(b, "Transpose", PLAIT_NAMES("w"), PLAIT_NAMES(*name));
        plait_builder_output(b, *name);
        plait_builder_end_graph(b);
    }
}

/* `early` is ready first, but waits for `gate`, and for `late` to read `w` through `alias`. */
static pl_session *make_session(pl_env *env, const char *alias, const char *last) {
    plait_builder *b = plait_builder_create(env->context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "1");
    plait_builder_input(b, "w", PLAIT_FLOAT32, "1");
    add_alias(b, alias);
    plait_builder_node(b, "Neg", PLAIT_NAMES("x"), PLAIT_NAMES("early"));
    plait_builder_node(b, "Mul", PLAIT_NAMES("x", "x"), PLAIT_NAMES("gate"));
    plait_builder_node(b, "Add", PLAIT_NAMES("x", "alias"), PLAIT_NAMES("late"));
    plait_builder_node(b, "Abs", PLAIT_NAMES("late"), PLAIT_NAMES("size"));
    for (const char *const *name = PLAIT_NAMES("gate", "early", "late", last); *name; name++)
        plait_builder_output(b, *name);
    plait_model *model;
    pl_session *session;
    ck_assert_ok(plait_builder_finish(b, &model, &test_env->error));
    pl_session_options options = {.threads = 1, .plain = true};
    ck_assert(pl_session_create(env, pl_model_of(model), &options, &session) == PLAIT_OK);
    plait_model_release(model);
    return session;
}

typedef struct trial {
    pl_env env;
    float x, w;
    double gate;
    int steps, received_after, calls;
    plait_status verdict;
    pl_value results[OUTPUTS];
} trial;

static void count_step(void *user, const pl_node *node, double start, double end) {
    ((trial *)user)->steps++;
}

static void receive(void *user, int output, const pl_tensor *value) {
    trial *t = user;
    if (output == GATE) {
        t->gate = pl_tensor_float(value, 0);
        return;
    }
    ck_assert(output == EARLY && pl_tensor_float(value, 0) == -3 && t->gate == 9);
    t->w = 1000;
    t->received_after = t->steps;
    t->calls++;
    if (t->verdict) pl_fail(&t->env, t->verdict, "refused");
}

static plait_status run(trial *t, const char *alias, const char *last) {
    plait_context *context;
    ck_assert_ok(pl_context_create(test_env, NULL, 1 << 24, &context));
    pl_env_init(&t->env, context);
    pl_session *session = make_session(&t->env, alias, last);
    t->x = 3;
    t->w = 4;
    pl_value x = pl_value_of((pl_tensor){PLAIT_FLOAT32, 1, &t->x, .dims = {1}, .strides = {1}});
    pl_value w = pl_value_of((pl_tensor){PLAIT_FLOAT32, 1, &t->w, .dims = {1}, .strides = {1}});
    pl_receiver receiver = {(const int[]){-1, W, -1, -1}, GATE + 1, receive, t};
    pl_session_serve(&t->env, session,
                     &(pl_request){(const pl_value *[]){&x, &w}, t->results,
                                   &(pl_observer){count_step, t}, .receiver = &receiver});
    pl_session_destroy(session);
    pl_context_release(context);
    return pl_status(&t->env);
}

/* Gives a result's element, and releases it. */
static double take(trial *t, int output) {
    double element = pl_tensor_float(&t->results[output].tensor, 0);
    pl_value_release(&t->results[output]);
    return element;
}

static const char *const aliases[] = {"Transpose", "Identity", "If"};

START_TEST(an_output_waits_for_the_last_reader_of_its_input) {
    trial t = {0};
    ck_assert(run(&t, aliases[_i], "size") == PLAIT_OK);
    ck_assert(t.calls == 1 && t.received_after == 4 && t.steps == 5);
    ck_assert(t.results[EARLY].kind == PLAIT_NONE);
    ck_assert(take(&t, GATE) == 9 && take(&t, LATE) == 7 && take(&t, LAST) == 7);
}
END_TEST

START_TEST(an_input_that_a_result_lies_in_is_left_alone) {
    trial t = {0};
    ck_assert(run(&t, aliases[_i], "alias") == PLAIT_OK);
    ck_assert_int_eq(t.calls, 0);
    ck_assert(take(&t, EARLY) == -3 && take(&t, GATE) == 9);
    ck_assert(take(&t, LATE) == 7 && take(&t, LAST) == 4);
}
END_TEST

START_TEST(a_run_that_has_changed_an_input_does_not_start_again) {
    trial t = {.verdict = PLAIT_OUT_OF_MEMORY};
    ck_assert(run(&t, "Transpose", "size") == PLAIT_OUT_OF_MEMORY);
    ck_assert(t.calls == 1 && t.results[GATE].kind == PLAIT_NONE);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, an_output_waits_for_the_last_reader_of_its_input, 0,
                        PL_COUNT(aliases));
    tcase_add_loop_test(tests, an_input_that_a_result_lies_in_is_left_alone, 0, PL_COUNT(aliases));
    tcase_add_test(tests, a_run_that_has_changed_an_input_does_not_start_again);
}
