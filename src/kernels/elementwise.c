/* The loops for what has no vector kernel, and the choice between loops. */
#include "kernels/elementwise.h"
#include "base/convert.h"
#include "base/text.h"

#include <string.h>

/* Stores `result`, an expression in x, y and z, for each element of the span `s`. */
#define EACH(Out, In, result)                                                                      \
    for (int64_t i = 0; i < s.count; i++) {                                                        \
        In x = ((const In *)s.in[0])[i & masks[0]], y = ((const In *)s.in[1])[i & masks[1]],       \
           z = ((const In *)s.in[2])[i & masks[2]];                                                \
        (void)y, (void)z;                                                                          \
        ((Out *)s.out)[i] = (Out)(result);                                                         \
    }                                                                                              \
    return

/* Integers, held as their 64 bits so that arithmetic wraps. */

static inline bool is_negative(uint64_t x, uint64_t sign) {
    return (x & sign) != 0;
}

static inline uint64_t magnitude(uint64_t x, uint64_t sign) {
    return is_negative(x, sign) ? -x : x;
}

static inline bool is_less(uint64_t x, uint64_t y, uint64_t sign) {
    return (x ^ sign) < (y ^ sign);
}

static inline uint64_t quotient(uint64_t x, uint64_t y, uint64_t sign) {
    uint64_t size = y ? magnitude(x, sign) / magnitude(y, sign) : 0;
    return is_negative(x ^ y, sign) ? -size : size;
}

static inline uint64_t rest_of(uint64_t x, uint64_t y, uint64_t sign, bool floored) {
    uint64_t rest = y ? x - quotient(x, y, sign) * y : 0;
    return floored && rest && is_negative(rest ^ y, sign) ? rest + y : rest;
}

static uint64_t power(uint64_t x, uint64_t y, uint64_t sign) {
    if (is_negative(y, sign) && magnitude(x, sign) != 1) return 0;
    uint64_t result = 1;
    for (; y; y >>= 1, x *= x)
        if (y & 1) result *= x;
    return result;
}

/* Copies of the sign come in from the left. A negative distance counts as a long one. */
static inline uint64_t shift_right(uint64_t x, uint64_t distance, uint64_t sign) {
    uint64_t fill = is_negative(x, sign) ? UINT64_MAX : 0;
    return distance < 64 ? ((x ^ fill) >> distance) ^ fill : fill;
}

static inline uint64_t clip(uint64_t x, uint64_t low, uint64_t high, uint64_t sign) {
    if (is_less(x, low, sign)) x = low;
    return is_less(high, x, sign) ? high : x;
}

/* `sign` is the sign bit, or 0 for unsigned integers. */
static void apply_to_integers(pl_function_kind kind, const pl_span *span, uint64_t sign) {
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    switch (kind) {
#define WHOLE(result) EACH(uint64_t, uint64_t, result)
#define TEST(result) EACH(uint8_t, uint64_t, result)
    case PL_FN_ABS: WHOLE(magnitude(x, sign));
    case PL_FN_NEG: WHOLE(-x);
    case PL_FN_SIGN: WHOLE(is_negative(x, sign) ? -1 : x != 0);
    case PL_FN_RELU: WHOLE(is_negative(x, sign) ? 0 : x);
    case PL_FN_PRELU: WHOLE(is_negative(x, sign) ? x * y : x);
    case PL_FN_DIV: WHOLE(quotient(x, y, sign));
    case PL_FN_POW: WHOLE(power(x, y, sign));
    case PL_FN_MIN: WHOLE(is_less(x, y, sign) ? x : y);
    case PL_FN_MAX: WHOLE(is_less(x, y, sign) ? y : x);
    case PL_FN_MOD:
    case PL_FN_FMOD: WHOLE(rest_of(x, y, sign, kind == PL_FN_MOD));
    case PL_FN_CLIP: WHOLE(clip(x, y, z, sign));
    case PL_FN_SHIFT_LEFT: WHOLE(y < 64 ? x << y : 0);
    case PL_FN_SHIFT_RIGHT: WHOLE(shift_right(x, y, sign));
    case PL_FN_EQUAL: TEST(x == y);
    case PL_FN_LESS: TEST(is_less(x, y, sign));
    case PL_FN_LESS_EQUAL: TEST(!is_less(y, x, sign));
    case PL_FN_GREATER: TEST(is_less(y, x, sign));
    case PL_FN_GREATER_EQUAL: TEST(!is_less(x, y, sign));
    default: WHOLE(x);
#undef WHOLE
#undef TEST
    }
}

