/* The CUDA driver, under a queue, on the mock. Each test has a process of its own. */
#include "device/kernels/parameters.h"
#include "device/queue.h"
#include "mock/mock.h"
#include "support/suite.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST = 1000 };

static void write_text(pl_text *text, const void *key) {
    pl_text_printf(text, "%s", (const char *)key);
}

static const pl_kernel_source source = {"test's", {"add"}, write_text};

/* It adds a number to each element, and so shows which arguments it got. */
static const char addition[] =
    "struct parameters { int count; float term; };\n"
    "KERNEL(add, parameters, 2) {\n"
    "    int i = item_of_thread();\n"
    "    if (i < p.count) OPERAND(float, 0)[i] = OPERAND(float, 1)[i] + p.term;\n"
    "}\n";

static pl_queue *open_queue(const char *name) {
    setenv("PLAIT_KERNEL_CACHE", "", 1);
    pl_device *device;
    pl_queue *queue = NULL;
    if (pl_device_open(test_env, name, &device) == PLAIT_OK)
        pl_queue_create(test_env, device, NULL, PLAIT_PRECISION_FLOAT32, &queue);
    return queue;
}

static pl_queue *must_open(const char *name) {
    pl_queue *queue = open_queue(name);
    ck_assert_ok(pl_status(test_env));
    return queue;
}

static void close_queue(pl_queue *queue) {
    pl_queue_destroy(queue);
    ck_assert_int_eq(mock_cuda_objects(), 0);
}

static pl_tensor on_host(float *data, int64_t count) {
    pl_tensor tensor;
    pl_tensor_describe(test_env, PLAIT_FLOAT32, 1, &count, &tensor);
    tensor.data = data;
    return tensor;
}

static pl_tensor send(pl_queue *queue, float *data, int64_t count) {
    pl_tensor here = on_host(data, count), there = pl_queue_scratch(queue, here.dtype, 1, &count);
    pl_queue_write(queue, &there, &here);
    return there;
}

static void fetch(pl_queue *queue, float *data, const pl_tensor *there) {
    pl_tensor here = on_host(data, there->dims[0]);
    pl_queue_read(queue, &here, there);
}

static pl_tensor add(pl_queue *queue, const char *text, const pl_tensor *x, float term) {
    struct {
        int count;
        float term;
    } p = {(int)x->dims[0], term};
    pl_tensor y = pl_queue_scratch(queue, x->dtype, 1, x->dims);
    pl_kernel_module *module = pl_queue_module(queue, &source, text, strlen(text) + 1);
    int groups = (p.count + PL_GROUP_THREADS - 1) / PL_GROUP_THREADS;
    pl_queue_launch(queue, &(pl_kernel_call){module, 0, {groups}, PL_ARGUMENTS(p, &y, x)});
    return y;
}

/* A run of some additions, on other numbers each time. It is checked if it succeeds. */
static plait_status run(pl_queue *queue, const char *text, int count, int launches, float term) {
    static int runs;
    float in[LONGEST], out[LONGEST] = {0};
    runs++;
    for (int i = 0; i < count; i++)
        in[i] = (float)(i * runs);
    pl_queue_begin(queue, test_env);
    pl_tensor x = send(queue, in, count);
    for (int i = 0; i < launches; i++)
        x = add(queue, text, &x, term);
    fetch(queue, out, &x);
    PL_TRY(pl_queue_end(queue));
    for (int i = 0; i < count; i++)
        ck_assert_float_eq(out[i], in[i] + (float)launches * term);
    return PLAIT_OK;
}

static void expect_calls(const char *name, long count) {
    ck_assert_msg(mock_cuda_calls(name) == count, "%ld calls of %s", mock_cuda_calls(name), name);
}

/* Graphs */

START_TEST(a_repeated_run_is_one_launch_and_one_wait) {
    pl_queue *queue = must_open("cuda");
    ck_assert_ok(run(queue, addition, LONGEST, 3, 1));
    long allocations = mock_cuda_calls("cuMemAlloc");
    for (int i = 0; i < 4; i++)
        ck_assert_ok(run(queue, addition, LONGEST, 3, 1));
    expect_calls("cuMemAlloc", allocations);
    expect_calls("cuLaunchKernel", 3);
    expect_calls("cuGraphInstantiateWithFlags", 1);
    expect_calls("cuGraphLaunch", 5);
    expect_calls("cuStreamSynchronize", 5);
    close_queue(queue);
}
END_TEST

