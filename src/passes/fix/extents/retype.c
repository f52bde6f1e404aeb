/* Typing one node of a graph as it was loaded, and passing the facts of its inputs on. */
#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/axes.h"
#include "ops/core/evaluate.h"
#include "ops/core/typing.h"
#include "passes/fix/extents/extents.h"

/* How far back a constant is computed from, and the most elements that it may have. */
enum { DEEPEST_FOLD = 128, MOST_FOLDED_ELEMENTS = 1 << 26 };

/* Typing */

static void evaluate(pl_stretcher *s, const pl_node *node) {
    pl_env *env = s->f.env;
    const pl_tensor **inputs = pl_alloc(env, (size_t)node->input_count, sizeof(const pl_tensor *));
    pl_value *outputs = pl_alloc_zeroed(env, (size_t)node->output_count, sizeof *outputs);
    bool is_ready = inputs && outputs && !pl_node_subgraph(node, 0);
    for (int i = 0; is_ready && i < node->input_count; i++)
        is_ready = (inputs[i] = pl_constant(pl_input(node, i))) || !pl_input(node, i);
    if (is_ready && pl_evaluate_once(env, node, inputs, outputs)) pl_error_recover(env);
    for (int i = 0; is_ready && i < node->output_count; i++) {
        const pl_tensor *kept = node->outputs[i] && outputs[i].kind == PLAIT_TENSOR
                                    ? pl_model_keep_tensor(env, s->f.model, &outputs[i].tensor)
                                    : NULL;
        if (kept) pl_type_of_tensor(kept, &node->outputs[i]->type);
        pl_value_release(&outputs[i]);
    }
    pl_free(inputs);
    pl_free(outputs);
}

/* Typing would upgrade the node, so a copy is typed, and computed too if that is asked for. */
static void type_by_copy(pl_stretcher *s, pl_node *node, bool computes) {
    pl_env *env = s->f.env;
    pl_cloner cloner = {.env = env};
    pl_node *copy = pl_failed(env) || pl_bind_node(env, node)
                        ? NULL
                        : pl_clone_node(&cloner, node, s->scratch, NULL);
    pl_edge **outputs = pl_alloc_zeroed(env, (size_t)node->output_count, sizeof(pl_edge *));
    if (copy && outputs && !pl_type_node_into(env, copy, outputs)) {
        if (copy->fault) pl_fix_refuse(&s->f, "fails once the size is free: %s", copy->fault);
        for (const pl_node *part = s->scratch->first; computes && part; part = part->next)
            if (!pl_failed(env)) evaluate(s, part);
        for (int i = 0; i < node->output_count && !pl_failed(env); i++)
            if (node->outputs[i]) node->outputs[i]->type = outputs[i]->type;
    }
    while (s->scratch->last)
        pl_node_remove(s->scratch->last);
    pl_free(outputs);
    pl_cloner_free(&cloner);
}

static const pl_tensor *fold(pl_stretcher *s, pl_edge *edge, int depth) {
    pl_facts *facts = pl_facts_of(s, edge);
    if (pl_constant(edge) || !facts->is_constant || pl_failed(s->f.env)) return pl_constant(edge);
    int64_t count = pl_type_count(&edge->type);
    bool is_ready = depth < DEEPEST_FOLD && count >= 0 && count <= MOST_FOLDED_ELEMENTS;
    for (int i = 0; is_ready && i < edge->producer->input_count; i++)
        is_ready = !pl_input(edge->producer, i) || fold(s, pl_input(edge->producer, i), depth + 1);
    if (is_ready) type_by_copy(s, edge->producer, true);
    facts->is_constant = pl_constant(edge) != NULL;
    return pl_constant(edge);
}

const pl_tensor *pl_fold_edge(pl_stretcher *s, pl_edge *edge) {
    return edge ? fold(s, edge, 0) : NULL;
}

/* Extents */

static const pl_axis_extent *extent_if_sized(pl_stretcher *s, const pl_node *node, int input,
                                             int axis, pl_dim size) {
    if (axis < 0 || axis >= pl_input_rank(node, input)) return NULL;
    const pl_edge *x = pl_input(node, input);
    const pl_axis_extent *e = pl_facts_of(s, x)->extents[axis];
    return e && pl_same_at_any_size(s, x->type.dims[axis], size) ? e : NULL;
}

/* The extent of the input axis that an output axis goes on from, or NULL if the axis is new. */
static const pl_axis_extent *inherit(pl_stretcher *s, const pl_node *node, int output, int axis) {
    pl_dim size = node->outputs[output]->type.dims[axis];
    int track = pl_output_track(node, output, axis);
    const pl_axis_extent *found = NULL;
    for (int i = 0; i < node->input_count; i++) {
        const pl_axis_extent *e =
            extent_if_sized(s, node, i, pl_input_axis_on(node, i, track), size);
        if (e && (!found || e->weight > found->weight)) found = e;
    }
    if (!found) found = extent_if_sized(s, node, 0, axis, size);
    for (int i = 0; !found && !pl_dim_is_concrete(size) && i < node->input_count; i++)
        for (int other = 0; !found && other < pl_input_rank(node, i); other++)
            found = extent_if_sized(s, node, i, other, size);
    return found;
}

