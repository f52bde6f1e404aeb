#include "ops/math/reduce_vjp.h"
#include "ops/math/elementwise.h"
#include "ops/math/recurrence.h"

/* The axes that the node names, as a vector, or NULL if it names none. */
static pl_edge *named_axes(const pl_vjp *c) {
    pl_edge *axes = c->in[1];
    if (!axes || pl_type_count(&axes->type) == 0) return NULL;
    return axes->type.rank == 0 ? pl_unsqueeze(c->b, axes, PL_INTS(0)) : axes;
}

/* A value of the output's shape, made to broadcast against the input. */
static pl_edge *aligned(const pl_vjp *c, pl_edge *edge) {
    pl_edge *axes = pl_attr_int(c->node, "keepdims", 1) ? NULL : named_axes(c);
    return axes ? pl_emit2(c->b, "Unsqueeze", edge, axes) : edge;
}

/* Applies the reduction `op` over the node's axes, which it keeps, to a value of the input's shape.
 */
static pl_edge *reduce_alike(const pl_vjp *c, const char *op, pl_edge *edge) {
    return pl_emit(c->b, op, PL_EDGES(edge, named_axes(c)),
                   PL_ATTRS(pl_attr_of(c->node, "noop_with_empty_axes")));
}

/* The output's gradient, aligned, for the rules that widen a narrow float since they add it up. */
static pl_edge *wide_gradient(const pl_vjp *c) {
    return pl_widen(c->b, aligned(c, c->out_grad[0]));
}

static bool reduces_nothing(const pl_vjp *c) {
    return !named_axes(c) && pl_attr_int(c->node, "noop_with_empty_axes", 0);
}

void pl_vjp_reduce_sum(pl_vjp *c) {
    c->in_grad[0] = pl_expand_like(c->b, aligned(c, c->out_grad[0]), c->in[0]);
}

void pl_vjp_reduce_mean(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *g = aligned(c, c->out_grad[0]), *axes = named_axes(c);
    if (!reduces_nothing(c)) {
        pl_edge *sizes = pl_shape_of(b, c->in[0]);
        if (axes) sizes = pl_emit2(b, "Gather", sizes, axes);
        pl_edge *count =
            pl_emit(b, "ReduceProd", PL_EDGES(sizes), PL_ATTRS(pl_int_attr("keepdims", 0)));
        /* The count may be past the range of a narrow float. */
        g = pl_widen(b, g);
        g = pl_div(b, g, pl_cast_like(b, pl_with_number(b, "Max", count, 1), g));
        g = pl_cast_like(b, g, c->in[0]);
    }
    c->in_grad[0] = pl_expand_like(b, g, c->in[0]);
}

/* Elements that tie share the gradient equally. */
void pl_vjp_reduce_extreme(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *wins = pl_emit2(b, "Equal", c->in[0], aligned(c, c->out[0]));
    pl_edge *g = wide_gradient(c);
    pl_edge *winners = reduce_alike(c, "ReduceSum", pl_cast_like(b, wins, g));
    pl_edge *share = pl_div(b, g, pl_with_number(b, "Max", winners, 1));
    c->in_grad[0] = pl_masked(b, wins, pl_cast_like(b, share, c->in[0]));
}

void pl_vjp_reduce_l1(pl_vjp *c) {
    c->in_grad[0] = pl_mul(c->b, aligned(c, c->out_grad[0]), pl_emit1(c->b, "Sign", c->in[0]));
}

/* The unit vector along x, and 0 at the origin. It is taken from x over its largest magnitude,
 * whose squares can neither overflow nor all vanish. */
