/* The elementary functions of one input, and their derivatives. Each is arranged so that no step
 * overflows unless the result does. */
#include "ops/math/elementwise.h"
#include "ops/older/forms.h"

#include <math.h>

static pl_edge *reciprocal(pl_builder *b, pl_edge *x) {
    return pl_emit1(b, "Reciprocal", x);
}

static pl_edge *square(pl_builder *b, pl_edge *x) {
    return pl_mul(b, x, x);
}

static pl_edge *root(pl_builder *b, pl_edge *x) {
    return pl_emit1(b, "Sqrt", x);
}

/* 1 - x^2, in factors that do not cancel near 1 and -1. */
static pl_edge *one_minus_square(pl_builder *b, pl_edge *x) {
    return pl_mul(b, pl_subtract_from(b, 1, x), pl_shift(b, x, 1));
}

static void vjp_neg(pl_vjp *c) {
    c->in_grad[0] = pl_neg(c->b, c->out_grad[0]);
}

static pl_edge *slope_of_abs(pl_builder *b, pl_point at) {
    return pl_emit1(b, "Sign", at.x);
}

static void vjp_reciprocal(pl_vjp *c) {
    pl_edge *y = c->out[0];
    c->in_grad[0] = pl_neg(c->b, pl_guarded_mul(c->b, pl_guarded_mul(c->b, c->out_grad[0], y), y));
}

static pl_edge *slope_of_sqrt(pl_builder *b, pl_point at) {
    return pl_div(b, pl_scalar_like(b, at.y, 0.5), at.y);
}

static pl_edge *slope_of_exp(pl_builder *b, pl_point at) {
    return at.y;
}

/* Not y + 1, which cancels for negative x. */
static pl_edge *slope_of_expm1(pl_builder *b, pl_point at) {
    return pl_emit1(b, "Exp", at.x);
}

static void vjp_log(pl_vjp *c) {
    c->in_grad[0] = pl_guarded_div(c->b, c->out_grad[0], c->in[0]);
}

static void vjp_log1p(pl_vjp *c) {
    c->in_grad[0] = pl_guarded_div(c->b, c->out_grad[0], pl_shift(c->b, c->in[0], 1));
}

static pl_edge *slope_of_erf(pl_builder *b, pl_point at) {
    return pl_scale(b, pl_emit1(b, "Exp", pl_neg(b, square(b, at.x))), M_2_SQRTPI);
}

static pl_edge *slope_of_sin(pl_builder *b, pl_point at) {
    return pl_emit1(b, "Cos", at.x);
}

static pl_edge *slope_of_cos(pl_builder *b, pl_point at) {
    return pl_neg(b, pl_emit1(b, "Sin", at.x));
}

static pl_edge *slope_of_tan(pl_builder *b, pl_point at) {
    return pl_shift(b, square(b, at.y), 1);
}

static pl_edge *slope_of_asin(pl_builder *b, pl_point at) {
    return reciprocal(b, root(b, one_minus_square(b, at.x)));
}

static pl_edge *slope_of_acos(pl_builder *b, pl_point at) {
    return pl_neg(b, slope_of_asin(b, at));
}

static pl_edge *slope_of_sinh(pl_builder *b, pl_point at) {
    return pl_emit1(b, "Cosh", at.x);
}

static pl_edge *slope_of_cosh(pl_builder *b, pl_point at) {
    return pl_emit1(b, "Sinh", at.x);
}

static pl_edge *slope_of_tanh(pl_builder *b, pl_point at) {
    return pl_subtract_from(b, 1, square(b, at.y));
}

/* 1 / sqrt(1 + x^2), which for |x| > 1 is r / sqrt(1 + r^2), where r = 1 / |x|. */
static pl_edge *slope_of_asinh(pl_builder *b, pl_point at) {
    pl_edge *size = pl_emit1(b, "Abs", at.x), *large = pl_with_number(b, "Greater", size, 1);
    pl_edge *r = pl_where(b, large, reciprocal(b, size), at.x);
    return pl_div(b, pl_where(b, large, r, pl_scalar_like(b, r, 1)),
                  root(b, pl_shift(b, square(b, r), 1)));
}

static pl_edge *slope_of_atan(pl_builder *b, pl_point at) {
    return square(b, slope_of_asinh(b, at));
}

static pl_edge *slope_of_acosh(pl_builder *b, pl_point at) {
    return pl_div(b, reciprocal(b, root(b, pl_shift(b, at.x, -1))), root(b, pl_shift(b, at.x, 1)));
}

static pl_edge *slope_of_atanh(pl_builder *b, pl_point at) {
    return reciprocal(b, one_minus_square(b, at.x));
}

const pl_op pl_math_unary_ops[] = {
    {"Neg", PL_UNARY(PL_FN_NEG), .vjp = vjp_neg},
    {"Sign", PL_STEPWISE(PL_FN_SIGN)},
    {"Floor", PL_STEPWISE(PL_FN_FLOOR)},
    {"Ceil", PL_STEPWISE(PL_FN_CEIL)},
    {"Round", PL_STEPWISE(PL_FN_ROUND)},
    {"Abs", PL_SMOOTH(PL_FN_ABS, slope_of_abs)},
    {"Reciprocal", PL_UNARY(PL_FN_RECIPROCAL), .vjp = vjp_reciprocal, .singular = PL_INPUT(0)},
    {"Sqrt", PL_SMOOTH(PL_FN_SQRT, slope_of_sqrt, .singular = true), .singular = PL_INPUT(0)},
    {"Exp", PL_SMOOTH(PL_FN_EXP, slope_of_exp, .singular = true)},
    {"Expm1", PL_SMOOTH(PL_FN_EXPM1, slope_of_expm1, .singular = true), .older = pl_older_expm1},
    {"Log", PL_UNARY(PL_FN_LOG), .vjp = vjp_log, .singular = PL_INPUT(0)},
    {"Log1p", PL_UNARY(PL_FN_LOG1P), .vjp = vjp_log1p, .older = pl_older_log1p},
    {"Erf", PL_SMOOTH(PL_FN_ERF, slope_of_erf)},
    {"Sin", PL_SMOOTH(PL_FN_SIN, slope_of_sin)},
    {"Cos", PL_SMOOTH(PL_FN_COS, slope_of_cos)},
    {"Tan", PL_SMOOTH(PL_FN_TAN, slope_of_tan, .singular = true)},
    {"Asin", PL_SMOOTH(PL_FN_ASIN, slope_of_asin, .singular = true)},
    {"Acos", PL_SMOOTH(PL_FN_ACOS, slope_of_acos, .singular = true)},
    {"Atan", PL_SMOOTH(PL_FN_ATAN, slope_of_atan)},
    {"Sinh", PL_SMOOTH(PL_FN_SINH, slope_of_sinh, .singular = true)},
    {"Cosh", PL_SMOOTH(PL_FN_COSH, slope_of_cosh, .singular = true)},
    {"Tanh", PL_SMOOTH(PL_FN_TANH, slope_of_tanh)},
    {"Asinh", PL_SMOOTH(PL_FN_ASINH, slope_of_asinh)},
    {"Acosh", PL_SMOOTH(PL_FN_ACOSH, slope_of_acosh, .singular = true)},
    {"Atanh", PL_SMOOTH(PL_FN_ATANH, slope_of_atanh, .singular = true)},
    {0},
};
