#include "ops/math/floats.h"

#include "ops/core/contents.h"
#include "ops/math/elementwise.h"

enum { MOST_OPERANDS = 4 };

/* Rounds a result to the output's type. */
static pl_real stored(pl_infer *c, pl_real a) {
    return c->out[0].dtype == PLAIT_FLOAT32 ? pl_real_single(c->algebra, a) : a;
}

static pl_real compute(pl_infer *c, pl_real_operation operation, pl_real a, pl_real b) {
    return stored(c, pl_real_apply(c->algebra, operation, a, b));
}

static pl_real negated(pl_algebra *algebra, pl_real a) {
    return pl_real_apply(algebra, PL_REAL_SUB, pl_real_of(0), a);
}

static bool is_number(pl_real a, double number) {
    double value;
    return pl_real_is_number(a, &value) && value == number;
}

/* Results that are floats */

static pl_real apply_unary(pl_infer *c, int function, pl_real a) {
    pl_algebra *algebra = c->algebra;
    switch (function) {
    case PL_FN_ADD:
    case PL_FN_MIN:
    case PL_FN_MAX: return a;
    case PL_FN_NEG: return negated(algebra, a);
    case PL_FN_ABS: return pl_real_apply(algebra, PL_REAL_MAX, a, negated(algebra, a));
    case PL_FN_RELU: return pl_real_apply(algebra, PL_REAL_MAX, a, pl_real_of(0));
    case PL_FN_RECIPROCAL: return compute(c, PL_REAL_DIV, pl_real_of(1), a);
    case PL_FN_SQRT: return stored(c, pl_real_sqrt(algebra, a));
    default: return pl_real_unfollowed();
    }
}

/* Other powers are not rounded alike by every library. */
static pl_real power(pl_infer *c, pl_real base, pl_real exponent) {
    if (is_number(exponent, 0.5)) return apply_unary(c, PL_FN_SQRT, base);
    if (is_number(exponent, 2)) return compute(c, PL_REAL_MUL, base, base);
    return is_number(exponent, 1) ? base : pl_real_unfollowed();
}

static pl_real apply_binary(pl_infer *c, int function, pl_real a, pl_real b) {
    switch (function) {
    case PL_FN_ADD: return compute(c, PL_REAL_ADD, a, b);
    case PL_FN_SUB: return compute(c, PL_REAL_SUB, a, b);
    case PL_FN_MUL: return compute(c, PL_REAL_MUL, a, b);
    case PL_FN_DIV: return compute(c, PL_REAL_DIV, a, b);
    case PL_FN_MIN: return pl_real_apply(c->algebra, PL_REAL_MIN, a, b);
    case PL_FN_MAX: return pl_real_apply(c->algebra, PL_REAL_MAX, a, b);
    case PL_FN_POW: return power(c, a, b);
    default: return pl_real_unfollowed();
    }
}

/* With a truth of 0 or 1, nothing here is rounded. */
static pl_real choose(pl_algebra *algebra, pl_real truth, pl_real a, pl_real b) {
    if (is_number(truth, 0) || is_number(truth, 1)) return is_number(truth, 1) ? a : b;
    pl_real untruth = pl_real_apply(algebra, PL_REAL_SUB, pl_real_of(1), truth);
    return pl_real_apply(algebra, PL_REAL_ADD, pl_real_apply(algebra, PL_REAL_MUL, truth, a),
                         pl_real_apply(algebra, PL_REAL_MUL, untruth, b));
}

static pl_real apply_function(pl_infer *c, int function, const pl_real *in) {
    pl_real result = in[0];
    if (function == PL_FN_COPY)
        return c->in[0]->dtype == c->out[0].dtype ? result : stored(c, result);
    if (function == PL_FN_WHERE) return choose(c->algebra, in[0], in[1], in[2]);
    if (function == PL_FN_CLIP) {
        if (c->in[1]) result = apply_binary(c, PL_FN_MAX, result, in[1]);
        return c->in[2] ? apply_binary(c, PL_FN_MIN, result, in[2]) : result;
    }
    if (c->in_count == 1) return apply_unary(c, function, result);
    for (int i = 1; i < c->in_count; i++)
        result = apply_binary(c, function, result, in[i]);
    return result;
}

/* Results that are whole numbers */

