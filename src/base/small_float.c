/* The float types of 16 bits or fewer, one value at a time. */
#include "base/convert.h"

#include <math.h>

typedef struct format {
    int mantissa_bits, bias;
    unsigned sign, largest; /* The sign's bit, and the bits of the largest finite value. */
    unsigned nan;           /* The types that have no negative zero keep their NaN in its place. */
    unsigned infinity;      /* Or whatever stands in for it. */
} format;

static const format formats[PL_DTYPE_COUNT] = {
    [PLAIT_FLOAT16] = {10, 15, 0x8000, 0x7BFF, 0x7E00, 0x7C00},
    [PLAIT_BFLOAT16] = {7, 127, 0x8000, 0x7F7F, 0x7FC0, 0x7F80},
    [PLAIT_FLOAT8_E4M3FN] = {3, 7, 0x80, 0x7E, 0x7F, 0x7F},
    [PLAIT_FLOAT8_E4M3FNUZ] = {3, 8, 0x80, 0x7F, 0x80, 0x80},
    [PLAIT_FLOAT8_E5M2] = {2, 15, 0x80, 0x7B, 0x7E, 0x7C},
    [PLAIT_FLOAT8_E5M2FNUZ] = {2, 16, 0x80, 0x7F, 0x80, 0x80},
    [PLAIT_FLOAT6_E2M3] = {3, 1, 0x20, 0x1F, 0x20, 0x1F},
    [PLAIT_FLOAT6_E3M2] = {2, 3, 0x20, 0x1F, 0x20, 0x1F},
    [PLAIT_FLOAT4_E2M1] = {1, 1, 0x8, 0x7, 0x8, 0x7},
};

enum { E8M0_BIAS = 127, E8M0_LARGEST = 0xFE, E8M0_NAN = 0xFF };

uint8_t pl_encode_e8m0(double value, pl_rounding rounding, bool saturate) {
    value = fabs(value);
    if (isnan(value)) return E8M0_NAN;
    if (value > 0x1p127) return saturate ? E8M0_LARGEST : E8M0_NAN;
    if (value < 0x1p-127) return saturate ? 0 : E8M0_NAN;
    int exponent;
    double significand = 2 * frexp(value, &exponent);
    bool up = rounding == PL_ROUND_UP ? significand > 1
                                      : rounding == PL_ROUND_NEAREST && significand >= 1.5;
    return (uint8_t)(exponent - 1 + up + E8M0_BIAS);
}

/* The bits of a finite magnitude, counting on past the largest as if there were more exponents. */
static unsigned encode_magnitude(const format *f, double magnitude) {
    int least = 1 - f->bias;
    int exponent = magnitude < ldexp(1, least) ? least : ilogb(magnitude);
    /* The leading 1 adds itself to the exponent's field, and so does a carry out of rounding. */
    unsigned significand = (unsigned)rint(ldexp(magnitude, f->mantissa_bits - exponent));
    return ((unsigned)(exponent - least) << f->mantissa_bits) + significand;
}

uint16_t pl_encode_small_float(plait_dtype dtype, double value, bool saturate) {
    if (dtype == PLAIT_FLOAT8_E8M0) return pl_encode_e8m0(value, PL_ROUND_UP, saturate);
    const format *f = &formats[dtype];
    unsigned sign = signbit(value) ? f->sign : 0;
    bool has_nan = f->infinity != f->largest;
    if (isnan(value)) return (uint16_t)(has_nan ? sign | f->nan : sign ^ f->nan);
    unsigned bits = isinf(value) ? ~0u : encode_magnitude(f, fabs(value));
    if (bits > f->largest) bits = saturate ? f->largest : f->infinity;
    bool has_negative_zero = f->infinity != f->sign;
    return (uint16_t)(bits != 0 || has_negative_zero ? sign | bits : 0);
}

float pl_decode_small_float(plait_dtype dtype, uint16_t bits) {
    if (dtype == PLAIT_FLOAT8_E8M0) return bits == E8M0_NAN ? NAN : ldexpf(1, bits - E8M0_BIAS);
    const format *f = &formats[dtype];
    if (f->infinity == f->sign && bits == f->nan) return NAN;
    unsigned rest = bits & (f->sign - 1), one = 1u << f->mantissa_bits;
    int field = (int)(rest >> f->mantissa_bits), shift = f->bias + f->mantissa_bits;
    float magnitude;
    if (rest > f->largest)
        magnitude = rest == f->infinity && rest != f->nan ? INFINITY : NAN;
    else if (field == 0)
        magnitude = ldexpf((float)rest, 1 - shift);
    else
        magnitude = ldexpf((float)(one + rest % one), field - shift);
    return bits & f->sign ? -magnitude : magnitude;
}
