/* Vectors for AVX-512 (F, BW, DQ and VL). The contract is in vector/types.h. */
#ifndef PL_KERNELS_AVX512_SIMD_H
#define PL_KERNELS_AVX512_SIMD_H

#define PL_ISA_NAME "avx512"
#define PL_FOR_ISA(name) name##_avx512
#define PL_ISA_NEEDS (PL_CPU_AVX2 | PL_CPU_AVX512)
#define PL_LANES 16
#define PL_REGISTERS 32
#define PL_HAS_FLOAT16
#define PL_HAS_SCALE
#define PL_HAS_LOOKUP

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

PL_INLINE pl_vf pl_vf_scale(pl_vf v, pl_vi n) {
    return _mm512_scalef_ps(v, _mm512_cvtepi32_ps((__m512i)n));
}

PL_INLINE float pl_vf_sum(pl_vf v) {
    return _mm512_reduce_add_ps(v);
}

PL_INLINE float pl_vf_greatest(pl_vf v) {
    return _mm512_reduce_max_ps(v);
}

PL_INLINE pl_vf pl_vf_load_bfloat16(const void *from) {
    return (pl_vf)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16);
}

PL_INLINE void pl_vf_transpose(pl_vf *rows) {
    /* Each round of zipping rotates the 8 bits that number an element; four swap row and lane. */
    const pl_vi low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    for (int round = 0; round < 4; round++) {
        pl_vf zipped[16];
        for (int i = 0; i < 8; i++) {
            zipped[2 * i] = _mm512_permutex2var_ps(rows[i], (__m512i)low, rows[i + 8]);
            zipped[2 * i + 1] = _mm512_permutex2var_ps(rows[i], (__m512i)(low + 8), rows[i + 8]);
        }
        for (int i = 0; i < 16; i++)
            rows[i] = zipped[i];
    }
}

PL_INLINE pl_vf pl_vf_load_float16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

PL_INLINE void pl_vf_store_float16(void *to, pl_vf v) {
    _mm256_storeu_si256(to, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

PL_INLINE pl_vi pl_vi_look_up(const int32_t table[8], pl_vi indices) {
    return (pl_vi)_mm512_permutexvar_epi32(
        (__m512i)indices, _mm512_broadcast_i32x8(_mm256_loadu_si256((const void *)table)));
}

#endif
