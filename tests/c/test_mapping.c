/* Files that are changed while they are mapped, at the worst moments. */
#include "base/file.h"
#include "base/memory.h"
#include "base/os.h"
#include "io/onnx.h"
#include "plait/plait.h"
#include "support/scratch.h"
#include "support/suite.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

enum { ELEMENTS = 1 << 20, BYTES = 4 * ELEMENTS }; /* The least that is mapped. */

/* Dates a file back, so that a write shows however coarse the file system's clock is. */
static void age(const char *path) {
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){{1}, {1}}, 0), 0);
}

static void overwrite_end(const char *path) {
    int file = open(path, O_WRONLY);
    ck_assert(lseek(file, -64, SEEK_END) > 0 && write(file, "changed", 7) == 7 && close(file) == 0);
}

static void cut_short(const char *path) {
    ck_assert_int_eq(truncate(path, 100), 0);
}

static void (*const changes[])(const char *path) = {overwrite_end, cut_short};

static void make_file(const char *path) {
    void *zeros = pl_alloc_zeroed(test_env, BYTES, 1);
    ck_assert_ok(pl_file_write(test_env, path, zeros, BYTES));
    pl_free(zeros);
    age(path);
}

/* y = -x + table, in two steps. */
static plait_model *load_model(void) {
    float *table = pl_alloc_zeroed(test_env, ELEMENTS, sizeof *table);
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "");
    plait_builder_constant(b, "table", PLAIT_FLOAT32, 1, (int64_t[]){ELEMENTS}, table);
    plait_builder_node(b, "Neg", PLAIT_NAMES("x"), PLAIT_NAMES("negative"));
    plait_builder_node(b, "Add", PLAIT_NAMES("negative", "table"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    pl_free(table);
    plait_model *model;
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    ck_assert_ok(plait_model_save(model, "m.onnx", ERROR));
    plait_model_release(model);
    age("m.onnx");
    ck_assert_ok(plait_model_load(CONTEXT, "m.onnx", &model, ERROR));
    return model;
}

static void change_after_first_step(void *user, const plait_step *step) {
    int *change = user;
    if (*change >= 0) changes[*change]("m.onnx");
    *change = -1;
}

START_TEST(a_change_in_the_middle_of_a_run_is_an_error) {
    enter_scratch_folder();
    plait_model *model = load_model();
    plait_session *session;
    plait_session_options plain = {sizeof plain, .threads = 2, .plain = true};
    ck_assert_ok(plait_session_create(model, &plain, &session, ERROR));
    plait_value *x, *y;
    ck_assert_ok(plait_tensor_create(CONTEXT, PLAIT_FLOAT32, 0, NULL, NULL, &x, ERROR));
    int change = _i;
    plait_run_options options = {sizeof options, .observe = change_after_first_step,
                                 .observe_user = &change};
    plait_session_run(session, (const plait_value *[]){x}, &options, &y, ERROR);
    expect_error(PLAIT_IO_ERROR, "m.onnx was changed while in use");
    ck_assert_ptr_null(y);
    plait_value_release(x);
    plait_session_release(session);
    plait_model_release(model);
    leave_scratch_folder();
}

START_TEST(changed_weights_are_not_saved) {
    enter_scratch_folder();
    plait_model *model = load_model();
    changes[_i]("m.onnx");
    plait_model_save(model, "whole.onnx", ERROR);
    expect_error(PLAIT_IO_ERROR, "m.onnx was changed");
    pl_onnx_save_split(test_env, (const pl_model *)model, "split.onnx", 0);
    expect_error(PLAIT_IO_ERROR, "m.onnx was changed");
    plait_model_release(model);
    ck_assert_int_eq(leave_scratch_folder(), 1);
}

static void read_last_byte(void *file) {
    (void)((const volatile char *)((pl_buffer *)file)->data)[BYTES - 1];
}

START_TEST(a_worker_survives_a_file_that_is_cut_short) {
    enter_scratch_folder();
    make_file("data");
    pl_buffer *file = pl_file_read(test_env, "data");
    cut_short("data");
    pl_os_thread worker;
    ck_assert(pl_os_thread_start(&worker, read_last_byte, file));
    pl_os_thread_join(&worker);
    pl_file_release(test_env, file);
    expect_error(PLAIT_IO_ERROR, "data was changed");
    leave_scratch_folder();
}

START_TEST(a_reader_is_told_of_a_change) {
    enter_scratch_folder();
    make_file("data");
    pl_buffer *file = pl_file_read(test_env, "data");
    ck_assert_int_eq(file->kind, PL_BUFFER_MAPPED);
    changes[_i]("data");
    ck_assert_int_eq(((const volatile char *)file->data)[BYTES - 1], 0);
    pl_file_release(test_env, file);
    expect_error(PLAIT_IO_ERROR, "data was changed");
    make_file("data");
    ck_assert_ok(pl_file_release(test_env, pl_file_read(test_env, "data")));
    leave_scratch_folder();
}

START_TEST(a_value_does_not_stay_in_its_file) {
    enter_scratch_folder();
    /* A TensorProto of uint8[2^22] as far as its raw_data, which is then all zeros. */
    const char start[] = "\x08\x80\x80\x80\x02\x10\x02\x4A\x80\x80\x80\x02";
    ck_assert_ok(pl_file_write(test_env, "x.pb", start, sizeof start - 1));
    ck_assert_int_eq(truncate("x.pb", sizeof start - 1 + BYTES), 0);
    plait_value *x;
    ck_assert_ok(plait_value_read(CONTEXT, "x.pb", NULL, &x, ERROR));
    overwrite_end("x.pb");
    ck_assert_double_eq(plait_tensor_number(x, BYTES - 64), 0);
    plait_value_release(x);
    leave_scratch_folder();
}

START_TEST(files_are_read_once_descriptors_run_short) {
    enum { LIMIT = 64 };
    enter_scratch_folder();
    make_file("data");
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);
    pl_buffer *files[LIMIT / 2];
    for (int i = 0; i < PL_COUNT(files); i++)
        ck_assert_ptr_nonnull(files[i] = pl_file_read(test_env, "data"));
    ck_assert_int_eq(files[0]->kind, PL_BUFFER_MAPPED);
    ck_assert_int_eq(files[PL_COUNT(files) - 1]->kind, PL_BUFFER_HEAP);
    for (int i = 0; i < PL_COUNT(files); i++)
        pl_buffer_release(files[i]);
    leave_scratch_folder();
}

