/* Vectors for 64-bit Arm. The contract is in vector/types.h. */
#ifndef PL_KERNELS_NEON_SIMD_H
#define PL_KERNELS_NEON_SIMD_H

#define PL_ISA_NAME "neon"
#define PL_FOR_ISA(name) name##_neon
#define PL_ISA_NEEDS PL_CPU_NEON
#define PL_LANES 4
#define PL_REGISTERS 32
#define PL_HAS_FLOAT16

#include "kernels/vector/types.h"

#include <arm_neon.h>

PL_INLINE pl_vf pl_vf_load_part(const void *from, int count) {
    pl_vf v = {0};
    memcpy(&v, from, (size_t)count * sizeof(float));
    return v;
}

PL_INLINE void pl_vf_store_part(void *to, pl_vf v, int count) {
    memcpy(to, &v, (size_t)count * sizeof(float));
}

PL_INLINE pl_vf pl_vf_fma(pl_vf a, pl_vf b, pl_vf c) {
    return vfmaq_f32(c, a, b);
}

PL_INLINE pl_vf pl_vf_max(pl_vf a, pl_vf b) {
    return vmaxq_f32(a, b);
}

PL_INLINE pl_vf pl_vf_min(pl_vf a, pl_vf b) {
    return vminq_f32(a, b);
}

PL_INLINE pl_vf pl_vf_sqrt(pl_vf v) {
    return vsqrtq_f32(v);
}

PL_INLINE float pl_vf_sum(pl_vf v) {
    return vaddvq_f32(v);
}

PL_INLINE float pl_vf_greatest(pl_vf v) {
    return vmaxvq_f32(v);
}

PL_INLINE pl_vf pl_vf_load_bfloat16(const void *from) {
    return vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_u8(vld1_u8(from)), 16));
}

PL_INLINE void pl_vf_transpose(pl_vf *rows) {
    float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
    for (int i = 0; i < 2; i++) {
        rows[2 * i] = vzip1q_f32(even.val[i], odd.val[i]);
        rows[2 * i + 1] = vzip2q_f32(even.val[i], odd.val[i]);
    }
}

PL_INLINE pl_vf pl_vf_load_float16(const void *from) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

PL_INLINE void pl_vf_store_float16(void *to, pl_vf v) {
    vst1_u8(to, vreinterpret_u8_f16(vcvt_f16_f32(v)));
}

#endif
