/* Arithmetic on two or more inputs that broadcast together. */
#include "ops/math/elementwise.h"
#include "ops/older/forms.h"

#include <math.h>

/* Gives input `k` a gradient that has the output's shape. */
static void pass_back(pl_vjp *c, int k, pl_edge *grad) {
    c->in_grad[k] = pl_unbroadcast(c->b, grad, c->in[k]);
}

static void vjp_sum(pl_vjp *c) {
    for (int k = 0; k < c->node->input_count; k++)
        if (c->wanted[k]) pass_back(c, k, c->out_grad[0]);
}

static void vjp_sub(pl_vjp *c) {
    vjp_sum(c);
    if (c->wanted[1]) c->in_grad[1] = pl_neg(c->b, c->in_grad[1]);
}

static void vjp_mul(pl_vjp *c) {
    for (int k = 0; k < 2; k++)
        if (c->wanted[k]) pass_back(c, k, pl_mul(c->b, c->out_grad[0], c->in[1 - k]));
}

static void vjp_div(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *g = c->out_grad[0], *divisor = c->in[1];
    if (c->wanted[0]) pass_back(c, 0, pl_guarded_div(b, g, divisor));
    if (!c->wanted[1]) return;
    pass_back(c, 1, pl_guarded_mul(b, g, pl_div(b, c->out[0], divisor)));
    c->in_grad[1] = pl_neg(b, c->in_grad[1]);
}

/* Mod */

static void infer_mod(pl_infer *c) {
    int64_t fmod = pl_attr_int(c->node, "fmod", 0);
    if (pl_infer_check(c, fmod == 0 || fmod == 1, "fmod is %lld, not 0 or 1", (long long)fmod))
        pl_infer_elementwise(c);
}

static void refine_mod(const pl_node *node, pl_scalar_function *function) {
    if (pl_attr_int(node, "fmod", 0)) function->kind = PL_FN_FMOD;
}

/* The result is x - n y for a whole number n. Its difference from x could overflow. */
static void vjp_mod(pl_vjp *c) {
    pl_builder *b = c->b;
    if (c->wanted[0]) pass_back(c, 0, c->out_grad[0]);
    if (!c->wanted[1]) return;
    pl_edge *minus_n = pl_sub(b, pl_div(b, c->out[0], c->in[1]), pl_div(b, c->in[0], c->in[1]));
    pass_back(c, 1, pl_guarded_mul(b, c->out_grad[0], pl_emit1(b, "Round", minus_n)));
}

/* Pow */

/* The type to compute in: the base's, unless the exponent would lose something in that. For one
 * wide exponent that depends on its value, and is PLAIT_UNDEFINED if that is not known. */
static plait_dtype power_type(const pl_translation *t) {
    plait_dtype base = t->result, exponent = t->program->types[t->operands[1]];
    if (!pl_dtype_is_float(base)) return pl_dtype_is_float(exponent) ? PLAIT_FLOAT64 : base;
    if (base == PLAIT_FLOAT64 || exponent == PLAIT_FLOAT32 ||
        pl_dtype_size(exponent) < sizeof(float))
        return base;
    if (!t->known[1]) return PLAIT_UNDEFINED;
    double only = pl_tensor_count(t->known[1]) == 1 ? pl_tensor_float(t->known[1], 0) : NAN;
    return (float)only == only ? base : PLAIT_FLOAT64;
}

static int translate_pow(const pl_translation *t) {
    plait_dtype dtype = power_type(t);
    if (dtype == PLAIT_UNDEFINED) return PL_NO_VALUE;
    return pl_program_apply(t->program, pl_function_of(t->node), t->operands, dtype);
}

/* n x^(n - 1), for a number n. */
static pl_edge *slope_of_power(pl_builder *b, pl_edge *x, double n) {
    return pl_scale(b, n == 2 ? x : pl_with_number(b, "Pow", x, n - 1), n);
}

/* The same for any exponent. x^0 is flat even where x^-1 is infinite. */
static pl_edge *slope_of_base(pl_builder *b, pl_edge *x, pl_edge *exponent) {
    double n = pl_constant_number(exponent);
    if (isfinite(n) && n != 0) return slope_of_power(b, x, n);
    pl_edge *e = pl_cast_like(b, exponent, x);
    pl_edge *pole = pl_emit1(b, "IsInf", pl_emit1(b, "Reciprocal", x));
    pl_edge *flat = pl_emit2(b, "And", pl_with_number(b, "Equal", e, 0), pole);
    pl_edge *base = pl_where(b, flat, pl_scalar_like(b, x, 1), x);
    return pl_guarded_mul(b, pl_emit2(b, "Pow", base, pl_shift(b, e, -1)), e);
}

/* Unless n is a small whole number, a narrow float may hold neither n - 1 nor x^(n - 1). */
static pl_edge *gradient_of_base(pl_builder *b, pl_edge *g, pl_edge *x, pl_edge *exponent) {
    double n = pl_constant_number(exponent);
    if (n == 1) return g;
    if (n > 1 && n <= 256 && n == floor(n)) return pl_mul(b, g, slope_of_power(b, x, n));
    pl_edge *slope = slope_of_base(b, pl_widen(b, x), exponent);
    return pl_cast_like(b, pl_guarded_mul(b, pl_widen(b, g), slope), x);
}

