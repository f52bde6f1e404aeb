#include "ops/core/vjp.h"

#include "shape/prove.h"

#include <math.h>

/* Broadcasts */

/* Summing over an axis on which `x` has size 1 is right whether or not it was stretched. */
static pl_edge *unbroadcast_at_run_time(pl_builder *b, pl_edge *grad, pl_edge *x) {
    pl_edge *shape = pl_shape_of(b, x), *one = pl_emit_ints(b, PL_INTS(1)), *padded = shape;
    if (!pl_type_is_ranked(&x->type) || x->type.rank != grad->type.rank) {
        pl_edge *added = pl_sub(b, pl_shape_of(b, pl_shape_of(b, grad)), pl_shape_of(b, shape));
        padded = pl_concat(b, PL_EDGES(pl_emit2(b, "Expand", one, added), shape), 0);
    }
    pl_edge *units = pl_emit1(b, "NonZero", pl_emit2(b, "Equal", padded, one));
    pl_edge *sum = pl_emit(b, "ReduceSum", PL_EDGES(grad, pl_squeeze(b, units, PL_INTS(0))),
                           PL_ATTRS(pl_int_attr("noop_with_empty_axes", 1)));
    return pl_reshape(b, sum, shape);
}

static bool is_never_stretched(pl_algebra *algebra, pl_dim size, pl_dim result) {
    return pl_dim_is(size, 0) || pl_prove_eq(algebra, size, result) ||
           pl_prove_le(algebra, pl_dim_of(2), size);
}

pl_edge *pl_unbroadcast(pl_builder *b, pl_edge *grad, pl_edge *x) {
    if (pl_failed(b->env)) return &b->placeholder;
    if (pl_type_is_ranked(&x->type) && x->type.rank == 0 && grad->type.rank != 0)
        return pl_emit(b, "ReduceSum", PL_EDGES(grad), PL_ATTRS(pl_int_attr("keepdims", 0)));
    int added = grad->type.rank - x->type.rank;
    if (!pl_type_is_ranked(&x->type) || !pl_type_is_ranked(&grad->type) || added < 0)
        return unbroadcast_at_run_time(b, grad, x);

    int64_t axes[PLAIT_MAX_RANK];
    int count = 0;
    bool decided = true;
    for (int axis = 0; axis < grad->type.rank; axis++) {
        pl_dim size = axis < added ? pl_dim_of(1) : x->type.dims[axis - added];
        if (axis >= added && is_never_stretched(&b->algebra, size, grad->type.dims[axis])) continue;
        if (pl_prove_eq(&b->algebra, size, pl_dim_of(1)))
            axes[count++] = axis;
        else
            decided = false;
    }
    bool keeps_dims = count > added;
    pl_edge *sum =
        count ? pl_reduce(b, "ReduceSum", grad, (pl_ints){axes, count}, keeps_dims) : grad;
    if (keeps_dims) sum = pl_squeeze(b, sum, (pl_ints){axes, added});
    return decided ? sum : unbroadcast_at_run_time(b, sum, x);
}

/* Guards */

/* The slope is replaced, not the product, and only where it is not finite. So the product stays
 * linear in `grad` wherever it has a derivative, which higher orders rely on. */
pl_edge *pl_guarded_mul(pl_builder *b, pl_edge *grad, pl_edge *slope) {
    pl_edge *zero = pl_scalar_like(b, slope, 0);
    pl_edge *finite =
        pl_emit2(b, "Less", pl_emit1(b, "Abs", slope), pl_scalar_like(b, slope, INFINITY));
    pl_edge *idle = pl_emit2(b, "Equal", grad, zero);
    pl_edge *dropped = pl_emit2(b, "And", idle, pl_emit1(b, "Not", finite));
    return pl_mul(b, grad, pl_where(b, dropped, zero, slope));
}

pl_edge *pl_guarded_div(pl_builder *b, pl_edge *grad, pl_edge *divisor) {
    double number = pl_constant_number(divisor);
    if (fabs(number) > 0) return pl_div(b, grad, divisor);
    pl_edge *regular = pl_with_number(b, "Greater", pl_emit1(b, "Abs", divisor), 0);
    pl_edge *dropped =
        pl_emit2(b, "And", pl_with_number(b, "Equal", grad, 0), pl_emit1(b, "Not", regular));
    return pl_div(b, grad, pl_where(b, dropped, pl_scalar_like(b, divisor, INFINITY), divisor));
}