START_TEST(two_runs_take_turns_and_others_update_their_graphs_or_replace_them) {
    pl_queue *queue = must_open("cuda");
    for (int i = 0; i < 6; i++)
        ck_assert_ok(run(queue, addition, 10, 3, (float)(i % 2)));
    expect_calls("cuLaunchKernel", 6);
    ck_assert_ok(run(queue, addition, LONGEST, 3, 1));
    ck_assert_ok(run(queue, addition, LONGEST, 3, 2));
    expect_calls("cuGraphExecUpdate", 2);
    expect_calls("cuGraphInstantiateWithFlags", 2);
    ck_assert_ok(run(queue, addition, LONGEST, 4, 2));
    expect_calls("cuGraphInstantiateWithFlags", 3);
    expect_calls("nvrtcCompileProgram", 1);
    close_queue(queue);
}
END_TEST

/* As when another thread waits for the whole device. */
START_TEST(a_run_that_cannot_be_recorded_is_launched_singly) {
    pl_queue *queue = must_open("cuda");
    ck_assert_ok(run(queue, addition, 10, 3, 1));
    setenv("MOCK_CUDA_FAIL", "cuStreamEndCapture=901", 1);
    ck_assert_ok(run(queue, addition, 10, 3, 2));
    expect_calls("cuGraphLaunch", 1);
    unsetenv("MOCK_CUDA_FAIL");
    ck_assert_ok(run(queue, addition, 10, 3, 2));
    expect_calls("cuGraphLaunch", 2);
    close_queue(queue);
}
END_TEST

/* Other libraries */

START_TEST(the_caller_keeps_its_context) {
    setenv("MOCK_CUDA_DEVICES", "2", 1);
    CUcontext own, current;
    ck_assert(!cuInit(0) && !cuDevicePrimaryCtxRetain(&own, 0) && !cuCtxPushCurrent(own));
    pl_queue *queue = must_open("cuda:1");
    ck_assert_ok(run(queue, addition, 10, 3, 1));
    ck_assert(pl_queue_has_library_products(queue));
    close_queue(queue);
    ck_assert(!cuCtxGetCurrent(&current) && current == own);
    expect_calls("cuCtxPopCurrent", mock_cuda_calls("cuCtxPushCurrent") - 1);
}
END_TEST

START_TEST(a_run_follows_the_default_stream_if_it_is_told_to) {
    pl_queue *queue = must_open("cuda");
    float in = 5, out = 0;
    CUcontext own;
    ck_assert(!cuDevicePrimaryCtxRetain(&own, 0) && !cuCtxPushCurrent(own));
    pl_queue_begin(queue, test_env);
    pl_tensor x = pl_queue_scratch(queue, PLAIT_FLOAT32, 1, (int64_t[]){1});
    ck_assert(!cuMemcpyHtoDAsync((uintptr_t)x.data, &in, sizeof in, CU_STREAM_LEGACY));
    if (_i) pl_queue_follow_others(queue);
    pl_tensor y = add(queue, addition, &x, 1);
    fetch(queue, &out, &y);
    ck_assert_ok(pl_queue_end(queue));
    ck_assert_int_eq(out == 6, _i);
    close_queue(queue);
}
END_TEST

/* cuBLAS */

enum { ROOM = 200 };

static void check_product(const pl_library_product *p, const float *a, const float *b,
                          const float *c) {
    for (int batch = 0; batch < p->batches; batch++)
        for (int i = 0; i < p->rows; i++)
            for (int j = 0; j < p->columns; j++) {
                float sum = 1;
                for (int k = 0; k < p->depth; k++)
                    sum += a[batch * p->a_batch + i * p->a_row + k * p->a_depth] *
                           b[batch * p->b_batch + k * p->b_depth + j * p->b_column];
                ck_assert_float_eq(c[batch * p->c_batch + i * p->columns + j], sum);
            }
}

