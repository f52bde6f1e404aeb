/* Passes over one row of floats, which softmax and attention share. */
#ifndef PL_KERNELS_VECTOR_ROW_H
#define PL_KERNELS_VECTOR_ROW_H

#include "kernels/vector/math.h"

/* The first `count` lanes of `v`, and `filler` in the others. */
PL_INLINE pl_vf pl_vf_keep_first(pl_vf v, int64_t count, float filler) {
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return pl_vf_select(pl_vf_load(numbers) < (float)count, v, pl_vf_splat(filler));
}

/* The greatest of `count` floats; minus infinity if there are none. It may overlook a NaN. */
PL_INLINE float pl_row_max(const float *row, int64_t count) {
    pl_vf most = pl_vf_splat(-PL_INFINITY);
    int64_t i = 0;
    for (; i + PL_LANES <= count; i += PL_LANES)
        most = pl_vf_max(most, pl_vf_load(row + i));
    if (i < count) {
        pl_vf last = pl_vf_load_part(row + i, (int)(count - i));
        most = pl_vf_max(most, pl_vf_keep_first(last, count - i, -PL_INFINITY));
    }
    return pl_vf_greatest(most);
}

/* The sum of exp(from - most), whose terms go to `to`. */
PL_INLINE float pl_row_exp(float *to, const float *from, int64_t count, float most) {
    pl_vf sum = {0};
    int64_t i = 0;
    for (; i + PL_LANES <= count; i += PL_LANES) {
        pl_vf term = pl_vf_exp_negative(pl_vf_load(from + i) - most);
        pl_vf_store(to + i, term);
        sum += term;
    }
    if (i < count) {
        int rest = (int)(count - i);
        pl_vf last = pl_vf_keep_first(pl_vf_load_part(from + i, rest) - most, rest, -PL_INFINITY);
        pl_vf term = pl_vf_exp_negative(last);
        pl_vf_store_part(to + i, term, rest);
        sum += term;
    }
    return pl_vf_sum(sum);
}

/* to = from * factor */
PL_INLINE void pl_row_scale(float *to, const float *from, int64_t count, float factor) {
    for (int64_t i = 0; i < count; i += PL_LANES)
        pl_vf_store_up_to(to + i, pl_vf_load_up_to(from + i, count - i) * factor, count - i);
}

#endif
