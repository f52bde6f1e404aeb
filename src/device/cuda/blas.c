#include "device/cuda/blas.h"

#include "device/cuda/libraries.h"

static void *pointer_to(CUdeviceptr address) {
    return (void *)(uintptr_t)address;
}

void pl_cuda_blas_close(pl_cuda_blas blas) {
    if (blas.handle) pl_cublas.Destroy(blas.handle);
    if (blas.workspace) pl_cuda.MemFree(blas.workspace);
}

pl_cuda_blas pl_cuda_blas_open(CUstream stream, int architecture) {
    enum { HOPPER = 90 };
    size_t size = architecture >= HOPPER ? 32 << 20 : 4 << 20; /* As NVIDIA recommends. */
    pl_cuda_blas blas = {0}, none = {0};
    if (!pl_cuda_load_cublas(architecture) || pl_cublas.Create(&blas.handle)) return none;
    if (pl_cuda.MemAlloc(&blas.workspace, size)) blas.workspace = 0;
    /* Setting the stream resets the workspace, so it comes first. */
    if (blas.workspace && !pl_cublas.SetStream(blas.handle, stream) &&
        !pl_cublas.SetWorkspace(blas.handle, pointer_to(blas.workspace), size))
        return blas;
    pl_cuda_blas_close(blas);
    return none;
}

/* How cuBLAS is to read the transpose of a matrix. Its own matrices lie column by column. */
typedef struct reading {
    unsigned operation;
    int leading;
} reading;

static reading reading_of(int row_stride, int column_stride, int columns) {
    if (column_stride == 1 && row_stride >= columns) return (reading){PL_CUBLAS_OP_N, row_stride};
    return (reading){PL_CUBLAS_OP_T, column_stride};
}

/* It is asked for the transpose of c, which is that of b times that of a. */
plait_status pl_cuda_blas_multiply(pl_env *env, pl_cuda_blas blas, const pl_library_product *p,
                                   const CUdeviceptr operands[3]) {
    static const unsigned compute_types[] = {
        [PLAIT_PRECISION_FLOAT32] = PL_CUBLAS_COMPUTE_32F,
        [PLAIT_PRECISION_TF32] = PL_CUBLAS_COMPUTE_32F_FAST_TF32,
        [PLAIT_PRECISION_BFLOAT16] = PL_CUBLAS_COMPUTE_32F_FAST_16BF,
        [PLAIT_PRECISION_FLOAT16] = PL_CUBLAS_COMPUTE_32F_FAST_16F,
    };
    static const float one = 1, zero = 0;
    reading a = reading_of(p->a_row, p->a_depth, p->depth);
    reading b = reading_of(p->b_depth, p->b_column, p->columns);
    unsigned result = pl_cublas.GemmStridedBatchedEx(
        blas.handle, b.operation, a.operation, p->columns, p->rows, p->depth, &one,
        pointer_to(operands[1]), PL_CUDA_R_32F, b.leading, p->b_batch, pointer_to(operands[0]),
        PL_CUDA_R_32F, a.leading, p->a_batch, &zero, pointer_to(operands[2]), PL_CUDA_R_32F,
        p->columns, p->c_batch, p->batches, compute_types[p->precision], PL_CUBLAS_GEMM_DEFAULT);
    if (!result) return PLAIT_OK;
    if (result == PL_CUBLAS_STATUS_ALLOC_FAILED)
        return pl_fail(env, PLAIT_OUT_OF_MEMORY, "cuBLAS has no memory for a product");
    return pl_fail(env, PLAIT_DEVICE_ERROR, "cuBLAS could not launch a product (error %u)", result);
}