/* A kernel follows the product, so that both are recorded. */
static plait_status multiply(pl_queue *queue, pl_library_product p) {
    float a[ROOM], b[ROOM], c[ROOM] = {0};
    for (int i = 0; i < ROOM; i++)
        a[i] = (float)(i * 7 % 23), b[i] = (float)(i * 5 % 19);
    pl_queue_begin(queue, test_env);
    pl_tensor x = send(queue, a, ROOM), y = send(queue, b, ROOM), z = send(queue, c, ROOM);
    pl_queue_launch(queue, &(pl_kernel_call){NULL, 0, {1}, PL_ARGUMENTS(p, &x, &y, &z)});
    z = add(queue, addition, &z, 1);
    fetch(queue, c, &z);
    PL_TRY(pl_queue_end(queue));
    check_product(&p, a, b, c);
    return PLAIT_OK;
}

static const pl_library_product products[] = {
    {3, 4, 5, 2, 15, 5, 1, 20, 4, 1, 12}, {3, 4, 5, 2, 40, 1, 7, 0, 6, 1, 13},
    {3, 4, 5, 2, 0, 8, 1, 50, 1, 9, 12},  {3, 4, 5, 1, 0, 1, 3, 0, 1, 5, 0},
    {3, 4, 1, 1, 0, 1, 1, 0, 1, 1, 0},    {1, 1, 5, 3, 5, 1, 1, 5, 1, 1, 1},
};

START_TEST(cublas_multiplies_each_layout_at_each_precision) {
    static const char *const types[] = {
        [PLAIT_PRECISION_FLOAT32] = "CUBLAS_COMPUTE_32F",
        [PLAIT_PRECISION_TF32] = "CUBLAS_COMPUTE_32F_FAST_TF32",
        [PLAIT_PRECISION_BFLOAT16] = "CUBLAS_COMPUTE_32F_FAST_16BF",
        [PLAIT_PRECISION_FLOAT16] = "CUBLAS_COMPUTE_32F_FAST_16F",
    };
    pl_queue *queue = must_open("cuda");
    expect_calls("cublasCreate", 0);
    ck_assert(pl_queue_has_library_products(queue));
    for (int i = 0; i < PL_COUNT(products); i++) {
        pl_library_product p = products[i];
        p.precision = _i;
        ck_assert_ok(multiply(queue, p));
    }
    expect_calls(types[_i], PL_COUNT(products));
    expect_calls("cuGraphLaunch", PL_COUNT(products));
    close_queue(queue);
}
END_TEST

/* Other GPUs */

static const struct {
    const char *architecture, *option;
    bool has_tensor_cores;
} gpus[] = {{"75", "=sm_75 ", false}, {"90", "=sm_90 ", true}, {"120", "=compute_90 ", true}};

START_TEST(a_gpu_gets_machine_code_unless_it_is_newer_than_nvrtc) {
    setenv("MOCK_CUDA_ARCHITECTURE", gpus[_i].architecture, 1);
    pl_queue *queue = must_open("cuda");
    ck_assert_ptr_nonnull(strstr(queue->device->facts.compiler.text, gpus[_i].option));
    ck_assert_int_eq(queue->device->facts.has_tensor_cores, gpus[_i].has_tensor_cores);
    ck_assert_ok(run(queue, addition, 10, 1, 1));
    close_queue(queue);
}
END_TEST

/* Failures */

static const struct {
    const char *variable, *value, *words;
} absences[] = {
    {"MOCK_CUDA_FAIL", "cuDriverGetVersion=34", "libcuda.so.1 is the toolkit's stub"},
    {"MOCK_CUDA_DRIVER", "11080", "too old: it has CUDA 11.8, and plait needs 12.0"},
    {"MOCK_CUDA_DRIVER", "12040", "NVRTC 13.0, but the driver and the GPU stop at CUDA 12"},
    {"MOCK_CUDA_ARCHITECTURE", "70", "NVRTC 13.0, but the driver and the GPU stop at CUDA 12"},
    {"MOCK_CUDA_DEVICES", "0", "no CUDA-capable device is detected (error 100)"},
    {"MOCK_CUDA_FAIL", "cuInit=803", "CUDA could not start: the driver does not say why"},
};

START_TEST(what_is_missing_is_named) {
    setenv(absences[_i].variable, absences[_i].value, 1);
    ck_assert_ptr_null(open_queue("cuda"));
    expect_error(PLAIT_DEVICE_ERROR, absences[_i].words);
    unsetenv(absences[_i].variable);
    pl_queue *queue = must_open("cuda");
    ck_assert_ok(run(queue, addition, 10, 2, 1));
    close_queue(queue);
}
END_TEST

