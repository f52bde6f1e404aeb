/* The GEMM kernels that round to bfloat16, where the CPU has them. */
#include "support/isa.h"
#include "support/rounding.h"

START_TEST(each_kernel_rounds_its_operands_and_sums_in_float32) {
    const pl_kernels *kernels = pl_kernels_with(_i ? ~0u : ~(unsigned)PL_CPU_AMX);
    const pl_gemm_kernel *kernel = pl_gemm_kernel_for(kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16);
    ck_assert((kernel != NULL) == pl_cpu_has(kernels->features, PL_CPU_BF16));
    if (kernel) test_rounding_kernel(kernels, kernel);
}

START_TEST(no_kernel_rounds_without_the_instructions) {
    const pl_kernels *kernels = pl_kernels_for_setting(test_env, _i ? "-bf16" : "portable");
    ck_assert_ptr_null(pl_gemm_kernel_for(kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16));
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_kernel_rounds_its_operands_and_sums_in_float32, 0, 2);
    tcase_add_loop_test(tests, no_kernel_rounds_without_the_instructions, 0, 2);
}
