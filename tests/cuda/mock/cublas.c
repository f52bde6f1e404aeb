/* The one product of cuBLAS that plait uses. Each fast type rounds to TF32, as it may. */
#include "parts.h"

#include <cublas_v2.h>
#include <stdint.h>

struct cublasContext {
    CUcontext context;
    CUstream stream;
    CUdeviceptr workspace;
    size_t workspace_bytes;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    ENTER(NO_CAPTURE);
    *handle = create(sizeof **handle);
    (*handle)->context = current_context();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    ENTER(NO_CAPTURE);
    destroy(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    ENTER(CONTEXT);
    *handle = (struct cublasContext){handle->context, streamId};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    ENTER(CONTEXT);
    if ((uintptr_t)workspace % 256) return CUBLAS_STATUS_INVALID_VALUE;
    handle->workspace = (CUdeviceptr)workspace;
    handle->workspace_bytes = workspaceSizeInBytes;
    return CUBLAS_STATUS_SUCCESS;
}

/* A matrix as the product sees it, after any transposition. */
typedef struct matrix {
    CUdeviceptr start;
    long long rows, columns, row_step, column_step, batch_step;
} matrix;

typedef struct product {
    matrix a, b, c;
    int batches;
    float alpha, beta;
    bool rounds;
} product;

/* It has no start if the leading dimension is too small. */
static matrix matrix_of(const void *start, cublasOperation_t operation, int rows, int columns,
                        int leading, long long stride) {
    bool is_plain = operation == CUBLAS_OP_N;
    if (leading < 1 || leading < (is_plain ? rows : columns)) start = NULL;
    return (matrix){(CUdeviceptr)start,     rows,  columns, is_plain ? 1 : leading,
                    is_plain ? leading : 1, stride};
}

static float *elements_of(const matrix *m, int batch) {
    long long reach = (m->rows - 1) * m->row_step + (m->columns - 1) * m->column_step + 1;
    return host_address(m->start + (CUdeviceptr)(batch * m->batch_step) * sizeof(float),
                        (size_t)reach * sizeof(float));
}

static float rounded(const product *p, float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    if (p->rounds && x == x) bits = (bits + 0x1000) & 0xFFFFE000;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static CUresult run_product(const void *arguments) {
    const product *p = arguments;
    for (int batch = 0; batch < p->batches; batch++) {
        const float *a = elements_of(&p->a, batch), *b = elements_of(&p->b, batch);
        float *c = elements_of(&p->c, batch);
        if (!a || !b || !c) return CUDA_ERROR_ILLEGAL_ADDRESS;
        for (long long j = 0; j < p->c.columns; j++)
            for (long long i = 0; i < p->c.rows; i++) {
                float sum = 0, *result = &c[i + j * p->c.column_step];
                for (long long k = 0; k < p->a.columns; k++)
                    sum += rounded(p, a[i * p->a.row_step + k * p->a.column_step]) *
                           rounded(p, b[k * p->b.row_step + j * p->b.column_step]);
                *result = p->alpha * sum + (p->beta == 0 ? 0 : p->beta * *result);
            }
    }
    return CUDA_SUCCESS;
}

static const char *name_of(cublasComputeType_t type) {
    switch (type) {
    case CUBLAS_COMPUTE_32F: return "CUBLAS_COMPUTE_32F";
    case CUBLAS_COMPUTE_32F_FAST_TF32: return "CUBLAS_COMPUTE_32F_FAST_TF32";
    case CUBLAS_COMPUTE_32F_FAST_16BF: return "CUBLAS_COMPUTE_32F_FAST_16BF";
    case CUBLAS_COMPUTE_32F_FAST_16F: return "CUBLAS_COMPUTE_32F_FAST_16F";
    default: return NULL;
    }
}

/* It also counts as a call of its compute type. Without a workspace it would allocate one. */
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    ENTER(CONTEXT);
    if (!handle || handle->context != current_context()) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (Atype != CUDA_R_32F || Btype != CUDA_R_32F || Ctype != CUDA_R_32F ||
        !name_of(computeType) || algo != CUBLAS_GEMM_DEFAULT)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (!host_address(handle->workspace, handle->workspace_bytes) && spoil_capture())
        return CUBLAS_STATUS_ALLOC_FAILED;
    product p = {matrix_of(A, transa, m, k, lda, strideA),
                 matrix_of(B, transb, k, n, ldb, strideB),
                 matrix_of(C, CUBLAS_OP_N, m, n, ldc, strideC),
                 batchCount,
                 *(const float *)alpha,
                 *(const float *)beta,
                 computeType != CUBLAS_COMPUTE_32F};
    if (m < 1 || n < 1 || k < 1 || batchCount < 1 || !p.a.start || !p.b.start || !p.c.start)
        return CUBLAS_STATUS_INVALID_VALUE;
    count_call(name_of(computeType));
    return enqueue(handle->stream, run_product, &p, sizeof p) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                              : CUBLAS_STATUS_SUCCESS;
}
