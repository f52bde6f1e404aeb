/* A model that is saved as two files is whole at every moment. */
#include "support/scratch.h"
#include "support/suite.h"

#include "io/onnx.h"
#include "ir/edit.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ELEMENTS = 2 << 20, WEIGHT_BYTES = 4 * ELEMENTS, NAME_BYTES = WEIGHT_BYTES + 4096 };

/* Its one weight is all `mark`. */
static pl_model *marked_model(int32_t mark) {
    pl_model *model;
    pl_tensor weight;
    ck_assert_ok(pl_model_create(test_env, &model));
    ck_assert_ok(pl_tensor_create(test_env, PLAIT_INT32, 1, (int64_t[]){ELEMENTS}, &weight));
    pl_tensor_fill(&weight, &mark);
    pl_edge *edge = pl_graph_add_initializer(test_env, model->graph, "w", &weight);
    ck_assert_ok(pl_graph_add_output(test_env, model->graph, edge, "w"));
    pl_tensor_release(&weight);
    model->info.model_version = mark;
    return model;
}

static void save_marked(int32_t mark) {
    pl_model *model = marked_model(mark);
    ck_assert_ok(pl_onnx_save_split(test_env, model, "model.onnx", 0));
    pl_model_release(model);
}

/* The mark of the saved model, whose two files must agree on it. */
static int64_t saved_mark(void) {
    pl_model *model;
    ck_assert_ok(pl_onnx_load(test_env, "model.onnx", &model));
    const pl_tensor *weight = model->graph->initializers[0]->initializer;
    int64_t mark = model->info.model_version;
    ck_assert_int_eq(weight->buffer->kind, PL_BUFFER_MAPPED);
    ck_assert_int_eq(pl_tensor_int(weight, 0), mark);
    ck_assert_int_eq(pl_tensor_int(weight, ELEMENTS - 1), mark);
    pl_model_release(model);
    return mark;
}

START_TEST(saving_over_the_source_leaves_two_files) {
    enter_scratch_folder();
    save_marked(1);
    pl_model *loaded;
    ck_assert_ok(pl_onnx_load(test_env, "model.onnx", &loaded));
    save_marked(2);
    ck_assert_int_eq(saved_mark(), 2);
    ck_assert_ok(pl_onnx_save_split(test_env, loaded, "model.onnx", 0));
    ck_assert_int_eq(saved_mark(), 1);
    pl_model_release(loaded);
    ck_assert_int_eq(access("model.onnx.data", F_OK), 0);
    ck_assert_int_eq(leave_scratch_folder(), 2);
}

/* The disk fills while the weights are written, or after them, while the graph is. */
START_TEST(a_full_disk_leaves_the_earlier_model) {
    enter_scratch_folder();
    save_marked(1);
    pl_model *model = marked_model(2);
    char *name = pl_arena_alloc(test_env, &model->arena, NAME_BYTES + 1, 1);
    model->graph->name = memset(name, 'n', NAME_BYTES);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){_i ? WEIGHT_BYTES : WEIGHT_BYTES / 2, usual.rlim_max});
    pl_onnx_save_split(test_env, model, "model.onnx", 0);
    setrlimit(RLIMIT_FSIZE, &usual);
    expect_error(PLAIT_IO_ERROR, "cannot write");
    pl_model_release(model);
    ck_assert_int_eq(saved_mark(), 1);
    ck_assert_int_eq(leave_scratch_folder(), 2);
}

START_TEST(a_kill_at_any_moment_leaves_a_whole_model) {
    enter_scratch_folder();
    save_marked(1);
    pl_model *models[] = {marked_model(1), marked_model(2)};
    for (useconds_t delay = 1000; delay < 100000; delay += delay / 2) {
        pid_t saver = fork();
        ck_assert_int_ge(saver, 0);
        if (saver == 0) {
            for (int turn = 1; !pl_onnx_save_split(test_env, models[turn], "model.onnx", 0);)
                turn = !turn;
            _exit(1);
        }
        usleep(delay);
        kill(saver, SIGKILL);
        int outcome;
        ck_assert(waitpid(saver, &outcome, 0) == saver && WIFSIGNALED(outcome));
        saved_mark();
    }
    pl_model_release(models[0]);
    pl_model_release(models[1]);
    leave_scratch_folder();
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, saving_over_the_source_leaves_two_files);
    tcase_add_loop_test(tests, a_full_disk_leaves_the_earlier_model, 0, 2);
    tcase_add_test(tests, a_kill_at_any_moment_leaves_a_whole_model);
}