void pl_vjp_reduce_l2(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = pl_widen(b, c->in[0]), *one = pl_scalar_like(b, x, 1);
    pl_edge *largest = reduce_alike(c, "ReduceMax", pl_emit1(b, "Abs", x));
    pl_edge *origin = pl_with_number(b, "Equal", largest, 0);
    pl_edge *scaled = pl_div(b, x, pl_where(b, origin, one, largest));
    pl_edge *squares = reduce_alike(c, "ReduceSum", pl_mul(b, scaled, scaled));
    pl_edge *norm = pl_emit1(b, "Sqrt", pl_where(b, origin, one, squares));
    pl_edge *factor = pl_masked(b, pl_emit1(b, "Not", origin), pl_div(b, wide_gradient(c), norm));
    c->in_grad[0] = pl_cast_like(b, pl_mul(b, factor, scaled), c->in[0]);
}

void pl_vjp_reduce_sum_square(pl_vjp *c) {
    c->in_grad[0] = pl_mul(c->b, aligned(c, pl_scale(c->b, c->out_grad[0], 2)), c->in[0]);
}

void pl_vjp_reduce_log_sum(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *sum = reduce_alike(c, "ReduceSum", pl_widen(b, c->in[0]));
    pl_edge *grad = pl_cast_like(b, pl_guarded_div(b, wide_gradient(c), sum), c->in[0]);
    c->in_grad[0] = pl_expand_like(b, grad, c->in[0]);
}

/* The slope is the softmax of x. It is not taken as e^(x - y), since a large y has rounded the
 * logarithm away. It is undefined where all the elements are minus infinity, as under a mask. */
void pl_vjp_reduce_log_sum_exp(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = pl_widen(b, c->in[0]);
    pl_edge *powers = pl_emit1(b, "Exp", pl_sub(b, x, reduce_alike(c, "ReduceMax", x)));
    pl_edge *slope = pl_div(b, powers, reduce_alike(c, "ReduceSum", powers));
    c->in_grad[0] = pl_cast_like(b, pl_guarded_mul(b, wide_gradient(c), slope), c->in[0]);
}

/* Products */

/* Whether `axis` is among constant `axes`; all are if that is NULL. */
static bool is_named(const pl_tensor *axes, int axis, int rank) {
    for (int64_t i = 0; axes && i < pl_tensor_count(axes); i++)
        if (pl_axis(pl_tensor_int(axes, i), rank) == axis) return true;
    return !axes;
}

/* The same as a boolean scalar, for axes that arrive at run time. */
static pl_edge *emit_is_named(pl_builder *b, pl_edge *axes, int axis, int rank) {
    pl_edge *matches = pl_with_number(b, "Equal", pl_with_number(b, "Mod", axes, rank), axis);
    pl_edge *count = pl_reduce(b, "ReduceSum", pl_cast(b, matches, PLAIT_INT64), PL_INTS(0), false);
    return pl_with_number(b, "Greater", count, 0);
}

/* The product of the other elements, an axis at a time: those before, times those after, and then
 * the same for the products along that axis. It is in float64, since a part of a product can
 * overflow where the whole does not. */
void pl_vjp_reduce_prod(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = pl_cast(b, c->in[0], PLAIT_FLOAT64), *axes = named_axes(c);
    pl_edge *grad = pl_cast(b, aligned(c, c->out_grad[0]), PLAIT_FLOAT64);
    int rank = reduces_nothing(c) ? 0 : pl_rank_of(b, x);
    bool fixed = !axes || pl_constant(axes);
    for (int axis = 0; axis < rank; axis++) {
        if (fixed && !is_named(pl_constant(axes), axis, rank)) continue;
        pl_edge *before = pl_emit_recurrence(b, 1, NULL, x, axis, false);
        pl_edge *others = pl_mul(b, before, pl_emit_recurrence(b, 1, NULL, x, axis, true));
        pl_edge *product = pl_reduce(b, "ReduceProd", x, PL_INTS(axis), true);
        if (!fixed) {
            pl_edge *named = emit_is_named(b, axes, axis, rank);
            others = pl_where(b, named, others, pl_scalar_like(b, x, 1));
            product = pl_where(b, named, product, x);
        }
        grad = pl_mul(b, grad, others);
        x = product;
    }
    c->in_grad[0] = pl_cast_like(b, grad, c->in[0]);
}
