/* Memory that a tensor takes over from the caller, and gives back through a callback. */
#include "plait/plait.h"
#include "support/suite.h"

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

typedef struct loan {
    float data[4];
    int releases;
} loan;

static void note_release(void *user) {
    ((loan *)user)->releases++;
}

static plait_value *adopt(loan *lent) {
    plait_value *value;
    ck_assert_ok(plait_tensor_adopt(CONTEXT, PLAIT_FLOAT32, 1, (int64_t[]){4}, NULL, lent->data,
                                    note_release, lent, &value, ERROR));
    return value;
}

START_TEST(the_last_sharer_releases_the_memory) {
    loan lent = {{1, 2, 3, 4}};
    plait_value *sharers[4] = {adopt(&lent)};
    ck_assert_ok(
        plait_tensor_reshape(CONTEXT, sharers[0], 2, (int64_t[]){2, 2}, &sharers[1], ERROR));
    ck_assert_ok(plait_value_sub(CONTEXT, sharers[1], 1, 2, &sharers[2], ERROR));
    ck_assert_ok(plait_value_create(CONTEXT, PLAIT_NONE, &sharers[3], ERROR));
    ck_assert_ok(plait_value_set(CONTEXT, sharers[3], sharers[2], ERROR));
    ck_assert_ok(plait_value_fill(CONTEXT, sharers[3], 9, ERROR));
    ck_assert_mem_eq(lent.data, ((float[]){1, 2, 9, 9}), sizeof lent.data);
    for (int i = 0; i < PL_COUNT(sharers); i++) {
        ck_assert_int_eq(lent.releases, 0);
        plait_value_release(sharers[(i + _i) % PL_COUNT(sharers)]);
    }
    ck_assert_int_eq(lent.releases, 1);
}

START_TEST(a_failure_releases_the_memory) {
    loan lent = {0};
    plait_value *value;
    const int64_t dims[] = {4, -1};
    plait_tensor_adopt(CONTEXT, PLAIT_FLOAT32, 2, dims, NULL, lent.data, note_release, &lent,
                       &value, ERROR);
    expect_error(PLAIT_INVALID_DATA, "negative");
    ck_assert(!value && lent.releases == 1);
    plait_tensor_adopt(CONTEXT, PLAIT_FLOAT32, 1, dims, NULL, NULL, note_release, &lent, &value,
                       ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "no data");
    ck_assert(!value && lent.releases == 2);

    /* A growing budget fails each allocation in turn. */
    plait_status status = PLAIT_OUT_OF_MEMORY;
    for (size_t budget = 16; status != PLAIT_OK; budget += 16) {
        plait_context *tight;
        ck_assert_ok(plait_context_create(NULL, budget, &tight, ERROR));
        lent.releases = 0;
        status = plait_tensor_adopt(tight, PLAIT_FLOAT32, 1, dims, NULL, lent.data, note_release,
                                    &lent, &value, NULL);
        ck_assert_int_eq(lent.releases, status != PLAIT_OK);
        plait_value_release(value);
        ck_assert(lent.releases == 1 && plait_context_used(tight) == 0);
        plait_context_release(tight);
    }
}

START_TEST(an_empty_tensor_needs_no_data) {
    loan lent = {0};
    plait_value *value;
    ck_assert_ok(plait_tensor_adopt(CONTEXT, PLAIT_FLOAT32, 1, (int64_t[]){0}, NULL, NULL,
                                    note_release, &lent, &value, ERROR));
    ck_assert_int_eq(lent.releases, 0);
    plait_value_release(value);
    ck_assert_int_eq(lent.releases, 1);
}

/* An output that is a view of the input, and one that could be computed in its place. */
static const char *const operators[] = {"Identity", "Transpose", "Neg"};

START_TEST(a_run_neither_keeps_nor_changes_the_memory) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "n");
    plait_builder_node(b, operators[_i], PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    plait_session *session;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    ck_assert_ok(plait_session_create(model, NULL, &session, ERROR));
    loan lent = {{1, 2, 3, 4}};
    plait_value *x = adopt(&lent), *y;
    ck_assert_ok(plait_session_run(session, (const plait_value *[]){x}, NULL, &y, ERROR));
    plait_value_release(x);
    ck_assert_int_eq(lent.releases, 1);
    ck_assert_mem_eq(lent.data, ((float[]){1, 2, 3, 4}), sizeof lent.data);
    ck_assert_ptr_ne(plait_tensor_data(y), lent.data);
    plait_value_release(y);
    plait_session_release(session);
    plait_model_release(model);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_last_sharer_releases_the_memory, 0, 4);
    tcase_add_test(tests, a_failure_releases_the_memory);
    tcase_add_test(tests, an_empty_tensor_needs_no_data);
    tcase_add_loop_test(tests, a_run_neither_keeps_nor_changes_the_memory, 0, PL_COUNT(operators));
}
