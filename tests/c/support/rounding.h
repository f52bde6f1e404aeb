/* Holding a GEMM kernel that rounds to bfloat16 against plain loops. */
#ifndef PL_TESTS_ROUNDING_H
#define PL_TESTS_ROUNDING_H

#include "kernels/gemm.h"

/* Checks its rounding, edges, strides and epilogue, and that neither the number of threads nor the
 * other rows change a bit of a row. */
void test_rounding_kernel(const pl_kernels *kernels, const pl_gemm_kernel *kernel);

#endif