/* A difference is rounded, but never to another sign. */
static bool is_less(pl_algebra *algebra, pl_real a, pl_real b, bool negate, pl_dim *out_truth) {
    pl_dim gap;
    if (!pl_real_round(algebra, pl_real_apply(algebra, PL_REAL_SUB, b, a), PL_CEILING, &gap))
        return false;
    *out_truth =
        pl_dim_select_less(algebra, pl_dim_of(0), gap, pl_dim_of(!negate), pl_dim_of(negate));
    return true;
}

static bool apply_rounding(pl_algebra *algebra, int function, const pl_real *in, pl_dim *out) {
    switch (function) {
    case PL_FN_COPY: return pl_real_round(algebra, in[0], PL_TRUNCATED, out);
    case PL_FN_FLOOR: return pl_real_round(algebra, in[0], PL_FLOOR, out);
    case PL_FN_CEIL: return pl_real_round(algebra, in[0], PL_CEILING, out);
    case PL_FN_ROUND: return pl_real_round(algebra, in[0], PL_NEAREST_EVEN, out);
    case PL_FN_LESS: return is_less(algebra, in[0], in[1], false, out);
    case PL_FN_GREATER: return is_less(algebra, in[1], in[0], false, out);
    case PL_FN_LESS_EQUAL: return is_less(algebra, in[1], in[0], true, out);
    case PL_FN_GREATER_EQUAL: return is_less(algebra, in[0], in[1], true, out);
    default: return false;
    }
}

/* Tensors */

static bool has_exact_contents(const pl_type *type) {
    for (int i = 0; type->contents && i < pl_contents_count(type); i++)
        if (!pl_is_binary_fraction(type->contents[i])) return false;
    return type->contents != NULL;
}

static bool needs_reals(const pl_infer *c) {
    bool informative = false, has_floats = pl_dtype_is_float(c->out[0].dtype);
    for (int i = 0; i < c->in_count; i++) {
        informative |= c->in[i] && (c->in[i]->contents || c->in[i]->reals);
        has_floats |= c->in[i] && pl_dtype_is_float(c->in[i]->dtype);
    }
    return informative && has_floats && pl_contents_count(&c->out[0]) >= 0 &&
           !has_exact_contents(&c->out[0]);
}

/* PL_FN_COPY stands for a cast. */
static void map_reals(pl_infer *c, int function) {
    if (c->in_count > MOST_OPERANDS || !needs_reals(c)) return;
    pl_real inputs[MOST_OPERANDS][PL_MAX_CONTENTS], reals[PL_MAX_CONTENTS];
    pl_dim wholes[PL_MAX_CONTENTS];
    for (int i = 0; i < c->in_count; i++)
        if (c->in[i] && !pl_reals_read(c, c->in[i], inputs[i])) return;
    bool rounds = !pl_dtype_is_float(c->out[0].dtype) || function == PL_FN_FLOOR ||
                  function == PL_FN_CEIL || function == PL_FN_ROUND;
    for (int at = 0; at < pl_contents_count(&c->out[0]); at++) {
        pl_real in[MOST_OPERANDS] = {0};
        for (int i = 0; i < c->in_count; i++)
            if (c->in[i]) in[i] = inputs[i][pl_broadcast_source(c->in[i], &c->out[0], at)];
        if (!rounds)
            reals[at] = apply_function(c, function, in);
        else if (!apply_rounding(c->algebra, function, in, &wholes[at]))
            return;
    }
    if (rounds)
        pl_contents_set(c, 0, wholes);
    else
        pl_reals_write(c, 0, reals);
}

void pl_reals_elementwise(pl_infer *c) {
    pl_function_kind function = c->node->op->scalar->kind;
    if (function != PL_FN_COPY) map_reals(c, (int)function);
}

void pl_reals_cast(pl_infer *c) {
    if (c->out[0].dtype != PLAIT_BOOL) map_reals(c, PL_FN_COPY);
}

void pl_reals_reduce(pl_infer *c, int function) {
    pl_real reals[PL_MAX_CONTENTS];
    int count = pl_contents_count(c->in[0]);
    /* The rounding of a longer sum or product depends on its order. */
    bool in_any_order = function == PL_FN_MIN || function == PL_FN_MAX || count <= 2;
    if (count < 1 || !in_any_order || !needs_reals(c) || !pl_reals_read(c, c->in[0], reals)) return;
    for (int i = 1; i < count; i++)
        reals[0] = apply_binary(c, function, reals[0], reals[i]);
    pl_reals_write(c, 0, reals);
}
