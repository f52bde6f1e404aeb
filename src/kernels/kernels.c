#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

extern const pl_kernels pl_kernels_portable, pl_kernels_avx2, pl_kernels_avx512, pl_kernels_neon;

const pl_kernels *pl_kernels_named(const char *name) {
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (avx512 && strcmp(name, "avx512") == 0) return &pl_kernels_avx512;
    if (avx2 && strcmp(name, "avx2") == 0) return &pl_kernels_avx2;
#elif defined(__aarch64__)
    if (strcmp(name, "neon") == 0) return &pl_kernels_neon;
#endif
    return strcmp(name, "portable") == 0 ? &pl_kernels_portable : NULL;
}

const pl_kernels *pl_kernels_select(pl_env *env) {
    const char *forced = getenv("PLAIT_ISA");
    if (forced && *forced) {
        const pl_kernels *kernels = pl_kernels_named(forced);
        if (!kernels)
            pl_fail(env, PLAIT_UNSUPPORTED,
                    "PLAIT_ISA is '%s', which is not one of portable, avx2, avx512 and neon that "
                    "this CPU runs",
                    forced);
        return kernels;
    }
    static const char *const best_first[] = {"avx512", "avx2", "neon"};
    for (int i = 0; i < PL_COUNT(best_first); i++) {
        const pl_kernels *kernels = pl_kernels_named(best_first[i]);
        if (kernels) return kernels;
    }
    return &pl_kernels_portable;
}
