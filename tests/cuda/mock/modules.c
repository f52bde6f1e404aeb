/* Modules and launches. An image is what nvrtc.c makes: its kind, its architecture, and the path of
 * a shared library that has the kernels. */
#include "parts.h"

#include <dlfcn.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { MOST_KERNELS = 32, MOST_PARAMETER_BYTES = 4096, MOST_OPERANDS = 64 };

struct CUfunc_st {
    CUcontext context;
    const mock_kernel *kernel; /* NULL in a dry run. */
    mock_group *group;
};

struct CUmod_st {
    struct CUmod_st *next; /* So that those that are never unloaded do not look like leaks. */
    CUcontext context;
    void *library;
    struct CUfunc_st functions[MOST_KERNELS];
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    static CUmodule modules;
    ENTER(NO_CAPTURE);
    char kind[8], path[PATH_MAX];
    int wanted, own = device_architecture();
    if ((uintptr_t)image % 8 || sscanf(image, "%7s %d %4095[^\n]", kind, &wanted, path) != 3)
        return CUDA_ERROR_INVALID_IMAGE;
    if (wanted > own || (strcmp(kind, "cubin") == 0 && wanted / 10 != own / 10))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    bool is_dry = setting("MOCK_CUDA_DRY", 0);
    void *library = is_dry ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library && !is_dry) return CUDA_ERROR_INVALID_IMAGE;
    *module = malloc(sizeof **module);
    **module = (struct CUmod_st){modules, current_context(), library};
    modules = *module;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER(NO_CAPTURE);
    hmod->context = NULL;
    memset(hmod->functions, 0, sizeof hmod->functions);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    ENTER(NO_CAPTURE);
    if (hmod->context != current_context()) return CUDA_ERROR_INVALID_HANDLE;
    struct CUfunc_st found = {hmod->context};
    if (hmod->library) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "mock_kernel_%s", name);
        found.kernel = dlsym(hmod->library, symbol);
        found.group = dlsym(hmod->library, "mock_state");
        if (!found.kernel) return CUDA_ERROR_NOT_FOUND;
    }
    for (*hfunc = hmod->functions; (*hfunc)->kernel && (*hfunc)->kernel != found.kernel;)
        ++*hfunc;
    **hfunc = found;
    return CUDA_SUCCESS;
}

typedef struct launch {
    struct CUfunc_st function;
    mock_index grid;
    int threads;
    CUdeviceptr operands[MOST_OPERANDS];
    _Alignas(16) char parameters[MOST_PARAMETER_BYTES]; /* As many as the kernel has are kept. */
} launch;

typedef struct call {
    const launch *launch;
    char *operands[MOST_OPERANDS];
} call;

static void run_thread(const void *user) {
    const call *c = user;
    c->launch->function.kernel->call(c->launch->parameters, c->operands);
}

/* Groups have no order, so they go in the less likely one. */
static CUresult run_launch(const void *arguments) {
    const launch *l = arguments;
    if (!l->function.kernel) return CUDA_SUCCESS;
    call c = {l};
    for (int i = 0; i < l->function.kernel->operand_count; i++) {
        c.operands[i] = host_address(l->operands[i], 0);
        if (l->operands[i] && !c.operands[i]) return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    mock_group *group = l->function.group;
    group->grid = l->grid;
    for (group->block.z = l->grid.z; group->block.z-- > 0;)
        for (group->block.y = l->grid.y; group->block.y-- > 0;)
            for (group->block.x = l->grid.x; group->block.x-- > 0;)
                if (!run_group(group, l->threads, run_thread, &c)) return CUDA_ERROR_LAUNCH_FAILED;
    return CUDA_SUCCESS;
}

static bool is_from_1_to(unsigned number, unsigned most) {
    return number >= 1 && number <= most;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    ENTER(CONTEXT);
    if (!f || f->context != current_context()) return CUDA_ERROR_INVALID_HANDLE;
    if (!is_from_1_to(gridDimX, INT_MAX) || !is_from_1_to(gridDimY, 65535) ||
        !is_from_1_to(gridDimZ, 65535) || !is_from_1_to(blockDimX, MOCK_MOST_THREADS))
        return CUDA_ERROR_INVALID_VALUE;
    if (blockDimX % MOCK_WARP || blockDimY != 1 || blockDimZ != 1 || sharedMemBytes || extra)
        return CUDA_ERROR_NOT_SUPPORTED;
    launch l = {*f, {gridDimX, gridDimY, gridDimZ}, (int)blockDimX};
    size_t parameter_bytes = f->kernel ? (size_t)f->kernel->parameter_bytes : 0;
    memcpy(l.parameters, kernelParams[0], parameter_bytes);
    for (int i = 0; f->kernel && i < f->kernel->operand_count; i++)
        l.operands[i] = *(const CUdeviceptr *)kernelParams[1 + i];
    return enqueue(hStream, run_launch, &l, offsetof(launch, parameters) + parameter_bytes);
}
