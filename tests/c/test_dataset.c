/* Data sets and pictures through the public API, also with allocations failing. */
#include "plait/plait.h"
#include "support/flaky.h"
#include "support/scratch.h"
#include "support/suite.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ERROR (&test_env->error)

/* y = w * x for pictures of one grey pixel, with w at 0. */
static plait_model *build_model(plait_context *context) {
    plait_builder *b = plait_builder_create(context, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT64, "n, 1, 1, 1");
    plait_builder_constant(b, "w", PLAIT_FLOAT64, 2, (int64_t[]){1, 1}, &(double){0});
    plait_builder_node(b, "Flatten", PLAIT_NAMES("x"), PLAIT_NAMES("flat"));
    plait_builder_node(b, "MatMul", PLAIT_NAMES("flat", "w"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    return model;
}

/* Samples whose x is 1. No assertion is made, since it may run on another thread. */
static plait_value *make_batch(int64_t count, int64_t target) {
    const double x[] = {1, 1, 1, 1};
    const int64_t t[] = {target, target, target, target};
    plait_value *batch, *array;
    plait_value_create(NULL, PLAIT_DICT, &batch, NULL);
    plait_tensor_create(NULL, PLAIT_FLOAT64, 4, (int64_t[]){count, 1, 1, 1}, x, &array, NULL);
    plait_dict_set(NULL, batch, plait_text_key("x"), array, NULL);
    plait_tensor_create(NULL, PLAIT_INT64, 1, &count, t, &array, NULL);
    plait_dict_set(NULL, batch, plait_text_key("label"), array, NULL);
    return batch;
}

/* At this rate, a step halves the distance from w to the mean of its targets. */
static plait_trainer *make_trainer(const plait_model *model) {
    plait_trainer_options options = {sizeof options,          PLAIT_LOSS_MSE, "label",
                                     .wrt = PLAIT_NAMES("w"), .wrt_count = 1, PLAIT_SGD,
                                     .learning_rate = 0.25,   .threads = 1};
    plait_value *example = make_batch(1, 0);
    plait_trainer *trainer;
    ck_assert_ok(plait_trainer_create(model, &options, example, &trainer, ERROR));
    plait_value_release(example);
    return trainer;
}

static double weight_of(const plait_trainer *trainer) {
    return plait_tensor_number(plait_value_item(plait_trainer_weights(trainer), 0), 0);
}

/* Batches */

typedef struct maker {
    pthread_t trainers_thread;
    bool was_elsewhere;
    int64_t fails_at;
} maker;

/* Three batches, of 1, 2 and 3 samples, whose targets are 3, 6 and 9. */
static plait_status next_batch(void *user, int64_t epoch, int64_t index, plait_value **out_batch,
                               plait_error *error) {
    maker *m = user;
    m->was_elsewhere |= !pthread_equal(pthread_self(), m->trainers_thread);
    if (index == m->fails_at) {
        snprintf(error->message, sizeof error->message, "the disk is gone");
        return PLAIT_IO_ERROR;
    }
    *out_batch = index < 3 ? make_batch(index + 1, 3 * (index + 1)) : NULL;
    return PLAIT_OK;
}

START_TEST(a_callback_gives_batches_on_either_thread) {
    maker m = {pthread_self(), .fails_at = -1};
    plait_batch_source source;
    plait_batch_source_init(&source, sizeof source);
    source.next = next_batch;
    source.user = &m;
    source.same_thread = _i;
    plait_dataset *data;
    ck_assert_ok(plait_dataset_of_batches(NULL, &source, &data, ERROR));
    ck_assert_ptr_null(plait_dataset_example(data));
    plait_model *model = build_model(NULL);
    plait_trainer *trainer = make_trainer(model);
    plait_fit_options fit = {sizeof fit, .accumulate = 2};
    ck_assert_ok(plait_trainer_fit_dataset(trainer, data, &fit, ERROR));
    ck_assert_double_eq_tol(weight_of(trainer), ((3 + 2 * 6) / 3.0 / 2 + 9) / 2, 1e-12);
    ck_assert(m.was_elsewhere == !source.same_thread);

    plait_error error;
    m.fails_at = 2;
    ck_assert_int_eq(plait_trainer_fit_dataset(trainer, data, &fit, &error), PLAIT_IO_ERROR);
    ck_assert_str_eq(error.message, "epoch 1, step 2: the disk is gone");
    plait_trainer_release(trainer);
    plait_model_release(model);
    plait_dataset_release(data);
}

/* Pictures */

START_TEST(a_picture_is_fitted_to_an_input) {
    plait_model *model = build_model(NULL);
    plait_value *picture, *fitted;
    ck_assert_ok(plait_tensor_create(NULL, PLAIT_UINT8, 3, (int64_t[]){1, 2, 1},
                                     (uint8_t[]){10, 30}, &picture, ERROR));
    plait_picture_options options;
    ck_assert_ok(plait_model_picture_options(model, &options, sizeof options, ERROR));
    options.has_scale = true;
    options.scale = 0.5;
    options.mean[options.mean_count++] = 4;
    const plait_type *type = plait_model_input_type(model, 0);
    ck_assert_ok(plait_picture_fit(NULL, picture, type, &options, &fitted, ERROR));
    ck_assert_int_eq(plait_tensor_count(fitted), 1);
    ck_assert_double_eq(plait_tensor_number(fitted, 0), 20 * 0.5 - 4);
    plait_value_release(fitted);
    options.mean_count = 2;
    ck_assert_int_eq(plait_picture_fit(NULL, picture, type, &options, &fitted, NULL),
                     PLAIT_INVALID_ARGUMENT);
    plait_value_release(picture);
    plait_model_release(model);
}

/* Failing allocations */

static const char *const files[] = {"data/a/0.pgm", "data/b/0.pgm", "data/b/bad.png", "0.npz",
                                    "1.npz"};
static const char *const folders[] = {"data/a", "data/b", "data"};

/* Tells whether this build can write shards. */
static bool write_files(void) {
    for (int i = PL_COUNT(folders); i-- > 0;)
        ck_assert_int_eq(mkdir(folders[i], 0700), 0);
    for (int i = 0; i < 3; i++)
        ck_assert_ok(plait_file_write(NULL, files[i], "P5 2 1 255 ab", i < 2 ? 13 : 1, ERROR));
    plait_status status = PLAIT_OK;
    for (int i = 3; i < PL_COUNT(files); i++) {
        plait_value *batch = make_batch(i, i);
        status = plait_value_write(NULL, batch, files[i], NULL);
        plait_value_release(batch);
    }
    return status == PLAIT_OK;
}

static void remove_files(void) {
    for (int i = 0; i < PL_COUNT(files); i++)
        unlink(files[i]);
    for (int i = 0; i < PL_COUNT(folders); i++)
        rmdir(folders[i]);
}

static plait_status open_and_fit(plait_trainer *trainer, const plait_model *model, const char *path,
                                 plait_error *error) {
    plait_dataset_options options = {sizeof options, model, .threads = 1};
    plait_dataset *data;
    plait_model *annotated = NULL;
    plait_status status = plait_dataset_open(NULL, &path, 1, &options, &data, error);
    plait_fit_options fit = {sizeof fit, .batch_size = 2, .validation_data = data};
    if (!status) status = plait_trainer_fit_dataset(trainer, data, &fit, error);
    if (!status && plait_dataset_class(data, 0))
        status = plait_dataset_annotate(data, model, &annotated, error);
    plait_model_release(annotated);
    plait_dataset_release(data);
    return status;
}

START_TEST(files_survive_failed_allocations) {
    enter_scratch_folder();
    const char *path = write_files() && _i ? "*.npz" : "data";
    flaky allocator = {0};
    plait_context *context;
    ck_assert_ok(flaky_context(&allocator, &context, ERROR));
    plait_model *model = build_model(context);
    plait_trainer *trainer = make_trainer(model);
    ck_assert_ok(open_and_fit(trainer, model, path, ERROR));
    allocator.countdown = 0;
    ck_assert_ok(open_and_fit(trainer, model, path, ERROR));
    for (long failing = -allocator.countdown; failing > 0; failing--) {
        plait_error error;
        allocator.countdown = failing;
        plait_status status = open_and_fit(trainer, model, path, &error);
        ck_assert_msg(status == PLAIT_OK || status == PLAIT_OUT_OF_MEMORY, "%s", error.message);
    }
    plait_trainer_release(trainer);
    plait_model_release(model);
    plait_context_release(context);
    ck_assert_int_eq(allocator.live, 0);
    remove_files();
    ck_assert_int_eq(leave_scratch_folder(), 0);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_callback_gives_batches_on_either_thread, 0, 2);
    tcase_add_test(tests, a_picture_is_fitted_to_an_input);
    tcase_add_loop_test(tests, files_survive_failed_allocations, 0, 2);
}