static const pl_axis_extent *join(pl_stretcher *s, const pl_node *node, int axis) {
    const pl_axis_extent *parts[PL_MOST_PARTS];
    if (node->input_count > PL_MOST_PARTS) return NULL;
    for (int i = 0; i < node->input_count; i++) {
        if (axis >= pl_input_rank(node, i)) return NULL;
        parts[i] = pl_extent_at(s, pl_input(node, i), axis);
    }
    return pl_compose(s, PL_EXTENT_SUM, parts, node->input_count);
}

static void give_extents(pl_stretcher *s, pl_node *node, int output,
                         const pl_axis_extent *const *given) {
    pl_edge *y = node->outputs[output];
    for (int axis = 0; pl_type_is_ranked(&y->type) && axis < y->type.rank; axis++) {
        const pl_axis_extent *e = given ? given[axis] : NULL;
        if (e)
            y->type.dims[axis] = e->size;
        else if (pl_node_is(node, "Concat") && axis == pl_attr_axis(node, 1))
            e = join(s, node, axis);
        else
            e = inherit(s, node, output, axis);
        pl_facts_of(s, y)->extents[axis] = e;
        if (e || !pl_dim_is_concrete(y->type.dims[axis]))
            pl_note_size(s, pl_facts_of(s, y)->extents[axis] = pl_extent_at(s, y, axis));
    }
}

/* Other facts */

/* How many elements the node combines, if one of the axes that it mixes is free; or NULL. */
static const pl_axis_extent *mixed_count(pl_stretcher *s, const pl_node *node) {
    const pl_axis_extent *parts[PLAIT_MAX_RANK];
    int count = 0;
    if (!pl_edge_dependence(s, pl_input(node, 0))) return NULL;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++)
        if (pl_input_track(node, 0, axis) == PL_AXIS_MIXED)
            parts[count++] = pl_extent_at(s, pl_input(node, 0), axis);
    const pl_axis_extent *product = pl_compose(s, PL_EXTENT_PRODUCT, parts, count);
    return product->depends ? product : NULL;
}

/* Whether the output says where along a free axis something was found, as ArgMax's does. */
static bool finds_positions(pl_stretcher *s, const pl_node *node, const pl_edge *y) {
    const pl_op *op = pl_op_of(node);
    return y->type.dtype == PLAIT_INT64 && pl_edge_dependence(s, pl_input(node, 0)) &&
           pl_input(node, 0)->type.dtype != PLAIT_INT64 &&
           !(op->flags & (PL_OP_ELEMENTWISE | PL_OP_READS_SHAPE)) &&
           (mixed_count(s, node) || pl_type_count(&y->type) < 0);
}

/* Whether the node brings a free size into its result as a number. */
static bool uses_size(pl_stretcher *s, const pl_node *node, const pl_edge *y) {
    const pl_edge *x = pl_input(node, 0);
    if (pl_node_is(node, "GridSample")) return pl_edge_dependence(s, x);
    if (pl_node_is(node, "ReduceMean") || pl_node_is(node, "GlobalAveragePool"))
        return mixed_count(s, node);
    return x && x->type.contents && !pl_dtype_is_float(x->type.dtype) &&
           pl_type_count(&x->type) > 0 && pl_dtype_is_float(y->type.dtype) &&
           pl_op_of(node)->flags & PL_OP_ELEMENTWISE &&
           pl_dependence(s, x->type.contents[pl_type_count(&x->type) - 1].value);
}

static void give_facts(pl_stretcher *s, const pl_node *node, pl_edge *y) {
    const pl_op *op = pl_op_of(node);
    pl_facts *facts = pl_facts_of(s, y);
    bool is_constant = !(op->flags & PL_OP_RANDOM) && !pl_node_subgraph(node, 0);
    bool keeps_elements = op->flags & (PL_OP_ELEMENTWISE | PL_OP_RESHAPES);
    facts->holds_positions = finds_positions(s, node, y);
    if (facts->holds_positions) facts->searched = mixed_count(s, node);
    facts->reads_data = !is_constant;
    facts->knows_size = uses_size(s, node, y);
    for (int i = 0; i < node->input_count; i++) {
        if (!pl_input(node, i)) continue;
        const pl_facts *from = pl_facts_of(s, pl_input(node, i));
        is_constant &= from->is_constant;
        facts->reads_data |= from->reads_data && !(op->flags & PL_OP_READS_SHAPE);
        facts->knows_size |= from->knows_size && !(op->flags & PL_OP_READS_SHAPE);
        if (!keeps_elements && !pl_inputs_have(op->moves, i)) continue;
        facts->holds_positions |= from->holds_positions;
        if (from->summed) facts->summed = from->summed;
        if (from->searched) facts->searched = from->searched;
    }
    facts->is_constant = is_constant || pl_constant(y);
    if (op->flags & PL_OP_REDUCES || pl_node_is(node, "MatMul"))
        facts->summed = mixed_count(s, node);
}

void pl_retype(pl_stretcher *s, pl_node *node, const pl_axis_extent *const *extents) {
    type_by_copy(s, node, false);
    for (int i = 0; i < node->output_count && !pl_failed(s->f.env); i++) {
        if (!node->outputs[i]) continue;
        give_extents(s, node, i, i == 0 ? extents : NULL);
        give_facts(s, node, node->outputs[i]);
    }
}
