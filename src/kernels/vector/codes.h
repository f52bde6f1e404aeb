/* Whole vectors of quantised bytes, and their way to four vectors of wider numbers and back.
 *
 * x86 widens and narrows within blocks of 16 bytes. So quarter j of a vector is word j of each
 * block, which will do for work on single elements. Where quarter j must be the j-th run of
 * PL_LANES bytes, to_blocks() goes before and from_blocks() after. */
#ifndef PL_KERNELS_VECTOR_CODES_H
#define PL_KERNELS_VECTOR_CODES_H

#include "base/integer.h"
#include "kernels/int8.h"
#include "kernels/vector/bytes.h"

enum { QUARTERS = 4, CODE_LANES = QUARTERS * PL_LANES };

typedef uint8_t codes __attribute__((vector_size(CODE_LANES)));

#define FOR_EACH_QUARTER(j) PL_UNROLLED for (int j = 0; j < QUARTERS; j++)

/* An intrinsic that both widths of x86 have, and the type of its operands. */
#if defined(__AVX512F__)
#define X86(name) _mm512_##name
typedef __m512i native;
#elif defined(__AVX2__)
#define X86(name) _mm256_##name
typedef __m256i native;
#endif

/* Without instructions of their own, the larger functions here are too long to be copied. */
#if defined(X86) || defined(PL_KERNELS_NEON_SIMD_H)
#define INLINE_IF_SHORT PL_INLINE
#else
#define INLINE_IF_SHORT static __attribute__((noinline, unused))
#endif

/* A whole vector, or only `count` bytes if that is fewer, but not 0. The others load as 0. */
#if defined(__AVX512F__)
PL_INLINE __mmask64 first_codes(int64_t count) {
    return ~0ull >> (CODE_LANES - pl_min(count, CODE_LANES));
}

PL_INLINE words load_codes(const void *from, int64_t count) {
    return (words)_mm512_maskz_loadu_epi8(first_codes(count), from);
}

PL_INLINE void store_codes(void *to, words v, int64_t count) {
    _mm512_mask_storeu_epi8(to, first_codes(count), (native)v);
}
#else
#define pl_load_few_codes PL_FOR_ISA(pl_load_few_codes)
#define pl_store_few_codes PL_FOR_ISA(pl_store_few_codes)
words pl_load_few_codes(const void *from, int64_t count);
void pl_store_few_codes(void *to, words v, int64_t count);

PL_INLINE words load_codes(const void *from, int64_t count) {
    return count >= CODE_LANES ? (words)pl_vf_load(from) : pl_load_few_codes(from, count);
}

PL_INLINE void store_codes(void *to, words v, int64_t count) {
    if (count >= CODE_LANES)
        pl_vf_store(to, (pl_vf)v);
    else
        pl_store_few_codes(to, v, count);
}
#endif

/* What makes four bytes of this type unsigned, and the zero point that they then have. */
PL_INLINE uint32_t flip_of(plait_dtype dtype) {
    return dtype == PLAIT_INT8 ? 0x80808080 : 0;
}

PL_INLINE int32_t unsigned_zero(pl_quantization q) {
    return q.zero + (q.dtype == PLAIT_INT8 ? 128 : 0);
}

PL_INLINE words to_blocks(words v) {
#if defined(__AVX512F__)
    const pl_vi order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (words)_mm512_permutexvar_epi32((native)order, (native)v);
#elif defined(__AVX2__)
    return (words)_mm256_permutevar8x32_epi32((native)v, (native)(pl_vi){0, 2, 4, 6, 1, 3, 5, 7});
#else
    return v;
#endif
}

PL_INLINE words from_blocks(words v) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    return (words)_mm256_permutevar8x32_epi32((native)v, (native)(pl_vi){0, 4, 1, 5, 2, 6, 3, 7});
#else
    return to_blocks(v); /* It transposes a square. */
#endif
}

/* Quarter j of unsigned bytes. */
INLINE_IF_SHORT pl_vi widen_quarter(words v, int j) {
#ifdef X86
    pl_vi order = {0}; /* The three bytes above each index ask for zeros. */
    _Pragma("GCC unroll 16") for (int i = 0; i < PL_LANES; i++) order[i] = 4 * j + i % 4 - 256;
    return (pl_vi)X86(shuffle_epi8)((native)v, (native)order);
#elif defined(PL_KERNELS_NEON_SIMD_H)
    return (pl_vi)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)((pl_vi){0, 1, 2, 3} + (4 * j - 256)));
#else
    codes bytes = (codes)v;
    return (pl_vi){bytes[4 * j], bytes[4 * j + 1], bytes[4 * j + 2], bytes[4 * j + 3]};
#endif
}

/* Lane i of out[j] gets byte i of quarter j from each of four rows. */
INLINE_IF_SHORT void interleave_rows(const words rows[4], words out[QUARTERS]) {
#ifdef X86
    native a = (native)rows[0], b = (native)rows[1], c = (native)rows[2], d = (native)rows[3];
    native low_ab = X86(unpacklo_epi8)(a, b), high_ab = X86(unpackhi_epi8)(a, b);
    native low_cd = X86(unpacklo_epi8)(c, d), high_cd = X86(unpackhi_epi8)(c, d);
    out[0] = (words)X86(unpacklo_epi16)(low_ab, low_cd);
    out[1] = (words)X86(unpackhi_epi16)(low_ab, low_cd);
    out[2] = (words)X86(unpacklo_epi16)(high_ab, high_cd);
    out[3] = (words)X86(unpackhi_epi16)(high_ab, high_cd);
#elif defined(PL_KERNELS_NEON_SIMD_H)
    uint8x16x2_t ab = vzipq_u8((uint8x16_t)rows[0], (uint8x16_t)rows[1]);
    uint8x16x2_t cd = vzipq_u8((uint8x16_t)rows[2], (uint8x16_t)rows[3]);
    for (int i = 0; i < 2; i++) {
        out[2 * i] = (words)vzip1q_u16((uint16x8_t)ab.val[i], (uint16x8_t)cd.val[i]);
        out[2 * i + 1] = (words)vzip2q_u16((uint16x8_t)ab.val[i], (uint16x8_t)cd.val[i]);
    }
#else
    for (int i = 0; i < 4; i++)
        for (int at = 0; at < CODE_LANES; at++)
            ((uint8_t *)out)[4 * at + i] = ((const uint8_t *)&rows[i])[at];
#endif
}

