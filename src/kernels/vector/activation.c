/* The vector forms of the functions of one float, for operators and for epilogues alike. */
#include "kernels/vector/special.h"

#include "base/integer.h"

#include <math.h>

/* Lanes that are out of the vector form's range go to the library one by one, so that a result
 * never depends on its neighbours. */
static __attribute__((noinline)) pl_vf sine_of_large(pl_vf x, pl_vf y, int quarters) {
    for (int lane = 0; lane < PL_LANES; lane++)
        if (fabsf(x[lane]) > PL_SINE_LIMIT) y[lane] = quarters ? cosf(x[lane]) : sinf(x[lane]);
    return y;
}

PL_INLINE pl_vf sine(pl_vf x, int quarters) {
    pl_vf y = pl_vf_sine(x, quarters);
    pl_vf large = pl_vf_keep(pl_vf_abs(x) > PL_SINE_LIMIT, pl_vf_splat(1));
    return pl_vf_sum(large) == 0 ? y : sine_of_large(x, y, quarters);
}

PL_INLINE pl_vf sign(pl_vf x) {
    return pl_vf_select(pl_vf_abs(x) > 0, pl_vf_with_sign(pl_vf_splat(1), x), pl_vf_abs(x));
}

PL_INLINE pl_vf shrink(pl_vf x, float threshold, float bias) {
    return pl_vf_select(x < -threshold, x + bias, pl_vf_keep(x > threshold, x - bias));
}

/* (x sigmoid(u))', given x u'. */
PL_INLINE pl_vf slope_of_gate(pl_vf u, pl_vf x_times_slope_of_u) {
    /* The sigmoids of |u| and of -|u|. Taking one from 1 would lose the other's digits. */
    pl_vf tail = pl_vf_exp_negative(-pl_vf_abs(u)), high = 1 / (1 + tail), low = tail * high;
    return pl_vf_fma(x_times_slope_of_u, high * low, pl_vf_select(u < 0, low, high));
}

PL_INLINE pl_vf slope_of_swish(pl_vf u) {
    u = pl_vf_clamp(u, -1000, 1000);
    return slope_of_gate(u, u);
}

PL_INLINE pl_vf slope_of_gelu(pl_vf x) {
    x = pl_vf_clamp(x, -40, 40);
    return pl_vf_fma(x * 0.398942280f, pl_vf_exp_negative(x * x * -0.5f),
                     1 / pl_vf_inverse_sigmoid(pl_vf_normal_logit(x)));
}

PL_INLINE pl_vf slope_of_gelu_tanh(pl_vf x) {
    x = pl_vf_clamp(x, -40, 40);
    pl_vf u = pl_vf_normal_logit_tanh(x);
    /* The logit is a x + b x^3, so x u' is 3 u - 2 a x. */
    return slope_of_gate(u, pl_vf_fma(x, pl_vf_splat(-2 * 1.59576912f), 3 * u));
}

PL_INLINE pl_vf slope_of_hard_swish(pl_vf x) {
    return pl_vf_select(x < 3, pl_vf_keep(x > -3, x * (1.f / 3) + 0.5f), pl_vf_splat(1));
}

/* Stores `result`, an expression in x, for each vector of each row, and returns. */
#define EACH(result)                                                                               \
    for (int64_t row = 0; row < rows; row++, to += stride, from += stride) {                       \
        int64_t i = 0;                                                                             \
        for (; i + PL_LANES <= count; i += PL_LANES) {                                             \
            pl_vf x = pl_vf_load(from + i);                                                        \
            pl_vf_store(to + i, result);                                                           \
        }                                                                                          \
        if (i == count) continue;                                                                  \
        pl_vf x = pl_vf_load_part(from + i, (int)(count - i));                                     \
        pl_vf_store_part(to + i, result, (int)(count - i));                                        \
    }                                                                                              \
    return

/* The same in half the code, for a function whose cost hides a test of the length in each trip. */
#define EACH_HEAVY(result)                                                                         \
    for (int64_t row = 0; row < rows; row++, to += stride, from += stride) {                       \
        for (int64_t i = 0; i < count; i += PL_LANES) {                                            \
            pl_vf x = pl_vf_load_up_to(from + i, count - i);                                       \
            pl_vf_store_up_to(to + i, result, count - i);                                          \
        }                                                                                          \
    }                                                                                              \
    return

/* GELU on at most GELU_SIDE rows of as many vectors. It takes two passes, since one chain of
 * dependent steps would be too long to overlap with the next. */
enum { GELU_SIDE = 8 };

static void gelu_block(float *to, const float *from, int64_t rows, int64_t stride, int64_t count) {
    pl_vf logits[GELU_SIDE][GELU_SIDE];
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < count; i += PL_LANES)
            logits[row][i / PL_LANES] =
                pl_vf_normal_logit(pl_vf_load_up_to(from + row * stride + i, count - i));
    for (int64_t row = 0; row < rows; row++, to += stride, from += stride)
        for (int64_t i = 0; i < count; i += PL_LANES) {
            pl_vf x = pl_vf_load_up_to(from + i, count - i);
            pl_vf_store_up_to(to + i, x / pl_vf_inverse_sigmoid(logits[row][i / PL_LANES]),
                              count - i);
        }
}

