/* The scalar functions that elementwise operators, epilogues and recurrent cells apply. They are
 * listed, with their formulas, in functions.inc. */
#ifndef PL_KERNELS_FUNCTIONS_H
#define PL_KERNELS_FUNCTIONS_H

#include "base/dtype.h"

typedef enum pl_function_kind {
#define PL_FUNCTION(kind, ...) PL_FN_##kind,
#include "kernels/functions.inc"
#undef PL_FUNCTION
    PL_FUNCTION_COUNT
} pl_function_kind;

/* A function and its parameters. A zeroed one changes nothing. */
typedef struct pl_scalar_function {
    pl_function_kind kind;
    float alpha, beta;
} pl_scalar_function;

/* What a function takes. The two kinds of predicate give booleans. */
typedef enum pl_function_domain {
    PL_ON_FLOATS,
    PL_ON_NUMBERS, /* Floats and integers. */
    PL_ON_WORDS,   /* The same, but only an integer's width matters, not whether it is signed. */
    PL_ON_INTEGERS,
    PL_ON_BITS,     /* Integers or booleans, of which only the width matters. */
    PL_ON_ELEMENTS, /* Any type, as it is. */
    PL_ON_COMPARISON,
    PL_ON_FLOAT_TEST,
} pl_function_domain;

typedef struct pl_function_info {
    const char *name;
    int inputs;
    pl_function_domain domain;
    bool heavy; /* It costs about as much as an exponential. */
} pl_function_info;

extern const pl_function_info pl_functions[PL_FUNCTION_COUNT];

/* The function whose name is the `length` bytes at `name`; PL_FN_COPY if there is none. */
pl_function_kind pl_function_named(const char *name, size_t length);

/* The type in which `kind` is computed for elements of `dtype`. */
plait_dtype pl_function_works_in(pl_function_kind kind, plait_dtype dtype);

/* The type of its result, when it computes in `dtype`. */
plait_dtype pl_function_result(pl_function_kind kind, plait_dtype dtype);

/* The rough cycles for one element, when it computes in `dtype`. */
double pl_function_cost(pl_function_kind kind, plait_dtype dtype);

/* Whether it takes one float to another, so that a kernel can apply it as an activation. */
static inline bool pl_function_is_activation(pl_function_kind kind) {
    const pl_function_info *info = &pl_functions[kind];
    return info->inputs == 1 && (info->domain == PL_ON_FLOATS || info->domain == PL_ON_NUMBERS);
}

static inline bool pl_function_divides_or_shifts(pl_function_kind kind) {
    return kind == PL_FN_DIV || kind == PL_FN_MOD || kind == PL_FN_FMOD ||
           kind == PL_FN_SHIFT_LEFT || kind == PL_FN_SHIFT_RIGHT;
}

/* Aligned runs of `count` elements, at least one. `out` may be an input of its own type. */
typedef struct pl_span {
    void *out;
    const void *in[3]; /* NULL past the function's last input. */
    unsigned uniform;  /* Bit k is set if in[k] is one element that stands for all. */
    int64_t count;
} pl_span;

/* A copy of `span` in which all three inputs can be read, at an index masked with `out_masks`. */
static inline pl_span pl_span_with_all_inputs(const pl_span *span, int64_t out_masks[3]) {
    pl_span s = *span;
    for (int k = 0; k < 3; k++) {
        out_masks[k] = !s.in[k] || s.uniform >> k & 1 ? 0 : -1;
        if (!s.in[k]) s.in[k] = s.in[0];
    }
    return s;
}

/* Evaluate a function's formula: on each element of a span, or on one number. */
void pl_formula_on_float32(const pl_scalar_function *function, const pl_span *span);
void pl_formula_on_float64(const pl_scalar_function *function, const pl_span *span);
double pl_formula_at(const pl_scalar_function *function, double x);

#endif
