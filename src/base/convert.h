/* Conversion between the element types of PL_NUMBERS, as ONNX's Cast defines it. */
#ifndef PL_BASE_CONVERT_H
#define PL_BASE_CONVERT_H

#include "base/dtype.h"

/* Converts `count` consecutive elements. Neither side needs to be aligned; they do not overlap.
 *
 * Floats round to nearest even, and those of 8 bits or fewer saturate. Floats become integers by
 * truncation (NaN becomes 0), and integers wrap. An integer never passes through a float on its way
 * to another integer type. */
void pl_convert(void *to, plait_dtype to_type, const void *from, plait_dtype from_type,
                int64_t count);

/* The bits of `value` in a float type of 16 bits or fewer. Without `saturate`, what is too large
 * becomes infinity, or NaN where the type has none. FLOAT8_E8M0 rounds up. */
uint16_t pl_encode_small_float(plait_dtype dtype, double value, bool saturate);

typedef enum pl_rounding { PL_ROUND_UP, PL_ROUND_DOWN, PL_ROUND_NEAREST } pl_rounding;

/* The bits of the magnitude of `value` as a FLOAT8_E8M0, a bare power of two. Ties round up. */
uint8_t pl_encode_e8m0(double value, pl_rounding rounding, bool saturate);

/* The value of `bits` in a float type of 16 bits or fewer. */
float pl_decode_small_float(plait_dtype dtype, uint16_t bits);

#endif
