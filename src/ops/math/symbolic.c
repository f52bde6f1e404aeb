/* A float element is an exact fraction. With a denominator that is no power of two, the float at
 * run time is that fraction rounded. Rounding cannot carry it across a whole number, but a second
 * product could, so such an element is multiplied no further. floats.c takes over from there. */
#include "ops/math/symbolic.h"

#include "ops/core/contents.h"
#include "ops/core/extremes.h"
#include "ops/math/elementwise.h"
#include "ops/math/floats.h"
#include "ops/math/ranges.h"
#include "ops/math/reduction.h"

#include <math.h>

enum { MOST_OPERANDS = 8, LARGEST_DENOMINATOR = 1 << 20, LARGEST_POWER = 4 };

/* The result of what cannot be followed. */
static const pl_element UNFOLLOWED = {{0, NULL}, 0};

static pl_element whole(pl_dim value) {
    return (pl_element){value, 1};
}

static pl_element number(int64_t value) {
    return whole(pl_dim_of(value));
}

static pl_element fraction(pl_algebra *algebra, pl_dim value, int64_t denominator) {
    if (denominator > LARGEST_DENOMINATOR) return UNFOLLOWED;
    if (denominator == 1 || !pl_dim_is(pl_dim_mod(algebra, value, pl_dim_of(denominator)), 0))
        return (pl_element){value, denominator};
    return whole(pl_dim_floor_div(algebra, value, pl_dim_of(denominator)));
}

static bool is_power_of_two(int64_t n) {
    return n > 0 && (n & (n - 1)) == 0;
}

static bool is_exact(pl_element a) {
    return is_power_of_two(a.denominator);
}

/* Applies `operation` to the numerators over a common denominator. */
static pl_element on_numerators(pl_algebra *algebra,
                                pl_dim (*operation)(pl_algebra *, pl_dim, pl_dim), pl_element a,
                                pl_element b) {
    if (!is_exact(a) && !is_exact(b)) return UNFOLLOWED;
    pl_dim left = pl_dim_affine(algebra, a.value, b.denominator, 0);
    pl_dim right = pl_dim_affine(algebra, b.value, a.denominator, 0);
    return fraction(algebra, operation(algebra, left, right), a.denominator * b.denominator);
}

static pl_dim is_less(pl_algebra *algebra, pl_dim a, pl_dim b) {
    return pl_dim_select_less(algebra, a, b, pl_dim_of(1), pl_dim_of(0));
}

static pl_dim magnitude(pl_algebra *algebra, pl_dim a) {
    return pl_dim_max(algebra, a, pl_dim_affine(algebra, a, -1, 0));
}

static pl_dim differs(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return pl_dim_of(a.n != b.n);
    return pl_dim_min(algebra, magnitude(algebra, pl_dim_sub(algebra, a, b)), pl_dim_of(1));
}

static pl_element compare(pl_algebra *algebra, pl_dim (*test)(pl_algebra *, pl_dim, pl_dim),
                          pl_element a, pl_element b, bool negated) {
    pl_dim truth = test(algebra, pl_dim_affine(algebra, a.value, b.denominator, 0),
                        pl_dim_affine(algebra, b.value, a.denominator, 0));
    return whole(negated ? pl_dim_affine(algebra, truth, -1, 1) : truth);
}

/* Whether a constant is so near its float that any whole product comes out exactly. */
static bool rounds_harmlessly(pl_element a, plait_dtype dtype) {
    if (a.value.expr) return false;
    double top = (double)a.value.n, bottom = (double)a.denominator, ratio = top / bottom;
    bool single = dtype == PLAIT_FLOAT32;
    double error = fma(single ? (double)(float)ratio : ratio, bottom, -top);
    return fabs(error) <= fabs(top) * (single ? 0x1p-25 : 0x1p-54);
}

