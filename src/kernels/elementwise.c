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

/* Integers */

#include "kernels/integer_helpers.inc"

/* `sign` is the sign bit, or 0 for unsigned integers. */
static void apply_to_integers(pl_function_kind kind, const pl_span *span, uint64_t sign) {
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    switch (kind) {
#define PL_INTEGER_FUNCTION(kind, Result, formula)                                                 \
    case PL_FN_##kind:                                                                             \
        EACH(Result, uint64_t, formula);
#include "kernels/integer_functions.inc"
#undef PL_INTEGER_FUNCTION
    default: EACH(uint64_t, uint64_t, x);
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

static bool squares(pl_function_kind kind, plait_dtype dtype, const pl_span *span) {
    if (kind != PL_FN_POW || !(span->uniform & 2)) return false;
    return dtype == PLAIT_FLOAT64 ? *(const double *)span->in[1] == 2
                                  : *(const int64_t *)span->in[1] == 2;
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
    else if (dtype == PLAIT_STRING)
        compare_strings(span);
    else if (squares(kind, dtype, span))
        pl_apply(
            kernels, &(pl_scalar_function){PL_FN_MUL}, dtype,
            &(pl_span){
                span->out, {span->in[0], span->in[0]}, span->uniform & 1 ? 3 : 0, span->count});
    else if (kernels->elementwise->others(function, dtype, span))
        return;
    else if (dtype == PLAIT_FLOAT64)
        pl_formula_on_float64(function, span);
    else
        apply_to_integers(kind, span, dtype == PLAIT_UINT64 ? 0 : (uint64_t)1 << 63);
}

static void truncate_span(const pl_kernels *kernels, plait_dtype to, plait_dtype from,
                          const pl_span *span) {
    int64_t done = kernels->elementwise->truncate(span->out, to, span->in[0], from, span->count);
    pl_convert((char *)span->out + (size_t)done * pl_dtype_size(to), to,
               (const char *)span->in[0] + (size_t)done * pl_dtype_size(from), from,
               span->count - done);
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
    else if (pl_dtype_is_float(from) && !pl_dtype_is_float(to) && !span->uniform)
        truncate_span(kernels, to, from, span);
    else if (out != span->in[0])
        pl_convert(out, to, span->in[0], from, count);
    if (!span->uniform) return;
    size_t size = pl_dtype_size(to), bytes = (size_t)span->count * size;
    for (size_t done = size; done < bytes; done *= 2)
        memcpy(out + done, out, done < bytes - done ? done : bytes - done);
}

void pl_copy(const pl_kernels *kernels, pl_threads *threads, const pl_tensor *to,
             const pl_tensor *from) {
    pl_tensor_copy_with(kernels->elementwise->transpose, threads, to, from);
}

void pl_encode_span(const pl_scalar_function *function, plait_dtype to, const pl_span *span) {
    int64_t masks[3];
    const pl_span s = pl_span_with_all_inputs(span, masks);
    bool saturate = function->alpha != 0;
    EACH(uint8_t, double,
         to == PLAIT_FLOAT8_E8M0 ? pl_encode_e8m0(x, (pl_rounding)function->beta, saturate)
                                 : pl_encode_small_float(to, x, saturate));
}
