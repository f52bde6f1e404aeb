/* The IR's invariants hold through the passes, on every toy export. */
#include "base/memory.h"
#include "io/onnx.h"
#include "ir/edit.h"
#include "passes/analyse.h"
#include "passes/optimize.h"
#include "passes/verify.h"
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
    ck_assert_ok(pl_optimize(test_env, typed));
    ck_assert_ok(pl_verify_structure(test_env, typed));
    pl_model_release(typed);
    pl_model_release(model);
}

START_TEST(a_node_ahead_of_its_inputs_is_noticed) {
    pl_model *model;
    ck_assert_ok(pl_onnx_load(test_env, PLAIT_SOURCE_DIR "/models/digits.onnx", &model));
    pl_node_move(model->graph->last, model->graph->first);
    ck_assert_int_ne(pl_verify_structure(test_env, model), PLAIT_OK);
    pl_model_release(model);
}

START_TEST(a_listing_shows_nodes_and_types) {
    pl_model *model, *typed;
    ck_assert_ok(pl_onnx_load(test_env, PLAIT_SOURCE_DIR "/models/digits.onnx", &model));
    ck_assert_ok(pl_analyse(test_env, model, NULL, &typed));
    pl_text listing = {.env = test_env};
    pl_graph_print(&listing, typed->graph);
    ck_assert_ptr_nonnull(strstr(listing.data, "logits: float32[batch, 10] = Gemm("));
    pl_free(listing.data);
    pl_model_release(typed);
    pl_model_release(model);
}

void pl_add_tests(TCase *tests) {
    if (glob(PLAIT_SOURCE_DIR "/models/toys/*.onnx", 0, NULL, &exports) != 0) abort();
    tcase_add_loop_test(tests, passes_keep_the_structure_sound, 0, (int)exports.gl_pathc);
    tcase_add_test(tests, a_node_ahead_of_its_inputs_is_noticed);
    tcase_add_test(tests, a_listing_shows_nodes_and_types);
}