/* The node of type `op` that gives `node` its input `index`, or NULL. `node` may be NULL. */
static const pl_node *source_of(const pl_node *node, int index, const char *op) {
    const pl_edge *input = node ? pl_input(node, index) : NULL;
    return input && pl_node_is(input->producer, op) ? input->producer : NULL;
}

pl_edge *pl_guarded_slope(const pl_node *node) {
    const pl_node *choice = pl_node_is(node, "Mul") ? source_of(node, 1, "Where") : NULL;
    const pl_node *idle = source_of(source_of(choice, 0, "And"), 0, "Equal");
    return idle && pl_input(idle, 0) == pl_input(node, 0) ? pl_input(choice, 2) : NULL;
}

/* Values of any kind */

/* x + y for each tensor in them or, without a `y`, `element` in the shape of each tensor in `x`. */
static pl_edge *combine(pl_builder *b, pl_edge *x, pl_edge *y, double element);

static pl_edge *combine_items(pl_builder *b, pl_edge *x, pl_edge *y, double element) {
    pl_type item = x->type.element ? *x->type.element : pl_type_unknown();
    pl_builder body = pl_begin_subgraph(b, "each_item");
    pl_edge *x_item = pl_add_parameter(&body, &item);
    pl_edge *y_item = y ? pl_add_parameter(&body, &item) : NULL;
    pl_add_result(&body, combine(&body, x_item, y_item, element));
    return pl_emit(b, "SequenceMap", PL_EDGES(x, y), PL_ATTRS(pl_graph_attr("body", &body.graph)));
}

static pl_edge *combine_if_present(pl_builder *b, pl_edge *x, pl_edge *y, double element) {
    pl_edge *present = pl_emit1(b, "OptionalHasElement", x);
    pl_builder full = pl_begin_subgraph(b, "present"), empty = pl_begin_subgraph(b, "absent");
    pl_edge *x_content = pl_emit1(&full, "OptionalGetElement", x);
    pl_edge *y_content = y ? pl_emit1(&full, "OptionalGetElement", y) : NULL;
    pl_add_result(&full,
                  pl_emit1(&full, "Optional", combine(&full, x_content, y_content, element)));
    pl_add_result(&empty, pl_emit1(&empty, "Identity", x));
    return pl_emit(b, "If", PL_EDGES(present),
                   PL_ATTRS(pl_graph_attr("then_branch", &full.graph),
                            pl_graph_attr("else_branch", &empty.graph)));
}

static pl_edge *combine(pl_builder *b, pl_edge *x, pl_edge *y, double element) {
    switch (x->type.kind) {
    case PL_TYPE_SEQUENCE: return combine_items(b, x, y, element);
    case PL_TYPE_OPTIONAL: return combine_if_present(b, x, y, element);
    default: return y ? pl_add(b, x, y) : pl_full_like(b, x, element);
    }
}

pl_edge *pl_filled_like(pl_builder *b, pl_edge *x, double element) {
    return combine(b, x, NULL, element);
}

pl_edge *pl_add_gradients(pl_builder *b, pl_edge *x, pl_edge *y) {
    if (!x || !y) return x ? x : y;
    return combine(b, x, y, 0);
}

pl_edge *pl_gradient_or_zeros(pl_builder *b, pl_edge *grad, pl_edge *x) {
    return grad ? grad : pl_filled_like(b, x, 0);
}

bool pl_gradient_clashes(const pl_edge *grad, const pl_edge *x) {
    if (!grad) return false;
    const pl_type *a = &grad->type, *b = &x->type;
    if (a->kind != PL_TYPE_TENSOR || b->kind != PL_TYPE_TENSOR) return false;
    if (a->dtype && b->dtype && a->dtype != b->dtype) return true;
    if (a->rank < 0 || b->rank < 0) return false;
    for (int axis = 0; a->rank == b->rank && axis < a->rank; axis++)
        if (pl_dim_is_concrete(a->dims[axis]) && pl_dim_is_concrete(b->dims[axis]) &&
            a->dims[axis].n != b->dims[axis].n)
            return true;
    return a->rank != b->rank;
}

/* Shared rules */

void pl_vjp_reshape(pl_vjp *c) {
    c->in_grad[0] = pl_reshape_like(c->b, c->out_grad[0], c->in[0]);
}
