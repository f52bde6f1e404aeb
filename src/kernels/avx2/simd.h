/* Vectors for AVX2 with FMA. The contract is in vector/types.h. */
#ifndef PL_KERNELS_AVX2_SIMD_H
#define PL_KERNELS_AVX2_SIMD_H

#define PL_ISA_NAME "avx2"
#define PL_FOR_ISA(name) name##_avx2
#define PL_ISA_NEEDS PL_CPU_AVX2
#define PL_LANES 8
#define PL_REGISTERS 16
#define PL_HAS_FLOAT16
#define PL_HAS_LOOKUP

#include "kernels/vector/types.h"

#include <immintrin.h>

PL_INLINE __m256i pl_first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

PL_INLINE pl_vf pl_vf_load_part(const void *from, int count) {
    return _mm256_maskload_ps(from, pl_first_lanes(count));
}

PL_INLINE void pl_vf_store_part(void *to, pl_vf v, int count) {
    _mm256_maskstore_ps(to, pl_first_lanes(count), v);
}

PL_INLINE pl_vf pl_vf_fma(pl_vf a, pl_vf b, pl_vf c) {
    return _mm256_fmadd_ps(a, b, c);
}

PL_INLINE pl_vf pl_vf_max(pl_vf a, pl_vf b) {
    return _mm256_max_ps(a, b);
}

PL_INLINE pl_vf pl_vf_min(pl_vf a, pl_vf b) {
    return _mm256_min_ps(a, b);
}

PL_INLINE pl_vf pl_vf_sqrt(pl_vf v) {
    return _mm256_sqrt_ps(v);
}

PL_INLINE float pl_vf_sum(pl_vf v) {
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

PL_INLINE float pl_vf_greatest(pl_vf v) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return half[0] > half[1] ? half[0] : half[1];
}

PL_INLINE pl_vf pl_vf_load_bfloat16(const void *from) {
    return (pl_vf)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
}

PL_INLINE void pl_vf_transpose(pl_vf *rows) {
    /* Blocks of 4 by 4 within each half of the vectors, then the halves. */
    pl_vf blocks[8];
    for (int i = 0; i < 8; i += 4) {
        pl_vf low = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pl_vf high = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
        pl_vf next_low = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
        pl_vf next_high = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
        blocks[i] = _mm256_shuffle_ps(low, next_low, 0x44);
        blocks[i + 1] = _mm256_shuffle_ps(low, next_low, 0xEE);
        blocks[i + 2] = _mm256_shuffle_ps(high, next_high, 0x44);
        blocks[i + 3] = _mm256_shuffle_ps(high, next_high, 0xEE);
    }
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(blocks[i], blocks[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(blocks[i], blocks[i + 4], 0x31);
    }
}

PL_INLINE pl_vf pl_vf_load_float16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

PL_INLINE void pl_vf_store_float16(void *to, pl_vf v) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

PL_INLINE pl_vi pl_vi_look_up(const int32_t table[8], pl_vi indices) {
    return (pl_vi)_mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)table),
                                              (__m256i)indices);
}

#endif
