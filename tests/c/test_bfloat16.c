/* The kernels that round to bfloat16, where the CPU has them. */
#include "base/convert.h"
#include "kernels/conv.h"
#include "support/isa.h"
#include "support/rounding.h"

#include <math.h>

START_TEST(each_kernel_rounds_its_operands_and_sums_in_float32) {
    const pl_kernels *kernels = pl_kernels_with(_i ? ~0u : ~(unsigned)PL_CPU_AMX);
    const pl_gemm_kernel *kernel = pl_gemm_kernel_for(kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16);
    ck_assert((kernel != NULL) == pl_cpu_has(kernels->features, PL_CPU_BF16));
    if (kernel) test_rounding_kernel(kernels, kernel);
}

/* A window of 3 slides, and one of 4 takes the general path. */
START_TEST(a_depthwise_convolution_rounds_as_it_stores) {
    enum { CHANNELS = 48, LENGTH = 20, COUNT = LENGTH * CHANNELS };
    const pl_kernels *kernels = pl_kernels_with(~0u);
    if (!pl_gemm_kernel_for(kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16)) return;
    _Alignas(64) float x[COUNT], y[COUNT], scratch[COUNT], narrow[COUNT / 2];
    for (int i = 0; i < COUNT; i++)
        x[i] = sinf((float)i);
    pl_conv conv = {1,
                    {CHANNELS, 1, 1, _i},
                    {{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {LENGTH, LENGTH, _i, 1, 1, 1}},
                    .x = x,
                    .y = y,
                    .weights = x};
    conv.x_pixels = conv.y_pixels = pl_dense_pixels((int64_t[]){1, 1, LENGTH}, CHANNELS);
    ck_assert(pl_conv_scratch(kernels, NULL, &conv) <= sizeof scratch);
    pl_conv_run(kernels, NULL, &conv, scratch);
    uint16_t expected[COUNT];
    pl_convert(expected, PLAIT_BFLOAT16, y, PLAIT_FLOAT32, COUNT);
    conv.y_is_rounded = true;
    conv.y = narrow;
    conv.y_pixels = pl_dense_pixels((int64_t[]){1, 1, LENGTH}, CHANNELS / 2);
    pl_conv_run(kernels, NULL, &conv, scratch);
    ck_assert_mem_eq(narrow, expected, sizeof expected);
}

START_TEST(no_kernel_rounds_without_the_instructions) {
    const pl_kernels *kernels = pl_kernels_for_setting(test_env, _i ? "-bf16" : "portable");
    ck_assert_ptr_null(pl_gemm_kernel_for(kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16));
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_kernel_rounds_its_operands_and_sums_in_float32, 0, 2);
    tcase_add_loop_test(tests, a_depthwise_convolution_rounds_as_it_stores, 3, 5);
    tcase_add_loop_test(tests, no_kernel_rounds_without_the_instructions, 0, 2);
}
