/* Gathers one instruction set's groups of kernels into its table. */
#include "kernels/gemm.h"
#include "simd.h"

#define PL_KERNEL_GROUP(group)                                                                     \
    extern const struct pl_##group##_kernels PL_FOR_ISA(pl_##group##_kernels);
#include "kernels/groups.inc"
#undef PL_KERNEL_GROUP

extern const pl_gemm_kernel PL_FOR_ISA(pl_float_gemm_kernels)[], PL_FOR_ISA(pl_int8_gemm_kernels)[],
    PL_FOR_ISA(pl_compressed_gemm_kernels)[], PL_FOR_ISA(pl_bfloat16_gemm_kernels)[],
    PL_FOR_ISA(pl_rounded_gemm_kernels)[], PL_FOR_ISA(pl_wide_gemm_kernels)[],
    PL_FOR_ISA(pl_winograd_gemm_kernels)[];

static const pl_gemm_kernel *const gemm_lists[] = {
    PL_FOR_ISA(pl_winograd_gemm_kernels), PL_FOR_ISA(pl_float_gemm_kernels),
    PL_FOR_ISA(pl_int8_gemm_kernels),     PL_FOR_ISA(pl_compressed_gemm_kernels),
    PL_FOR_ISA(pl_rounded_gemm_kernels),  PL_FOR_ISA(pl_bfloat16_gemm_kernels),
    PL_FOR_ISA(pl_wide_gemm_kernels),     NULL,
};

const pl_kernels PL_FOR_ISA(pl_kernels) = {
    .name = PL_ISA_NAME,
    .lanes = PL_LANES,
    .needs = PL_ISA_NEEDS,
    .gemm_lists = gemm_lists,
    .gemm = &PL_FOR_ISA(pl_float_gemm_kernels)[0],
#define PL_KERNEL_GROUP(group) .group = &PL_FOR_ISA(pl_##group##_kernels),
#include "kernels/groups.inc"
#undef PL_KERNEL_GROUP
};
