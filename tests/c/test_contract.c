/* Checking a model under a contract, through the public API. */
#include "plait/plait.h"
#include "support/flaky.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

static plait_model *load(plait_context *context, const char *path) {
    plait_model *model;
    ck_assert_ok(plait_model_load(context, path, &model, &test_env->error));
    return model;
}

static bool passes(const plait_model *model, plait_contract contract) {
    plait_report *report;
    contract.size = sizeof contract;
    ck_assert_ok(plait_model_check_contract(model, NULL, &contract, &report, &test_env->error));
    bool ok = plait_report_ok(report);
    plait_report_release(report);
    return ok;
}

static plait_contract expecting(const plait_expected_shape *shape) {
    return (plait_contract){sizeof(plait_contract), .expected_shapes = shape,
                            .expected_shape_count = 1};
}

static plait_contract keeping_apart(const char *const *name) {
    return (plait_contract){.independent_sizes = name, .independent_size_count = 1};
}

START_TEST(a_breach_is_in_the_report_and_a_bad_contract_fails_the_call) {
    plait_model *model = load(NULL, PLAIT_SOURCE_DIR "/tests/models/tiny_cnn.onnx");
    ck_assert(passes(model, (plait_contract){.strict = true}));
    ck_assert(passes(model, expecting(&(plait_expected_shape){"y", "batch, 8"})));
    ck_assert(!passes(model, expecting(&(plait_expected_shape){"y", "height, 8"})));
    ck_assert(passes(model, keeping_apart(PLAIT_NAMES("batch"))));
    ck_assert(!passes(model, keeping_apart(PLAIT_NAMES("height"))));

    plait_contract bad = expecting(&(plait_expected_shape){"y", "batch +"});
    plait_report *report;
    plait_model_check_contract(model, NULL, &bad, &report, &test_env->error);
    expect_error(PLAIT_INVALID_ARGUMENT, "expected a size");
    ck_assert_ptr_null(report);
    plait_model_release(model);
}

static plait_contract ranging(const plait_size_range *range) {
    return (plait_contract){.ranges = range, .range_count = 1};
}

START_TEST(every_size_in_a_range_must_run) {
    plait_model *model = load(NULL, PLAIT_SOURCE_DIR "/models/toys/unet.script.onnx");
    ck_assert(passes(model, ranging(&(plait_size_range){"height", 4, INT64_MAX, 4})));
    ck_assert(passes(model, ranging(&(plait_size_range){"batch", 1, 64})));
    ck_assert(!passes(model, ranging(&(plait_size_range){"height", 4, 8, 2})));

    const plait_size_range bad[] = {{"height", 8, 4}, {"height", -4, 4}, {"height", 4, 8, -4}};
    for (int i = 0; i < PL_COUNT(bad); i++) {
        plait_contract contract = ranging(&bad[i]);
        plait_report *report;
        contract.size = sizeof contract;
        plait_model_check_contract(model, NULL, &contract, &report, &test_env->error);
        expect_error(PLAIT_INVALID_ARGUMENT, "the range of height");
    }
    plait_model_release(model);
}

/* Every form of the report, and the JSON in `out_json`. */
static plait_status check_fully(const plait_model *model, const plait_contract *contract,
                                char **out_json, plait_error *error) {
    plait_report *report;
    plait_model *annotated = NULL;
    char *dot = NULL, *brief = NULL;
    *out_json = NULL;
    bool failed = plait_model_check_contract(model, NULL, contract, &report, error) ||
                  plait_report_dot(report, &dot, error) ||
                  plait_report_brief_json(report, &brief, error) ||
                  plait_report_annotate(report, &annotated, error) ||
                  plait_report_json(report, out_json, error);
    plait_free(dot);
    plait_free(brief);
    plait_model_release(annotated);
    plait_report_release(report);
    return failed ? error->status : PLAIT_OK;
}

/* Fails each allocation of a check in turn, and gives the JSON of the check in which none failed.
 */
static char *check_through_failures(flaky *heap, const plait_context *context,
                                    const plait_model *model, const plait_contract *contract) {
    plait_error error;
    char *json = NULL;
    size_t used = plait_context_used(context);
    for (long failing = 1; heap->countdown <= 0; failing++) {
        plait_free(json);
        ck_assert_uint_eq(plait_context_used(context), used);
        heap->countdown = failing;
        plait_status status = check_fully(model, contract, &json, &error);
        ck_assert_msg(status == PLAIT_OK || (status == PLAIT_OUT_OF_MEMORY && heap->countdown <= 0),
                      "%s", error.message);
    }
    return json;
}

START_TEST(a_check_survives_every_failed_allocation) {
    plait_context *context;
    plait_value *known;
    unsetenv("PLAIT_VERIFY"); /* The verifier would make most of the allocations. */
    flaky heap = {0};
    ck_assert_ok(flaky_context(&heap, &context, &test_env->error));
    plait_model *model = load(context, PLAIT_SOURCE_DIR "/tests/models/branches.onnx");
    ck_assert_ok(plait_value_parse(NULL, "{\"cached\": true}", NULL, &known, &test_env->error));
    plait_contract contract = {sizeof contract,
                               _i ? known : NULL,
                               &(plait_expected_shape){"y", "batch, n//2"},
                               1,
                               PLAIT_NAMES("n"),
                               1,
                               .assume_declared = true};
    char *json = check_through_failures(&heap, context, model, &contract);
    static const char *const findings[] = {"n % 4 == 0",           "can never run",
                                           "unsupported operator", "forces it to 3",
                                           "is expected to",       "not independent"};
    for (int i = 0; i < PL_COUNT(findings); i++)
        ck_assert_msg(strstr(json, findings[i]), "no '%s' in %s", findings[i], json);
    ck_assert_int_eq(strstr(json, "\"requires_if\": []") != NULL, _i);
    plait_free(json);
    plait_value_release(known);
    plait_model_release(model);
    plait_context_release(context);
}

START_TEST(searches_over_ranges_survive_every_failed_allocation) {
    plait_context *context;
    unsetenv("PLAIT_VERIFY");
    flaky heap = {0};
    ck_assert_ok(flaky_context(&heap, &context, &test_env->error));
    plait_model *model = load(context, PLAIT_SOURCE_DIR "/tests/models/tangled.onnx");
    const plait_size_range ranges[] = {{"h", 4, 1 << 20, 2}, {"n", 1, 1 << 20}};
    plait_contract contract = {sizeof contract, .ranges = ranges, .range_count = 2};
    char *json = check_through_failures(&heap, context, model, &contract);
    static const char *const findings[] = {"h % 4 <= 1", "fails at h = 6", "no choice of the other",
                                           "pins it to a few values"};
    for (int i = 0; i < PL_COUNT(findings); i++)
        ck_assert_msg(strstr(json, findings[i]), "no '%s' in %s", findings[i], json);
    plait_free(json);
    plait_model_release(model);
    plait_context_release(context);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, every_size_in_a_range_must_run);
    tcase_add_test(tests, searches_over_ranges_survive_every_failed_allocation);
    tcase_add_test(tests, a_breach_is_in_the_report_and_a_bad_contract_fails_the_call);
    tcase_add_loop_test(tests, a_check_survives_every_failed_allocation, 0, 2);
}
