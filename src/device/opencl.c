/* The driver for OpenCL 1.2. Its devices are those of all the platforms, with the GPUs first. */
#include "device/driver.h"

#ifdef PL_WITH_OPENCL

#include "base/memory.h"
#include "device/kernels/parameters.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

/* The library */

// clang-format off
#define FUNCTIONS(F)                                                                               \
    F(BuildProgram) F(CreateBuffer) F(CreateCommandQueue) F(CreateContext) F(CreateKernel)         \
    F(CreateProgramWithBinary) F(CreateProgramWithSource) F(EnqueueNDRangeKernel)                  \
    F(EnqueueReadBuffer) F(EnqueueWriteBuffer) F(Finish) F(GetDeviceIDs) F(GetDeviceInfo)          \
    F(GetPlatformIDs) F(GetProgramBuildInfo) F(GetProgramInfo) F(ReleaseCommandQueue)              \
    F(ReleaseContext) F(ReleaseKernel) F(ReleaseMemObject) F(ReleaseProgram) F(SetKernelArg)
// clang-format on

typedef struct functions {
#define DECLARE(name) __typeof__(cl##name) *(name);
    FUNCTIONS(DECLARE)
} functions;

static functions cl;

static plait_status load_library(pl_env *env) {
#define NAME(name) "cl" #name,
    static const char *const names[] = {FUNCTIONS(NAME) NULL};
    static atomic_bool is_loaded;
    const char *why = pl_os_bind_library("libOpenCL.so.1", names, &cl, &is_loaded);
    return why ? pl_fail(env, PLAIT_DEVICE_ERROR, "OpenCL is not installed (%s)", why) : PLAIT_OK;
}

static plait_status check(pl_env *env, cl_int code, const char *doing) {
    if (code == CL_SUCCESS) return PLAIT_OK;
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_INVALID_BUFFER_SIZE ||
        code == CL_OUT_OF_HOST_MEMORY)
        return pl_fail(env, PLAIT_OUT_OF_MEMORY, "OpenCL has no memory to %s", doing);
    return pl_fail(env, PLAIT_DEVICE_ERROR, "OpenCL could not %s: %s %d", doing,
                   code == CL_OUT_OF_RESOURCES ? "out of resources, error" : "error", code);
}

/* Devices */

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

typedef struct state {
    cl_device_id id;
    cl_context context;
    const char *options;
} state;

static const state *state_of(const pl_device *device) {
    return device->state;
}

