/* What plait uses of CUDA's driver API, NVRTC and cuBLAS, so that it builds without the toolkit.
 * tests/cuda/test_cuda_api.c holds all of this to the toolkit's headers. An enumeration is declared
 * as the integer type that it is compatible with, and each function returns one that is 0 for
 * success. */
#ifndef PL_DEVICE_CUDA_API_H
#define PL_DEVICE_CUDA_API_H

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUevent_st *CUevent;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUmod_st *CUmodule;
typedef struct CUstream_st *CUstream;
typedef struct CUgraphExecUpdateResultInfo_st CUgraphExecUpdateResultInfo;
typedef struct _nvrtcProgram *nvrtcProgram;
typedef struct cublasContext *cublasHandle_t;

/* Room for a CUgraphExecUpdateResultInfo. */
typedef struct pl_cuda_update_result {
    void *words[3];
} pl_cuda_update_result;

// clang-format off
#define PL_CUDA_CONSTANTS(C)                                                                       \
    C(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    C(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    C(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    C(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    C(CU_EVENT_DISABLE_TIMING, 2)                                                                  \
    C(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                                                      \
    C(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    C(NVRTC_ERROR_OUT_OF_MEMORY, 1)                                                                \
    C(CUBLAS_COMPUTE_32F, 68)                                                                      \
    C(CUBLAS_COMPUTE_32F_FAST_16F, 74)                                                             \
    C(CUBLAS_COMPUTE_32F_FAST_16BF, 75)                                                            \
    C(CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                                            \
    C(CUBLAS_GEMM_DEFAULT, -1)                                                                     \
    C(CUBLAS_OP_N, 0)                                                                              \
    C(CUBLAS_OP_T, 1)                                                                              \
    C(CUBLAS_STATUS_ALLOC_FAILED, 3)                                                               \
    C(CUDA_R_32F, 0)

/* F(prefix, name, what its symbol has after that, parameters...) */

#define PL_CUDA_FUNCTIONS(F)                                                                       \
    F(cu, Init, "", unsigned)                                                                      \
    F(cu, DriverGetVersion, "", int *)                                                             \
    F(cu, GetErrorString, "", unsigned, const char **)                                             \
    F(cu, DeviceGetCount, "", int *)                                                               \
    F(cu, DeviceGet, "", CUdevice *, int)                                                          \
    F(cu, DeviceGetAttribute, "", int *, unsigned, CUdevice)                                       \
    F(cu, DeviceGetName, "", char *, int, CUdevice)                                                \
    F(cu, DeviceTotalMem, "_v2", size_t *, CUdevice)                                               \
    F(cu, DevicePrimaryCtxRetain, "", CUcontext *, CUdevice)                                       \
    F(cu, DevicePrimaryCtxRelease, "_v2", CUdevice)                                                \
    F(cu, CtxPushCurrent, "_v2", CUcontext)                                                        \
    F(cu, CtxPopCurrent, "_v2", CUcontext *)                                                       \
    F(cu, MemAlloc, "_v2", CUdeviceptr *, size_t)                                                  \
    F(cu, MemFree, "_v2", CUdeviceptr)                                                             \
    F(cu, MemcpyHtoDAsync, "_v2", CUdeviceptr, const void *, size_t, CUstream)                     \
    F(cu, MemcpyDtoHAsync, "_v2", void *, CUdeviceptr, size_t, CUstream)                           \
    F(cu, ModuleLoadData, "", CUmodule *, const void *)                                            \
    F(cu, ModuleGetFunction, "", CUfunction *, CUmodule, const char *)                             \
    F(cu, ModuleUnload, "", CUmodule)                                                              \
    F(cu, LaunchKernel, "", CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, unsigned, CUstream, void **, void **)                                              \
    F(cu, StreamCreate, "", CUstream *, unsigned)                                                  \
    F(cu, StreamDestroy, "_v2", CUstream)                                                          \
    F(cu, StreamSynchronize, "", CUstream)                                                         \
    F(cu, StreamWaitEvent, "", CUstream, CUevent, unsigned)                                        \
    F(cu, StreamBeginCapture, "_v2", CUstream, unsigned)                                           \
    F(cu, StreamEndCapture, "", CUstream, CUgraph *)                                               \
    F(cu, EventCreate, "", CUevent *, unsigned)                                                    \
    F(cu, EventDestroy, "_v2", CUevent)                                                            \
    F(cu, EventRecord, "", CUevent, CUstream)                                                      \
    F(cu, GraphDestroy, "", CUgraph)                                                               \
    F(cu, GraphInstantiate, "WithFlags", CUgraphExec *, CUgraph, unsigned long long)               \
    F(cu, GraphExecUpdate, "_v2", CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo *)             \
    F(cu, GraphExecDestroy, "", CUgraphExec)                                                       \
    F(cu, GraphLaunch, "", CUgraphExec, CUstream)

#define PL_NVRTC_FUNCTIONS(F)                                                                      \
    F(nvrtc, Version, "", int *, int *)                                                            \
    F(nvrtc, GetNumSupportedArchs, "", int *)                                                      \
    F(nvrtc, GetSupportedArchs, "", int *)                                                         \
    F(nvrtc, CreateProgram, "", nvrtcProgram *, const char *, const char *, int,                   \
      const char *const *, const char *const *)                                                    \
    F(nvrtc, DestroyProgram, "", nvrtcProgram *)                                                   \
    F(nvrtc, CompileProgram, "", nvrtcProgram, int, const char *const *)                           \
    F(nvrtc, GetProgramLogSize, "", nvrtcProgram, size_t *)                                        \
    F(nvrtc, GetProgramLog, "", nvrtcProgram, char *)                                              \
    F(nvrtc, GetCUBINSize, "", nvrtcProgram, size_t *)                                             \
    F(nvrtc, GetCUBIN, "", nvrtcProgram, char *)                                                   \
    F(nvrtc, GetPTXSize, "", nvrtcProgram, size_t *)                                               \
    F(nvrtc, GetPTX, "", nvrtcProgram, char *)

#define PL_CUBLAS_FUNCTIONS(F)                                                                     \
    F(cublas, Create, "_v2", cublasHandle_t *)                                                     \
    F(cublas, Destroy, "_v2", cublasHandle_t)                                                      \
    F(cublas, SetStream, "_v2", cublasHandle_t, CUstream)                                          \
    F(cublas, SetWorkspace, "_v2", cublasHandle_t, void *, size_t)                                 \
    F(cublas, GemmStridedBatchedEx, "", cublasHandle_t, unsigned, unsigned, int, int, int,         \
      const void *, const void *, unsigned, int, long long, const void *, unsigned, int,           \
      long long, const void *, void *, unsigned, int, long long, int, unsigned, int)
// clang-format on

#define PL_CUDA_CONSTANT(name, value) PL_##name = (value),
enum { PL_CUDA_CONSTANTS(PL_CUDA_CONSTANT) };

#define PL_CUDA_POINTER(prefix, name, suffix, ...) unsigned (*name)(__VA_ARGS__);

typedef struct pl_cuda_functions {
    PL_CUDA_FUNCTIONS(PL_CUDA_POINTER)
} pl_cuda_functions;

typedef struct pl_nvrtc_functions {
    PL_NVRTC_FUNCTIONS(PL_CUDA_POINTER)
} pl_nvrtc_functions;

typedef struct pl_cublas_functions {
    PL_CUBLAS_FUNCTIONS(PL_CUDA_POINTER)
} pl_cublas_functions;

#endif