/* Has plait map a file, and then reads past the end of a mapping that is the program's own. */
static void cause_bus_error(void) {
    enter_scratch_folder();
    make_file("data");
    ck_assert_ptr_nonnull(pl_file_read(test_env, "data"));
    make_file("own");
    const volatile char *own = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE, open("own", O_RDONLY), 0);
    cut_short("own");
    leave_scratch_folder();
    (void)own[BYTES - 1];
}

enum { HANDLED = 42 };

static void on_bus_error(int number) {
    _exit(HANDLED);
}

START_TEST(other_bus_errors_reach_the_programs_handler) {
    signal(SIGBUS, on_bus_error);
    cause_bus_error();
}

START_TEST(other_bus_errors_still_end_the_process) {
    signal(SIGBUS, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    cause_bus_error();
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_change_in_the_middle_of_a_run_is_an_error, 0, PL_COUNT(changes));
    tcase_add_loop_test(tests, changed_weights_are_not_saved, 0, PL_COUNT(changes));
    tcase_add_loop_test(tests, a_reader_is_told_of_a_change, 0, PL_COUNT(changes));
    tcase_add_test(tests, a_worker_survives_a_file_that_is_cut_short);
    tcase_add_test(tests, a_value_does_not_stay_in_its_file);
    tcase_add_test(tests, files_are_read_once_descriptors_run_short);
    tcase_add_exit_test(tests, other_bus_errors_reach_the_programs_handler, HANDLED);
    tcase_add_test_raise_signal(tests, other_bus_errors_still_end_the_process, SIGBUS);
}
