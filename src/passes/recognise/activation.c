/* Exporters order and group an activation's arithmetic as they like, so no graph pattern is matched
 * here. The nodes are evaluated symbolically, to the normal form
 *
 *   factor(x) * curve(argument(x)) + rest(x)
 *
 * with three small polynomials and one S-shaped curve, and that is compared with each function. */
#include "passes/recognise/activation.h"

#include "passes/match.h"
#include "passes/recognise.h"

#include <math.h>
#include <string.h>

enum { TERMS = 4, LONGEST_PATH = 10, MOST_NODES = 32 };

typedef struct polynomial {
    double c[TERMS]; /* From the constant term up. */
} polynomial;

/* Each rises from 0 to 1: the logistic function, the normal distribution, and clamp(x, 0, 1). */
typedef enum curve { NO_CURVE, LOGISTIC, NORMAL, RAMP } curve;

typedef struct form {
    polynomial factor, argument, rest;
    curve curve;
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

static bool evaluate_unary(const pl_node *node, form *f) {
    if (pl_node_is(node, "Neg")) {
        *f = times(*f, (polynomial){{-1}});
        return true;
    }
    /* A curve that something else needs too would have to be computed twice. */
    if (!pl_sole_user(pl_output(node, 0))) return false;
    if (pl_node_is(node, "Erf")) return bend(f, NORMAL, M_SQRT2, 0, 2, -1);
    pl_activation a;
    if (!pl_match_activation(node, &a)) return false;
    double range = (double)a.beta - a.alpha;
    switch (a.kind) {
    case PL_ACTIVATION_SIGMOID: return bend(f, LOGISTIC, 1, 0, 1, 0);
    case PL_ACTIVATION_TANH: return bend(f, LOGISTIC, 2, 0, 2, -1);
    case PL_ACTIVATION_HARD_SIGMOID: return bend(f, RAMP, a.alpha, a.beta, 1, 0);
    case PL_ACTIVATION_CLAMP:
        return range > 0 && isfinite(range) &&
               bend(f, RAMP, 1 / range, -a.alpha / range, range, a.alpha);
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

static pl_activation recognise(form f, double tolerance) {
    const pl_activation none = {PL_ACTIVATION_NONE};
    const double root = 2 * sqrt(2 / M_PI), *c = f.argument.c;
    bool gated = is_like(f.factor, identity, tolerance);
    if (!is_like(f.rest, zero, 0) || !(gated || is_like(f.factor, one, tolerance))) return none;
    if (f.curve == RAMP && is_like(f.argument, (polynomial){{c[0], c[1]}}, 0))
        return (pl_activation){gated ? PL_ACTIVATION_HARD_SWISH : PL_ACTIVATION_HARD_SIGMOID,
                               (float)c[1], (float)c[0]};
    if (!gated) return none;
    if (f.curve == NORMAL && is_like(f.argument, identity, tolerance))
        return (pl_activation){PL_ACTIVATION_GELU};
    if (f.curve != LOGISTIC) return none;
    if (is_like(f.argument, identity, 0)) return (pl_activation){PL_ACTIVATION_SILU};
    if (is_like(f.argument, (polynomial){{0, c[1]}}, 0))
        return (pl_activation){PL_ACTIVATION_QUICK_GELU, (float)c[1]};
    if (is_like(f.argument, (polynomial){{0, root, 0, root * 0.044715}}, tolerance))
        return (pl_activation){PL_ACTIVATION_GELU_TANH};
    return none;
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
    pl_activation best = {PL_ACTIVATION_NONE};
    /* Every path back from the result meets the argument, so any one path will find it. */
    for (int step = 0; step < LONGEST_PATH && (x = step_back(x)); step++) {
        form f;
        if (x->type.rank != y->type.rank || x->type.dtype != y->type.dtype) break;
        if (!evaluate(&(evaluation){x, MOST_NODES}, y, &f)) continue;
        pl_activation found = recognise(f, tolerance);
        if (found.kind == PL_ACTIVATION_NONE) continue;
        best = found;
        argument = x;
    }
    if (!argument) return;
    pl_builder b = pl_builder_before(env, node);
    pl_fuse_replace(env, y,
                    pl_emit(&b, PL_FUSED_DOMAIN ":Activation", PL_EDGES(argument),
                            PL_ATTRS(PL_ACTIVATION_ATTRS(best))));
}

plait_status pl_recognise_activations(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_activation);
}

/* Single nodes */

static bool match_clip(const pl_node *node, pl_activation *out_activation) {
    double low = -INFINITY, high = INFINITY;
    if ((pl_input(node, 1) && !pl_scalar_value(pl_input(node, 1), &low)) ||
        (pl_input(node, 2) && !pl_scalar_value(pl_input(node, 2), &high)))
        return false;
    *out_activation = (pl_activation){PL_ACTIVATION_CLAMP, (float)low, (float)high};
    return !isnan(low) && !isnan(high);
}

bool pl_match_activation(const pl_node *node, pl_activation *out_activation) {
    static const struct {
        const char *op_type;
        pl_activation defaults;
    } standard[] = {
        {"Relu", {PL_ACTIVATION_CLAMP, 0, INFINITY}},
        {"LeakyRelu", {PL_ACTIVATION_LEAKY_RELU, 0.01f}},
        {"Sigmoid", {PL_ACTIVATION_SIGMOID}},
        {"Tanh", {PL_ACTIVATION_TANH}},
        {"HardSigmoid", {PL_ACTIVATION_HARD_SIGMOID, 0.2f, 0.5f}},
        {"HardSwish", {PL_ACTIVATION_HARD_SWISH, 1.0f / 6, 0.5f}},
        {"Swish", {PL_ACTIVATION_QUICK_GELU, 1}},
        {"Gelu", {PL_ACTIVATION_GELU}},
    };
    if (!node || node->fault || !pl_is_float32_like(pl_output(node, 0))) return false;
    if (pl_node_is(node, "Clip")) return match_clip(node, out_activation);
    if (node->op == pl_op_find(PL_FUSED_DOMAIN, "Activation")) {
        *out_activation = pl_activation_from_attrs(node);
        return true;
    }
    for (int i = 0; i < PL_COUNT(standard); i++) {
        if (!pl_node_is(node, standard[i].op_type)) continue;
        pl_activation a = standard[i].defaults;
        if (strcmp(pl_attr_string(node, "approximate", ""), "tanh") == 0)
            a.kind = PL_ACTIVATION_GELU_TANH;
        *out_activation = (pl_activation){a.kind, pl_attr_float(node, "alpha", a.alpha),
                                          pl_attr_float(node, "beta", a.beta)};
        return true;
    }
    return false;
}
