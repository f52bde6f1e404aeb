/* The extensions of the instruction set that kernels may need, as bits. */
#ifndef PL_KERNELS_CPU_H
#define PL_KERNELS_CPU_H

#include "base/env.h"

typedef unsigned pl_cpu_features;

enum {
    PL_CPU_AVX2 = 1 << 0,   /* With FMA, and with F16C, which every CPU that has both has too. */
    PL_CPU_AVX512 = 1 << 1, /* F, BW, DQ and VL. */
    PL_CPU_VNNI = 1 << 2,   /* AVX-512's dot products of bytes. */
    PL_CPU_NEON = 1 << 3,
    PL_CPU_AVX_VNNI = 1 << 4, /* The same dot products for AVX2's vectors. */
    PL_CPU_DOTPROD = 1 << 5,  /* Arm's. */
    PL_CPU_BF16 = 1 << 6,     /* Dot products of bfloat16: AVX-512's or Arm's. */
    PL_CPU_AMX = 1 << 7,      /* Tiles of bfloat16. A process must ask before it uses them. */
    PL_CPU_I8MM = 1 << 8,     /* Arm's products of small matrices of bytes. */
    PL_CPU_ADDERS = 1 << 9,   /* As many vector adders as multipliers, which work beside those. */
    PL_CPU_FEATURE_COUNT = 10,
};

static inline bool pl_cpu_has(pl_cpu_features features, pl_cpu_features needed) {
    return (features & needed) == needed;
}

/* The features that this CPU and its operating system support. */
pl_cpu_features pl_cpu_detect(void);

/* Whether a stream from memory comes faster if it is fetched as non-temporal. AMD's last cache then
 * need not take in what the second evicts. Elsewhere that hint may bypass the second one too. */
bool pl_cpu_gains_by_streaming(void);

/* The bit that users call by the `length` characters at `name`, or 0 if there is none. */
pl_cpu_features pl_cpu_feature_named(const char *name, size_t length);

#endif
