/* The IR's invariants hold through the passes, on every toy export. */
#include "base/memory.h"
#include "io/onnx.h"
#include "ir/edit.h"
#include "passes/analyse.h"
#include "passes/clean.h"
#include "passes/export.h"
#include "passes/pipeline.h"
#include "passes/verify.h"
#include "plait/model.h"
#include "support/suite.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static glob_t exports;

START_TEST(passes_keep_the_structure_sound) {
    pl_model *model, *typed;
    ck_assert_ok(pl_onnx_load(test_env, exports.gl_pathv[_i], &model));
    ck_assert_ok(pl_verify_structure(test_env, model));
    ck_assert_ok(pl_analyse(test_env, model, NULL, &typed));
    ck_assert_ok(pl_verify_structure(test_env, typed));
    ck_assert_ok(pl_optimize(test_env, typed, (pl_target){0}));
    ck_assert_ok(pl_verify_structure(test_env, typed));
    ck_assert_ok(pl_verify_types(test_env, typed));
    pl_model_release(typed);
    pl_model_release(model);
}

START_TEST(a_node_ahead_of_its_inputs_is_noticed) {
    pl_model *model;
    ck_assert_ok(pl_onnx_load(test_env, PLAIT_SOURCE_DIR "/models/digits.onnx", &model));
    pl_node_move(model->graph->last, model->graph->first);
    pl_verify_structure(test_env, model);
    expect_error(PLAIT_INTERNAL_ERROR, "not defined before it");
    void *bytes;
    size_t size;
    ck_assert_int_eq(plait_model_serialize((plait_model *)model, &bytes, &size, NULL),
                     PLAIT_INTERNAL_ERROR);
    pl_model_release(model);
}

/* The digits model, typed. Its last node is a Gemm. */
static pl_model *typed_digits(void) {
    pl_model *model, *typed;
    ck_assert_ok(pl_onnx_load(test_env, PLAIT_SOURCE_DIR "/models/digits.onnx", &model));
    ck_assert_ok(pl_analyse(test_env, model, NULL, &typed));
    pl_model_release(model);
    return typed;
}

START_TEST(a_released_constant_is_noticed) {
    pl_model *typed = typed_digits();
    pl_tensor_release(pl_input(typed->graph->last, 1)->initializer);
    pl_verify_structure(test_env, typed);
    expect_error(PLAIT_INTERNAL_ERROR, "has been released");
    pl_model_release(typed);
}

START_TEST(inputs_that_break_the_signature_are_noticed) {
    pl_model *typed = typed_digits();
    pl_input(typed->graph->last, 1)->type.dtype = PLAIT_FLOAT64;
    pl_verify_types(test_env, typed);
    expect_error(PLAIT_INTERNAL_ERROR, "must have the same element type");
    pl_model_release(typed);
}

START_TEST(a_pass_that_leaves_a_wrong_shape_fails) {
    pl_model *typed = typed_digits();
    typed->graph->last->outputs[0]->type.dims[1] = pl_dim_of(11);
    pl_remove_identities(test_env, typed);
    expect_error(PLAIT_INTERNAL_ERROR, "after removing identities: ill-typed graph");
    pl_model_release(typed);
}

START_TEST(a_node_that_the_imported_opset_lacks_is_not_writable) {
    pl_model *typed = typed_digits();
    ck_assert_ok(pl_prepare_for_export(test_env, typed));
    ck_assert_ok(pl_verify_writable(test_env, typed));
    ck_assert_ok(pl_node_set_input(test_env, typed->graph->last, 2, NULL));
    ck_assert_ok(pl_model_set_opset(test_env, typed, "", 9)); /* Gemm's bias was required then. */
    pl_verify_writable(test_env, typed);
    expect_error(PLAIT_UNSUPPORTED, "would not be valid ONNX");
    pl_model_release(typed);
}

void pl_add_tests(TCase *tests) {
    if (glob(PLAIT_SOURCE_DIR "/models/toys/*.onnx", 0, NULL, &exports) != 0) abort();
    tcase_add_loop_test(tests, passes_keep_the_structure_sound, 0, (int)exports.gl_pathc);
    tcase_add_test(tests, a_node_ahead_of_its_inputs_is_noticed);
    tcase_add_test(tests, a_released_constant_is_noticed);
    tcase_add_test(tests, inputs_that_break_the_signature_are_noticed);
    tcase_add_test(tests, a_pass_that_leaves_a_wrong_shape_fails);
    tcase_add_test(tests, a_node_that_the_imported_opset_lacks_is_not_writable);
}
