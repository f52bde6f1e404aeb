/* More functions on vectors, which only the elementwise loops need. */
#ifndef PL_KERNELS_VECTOR_SPECIAL_H
#define PL_KERNELS_VECTOR_SPECIAL_H

#include "kernels/vector/math.h"

#include <stdbool.h>

/* The greater or lesser of each pair, or NaN if either is. */
PL_INLINE pl_vf pl_vf_greater(pl_vf x, pl_vf y) {
    return pl_vf_select(x != x, x, pl_vf_max(x, y));
}

PL_INLINE pl_vf pl_vf_lesser(pl_vf x, pl_vf y) {
    return pl_vf_select(x != x, x, pl_vf_min(x, y));
}

/* `x` where `mask` is set, and 0 elsewhere. */
PL_INLINE pl_vf pl_vf_keep(pl_vi mask, pl_vf x) {
    return (pl_vf)(mask & (pl_vi)x);
}

/* To the nearest integer, ties to even. From 2^23 on, floats have no fraction. */
PL_INLINE pl_vf pl_vf_round(pl_vf x) {
    pl_vf size = pl_vf_abs(x);
    return pl_vf_with_sign(pl_vf_select(size < 0x1p23f, size + 0x1p23f - 0x1p23f, size), x);
}

PL_INLINE pl_vf pl_vf_floor(pl_vf x) {
    pl_vf nearest = pl_vf_round(x);
    return pl_vf_select(nearest > x, nearest - 1, nearest);
}

/* e^x - 1 */
PL_INLINE pl_vf pl_vf_expm1(pl_vf x) {
    /* Taylor's series, for where the subtraction would cancel. */
    static const float series[] = {1, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720, 1.f / 5040};
    return pl_vf_select(pl_vf_abs(x) < 0.35f, x * pl_vf_polynomial(x, series, 7), pl_vf_exp(x) - 1);
}

/* log(1 + x) = log(sum) + lost / sum, where `lost` is what the sum 1 + x rounds away */
PL_INLINE pl_vf pl_vf_log1p(pl_vf x) {
    pl_vf sum = 1 + x, correction = (x - (sum - 1)) / sum;
    /* It is NaN where the sum is 0 or infinite. */
    correction = pl_vf_keep(correction == correction, correction);
    return pl_vf_select(sum == 1, x, pl_vf_log(sum) + correction);
}

/* log(1 + e^x) = max(x, 0) + log(1 + e), where e = e^-|x| */
PL_INLINE pl_vf pl_vf_softplus(pl_vf x) {
    /* log(1 + e) = 2 atanh(s) for s = e / (2 + e), which is at most a third. */
    static const float series[] = {2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9, 2.f / 11, 2.f / 13};
    pl_vf e = pl_vf_exp_negative(-pl_vf_abs(x)), s = e / (2 + e);
    return pl_vf_fma(s, pl_vf_polynomial(s * s, series, 7), pl_vf_max((pl_vf){0}, x));
}

/* x tanh(log(1 + e)) = x n / (n + 2), where e = e^x and n = e (e + 2) */
PL_INLINE pl_vf pl_vf_mish(pl_vf x) {
    pl_vf e = pl_vf_exp(pl_vf_min(pl_vf_splat(20), x)), n = e * (e + 2);
    return x * (n / (n + 2));
}

/* The largest magnitude that pl_vf_sine() takes. */
#define PL_SINE_LIMIT 0x1p20f

/* sin(x + quarters * pi / 2) */
PL_INLINE pl_vf pl_vf_sine(pl_vf x, int quarters) {
    typedef double wide __attribute__((vector_size(2 * sizeof(pl_vf))));
    /* Taylor's series of sin(r) / r and cos(r) in r^2, for |r| up to a little over pi / 4. */
    static const float odd[] = {1, -1.f / 6, 1.f / 120, -1.f / 5040, 1.f / 362880};
    static const float even[] = {1, -1.f / 2, 1.f / 24, -1.f / 720, 1.f / 40320, -1.f / 3628800};
    const pl_vf rounder = pl_vf_splat(0x1.8p23f);
    pl_vf shifted = pl_vf_fma(x, pl_vf_splat(0.636619772f), rounder);
    /* pi / 2 in two pieces, the first short enough for its product with n to be exact. */
    wide n = __builtin_convertvector(shifted - rounder, wide);
    wide rest = __builtin_convertvector(x, wide) - n * 0x1.921fb544p0 - n * 0x1.0b4611a626331p-34;
    pl_vf r = __builtin_convertvector(rest, pl_vf), square = r * r;
    pl_vi quadrant = ((pl_vi)shifted & 3) + quarters;
    pl_vf y = pl_vf_select((quadrant & 1) != 0, pl_vf_polynomial(square, even, 6),
                           r * pl_vf_polynomial(square, odd, 5));
    return pl_vf_select((quadrant & 2) != 0, -y, y);
}

PL_INLINE pl_vf pl_vf_atan(pl_vf x) {
    /* Taylor's series of atan(r) / r in r^2, for |r| <= tan(pi / 8). */
    static const float series[] = {1,         -1.f / 3, 1.f / 5,   -1.f / 7, 1.f / 9,
                                   -1.f / 11, 1.f / 13, -1.f / 15, 1.f / 17};
    /* atan(x) = pi / 4 + atan((x - 1) / (x + 1)) = pi / 2 + atan(-1 / x) */
    pl_vf size = pl_vf_abs(x), one = pl_vf_splat(1);
    pl_vi middle = size > 0.414213562f, far = size > 2.41421356f;
    pl_vf r = pl_vf_select(far, -one, size - pl_vf_keep(middle, one)) /
              pl_vf_select(far, size, one + pl_vf_keep(middle, size));
    pl_vf turn = (pl_vf_keep(middle, one) + pl_vf_keep(far, one)) * 0.785398163f;
    return pl_vf_with_sign(pl_vf_fma(r, pl_vf_polynomial(r * r, series, 9), turn), x);
}

#endif
