/* Vectors in plain C, for any CPU. The contract is in vector/types.h. */
#ifndef PL_KERNELS_PORTABLE_SIMD_H
#define PL_KERNELS_PORTABLE_SIMD_H

#define PL_ISA_NAME "portable"
#define PL_FOR_ISA(name) name##_portable
#define PL_ISA_NEEDS 0
#define PL_LANES 4
#define PL_REGISTERS 16

#include "kernels/vector/types.h"

#include <math.h>

/* These are out of line, since a copy at the end of every loop made a third of this set's code. */
static __attribute__((noinline, unused)) pl_vf pl_load_lanes(const char *from, int count) {
    float lanes[PL_LANES] = {0};
    for (int i = 0; i < PL_LANES; i++)
        if (i < count) memcpy(&lanes[i], from + i * sizeof(float), sizeof(float));
    return (pl_vf){lanes[0], lanes[1], lanes[2], lanes[3]};
}

static __attribute__((noinline, unused)) void pl_store_lanes(char *to, pl_vf v, int count) {
    for (int i = 0; i < PL_LANES; i++)
        if (i < count) memcpy(to + i * sizeof(float), &(float){v[i]}, sizeof(float));
}

PL_INLINE pl_vf pl_vf_load_part(const void *from, int count) {
    return pl_load_lanes(from, count);
}

PL_INLINE void pl_vf_store_part(void *to, pl_vf v, int count) {
    pl_store_lanes(to, v, count);
}

PL_INLINE pl_vf pl_vf_fma(pl_vf a, pl_vf b, pl_vf c) {
    return a * b + c;
}

PL_INLINE pl_vf pl_vf_max(pl_vf a, pl_vf b) {
    return pl_vf_select(a > b, a, b);
}

PL_INLINE pl_vf pl_vf_min(pl_vf a, pl_vf b) {
    return pl_vf_select(a < b, a, b);
}

PL_INLINE pl_vf pl_vf_sqrt(pl_vf v) {
    return (pl_vf){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}

PL_INLINE float pl_vf_sum(pl_vf v) {
    return (v[0] + v[2]) + (v[1] + v[3]);
}

PL_INLINE float pl_vf_greatest(pl_vf v) {
    v = pl_vf_max(v, (pl_vf){v[2], v[3], v[0], v[1]});
    return v[0] > v[1] ? v[0] : v[1];
}

PL_INLINE pl_vf pl_vf_load_bfloat16(const void *from) {
    uint16_t halves[4];
    memcpy(halves, from, sizeof halves);
    typedef uint32_t words __attribute__((vector_size(sizeof(pl_vf))));
    return (pl_vf)((words){halves[0], halves[1], halves[2], halves[3]} << 16);
}

PL_INLINE void pl_vf_transpose(pl_vf *rows) {
    pl_vf a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    for (int i = 0; i < 4; i++)
        rows[i] = (pl_vf){a[i], b[i], c[i], d[i]};
}

#endif
