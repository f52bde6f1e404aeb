/* Elementary functions on vectors, good to a few units in the last place. NaN gives NaN, and
 * infinities give the function's limit. The polynomials are minimax fits on the stated ranges. */
#ifndef PL_KERNELS_VECTOR_MATH_H
#define PL_KERNELS_VECTOR_MATH_H

#include "base/env.h"
#include "kernels/activation.h"
#include "simd.h"

#define PL_INFINITY __builtin_inff()

PL_INLINE pl_vf pl_vf_abs(pl_vf x) {
    return (pl_vf)((pl_vi)x & INT32_MAX);
}

/* `magnitude`, whose own sign bit is clear, with the sign of `sign`. */
PL_INLINE pl_vf pl_vf_with_sign(pl_vf magnitude, pl_vf sign) {
    return (pl_vf)((pl_vi)magnitude | ((pl_vi)sign & INT32_MIN));
}

PL_INLINE pl_vf pl_vf_clamp(pl_vf x, float low, float high) {
    return pl_vf_min(pl_vf_splat(high), pl_vf_max(pl_vf_splat(low), x));
}

/* `x` where `judged` lies from `low` to `high`, and 0 elsewhere. */
PL_INLINE pl_vf pl_vf_clamp_mask(pl_vf x, pl_vf judged, float low, float high) {
    return (pl_vf)((judged >= low) & (judged <= high) & (pl_vi)x);
}

/* c[0] + c[1] x + ... + c[count - 1] x^(count - 1) */
PL_INLINE pl_vf pl_vf_polynomial(pl_vf x, const float *c, int count) {
    pl_vf sum = pl_vf_splat(c[count - 1]);
#pragma GCC unroll 16
    for (int i = count - 2; i >= 0; i--)
        sum = pl_vf_fma(sum, x, pl_vf_splat(c[i]));
    return sum;
}

/* 2^n, for n from -126 to 127; -127 gives 0. */
PL_INLINE pl_vf pl_vf_power_of_two(pl_vi n) {
    typedef uint32_t bits __attribute__((vector_size(sizeof(pl_vi))));
    return (pl_vf)(((bits)n + 127) << 23);
}

#ifndef PL_HAS_SCALE
/* v * 2^n. It takes two factors, since 2^n alone may be out of range at either end. */
PL_INLINE pl_vf pl_vf_scale(pl_vf v, pl_vi n) {
    return v * pl_vf_power_of_two(n >> 1) * pl_vf_power_of_two(n - (n >> 1));
}
#endif

/* x - n ln(2), with that in two pieces, the first short enough for its product to be exact. */
PL_INLINE pl_vf pl_vf_less_ln2(pl_vf x, pl_vf n) {
    return pl_vf_fma(n, pl_vf_splat(2.12194440e-4f), pl_vf_fma(n, pl_vf_splat(-0.693359375f), x));
}

/* Writes e^x, for |x| < 1000, as the result times 2^n. */
PL_INLINE pl_vf pl_vf_exp_parts(pl_vf x, pl_vi *out_n) {
    /* e^r for |r| <= ln(2) / 2 */
    static const float series[] = {
        1, 1, 0.49999994f, 0.166665211f, 0.041668389f, 0.00836873986f, 0.00138145755f};
    /* Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits. */
    const pl_vf rounder = pl_vf_splat(0x1.8p23f);
    pl_vf shifted = pl_vf_fma(x, pl_vf_splat(1.44269504f), rounder), n = shifted - rounder;
    *out_n = ((pl_vi)shifted & INT32_MAX) - (pl_vi)rounder;
    return pl_vf_polynomial(pl_vf_less_ln2(x, n), series, 7);
}

PL_INLINE pl_vf pl_vf_exp(pl_vf x) {
    pl_vi n;
    pl_vf fraction = pl_vf_exp_parts(pl_vf_clamp(x, -104, 89), &n);
    return pl_vf_scale(fraction, n);
}