/* Other types */

static void compare_strings(const pl_span *span) {
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    EACH(uint8_t, plait_string, pl_string_compare(x, y) == 0);
}

static inline __attribute__((always_inline)) void choose_sized(const pl_span *span, size_t size) {
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    for (int64_t i = 0; i < s.count; i++) {
        int k = 2 - (((const uint8_t *)s.in[0])[i & masks[0]] != 0);
        memmove((char *)s.out + (size_t)i * size,
                (const char *)s.in[k] + (size_t)(i & masks[k]) * size, size);
    }
}

static void choose(const pl_span *span, size_t size) {
    switch (size) {
    case 1: choose_sized(span, 1); break;
    case 2: choose_sized(span, 2); break;
    case 8: choose_sized(span, 8); break;
    default: choose_sized(span, size);
    }
}

/* Whether the result's bits do not depend on how the elements are signed or widened. */
static bool works_on_words(pl_function_kind kind, plait_dtype dtype) {
    pl_function_domain domain = pl_functions[kind].domain;
    return domain == PL_ON_BITS || (domain == PL_ON_WORDS && pl_dtype_is_integer(dtype));
}

void pl_apply(const pl_kernels *kernels, const pl_scalar_function *function, plait_dtype dtype,
              const pl_span *span) {
    pl_function_kind kind = function->kind;
    if (dtype == PLAIT_FLOAT32 || (kind == PL_FN_WHERE && pl_dtype_size(dtype) == sizeof(float)))
        kernels->elementwise->floats(function, span);
    else if (kind == PL_FN_WHERE)
        choose(span, pl_dtype_size(dtype));
    else if (works_on_words(kind, dtype))
        kernels->elementwise->words(kind, pl_dtype_size(dtype), span);
    else if (dtype == PLAIT_FLOAT64)
        pl_formula_on_float64(function, span);
    else if (dtype == PLAIT_STRING)
        compare_strings(span);
    else
        apply_to_integers(kind, span, dtype == PLAIT_UINT64 ? 0 : (uint64_t)1 << 63);
}

void pl_convert_span(const pl_kernels *kernels, plait_dtype to, plait_dtype from,
                     const pl_span *span) {
    const struct pl_elementwise_kernels *loops = kernels->elementwise;
    char *out = span->out;
    int64_t count = span->uniform ? 1 : span->count;
    if (from == PLAIT_FLOAT16 && to == PLAIT_FLOAT32 && loops->from_float16)
        loops->from_float16(out, span->in[0], count);
    else if (from == PLAIT_FLOAT32 && to == PLAIT_FLOAT16 && loops->to_float16)
        loops->to_float16(out, span->in[0], count);
    else if (out != span->in[0])
        pl_convert(out, to, span->in[0], from, count);
    if (!span->uniform) return;
    size_t size = pl_dtype_size(to), bytes = (size_t)span->count * size;
    for (size_t done = size; done < bytes; done *= 2)
        memcpy(out + done, out, done < bytes - done ? done : bytes - done);
}

void pl_encode_span(const pl_scalar_function *function, plait_dtype to, const pl_span *span) {
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    bool saturate = function->alpha != 0;
    EACH(uint8_t, double,
         to == PLAIT_FLOAT8_E8M0 ? pl_encode_e8m0(x, (pl_rounding)function->beta, saturate)
                                 : pl_encode_small_float(to, x, saturate));
}
