#include "kernels/int8.h"

const pl_gemm_kernel *pl_int8_depthwise_kernel(const pl_kernels *kernels) {
    const pl_gemm_kernel *kernel = kernels->int8->depthwise;
    while (!pl_cpu_has(kernels->features, kernel->needs))
        kernel++;
    return kernel;
}
