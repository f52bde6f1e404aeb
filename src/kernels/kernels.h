/* The tables of vector kernels, one for each instruction set.
 *
 * Kernels do arithmetic on raw buffers and know no graph. Those in vector/ are written once against
 * "simd.h", and compiled once for each instruction set, whose folder holds that header. */
#ifndef PL_KERNELS_KERNELS_H
#define PL_KERNELS_KERNELS_H

#include "base/env.h"

typedef struct pl_kernels {
    const char *name; /* "portable", "avx2", "avx512" or "neon". */
    int lanes;        /* The floats in one vector. */
#define PL_KERNEL_GROUP(group) const struct pl_##group##_kernels *group;
#include "kernels/groups.inc"
#undef PL_KERNEL_GROUP
} pl_kernels;

/* The table called `name`, or NULL if this build or this CPU lacks it. */
const pl_kernels *pl_kernels_named(const char *name);

/* The table that the environment variable PLAIT_ISA names, or else the best that the CPU runs. It
 * is an error, and gives NULL, if the named one is not available. */
const pl_kernels *pl_kernels_select(pl_env *env);

#endif
