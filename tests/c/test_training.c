/* Gradients and training through the public API, with allocations failing; and checkpoints. */
#include "base/file.h"
#include "base/map.h"
#include "plait/plait.h"
#include "support/flaky.h"
#include "support/scratch.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>

#define ERROR (&test_env->error)

typedef plait_status job(const plait_model *model, const plait_value *data, plait_error *error);

static plait_value *zeros(plait_dtype dtype, int rank, const int64_t *dims) {
    plait_value *value;
    ck_assert_ok(plait_tensor_create(NULL, dtype, rank, dims, NULL, &value, ERROR));
    return value;
}

/* Random inputs for the model and, if it is named, a target of class numbers. */
static plait_value *make_data(const plait_model *model, const char *target) {
    plait_value *data;
    ck_assert_ok(plait_value_create(NULL, PLAIT_DICT, &data, ERROR));
    ck_assert_ok(plait_model_invent_inputs(model, NULL, data, ERROR));
    if (target)
        ck_assert_ok(plait_dict_set(
            NULL, data, plait_text_key(target),
            zeros(PLAIT_INT64, 1, plait_tensor_dims(plait_value_item(data, 0))), ERROR));
    return data;
}

/* A recogniser in training mode, whose scores are [samples, 1, classes]. */
static plait_model *build_in_training_mode(plait_context *context) {
    const double ones[] = {1, 1, 1};
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT64, "n, 3");
    const char *const vectors[] = {"scale", "bias", "mean", "variance"};
    for (int i = 0; i < PL_COUNT(vectors); i++)
        plait_builder_constant(b, vectors[i], PLAIT_FLOAT64, 1, (int64_t[]){3}, ones);
    plait_builder_constant(b, "share", PLAIT_FLOAT64, 0, NULL, &(double){0.5});
    plait_builder_constant(b, "on", PLAIT_BOOL, 0, NULL, &(bool){true});
    plait_builder_node(b, "BatchNormalization",
                       PLAIT_NAMES("x", "scale", "bias", "mean", "variance"),
                       PLAIT_NAMES("normal", "new_mean", "new_variance"));
    plait_builder_set_int(b, "training_mode", 1);
    plait_builder_node(b, "Dropout", PLAIT_NAMES("normal", "share", "on"), PLAIT_NAMES("y"));
    plait_builder_constant(b, "axis", PLAIT_INT64, 1, (int64_t[]){1}, &(int64_t){1});
    plait_builder_node(b, "Unsqueeze", PLAIT_NAMES("y", "axis"), PLAIT_NAMES("frames"));
    plait_builder_output(b, "frames");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    return model;
}

/* Without a path, it is the model above. */
static void survive_failures(const char *path, const char *target, job *work) {
    flaky allocator = {0};
    plait_context *context;
    plait_model *model;
    ck_assert_ok(flaky_context(&allocator, &context, ERROR));
    if (path)
        ck_assert_ok(plait_model_load(context, path, &model, ERROR));
    else
        model = build_in_training_mode(context);
    plait_value *data = make_data(model, target);
    long live = allocator.live;
    allocator.countdown = 0;
    ck_assert_ok(work(model, data, ERROR));

    /* Every allocation if they are few, and otherwise a spread of them. */
    const long total = -allocator.countdown, stride = 1 + total / 300;
    for (long failing = 1; failing <= total; failing += stride) {
        plait_error error;
        allocator.countdown = failing;
        plait_status status = work(model, data, &error);
        ck_assert_msg(status == PLAIT_OK || status == PLAIT_OUT_OF_MEMORY, "%s", error.message);
        ck_assert_int_eq(allocator.live, live);
    }
    plait_value_release(data);
    plait_model_release(model);
    plait_context_release(context);
}

static plait_status differentiate(const plait_model *model, const plait_value *data,
                                  plait_error *error) {
    plait_model *tangent;
    plait_grad_options options = {sizeof options, .wrt_weights = true, .forward = true};
    plait_status status = plait_model_grad(model, &options, &tangent, error);
    plait_model_release(tangent);
    return status;
}

static plait_status verify(const plait_model *model, const plait_value *data, plait_error *error) {
    char *report;
    plait_grad_options options = {sizeof options, .threads = 1};
    plait_status status = plait_model_verify_grad(model, &options, data, &report, error);
    plait_free(report);
    return status;
}

static plait_status train(const plait_model *model, const plait_value *data, plait_error *error) {
    plait_trainer *trainer;
    plait_model *trained = NULL;
    plait_trainer_options options = {sizeof options, .target = "label", .threads = 1};
    plait_fit_options fit = {sizeof fit, .epochs = 2};
    plait_status status = plait_trainer_create(model, &options, data, &trainer, error);
    if (!status) status = plait_trainer_fit(trainer, data, &fit, error);
    if (!status) status = plait_trainer_model(trainer, &trained, error);
    plait_model_release(trained);
    plait_trainer_release(trainer);
    return status;
}

