#include "ops/math/reduce_vjp.h"
#include "ops/math/elementwise.h"

/* The axes that the node names, as a vector, or NULL if it names none. */
static pl_value *named_axes(const pl_vjp *c) {
    pl_value *axes = c->in[1];
    if (!axes || pl_type_count(&axes->type) == 0) return NULL;
    return axes->type.rank == 0 ? pl_unsqueeze(c->b, axes, PL_INTS(0)) : axes;
}

/* A value of the output's shape, made to broadcast against the input. */
static pl_value *aligned(const pl_vjp *c, pl_value *value) {
    pl_value *axes = pl_attr_int(c->node, "keepdims", 1) ? NULL : named_axes(c);
    return axes ? pl_emit2(c->b, "Unsqueeze", value, axes) : value;
}

/* Sums a value of the input's shape as the node would, keeping its axes. */
static pl_value *sum_alike(const pl_vjp *c, pl_value *value) {
    return pl_emit(c->b, "ReduceSum", PL_VALUES(value, named_axes(c)),
                   PL_ATTRS(pl_attr_of(c->node, "noop_with_empty_axes")));
}

static bool reduces_nothing(const pl_vjp *c) {
    return !named_axes(c) && pl_attr_int(c->node, "noop_with_empty_axes", 0);
}

void pl_vjp_reduce_sum(pl_vjp *c) {
    c->in_grad[0] = pl_expand_like(c->b, aligned(c, c->out_grad[0]), c->in[0]);
}

void pl_vjp_reduce_mean(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_value *g = aligned(c, c->out_grad[0]), *axes = named_axes(c);
    if (!reduces_nothing(c)) {
        pl_value *sizes = pl_shape_of(b, c->in[0]);
        if (axes) sizes = pl_emit2(b, "Gather", sizes, axes);
        pl_value *count =
            pl_emit(b, "ReduceProd", PL_VALUES(sizes), PL_ATTRS(pl_int_attr("keepdims", 0)));
        /* The count may be past the range of a narrow float. */
        g = pl_widen_float(b, g);
        g = pl_div(b, g, pl_cast_like(b, pl_with_number(b, "Max", count, 1), g));
        g = pl_cast_like(b, g, c->in[0]);
    }
    c->in_grad[0] = pl_expand_like(b, g, c->in[0]);
}

/* Elements that tie share the gradient equally. */
void pl_vjp_reduce_extreme(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_value *wins = pl_emit2(b, "Equal", c->in[0], aligned(c, c->out[0]));
    pl_value *winners = pl_with_number(b, "Max", sum_alike(c, pl_cast_like(b, wins, c->in[0])), 1);
    c->in_grad[0] = pl_masked(b, wins, pl_div(b, aligned(c, c->out_grad[0]), winners));
}

void pl_vjp_reduce_l1(pl_vjp *c) {
    c->in_grad[0] = pl_mul(c->b, aligned(c, c->out_grad[0]), pl_emit1(c->b, "Sign", c->in[0]));
}

/* x / y, and 0 at the origin. */
void pl_vjp_reduce_l2(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_value *y = c->out[0], *away = pl_emit1(b, "Not", pl_with_number(b, "Equal", y, 0));
    pl_value *norm = pl_where(b, away, y, pl_scalar_like(b, y, 1));
    pl_value *factor = pl_masked(b, away, pl_div(b, c->out_grad[0], norm));
    c->in_grad[0] = pl_mul(b, aligned(c, factor), c->in[0]);
}

void pl_vjp_reduce_sum_square(pl_vjp *c) {
    c->in_grad[0] = pl_mul(c->b, aligned(c, pl_scale(c->b, c->out_grad[0], 2)), c->in[0]);
}

void pl_vjp_reduce_log_sum(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_value *slope = pl_emit1(b, "Reciprocal", sum_alike(c, c->in[0]));
    c->in_grad[0] =
        pl_expand_like(b, pl_guarded_mul(b, aligned(c, c->out_grad[0]), slope), c->in[0]);
}

