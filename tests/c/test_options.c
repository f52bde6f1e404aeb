/* The initialisers of options, and what a zero means with and without them. */
#include "plait/plait.h"
#include "support/suite.h"

#include <string.h>

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

static void add_matrix(plait_value *dict, const char *name, double element) {
    plait_value *matrix;
    ck_assert_ok(plait_tensor_create(CONTEXT, PLAIT_FLOAT64, 2, (int64_t[]){1, 1}, &element,
                                     &matrix, ERROR));
    ck_assert_ok(plait_dict_set(CONTEXT, dict, plait_text_key(name), matrix, ERROR));
}

/* What a step with a gradient of zero leaves of a weight of 1: 1 - learning_rate * weight_decay. */
static double decayed_weight(plait_trainer_options *options) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT64, "n, 1");
    plait_builder_constant(b, "w", PLAIT_FLOAT64, 2, (int64_t[]){1, 1}, &(double){1});
    plait_builder_node(b, "MatMul", PLAIT_NAMES("x", "w"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    plait_value *data;
    plait_trainer *trainer;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    ck_assert_ok(plait_value_create(CONTEXT, PLAIT_DICT, &data, ERROR));
    add_matrix(data, "x", 0);
    add_matrix(data, "target", 0);
    options->loss = PLAIT_LOSS_MSE;
    options->target = "target";
    options->wrt = PLAIT_NAMES("w");
    options->wrt_count = 1;
    ck_assert_ok(plait_trainer_create(model, options, data, &trainer, ERROR));
    plait_fit_options fit;
    plait_fit_options_init(&fit, sizeof fit);
    ck_assert_ok(plait_trainer_fit(trainer, data, &fit, ERROR));
    double weight = plait_tensor_number(plait_value_item(plait_trainer_weights(trainer), 0), 0);
    plait_trainer_release(trainer);
    plait_value_release(data);
    plait_model_release(model);
    return weight;
}

START_TEST(after_the_initialiser_zero_is_zero) {
    plait_trainer_options options;
    plait_trainer_options_init(&options, sizeof options, PLAIT_ADAMW);
    ck_assert(options.beta1 == 0.9 && options.beta2 == 0.999 && options.epsilon == 1e-8);
    ck_assert_double_eq_tol(decayed_weight(&options), 1 - 0.001 * 0.01, 1e-12);
    options.weight_decay = 0;
    ck_assert_double_eq(decayed_weight(&options), 1);

    plait_trainer_options_init(&options, sizeof options, PLAIT_SGD);
    ck_assert_double_eq(decayed_weight(&options), 1);
    options.weight_decay = 0.5;
    ck_assert_double_eq_tol(decayed_weight(&options), 1 - 0.001 * 0.5, 1e-12);
    options.learning_rate = 0;
    ck_assert_double_eq(decayed_weight(&options), 1);
}

START_TEST(without_it_zero_is_the_default) {
    /* The second is the size that the struct has in version 0.1's header. */
    const size_t sizes[] = {sizeof(plait_trainer_options),
                            offsetof(plait_trainer_options, interrupt) + sizeof(plait_interrupt)};
    plait_trainer_options options = {sizes[_i]};
    ck_assert_double_eq_tol(decayed_weight(&options), 1 - 0.001 * 0.01, 1e-12);
    options.weight_decay = PLAIT_ZERO;
    ck_assert_double_eq(decayed_weight(&options), 1);
}

START_TEST(an_initialiser_fills_just_the_callers_struct) {
    struct {
        plait_fit_options known;
        int64_t unknown;
    } newer;
    memset(&newer, 1, sizeof newer);
    plait_fit_options_init(&newer.known, sizeof newer);
    ck_assert(newer.known.size == sizeof newer && newer.known.epochs == 1 && newer.unknown == 0);

    plait_fit_options older = {.accumulate = 7};
    plait_fit_options_init(&older, offsetof(plait_fit_options, accumulate));
    ck_assert(older.size == offsetof(plait_fit_options, accumulate));
    ck_assert(older.epochs == 1 && older.accumulate == 7);
}

#define EXPECT_ZEROED(type)                                                                        \
    do {                                                                                           \
        static const type zeroed = {sizeof zeroed};                                                \
        type options;                                                                              \
        memset(&options, 1, sizeof options);                                                       \
        type##_init(&options, sizeof options);                                                     \
        ck_assert_mem_eq(&options, &zeroed, sizeof options);                                       \
    } while (0)

START_TEST(the_other_options_default_to_zero) {
    EXPECT_ZEROED(plait_read_options);
    EXPECT_ZEROED(plait_write_options);
    EXPECT_ZEROED(plait_inspect_options);
    EXPECT_ZEROED(plait_shape_options);
    EXPECT_ZEROED(plait_contract);
    EXPECT_ZEROED(plait_session_options);
    EXPECT_ZEROED(plait_run_options);
    EXPECT_ZEROED(plait_grad_options);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, after_the_initialiser_zero_is_zero);
    tcase_add_loop_test(tests, without_it_zero_is_the_default, 0, 2);
    tcase_add_test(tests, an_initialiser_fills_just_the_callers_struct);
    tcase_add_test(tests, the_other_options_default_to_zero);
}
