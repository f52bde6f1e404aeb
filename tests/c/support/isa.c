#include "support/isa.h"

const pl_kernels *test_kernels(int index) {
    static const pl_cpu_features sets[] = {0, PL_CPU_AVX2, PL_CPU_AVX2 | PL_CPU_AVX512,
                                           PL_CPU_NEON};
    for (int i = 0; i < PL_COUNT(sets); i++)
        if (pl_cpu_has(pl_cpu_detect(), sets[i]) && index-- == 0)
            return pl_kernels_with(sets[i] | PL_CPU_VNNI);
    return NULL;
}

int test_kernel_count(void) {
    int count = 0;
    while (test_kernels(count))
        count++;
    return count;
}
