/* plait/edit.h, also with the failure of each allocation in turn. */
#include "plait/plait.h"
#include "support/suite.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_long allowance;

static void *allocate(void *user, size_t size) {
    return allowance-- == 0 ? NULL : malloc(size);
}

static void deallocate(void *user, void *memory, size_t size) {
    free(memory);
}

static plait_model *build(plait_context *context, float weight) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "batch, 1, 4");
    plait_builder_constant(b, "pads", PLAIT_INT64, 1, (int64_t[]){6},
                           (int64_t[]){0, 0, 1, 0, 0, 1});
    plait_builder_constant(b, "w", PLAIT_FLOAT32, 3, (int64_t[]){2, 1, 1}, (float[]){weight, 2});
    plait_builder_constant(b, "v", PLAIT_FLOAT32, 1, (int64_t[]){2}, (float[]){1, 3});
    plait_builder_node(b, "Pad", PLAIT_NAMES("x", "pads"), PLAIT_NAMES("padded"));
    plait_builder_node(b, "Conv", PLAIT_NAMES("padded", "w"), PLAIT_NAMES("summed"));
    plait_builder_node(b, "BatchNormalization", PLAIT_NAMES("summed", "v", "v", "v", "v"),
                       PLAIT_NAMES("normal"));
    plait_builder_node(b, "Gelu", PLAIT_NAMES("normal"), PLAIT_NAMES("bent"));
    plait_builder_node(b, "ReduceL2", PLAIT_NAMES("bent"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, &test_env->error));
    return model;
}

/* Each checks its result if it has one. */
typedef plait_status edit(plait_context *context, const plait_model *a, const plait_model *b,
                          plait_error *error);

static plait_status expect_words(plait_status status, char *json, const char *words) {
    ck_assert_msg(status ? !json : strstr(json, words) != NULL, "%s", json);
    plait_free(json);
    return status;
}

static plait_status simplify(plait_context *context, const plait_model *a, const plait_model *b,
                             plait_error *error) {
    plait_model *older;
    char *changes;
    plait_status status = plait_model_simplify_for(a, 11, NULL, &older, &changes, error);
    plait_model_release(older);
    return expect_words(status, changes, "{\"BatchNormalization\": 1, \"Pad\": 1}");
}

static plait_status cut(plait_context *context, const plait_model *a, const plait_model *b,
                        plait_error *error) {
    plait_model *part;
    PL_TRY(plait_model_cut(a, (const char *[]){"padded"}, 1, (const char *[]){"bent"}, 1, NULL,
                           &part, error));
    ck_assert_str_eq(plait_model_input_name(part, 0), "padded");
    ck_assert_int_eq(plait_type_size(plait_model_output_type(part, 0), 2), 6);
    plait_model_release(part);
    return PLAIT_OK;
}

static plait_status compare_models(plait_context *context, const plait_model *a,
                                   const plait_model *b, plait_error *error) {
    bool is_same = true;
    char *json;
    plait_compare_options options;
    plait_compare_options_init(&options, sizeof options);
    options.threads = 1;
    plait_status status = plait_model_compare(a, b, NULL, &options, &is_same, &json, error);
    ck_assert(!is_same);
    return expect_words(status, json, "\"first\": {\"value\": \"summed\"");
}

/* With no tolerance the plans may part by rounding, and then the bisection runs too. */
static plait_status compare_plans(plait_context *context, const plait_model *a,
                                  const plait_model *b, plait_error *error) {
    char *json;
    plait_compare_options options = {sizeof options, .threads = 1};
    plait_status status = plait_model_compare(a, NULL, NULL, &options, NULL, &json, error);
    return expect_words(status, json, "\"made_up\": [\"x\"]");
}

static plait_status resolve(plait_context *context, const plait_model *a, const plait_model *b,
                            plait_error *error) {
    char *json;
    plait_status status = plait_resolve_symbolic(context, PLAIT_DIALECT_MXNET_REVERSE, "?, H*W, 4",
                                                 "-2, -3", &json, error);
    return expect_words(status, json, "[null, \"4*H*W\"]");
}

static edit *const edits[] = {simplify, cut, compare_models, compare_plans, resolve};

START_TEST(edits_survive_every_failed_allocation) {
    plait_context *context;
    plait_error error;
    allowance = -1;
    ck_assert_ok(plait_context_create(&(plait_allocator){allocate, deallocate}, 0, &context,
                                      &test_env->error));
    plait_model *a = build(context, 1), *b = build(context, 5);
    for (long count = 0; allowance < 0; count++) {
        allowance = count;
        plait_status status = edits[_i](context, a, b, &error);
        ck_assert_msg(status == PLAIT_OK || (status == PLAIT_OUT_OF_MEMORY && allowance < 0), "%s",
                      error.message);
    }
    plait_model_release(a);
    plait_model_release(b);
    ck_assert_uint_eq(plait_context_used(context), 0);
    plait_context_release(context);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, edits_survive_every_failed_allocation, 0, PL_COUNT(edits));
}
