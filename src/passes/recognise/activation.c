/* Exporters order and group an activation's arithmetic as they like, so no graph pattern is matched
 * here. The nodes are evaluated symbolically, to the normal form
 *
 *   factor(x) * curve(argument(x)) + rest(x)
 *
 * with three small polynomials and one S-shaped curve, and that is compared with each function. The
 * node that replaces them has the gradient that they had, at its kinks too. */
#include "passes/recognise/activation.h"

#include "ops/math/elementwise.h"
#include "passes/match.h"
#include "passes/recognise.h"

#include <math.h>

enum { TERMS = 4, LONGEST_PATH = 10, MOST_NODES = 32 };

typedef struct polynomial {
    double c[TERMS]; /* From the constant term up. */
} polynomial;

/* Each rises from 0 to 1: the logistic function, the normal distribution, and clamp(x, 0, 1). */
typedef enum curve { NO_CURVE, LOGISTIC, NORMAL, RAMP } curve;

typedef struct form {
    polynomial factor, argument, rest;
    curve curve;
    bool closed; /* The gradient of a ramp slopes at its two kinks. */
} form;

static const polynomial zero = {{0}}, one = {{1}}, identity = {{0, 1}};

static polynomial affine(polynomial p, double factor, double offset) {
    for (int i = 0; i < TERMS; i++)
        p.c[i] *= factor;
    p.c[0] += offset;
    return p;
}

static polynomial sum(polynomial p, polynomial q) {
    for (int i = 0; i < TERMS; i++)
        p.c[i] += q.c[i];
    return p;
}

/* A product of too high a degree is NaN, which is like nothing. */
static polynomial product(polynomial p, polynomial q) {
    polynomial result = zero;
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                result.c[i + j] += p.c[i] * q.c[j];
            else if (p.c[i] * q.c[j] != 0)
                result.c[0] = NAN;
        }
    }
    return result;
}

static form times(form f, polynomial p) {
    f.factor = product(f.factor, p);
    f.rest = product(f.rest, p);
    return f;
}

/* Evaluation */

typedef struct evaluation {
    const pl_edge *x;
    int nodes_left;
} evaluation;

static bool evaluate(evaluation *e, const pl_edge *edge, form *out_form);

/* height * curve(slope * f + shift) + base, for an `f` without a curve. */
static bool bend(form *f, curve kind, double slope, double shift, double height, double base) {
    if (f->curve) return false;
    *f = (form){{{height}}, affine(f->rest, slope, shift), {{base}}, kind};
    return true;
}

static bool bend_ramp(form *f, bool closed, double slope, double shift, double height,
                      double base) {
    if (!bend(f, RAMP, slope, shift, height, base)) return false;
    f->closed = closed;
    return true;
}

static bool evaluate_unary(const pl_node *node, form *f) {
    if (pl_node_is(node, "Neg")) {
        *f = times(*f, (polynomial){{-1}});
        return true;
    }
    /* A curve that something else needs too would have to be computed twice. */
    if (!pl_sole_user(pl_output(node, 0))) return false;
    if (pl_node_is(node, "Erf")) return bend(f, NORMAL, M_SQRT2, 0, 2, -1);
    pl_scalar_function a;
    if (!pl_match_activation(node, &a)) return false;
    double range = (double)a.beta - a.alpha;
    switch (a.kind) {
    case PL_FN_SIGMOID: return bend(f, LOGISTIC, 1, 0, 1, 0);
    case PL_FN_TANH: return bend(f, LOGISTIC, 2, 0, 2, -1);
    case PL_FN_HARD_SIGMOID:
        return bend_ramp(f, pl_attr_int(node, "closed", 0) != 0, a.alpha, a.beta, 1, 0);
    case PL_FN_CLAMP:
        return range > 0 && isfinite(range) &&
               bend_ramp(f, !pl_is_relu6(node), 1 / range, -a.alpha / range, range, a.alpha);
    default: return false;
    }
}

