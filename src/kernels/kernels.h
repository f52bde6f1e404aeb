/* The tables of vector kernels, one for each instruction set.
 *
 * Kernels do arithmetic on raw buffers and know no graph. Those in vector/ are written once against
 * "simd.h", and compiled once for each instruction set, whose folder holds that header. */
#ifndef PL_KERNELS_KERNELS_H
#define PL_KERNELS_KERNELS_H

#include "kernels/cpu.h"

typedef struct pl_kernels {
    const char *name;         /* "portable", "avx2", "avx512" or "neon". */
    int lanes;                /* The floats in one vector. */
    pl_cpu_features needs;    /* What every kernel here is compiled for. */
    pl_cpu_features features; /* What is switched on. A GEMM kernel may need more than `needs`. */

    /* Lists of GEMM kernels, best first. Each ends with {0}, and the lists with NULL. */
    const struct pl_gemm_kernel *const *gemm_lists;
    const struct pl_gemm_kernel *gemm; /* The one among them for float32 times float32. */

#define PL_KERNEL_GROUP(group) const struct pl_##group##_kernels *group;
#include "kernels/groups.inc"
#undef PL_KERNEL_GROUP
} pl_kernels;

/* The best kernels that use only those of `features` that this CPU has. */
const pl_kernels *pl_kernels_with(pl_cpu_features features);

/* The kernels that a setting asks for. It is a list, separated by commas, of at most one
 * instruction set and of features to switch off: "avx2", "-avx512" or "avx512,-vnni". An empty one
 * asks for the best. It is an error, and gives NULL, if the setting cannot be met. */
const pl_kernels *pl_kernels_for_setting(pl_env *env, const char *setting);

/* The same for the environment variable PLAIT_ISA, which is read once for each pl_env. */
const pl_kernels *pl_kernels_select(pl_env *env);

#endif
