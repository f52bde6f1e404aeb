/* The ways of doing a node's work on whole stacks. They go by the operator's flags and axis rule.
 * Each is tried in turn, and stands only if the types come out as stacks of the node's own. */
#include "passes/vectorise/stacks.h"

#include "ops/core/axes.h"
#include "passes/match.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#include <stdio.h>

/* A node's inputs, as a rule changes them. */
typedef struct operands {
    pl_edge *items[PL_READABLE_INPUTS];
    int count;
} operands;

static operands operands_of(const pl_node *node) {
    operands in = {.count = node->input_count};
    for (int i = 0; i < in.count; i++)
        in.items[i] = pl_input(node, i);
    return in;
}

static pl_inputs stacked_inputs(const pl_stacks *s, const pl_node *node) {
    pl_inputs stacked = 0;
    for (int i = 0; i < node->input_count; i++)
        if (pl_stack_of(s, pl_input(node, i))) stacked |= PL_INPUT(i);
    return stacked;
}

static void emit_again(pl_stacks *s, const pl_node *node, operands *in, pl_attr change,
                       pl_edge **out) {
    char op[128];
    snprintf(op, sizeof op, "%s%s%s", node->domain, *node->domain ? ":" : "", node->op_type);
    pl_emit_amended(&s->b, op, (pl_edges){in->items, in->count}, pl_attrs_of(node),
                    (pl_attrs){&change, 1}, node->output_count, out);
}

static pl_edge *shape_of_stack(pl_stacks *s, pl_edge *item) {
    return pl_concat(&s->b, PL_EDGES(s->height, pl_shape_of(&s->b, item)), 0);
}

pl_edge *pl_stack_of(const pl_stacks *s, pl_edge *item) {
    pl_edge *stack = pl_cloner_find(&s->of, item);
    return stack == item ? NULL : stack;
}

pl_edge *pl_stack_or_repeat(pl_stacks *s, pl_edge *item) {
    pl_edge *stack = pl_stack_of(s, item);
    return stack ? stack : pl_emit2(&s->b, "Expand", item, shape_of_stack(s, item));
}

/* The stack of `item`, with axes of size 1 after the first so that its items have `rank`. */
static pl_edge *stack_at_rank(pl_stacks *s, pl_edge *item, int rank) {
    int64_t axes[PLAIT_MAX_RANK];
    int missing = (int)pl_max(rank - item->type.rank, 0);
    for (int i = 0; i < missing; i++)
        axes[i] = 1 + i;
    return pl_unsqueeze(&s->b, pl_stack_of(s, item), (pl_ints){axes, missing});
}

/* Views */

static bool stack_view(pl_stacks *s, const pl_node *node, pl_edge **out) {
    if (stacked_inputs(s, node) != PL_INPUT(0)) return false;
    pl_edge *x = pl_input(node, 0), *y = node->outputs[0];
    if (node->op->flags & PL_OP_RESHAPES) {
        out[0] = pl_reshape(&s->b, pl_stack_of(s, x), shape_of_stack(s, y));
    } else if (pl_node_is(node, "Expand")) {
        pl_edge *aligned = stack_at_rank(s, x, y->type.rank);
        out[0] = pl_emit2(&s->b, "Expand", aligned, shape_of_stack(s, y));
    } else if (pl_node_is(node, "Transpose")) {
        int64_t order[PLAIT_MAX_RANK] = {0};
        for (int axis = 0; axis < y->type.rank; axis++)
            order[1 + axis] = 1 + pl_transposed_from(node, axis);
        out[0] = pl_transpose(&s->b, pl_stack_of(s, x), (pl_ints){order, 1 + y->type.rank});
    } else {
        return false;
    }
    return true;
}

/* Broadcasting: the new axis is one more that the operands share. */

static bool multiplies_matrices(const pl_node *node) {
    const pl_axis_rule *rule = pl_axis_rule_of(node->op);
    if (!rule || rule->track != pl_track_matmul) return false;
    for (int i = 0; i < node->input_count; i++)
        if (pl_inputs_have(rule->operands, i) && pl_input_rank(node, i) < 2) return false;
    return true;
}

static bool stack_by_broadcasting(pl_stacks *s, const pl_node *node, pl_edge **out) {
    const pl_axis_rule *rule = pl_axis_rule_of(node->op);
    if (!(node->op->flags & PL_OP_ELEMENTWISE) && rule != &pl_axes_kept &&
        !multiplies_matrices(node))
        return false;
    if (stacked_inputs(s, node) & ~rule->operands) return false;
    operands in = operands_of(node);
    for (int i = 0; i < in.count; i++)
        if (pl_stack_of(s, in.items[i]))
            in.items[i] = stack_at_rank(s, in.items[i], node->outputs[0]->type.rank);
    emit_again(s, node, &in, (pl_attr){0}, out);
    return true;
}

/* Renumbering: the axes that the node names move up by one. */

static bool renumber(pl_stacks *s, const pl_node *node, pl_inputs lifted, pl_edge **out) {
    const pl_axis_rule *rule = pl_axis_rule_of(node->op);
    if (!rule || !rule->permute || stacked_inputs(s, node) & ~(lifted & rule->operands))
        return false;
    operands in = operands_of(node);
    pl_permuted_node p = {&s->b, node, pl_input_rank(node, 0), .in = in.items,
                          .in_count = in.count};
    for (int axis = 0; axis < p.rank; axis++)
        p.place[axis] = axis + 1;
    if (!rule->permute(&p)) return false;
    in.count = p.in_count;
    for (int i = 0; i < node->input_count; i++)
        if (in.items[i] && pl_inputs_have(lifted & rule->operands, i))
            in.items[i] = pl_stack_or_repeat(s, in.items[i]);
    emit_again(s, node, &in, p.change, out);
    return true;
}

