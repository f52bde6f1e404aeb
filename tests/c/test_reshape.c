/* The public resolver, and that reshaping is free. */
#include "base/value.h"
#include "plait/plait.h"
#include "support/suite.h"

#include <string.h>

START_TEST(the_resolver_writes_nothing_on_failure) {
    const int64_t shape[] = {2, 3, 4};
    int64_t result[PLAIT_MAX_RANK] = {0};
    int rank = 0;
    plait_error error;
    ck_assert(!plait_resolve_reshape(PLAIT_DIALECT_MXNET, shape, 3, (int64_t[]){-3, -2}, 2, result,
                                     &rank, &error));
    ck_assert(rank == 2 && result[0] == 6 && result[1] == 4);
    ck_assert(plait_resolve_reshape(PLAIT_DIALECT_TORCH, shape, 3, (int64_t[]){-1, 5, -2}, 3,
                                    result, &rank, &error));
    ck_assert(rank == 2 && result[0] == 6 && strstr(error.message, "torch dialect: entry 2"));
    ck_assert(!plait_resolve_flatten(PLAIT_DIALECT_SINGA, shape, 3, 0, result, &rank, &error));
    ck_assert(rank == 1 && result[0] == 24);
    ck_assert(plait_resolve_flatten(PLAIT_DIALECT_KERAS, shape, 3, 0, result, &rank, &error));
}

enum { SIDE = 2048 };

/* x, reshaped in every dialect, and then its last element. */
static plait_model *build_chain(plait_context *context) {
    static const struct {
        const char *op, *dialect, *from, *target, *to;
        int64_t entries[2];
    } steps[] = {
        {"ai.plait:Reshape", "torch", "x", "t", "a", {4, -2}},
        {"ai.plait:Reshape", "keras", "a", "k", "b", {8, -1}},
        {"ai.plait:Reshape", "mxnet", "b", "m", "c", {-3, 0}},
        {"Reshape", NULL, "c", "o", "d", {-1, 2}},
    };
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "rows, columns");
    for (int i = 0; i < PL_COUNT(steps); i++) {
        plait_builder_constant(b, steps[i].target, PLAIT_INT64, 1, (int64_t[]){2},
                               steps[i].entries);
        plait_builder_node(b, steps[i].op, PLAIT_NAMES(steps[i].from, steps[i].target),
                           PLAIT_NAMES(steps[i].to));
        if (steps[i].dialect) plait_builder_set_string(b, "dialect", steps[i].dialect);
    }
    plait_builder_node(b, "ai.plait:Flatten", PLAIT_NAMES("d"), PLAIT_NAMES("flat"));
    plait_builder_set_int(b, "axis", 0);
    plait_builder_constant(b, "last", PLAIT_INT64, 0, NULL, (int64_t[]){-1});
    plait_builder_node(b, "Gather", PLAIT_NAMES("flat", "last"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, &test_env->error));
    return model;
}

/* The session may use a quarter of the tensor's size, so any copy of it would fail. */
START_TEST(reshaping_a_large_tensor_copies_nothing) {
    plait_error *error = &test_env->error;
    plait_context *tight;
    plait_session *session;
    plait_value *y;
    pl_value x = {PLAIT_TENSOR};
    ck_assert_ok(pl_tensor_create(test_env, PLAIT_FLOAT32, 2, (int64_t[]){SIDE, SIDE}, &x.tensor));
    ((float *)x.tensor.data)[SIDE * SIDE - 1] = 7;
    ck_assert_ok(plait_context_create(NULL, pl_tensor_bytes(&x.tensor) / 4, &tight, error));
    plait_model *model = build_chain(tight);
    plait_session_options options = {sizeof options, .threads = 1, .plain = _i};
    ck_assert_ok(plait_session_create(model, &options, &session, error));
    ck_assert_ok(plait_session_run(session, (const plait_value *[]){&x}, NULL, &y, error));
    ck_assert(pl_tensor_float(&y->tensor, 0) == 7);
    plait_value_release(y);
    plait_session_release(session);
    plait_model_release(model);
    plait_context_release(tight);
    pl_value_release(&x);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, reshaping_a_large_tensor_copies_nothing, 0, 2);
    tcase_add_test(tests, the_resolver_writes_nothing_on_failure);
}
