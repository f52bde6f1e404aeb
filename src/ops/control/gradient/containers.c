#include "ops/control/gradient/rules.h"

/* The position in input `index`, as int64; without one, the last. */
static pl_edge *position_of(pl_vjp *c, int index) {
    return c->in[index] ? pl_cast(c->b, c->in[index], PLAIT_INT64) : pl_emit_int(c->b, -1);
}

/* `position`, with `offset` added where it counts from the end. */
static pl_edge *offset_if_negative(pl_builder *b, pl_edge *position, pl_edge *offset) {
    pl_edge *negative = pl_emit2(b, "Less", position, pl_emit_int(b, 0));
    return pl_where(b, negative, pl_add(b, position, offset), position);
}

static pl_edge *position_from_start(pl_vjp *c) {
    return offset_if_negative(c->b, position_of(c, 1), pl_emit1(c->b, "SequenceLength", c->in[0]));
}

void pl_vjp_sequence_construct(pl_vjp *c) {
    for (int i = 0; i < c->node->input_count; i++)
        if (c->wanted[i])
            c->in_grad[i] = pl_emit2(c->b, "SequenceAt", c->out_grad[0], pl_emit_int(c->b, i));
}

/* It does not read the sequence, so a loop that only appends to one need not save it. */
void pl_vjp_sequence_insert(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *at = position_of(c, 2);
    if (c->in[2]) at = offset_if_negative(b, at, pl_emit_int(b, -1));
    if (c->wanted[0]) c->in_grad[0] = pl_emit2(b, "SequenceErase", c->out_grad[0], at);
    if (c->wanted[1]) c->in_grad[1] = pl_emit2(b, "SequenceAt", c->out_grad[0], at);
}

void pl_vjp_sequence_erase(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *at = position_from_start(c);
    pl_edge *zeros = pl_full_like(b, pl_emit2(b, "SequenceAt", c->in[0], at), 0);
    c->in_grad[0] = pl_emit3(b, "SequenceInsert", c->out_grad[0], zeros, at);
}

void pl_vjp_sequence_at(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *at = position_from_start(c);
    pl_edge *others = pl_emit2(b, "SequenceErase", pl_filled_like(b, c->in[0], 0), at);
    c->in_grad[0] = pl_emit3(b, "SequenceInsert", others, c->out_grad[0], at);
}

/* The size of `axis` in each item of a sequence, as a vector. */
static pl_edge *sizes_of_items(pl_builder *b, pl_edge *sequence, int64_t axis) {
    pl_type item = sequence->type.element ? *sequence->type.element : pl_type_unknown();
    pl_builder body = pl_begin_subgraph(b, "size_of_item");
    pl_add_result(&body, pl_size_of(&body, pl_add_parameter(&body, &item), axis));
    pl_edge *sizes =
        pl_emit(b, "SequenceMap", PL_EDGES(sequence), PL_ATTRS(pl_graph_attr("body", &body.graph)));
    return pl_emit(b, "ConcatFromSequence", PL_EDGES(sizes), PL_ATTRS(pl_int_attr("axis", 0)));
}

void pl_vjp_concat_from_sequence(pl_vjp *c) {
    int64_t axis = pl_attr_int(c->node, "axis", 0);
    bool stacked = pl_attr_int(c->node, "new_axis", 0) != 0;
    pl_edge *sizes = stacked ? NULL : sizes_of_items(c->b, c->in[0], axis);
    c->in_grad[0] = pl_emit(c->b, "SplitToSequence", PL_EDGES(c->out_grad[0], sizes),
                            PL_ATTRS(pl_int_attr("axis", axis), pl_int_attr("keepdims", !stacked)));
}

void pl_vjp_split_to_sequence(pl_vjp *c) {
    bool unstacked = !c->in[1] && !pl_attr_int(c->node, "keepdims", 1);
    c->in_grad[0] = pl_emit(c->b, "ConcatFromSequence", PL_EDGES(c->out_grad[0]),
                            PL_ATTRS(pl_int_attr("axis", pl_attr_int(c->node, "axis", 0)),
                                     pl_int_attr("new_axis", unstacked)));
}

void pl_vjp_optional(pl_vjp *c) {
    c->in_grad[0] = pl_emit1(c->b, "OptionalGetElement", c->out_grad[0]);
}

void pl_vjp_optional_get_element(pl_vjp *c) {
    bool wrapped = c->in[0]->type.kind == PL_TYPE_OPTIONAL;
    c->in_grad[0] = wrapped ? pl_emit1(c->b, "Optional", c->out_grad[0]) : c->out_grad[0];
}
