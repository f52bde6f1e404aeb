/* That the vectoriser works on whole stacks, and not an item at a time. The values that it gives
 * are tested from Python, through Jacobians. */
#include "api/boundary.h"
#include "ir/edit.h"
#include "passes/vectorise.h"
#include "support/suite.h"

static const char *const models[] = {PLAIT_SOURCE_DIR "/models/digits.onnx",
                                     PLAIT_SOURCE_DIR "/models/toys/unet.script.onnx",
                                     PLAIT_SOURCE_DIR "/models/toys/vit.dynamo.onnx"};

START_TEST(a_network_needs_no_scan) {
    plait_model *model;
    ck_assert_ok(plait_model_load(test_env->context, models[_i], &model, &test_env->error));
    int rank = pl_model_of(model)->graph->inputs[0]->declared->rank;
    pl_model *stacked;
    ck_assert_ok(pl_vectorise(test_env, pl_model_of(model), (bool[]){true}, &stacked));
    ck_assert_int_eq(stacked->graph->inputs[0]->declared->rank, rank + 1);
    for (const pl_node *node = stacked->graph->first; node; node = node->next)
        ck_assert_msg(!pl_node_is(node, "Scan"), "%s is scanned", pl_node_label(node).text);
    pl_model_release(stacked);
    plait_model_release(model);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_network_needs_no_scan, 0, PL_COUNT(models));
}