static pl_element multiply(pl_infer *c, pl_element a, pl_element b) {
    if (!is_exact(a) && is_exact(b)) return multiply(c, b, a);
    bool only_shifts = !a.value.expr && is_power_of_two(a.value.n);
    if (!is_exact(a) || !(is_exact(b) || only_shifts || rounds_harmlessly(b, c->out[0].dtype)))
        return UNFOLLOWED;
    return fraction(c->algebra, pl_dim_mul(c->algebra, a.value, b.value),
                    a.denominator * b.denominator);
}

/* Demands a divisor that is not 0. False if its sign is not known. */
static bool can_divide_by(pl_algebra *algebra, pl_dim divisor) {
    if (!divisor.expr) return divisor.n != 0;
    return pl_prove_le(algebra, pl_dim_of(0), divisor) &&
           pl_require_le(algebra, pl_dim_of(1), divisor);
}

static pl_element truncating_quotient(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!can_divide_by(algebra, b)) return UNFOLLOWED;
    pl_dim down = pl_dim_floor_div(algebra, a, b), up = pl_dim_ceil_div(algebra, a, b);
    bool flipped = !b.expr && b.n < 0;
    return whole(
        pl_dim_select_less(algebra, a, pl_dim_of(0), flipped ? down : up, flipped ? up : down));
}

static pl_element divide(pl_infer *c, pl_element a, pl_element b) {
    pl_algebra *algebra = c->algebra;
    if (!pl_dtype_is_float(c->out[0].dtype)) return truncating_quotient(algebra, a.value, b.value);
    if (!is_exact(b) || !(is_exact(a) || (!b.value.expr && is_power_of_two(b.value.n))))
        return UNFOLLOWED;
    pl_dim top = pl_dim_affine(algebra, a.value, b.denominator, 0);
    if (b.value.expr) {
        bool exact = pl_prove_le(algebra, pl_dim_of(1), b.value) &&
                     pl_dim_is(pl_dim_mod(algebra, top, b.value), 0);
        return exact ? fraction(algebra, pl_dim_floor_div(algebra, top, b.value), a.denominator)
                     : UNFOLLOWED;
    }
    if (b.value.n == 0 || b.value.n > LARGEST_DENOMINATOR || b.value.n < -LARGEST_DENOMINATOR)
        return UNFOLLOWED;
    int sign = b.value.n < 0 ? -1 : 1;
    return fraction(algebra, pl_dim_affine(algebra, top, sign, 0),
                    a.denominator * b.value.n * sign);
}

static pl_element remainder_of(pl_infer *c, pl_element a, pl_element b) {
    pl_algebra *algebra = c->algebra;
    if (a.denominator != 1 || b.denominator != 1 || !can_divide_by(algebra, b.value))
        return UNFOLLOWED;
    if (!pl_attr_int(c->node, "fmod", 0)) return whole(pl_dim_mod(algebra, a.value, b.value));
    pl_dim quotient = truncating_quotient(algebra, a.value, b.value).value;
    return whole(pl_dim_sub(algebra, a.value, pl_dim_mul(algebra, b.value, quotient)));
}

static pl_element power(pl_infer *c, pl_element base, pl_element exponent) {
    if (exponent.denominator != 1 || exponent.value.expr || exponent.value.n < 0 ||
        exponent.value.n > LARGEST_POWER)
        return UNFOLLOWED;
    pl_element product = number(1);
    for (int i = 0; i < exponent.value.n && product.denominator; i++)
        product = multiply(c, product, base);
    return product;
}

static pl_element choose(pl_algebra *algebra, pl_dim truth, pl_element a, pl_element b) {
    if (!truth.expr) return truth.n ? a : b;
    if (a.denominator != b.denominator) return UNFOLLOWED;
    return (pl_element){pl_dim_select(algebra, truth, a.value, b.value), a.denominator};
}

