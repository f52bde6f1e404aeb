/* The scalar functions on integers: PL_INTEGER_FUNCTION(kind, result type, formula).
 *
 * The inputs x, y and z are held as their 64 bits, so that arithmetic wraps. `sign` is the sign bit,
 * or 0 for unsigned integers. Functions for which only the width matters are not here. */
// clang-format off
PL_INTEGER_FUNCTION(ABS, uint64_t, magnitude(x, sign))
PL_INTEGER_FUNCTION(NEG, uint64_t, -x)
PL_INTEGER_FUNCTION(SIGN, uint64_t, is_negative(x, sign) ? -1 : x != 0)
PL_INTEGER_FUNCTION(RELU, uint64_t, is_negative(x, sign) ? 0 : x)
PL_INTEGER_FUNCTION(PRELU, uint64_t, is_negative(x, sign) ? x * y : x)
PL_INTEGER_FUNCTION(DIV, uint64_t, quotient(x, y, sign))
PL_INTEGER_FUNCTION(POW, uint64_t, power(x, y, sign))
PL_INTEGER_FUNCTION(MIN, uint64_t, is_less(x, y, sign) ? x : y)
PL_INTEGER_FUNCTION(MAX, uint64_t, is_less(x, y, sign) ? y : x)
PL_INTEGER_FUNCTION(MOD, uint64_t, rest_of(x, y, sign, true))
PL_INTEGER_FUNCTION(FMOD, uint64_t, rest_of(x, y, sign, false))
PL_INTEGER_FUNCTION(CLIP, uint64_t, clip(x, y, z, sign))
PL_INTEGER_FUNCTION(SHIFT_LEFT, uint64_t, y < 64 ? x << y : 0)
PL_INTEGER_FUNCTION(SHIFT_RIGHT, uint64_t, shift_right(x, y, sign))
PL_INTEGER_FUNCTION(EQUAL, uint8_t, x == y)
PL_INTEGER_FUNCTION(LESS, uint8_t, is_less(x, y, sign))
PL_INTEGER_FUNCTION(LESS_EQUAL, uint8_t, !is_less(y, x, sign))
PL_INTEGER_FUNCTION(GREATER, uint8_t, is_less(y, x, sign))
PL_INTEGER_FUNCTION(GREATER_EQUAL, uint8_t, !is_less(x, y, sign))
// clang-format on