START_TEST(a_gpu_that_nvrtc_has_dropped_is_refused) {
    setenv("MOCK_CUDA_NVRTC", "12", 1);
    setenv("MOCK_CUDA_ARCHITECTURE", "35", 1);
    ck_assert_ptr_null(open_queue("cuda"));
    expect_error(PLAIT_DEVICE_ERROR, "compute capability, 3.5, is too old");
}
END_TEST

START_TEST(a_queue_outlives_a_lack_of_memory_and_a_bad_kernel) {
    setenv("MOCK_CUDA_MEMORY", "8000", 1);
    pl_queue *queue = must_open("cuda");
    run(queue, addition, LONGEST, 3, 1);
    expect_error(PLAIT_OUT_OF_MEMORY, "CUDA has no memory");
    ck_assert(!pl_queue_has_library_products(queue));
    run(queue, "KERNEL(add, int, 2) { unheard_of(); }", 10, 3, 1);
    ck_assert_ptr_nonnull(strstr(test_env->error.message, "unheard_of"));
    expect_error(PLAIT_DEVICE_ERROR, "the test's kernels do not compile for cuda:0");
    ck_assert_ok(run(queue, addition, 10, 3, 1));
    close_queue(queue);
}
END_TEST

/* The first few can be done without. */
enum { DISPENSABLE = 8 };

// clang-format off
static const char *const fallible[] = {
    "cuStreamBeginCapture", "cuStreamEndCapture", "cuGraphInstantiateWithFlags",
    "cuGraphExecUpdate", "cublasCreate", "cublasSetStream", "cublasSetWorkspace", "cuDeviceGetName",
    "cuInit", "cuDeviceGetCount", "cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent",
    "cuStreamCreate", "cuMemAlloc", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "nvrtcCreateProgram",
    "nvrtcCompileProgram", "cuModuleLoadData", "cuModuleGetFunction", "cuLaunchKernel",
    "cuGraphLaunch", "cuEventCreate", "cuEventRecord", "cuStreamWaitEvent",
    "cublasGemmStridedBatchedEx",
};
// clang-format on

static plait_status use_everything(void) {
    pl_queue *queue = open_queue("cuda");
    for (int count = 1; count <= 3 && !pl_failed(test_env); count++)
        run(queue, addition, count, 2, 1);
    if (!pl_failed(test_env)) {
        pl_queue_follow_others(queue);
        if (pl_queue_has_library_products(queue)) multiply(queue, products[0]);
    }
    close_queue(queue);
    return pl_status(test_env);
}

START_TEST(any_call_may_fail) {
    pl_label failure = {""};
    pl_label_printf(&failure, "%s=999", fallible[_i]);
    setenv("MOCK_CUDA_FAIL", failure.text, 1);
    use_everything();
    ck_assert_int_gt(mock_cuda_calls(fallible[_i]), 0);
    if (_i >= DISPENSABLE) expect_error(PLAIT_DEVICE_ERROR, "error 999");
    unsetenv("MOCK_CUDA_FAIL");
    ck_assert_ok(use_everything());
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, a_repeated_run_is_one_launch_and_one_wait);
    tcase_add_test(tests, two_runs_take_turns_and_others_update_their_graphs_or_replace_them);
    tcase_add_test(tests, a_run_that_cannot_be_recorded_is_launched_singly);
    tcase_add_test(tests, the_caller_keeps_its_context);
    tcase_add_loop_test(tests, a_run_follows_the_default_stream_if_it_is_told_to, 0, 2);
    tcase_add_loop_test(tests, cublas_multiplies_each_layout_at_each_precision, 0, 4);
    tcase_add_loop_test(tests, a_gpu_gets_machine_code_unless_it_is_newer_than_nvrtc, 0,
                        PL_COUNT(gpus));
    tcase_add_loop_test(tests, what_is_missing_is_named, 0, PL_COUNT(absences));
    tcase_add_test(tests, a_gpu_that_nvrtc_has_dropped_is_refused);
    tcase_add_test(tests, a_queue_outlives_a_lack_of_memory_and_a_bad_kernel);
    tcase_add_loop_test(tests, any_call_may_fail, 0, PL_COUNT(fallible));
}