/* The quicker powers below cut an exponent into whole steps and a rest. A step is 1, or an eighth
 * where a table can give those powers, which halves the polynomial of the rest. Adding PL_STEPPER
 * rounds to a step, and leaves the exponent field of that power in the low bits. */
#ifdef PL_HAS_LOOKUP
#define PL_STEPPER (0x1.8p20f + 127)
#else
#define PL_STEPPER (0x1.8p23f + 127)
#endif

/* 2^n from n + PL_STEPPER, for n from -126 to 128, which gives infinity; -127 gives 0. */
PL_INLINE pl_vf pl_vf_power_of_steps(pl_vf stepped) {
    typedef uint32_t bits __attribute__((vector_size(sizeof(pl_vi))));
#ifdef PL_HAS_LOOKUP
    /* The fraction field of 2^(i / 8), less the i / 8 that the shift leaves there. */
    static const int32_t fractions[] = {0,       -289342, -509968, -655657,
                                        -719629, -694486, -572163, -343865};
    return (pl_vf)(((bits)stepped << 20) + (bits)pl_vi_look_up(fractions, (pl_vi)stepped));
#else
    return (pl_vf)((bits)stepped << 23);
#endif
}

/* A quicker e^x for x <= 0. Results under 1.2e-38 are rough, and from x = -88 down they are 0. */
PL_INLINE pl_vf pl_vf_exp_negative(pl_vf x) {
    x = pl_vf_max(pl_vf_splat(-88), x);
#ifdef PL_HAS_LOOKUP
    /* (e^r - 1) / r for |r| <= ln(2) / 16. Adding the 1 last saves a rounding. */
    static const float series[] = {1, 0.500065029f, 0.166642889f};
    pl_vf stepped = pl_vf_fma(x, pl_vf_splat(1.44269504f), pl_vf_splat(PL_STEPPER));
    pl_vf r = pl_vf_less_ln2(x, stepped - PL_STEPPER), power = pl_vf_power_of_steps(stepped);
    return pl_vf_fma(r * pl_vf_polynomial(r, series, 3), power, power);
#else
    pl_vi n;
    pl_vf fraction = pl_vf_exp_parts(x, &n);
    return fraction * pl_vf_power_of_two(n);
#endif
}

PL_INLINE pl_vf pl_vf_log(pl_vf x) {
    /* (log(1 + f) - f) / f^2 for 1 + f between sqrt(1/2) and sqrt(2) */
    static const float series[] = {-0.5f,         0.333333313f,  -0.250008225f,
                                   0.200012356f,  -0.166232973f, 0.142014906f,
                                   -0.131605327f, 0.127637774f,  -0.0763638541f};
    const int32_t root_of_half = 0x3F3504F3, fraction_bits = (1 << 23) - 1;
    pl_vi subnormal = x < 0x1p-126f;
    pl_vi bits = (pl_vi)pl_vf_abs(pl_vf_select(subnormal, x * 0x1p23f, x)) - root_of_half;
    pl_vf n = __builtin_convertvector((bits >> 23) - (subnormal & 23), pl_vf);
    pl_vf f = (pl_vf)((bits & fraction_bits) + root_of_half) - 1;
    pl_vf y = pl_vf_fma(f * f, pl_vf_polynomial(f, series, 9), n * -2.12194440e-4f) + f;
    y = pl_vf_fma(n, pl_vf_splat(0.693359375f), y);
    y = pl_vf_select(x < PL_INFINITY, y, x);
    y = pl_vf_select(x < 0, pl_vf_splat(__builtin_nanf("")), y);
    return pl_vf_select(x == 0, pl_vf_splat(-PL_INFINITY), y);
}

PL_INLINE pl_vf pl_vf_sigmoid(pl_vf x) {
    pl_vf e = pl_vf_exp_negative(-pl_vf_abs(x));
    return pl_vf_select(x < 0, e, pl_vf_splat(1)) / (1 + e);
}

