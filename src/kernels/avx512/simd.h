/* Vectors for AVX-512 (F, BW, DQ and VL). The contract is in vector/types.h. */
#ifndef PL_KERNELS_AVX512_SIMD_H
#define PL_KERNELS_AVX512_SIMD_H

#define PL_ISA_NAME "avx512"
#define PL_FOR_ISA(name) name##_avx512
#define PL_LANES 16
#define PL_REGISTERS 32

#include "kernels/vector/types.h"

#include <immintrin.h>

PL_INLINE __mmask16 pl_first_lanes(int count) {
    return (__mmask16)((1u << count) - 1);
}

PL_INLINE pl_vf pl_vf_load_part(const void *from, int count) {
    return _mm512_maskz_loadu_ps(pl_first_lanes(count), from);
}

PL_INLINE void pl_vf_store_part(void *to, pl_vf v, int count) {
    _mm512_mask_storeu_ps(to, pl_first_lanes(count), v);
}

PL_INLINE pl_vf pl_vf_fma(pl_vf a, pl_vf b, pl_vf c) {
    return _mm512_fmadd_ps(a, b, c);
}

PL_INLINE pl_vf pl_vf_max(pl_vf a, pl_vf b) {
    return _mm512_max_ps(a, b);
}

PL_INLINE pl_vf pl_vf_min(pl_vf a, pl_vf b) {
    return _mm512_min_ps(a, b);
}

PL_INLINE pl_vf pl_vf_sqrt(pl_vf v) {
    return _mm512_sqrt_ps(v);
}

PL_INLINE float pl_vf_sum(pl_vf v) {
    return _mm512_reduce_add_ps(v);
}

#endif
