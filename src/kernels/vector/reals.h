/* Vectors of float64, and functions on them. */
#ifndef PL_KERNELS_VECTOR_REALS_H
#define PL_KERNELS_VECTOR_REALS_H

#include "simd.h"

#include <math.h>
#include <stdbool.h>

enum { PL_WIDE_LANES = PL_LANES / 2 };

typedef double pl_vd __attribute__((vector_size(sizeof(pl_vf))));
typedef uint64_t pl_vbits __attribute__((vector_size(sizeof(pl_vf))));

PL_INLINE pl_vd pl_vd_splat(double value) {
    return value - (pl_vd){0};
}

/* `yes` where `mask` has bits set, and `no` elsewhere. */
PL_INLINE pl_vbits pl_vbits_select(pl_vbits mask, pl_vbits yes, pl_vbits no) {
    return (mask & yes) | (~mask & no);
}

PL_INLINE pl_vd pl_vd_select(pl_vbits mask, pl_vd yes, pl_vd no) {
    return (pl_vd)pl_vbits_select(mask, (pl_vbits)yes, (pl_vbits)no);
}

PL_INLINE bool pl_vbits_any(pl_vbits mask) {
    uint64_t any = 0;
    for (int lane = 0; lane < PL_WIDE_LANES; lane++)
        any |= mask[lane];
    return any != 0;
}

PL_INLINE pl_vd pl_vd_abs(pl_vd x) {
    return (pl_vd)((pl_vbits)x & INT64_MAX);
}

/* `x`, negated where the top bit of `sign` is set. */
PL_INLINE pl_vd pl_vd_flip(pl_vd x, pl_vbits sign) {
    return (pl_vd)((pl_vbits)x ^ (sign & (uint64_t)INT64_MIN));
}

/* The greater or lesser of each pair, or NaN if either is. */
PL_INLINE pl_vd pl_vd_greater(pl_vd x, pl_vd y) {
    return pl_vd_select((pl_vbits)((x > y) | (x != x)), x, y);
}

PL_INLINE pl_vd pl_vd_lesser(pl_vd x, pl_vd y) {
    return pl_vd_select((pl_vbits)((x < y) | (x != x)), x, y);
}

PL_INLINE pl_vd pl_vd_sqrt(pl_vd x) {
    for (int lane = 0; lane < PL_WIDE_LANES; lane++)
        x[lane] = sqrt(x[lane]);
    return x;
}

PL_INLINE pl_vd pl_vd_sign(pl_vd x) {
    pl_vd one = pl_vd_flip(pl_vd_splat(1), (pl_vbits)x);
    return pl_vd_select((pl_vbits)(x != x), x, (pl_vd)((pl_vbits)(x != 0) & (pl_vbits)one));
}

/* To the nearest integer, ties to even, and then a step down or up if that went the wrong way. */
PL_INLINE pl_vd pl_vd_whole(pl_vd x, pl_vbits floors, pl_vbits ceils) {
    const pl_vbits one = (pl_vbits)pl_vd_splat(1);
    pl_vd size = pl_vd_abs(x);
    pl_vd y = pl_vd_flip(pl_vd_select((pl_vbits)(size < 0x1p52), size + 0x1p52 - 0x1p52, size),
                         (pl_vbits)x);
    y = y - (pl_vd)((pl_vbits)(y > x) & floors & one) + (pl_vd)((pl_vbits)(y < x) & ceils & one);
    return pl_vd_flip(pl_vd_abs(y), (pl_vbits)x);
}

/* Elementary functions */

/* Adding this rounds to an integer, and leaves that in the low bits. */
#define PL_WIDE_ROUNDER 0x1.8p52

/* The terms first, first + step, ... last of Taylor's series for an exponential, with the first
 * power of x taken out: 1 / first! + x / (first + step)! + ... */
PL_INLINE pl_vd pl_vd_taylor(pl_vd x, int first, int step, int last) {
    static const double factorials[] = {1,
                                        1,
                                        2,
                                        6,
                                        24,
                                        120,
                                        720,
                                        5040,
                                        40320,
                                        362880,
                                        3628800,
                                        39916800,
                                        479001600,
                                        6227020800,
                                        87178291200,
                                        1307674368000,
                                        20922789888000,
                                        355687428096000};
    pl_vd sum = pl_vd_splat(1 / factorials[last]);
#pragma GCC unroll 16
    for (int n = last - step; n >= first; n -= step)
        sum = sum * x + 1 / factorials[n];
    return sum;
}

/* tanh(x) = t / (t + 2), where t = e^2x - 1. It is good to 3 units in the last place. */
PL_INLINE pl_vd pl_vd_tanh(pl_vd x) {
    pl_vd twice = 2 * pl_vd_abs(x);
    twice = pl_vd_select((pl_vbits)(twice > 40), pl_vd_splat(40), twice);
    pl_vd shifted = twice * M_LOG2E + PL_WIDE_ROUNDER, n = shifted - PL_WIDE_ROUNDER;
    /* ln 2 in two pieces, the first short enough for its product with n to be exact. */
    pl_vd r = twice - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33;
    pl_vd power = (pl_vd)(((pl_vbits)shifted + 1023) << 52);
    pl_vd t = (power - 1) + power * (r + r * r * pl_vd_taylor(r, 2, 1, 13));
    return pl_vd_flip(t / (t + 2), (pl_vbits)x);
}

/* The largest magnitude that pl_vd_sine() takes. */
#define PL_WIDE_SINE_LIMIT 0x1p20

/* sin(x), or cos(x) if `quarters` is 1, to within a unit in the last place. */
PL_INLINE pl_vd pl_vd_sine(pl_vd x, uint64_t quarters) {
    pl_vd shifted = pl_vd_abs(x) * M_2_PI + PL_WIDE_ROUNDER, n = shifted - PL_WIDE_ROUNDER;
    /* pi / 2 in three pieces, two of them short enough for their products with n to be exact. What
     * is left of x is r + lost. */
    pl_vd rough = pl_vd_abs(x) - n * 0x1.921fb544p0, second = n * 0x1.0b4611a6p-34;
    pl_vd near = rough - second, third = rough - near - second - n * 0x1.3198a2e037073p-69;
    pl_vd r = near + third, lost = near - r + third;
    pl_vd square = r * r, parabola = 1 - square / 2;
    pl_vd sine = r + (lost * parabola - r * square * pl_vd_taylor(-square, 3, 2, 17));
    pl_vd rest = square * square * pl_vd_taylor(-square, 4, 2, 16) - r * lost;
    pl_vd cosine = parabola + (1 - parabola - square / 2 + rest);
    pl_vbits quadrant = (pl_vbits)shifted + quarters;
    return pl_vd_flip(pl_vd_select(-(quadrant & 1), cosine, sine),
                      quadrant << 62 ^ ((pl_vbits)x & (quarters - 1)));
}

#endif
