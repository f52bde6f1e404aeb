#include "ops/vjp.h"

#include "shape/prove.h"

#include <math.h>

/* Broadcasts */

/* Summing over an axis on which `x` has size 1 is right whether or not it was stretched. */
static pl_value *unbroadcast_at_run_time(pl_builder *b, pl_value *grad, pl_value *x) {
    pl_value *shape = pl_shape_of(b, x), *one = pl_emit_ints(b, PL_INTS(1)), *padded = shape;
    if (!pl_type_is_ranked(&x->type) || x->type.rank != grad->type.rank) {
        pl_value *added = pl_sub(b, pl_shape_of(b, pl_shape_of(b, grad)), pl_shape_of(b, shape));
        padded = pl_concat(b, PL_VALUES(pl_emit2(b, "Expand", one, added), shape), 0);
    }
    pl_value *units = pl_emit1(b, "NonZero", pl_emit2(b, "Equal", padded, one));
    pl_value *sum = pl_emit(b, "ReduceSum", PL_VALUES(grad, pl_squeeze(b, units, PL_INTS(0))),
                            PL_ATTRS(pl_int_attr("noop_with_empty_axes", 1)));
    return pl_reshape(b, sum, shape);
}

static bool is_never_stretched(pl_algebra *algebra, pl_dim size, pl_dim result) {
    return pl_dim_is(size, 0) || pl_prove_eq(algebra, size, result) ||
           pl_prove_le(algebra, pl_dim_of(2), size);
}

pl_value *pl_unbroadcast(pl_builder *b, pl_value *grad, pl_value *x) {
    if (pl_failed(b->env)) return &b->placeholder;
    if (pl_type_is_ranked(&x->type) && x->type.rank == 0 && grad->type.rank != 0)
        return pl_emit(b, "ReduceSum", PL_VALUES(grad), PL_ATTRS(pl_int_attr("keepdims", 0)));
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
    pl_value *sum = pl_reduce(b, "ReduceSum", grad, (pl_ints){axes, count}, keeps_dims);
    if (keeps_dims) sum = pl_squeeze(b, sum, (pl_ints){axes, added});
    return decided ? sum : unbroadcast_at_run_time(b, sum, x);
}

/* Guards */

/* The slope is replaced, not the product, and only where it is not finite. So the product stays
 * linear in `grad` wherever it has a derivative, which higher orders rely on. */
pl_value *pl_guarded_mul(pl_builder *b, pl_value *grad, pl_value *slope) {
    pl_value *zero = pl_scalar_like(b, slope, 0);
    pl_value *finite =
        pl_emit2(b, "Less", pl_emit1(b, "Abs", slope), pl_scalar_like(b, slope, INFINITY));
    pl_value *idle = pl_emit2(b, "Equal", grad, zero);
    pl_value *dropped = pl_emit2(b, "And", idle, pl_emit1(b, "Not", finite));
    return pl_mul(b, grad, pl_where(b, dropped, zero, slope));
}

/* The node of type `op` that gives `node` its input `index`, or NULL. `node` may be NULL. */
static const pl_node *source_of(const pl_node *node, int index, const char *op) {
    const pl_value *input = node ? pl_input(node, index) : NULL;
    return input && pl_node_is(input->producer, op) ? input->producer : NULL;
}

pl_value *pl_guarded_slope(const pl_node *node) {
    const pl_node *choice = pl_node_is(node, "Mul") ? source_of(node, 1, "Where") : NULL;
    const pl_node *idle = source_of(source_of(choice, 0, "And"), 0, "Equal");
    return idle && pl_input(idle, 0) == pl_input(node, 0) ? pl_input(choice, 2) : NULL;
}

/* Zeros and sums of any kind of value */

/* A formula over two values of one type. It may ignore the second. */
typedef pl_value *formula(pl_builder *b, pl_value *x, pl_value *y);

static pl_value *apply_to_items(pl_builder *b, formula *f, pl_value *x, pl_value *y) {
    pl_type item = x->type.element ? *x->type.element : pl_type_unknown();
    pl_builder body = pl_begin_subgraph(b, "each_item");
    pl_value *x_item = pl_add_parameter(&body, &item);
    pl_add_result(&body, f(&body, x_item, y ? pl_add_parameter(&body, &item) : NULL));
    return pl_emit(b, "SequenceMap", (pl_values){(pl_value *[]){x, y}, y ? 2 : 1},
                   PL_ATTRS(pl_graph_attr("body", &body.graph)));
}

static pl_value *apply_if_present(pl_builder *b, formula *f, pl_value *x, pl_value *y) {
    pl_value *present = pl_emit1(b, "OptionalHasElement", x);
    pl_builder full = pl_begin_subgraph(b, "present"), empty = pl_begin_subgraph(b, "absent");
    pl_value *content = f(&full, pl_emit1(&full, "OptionalGetElement", x),
                          y ? pl_emit1(&full, "OptionalGetElement", y) : NULL);
    pl_add_result(&full, pl_emit1(&full, "Optional", content));
    pl_add_result(&empty, pl_emit1(&empty, "Identity", x));
    return pl_emit(b, "If", PL_VALUES(present),
                   PL_ATTRS(pl_graph_attr("then_branch", &full.graph),
                            pl_graph_attr("else_branch", &empty.graph)));
}

static pl_value *zeros(pl_builder *b, pl_value *x, pl_value *unused) {
    return pl_zeros_like(b, x);
}

pl_value *pl_zeros_like(pl_builder *b, pl_value *x) {
    switch (x->type.kind) {
    case PL_TYPE_SEQUENCE: return apply_to_items(b, zeros, x, NULL);
    case PL_TYPE_OPTIONAL: return apply_if_present(b, zeros, x, NULL);
    default: return pl_full_like(b, x, 0);
    }
}

pl_value *pl_add_gradients(pl_builder *b, pl_value *x, pl_value *y) {
    if (!x || !y) return x ? x : y;
    switch (x->type.kind) {
    case PL_TYPE_SEQUENCE: return apply_to_items(b, pl_add_gradients, x, y);
    case PL_TYPE_OPTIONAL: return apply_if_present(b, pl_add_gradients, x, y);
    default: return pl_add(b, x, y);
    }
}

pl_value *pl_gradient_or_zeros(pl_builder *b, pl_value *grad, pl_value *x) {
    return grad ? grad : pl_zeros_like(b, x);
}

/* Shared rules */

void pl_vjp_reshape(pl_vjp *c) {
    c->in_grad[0] = pl_reshape_like(c->b, c->out_grad[0], c->in[0]);
}
