#include "ops/core/axes.h"

#include "ops/core/emit.h"

static int rank_of(const pl_edge *edge) {
    return edge && edge->type.kind == PL_TYPE_TENSOR ? edge->type.rank : PL_UNKNOWN_RANK;
}

/* Asking about a node */

const pl_axis_rule *pl_axis_rule_of(const pl_op *op) {
    if (op->axes) return op->axes;
    if (op->flags & PL_OP_ELEMENTWISE) return &pl_axes_broadcast;
    return op->flags & PL_OP_RESHAPES ? &pl_axes_lost : NULL;
}

static int track_at(const pl_site *s) {
    const pl_axis_rule *rule = pl_axis_rule_of(pl_op_of(s->node));
    return rule && (s->is_output || pl_inputs_have(rule->operands, s->index)) ? rule->track(s)
                                                                              : PL_AXIS_LOST;
}

int pl_input_track(const pl_node *node, int input, int axis) {
    return track_at(&(pl_site){node, false, input, axis, pl_input(node, input)->type.rank});
}

int pl_output_track(const pl_node *node, int output, int axis) {
    return track_at(&(pl_site){node, true, output, axis, node->outputs[output]->type.rank});
}

static int axis_on(pl_site s, int track) {
    for (s.axis = 0; track >= 0 && s.axis < s.rank; s.axis++)
        if (track_at(&s) == track) return s.axis;
    return -1;
}

int pl_input_axis_on(const pl_node *node, int input, int track) {
    return axis_on((pl_site){node, false, input, 0, pl_input_rank(node, input)}, track);
}

int pl_output_axis_on(const pl_node *node, int output, int track) {
    return axis_on((pl_site){node, true, output, 0, rank_of(pl_output(node, output))}, track);
}

bool pl_input_broadcasts(const pl_node *node, int input) {
    const pl_axis_rule *rule = pl_axis_rule_of(pl_op_of(node));
    return rule && pl_inputs_have(rule->broadcasts, input);
}

/* Writing a rule */

int pl_input_rank(const pl_node *node, int input) {
    return rank_of(pl_input(node, input));
}

int pl_wrap_axis(const pl_node *node, int64_t axis) {
    int small = (int)pl_clamp(axis, -4 * PLAIT_MAX_RANK, 4 * PLAIT_MAX_RANK);
    int rank = pl_input_rank(node, 0);
    return small < 0 && rank > 0 ? small + rank : small;
}

int pl_attr_axis(const pl_node *node, int64_t fallback) {
    return pl_wrap_axis(node, pl_attr_int(node, "axis", fallback));
}

bool pl_read_axis_input(const pl_node *node, int input, int *out_axis) {
    const pl_tensor *axis = pl_constant(pl_input(node, input));
    if (!axis || pl_tensor_count(axis) != 1 || !pl_dtype_is_integer(axis->dtype)) return false;
    *out_axis = pl_wrap_axis(node, pl_tensor_int(axis, 0));
    return true;
}

int pl_read_int_list(const pl_node *node, const char *name, int input,
                     int64_t out_list[PLAIT_MAX_RANK]) {
    pl_ints listed = pl_attr_ints(node, name);
    const pl_tensor *given = pl_constant(pl_input(node, input));
    int64_t count = given ? pl_tensor_count(given) : listed.count;
    if ((pl_input(node, input) && !given) || count > PLAIT_MAX_RANK ||
        (given && !pl_dtype_is_integer(given->dtype)))
        return -1;
    for (int i = 0; i < count; i++)
        out_list[i] = given ? pl_tensor_int(given, i) : listed.items[i];
    return (int)count;
}

int pl_find_listed_axis(const pl_node *node, int input, int axis) {
    int64_t axes[PLAIT_MAX_RANK];
    int count = pl_read_int_list(node, "axes", input, axes);
    if (count <= 0) return count < 0 ? PL_LIST_UNKNOWN : axis;
    for (int i = 0; i < count; i++)
        if (pl_wrap_axis(node, axes[i]) == axis) return i;
    return PL_UNLISTED;
}

bool pl_permute_axis_attr(pl_permuted_node *p, int64_t fallback) {
    p->change = pl_int_attr("axis", p->place[pl_attr_axis(p->node, fallback)]);
    return true;
}

bool pl_permute_nothing(pl_permuted_node *p) {
    return true;
}

bool pl_permute_axis(pl_permuted_node *p) {
    return pl_permute_axis_attr(p, 0);
}

bool pl_permute_axes_input(pl_permuted_node *p, int input, int64_t count) {
    const pl_tensor *listed = pl_constant(p->in[input]);
    if (p->in[input]) count = listed ? pl_tensor_count(listed) : -1;
    if (count < 1 || count > p->rank) return false;
    int64_t axes[PLAIT_MAX_RANK];
    for (int i = 0; i < count; i++)
        axes[i] = p->place[pl_wrap_axis(p->node, listed ? pl_tensor_int(listed, i) : i)];
    p->in[input] = pl_emit_ints(p->b, (pl_ints){axes, count});
    p->in_count = (int)pl_max(p->in_count, input + 1);
    return true;
}