static bool evaluate_binary(evaluation *e, const pl_node *node, form *f) {
    double number;
    if (pl_node_is(node, "Div")) {
        if (!pl_scalar_value(pl_input(node, 1), &number)) return false;
        *f = times(*f, (polynomial){{1 / number}});
        return true;
    }
    if (pl_node_is(node, "Pow")) {
        if (f->curve || !pl_scalar_value(pl_input(node, 1), &number)) return false;
        polynomial square = product(f->rest, f->rest);
        f->rest = number == 2 ? square : product(square, f->rest);
        return number == 2 || number == 3;
    }
    form g;
    if (!evaluate(e, pl_input(node, 1), &g) || (f->curve && g.curve)) return false;
    if (pl_node_is(node, "Sub")) g = times(g, (polynomial){{-1}});
    polynomial plain = g.curve ? f->rest : g.rest;
    if (g.curve) *f = g;
    if (pl_node_is(node, "Mul"))
        *f = times(*f, plain);
    else
        f->rest = sum(f->rest, plain);
    return true;
}

static bool is_arithmetic(const pl_node *node) {
    return pl_node_is(node, "Add") || pl_node_is(node, "Sub") || pl_node_is(node, "Mul") ||
           pl_node_is(node, "Div") || pl_node_is(node, "Pow");
}

static bool evaluate(evaluation *e, const pl_edge *edge, form *out_form) {
    *out_form = (form){.rest = identity};
    if (edge == e->x) return true;
    out_form->rest = zero;
    if (pl_scalar_value(edge, &out_form->rest.c[0])) return true;
    const pl_node *node = edge->producer;
    if (!node || node->fault || !(node->op->flags & PL_OP_ELEMENTWISE) || e->nodes_left-- <= 0 ||
        !evaluate(e, pl_input(node, 0), out_form))
        return false;
    return is_arithmetic(node) ? evaluate_binary(e, node, out_form)
                               : evaluate_unary(node, out_form);
}

/* Recognition */

/* Whether the coefficients agree to a relative `tolerance`; so zeros must be exact. */
static bool is_like(polynomial p, polynomial q, double tolerance) {
    for (int i = 0; i < TERMS; i++)
        if (!(fabs(p.c[i] - q.c[i]) <= tolerance * fabs(q.c[i]))) return false;
    return true;
}

typedef enum activation { UNKNOWN, PLAIN_RAMP, GATED_RAMP, SWISH, GELU, GELU_TANH } activation;

static activation recognise(form f, double tolerance) {
    const double root = 2 * sqrt(2 / M_PI), *c = f.argument.c;
    bool gated = is_like(f.factor, identity, tolerance);
    if (!is_like(f.rest, zero, 0) || !(gated || is_like(f.factor, one, tolerance))) return UNKNOWN;
    if (f.curve == RAMP && isnormal((float)c[1]) &&
        is_like(f.argument, (polynomial){{c[0], c[1]}}, 0))
        return gated ? GATED_RAMP : PLAIN_RAMP;
    if (!gated) return UNKNOWN;
    if (f.curve == NORMAL && is_like(f.argument, identity, tolerance)) return GELU;
    if (f.curve != LOGISTIC) return UNKNOWN;
    if (is_like(f.argument, (polynomial){{0, c[1]}}, 0)) return SWISH;
    if (is_like(f.argument, (polynomial){{0, root, 0, root * 0.044715}}, tolerance))
        return GELU_TANH;
    return UNKNOWN;
}

