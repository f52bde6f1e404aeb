/* Products by cuBLAS. The device's context must be current for all of these. */
#ifndef PL_DEVICE_CUDA_BLAS_H
#define PL_DEVICE_CUDA_BLAS_H

#include "device/cuda/api.h"
#include "device/driver.h"

/* It has a workspace of its own, so that it allocates nothing while its stream is recorded. */
typedef struct pl_cuda_blas {
    cublasHandle_t handle;
    CUdeviceptr workspace;
} pl_cuda_blas;

/* One for a stream, or one that is all zeros if cuBLAS is absent or does not start. */
pl_cuda_blas pl_cuda_blas_open(CUstream stream, int architecture);

/* Takes either. */
void pl_cuda_blas_close(pl_cuda_blas blas);

plait_status pl_cuda_blas_multiply(pl_env *env, pl_cuda_blas blas, const pl_library_product *p,
                                   const CUdeviceptr operands[3]);

#endif
