/* Quotients, remainders and shifts of integers of up to 32 bits, as integer_functions.inc defines
 * them. A lane holds one integer, and `sign` is its sign bit, or 0 if it is unsigned. */
#ifndef PL_KERNELS_VECTOR_DIVISION_H
#define PL_KERNELS_VECTOR_DIVISION_H

#include "simd.h"

#include <stdbool.h>

typedef uint32_t pl_vu __attribute__((vector_size(sizeof(pl_vf))));

PL_INLINE pl_vu pl_vu_is_negative(pl_vu x, uint32_t sign) {
    return (pl_vu)((pl_vi)(x & sign) >> 31);
}

PL_INLINE pl_vu pl_vu_negate_where(pl_vu mask, pl_vu x) {
    return (x ^ mask) - mask;
}

/* For a divisor of 2 or more, so that the result fits an int32. Floats whose digits hold the two
 * integers cannot round their quotient up to the next one. */
PL_INLINE pl_vu pl_vu_divide(pl_vu x, pl_vu y, bool fits_float32) {
    typedef double wide __attribute__((vector_size(2 * sizeof(pl_vf))));
    if (fits_float32)
        return (pl_vu) __builtin_convertvector(__builtin_convertvector((pl_vi)x, pl_vf) /
                                                   __builtin_convertvector((pl_vi)y, pl_vf),
                                               pl_vi);
    wide above = __builtin_convertvector((pl_vi)x ^ INT32_MIN, wide) + 0x1p31;
    wide below = __builtin_convertvector((pl_vi)y ^ INT32_MIN, wide) + 0x1p31;
    return (pl_vu) __builtin_convertvector(above / below, pl_vi);
}

PL_INLINE pl_vu pl_vu_quotient(pl_vu x, pl_vu y, uint32_t sign, bool fits_float32) {
    pl_vu above = pl_vu_negate_where(pl_vu_is_negative(x, sign), x);
    pl_vu below = pl_vu_negate_where(pl_vu_is_negative(y, sign), y);
    pl_vu is_trivial = (pl_vu)(below >> 1 == 0);
    pl_vu size = pl_vu_divide(above, below | (is_trivial & 2), fits_float32);
    size = (is_trivial & above & -below) | (~is_trivial & size);
    return pl_vu_negate_where(pl_vu_is_negative(x ^ y, sign), size);
}

/* It has the sign of `y` if `floored`, and otherwise that of `x`. */
PL_INLINE pl_vu pl_vu_remainder(pl_vu x, pl_vu y, pl_vu quotient, uint32_t sign, bool floored) {
    pl_vu rest = (x - quotient * y) & (pl_vu)(y != 0);
    return rest + (y & (pl_vu)(rest != 0) & pl_vu_is_negative(rest ^ y, floored ? sign : 0));
}

PL_INLINE pl_vu pl_vu_shift_left(pl_vu x, pl_vu distance) {
    return x << (distance & 31) & (pl_vu)(distance >> 5 == 0);
}

PL_INLINE pl_vu pl_vu_shift_right(pl_vu x, pl_vu distance, uint32_t sign) {
    pl_vu fill = pl_vu_is_negative(x, sign);
    return ((x ^ fill) >> (distance & 31) & (pl_vu)(distance >> 5 == 0)) ^ fill;
}

#endif