/* PyTorch's ramp is a standard operator. Any other keeps its kinks in a private one. */
static pl_edge *emit_ramp(pl_builder *b, bool gated, const form *f, pl_edge *x) {
    double shift = f->argument.c[0], slope = f->argument.c[1];
    pl_attr alpha = pl_float_attr("alpha", (float)slope),
            beta = pl_float_attr("beta", (float)shift);
    if (!f->closed && alpha.f == 1.f / 6 && beta.f == 0.5f)
        return gated ? pl_emit1(b, "HardSwish", x)
                     : pl_emit(b, "HardSigmoid", PL_EDGES(x), PL_ATTRS(alpha, beta));
    float foot = (float)(-shift / slope), top = (float)((1 - shift) / slope);
    return pl_emit(b, gated ? PL_FUSED_DOMAIN ":GatedRamp" : PL_FUSED_DOMAIN ":Ramp", PL_EDGES(x),
                   PL_ATTRS(alpha, beta, pl_float_attr("low", fminf(foot, top)),
                            pl_float_attr("high", fmaxf(foot, top)),
                            pl_int_attr("closed", f->closed)));
}

static pl_edge *emit_activation(pl_builder *b, activation kind, const form *f, pl_edge *x) {
    if (kind == PLAIN_RAMP || kind == GATED_RAMP) return emit_ramp(b, kind == GATED_RAMP, f, x);
    if (kind == SWISH)
        return pl_emit(b, "Swish", PL_EDGES(x),
                       PL_ATTRS(pl_float_attr("alpha", (float)f->argument.c[1])));
    return pl_emit(b, "Gelu", PL_EDGES(x),
                   PL_ATTRS(pl_string_attr("approximate", kind == GELU ? "none" : "tanh")));
}

/* The first input of an elementwise node that is not a constant. */
static pl_edge *step_back(const pl_edge *edge) {
    const pl_node *node = edge->producer;
    if (!node || node->fault || !(node->op->flags & PL_OP_ELEMENTWISE)) return NULL;
    return pl_input(node, pl_constant(pl_input(node, 0)) ? 1 : 0);
}

static void fuse_activation(pl_env *env, pl_node *node) {
    pl_edge *y = pl_output(node, 0), *x = y, *argument = NULL;
    if (!is_arithmetic(node) || !pl_is_float32_like(y)) return;
    /* Exporters round the constants to the model's type, and some to six digits. */
    double tolerance = y->type.dtype == PLAIT_FLOAT32 ? 1e-5 : 4e-3;
    form best = {0};
    /* Every path back from the result meets the argument, so any one path will find it. */
    for (int step = 0; step < LONGEST_PATH && (x = step_back(x)); step++) {
        form f;
        if (x->type.rank != y->type.rank || x->type.dtype != y->type.dtype) break;
        if (!evaluate(&(evaluation){x, MOST_NODES}, y, &f) || !recognise(f, tolerance)) continue;
        best = f;
        argument = x;
    }
    if (!argument) return;
    pl_builder b = pl_builder_before(env, node);
    pl_fuse_replace(env, y, emit_activation(&b, recognise(best, tolerance), &best, argument));
}

plait_status pl_recognise_activations(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_activation);
}

/* Single nodes */

static bool match_clip(const pl_node *node, pl_scalar_function *out_activation) {
    double low = -INFINITY, high = INFINITY;
    if ((pl_input(node, 1) && !pl_scalar_value(pl_input(node, 1), &low)) ||
        (pl_input(node, 2) && !pl_scalar_value(pl_input(node, 2), &high)))
        return false;
    *out_activation = (pl_scalar_function){PL_FN_CLAMP, (float)low, (float)high};
    return !isnan(low) && !isnan(high);
}

bool pl_match_activation(const pl_node *node, pl_scalar_function *out_activation) {
    if (!node || node->fault || !pl_is_float32_like(pl_output(node, 0))) return false;
    const pl_scalar_rule *rule = node->op->scalar;
    /* A step function must see its input as it is rounded to the model's type. */
    if (!rule || rule->translate || pl_is_step_function(node)) return false;
    if (rule->kind == PL_FN_CLIP) return match_clip(node, out_activation);
    pl_scalar_function function = pl_function_of(node);
    if (!pl_function_is_activation(function.kind)) return false;
    *out_activation =
        function.kind == PL_FN_RELU ? (pl_scalar_function){PL_FN_CLAMP, 0, INFINITY} : function;
    return true;
}