/* The slope is undefined where all the elements are minus infinity, as under a mask. */
void pl_vjp_reduce_log_sum_exp(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_value *slope = pl_emit1(b, "Exp", pl_sub(b, c->in[0], aligned(c, c->out[0])));
    c->in_grad[0] = pl_guarded_mul(b, aligned(c, c->out_grad[0]), slope);
}

/* Products */

pl_value *pl_emit_recurrence(pl_builder *b, double start, pl_value *terms, pl_value *factors,
                             int axis, bool reverse) {
    pl_value *across = pl_reduce(b, "ReduceSum", factors, PL_INTS(axis), false);
    pl_value *first = pl_full_like(b, across, start);
    pl_builder body = pl_begin_subgraph(b, "recurrence");
    pl_value *state = pl_add_parameter(&body, &across->type);
    pl_value *factor = pl_add_parameter(&body, &across->type);
    pl_value *sum = terms ? pl_add(&body, state, pl_add_parameter(&body, &across->type)) : state;
    pl_add_result(&body, pl_mul(&body, sum, factor));
    pl_add_result(&body, pl_emit1(&body, "Identity", state));

    int count = terms ? 2 : 1;
    int64_t axes[] = {axis, axis}, directions[] = {reverse, reverse};
    pl_value *in[] = {first, factors, terms}, *out[2];
    pl_emit_node(b, "Scan", (pl_values){in, 1 + count},
                 PL_ATTRS(pl_graph_attr("body", &body.graph), pl_int_attr("num_scan_inputs", count),
                          pl_ints_attr("scan_input_axes", axes, count),
                          pl_ints_attr("scan_input_directions", directions, count),
                          pl_ints_attr("scan_output_axes", axes, 1),
                          pl_ints_attr("scan_output_directions", directions, 1)),
                 2, out);
    return out[1];
}

/* Whether `axis` is among constant `axes`; all are if that is NULL. */
static bool is_named(const pl_tensor *axes, int axis, int rank) {
    for (int64_t i = 0; axes && i < pl_tensor_count(axes); i++)
        if (pl_axis(pl_tensor_int(axes, i), rank) == axis) return true;
    return !axes;
}

/* The same as a boolean scalar, for axes that arrive at run time. */
static pl_value *emit_is_named(pl_builder *b, pl_value *axes, int axis, int rank) {
    pl_value *matches = pl_with_number(b, "Equal", pl_with_number(b, "Mod", axes, rank), axis);
    pl_value *count =
        pl_reduce(b, "ReduceSum", pl_cast(b, matches, PLAIT_INT64), PL_INTS(0), false);
    return pl_with_number(b, "Greater", count, 0);
}

/* The product of the other elements, an axis at a time: those before, times those after, and then
 * the same for the products along that axis. */
void pl_vjp_reduce_prod(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_value *x = c->in[0], *axes = named_axes(c), *grad = aligned(c, c->out_grad[0]);
    int rank = reduces_nothing(c) ? 0 : pl_rank_of(b, x);
    bool fixed = !axes || pl_constant(axes);
    for (int axis = 0; axis < rank; axis++) {
        if (fixed && !is_named(pl_constant(axes), axis, rank)) continue;
        pl_value *before = pl_emit_recurrence(b, 1, NULL, x, axis, false);
        pl_value *others = pl_mul(b, before, pl_emit_recurrence(b, 1, NULL, x, axis, true));
        pl_value *product = pl_reduce(b, "ReduceProd", x, PL_INTS(axis), true);
        if (!fixed) {
            pl_value *named = emit_is_named(b, axes, axis, rank);
            others = pl_where(b, named, others, pl_scalar_like(b, x, 1));
            product = pl_where(b, named, product, x);
        }
        grad = pl_mul(b, grad, others);
        x = product;
    }
    c->in_grad[0] = grad;
}