/* saturate(round(v) + zero) as unsigned bytes. Ties go to even, and a NaN becomes 0. It is quicker
 * if every number is known to lie within 2^31 of 0. */
INLINE_IF_SHORT words round_numbers(const pl_vf v[QUARTERS], int32_t zero, bool are_bounded) {
#ifdef X86
    native n[QUARTERS]; /* What does not fit 32 bits converts to the least integer. */
    FOR_EACH_QUARTER(j)
    n[j] = X86(cvtps_epi32)(are_bounded ? v[j] : pl_vf_min(pl_vf_splat(256), v[j]));
    native shift = X86(set1_epi16)((int16_t)zero);
    return (words)X86(packus_epi16)(X86(adds_epi16)(X86(packs_epi32)(n[0], n[1]), shift),
                                    X86(adds_epi16)(X86(packs_epi32)(n[2], n[3]), shift));
#elif defined(PL_KERNELS_NEON_SIMD_H)
    int16x4_t n[QUARTERS];
    FOR_EACH_QUARTER(j) n[j] = vqmovn_s32(vcvtnq_s32_f32(vmaxnmq_f32(v[j], pl_vf_splat(-256))));
    int16x8_t shift = vdupq_n_s16((int16_t)zero);
    return (words)vcombine_u8(vqmovun_s16(vqaddq_s16(vcombine_s16(n[0], n[1]), shift)),
                              vqmovun_s16(vqaddq_s16(vcombine_s16(n[2], n[3]), shift)));
#else
    words out = {0};
    FOR_EACH_QUARTER(j) {
        pl_vf kept =
            pl_vf_min(pl_vf_max(v[j], pl_vf_splat((float)-zero)), pl_vf_splat((float)(255 - zero)));
        /* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
        out[j] = (uint32_t)narrow_lanes((pl_vi)(kept + 0x1.8p23f) + zero);
    }
    return out;
#endif
}

PL_INLINE words round_quarters(const pl_vf v[QUARTERS], int32_t zero) {
    return round_numbers(v, zero, false);
}

/* Each byte picks one of the table's 256. */
INLINE_IF_SHORT words look_up_codes(words v, const uint8_t *table) {
#if defined(__AVX512F__)
    /* The table is read as 128 pairs of bytes, of which one permutation reaches half. */
    native parts[4], pairs[2], x = (native)v;
    PL_UNROLLED for (int i = 0; i < 4; i++) parts[i] = _mm512_loadu_si512(table + 64 * i);
    PL_UNROLLED for (int odd = 0; odd < 2; odd++) {
        native index = _mm512_srli_epi16(x, odd ? 9 : 1);
        pairs[odd] = _mm512_mask_blend_epi16(_mm512_test_epi16_mask(index, _mm512_set1_epi16(64)),
                                             _mm512_permutex2var_epi16(parts[0], index, parts[1]),
                                             _mm512_permutex2var_epi16(parts[2], index, parts[3]));
    }
    const __mmask64 odd = 0xAAAAAAAAAAAAAAAA;
    native firsts = _mm512_mask_blend_epi8(odd, pairs[0], _mm512_slli_epi16(pairs[1], 8));
    native seconds = _mm512_mask_blend_epi8(odd, _mm512_srli_epi16(pairs[0], 8), pairs[1]);
    return (words)_mm512_mask_blend_epi8(_mm512_test_epi8_mask(x, _mm512_set1_epi8(1)), firsts,
                                         seconds);
#elif defined(__AVX2__)
    /* A shuffle reaches 16 entries, and gives 0 for an index whose top bit is set. */
    native found[2] = {{0}, {0}};
    PL_UNROLLED for (int i = 0; i < 8; i++) {
        native index = _mm256_adds_epu8((native)(((codes)v & 0x7F) ^ (uint8_t)(16 * i)),
                                        _mm256_set1_epi8(0x70));
        PL_UNROLLED for (int half = 0; half < 2; half++) {
            __m128i part = _mm_loadu_si128((const __m128i *)table + 8 * half + i);
            found[half] |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(part), index);
        }
    }
    return (words)_mm256_blendv_epi8(found[0], found[1], (native)v);
#elif defined(PL_KERNELS_NEON_SIMD_H)
    uint8x16_t found = {0};
    PL_UNROLLED for (int i = 0; i < 256; i += 64) {
        found = vqtbx4q_u8(found, vld1q_u8_x4(table + i), (uint8x16_t)v - (uint8_t)i);
    }
    return (words)found;
#else
    codes found = (codes)v;
    for (int i = 0; i < CODE_LANES; i++)
        found[i] = table[found[i]];
    return (words)found;
#endif
}

/* Quarter j of bytes of this form, less their zero point. */
PL_INLINE pl_vf centre_quarter(words v, int j, pl_quantization q) {
    return __builtin_convertvector(widen_quarter(v ^ flip_of(q.dtype), j) - unsigned_zero(q),
                                   pl_vf);
}

#endif