/* A number of up to 64 bits; 0 if the device does not say. */
static uint64_t number_of(cl_device_id id, cl_device_info what) {
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    size_t size = 0;
    cl.GetDeviceInfo(id, what, sizeof value, &value, &size);
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

static pl_label text_of(cl_device_id id, cl_device_info what) {
    char text[1024] = "";
    cl.GetDeviceInfo(id, what, sizeof text - 1, text, NULL);
    return pl_label_of(text, strlen(text));
}

static bool is_gpu(cl_device_id id) {
    return (number_of(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

static int list_devices(cl_device_id out_ids[MOST_DEVICES]) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_device_id all[MOST_DEVICES];
    cl_uint platform_count = 0, total = 0, found;
    cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS && total < MOST_DEVICES; i++)
        if (!cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - total, all + total,
                             &found))
            total += found < MOST_DEVICES - total ? found : MOST_DEVICES - total;
    int count = 0;
    for (int takes_gpus = 1; takes_gpus >= 0; takes_gpus--)
        for (cl_uint i = 0; i < total; i++)
            if (is_gpu(all[i]) == takes_gpus) out_ids[count++] = all[i];
    return count;
}

static plait_status count_devices(pl_env *env, int *out_count) {
    PL_TRY(load_library(env));
    cl_device_id ids[MOST_DEVICES];
    *out_count = list_devices(ids);
    if (*out_count > 0) return PLAIT_OK;
    return pl_fail(env, PLAIT_DEVICE_ERROR,
                   "OpenCL's loader finds no device; install the OpenCL driver of the GPU's maker");
}

static pl_device_facts facts_of(cl_device_id id, const char *options) {
    enum { NVIDIA_COMPUTE_CAPABILITY_MAJOR = 0x4000, AMPERE = 8 };
    pl_label version = text_of(id, CL_DEVICE_VERSION);
    pl_device_facts facts = {
        .model = text_of(id, CL_DEVICE_NAME),
        .is_gpu = is_gpu(id),
        .has_float64 = number_of(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
        .has_tensor_cores = number_of(id, NVIDIA_COMPUTE_CAPABILITY_MAJOR) >= AMPERE,
        /* Asking PoCL for a binary makes it compile each kernel a second time. */
        .caches_binaries = strstr(version.text, "PoCL") != NULL,
        .compiles_serially = strstr(version.text, "Oclgrind") != NULL,
        .compute_units = (int)number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .memory = number_of(id, CL_DEVICE_GLOBAL_MEM_SIZE),
    };
    pl_label_printf(&facts.compiler, "%s %s %s", text_of(id, CL_DRIVER_VERSION).text, options,
                    version.text);
    return facts;
}

static plait_status open_device(pl_env *env, pl_device *device) {
    cl_device_id ids[MOST_DEVICES] = {0};
    list_devices(ids);
    state own = {ids[device->ordinal]};
    if (number_of(own.id, CL_DEVICE_MAX_WORK_GROUP_SIZE) < PL_GROUP_THREADS)
        return pl_fail(env, PLAIT_DEVICE_ERROR, "it cannot run groups of %d threads",
                       PL_GROUP_THREADS);
    own.options =
        number_of(own.id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
            ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
            : "-cl-std=CL1.2 -w";
    device->facts = facts_of(own.id, own.options);
    state *kept = pl_alloc(env, 1, sizeof *kept);
    if (!kept) return pl_status(env);
    cl_int code;
    own.context = cl.CreateContext(NULL, 1, &own.id, NULL, NULL, &code);
    *kept = own;
    device->state = kept;
    if (check(env, code, "open it")) pl_free(kept);
    return pl_status(env);
}

static void close_device(pl_device *device) {
    cl.ReleaseContext(state_of(device)->context);
    pl_free(device->state);
}

/* Memory */

static plait_status allocate(pl_env *env, const pl_device *device, size_t size, void **out_handle) {
    cl_int code;
    *out_handle = cl.CreateBuffer(state_of(device)->context, CL_MEM_READ_WRITE, size, NULL, &code);
    return check(env, code, "make a buffer");
}

static void free_buffer(const pl_device *device, void *handle) {
    cl.ReleaseMemObject(handle);
}

/* Modules */

static void refuse_source(pl_env *env, const state *own, cl_program program) {
    size_t size = 0;
    cl.GetProgramBuildInfo(program, own->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = pl_alloc_zeroed(env, size + 1, 1);
    if (!log) return;
    cl.GetProgramBuildInfo(program, own->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    pl_fail(env, PLAIT_DEVICE_ERROR, "%s", log);
    pl_free(log);
}

static void take_binary(pl_env *env, cl_program program, pl_text *binary) {
    size_t size = 0;
    cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *bytes = pl_alloc(env, size, 1);
    if (bytes && !cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL))
        pl_text_append(binary, bytes, size);
    pl_free(bytes);
}

/* Takes over a program that was made with the result `code`. */
static plait_status build(pl_env *env, const state *own, cl_program program, cl_int code,
                          pl_text *binary, void **out_module) {
    PL_TRY(check(env, code, "make a program"));
    code = cl.BuildProgram(program, 1, &own->id, own->options, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE) refuse_source(env, own, program);
    if (check(env, code, "build a program") == PLAIT_OK && binary)
        take_binary(env, program, binary);
    if (pl_failed(env)) cl.ReleaseProgram(program);
    *out_module = pl_failed(env) ? NULL : program;
    return pl_status(env);
}

static plait_status compile(pl_env *env, const pl_device *device, const char *source,
                            pl_text *binary, void **out_module) {
    const state *own = state_of(device);
    cl_int code;
    cl_program program = cl.CreateProgramWithSource(own->context, 1, &source, NULL, &code);
    return build(env, own, program, code, binary, out_module);
}

static plait_status load(pl_env *env, const pl_device *device, plait_string binary,
                         void **out_module) {
    const state *own = state_of(device);
    const unsigned char *bytes = (const unsigned char *)binary.data;
    cl_int code;
    cl_program program =
        cl.CreateProgramWithBinary(own->context, 1, &own->id, &binary.size, &bytes, NULL, &code);
    return build(env, own, program, code, NULL, out_module);
}

static void unload(const pl_device *device, void *module) {
    cl.ReleaseProgram(module);
}

static plait_status find_kernel(pl_env *env, const pl_device *device, void *module,
                                const char *name, void **out_kernel) {
    cl_int code;
    *out_kernel = cl.CreateKernel(module, name, &code);
    return check(env, code, "find a kernel");
}

static void release_kernel(void *kernel) {
    cl.ReleaseKernel(kernel);
}

/* Streams */

static plait_status open_stream(pl_env *env, const pl_device *device, void **out_stream) {
    cl_int code;
    *out_stream = cl.CreateCommandQueue(state_of(device)->context, state_of(device)->id, 0, &code);
    return check(env, code, "make a queue");
}

static void close_stream(void *stream) {
    cl.ReleaseCommandQueue(stream);
}

static plait_status write_buffer(pl_env *env, void *stream, pl_address to, const void *from,
                                 size_t size) {
    cl_int code = cl.EnqueueWriteBuffer(stream, to.allocation, CL_FALSE, to.offset, size, from, 0,
                                        NULL, NULL);
    return check(env, code, "copy to the device");
}

static plait_status read_buffer(pl_env *env, void *stream, void *to, pl_address from, size_t size) {
    cl_int code = cl.EnqueueReadBuffer(stream, from.allocation, CL_FALSE, from.offset, size, to, 0,
                                       NULL, NULL);
    return check(env, code, "copy from the device");
}

static plait_status launch_kernel(pl_env *env, void *stream, const pl_launch *launch) {
    cl_uint index = 0;
    cl_int code =
        cl.SetKernelArg(launch->kernel, index++, launch->parameter_bytes, launch->parameters);
    for (int i = 0; i < launch->operand_count && !code; i++) {
        const pl_address *operand = &launch->operands[i];
        code = cl.SetKernelArg(launch->kernel, index++, sizeof(cl_mem), &operand->allocation);
        if (!code)
            code = cl.SetKernelArg(launch->kernel, index++, sizeof(cl_ulong), &operand->offset);
    }
    const size_t group[] = {PL_GROUP_THREADS, 1, 1};
    const size_t all[] = {launch->groups[0] * group[0], launch->groups[1], launch->groups[2]};
    if (!code)
        code = cl.EnqueueNDRangeKernel(stream, launch->kernel, 3, NULL, all, group, 0, NULL, NULL);
    return check(env, code, "launch a kernel");
}

static plait_status finish(pl_env *env, void *stream) {
    return check(env, cl.Finish(stream), "finish its work");
}

const pl_driver pl_opencl_driver = {
    "opencl",
    .count_devices = count_devices,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .free = free_buffer,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .release_kernel = release_kernel,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .write = write_buffer,
    .read = read_buffer,
    .launch = launch_kernel,
    .wait = finish,
};

#else

static plait_status count_devices(pl_env *env, int *out_count) {
    return pl_fail(env, PLAIT_DEVICE_ERROR, "plait was built without OpenCL's headers");
}

const pl_driver pl_opencl_driver = {"opencl", .count_devices = count_devices};

#endif
