#include "kernels/functions.h"

#include <string.h>
#include <tgmath.h>

/* Facts */

enum { LIGHT, HEAVY };

const pl_function_info pl_functions[PL_FUNCTION_COUNT] = {
#define PL_FUNCTION(kind, name, inputs, domain, cost, formula)                                     \
    {name, inputs, PL_ON_##domain, (cost) == HEAVY},
#include "kernels/functions.inc"
#undef PL_FUNCTION
};

static inline bool is_predicate(pl_function_domain domain) {
    return domain == PL_ON_COMPARISON || domain == PL_ON_FLOAT_TEST;
}

pl_function_kind pl_function_named(const char *name, size_t length) {
    for (pl_function_kind kind = 0; kind < PL_FUNCTION_COUNT; kind++) {
        const char *own = pl_functions[kind].name;
        if (*own == *name && strncmp(own, name, length) == 0 && !own[length]) return kind;
    }
    return PL_FN_COPY;
}

/* Whether it has loops for integers of each width. */
static bool keeps_width(pl_function_kind kind) {
    return pl_functions[kind].domain == PL_ON_COMPARISON || kind == PL_FN_MIN ||
           kind == PL_FN_MAX || kind == PL_FN_CLIP || kind == PL_FN_RELU || kind == PL_FN_SIGN ||
           kind == PL_FN_ABS || kind == PL_FN_NEG || pl_function_divides_or_shifts(kind);
}

plait_dtype pl_function_works_in(pl_function_kind kind, plait_dtype dtype) {
    pl_function_domain domain = pl_functions[kind].domain;
    if (domain == PL_ON_ELEMENTS || domain == PL_ON_BITS || dtype == PLAIT_STRING) return dtype;
    if (pl_dtype_is_float(dtype)) return dtype == PLAIT_FLOAT64 ? dtype : PLAIT_FLOAT32;
    if (domain == PL_ON_WORDS && pl_dtype_is_integer(dtype)) return dtype;
    if (keeps_width(kind) && pl_dtype_is_integer(dtype) && pl_dtype_bits(dtype) >= 8) return dtype;
    if (domain == PL_ON_FLOATS || domain == PL_ON_FLOAT_TEST) return PLAIT_FLOAT64;
    return dtype == PLAIT_UINT64 ? dtype : PLAIT_INT64;
}

plait_dtype pl_function_result(pl_function_kind kind, plait_dtype dtype) {
    return is_predicate(pl_functions[kind].domain) ? PLAIT_BOOL : dtype;
}

double pl_function_cost(pl_function_kind kind, plait_dtype dtype) {
    if (dtype == PLAIT_FLOAT32) return pl_functions[kind].heavy ? 1.5 : 0.3;
    return pl_functions[kind].heavy ? 30 : 1;
}

/* The library's fmod() takes a step for each bit of the quotient. If that has at most 26, then its
 * products with the two halves of the divisor are exact, and so are the differences. */
static inline double truncated_remainder(double x, double y) {
    double above = fabs(x), below = fabs(y), quotient = above / below, high;
    if (!(quotient < 0x1p26 && above < 0x1p1023 && below < INFINITY)) return fmod(x, y);
    uint64_t bits;
    memcpy(&bits, &below, sizeof bits);
    bits &= UINT64_MAX << 27;
    memcpy(&high, &bits, sizeof high);
    double whole = (int32_t)quotient, rest = above - whole * high - whole * (below - high);
    return copysign(rest < 0 ? rest + below : rest, x);
}

#undef fmod
#define fmod truncated_remainder

typedef double wide;
#include "kernels/real_helpers.inc"

/* Evaluating formulas. Each function here has a case for every line of the table. */

// NOLINTBEGIN(readability-function-size,readability-duplicate-include)

/* A loop over the span `s`, whose elements have the type `real`. <tgmath.h> picks the library's
 * functions for that type. */
#define PL_FUNCTION(kind, name, inputs, domain, cost, formula)                                     \
    case PL_FN_##kind:                                                                             \
        for (int64_t i = 0; i < s.count; i++) {                                                    \
            real x = ((const real *)s.in[0])[i & masks[0]],                                        \
                 y = ((const real *)s.in[1])[i & masks[1]],                                        \
                 z = ((const real *)s.in[2])[i & masks[2]];                                        \
            (void)x, (void)y, (void)z;                                                             \
            if (is_predicate(PL_ON_##domain))                                                      \
                ((uint8_t *)s.out)[i] = (real)(formula) != 0;                                      \
            else                                                                                   \
                ((real *)s.out)[i] = (real)(formula);                                              \
        }                                                                                          \
        break;

void pl_formula_on_float32(const pl_scalar_function *function, const pl_span *span) {
    typedef float real;
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    const real alpha = function->alpha, beta = function->beta;
    switch (function->kind) {
#include "kernels/functions.inc"
    default: break;
    }
}

void pl_formula_on_float64(const pl_scalar_function *function, const pl_span *span) {
    typedef double real;
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    const real alpha = function->alpha, beta = function->beta;
    switch (function->kind) {
#include "kernels/functions.inc"
    default: break;
    }
}

#undef PL_FUNCTION

double pl_formula_at(const pl_scalar_function *function, double x) {
    typedef double real;
    const real alpha = function->alpha, beta = function->beta, y = NAN, z = NAN;
    switch (function->kind) {
#define PL_FUNCTION(kind, name, inputs, domain, cost, formula)                                     \
    case PL_FN_##kind:                                                                             \
        return formula;
#include "kernels/functions.inc"
#undef PL_FUNCTION
    default: return x;
    }
}

// NOLINTEND(readability-function-size,readability-duplicate-include)