static plait_model *build_loss(void) {
    plait_builder *b = plait_builder_create(NULL, 0);
    plait_builder_input(b, "y", PLAIT_FLOAT64, "n, 3");
    plait_builder_input(b, "wanted", PLAIT_FLOAT64, "n, 3");
    plait_builder_node(b, "Mul", PLAIT_NAMES("y", "wanted"), PLAIT_NAMES("loss"));
    plait_builder_output(b, "loss");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    return model;
}

static void put_ones(plait_value *data, const char *key, plait_dtype dtype, int64_t width) {
    plait_value *ones = zeros(dtype, 2, (int64_t[]){6, width});
    ck_assert_ok(plait_value_fill(NULL, ones, 1, ERROR));
    ck_assert_ok(plait_dict_set(NULL, data, plait_text_key(key), ones, ERROR));
}

/* It goes on from the checkpoint, if there is one. */
static plait_status fit_until(int64_t epochs, const plait_model *model,
                              const plait_trainer_options *options, const plait_value *data,
                              plait_error *error) {
    plait_fit_options fit = {sizeof fit,        .epochs = epochs,
                             .batch_size = 2,   .accumulate = 2,
                             .validation = 0.3, .checkpoint = "state",
                             .resume = true,    .schedule = PLAIT_SCHEDULE_COSINE,
                             .patience = 1};
    plait_trainer *trainer;
    plait_model *trained = NULL;
    plait_status status = plait_trainer_create(model, options, data, &trainer, error);
    if (!status) status = plait_trainer_fit(trainer, data, &fit, error);
    if (!status) status = plait_trainer_model(trainer, &trained, error);
    plait_model_release(trained);
    plait_trainer_release(trainer);
    return status;
}

static plait_status train_with_every_setting(const plait_model *model, const plait_value *unused,
                                             plait_error *error) {
    plait_value *data;
    ck_assert_ok(plait_value_create(NULL, PLAIT_DICT, &data, ERROR));
    put_ones(data, "x", PLAIT_FLOAT64, 3);
    put_ones(data, "label", PLAIT_INT64, 1);
    plait_model *loss = build_loss();
    const size_t size = sizeof(plait_loss_term);
    const plait_loss_term terms[] = {
        {size, PLAIT_LOSS_CROSS_ENTROPY, "label", "y", 1, 0.1, (double[]){1, 2, 3}, 3},
        {size, PLAIT_LOSS_NEXT_TOKEN, "label", .weight = 1, .mask = "label"},
        {size, PLAIT_LOSS_CTC, "label", .weight = 1, .input_lengths = "label"},
        {size, PLAIT_LOSS_MODEL, "x", .weight = 1, .model = loss},
    };
    plait_trainer_options options = {sizeof options,
                                     .threads = 1,
                                     .terms = terms,
                                     .term_count = PL_COUNT(terms),
                                     .stop_gradient = PLAIT_NAMES("bias"),
                                     .stop_gradient_count = 1,
                                     .rates = &(plait_rate){"sc*", 0.1},
                                     .rate_count = 1};
    remove("state");
    plait_status status = fit_until(1, model, &options, data, error);
    if (!status) status = fit_until(2, model, &options, data, error);
    plait_model_release(loss);
    plait_value_release(data);
    return status;
}

START_TEST(differentiating_survives_failed_allocations) {
    const char *const paths[] = {PLAIT_SOURCE_DIR "/models/toys/loop_if.script.onnx",
                                 PLAIT_SOURCE_DIR "/models/toys/gru.script.onnx"};
    survive_failures(paths[_i], NULL, differentiate);
}
END_TEST

START_TEST(verifying_survives_failed_allocations) {
    survive_failures(PLAIT_SOURCE_DIR "/models/toys/mlp.script.onnx", NULL, verify);
}
END_TEST

START_TEST(training_survives_failed_allocations) {
    survive_failures(PLAIT_SOURCE_DIR "/models/digits_untrained.onnx", "label", train);
}
END_TEST

START_TEST(every_setting_survives_failed_allocations) {
    enter_scratch_folder();
    survive_failures(NULL, NULL, train_with_every_setting);
    ck_assert_int_le(leave_scratch_folder(), 1);
}
END_TEST

/* Settings */

/* A caller's terms may be longer than the library's. The loss is the mean of the bias, which is 1,
 * times the sum of the weights. */
