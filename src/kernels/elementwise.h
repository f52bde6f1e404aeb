/* One-dimensional loops that apply a function to runs of elements. */
#ifndef PL_KERNELS_ELEMENTWISE_H
#define PL_KERNELS_ELEMENTWISE_H

#include "base/dtype.h"
#include "kernels/kernels.h"

/* Functions of the inputs x, y and z, and of the parameters alpha and beta. Those that ONNX has
 * mean what it says. Integers wrap around, and division by an integer zero gives 0. */
// clang-format off
typedef enum pl_function_kind {
    /* On integers and floats. */
    PL_FN_COPY, PL_FN_ABS, PL_FN_NEG, PL_FN_SIGN, PL_FN_RELU, PL_FN_PRELU,
    PL_FN_ADD, PL_FN_SUB, PL_FN_MUL, PL_FN_DIV, PL_FN_POW, PL_FN_MIN, PL_FN_MAX,
    PL_FN_MOD,  /* With the sign of y. */
    PL_FN_FMOD, /* With the sign of x. */
    PL_FN_CLIP, /* min(max(x, y), z) */
    /* On integers. */
    PL_FN_BIT_NOT, PL_FN_BIT_AND, PL_FN_BIT_OR, PL_FN_BIT_XOR, PL_FN_SHIFT_LEFT, PL_FN_SHIFT_RIGHT,
    /* From integers and floats to booleans. */
    PL_FN_EQUAL, PL_FN_LESS, PL_FN_LESS_EQUAL, PL_FN_GREATER, PL_FN_GREATER_EQUAL,
    /* From floats to booleans. */
    PL_FN_IS_NAN,
    PL_FN_IS_INF, /* Negative ones count if alpha is not 0, and positive ones if beta is not. */
    /* On floats. */
    PL_FN_FLOOR, PL_FN_CEIL, PL_FN_ROUND, PL_FN_RECIPROCAL, PL_FN_SQRT, PL_FN_EXP, PL_FN_LOG,
    PL_FN_EXPM1, PL_FN_LOG1P,
    PL_FN_ERF, PL_FN_SIN, PL_FN_COS, PL_FN_TAN, PL_FN_ASIN, PL_FN_ACOS, PL_FN_ATAN,
    PL_FN_SINH, PL_FN_COSH, PL_FN_TANH, PL_FN_ASINH, PL_FN_ACOSH, PL_FN_ATANH,
    PL_FN_SIGMOID, PL_FN_HARD_SIGMOID, PL_FN_HARD_SWISH, PL_FN_SWISH, PL_FN_MISH, PL_FN_SOFTPLUS,
    PL_FN_SOFTSIGN, PL_FN_GELU, PL_FN_GELU_TANH, PL_FN_LEAKY_RELU, PL_FN_THRESHOLDED_RELU,
    PL_FN_CELU,
    PL_FN_ELU,    /* beta * (x > 0 ? x : alpha * (e^x - 1)) */
    PL_FN_SHRINK, /* x moved toward 0 by beta where |x| > alpha, and 0 elsewhere. */
    /* On booleans. */
    PL_FN_NOT, PL_FN_AND, PL_FN_OR, PL_FN_XOR,
    /* x ? y : z, for a boolean x and any other type. */
    PL_FN_WHERE,
} pl_function_kind;
// clang-format on

typedef struct pl_scalar_function {
    pl_function_kind kind;
    float alpha, beta;
} pl_scalar_function;

/* Aligned runs of `count` elements, at least one. `out` may be an input of its own type. */
typedef struct pl_span {
    void *out;
    const void *in[3]; /* NULL past the function's last input. */
    unsigned uniform;  /* Bit k is set if in[k] is one element that stands for all. */
    int64_t count;
} pl_span;

/* The type in which pl_apply() computes `kind` for elements of `dtype`. */
plait_dtype pl_function_works_in(pl_function_kind kind, plait_dtype dtype);

/* The type of its result, when it computes in `dtype`. */
plait_dtype pl_function_result(pl_function_kind kind, plait_dtype dtype);

/* The rough cycles for one element, when it computes in `dtype`. */
double pl_function_cost(pl_function_kind kind, plait_dtype dtype);

/* Applies a function to elements of `dtype`, which pl_function_works_in() has given. */
void pl_apply(const pl_kernels *kernels, const pl_scalar_function *function, plait_dtype dtype,
              const pl_span *span);

/* Converts the span's first input as pl_convert() does. The types may be any, if they are equal. */
void pl_convert_span(const pl_kernels *kernels, plait_dtype to, plait_dtype from,
                     const pl_span *span);

/* The bytes past its last element that `gather` may write. */
enum { PL_GATHER_SLACK = 64 };

/* Rows of elements anywhere in memory. Steps are in bytes, and may be 0 or negative. */
typedef struct pl_strided_rows {
    const char *data;
    int64_t rows, row_step, length, step;
} pl_strided_rows;

struct pl_elementwise_kernels {
    /* pl_apply() for float32. */
    void (*floats)(const pl_scalar_function *function, const pl_span *span);
    /* The same for logic, and for sums, products and bitwise logic on integers of `size` bytes. */
    void (*words)(pl_function_kind kind, size_t size, const pl_span *span);
    /* Between float32 and float16, with no need of alignment; NULL without hardware for that. */
    void (*from_float16)(void *to, const void *from, int64_t count);
    void (*to_float16)(void *to, const void *from, int64_t count);
    /* Packs a panel of elements of `size` bytes. */
    void (*gather)(void *to, const pl_strided_rows *from, size_t size);
};

#endif