/* The slope is y log(x), whose limit is 0 where y is, and at x = 0 for exponents from 0 on. A
 * narrow y may have vanished where the slope has not, so the power is taken again. */
static pl_edge *gradient_of_exponent(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = pl_widen(b, c->in[0]), *e = pl_cast_like(b, c->in[1], x);
    pl_edge *y = x == c->in[0] ? c->out[0] : pl_emit2(b, "Pow", x, e);
    pl_edge *flat = pl_emit2(b, "And", pl_with_number(b, "Equal", x, 0),
                             pl_with_number(b, "GreaterOrEqual", e, 0));
    pl_edge *log = pl_emit1(b, "Log", pl_where(b, flat, pl_scalar_like(b, x, 1), x));
    pl_edge *slope = pl_guarded_mul(b, y, log);
    return pl_cast_like(b, pl_guarded_mul(b, pl_widen(b, c->out_grad[0]), slope), c->in[1]);
}

static void vjp_pow(pl_vjp *c) {
    if (c->wanted[0]) pass_back(c, 0, gradient_of_base(c->b, c->out_grad[0], c->in[0], c->in[1]));
    if (c->wanted[1]) pass_back(c, 1, gradient_of_exponent(c));
}

/* Sum, Mean, Min and Max */

static void infer_variadic(pl_infer *c) {
    for (int k = 0; k < c->in_count; k++)
        if (!pl_infer_check(c, c->in[k], "input %d is missing", k)) return;
    pl_infer_elementwise(c);
}

/* With more inputs than a program takes, all but the last are combined first. That partial result
 * stays apart from the output, which may be narrower, or be an input that is still to be read. */
static plait_status run_variadic(pl_run *c) {
    if (c->in_count <= PL_PROGRAM_INPUTS) return pl_run_elementwise(c);
    const pl_tensor *out = c->out[0];
    pl_function_kind kind = c->node->op->scalar->kind;
    pl_tensor partial;
    PL_TRY(pl_run_scratch_tensor(c, pl_function_works_in(kind, out->dtype), out->rank, out->dims,
                                 &partial));
    for (int k = 1; k < c->in_count - 1; k++)
        pl_map_pair(c, kind, &partial, k == 1 ? c->in[0] : &partial, c->in[k]);
    pl_run_elementwise_on(c, (const pl_tensor *[]){&partial, c->in[c->in_count - 1]}, 2);
    return PLAIT_OK;
}

static int translate_mean(const pl_translation *t) {
    int sum = pl_translate_function(t);
    pl_scalar_function divide = {PL_FN_DIV_BY, (float)t->node->input_count};
    return pl_program_apply(t->program, divide, &sum, t->result);
}

static void vjp_mean(pl_vjp *c) {
    vjp_sum(c);
    for (int k = 0; k < c->node->input_count; k++)
        if (c->wanted[k]) c->in_grad[k] = pl_scale(c->b, c->in_grad[k], 1.0 / c->node->input_count);
}

/* Inputs that tie share the gradient equally. */
static void vjp_extreme(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *y = c->out[0], *winners = NULL;
    for (int k = 0; k < c->node->input_count; k++) {
        pl_edge *wins = pl_cast_like(b, pl_emit2(b, "Equal", c->in[k], y), y);
        winners = winners ? pl_add(b, winners, wins) : wins;
    }
    pl_edge *share = pl_div(b, c->out_grad[0], pl_with_number(b, "Max", winners, 1));
    for (int k = 0; k < c->node->input_count; k++)
        if (c->wanted[k]) pass_back(c, k, pl_masked(b, pl_emit2(b, "Equal", c->in[k], y), share));
}

#define VARIADIC(...) PL_ELEMENTWISE(__VA_ARGS__), .infer = infer_variadic, .run = run_variadic

const pl_op pl_math_arithmetic_ops[] = {
    {"Add", PL_BROADCASTING(PL_FN_ADD), PL_OLD_BROADCAST, .vjp = vjp_sum},
    {"Sub", PL_BROADCASTING(PL_FN_SUB), PL_OLD_BROADCAST, .vjp = vjp_sub},
    {"Mul", PL_BROADCASTING(PL_FN_MUL), PL_OLD_BROADCAST, .vjp = vjp_mul},
    {"Div", PL_BROADCASTING(PL_FN_DIV), PL_OLD_BROADCAST, .vjp = vjp_div, .singular = PL_INPUT(1)},
    {"Mod", PL_ELEMENTWISE(PL_FN_MOD, .refine = refine_mod), .infer = infer_mod,
     .run = pl_run_elementwise, .vjp = vjp_mod, .singular = PL_INPUT(1), .older = pl_older_mod},
    {"Pow", PL_BROADCASTING(PL_FN_POW, .translate = translate_pow), PL_OLD_BROADCAST,
     .vjp = vjp_pow, .singular = PL_INPUT(0), .settings = PL_INPUT(1), .older = pl_older_pow},
    {"Sum", VARIADIC(PL_FN_ADD), .vjp = vjp_sum},
    {"Mean", VARIADIC(PL_FN_ADD, .translate = translate_mean), .vjp = vjp_mean},
    {"Min", VARIADIC(PL_FN_MIN), .vjp = vjp_extreme, .older = pl_older_extreme},
    {"Max", VARIADIC(PL_FN_MAX), .vjp = vjp_extreme, .older = pl_older_extreme},
    {0},
};
