/* Following the batch through subgraphs and sequences. All samples must take the same path. */
#include "passes/fix/fixer.h"

static void pass_on(pl_fixer *f, const pl_edge *from, pl_edge *to, int axis_shift) {
    pl_batch_state now = pl_fix_find(f, from);
    now.place.axis += axis_shift;
    if (now.batched) pl_fix_mark(f, to, now.place, now.guessed);
}

/* Has result `index` of a graph hold the batch where `model` holds it. */
static void match_result(pl_fixer *f, pl_graph *graph, int index, const pl_edge *model) {
    pl_batch_state wanted = pl_fix_find(f, model);
    pl_edge *result = pl_graph_output(graph, index);
    if (!wanted.batched || result->type.kind == PL_TYPE_SEQUENCE) return;
    f->at = graph->results;
    pl_edge *fitted = pl_fix_put(f, result, wanted.place);
    if (fitted == result || pl_failed(f->env)) return;
    pl_node_set_input(f->env, graph->results, index, fitted);
    fitted->name = graph->ports[index].name =
        pl_arena_printf(f->env, &f->model->arena, "%s_batched", result->name);
    if (!fitted->name) fitted->name = graph->ports[index].name = "";
}

static void follow_if(pl_fixer *f, pl_node *node) {
    pl_graph *first = pl_node_subgraph(node, 0), *second = pl_node_subgraph(node, 1);
    pl_fix_nodes(f, first, first->first);
    pl_fix_nodes(f, second, second->first);
    for (int i = 0; i < node->output_count && !pl_failed(f->env); i++) {
        match_result(f, second, i, pl_graph_output(first, i));
        match_result(f, first, i, pl_graph_output(second, i));
        pass_on(f, pl_graph_output(first, i), node->outputs[i], 0);
    }
}

/* A state that starts as a constant, such as zeros, gets the batch on its first axis of the frozen
 * size, if it has one. */
static pl_edge *add_batch_to_state(pl_fixer *f, pl_edge *state) {
    const pl_type *type = &state->type;
    if (pl_fix_find(f, state).batched || type->kind != PL_TYPE_TENSOR || type->rank < 2 ||
        !pl_dtype_is_float(type->dtype))
        return state;
    int axis = pl_fix_find_axis(f, type, type->rank);
    return axis < 0 ? state : pl_fix_put(f, state, (pl_batch_place){axis, pl_dim_of(1)});
}

/* The states are the node's inputs from `first` on, and the body's inputs from there and its
 * results from `first_result` on. */
static void follow_loop(pl_fixer *f, pl_node *node, int first, int first_result, int state_count) {
    pl_graph *body = pl_node_subgraph(node, 0);
    for (int i = first; i < node->input_count && !pl_failed(f->env); i++) {
        bool is_state = i < first + state_count;
        if (is_state) pl_node_set_input(f->env, node, i, add_batch_to_state(f, pl_input(node, i)));
        pl_batch_state now = pl_fix_find(f, pl_input(node, i));
        if (!is_state && now.batched && now.place.axis == 0)
            pl_fix_refuse(f, "mixes samples: it scans along them");
        pass_on(f, pl_input(node, i), body->inputs[i], is_state ? 0 : -1);
    }
    pl_fix_nodes(f, body, body->first);
    if (first_result > 0 && pl_fix_find(f, pl_graph_output(body, 0)).batched)
        pl_fix_refuse(f, "decides when to stop from the samples");
    for (int i = 0; i < node->output_count && !pl_failed(f->env); i++) {
        const pl_edge *state = i < state_count ? body->inputs[first + i] : NULL;
        match_result(f, body, first_result + i, state);
        const pl_edge *result = pl_graph_output(body, first_result + i);
        if (state && state->type.kind == PL_TYPE_TENSOR &&
            pl_fix_find(f, result).batched != pl_fix_find(f, state).batched)
            pl_fix_refuse(f, "carries '%s', which has no axis for the samples", state->name);
        pass_on(f, result, node->outputs[i], state ? 0 : 1);
    }
}

static bool touches_batch(pl_fixer *f, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (pl_fix_find(f, pl_input(node, i)).batched) return true;
    const pl_graph *graph;
    for (int i = 0; (graph = pl_node_subgraph(node, i)); i++) {
        for (const pl_node *inner = graph->first; inner; inner = inner->next)
            if (touches_batch(f, inner)) return true;
        if (touches_batch(f, graph->results)) return true;
    }
    return false;
}

bool pl_fix_scans_plainly(const pl_node *node) {
    return pl_node_is(node, "Scan") && node->opset >= 9 && !pl_attr_find(node, "scan_input_axes") &&
           !pl_attr_find(node, "scan_output_axes");
}

bool pl_fix_control_flow(pl_fixer *f, pl_node *node) {
    if (!pl_node_subgraph(node, 0)) return false;
    if (!touches_batch(f, node)) return true;
    bool is_loop = pl_node_is(node, "Loop"), is_if = pl_node_is(node, "If");
    if ((is_if || is_loop) &&
        (pl_fix_find(f, pl_input(node, 0)).batched || pl_fix_find(f, pl_input(node, 1)).batched))
        pl_fix_refuse(f, "chooses its path from the samples, and a batch can take only one");
    else if (is_if)
        follow_if(f, node);
    else if (is_loop)
        follow_loop(f, node, 2, 1, node->input_count - 2);
    else if (pl_fix_scans_plainly(node))
        follow_loop(f, node, 0, 0,
                    node->input_count - (int)pl_attr_int(node, "num_scan_inputs", 0));
    else
        pl_fix_refuse(f, "has a subgraph that the samples cannot be followed through");
    return true;
}

/* Sequences */

static void follow_axis_change(pl_fixer *f, pl_node *node, int rank, int change) {
    int64_t axis = pl_attr_int(node, "axis", 0);
    int batch = pl_fix_find(f, pl_input(node, 0)).place.axis;
    if (axis < 0) axis += rank;
    if (axis == batch && change <= 0) pl_fix_refuse(f, "mixes samples: it works along their axis");
    pass_on(f, pl_input(node, 0), pl_output(node, 0), axis <= batch ? change : 0);
}

static bool is_sequence(const pl_edge *edge) {
    return edge && edge->type.kind == PL_TYPE_SEQUENCE;
}

bool pl_fix_sequences(pl_fixer *f, pl_node *node) {
    if (!pl_output(node, 0)) return false;
    if (pl_node_is(node, "SplitToSequence")) {
        bool drops_axis = !pl_input(node, 1) && !pl_attr_int(node, "keepdims", 1);
        follow_axis_change(f, node, pl_input(node, 0)->type.rank, -drops_axis);
    } else if (pl_node_is(node, "ConcatFromSequence")) {
        follow_axis_change(f, node, node->outputs[0]->type.rank,
                           pl_attr_int(node, "new_axis", 0) != 0);
    } else if (is_sequence(pl_input(node, 0)) || is_sequence(node->outputs[0])) {
        /* A scalar, such as the length, has no axis to hold the batch. */
        const pl_type *result = &node->outputs[0]->type;
        bool is_scalar = result->kind == PL_TYPE_TENSOR && result->rank == 0;
        for (int i = 0; i < node->input_count && !is_scalar; i++)
            pass_on(f, pl_input(node, i), node->outputs[0], 0);
    } else {
        return false;
    }
    return true;
}
