/* The vector types and the contract of "simd.h", which includes this after defining:
 *
 *   PL_ISA_NAME, PL_FOR_ISA(name)  the instruction set's name, and `name` with that as a suffix
 *   PL_ISA_NEEDS                   the bits of cpu.h that it is compiled for
 *   PL_LANES, PL_REGISTERS         the floats in a vector, and how many vector registers there are
 *
 * The types have C's operators, by the vector extension of GCC and Clang. */
#ifndef PL_KERNELS_VECTOR_TYPES_H
#define PL_KERNELS_VECTOR_TYPES_H

#include <stdint.h>
#include <string.h>

#define PL_INLINE static inline __attribute__((always_inline))
/* Goes ahead of a short loop over vectors that are to stay in registers. */
#define PL_UNROLLED _Pragma("GCC unroll 8")
/* Hides a variable's value from the compiler, which would otherwise work out all that depends on it
 * ahead of a loop, and keep that on the stack. */
#define PL_OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

typedef float pl_vf __attribute__((vector_size(4 * PL_LANES)));
typedef int32_t pl_vi __attribute__((vector_size(4 * PL_LANES)));

/* Loads and stores need no alignment, not even a float's. */
PL_INLINE pl_vf pl_vf_load(const void *from) {
    pl_vf v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* A load for a vector with several uses. GCC would rather load it again as a part of each. */
PL_INLINE pl_vf pl_vf_load_once(const void *from) {
    pl_vf v = pl_vf_load(from);
#ifdef __AVX__
    __asm__("" : "+v"(v));
#endif
    return v;
}

PL_INLINE void pl_vf_store(void *to, pl_vf v) {
    memcpy(to, &v, sizeof v);
}

PL_INLINE pl_vf pl_vf_splat(float value) {
    return value - (pl_vf){0};
}

/* `yes` in the lanes where `mask`, the result of a comparison, is set, and `no` in the others. */
PL_INLINE pl_vf pl_vf_select(pl_vi mask, pl_vf yes, pl_vf no) {
    return (pl_vf)((mask & (pl_vi)yes) | (~mask & (pl_vi)no));
}

/* Each instruction set defines these. */

/* The first `count` lanes, from 0 to PL_LANES; the others load as 0 and touch no memory. */
PL_INLINE pl_vf pl_vf_load_part(const void *from, int count);
PL_INLINE void pl_vf_store_part(void *to, pl_vf v, int count);

/* a * b + c, fused where the hardware can. */
PL_INLINE pl_vf pl_vf_fma(pl_vf a, pl_vf b, pl_vf c);

/* The greater or lesser of each pair. A NaN in `b` is passed on. */
PL_INLINE pl_vf pl_vf_max(pl_vf a, pl_vf b);
PL_INLINE pl_vf pl_vf_min(pl_vf a, pl_vf b);

PL_INLINE pl_vf pl_vf_sqrt(pl_vf v);

/* The sum of the lanes, and the greatest of them, which may overlook a NaN. */
PL_INLINE float pl_vf_sum(pl_vf v);
PL_INLINE float pl_vf_greatest(pl_vf v);

/* A vector's worth of bfloat16 in memory. */
PL_INLINE pl_vf pl_vf_load_bfloat16(const void *from);

/* Exchanges lane j of rows[i] with lane i of rows[j], for PL_LANES rows. */
PL_INLINE void pl_vf_transpose(pl_vf *rows);

/* A whole vector, or only the first `count` lanes if that is fewer. */
PL_INLINE pl_vf pl_vf_load_up_to(const void *from, int64_t count) {
    return count >= PL_LANES ? pl_vf_load(from) : pl_vf_load_part(from, (int)count);
}

PL_INLINE void pl_vf_store_up_to(void *to, pl_vf v, int64_t count) {
    if (count >= PL_LANES)
        pl_vf_store(to, v);
    else
        pl_vf_store_part(to, v, (int)count);
}

#ifdef PL_HAS_FLOAT16
/* A vector's worth of float16 in memory, where the hardware converts those. */
PL_INLINE pl_vf pl_vf_load_float16(const void *from);
PL_INLINE void pl_vf_store_float16(void *to, pl_vf v);
#endif

#ifdef PL_HAS_LOOKUP
/* table[index % 8] in each lane, where the hardware does that in one step. */
PL_INLINE pl_vi pl_vi_look_up(const int32_t table[8], pl_vi indices);
#endif

#endif
