#include "ops/contrib/attend.h"

#include "ops/contrib/contrib.h"

pl_edge *pl_positions_of(pl_builder *b, pl_edge *x) {
    return pl_iota(b, pl_length_of(b, x, 2));
}

void pl_penalize_keys(pl_builder *b, pl_attention_operands *h, pl_edge *visible, double penalty) {
    pl_edge *zero = pl_scalar_like(b, h->q, 0);
    pl_edge *penalties = pl_where(b, visible, zero, pl_scalar_like(b, h->q, penalty));
    h->bias = pl_add_optional(b, penalties, h->bias);
}

/* The standard operator would shut out the keys past a narrow bias, and not broadcast it. */
static pl_edge *across_keys(pl_builder *b, pl_edge *bias, pl_edge *k) {
    if (!bias || pl_same_length(bias, -1, k, 2)) return bias;
    return pl_emit2(b, "Expand", bias, pl_size_of(b, k, 2));
}

pl_edge *pl_attend(pl_builder *b, const pl_node *node, const pl_attention_operands *h) {
    pl_attr scale = pl_attr_float(node, "scale", 0) != 0 ? pl_attr_of(node, "scale") : (pl_attr){0};
    pl_edge *bias = across_keys(b, h->bias, h->k);
    /* With a count of the keys, the standard operator has the queries end where those do. */
    pl_edge *counts =
        h->is_causal ? pl_emit2(b, "Expand", pl_size_of(b, h->k, 2), pl_size_of(b, h->q, 0)) : NULL;
    pl_attr causal = h->is_causal ? pl_int_attr("is_causal", 1) : (pl_attr){0};
    return pl_merge_heads(b, pl_emit(b, "Attention",
                                     PL_EDGES(h->q, h->k, h->v, bias, NULL, NULL, counts),
                                     PL_ATTRS(scale, pl_attr_of(node, "softcap"), causal)));
}

static pl_edge *gather_beams(pl_builder *b, pl_edge *rows, pl_edge *beams, pl_edge *width,
                             pl_edge *past) {
    pl_edge *own = pl_unsqueeze(b, pl_iota(b, pl_length_of(b, rows, 0)), PL_INTS(1));
    beams = pl_emit(b, "Flatten", PL_EDGES(beams), PL_ATTRS(pl_int_attr("axis", 2)));
    beams = pl_slice_between(b, beams, 1, pl_emit_ints(b, PL_INTS(0)), past);
    pl_edge *old =
        pl_add(b, pl_mul(b, pl_div(b, own, width), width), pl_cast(b, beams, PLAIT_INT64));
    pl_edge *added = pl_emit2(b, "Expand", own, pl_sub(b, pl_size_of(b, rows, 2), past));
    pl_edge *sources = pl_unsqueeze(b, pl_concat(b, PL_EDGES(old, added), 1), PL_INTS(1, 3));
    pl_edge *gathered = pl_emit2(b, "GatherElements", rows, pl_expand_like(b, sources, rows));
    return pl_reshape_like(b, gathered, rows);
}

pl_edge *pl_follow_beams(pl_builder *b, pl_edge *rows, pl_edge *beams, pl_edge *width,
                         pl_edge *past) {
    pl_edge *has_several = pl_with_number(b, "Greater", width, 1);
    if (pl_constant_number(has_several) == 0) return rows;
    pl_builder several = pl_begin_subgraph(b, "several_beams");
    pl_add_result(&several, gather_beams(&several, rows, beams, width, past));
    pl_builder one = pl_begin_subgraph(b, "one_beam");
    pl_add_result(&one, pl_emit1(&one, "Identity", rows));
    return pl_emit(b, "If", PL_EDGES(has_several),
                   PL_ATTRS(pl_graph_attr("then_branch", &several.graph),
                            pl_graph_attr("else_branch", &one.graph)));
}

pl_edge *pl_rotate(pl_builder *b, pl_edge *x, pl_edge *cos, pl_edge *sin, pl_edge *positions,
                   int64_t interleaved) {
    pl_edge *width = pl_scale(b, pl_size_of(b, cos, 1), 2);
    bool turns_all = pl_constant(width) && x->type.rank == 4 &&
                     pl_dim_is(x->type.dims[3], pl_tensor_int(pl_constant(width), 0));
    pl_edge *front = turns_all ? x : pl_slice_between(b, x, 3, pl_emit_ints(b, PL_INTS(0)), width);
    front = pl_emit(b, "RotaryEmbedding", PL_EDGES(front, cos, sin, positions),
                    PL_ATTRS(pl_int_attr("interleaved", interleaved)));
    if (turns_all) return front;
    pl_edge *rest = pl_slice_between(b, x, 3, width, pl_emit_ints(b, PL_INTS(INT64_MAX)));
    return pl_concat(b, PL_EDGES(front, rest), 3);
}
