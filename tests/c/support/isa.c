#include "support/isa.h"

const pl_kernels *test_kernels(int index) {
    static const char *const names[] = {"portable", "avx2", "avx512", "neon"};
    for (int i = 0; i < PL_COUNT(names); i++) {
        const pl_kernels *kernels = pl_kernels_named(names[i]);
        if (kernels && index-- == 0) return kernels;
    }
    return NULL;
}

int test_kernel_count(void) {
    int count = 0;
    while (test_kernels(count))
        count++;
    return count;
}