static void gelu(float *to, const float *from, int64_t rows, int64_t stride, int64_t count) {
    for (int64_t row = 0; row < rows; row += GELU_SIDE)
        for (int64_t i = 0; i < count; i += GELU_SIDE * PL_LANES)
            gelu_block(to + row * stride + i, from + row * stride + i,
                       pl_min(GELU_SIDE, rows - row), stride,
                       pl_min(GELU_SIDE * PL_LANES, count - i));
}

void pl_activate(const pl_scalar_function *activation, float *to, const float *from, int64_t rows,
                 int64_t stride, int64_t count) {
    const pl_function_kind kind = activation->kind;
    const float alpha = activation->alpha, beta = activation->beta;
    if (kind == PL_FN_COPY && to == from) return;
    if (kind == PL_FN_SWISH && alpha == 1) {
        EACH(x / pl_vf_inverse_sigmoid(x));
    }
    switch (kind) {
    case PL_FN_COPY: EACH(x);
    case PL_FN_CLAMP: EACH(pl_vf_clamp(x, alpha, beta));
    case PL_FN_GELU: gelu(to, from, rows, stride, count); return;
    case PL_FN_GELU_TANH: EACH(x / pl_vf_inverse_sigmoid(pl_vf_normal_logit_tanh(x)));
    case PL_FN_SWISH: EACH(x / pl_vf_inverse_sigmoid(x * alpha));
    case PL_FN_SIGMOID: EACH(pl_vf_sigmoid(x));
    case PL_FN_TANH: EACH(pl_vf_tanh(x));
    case PL_FN_RELU: EACH(pl_vf_max((pl_vf){0}, x));
    case PL_FN_LEAKY_RELU: EACH(pl_vf_select(x < 0, x * alpha, x));
    case PL_FN_THRESHOLDED_RELU: EACH(pl_vf_keep(x > alpha, x));
    case PL_FN_HARD_SIGMOID: EACH(pl_vf_clamp(x * alpha + beta, 0, 1));
    case PL_FN_HARD_SWISH: {
        const float slope = 1 / alpha;
        EACH(x * pl_vf_clamp(x * slope + beta, 0, 1));
    }
    case PL_FN_MISH: EACH_HEAVY(pl_vf_mish(x));
    case PL_FN_SOFTPLUS: EACH_HEAVY(pl_vf_softplus(x));
    case PL_FN_SOFTSIGN: EACH(x / (1 + pl_vf_abs(x)));
    case PL_FN_ELU: EACH_HEAVY(beta * pl_vf_select(x > 0, x, alpha * pl_vf_expm1(x)));
    case PL_FN_CELU: EACH_HEAVY(pl_vf_select(x > 0, x, alpha * pl_vf_expm1(x / alpha)));
    case PL_FN_SHRINK: EACH(shrink(x, alpha, beta));
    case PL_FN_GELU_SLOPE: EACH_HEAVY(slope_of_gelu(x));
    case PL_FN_GELU_TANH_SLOPE: EACH_HEAVY(slope_of_gelu_tanh(x));
    case PL_FN_SWISH_SLOPE: EACH_HEAVY(slope_of_swish(x * alpha));
    case PL_FN_HARD_SWISH_SLOPE: EACH(slope_of_hard_swish(x));
    case PL_FN_DIV_BY: EACH(x / alpha);
    case PL_FN_ABS: EACH(pl_vf_abs(x));
    case PL_FN_NEG: EACH(-x);
    case PL_FN_SIGN: EACH(sign(x));
    case PL_FN_FLOOR: EACH(pl_vf_floor(x));
    case PL_FN_CEIL: EACH(-pl_vf_floor(-x));
    case PL_FN_ROUND: EACH(pl_vf_round(x));
    case PL_FN_RECIPROCAL: EACH(1 / x);
    case PL_FN_SQRT: EACH(pl_vf_sqrt(x));
    case PL_FN_EXP: EACH(pl_vf_exp(x));
    case PL_FN_LOG: EACH_HEAVY(pl_vf_log(x));
    case PL_FN_EXPM1: EACH_HEAVY(pl_vf_expm1(x));
    case PL_FN_LOG1P: EACH_HEAVY(pl_vf_log1p(x));
    case PL_FN_ERF: EACH_HEAVY(pl_vf_erf(x));
    case PL_FN_SIN:
    case PL_FN_COS: EACH_HEAVY(sine(x, kind == PL_FN_COS));
    case PL_FN_ASIN: EACH_HEAVY(pl_vf_atan(x / pl_vf_sqrt((1 - x) * (1 + x))));
    case PL_FN_ACOS: EACH_HEAVY(2 * pl_vf_atan(pl_vf_sqrt((1 - x) / (1 + x))));
    case PL_FN_ATAN: EACH_HEAVY(pl_vf_atan(x));
    default:
        for (int64_t row = 0; row < rows; row++, to += stride, from += stride)
            pl_formula_on_float32(activation, &(pl_span){to, {from}, 0, count});
    }
}

const struct pl_activation_kernels PL_FOR_ISA(pl_activation_kernels) = {.apply = pl_activate};