PL_INLINE pl_vf pl_vf_tanh(pl_vf x) {
    /* (tanh(x) - x) / x^3 in x^2, up to 0.625, where the quotient below would cancel */
    static const float series[] = {-0.333332807f, 0.133314416f, -0.053739693f, 0.0206390172f,
                                   -0.00570490537f};
    pl_vf size = pl_vf_abs(x), square = x * x, e = pl_vf_exp_negative(-2 * size);
    pl_vf near_zero = pl_vf_fma(size * square, pl_vf_polynomial(square, series, 5), size);
    return pl_vf_with_sign(pl_vf_select(size < 0.625f, near_zero, (1 - e) / (1 + e)), x);
}

/* 1 - erf(x) for x >= 0, with an absolute error under 2e-7. */
PL_INLINE pl_vf pl_vf_erfc_positive(pl_vf x) {
    /* log(erfc(x)) / x up to 4. It goes on falling, so larger x give 0 as they should. */
    static const float series[] = {-1.12838125f,    -0.636580467f,    -0.103017233f,
                                   0.0198335852f,   -0.000863980444f, -0.00080616778f,
                                   0.000230680089f, -2.08917245e-05f};
    return pl_vf_exp_negative(x * pl_vf_polynomial(x, series, 8));
}

PL_INLINE pl_vf pl_vf_erf(pl_vf x) {
    /* erf(x) / x in x^2, up to 0.75 */
    static const float series[] = {1.12837911f,   -0.3761262f,    0.112833768f,
                                   -0.026834622f, 0.00511433929f, -0.000674946408f};
    pl_vf size = pl_vf_abs(x), near_zero = size * pl_vf_polynomial(x * x, series, 6);
    return pl_vf_with_sign(pl_vf_select(size < 0.75f, near_zero, 1 - pl_vf_erfc_positive(size)), x);
}

/* 1 + e^-x, the inverse of the sigmoid, in half the operations. Activations divide by it. */
PL_INLINE pl_vf pl_vf_inverse_sigmoid(pl_vf x) {
    /* 2^r within half a step */
#ifdef PL_HAS_LOOKUP
    static const float series[] = {1, 0.693147242f, 0.240257695f, 0.0554962046f};
#else
    static const float series[] = {
        1, 0.693146978f, 0.240222421f, 0.0555073375f, 0.00967151305f, 0.00132647273f};
#endif
    const pl_vf stepper = pl_vf_splat(PL_STEPPER), factor = pl_vf_splat(-1.44269504f);
    x = pl_vf_clamp(x, -88.7f, 87); /* The lower bound makes the power infinite. */
    pl_vf stepped = pl_vf_fma(x, factor, stepper), r = pl_vf_fma(x, factor, stepper - stepped);
    return pl_vf_fma(pl_vf_polynomial(r, series, PL_COUNT(series)), pl_vf_power_of_steps(stepped),
                     pl_vf_splat(1));
}

/* The u for which sigmoid(u) is the normal distribution function at x, to within 7e-8. */
PL_INLINE pl_vf pl_vf_normal_logit(pl_vf x) {
    static const float series[] = {1.59576899f,      0.0726678227f,   -6.59094924e-05f,
                                   -0.000110555892f, 7.94622761e-06f, -2.67293811e-07f,
                                   3.61872826e-09f};
    return x * pl_vf_polynomial(x * x, series, 7);
}

/* The same for GELU's tanh form, by (1 + tanh(u)) / 2 = sigmoid(2 u). */
PL_INLINE pl_vf pl_vf_normal_logit_tanh(pl_vf x) {
    return x * pl_vf_fma(x * x, pl_vf_splat(0.0713548163f), pl_vf_splat(1.59576912f));
}

/* This instruction set's `kernels->activation->apply`, for other vector kernels to call. */
#define pl_activate PL_FOR_ISA(pl_activate)
void pl_activate(const pl_scalar_function *activation, float *to, const float *from, int64_t rows,
                 int64_t stride, int64_t count);

#endif
