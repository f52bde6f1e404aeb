#include "ops/tensor/adjoint.h"

#include "ops/core/run.h"

pl_edge *pl_scatter_add(pl_builder *b, pl_edge *data, pl_edge *indices, pl_edge *updates,
                        int64_t axis) {
    return pl_emit(b, "ScatterElements", PL_EDGES(data, indices, updates),
                   PL_ATTRS(pl_int_attr("axis", axis), pl_string_attr("reduction", "add")));
}

/* ScatterND would need no stretched indices, but runtimes share its updates among threads, and then
 * lose some of those that repeat. */
pl_edge *pl_unpick(pl_builder *b, pl_edge *grad, pl_edge *indices, int64_t axis, pl_edge *size) {
    int rank = pl_rank_of(b, grad), own = pl_axis(axis, rank);
    pl_edge *stretched = pl_expand_like(b, pl_as_axis(b, indices, own, rank), grad);
    return pl_scatter_add(b, pl_zeros(b, grad, pl_shape_with(b, grad, own, size)), stretched, grad,
                          own);
}

void pl_vjp_moved(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0], *in[8];
    pl_edge *positions = pl_iota(b, pl_emit1(b, "Size", x));
    int count = (int)pl_min(c->node->input_count, PL_COUNT(in));
    for (int i = 0; i < count; i++)
        in[i] = i ? c->in[i] : pl_reshape_like(b, positions, x);
    pl_edge *moved = pl_emit(b, c->node->op_type, (pl_edges){in, count}, pl_attrs_of(c->node));
    pl_edge *sums = pl_unpick(b, pl_reshape_to(b, c->out_grad[0], PL_INTS(-1)),
                              pl_reshape_to(b, moved, PL_INTS(-1)), 0, pl_shape_of(b, positions));
    c->in_grad[0] = pl_reshape_like(b, sums, x);
}

pl_edge *pl_chosen_indices(pl_vjp *c, int count) {
    pl_edge *out[4] = {NULL, c->out[1]};
    if (!out[1])
        pl_emit_node(c->b, c->node->op_type, (pl_edges){(pl_edge **)c->in, c->node->input_count},
                     pl_attrs_of(c->node), count, out);
    return out[1];
}
