/* Vectors of bytes, four to a lane, and their products. */
#ifndef PL_KERNELS_VECTOR_BYTES_H
#define PL_KERNELS_VECTOR_BYTES_H

#include "kernels/cpu.h"
#include "simd.h"

typedef uint32_t words __attribute__((vector_size(4 * PL_LANES)));
typedef int16_t halves __attribute__((vector_size(4 * PL_LANES)));
typedef uint16_t unsigned_halves __attribute__((vector_size(4 * PL_LANES)));

typedef uint8_t lane_bytes __attribute__((vector_size(PL_LANES)));

/* The low byte of each lane. */
PL_INLINE lane_bytes narrow_lanes(pl_vi lanes) {
#if defined(__AVX512F__)
    return (lane_bytes)_mm512_cvtepi32_epi8((__m512i)lanes);
#elif defined(__AVX2__)
    __m256i low = _mm256_shuffle_epi8((__m256i)lanes, _mm256_set1_epi32(0x0C080400));
    __m128i both =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
    return (lane_bytes)_mm_cvtsi128_si64(both);
#else
    return __builtin_convertvector(lanes, lane_bytes);
#endif
}

PL_INLINE void store_bytes(void *to, pl_vi lanes, int64_t count) {
    lane_bytes narrow = narrow_lanes(lanes);
    if (count >= PL_LANES)
        memcpy(to, &narrow, sizeof narrow);
    else
        memcpy(to, &narrow, (size_t)count);
}

PL_INLINE words splat_word(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word + (words){0};
}

/* The first or the second byte of each half, widened to fill it. */
PL_INLINE halves even_unsigned(words bytes) {
    return (halves)bytes & 0xFF;
}

PL_INLINE halves odd_unsigned(words bytes) {
    return (halves)((unsigned_halves)bytes >> 8);
}

PL_INLINE halves even_signed(words bytes) {
    return (halves)((unsigned_halves)bytes << 8) >> 8;
}

PL_INLINE halves odd_signed(words bytes) {
    return (halves)bytes >> 8;
}

/* In each lane, the sum of the products of its two 16-bit halves. */
PL_INLINE words multiply_pairs(halves a, halves b) {
#if defined(__AVX512F__)
    return (words)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    words products = (words)(a * b); /* A byte times a byte fits 16 bits. */
    return (words)(((pl_vi)(products << 16) >> 16) + ((pl_vi)products >> 16));
#endif
}

/* Has `v` computed here. A compiler would put that off until its use, without a thought for the
 * registers or for how long the CPU then waits. */
PL_INLINE words settled(words v) {
#if defined(__AVX2__)
    __asm__ volatile("" : "+v"(v));
#endif
    return v;
}

PL_INLINE words add_pairs(words sums, halves a, halves b) {
#ifdef PL_KERNELS_NEON_SIMD_H
    return (words)vpadalq_s16((int32x4_t)sums, (int16x8_t)(a * b));
#else
    return settled(sums + multiply_pairs(a, b));
#endif
}

/* In each half, the sum of the products of its two bytes, unsigned in `a` and signed in `b`. The
 * caller sees to it that this fits. */
PL_INLINE halves multiply_bytes(words a, words b) {
#if defined(__AVX512F__)
    return (halves)_mm512_maddubs_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (halves)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
#else
    return even_unsigned(a) * even_signed(b) + odd_unsigned(a) * odd_signed(b);
#endif
}

/* add_dots() adds to each lane the products of its four bytes, on a CPU with the feature PL_DOTS.
 * Those of `b` are signed, and those of `a` are too if PL_DOTS_ARE_SIGNED. Nothing is compiled for
 * that feature, so its one instruction is written in assembly. */
#if defined(__AVX512F__)
#define PL_DOTS PL_CPU_VNNI
#define PL_DOTS_ARE_SIGNED false
PL_INLINE words add_dots(words sums, words a, words b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
#elif defined(__AVX2__)
#define PL_DOTS PL_CPU_AVX_VNNI
#define PL_DOTS_ARE_SIGNED false
PL_INLINE words add_dots(words sums, words a, words b) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
    return sums;
}
#elif defined(PL_KERNELS_NEON_SIMD_H)
#define PL_DOTS PL_CPU_DOTPROD
#define PL_DOTS_ARE_SIGNED true
PL_INLINE words add_dots(words sums, words a, words b) {
    __asm__(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
    return sums;
}
#endif

#endif
