/* A repair survives the failure of each allocation in turn. */
#include "plait/plait.h"
#include "support/suite.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_long allowance;

static void *allocate(void *user, size_t size) {
    return allowance-- == 0 ? NULL : malloc(size);
}

static void deallocate(void *user, void *memory, size_t size) {
    free(memory);
}

/* A class token, and a batch that a Reshape folds with time. */
static plait_model *build_frozen(plait_context *context) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "1, steps, 2");
    plait_builder_constant(b, "token", PLAIT_FLOAT32, 3, (int64_t[]){1, 1, 2}, (float[]){1, 2});
    plait_builder_constant(b, "rows", PLAIT_INT64, 1, (int64_t[]){2}, (int64_t[]){-1, 2});
    plait_builder_constant(b, "flat", PLAIT_INT64, 1, (int64_t[]){2}, (int64_t[]){1, -1});
    plait_builder_node(b, "Concat", PLAIT_NAMES("token", "x"), PLAIT_NAMES("joined"));
    plait_builder_set_int(b, "axis", 1);
    plait_builder_node(b, "Reshape", PLAIT_NAMES("joined", "rows"), PLAIT_NAMES("folded"));
    plait_builder_node(b, "Softmax", PLAIT_NAMES("folded"), PLAIT_NAMES("soft"));
    plait_builder_node(b, "Reshape", PLAIT_NAMES("soft", "flat"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, &test_env->error));
    return model;
}

START_TEST(fixing_survives_every_failed_allocation) {
    plait_context *context;
    plait_error error;
    allowance = -1;
    ck_assert_ok(plait_context_create(&(plait_allocator){allocate, deallocate}, 0, &context,
                                      &test_env->error));
    plait_model *model = build_frozen(context), *fixed;
    size_t used = plait_context_used(context);
    for (long count = 0; allowance < 0; count++) {
        allowance = count;
        plait_status status =
            plait_model_fix(model, &(plait_dynamic_axis){"x", 0, "batch"}, 1, NULL, &fixed, &error);
        ck_assert_msg(status == PLAIT_OK || (status == PLAIT_OUT_OF_MEMORY && allowance < 0), "%s",
                      error.message);
        plait_model_release(fixed);
        ck_assert_uint_eq(plait_context_used(context), used);
    }
    plait_model_release(model);
    plait_context_release(context);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, fixing_survives_every_failed_allocation);
}