static pl_element apply_unary(pl_infer *c, int function, pl_element a) {
    pl_algebra *algebra = c->algebra;
    pl_dim denominator = pl_dim_of(a.denominator);
    switch (function) {
    case PL_FN_ADD:
    case PL_FN_MIN:
    case PL_FN_MAX: return a;
    case PL_FN_NEG: return (pl_element){pl_dim_affine(algebra, a.value, -1, 0), a.denominator};
    case PL_FN_ABS: return (pl_element){magnitude(algebra, a.value), a.denominator};
    case PL_FN_RELU: return on_numerators(algebra, pl_dim_max, a, number(0));
    case PL_FN_NOT: return whole(pl_dim_affine(algebra, a.value, -1, 1));
    case PL_FN_FLOOR: return whole(pl_dim_floor_div(algebra, a.value, denominator));
    case PL_FN_CEIL: return whole(pl_dim_ceil_div(algebra, a.value, denominator));
    case PL_FN_ROUND: return a.denominator == 1 ? a : UNFOLLOWED;
    case PL_FN_SIGN:
        return whole(
            pl_dim_min(algebra, pl_dim_max(algebra, a.value, pl_dim_of(-1)), pl_dim_of(1)));
    default: return UNFOLLOWED;
    }
}

static pl_element apply_binary(pl_infer *c, int function, pl_element a, pl_element b) {
    pl_algebra *algebra = c->algebra;
    if (a.denominator == 0) return a;
    switch (function) {
    case PL_FN_ADD: return on_numerators(algebra, pl_dim_add, a, b);
    case PL_FN_SUB: return on_numerators(algebra, pl_dim_sub, a, b);
    case PL_FN_MUL: return multiply(c, a, b);
    case PL_FN_DIV: return divide(c, a, b);
    case PL_FN_MOD: return remainder_of(c, a, b);
    case PL_FN_POW: return power(c, a, b);
    case PL_FN_MIN:
    case PL_FN_AND: return on_numerators(algebra, pl_dim_min, a, b);
    case PL_FN_MAX:
    case PL_FN_OR: return on_numerators(algebra, pl_dim_max, a, b);
    case PL_FN_XOR: return compare(algebra, differs, a, b, false);
    case PL_FN_EQUAL: return compare(algebra, differs, a, b, true);
    case PL_FN_LESS: return compare(algebra, is_less, a, b, false);
    case PL_FN_GREATER: return compare(algebra, is_less, b, a, false);
    case PL_FN_LESS_EQUAL: return compare(algebra, is_less, b, a, true);
    case PL_FN_GREATER_EQUAL: return compare(algebra, is_less, a, b, true);
    default: return UNFOLLOWED;
    }
}

/* One element of the result, from one of each input. */
typedef pl_element (*element_rule)(pl_infer *c, const pl_element *in);

pl_element pl_apply_function(pl_infer *c, const pl_element *in) {
    int function = (int)c->node->op->scalar->kind;
    pl_element result = in[0];
    if (function == PL_FN_WHERE) return choose(c->algebra, in[0].value, in[1], in[2]);
    if (function == PL_FN_CLIP) {
        if (c->in[1]) result = apply_binary(c, PL_FN_MAX, result, in[1]);
        return c->in[2] ? apply_binary(c, PL_FN_MIN, result, in[2]) : result;
    }
    if (c->in_count == 1) return apply_unary(c, function, result);
    for (int i = 1; i < c->in_count; i++)
        result = apply_binary(c, function, result, in[i]);
    return result;
}

static pl_element apply_cast(pl_infer *c, const pl_element *in) {
    plait_dtype to = c->out[0].dtype;
    pl_dim value = in[0].value;
    if (to == PLAIT_BOOL) return whole(differs(c->algebra, value, pl_dim_of(0)));
    if (pl_dtype_is_float(to)) {
        bool fits = value.expr || (value.n >= -(1 << 24) && value.n <= 1 << 24);
        return fits && (is_exact(in[0]) || to == c->in[0]->dtype) ? in[0] : UNFOLLOWED;
    }
    if (to == PLAIT_INT32 && !value.expr && value.n != (int32_t)value.n) return UNFOLLOWED;
    if (in[0].denominator == 1) return in[0];
    return truncating_quotient(c->algebra, value, pl_dim_of(in[0].denominator));
}

