/* Fails each allocation in turn. Every failure must end in a clean error, and leak nothing. */
#include "support/exercise.h"
#include "support/scratch.h"
#include "support/suite.h"

#include "io/file.h"
#include "io/onnx.h"
#include "ir/edit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct rationed_heap {
    long made, failing, live;
} rationed_heap;

static void *allocate(void *user, size_t size) {
    rationed_heap *heap = user;
    if (++heap->made == heap->failing) return NULL;
    heap->live++;
    return malloc(size);
}

static void deallocate(void *user, void *memory, size_t size) {
    ((rationed_heap *)user)->live--;
    free(memory);
}

typedef plait_status work(plait_context *context, const void *argument, plait_error *error);

/* Work may also succeed without an allocation, by taking a slower way. */
static void fail_each_allocation(work *attempt, const void *argument) {
    for (long failing = 1;; failing++) {
        rationed_heap heap = {.failing = failing};
        plait_context *context = NULL;
        plait_error error = {0};
        plait_status status = plait_context_create(&(plait_allocator){allocate, deallocate, &heap},
                                                   0, &context, &error);
        if (status == PLAIT_OK) status = attempt(context, argument, &error);
        plait_context_release(context);
        ck_assert_msg(heap.live == 0, "failing allocation %ld leaks", failing);
        bool has_failed = heap.made >= failing;
        ck_assert_msg(status == PLAIT_OK || (has_failed && status == PLAIT_OUT_OF_MEMORY),
                      "allocation %ld: %s", failing, error.message);
        if (!has_failed) return;
    }
}

static const struct scenario {
    const char *model;
    job job;
} scenarios[] = {
    {"tests/models/tiny_cnn.onnx", JOB_SAVE},
    {"tests/models/tiny_cnn.onnx", JOB_CHECK},
    {"tests/models/tiny_cnn.onnx", JOB_RUN},
    {"tests/models/tiny_cnn.onnx", JOB_SIMPLIFY},
    {"tests/models/tiny_cnn.onnx", JOB_GRAD},
    {"tests/models/tiny_cnn.onnx", JOB_TRAIN},
    {"tests/models/control_flow.onnx", JOB_SAVE},
    {"tests/models/control_flow.onnx", JOB_CHECK},
    {"tests/models/control_flow.onnx", JOB_RUN_PLAIN},
    {"tests/models/control_flow.onnx", JOB_GRAD},
    {"models/pipelines/text_tfidf.onnx", JOB_RUN},
    {"models/pipelines/linear_classifier.onnx", JOB_RUN},
};

typedef struct model_job {
    const pl_buffer *file;
    job job;
} model_job;

static plait_status do_job(plait_context *context, const void *argument, plait_error *error) {
    const model_job *task = argument;
    return exercise_model(context, task->file->data, task->file->size, task->job, 0, error);
}

START_TEST(jobs_survive) {
    ck_assert_int_eq(chdir(PLAIT_SOURCE_DIR), 0);
    pl_buffer *file = pl_file_read(test_env, scenarios[_i].model);
    ck_assert_ptr_nonnull(file);
    fail_each_allocation(do_job, &(model_job){file, scenarios[_i].job});
    pl_buffer_release(file);
}

static plait_status copy_with_external_data(plait_context *context, const void *argument,
                                            plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    pl_model *model, *again = NULL;
    if (!pl_onnx_load(&env, argument, &model) && !pl_onnx_save_split(&env, model, "copy.onnx", 0))
        pl_onnx_load(&env, "copy.onnx", &again);
    pl_model_release(model);
    pl_model_release(again);
    return pl_env_finish(&env, error);
}

START_TEST(files_survive) {
    enter_scratch_folder();
    fail_each_allocation(copy_with_external_data, PLAIT_SOURCE_DIR "/tests/models/tiny_cnn.onnx");
    leave_scratch_folder();
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, jobs_survive, 0, PL_COUNT(scenarios));
    tcase_add_test(tests, files_survive);
}
