/* A repair says how it was verified, and survives the failure of each allocation in turn. */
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

/* A table of positions, a causal mask, and a Reshape that spells the length. */
static plait_model *build_causal(plait_context *context) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "1, 3, 1");
    plait_builder_constant(b, "table", PLAIT_FLOAT32, 2, (int64_t[]){3, 1}, (float[]){3, -1, 4});
    plait_builder_constant(b, "mask", PLAIT_FLOAT32, 2, (int64_t[]){3, 3},
                           (float[]){1, 0, 0, 1, 1, 0, 1, 1, 1});
    plait_builder_constant(b, "row", PLAIT_INT64, 1, (int64_t[]){2}, (int64_t[]){1, 3});
    plait_builder_node(b, "Add", PLAIT_NAMES("x", "table"), PLAIT_NAMES("placed"));
    plait_builder_node(b, "Reshape", PLAIT_NAMES("placed", "row"), PLAIT_NAMES("keys"));
    plait_builder_node(b, "Mul", PLAIT_NAMES("keys", "mask"), PLAIT_NAMES("seen"));
    plait_builder_node(b, "MatMul", PLAIT_NAMES("seen", "placed"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, &test_env->error));
    return model;
}

START_TEST(fixing_says_what_was_verified) {
    plait_model *model = build_causal(NULL), *fixed;
    plait_verification shown;
    ck_assert_ok(plait_model_fix_verified(model, &(plait_dynamic_axis){"x", 1, "seq"}, 1, NULL,
                                          &fixed, &shown, &test_env->error));
    ck_assert_str_eq(plait_evidence_name(shown.evidence), "prefix");
    ck_assert_int_eq(shown.frozen_size, 3);
    ck_assert_int_eq(shown.tried_size, 2);
    ck_assert_str_eq(plait_model_warning(fixed, 0), "the repaired model requires seq <= 3");
    ck_assert_ptr_null(plait_evidence_name((plait_evidence)-1));
    plait_model_release(fixed);
    plait_model_release(model);
}

static void fix_with_failures(plait_model *(*build)(plait_context *), plait_dynamic_axis axis) {
    plait_context *context;
    plait_error error;
    allowance = -1;
    ck_assert_ok(plait_context_create(&(plait_allocator){allocate, deallocate}, 0, &context,
                                      &test_env->error));
    plait_model *model = build(context), *fixed;
    size_t used = plait_context_used(context);
    for (long count = 0; allowance < 0; count++) {
        allowance = count;
        plait_status status = plait_model_fix(model, &axis, 1, NULL, &fixed, &error);
        ck_assert_msg(status == PLAIT_OK || (status == PLAIT_OUT_OF_MEMORY && allowance < 0), "%s",
                      error.message);
        plait_model_release(fixed);
        ck_assert_uint_eq(plait_context_used(context), used);
    }
    plait_model_release(model);
    plait_context_release(context);
}

START_TEST(freeing_a_batch_survives_every_failed_allocation) {
    fix_with_failures(build_frozen, (plait_dynamic_axis){"x", 0, "batch"});
}

START_TEST(freeing_a_length_survives_every_failed_allocation) {
    fix_with_failures(build_causal, (plait_dynamic_axis){"x", 1, "seq"});
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, fixing_says_what_was_verified);
    tcase_add_test(tests, freeing_a_batch_survives_every_failed_allocation);
    tcase_add_test(tests, freeing_a_length_survives_every_failed_allocation);
}
