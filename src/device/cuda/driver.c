/* The driver for CUDA. It works in each device's primary context, as CUDA's runtime does, so it can
 * share memory with other libraries. That context is current only during a call. */
#include "device/driver.h"

#include "base/memory.h"
#include "device/cuda/blas.h"
#include "device/cuda/compiler.h"
#include "device/cuda/libraries.h"
#include "device/kernels/parameters.h"

#include <string.h>

typedef struct state {
    CUdevice id;
    CUcontext context;
    int architecture;
    pl_cuda_target target;
} state;

static const state *state_of(const pl_device *device) {
    return device->state;
}

/* Makes the context current. If that succeeds, leave() gives the thread back the one it had. */
static unsigned enter(const state *own) {
    return pl_cuda.CtxPushCurrent(own->context);
}

/* Passes `result` on. */
static unsigned leave(unsigned result) {
    CUcontext left;
    pl_cuda.CtxPopCurrent(&left);
    return result;
}

/* The result of one call to the driver, between those two. */
#define WITHIN(own, call) (enter(own) ?: leave(pl_cuda.call))

/* Devices */

static int attribute_of(CUdevice id, unsigned attribute) {
    int value = 0;
    pl_cuda.DeviceGetAttribute(&value, attribute, id);
    return value;
}

/* Sets all but the context. */
static plait_status identify(pl_env *env, int ordinal, state *own) {
    PL_TRY(pl_cuda_check(env, pl_cuda.DeviceGet(&own->id, ordinal), "find the device"));
    own->architecture =
        10 * attribute_of(own->id, PL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute_of(own->id, PL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return pl_cuda_choose_target(env, own->architecture, &own->target);
}

static plait_status count_devices(pl_env *env, int *out_count) {
    PL_TRY(pl_cuda_load_driver(env));
    PL_TRY(pl_cuda_check(env, pl_cuda.DeviceGetCount(out_count), "count the devices"));
    if (*out_count == 0) return pl_fail(env, PLAIT_DEVICE_ERROR, "NVIDIA's driver finds no GPU");
    return identify(env, 0, &(state){0}); /* Without NVRTC, none would be of use. */
}

static pl_device_facts facts_of(const state *own) {
    enum { AMPERE = 80 };
    char name[256] = "";
    size_t memory = 0;
    pl_cuda.DeviceGetName(name, sizeof name - 1, own->id);
    pl_cuda.DeviceTotalMem(&memory, own->id);
    return (pl_device_facts){
        .model = pl_label_of(name, strlen(name)),
        .compiler = pl_cuda_compiler_label(own->target),
        .is_gpu = true,
        .has_float64 = true,
        .has_tensor_cores = own->target.architecture >= AMPERE,
        .compute_units = attribute_of(own->id, PL_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .memory = memory,
    };
}

static plait_status open_device(pl_env *env, pl_device *device) {
    state *own = pl_alloc_zeroed(env, 1, sizeof *own);
    if (!own || identify(env, device->ordinal, own) ||
        pl_cuda_check(env, pl_cuda.DevicePrimaryCtxRetain(&own->context, own->id), "open it")) {
        pl_free(own);
        return pl_status(env);
    }
    device->facts = facts_of(own);
    device->state = own;
    return PLAIT_OK;
}

static void close_device(pl_device *device) {
    pl_cuda.DevicePrimaryCtxRelease(state_of(device)->id);
    pl_free(device->state);
}

/* Memory */

static CUdeviceptr address_of(pl_address place) {
    return (uintptr_t)place.allocation + place.offset;
}

static plait_status allocate(pl_env *env, const pl_device *device, size_t size, void **out_handle) {
    CUdeviceptr address = 0;
    PL_TRY(pl_cuda_check(env, WITHIN(state_of(device), MemAlloc(&address, size)), "make a buffer"));
    *out_handle = (void *)(uintptr_t)address;
    return PLAIT_OK;
}

static void free_buffer(const pl_device *device, void *handle) {
    (void)WITHIN(state_of(device), MemFree((uintptr_t)handle));
}

/* Modules */

/* The image is aligned, and PTX ends in a NUL. */
static plait_status load_image(pl_env *env, const pl_device *device, const pl_text *image,
                               void **out_module) {
    CUmodule module = NULL;
    if (!pl_failed(env))
        pl_cuda_check(env, WITHIN(state_of(device), ModuleLoadData(&module, image->data)),
                      "load a module");
    *out_module = pl_failed(env) ? NULL : module;
    return pl_status(env);
}

static plait_status compile(pl_env *env, const pl_device *device, const char *source,
                            pl_text *binary, void **out_module) {
    pl_text image = {.env = env};
    if (pl_cuda_compile(env, state_of(device)->target, source, &image) == PLAIT_OK && binary)
        pl_text_append(binary, image.data, image.size);
    load_image(env, device, &image, out_module);
    pl_free(image.data);
    return pl_status(env);
}

static plait_status load(pl_env *env, const pl_device *device, plait_string binary,
                         void **out_module) {
    pl_text image = {.env = env};
    pl_text_append(&image, binary.data, binary.size);
    load_image(env, device, &image, out_module);
    pl_free(image.data);
    return pl_status(env);
}

static void unload(const pl_device *device, void *module) {
    (void)WITHIN(state_of(device), ModuleUnload(module));
}

static plait_status find_kernel(pl_env *env, const pl_device *device, void *module,
                                const char *name, void **out_kernel) {
    pl_label symbol = {""};
    pl_label_printf(&symbol, "pl_%s", name); /* As kernels/prelude.cl has it. */
    CUfunction kernel = NULL;
    unsigned result = WITHIN(state_of(device), ModuleGetFunction(&kernel, module, symbol.text));
    *out_kernel = result ? NULL : kernel;
    return pl_cuda_check(env, result, "find a kernel");
}

/* Streams */

typedef struct stream {
    const state *own;
    CUstream handle;
    CUevent others_done; /* Recorded in the default stream. */
    pl_cuda_blas blas;   /* It is slow to load, so it is opened on demand. */
    bool has_tried_blas;
} stream;

static void close_stream(void *user) {
    stream *s = user;
    if (!enter(s->own)) {
        pl_cuda_blas_close(s->blas);
        if (s->others_done) pl_cuda.EventDestroy(s->others_done);
        leave(pl_cuda.StreamDestroy(s->handle));
    }
    pl_free(s);
}

static plait_status open_stream(pl_env *env, const pl_device *device, void **out_stream) {
    stream *s = pl_alloc_zeroed(env, 1, sizeof *s);
    if (!s) return pl_status(env);
    s->own = state_of(device);
    unsigned result = WITHIN(s->own, StreamCreate(&s->handle, PL_CU_STREAM_NON_BLOCKING));
    if (result) pl_free(s);
    *out_stream = result ? NULL : s;
    return pl_cuda_check(env, result, "make a stream");
}

static plait_status write_buffer(pl_env *env, void *user, pl_address to, const void *from,
                                 size_t size) {
    const stream *s = user;
    unsigned result = WITHIN(s->own, MemcpyHtoDAsync(address_of(to), from, size, s->handle));
    return pl_cuda_check(env, result, "copy to the device");
}

static plait_status read_buffer(pl_env *env, void *user, void *to, pl_address from, size_t size) {
    const stream *s = user;
    unsigned result = WITHIN(s->own, MemcpyDtoHAsync(to, address_of(from), size, s->handle));
    return pl_cuda_check(env, result, "copy from the device");
}

static plait_status launch_kernel(pl_env *env, const stream *s, const pl_launch *launch,
                                  CUdeviceptr *operands) {
    void *arguments[1 + PL_MOST_OPERANDS] = {(void *)launch->parameters};
    for (int i = 0; i < launch->operand_count; i++)
        arguments[1 + i] = &operands[i];
    const uint32_t *groups = launch->groups;
    unsigned result = pl_cuda.LaunchKernel(launch->kernel, groups[0], groups[1], groups[2],
                                           PL_GROUP_THREADS, 1, 1, 0, s->handle, arguments, NULL);
    return pl_cuda_check(env, result, "launch a kernel");
}

static plait_status launch_either(pl_env *env, void *user, const pl_launch *launch) {
    const stream *s = user;
    CUdeviceptr operands[PL_MOST_OPERANDS];
    for (int i = 0; i < launch->operand_count; i++)
        operands[i] = address_of(launch->operands[i]);
    PL_TRY(pl_cuda_check(env, enter(s->own), "launch a kernel"));
    plait_status status = launch->kernel
                              ? launch_kernel(env, s, launch, operands)
                              : pl_cuda_blas_multiply(env, s->blas, launch->parameters, operands);
    leave(0);
    return status;
}

static plait_status finish(pl_env *env, void *user) {
    const stream *s = user;
    return pl_cuda_check(env, WITHIN(s->own, StreamSynchronize(s->handle)), "finish its work");
}

/* A null stream is the legacy default stream, which itself waits for every blocking stream. */
static plait_status follow_default_stream(pl_env *env, void *user) {
    static const char doing[] = "wait for the default stream";
    stream *s = user;
    CUevent event = s->others_done;
    if (!event)
        PL_TRY(pl_cuda_check(env, WITHIN(s->own, EventCreate(&event, PL_CU_EVENT_DISABLE_TIMING)),
                             doing));
    s->others_done = event;
    PL_TRY(pl_cuda_check(env, WITHIN(s->own, EventRecord(event, NULL)), doing));
    return pl_cuda_check(env, WITHIN(s->own, StreamWaitEvent(s->handle, event, 0)), doing);
}

static bool has_library_products(void *user) {
    stream *s = user;
    if (!s->has_tried_blas && !enter(s->own)) {
        s->blas = pl_cuda_blas_open(s->handle, s->own->architecture);
        s->has_tried_blas = true;
        leave(0);
    }
    return s->blas.handle != NULL;
}

/* Recordings, which are executable graphs */

/* In this mode, other threads may go on allocating meanwhile. */
static plait_status begin_recording(pl_env *env, void *user) {
    const stream *s = user;
    unsigned result =
        WITHIN(s->own, StreamBeginCapture(s->handle, PL_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    return pl_cuda_check(env, result, "record a graph");
}

/* An update is quicker than making a graph anew, but needs the same nodes in the same order. */
static unsigned update_or_replace(CUgraph graph, void **recording) {
    pl_cuda_update_result why = {0};
    if (*recording && !pl_cuda.GraphExecUpdate(*recording, graph, (void *)&why)) return 0;
    if (*recording) pl_cuda.GraphExecDestroy(*recording);
    CUgraphExec made = NULL;
    unsigned result = pl_cuda.GraphInstantiate(&made, graph, 0);
    *recording = result ? NULL : made;
    return result;
}

static plait_status end_recording(pl_env *env, void *user, void **recording) {
    const stream *s = user;
    PL_TRY(pl_cuda_check(env, enter(s->own), "record a graph"));
    CUgraph graph = NULL;
    unsigned result = pl_cuda.StreamEndCapture(s->handle, &graph);
    if (!result && !pl_failed(env)) result = update_or_replace(graph, recording);
    if (graph) pl_cuda.GraphDestroy(graph);
    return pl_cuda_check(env, leave(result), "record a graph");
}

static plait_status replay(pl_env *env, void *user, void *recording) {
    const stream *s = user;
    return pl_cuda_check(env, WITHIN(s->own, GraphLaunch(recording, s->handle)), "launch a graph");
}

static void forget(void *user, void *recording) {
    const stream *s = user;
    (void)WITHIN(s->own, GraphExecDestroy(recording));
}

const pl_driver pl_cuda_driver = {
    "cuda",
    .has_addresses = true,
    .count_devices = count_devices,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .free = free_buffer,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .write = write_buffer,
    .read = read_buffer,
    .launch = launch_either,
    .wait = finish,
    .follow_default_stream = follow_default_stream,
    .has_library_products = has_library_products,
    .begin_recording = begin_recording,
    .end_recording = end_recording,
    .replay = replay,
    .forget = forget,
};
