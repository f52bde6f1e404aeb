#include "ops/math/ranges.h"

#include "ops/core/contents.h"
#include "ops/core/extremes.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/math/symbolic.h"
#include "shape/symbols.h"

enum { MOST_OPERANDS = 3 };

/* One elementwise node, with its inputs broadcast to its output. */
typedef struct operation {
    pl_infer *c;
    pl_function_kind function;
    pl_extremes in[MOST_OPERANDS];
    bool assumed; /* Any of them is. */
} operation;

static bool is_constantly(const pl_extremes *a, int64_t value) {
    return pl_extremes_are_uniform(a) && pl_dim_is(a->first, value);
}

static void write_uniform(pl_infer *c, pl_dim value, bool assumed) {
    pl_extremes uniform = pl_extremes_uniform(value, assumed);
    pl_extremes_write(c, 0, &uniform);
}

/* The result for one combination of the inputs' extremes: bit i picks the greatest of input i. */
static bool at_corner(operation *o, int corner, pl_dim *out_value) {
    pl_element in[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
        in[i] = (pl_element){corner >> i & 1 ? o->in[i].greatest : o->in[i].least, 1};
    pl_element result = pl_apply_function(o->c, in);
    *out_value = result.value;
    return result.denominator == 1;
}

/* Functions that one input can decide */

static void follow_where(pl_infer *c) {
    pl_extremes test, chosen;
    if (!pl_extremes_read(c, 0, &test) || !(is_constantly(&test, 0) || is_constantly(&test, 1)) ||
        !pl_extremes_read_broadcast(c, is_constantly(&test, 1) ? 1 : 2, &chosen))
        return;
    chosen.assumed |= test.assumed;
    pl_extremes_write(c, 0, &chosen);
}

static bool is_decided_by(pl_infer *c, int64_t truth) {
    pl_extremes operand;
    for (int i = 0; i < 2; i++) {
        if (!pl_extremes_read(c, i, &operand) || !is_constantly(&operand, truth)) continue;
        write_uniform(c, pl_dim_of(truth), operand.assumed);
        return true;
    }
    return false;
}

/* Tokens are compared with one number to find the padding, of which there is usually none. */
static bool looks_for_padding(const pl_infer *c) {
    for (int i = 0; i < 2; i++)
        if (pl_dtype_is_integer(c->in[i]->dtype) && c->in[i]->data &&
            pl_type_count(c->in[i]) == 1 && c->in[!i]->rank > 0)
            return true;
    return false;
}

/* Functions of known inputs. Each of these returns whether it applies. */

static bool follow_uniform(operation *o) {
    for (int i = 0; i < o->c->in_count; i++)
        if (o->c->in[i] && !pl_extremes_are_uniform(&o->in[i])) return false;
    pl_dim value;
    if (at_corner(o, 0, &value)) write_uniform(o->c, value, o->assumed);
    return true;
}

static void add_multiple(pl_algebra *algebra, pl_extremes *sum, pl_dim factor,
                         const pl_extremes *a) {
    sum->first = pl_dim_add(algebra, sum->first, pl_dim_mul(algebra, factor, a->first));
    for (int axis = 0; a->varying >> axis; axis++)
        if (a->varying >> axis & 1)
            sum->steps[axis] =
                pl_dim_add(algebra, sum->steps[axis], pl_dim_mul(algebra, factor, a->steps[axis]));
}

static bool follow_linear(operation *o) {
    pl_infer *c = o->c;
    pl_extremes result = {.assumed = o->assumed};
    for (int i = 0; i < c->in_count; i++)
        if (!o->in[i].is_linear) return false;
    if (o->function == PL_FN_MUL) {
        int scaled = o->in[0].varying ? 0 : 1;
        if (o->in[!scaled].varying) return false;
        add_multiple(c->algebra, &result, o->in[!scaled].first, &o->in[scaled]);
    } else if (o->function == PL_FN_ADD || o->function == PL_FN_SUB || o->function == PL_FN_NEG) {
        for (int i = 0; i < c->in_count; i++) {
            bool negated = o->function == PL_FN_NEG || (o->function == PL_FN_SUB && i == 1);
            add_multiple(c->algebra, &result, pl_dim_of(negated ? -1 : 1), &o->in[i]);
        }
    } else {
        return false;
    }
    pl_extremes_complete(c->algebra, &c->out[0], &result);
    pl_extremes_write(c, 0, &result);
    return true;
}

/* A comparison is followed if it comes out the same for every element. */
static bool follow_comparison(operation *o) {
    pl_function_kind f = o->function;
    if (pl_functions[f].domain != PL_ON_COMPARISON) return false;
    pl_algebra *algebra = o->c->algebra;
    /* Each order is a < b or its negation, with the operands in one order or the other. */
    bool swapped = f == PL_FN_GREATER || f == PL_FN_LESS_EQUAL;
    bool negated = f == PL_FN_LESS_EQUAL || f == PL_FN_GREATER_EQUAL;
    const pl_extremes *a = &o->in[swapped], *b = &o->in[!swapped];
    if (pl_prove_lt(algebra, a->greatest, b->least))
        write_uniform(o->c, pl_dim_of(f != PL_FN_EQUAL && !negated), o->assumed);
    else if ((f == PL_FN_EQUAL ? pl_prove_lt : pl_prove_le)(algebra, b->greatest, a->least))
        write_uniform(o->c, pl_dim_of(negated), o->assumed);
    return true;
}

/* Whether every whole number between the extremes occurs. */
static bool has_no_gaps(const pl_extremes *a) {
    for (int axis = 0; a->is_linear && a->varying >> axis; axis++)
        if (a->steps[axis].expr || a->steps[axis].n < -1 || a->steps[axis].n > 1) return false;
    return a->is_linear;
}

/* Abs and Mod, which fold a run of numbers onto itself. */
static bool follow_folding(operation *o) {
    pl_algebra *algebra = o->c->algebra;
    pl_extremes result = o->in[0];
    if (!has_no_gaps(&result)) return false;
    if (o->function == PL_FN_ABS) {
        pl_dim below = pl_dim_affine(algebra, result.greatest, -1, 0);
        pl_dim above = pl_dim_affine(algebra, result.least, -1, 0);
        result.least = pl_dim_max(algebra, pl_dim_max(algebra, result.least, below), pl_dim_of(0));
        result.greatest = pl_dim_max(algebra, result.greatest, above);
    } else if (o->function == PL_FN_MOD && pl_dim_is(result.least, 0)) {
        pl_dim last = pl_dim_affine(algebra, o->in[1].first, 1, -1);
        result.greatest = pl_dim_min(algebra, result.greatest, last);
    } else {
        return false;
    }
    result.is_linear = false;
    result.assumed = o->assumed;
    pl_extremes_write(o->c, 0, &result);
    return true;
}

static bool is_monotonic(const operation *o) {
    switch (o->function) {
    case PL_FN_ADD:
    case PL_FN_SUB:
    case PL_FN_MUL:
    case PL_FN_NEG:
    case PL_FN_MIN:
    case PL_FN_MAX:
    case PL_FN_RELU:
    case PL_FN_SIGN:
    case PL_FN_CLIP: return true;
    case PL_FN_DIV: return pl_dtype_is_integer(o->c->out[0].dtype);
    default: return false;
    }
}

/* If no two inputs vary along one axis, then every combination of their extremes occurs, and the
 * result's extremes are among those. */
static void follow_corners(operation *o) {
    pl_infer *c = o->c;
    pl_extremes result = {.assumed = o->assumed};
    int uniform_inputs = 0;
    for (int i = 0; i < c->in_count; i++) {
        if (result.varying & o->in[i].varying) return;
        result.varying |= o->in[i].varying;
        uniform_inputs |= pl_dim_same(o->in[i].least, o->in[i].greatest) << i;
    }
    pl_assume(c->algebra, pl_dim_product(c->algebra, c->out[0].dims, 0, c->out[0].rank));
    bool followed = true;
    for (int corner = 0; followed && corner < 1 << c->in_count; corner++) {
        pl_dim value;
        if (corner & uniform_inputs) continue;
        followed = at_corner(o, corner, &value);
        result.least = corner ? pl_dim_min(c->algebra, result.least, value) : value;
        result.greatest = corner ? pl_dim_max(c->algebra, result.greatest, value) : value;
    }
    pl_unassume(c->algebra);
    if (followed) pl_extremes_write(c, 0, &result);
}

static bool read_operands(operation *o) {
    pl_infer *c = o->c;
    for (int i = 0; i < c->in_count; i++)
        if (c->in[i] && !pl_extremes_may_be_known(pl_input(c->node, i))) return false;
    for (int i = 0; i < c->in_count; i++) {
        if (c->in[i] && !pl_extremes_read_broadcast(c, i, &o->in[i])) return false;
        o->assumed |= o->in[i].assumed;
    }
    return true;
}

/* Dividing by anything else would make a demand, which assumed extremes have no right to. */
static bool has_plain_divisor(const operation *o) {
    return (o->function != PL_FN_DIV && o->function != PL_FN_MOD) ||
           (pl_extremes_are_uniform(&o->in[1]) &&
            pl_prove_le(o->c->algebra, pl_dim_of(1), o->in[1].first));
}

void pl_extremes_elementwise(pl_infer *c) {
    pl_function_kind function = c->node->op->scalar->kind;
    if (c->in_count > MOST_OPERANDS) return;
    if (function == PL_FN_WHERE) {
        follow_where(c);
        return;
    }
    if ((function == PL_FN_AND || function == PL_FN_OR) && is_decided_by(c, function == PL_FN_OR))
        return;
    operation o = {c, function};
    if (!read_operands(&o)) {
        if (function == PL_FN_EQUAL && looks_for_padding(c)) write_uniform(c, pl_dim_of(0), true);
        return;
    }
    if (!has_plain_divisor(&o) || follow_uniform(&o)) return;
    if (function == PL_FN_FLOOR || function == PL_FN_CEIL || function == PL_FN_ROUND)
        pl_extremes_write(c, 0, &o.in[0]);
    else if (!follow_linear(&o) && !follow_comparison(&o) && !follow_folding(&o) &&
             is_monotonic(&o))
        follow_corners(&o);
}

void pl_extremes_cast(pl_infer *c) {
    pl_extremes x;
    if (!pl_extremes_read(c, 0, &x)) return;
    if (c->out[0].dtype != PLAIT_BOOL || c->in[0]->dtype == PLAIT_BOOL || is_constantly(&x, 0))
        pl_extremes_write(c, 0, &x);
    else if (pl_extremes_exclude_zero(c->algebra, &x))
        write_uniform(c, pl_dim_of(1), x.assumed);
}

/* Sums and extremes along axes */

/* The number of elements behind each result, if the input is not empty. */
static bool count_reduced(pl_infer *c, pl_dim *out_count) {
    const pl_type *x = c->in[0];
    pl_axes axes = pl_attr_int(c->node, "noop_with_empty_axes", 0) ? 0 : ~(pl_axes)0;
    if (c->in[1] && pl_type_count(c->in[1]) != 0 && !pl_infer_axes(c, 1, x->rank, &axes))
        return false;
    *out_count = pl_dim_of(1);
    for (int axis = 0; axis < x->rank; axis++)
        if (axes >> axis & 1) *out_count = pl_dim_mul(c->algebra, *out_count, x->dims[axis]);
    return true;
}

void pl_extremes_reduce(pl_infer *c) {
    pl_reduce_kind kind = (pl_reduce_kind)c->node->op->variant;
    pl_extremes x;
    pl_dim count, value;
    if (kind == PL_REDUCE_PRODUCT || !pl_extremes_read(c, 0, &x) || !count_reduced(c, &count))
        return;
    bool is_single = pl_type_count(&c->out[0]) == 1;
    if (kind == PL_REDUCE_SUM) {
        if (!pl_extremes_are_uniform(&x)) return;
        value = pl_dim_mul(c->algebra, count, x.first);
    } else {
        if (!(is_single || pl_extremes_are_uniform(&x)) ||
            !(x.assumed || pl_prove_le(c->algebra, pl_dim_of(1), count)))
            return;
        value = kind == PL_REDUCE_MIN ? x.least : x.greatest;
    }
    write_uniform(c, value, x.assumed);
    if (is_single && !x.assumed && pl_dim_is_static(value)) pl_contents_set(c, 0, &value);
}

void pl_extremes_cum_sum(pl_infer *c) {
    pl_extremes x;
    int64_t given;
    if (!pl_extremes_read(c, 0, &x) || !pl_extremes_are_uniform(&x) ||
        pl_infer_ints(c, 1, &given, 1) != 1)
        return;
    int axis = pl_axis(given, c->in[0]->rank);
    bool reverse = pl_attr_int(c->node, "reverse", 0);
    pl_dim summed = pl_dim_affine(c->algebra, reverse ? c->in[0]->dims[axis] : pl_dim_of(1), 1,
                                  pl_attr_int(c->node, "exclusive", 0) ? -1 : 0);
    x.steps[axis] = pl_dim_affine(c->algebra, x.first, reverse ? -1 : 1, 0);
    x.first = pl_dim_mul(c->algebra, summed, x.first);
    pl_extremes_complete(c->algebra, &c->out[0], &x);
    pl_extremes_write(c, 0, &x);
}
