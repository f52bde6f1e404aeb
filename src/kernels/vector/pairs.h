/* Vectors of bfloat16, two to a lane, where the instruction set can multiply those. It then defines
 * PL_HAS_PAIRS, and all here needs the feature PL_CPU_BF16. Nothing is compiled for that feature,
 * so its instructions are written in assembly. Rounding is to nearest, ties to even. */
#ifndef PL_KERNELS_VECTOR_PAIRS_H
#define PL_KERNELS_VECTOR_PAIRS_H

#include "kernels/vector/panel.h"

#if defined(__AVX512F__) || defined(PL_KERNELS_NEON_SIMD_H)
#define PL_HAS_PAIRS

/* Adds to each of `sums` the two products of its lane's pairs. */
PL_INLINE pl_vf add_pair_products(pl_vf a, pl_vf b, pl_vf sums) {
#if defined(__AVX512F__)
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#else
    __asm__(".arch armv8.2-a+bf16\nbfdot %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(a), "w"(b));
#endif
    return sums;
}

/* The elements of `first`, and then those of `second`, rounded. */
PL_INLINE pl_vf round_in_order(pl_vf first, pl_vf second) {
    pl_vf pairs;
#if defined(__AVX512F__)
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs) : "v"(first), "v"(second));
#else
    __asm__(".arch armv8.2-a+bf16\nbfcvtn %0.4h, %1.4s\nbfcvtn2 %0.8h, %2.4s"
            : "=&w"(pairs)
            : "w"(first), "w"(second));
#endif
    return pairs;
}

/* Each lane of `first` and of `second`, rounded, as the pair in that lane. */
PL_INLINE pl_vf round_to_pairs(pl_vf first, pl_vf second) {
    pl_vf halves = round_in_order(first, second);
#if defined(__AVX512F__)
    const pl_vi lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (pl_vf)_mm512_permutexvar_epi16((__m512i)(lanes | (lanes + PL_LANES) << 16),
                                           (__m512i)halves);
#else
    return (pl_vf)vzip1q_u16((uint16x8_t)halves,
                             vextq_u16((uint16x8_t)halves, (uint16x8_t)halves, 4));
#endif
}

/* pairs.c */

/* `packed_row_size`, `pack_a` and `pack_b` for the kernels that round to bfloat16. A packed row of
 * A is its elements in order. A panel of B has a row of WIDTH pairs for each two rows of B. Both
 * are padded with zeros to the kernel's depth step. */
#define pl_pair_row_size PL_FOR_ISA(pl_pair_row_size)
#define pl_pair_rows PL_FOR_ISA(pl_pair_rows)
#define pl_pair_panels PL_FOR_ISA(pl_pair_panels)
int64_t pl_pair_row_size(const pl_gemm *g);
void pl_pair_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to);
void pl_pair_panels(const pl_packed *to, const pl_weights_part *part, int64_t column,
                    int64_t column_end);

#endif
#endif