/* An integer that cannot be followed is an unknown. False for such a float. */
static bool settle(pl_infer *c, pl_element *element) {
    if (element->denominator != 0) return true;
    if (!pl_dtype_is_integer(c->out[0].dtype)) return false;
    *element = whole(pl_dim_unknown_signed(c->algebra));
    return true;
}

static void map_contents(pl_infer *c, element_rule rule) {
    int count = pl_contents_count(&c->out[0]);
    bool informative = false;
    for (int i = 0; i < c->in_count; i++)
        informative |= c->in[i] && c->in[i]->contents;
    if (count < 0 || !informative) return;
    pl_element inputs[MOST_OPERANDS][PL_MAX_CONTENTS], results[PL_MAX_CONTENTS];
    for (int i = 0; i < c->in_count; i++)
        if (c->in[i] && !pl_contents_read(c, c->in[i], inputs[i])) return;
    for (int at = 0; at < count; at++) {
        pl_element in[MOST_OPERANDS] = {0};
        for (int i = 0; i < c->in_count; i++)
            if (c->in[i]) in[i] = inputs[i][pl_broadcast_source(c->in[i], &c->out[0], at)];
        results[at] = rule(c, in);
        if (!settle(c, &results[at])) return;
    }
    pl_contents_write(c, 0, results);
}

/* An integer that is computed from data gets its name here, so that all the sizes made of it share
 * that. It is not taken for `contents`, which would be folded as if it were as small as a size. */
static void name_if_single(pl_infer *c) {
    const pl_type *y = &c->out[0];
    if (y->contents || y->extremes || pl_contents_count(y) != 1 || !pl_dtype_is_integer(y->dtype))
        return;
    pl_extremes named = pl_extremes_uniform(pl_dim_unknown_signed(c->algebra), false);
    pl_extremes_write(c, 0, &named);
}

void pl_contents_elementwise(pl_infer *c) {
    if (c->in_count > MOST_OPERANDS || pl_node_is(c->node, "Mean")) return;
    map_contents(c, pl_apply_function);
    pl_reals_elementwise(c);
    if (pl_wants_extremes(c)) pl_extremes_elementwise(c);
}

void pl_contents_cast(pl_infer *c) {
    map_contents(c, apply_cast);
    pl_reals_cast(c);
    if (pl_wants_extremes(c)) pl_extremes_cast(c);
    if (pl_dtype_is_float(c->in[0]->dtype)) name_if_single(c);
}

/* Reductions */

static void reduce_contents(pl_infer *c, int function) {
    pl_element elements[PL_MAX_CONTENTS];
    int count = pl_contents_count(c->in[0]);
    if (!c->in[0]->contents || count < 1 || !pl_contents_read(c, c->in[0], elements)) return;
    for (int i = 1; i < count; i++)
        elements[0] = apply_binary(c, function, elements[0], elements[i]);
    if (settle(c, &elements[0])) pl_contents_write(c, 0, elements);
}

/* Elements are followed only through a reduction to one, which is all that sizes go through. */
void pl_contents_reduce(pl_infer *c) {
    pl_reduce_kind kind = (pl_reduce_kind)c->node->op->variant;
    int function = kind == PL_REDUCE_SUM       ? PL_FN_ADD
                   : kind == PL_REDUCE_PRODUCT ? PL_FN_MUL
                   : kind == PL_REDUCE_MIN     ? PL_FN_MIN
                                               : PL_FN_MAX;
    if (!pl_type_is_ranked(c->in[0])) return;
    if (pl_contents_count(&c->out[0]) == 1) {
        reduce_contents(c, function);
        pl_reals_reduce(c, function);
    }
    if (pl_wants_extremes(c)) pl_extremes_reduce(c);
    name_if_single(c);
}
