/* Devices and their contexts. */
#include "parts.h"

#include <stdio.h>

enum { MOST_DEVICES = 4, DEEPEST_STACK = 8 };

static struct CUctx_st { int holders; } primary[MOST_DEVICES];

static bool has_started;
static _Thread_local CUcontext stack[DEEPEST_STACK + 1];
static _Thread_local int depth;

CUcontext current_context(void) {
    return stack[depth];
}

CUresult check_context(need needs) {
    if (needs >= STARTED && !has_started) return CUDA_ERROR_NOT_INITIALIZED;
    if (needs >= CONTEXT && !current_context()) return CUDA_ERROR_INVALID_CONTEXT;
    if (needs >= NO_CAPTURE && spoil_capture()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return CUDA_SUCCESS;
}

static int device_count(void) {
    return (int)setting("MOCK_CUDA_DEVICES", 1);
}

int device_architecture(void) {
    return (int)setting("MOCK_CUDA_ARCHITECTURE", 90);
}

CUresult cuInit(unsigned flags) {
    ENTER(NOTHING);
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    has_started = device_count() > 0;
    return has_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    ENTER(NOTHING);
    *driverVersion = (int)setting("MOCK_CUDA_DRIVER", 13000);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NO_DEVICE         ? "no CUDA-capable device is detected"
            : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                                  : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(STARTED);
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER(STARTED);
    *device = ordinal;
    return ordinal >= 0 && ordinal < device_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    ENTER(STARTED);
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *pi = device_architecture() / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *pi = device_architecture() % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *pi = (int)setting("MOCK_CUDA_UNITS", 132);
        break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    ENTER(STARTED);
    snprintf(name, (size_t)len, "Mock GPU");
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    ENTER(STARTED);
    *pctx = &primary[dev];
    primary[dev].holders++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    ENTER(STARTED);
    return primary[dev].holders-- > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    ENTER(STARTED);
    if (!ctx || ctx->holders <= 0 || depth == DEEPEST_STACK) return CUDA_ERROR_INVALID_CONTEXT;
    stack[++depth] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    ENTER(CONTEXT);
    *pctx = stack[depth--];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    ENTER(STARTED);
    *pctx = current_context();
    return CUDA_SUCCESS;
}
