#include "kernels/cpu.h"

#include "base/os.h"

#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

/* Only the newest compilers know it by name. */
static bool has_avx_vnni(void) {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax >> 4 & 1;
}

static bool has_amx(void) {
    const unsigned bfloat16_and_tiles = 1u << 22 | 1u << 24;
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && pl_cpu_has(edx, bfloat16_and_tiles);
}

/* No bit tells. Zen 5, AMD's family 26, is the first on which they have been seen to gain. */
static bool has_adders(void) {
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_is("amd") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           (eax >> 8 & 0xF) + (eax >> 20 & 0xFF) >= 26;
}
#endif

pl_cpu_features pl_cpu_detect(void) {
    pl_cpu_features features = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) features |= PL_CPU_AVX2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        features |= PL_CPU_AVX512;
    if (__builtin_cpu_supports("avx512vnni")) features |= PL_CPU_VNNI;
    if (features & PL_CPU_AVX2 && has_avx_vnni()) features |= PL_CPU_AVX_VNNI;
    if (__builtin_cpu_supports("avx512bf16")) features |= PL_CPU_BF16;
    if (features & PL_CPU_BF16 && has_amx()) features |= PL_CPU_AMX;
    if (has_adders()) features |= PL_CPU_ADDERS;
#elif defined(__aarch64__)
    features |= PL_CPU_NEON; /* The architecture's calling convention requires it. */
    pl_arm_features arm = pl_os_arm_features();
    if (arm.has_dot_products) features |= PL_CPU_DOTPROD;
    if (arm.has_bfloat16) features |= PL_CPU_BF16;
    if (arm.has_matrix_products) features |= PL_CPU_I8MM;
#endif
    return features;
}

bool pl_cpu_gains_by_streaming(void) {
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

pl_cpu_features pl_cpu_feature_named(const char *name, size_t length) {
    static const char *const names[PL_CPU_FEATURE_COUNT] = {
        "avx2", "avx512", "vnni", "neon", "avxvnni", "dotprod", "bf16", "amx", "i8mm", "adders"};
    for (int bit = 0; bit < PL_CPU_FEATURE_COUNT; bit++)
        if (strlen(names[bit]) == length && memcmp(names[bit], name, length) == 0) return 1u << bit;
    return 0;
}
