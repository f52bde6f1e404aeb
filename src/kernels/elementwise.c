/* The loops for what has no vector kernel, and the choice between loops. */
#include "kernels/elementwise.h"
#include "base/convert.h"
#include "base/text.h"

#include <math.h>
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

/* A span in which all three inputs can be read, at an index that is masked with `out_masks`. */
static inline pl_span with_all_inputs(const pl_span *span, int64_t out_masks[3]) {
    pl_span s = *span;
    for (int k = 0; k < 3; k++) {
        out_masks[k] = !s.in[k] || s.uniform >> k & 1 ? 0 : -1;
        if (!s.in[k]) s.in[k] = s.in[0];
    }
    return s;
}

/* Float64 */

/* Unlike fmin() and fmax(), these pass NaN on. */
static inline double lesser(double x, double y) {
    return x < y || isnan(x) ? x : y;
}

static inline double greater(double x, double y) {
    return x > y || isnan(x) ? x : y;
}

static double sigmoid(double x) {
    double e = exp(-fabs(x));
    return (x < 0 ? e : 1) / (1 + e);
}

static double softplus(double x) {
    return greater(x, 0) + log1p(exp(-fabs(x)));
}

static double floored_remainder(double x, double y) {
    double rest = fmod(x, y);
    if (rest == 0) return copysign(0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
}

static void apply_to_float64(const pl_scalar_function *function, const pl_span *span) {
    static double (*const library[PL_FN_WHERE + 1])(double) = {
        [PL_FN_ABS] = fabs,    [PL_FN_FLOOR] = floor,     [PL_FN_CEIL] = ceil,
        [PL_FN_ROUND] = rint,  [PL_FN_SQRT] = sqrt,       [PL_FN_EXP] = exp,
        [PL_FN_LOG] = log,     [PL_FN_ERF] = erf,         [PL_FN_SIN] = sin,
        [PL_FN_COS] = cos,     [PL_FN_TAN] = tan,         [PL_FN_ASIN] = asin,
        [PL_FN_ACOS] = acos,   [PL_FN_ATAN] = atan,       [PL_FN_SINH] = sinh,
        [PL_FN_COSH] = cosh,   [PL_FN_TANH] = tanh,       [PL_FN_ASINH] = asinh,
        [PL_FN_ACOSH] = acosh, [PL_FN_SIGMOID] = sigmoid, [PL_FN_SOFTPLUS] = softplus,
        [PL_FN_ATANH] = atanh, [PL_FN_EXPM1] = expm1,     [PL_FN_LOG1P] = log1p,
    };
    int64_t masks[3];
    const pl_span s = with_all_inputs(span, masks);
    const double alpha = function->alpha, beta = function->beta;
    switch (function->kind) {
#define REAL(result) EACH(double, double, result)
#define TEST(result) EACH(uint8_t, double, result)
    case PL_FN_COPY: REAL(x);
    case PL_FN_NEG: REAL(-x);
    case PL_FN_SIGN: REAL(isnan(x) ? x : (x > 0) - (x < 0));
    case PL_FN_RELU: REAL(x < 0 ? 0 : x);
    case PL_FN_PRELU: REAL(x < 0 ? x * y : x);
    case PL_FN_ADD: REAL(x + y);
    case PL_FN_SUB: REAL(x - y);
    case PL_FN_MUL: REAL(x * y);
    case PL_FN_DIV: REAL(x / y);
    case PL_FN_POW: REAL(y == 2 ? x * x : pow(x, y));
    case PL_FN_MIN: REAL(lesser(x, y));
    case PL_FN_MAX: REAL(greater(x, y));
    case PL_FN_MOD: REAL(floored_remainder(x, y));
    case PL_FN_FMOD: REAL(fmod(x, y));
    case PL_FN_CLIP: REAL(lesser(greater(x, y), z));
    case PL_FN_EQUAL: TEST(x == y);
    case PL_FN_LESS: TEST(x < y);
    case PL_FN_LESS_EQUAL: TEST(x <= y);
    case PL_FN_GREATER: TEST(x > y);
    case PL_FN_GREATER_EQUAL: TEST(x >= y);
    case PL_FN_IS_NAN: TEST(isnan(x) != 0);
    case PL_FN_IS_INF: TEST(isinf(x) && (x < 0 ? alpha : beta) != 0);
    case PL_FN_RECIPROCAL: REAL(1 / x);
    case PL_FN_HARD_SIGMOID: REAL(lesser(greater(alpha * x + beta, 0), 1));
    case PL_FN_HARD_SWISH: REAL(x * lesser(greater(x / 6 + 0.5, 0), 1));
    case PL_FN_SWISH: REAL(x * sigmoid(alpha * x));
    case PL_FN_MISH: REAL(x * tanh(softplus(x)));
    case PL_FN_SOFTSIGN: REAL(x / (1 + fabs(x)));
    case PL_FN_GELU: REAL(x * erfc(-x * M_SQRT1_2) / 2);
    case PL_FN_GELU_TANH: REAL(x * sigmoid(M_2_SQRTPI * M_SQRT2 * x * (1 + 0.044715 * x * x)));
    case PL_FN_LEAKY_RELU: REAL(x < 0 ? alpha * x : x);
    case PL_FN_THRESHOLDED_RELU: REAL(x > alpha ? x : 0);
    case PL_FN_CELU: REAL(x > 0 ? x : alpha * expm1(x / alpha));
    case PL_FN_ELU: REAL(beta * (x > 0 ? x : alpha * expm1(x)));
    case PL_FN_SHRINK: REAL(x < -alpha ? x + beta : x > alpha ? x - beta : 0);
    default: REAL(library[function->kind](x));
#undef REAL
#undef TEST
    }
}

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
    const pl_span s = with_all_inputs(span, masks);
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
    const pl_span s = with_all_inputs(span, masks);
    EACH(uint8_t, plait_string, pl_string_compare(x, y) == 0);
}

static inline __attribute__((always_inline)) void choose_sized(const pl_span *span, size_t size) {
    int64_t masks[3];
    const pl_span s = with_all_inputs(span, masks);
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
    if (kind >= PL_FN_NOT && kind <= PL_FN_XOR) return true;
    return pl_dtype_is_integer(dtype) && ((kind >= PL_FN_ADD && kind <= PL_FN_MUL) ||
                                          (kind >= PL_FN_BIT_NOT && kind <= PL_FN_BIT_XOR));
}

plait_dtype pl_function_works_in(pl_function_kind kind, plait_dtype dtype) {
    if (kind == PL_FN_WHERE || works_on_words(kind, dtype) || dtype == PLAIT_STRING) return dtype;
    if (pl_dtype_is_float(dtype)) return dtype == PLAIT_FLOAT64 ? dtype : PLAIT_FLOAT32;
    if (kind > PL_FN_GREATER_EQUAL) return PLAIT_FLOAT64;
    return dtype == PLAIT_UINT64 ? dtype : PLAIT_INT64;
}

plait_dtype pl_function_result(pl_function_kind kind, plait_dtype dtype) {
    return kind >= PL_FN_EQUAL && kind <= PL_FN_IS_INF ? PLAIT_BOOL : dtype;
}

double pl_function_cost(pl_function_kind kind, plait_dtype dtype) {
    bool heavy = (kind >= PL_FN_EXP && kind <= PL_FN_ELU) || kind == PL_FN_POW ||
                 kind == PL_FN_MOD || kind == PL_FN_FMOD;
    if (dtype == PLAIT_FLOAT32) return heavy ? 1.5 : 0.3;
    return heavy ? 30 : 1;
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
        apply_to_float64(function, span);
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