static bool renumber_first_operand(pl_stacks *s, const pl_node *node, pl_edge **out) {
    return renumber(s, node, PL_INPUT(0), out);
}

static bool renumber_all_operands(pl_stacks *s, const pl_node *node, pl_edge **out) {
    return renumber(s, node, PL_ALL_INPUTS, out);
}

/* Folding: the items are laid end to end along a track, such as a convolution's batch. */

static pl_edge *fold(pl_stacks *s, pl_edge *item, int axis) {
    pl_builder *b = &s->b;
    pl_edge *size = pl_mul(b, s->height, pl_size_of(b, item, axis));
    pl_edge *moved = pl_move_axis(b, pl_stack_or_repeat(s, item), 0, axis);
    return pl_reshape(b, moved, pl_shape_with(b, item, axis, size));
}

static pl_edge *unfold(pl_stacks *s, pl_edge *folded, pl_edge *item, int axis) {
    pl_builder *b = &s->b;
    pl_edge *before = pl_sizes_of(b, item, 0, axis);
    pl_edge *after = pl_sizes_of(b, item, axis, item->type.rank);
    pl_edge *shape = pl_concat(b, PL_EDGES(before, s->height, after), 0);
    return pl_move_axis(b, pl_reshape(b, folded, shape), axis, 0);
}

/* The axis along which an input is folded, or one of these. */
enum { SHARED = -1, NOT_ON_TRACK = -2 };

static int fold_axis(pl_stacks *s, const pl_node *node, int input, int track, pl_dim size) {
    pl_edge *x = pl_input(node, input);
    int axis = pl_input_axis_on(node, input, track);
    if (axis >= 0 && pl_prove_eq(&s->b.algebra, x->type.dims[axis], size)) return axis;
    bool is_stretched =
        axis >= 0 && pl_dim_is(x->type.dims[axis], 1) && pl_input_broadcasts(node, input);
    return !pl_stack_of(s, x) && (axis < 0 || is_stretched) ? SHARED : NOT_ON_TRACK;
}

static bool can_fold(pl_stacks *s, const pl_node *node, int track, pl_dim size) {
    for (int i = 0; i < node->input_count; i++)
        if (fold_axis(s, node, i, track, size) == NOT_ON_TRACK) return false;
    /* Integers beside the result, such as MaxPool's, may count positions along the track too. */
    for (int i = 0; i < node->output_count; i++)
        if (pl_output_axis_on(node, i, track) < 0 ||
            (i > 0 && !pl_dtype_is_float(node->outputs[i]->type.dtype)))
            return false;
    return true;
}

static bool stack_by_folding(pl_stacks *s, const pl_node *node, pl_edge **out) {
    const pl_type *type = &node->outputs[0]->type;
    int axis = 0;
    while (axis < type->rank &&
           !can_fold(s, node, pl_output_track(node, 0, axis), type->dims[axis]))
        axis++;
    if (axis == type->rank) return false;
    int track = pl_output_track(node, 0, axis);
    operands in = operands_of(node);
    for (int i = 0; i < in.count; i++) {
        int along = fold_axis(s, node, i, track, type->dims[axis]);
        if (along != SHARED) in.items[i] = fold(s, in.items[i], along);
    }
    emit_again(s, node, &in, (pl_attr){0}, out);
    for (int i = 0; i < node->output_count; i++)
        out[i] = unfold(s, out[i], node->outputs[i], pl_output_axis_on(node, i, track));
    return true;
}

/* Trying */

static bool is_stack_of(pl_stacks *s, const pl_type *stack, const pl_type *item) {
    if (!pl_type_is_ranked(stack) || stack->rank != item->rank + 1) return false;
    for (int axis = 0; axis < item->rank; axis++)
        if (pl_dim_is_static(item->dims[axis]) &&
            !pl_prove_eq(&s->b.algebra, stack->dims[axis + 1], item->dims[axis]))
            return false;
    return pl_dim_same(stack->dims[0], s->height->type.contents[0].value);
}

typedef bool rule(pl_stacks *s, const pl_node *node, pl_edge **out);

/* Whether a condition from number `first` on restricts the height, whose symbol is the newest. */
static bool restricts_height(const pl_symbols *symbols, int first) {
    for (int i = first; i < pl_condition_count(symbols); i++)
        if (pl_condition_mentions(symbols, i, pl_symbol_count(symbols) - 1)) return true;
    return false;
}

static bool attempt(pl_stacks *s, rule *apply, const pl_node *node, pl_edge **out) {
    pl_symbols *symbols = s->b.algebra.symbols;
    int conditions = pl_condition_count(symbols);
    bool stands =
        apply(s, node, out) && !pl_failed(s->b.env) && !restricts_height(symbols, conditions);
    for (int i = 0; stands && i < node->output_count; i++)
        stands = is_stack_of(s, &out[i]->type, &node->outputs[i]->type);
    if (!stands && pl_error_recover(s->b.env) == PLAIT_OK)
        pl_conditions_rewind(symbols, conditions);
    return stands;
}

bool pl_stack_at_once(pl_stacks *s, const pl_node *node, pl_edge **out) {
    static rule *const rules[] = {stack_view, stack_by_broadcasting, renumber_first_operand,
                                  renumber_all_operands, stack_by_folding};
    if (node->input_count >= PL_READABLE_INPUTS) return false;
    for (int i = 0; i < PL_COUNT(rules) && !pl_failed(s->b.env); i++)
        if (attempt(s, rules[i], node, out)) return true;
    return false;
}
