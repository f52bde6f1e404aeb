/* plait_trainer_step(), with enough weights for it to apply their gradient during the run. */
#include "plait/plait.h"
#include "support/suite.h"

#include <math.h>

#define ERROR (&test_env->error)

enum { WEIGHTS = 1 << 20 };

/* y = x + the sum of the weights, which start as zeros. */
static plait_model *build_sum(void) {
    static const float zeros[WEIGHTS];
    plait_builder *b = plait_builder_create(test_env->context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "n, 1");
    plait_builder_constant(b, "w", PLAIT_FLOAT32, 1, (int64_t[]){WEIGHTS}, zeros);
    plait_builder_node(b, "ReduceSum", PLAIT_NAMES("w"), PLAIT_NAMES("sum"));
    plait_builder_node(b, "Add", PLAIT_NAMES("x", "sum"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    return model;
}

static plait_value *make_batch(float x, float target) {
    plait_value *batch, *array;
    ck_assert_ok(plait_value_create(NULL, PLAIT_DICT, &batch, ERROR));
    for (int i = 0; i < 2; i++) {
        ck_assert_ok(plait_tensor_create(NULL, PLAIT_FLOAT32, 2, (int64_t[]){1, 1},
                                         i ? &target : &x, &array, ERROR));
        ck_assert_ok(plait_dict_set(NULL, batch, plait_text_key(i ? "t" : "x"), array, ERROR));
    }
    return batch;
}

static double last_weight(const plait_trainer *trainer) {
    return plait_tensor_number(plait_value_item(plait_trainer_weights(trainer), 0), WEIGHTS - 1);
}

START_TEST(a_step_moves_the_weights_once_unless_its_loss_is_not_finite) {
    plait_model *model = build_sum();
    plait_value *good = make_batch(1, 4), *bad = make_batch(1, NAN);
    plait_trainer_options options = {
        sizeof options, .loss = PLAIT_LOSS_MSE, .target = "t",        .wrt = PLAIT_NAMES("w"),
        .wrt_count = 1, .optimizer = PLAIT_SGD, .learning_rate = 0.25};
    plait_trainer *trainer;
    plait_metrics metrics;
    ck_assert_ok(plait_trainer_create(model, &options, good, &trainer, ERROR));
    ck_assert(plait_trainer_step(trainer, bad, &metrics, ERROR) != PLAIT_OK);
    expect_error(PLAIT_INVALID_DATA, "the loss is NaN");
    ck_assert(last_weight(trainer) == 0);
    ck_assert_ok(plait_trainer_step(trainer, good, &metrics, ERROR));
    ck_assert(metrics.loss == 9 && last_weight(trainer) == 0.25 * 2 * 3);
    plait_trainer_release(trainer);
    plait_value_release(good);
    plait_value_release(bad);
    plait_model_release(model);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, a_step_moves_the_weights_once_unless_its_loss_is_not_finite);
}