START_TEST(terms_are_read_by_their_size_and_the_rate_can_be_set) {
    struct {
        plait_loss_term known;
        int64_t unknown;
    } terms[2];
    for (int i = 0; i < PL_COUNT(terms); i++) {
        plait_loss_term_init(&terms[i].known, sizeof terms[i], PLAIT_LOSS_OWN);
        terms[i].known.of = "normal";
    }
    terms[1].known.weight = 2;
    plait_trainer_options options;
    plait_trainer_options_init(&options, sizeof options, PLAIT_SGD);
    options.terms = &terms[0].known;
    options.term_count = PL_COUNT(terms);
    plait_model *model = build_in_training_mode(test_env->context);
    plait_value *data, *grads;
    ck_assert_ok(plait_value_create(NULL, PLAIT_DICT, &data, ERROR));
    put_ones(data, "x", PLAIT_FLOAT64, 3);
    plait_trainer *trainer;
    plait_metrics metrics;
    ck_assert_ok(plait_trainer_create(model, &options, data, &trainer, ERROR));
    ck_assert_ok(plait_trainer_gradients(trainer, data, &grads, &metrics, ERROR));
    ck_assert_double_eq_tol(metrics.loss, 3, 1e-12);
    ck_assert_ok(plait_trainer_set_learning_rate(trainer, 0.25, ERROR));
    ck_assert_ok(plait_trainer_apply(trainer, grads, ERROR));
    ck_assert_double_eq(plait_trainer_last_learning_rate(trainer), 0.25);
    const plait_value *bias =
        plait_dict_find(plait_trainer_weights(trainer), plait_text_key("bias"));
    ck_assert_double_eq_tol(plait_tensor_number(bias, 0), 0.75, 1e-12);
    plait_trainer_release(trainer);

    options.target = "x";
    ck_assert_int_eq(plait_trainer_create(model, &options, data, &trainer, NULL),
                     PLAIT_INVALID_ARGUMENT);
    plait_value_release(grads);
    plait_value_release(data);
    plait_model_release(model);
}
END_TEST

/* Checkpoints */

/* Users' checkpoints hold a fingerprint that is made with this hash. If this test fails, none of
 * them can be resumed: restore the hash, and leave the numbers as they are. */
START_TEST(the_hash_of_fingerprints_never_changes) {
    ck_assert_uint_eq(pl_hash(1, "", 0), 0xE1CB5CC8FDB8080Bu);
    ck_assert_uint_eq(pl_hash(0, "plait", 5), 0x2CBFB5E33E48F4AEu);
    ck_assert_uint_eq(pl_hash(0, "8 bytes.", 8), 0xFCF1EA48993F13EEu);
    ck_assert_uint_eq(pl_hash(UINT64_MAX, "a key of 17 bytes", 17), 0x1F69C67F3FBBCBF3u);
}

START_TEST(a_file_in_a_checkpoints_place_is_kept) {
    enter_scratch_folder();
    ck_assert_ok(pl_file_write(test_env, "state", "earlier", 7));
    plait_model *model;
    ck_assert_ok(plait_model_load(test_env->context,
                                  PLAIT_SOURCE_DIR "/models/digits_untrained.onnx", &model, ERROR));
    plait_value *data = make_data(model, "label");
    plait_trainer *trainer;
    plait_trainer_options options = {sizeof options, .target = "label", .threads = 1};
    ck_assert_ok(plait_trainer_create(model, &options, data, &trainer, ERROR));
    plait_fit_options fit = {sizeof fit, .checkpoint = "state"};
    for (int i = 0; i < 2; i++)
        ck_assert_ok(plait_trainer_fit(trainer, data, &fit, ERROR));
    ck_assert_str_eq(plait_trainer_warning(trainer, 0),
                     "state was there before this run, and is kept as state.old-1");
    ck_assert_ptr_null(plait_trainer_warning(trainer, 1));
    pl_buffer *kept = pl_file_read(test_env, "state.old-1");
    ck_assert_uint_eq(kept->size, 7);
    pl_buffer_release(kept);
    plait_trainer_release(trainer);
    plait_value_release(data);
    plait_model_release(model);
    ck_assert_int_eq(leave_scratch_folder(), 2);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, the_hash_of_fingerprints_never_changes);
    tcase_add_test(tests, a_file_in_a_checkpoints_place_is_kept);
    tcase_add_loop_test(tests, differentiating_survives_failed_allocations, 0, 2);
    tcase_add_test(tests, verifying_survives_failed_allocations);
    tcase_add_test(tests, training_survives_failed_allocations);
    tcase_add_test(tests, every_setting_survives_failed_allocations);
    tcase_add_test(tests, terms_are_read_by_their_size_and_the_rate_can_be_set);
}
