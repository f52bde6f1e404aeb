/* Gathers one instruction set's groups of kernels into its table. */
#include "kernels/kernels.h"
#include "simd.h"

#define PL_KERNEL_GROUP(group)                                                                     \
    extern const struct pl_##group##_kernels PL_FOR_ISA(pl_##group##_kernels);
#include "kernels/groups.inc"
#undef PL_KERNEL_GROUP

const pl_kernels PL_FOR_ISA(pl_kernels) = {
    .name = PL_ISA_NAME,
    .lanes = PL_LANES,
#define PL_KERNEL_GROUP(group) .group = &PL_FOR_ISA(pl_##group##_kernels),
#include "kernels/groups.inc"
#undef PL_KERNEL_GROUP
};
