/* Following positions through subgraphs and sequences. */
#include "base/memory.h"
#include "ops/core/axes.h"
#include "ops/core/run.h"
#include "passes/check/flow.h"
#include "passes/check/parts.h"
#include "shape/prove.h"
#include "shape/symbols.h"

/* Follows a subgraph under all that holds where it runs. False if it never does. */
static bool follow_subgraph(pl_flows *f, const pl_graph *graph) {
    const pl_branch *branch = pl_reached_branch(graph);
    if (!branch) return false;
    pl_branch_entry entry = pl_branch_enter(&f->algebra, branch);
    if (entry.is_taken) pl_flow_graph(f, graph);
    pl_conditions_rewind(f->algebra.symbols, entry.first_condition);
    return entry.is_taken;
}

/* The flow of a value that steers a node, as all the node's outputs have it. */
static pl_flow steering_flow(const pl_flows *f, const pl_node *node, const pl_edge *edge) {
    pl_flow flow = pl_flow_of(f, edge);
    bool is_spread = flow.kind != PL_FLOW_NONE && flow.kind < PL_FLOW_ONE;
    return is_spread ? pl_flow_mixed(node, PL_MIX_HIDES) : flow;
}

static void join_into(pl_flows *f, const pl_node *node, const pl_edge *edge, pl_flow flow) {
    pl_flow_set(f, edge, pl_flow_join(f, node, pl_flow_of(f, edge), flow));
}

static void follow_if(pl_flows *f, const pl_node *node) {
    pl_flow_set_outputs(f, node, steering_flow(f, node, pl_input(node, 0)));
    const pl_graph *graph;
    for (int i = 0; (graph = pl_node_subgraph(node, i)); i++) {
        if (!follow_subgraph(f, graph)) continue;
        for (int j = 0; j < node->output_count; j++)
            join_into(f, node, node->outputs[j], pl_flow_of(f, pl_graph_output(graph, j)));
    }
}

/* Loops */

/* The states are the node's and the body's inputs from `first_input` on, and the body's outputs
 * from `first_output` on. An output ahead of those is a condition. */
typedef struct loop {
    const pl_node *node;
    const pl_graph *body;
    int first_input, first_output, state_count;
} loop;

/* The item that a state gains on each trip, if it is a list that starts empty and is only added to;
 * or else NULL. Such a list stacks its items as an output does. */
static const pl_edge *collected_item(const loop *l, int state) {
    const pl_type *initial = &pl_input(l->node, l->first_input + state)->type;
    const pl_edge *result = pl_graph_output(l->body, l->first_output + state);
    const pl_node *insert = pl_sole_user(l->body->inputs[l->first_input + state]);
    bool collects = pl_node_is(insert, "SequenceInsert") && insert == result->producer &&
                    !pl_input(insert, 2) && !result->uses->next && pl_dim_is(initial->length, 0);
    return collects ? pl_input(insert, 1) : NULL;
}

static bool is_this_trips(const loop *l, pl_flow flow) {
    return flow.kind == PL_FLOW_ONE && flow.node == l->node;
}

/* What a flow is once it has left its trip. */
static pl_flow carried_flow(const loop *l, pl_flow flow) {
    return is_this_trips(l, flow) ? pl_flow_mixed(l->node, PL_MIX_CARRIES) : flow;
}

/* Follows the body until its states' flows cover every trip. They only ever rise, also from one
 * visit to the next, so nested loops do not multiply the passes. */
static void follow_trips(pl_flows *f, const loop *l) {
    for (int i = l->first_input; i < l->first_input + l->state_count; i++)
        join_into(f, l->node, l->body->inputs[i], pl_flow_of(f, pl_input(l->node, i)));
    for (bool changed = true; changed && follow_subgraph(f, l->body);) {
        changed = false;
        for (int i = 0; i < l->state_count; i++) {
            const pl_edge *state = l->body->inputs[l->first_input + i];
            pl_flow_kind before = pl_flow_of(f, state).kind;
            pl_flow next = pl_flow_of(f, pl_graph_output(l->body, l->first_output + i));
            join_into(f, l->node, state, carried_flow(l, next));
            changed |= pl_flow_of(f, state).kind != before;
        }
    }
    for (int i = 0; i < l->state_count; i++)
        pl_flow_set(f, l->node->outputs[i], pl_flow_of(f, l->body->inputs[l->first_input + i]));
}

/* The flow of an output that stacks a result on the new axis `axis`. */
static pl_flow stacked_flow(pl_flows *f, const loop *l, int output, int64_t axis) {
    const pl_edge *result = pl_graph_output(l->body, l->first_output + output);
    pl_flow flow = pl_flow_of(f, result);
    if (flow.kind == PL_FLOW_CUT) return pl_flow_mixed(flow.node, PL_MIX_CUTS);
    if (flow.kind != PL_FLOW_APART && !is_this_trips(l, flow)) return flow;
    if (!pl_type_is_ranked(&result->type)) return pl_flow_mixed(l->node, PL_MIX_HIDES);
    int added = pl_axis(axis, result->type.rank + 1);
    if (flow.kind == PL_FLOW_ONE) return pl_flow_apart(added, pl_dim_of(1));
    return pl_flow_apart(flow.place.axis + (added <= flow.place.axis), flow.place.inner);
}

static void follow_loop(pl_flows *f, const pl_node *node) {
    enum { FIRST_STATE = 2 };
    loop l = {node, pl_node_subgraph(node, 0), FIRST_STATE, 1,
              (int)pl_max(node->input_count - FIRST_STATE, 0)};
    follow_trips(f, &l);
    pl_flow steering = carried_flow(&l, steering_flow(f, node, pl_graph_output(l.body, 0)));
    for (int i = 0; i < FIRST_STATE; i++)
        steering = pl_flow_join(f, node, steering, steering_flow(f, node, pl_input(node, i)));
    for (int i = 0; i < node->output_count; i++) {
        if (i >= l.state_count)
            pl_flow_set(f, node->outputs[i], stacked_flow(f, &l, i, 0));
        else if (is_this_trips(&l, pl_flow_of(f, collected_item(&l, i))))
            pl_flow_set(f, node->outputs[i], (pl_flow){PL_FLOW_ITEMS});
        join_into(f, node, node->outputs[i], steering);
    }
}

static int64_t entry_of(const pl_node *node, const char *list, int index) {
    pl_ints entries = pl_attr_ints(node, list);
    return index < entries.count ? entries.items[index] : 0;
}

/* The flow of one slice of a scanned input. Only a forward scan keeps the positions in order. */
static pl_flow slice_flow(pl_flows *f, const loop *l, int index) {
    const pl_edge *whole = pl_input(l->node, l->state_count + index);
    pl_flow flow = pl_flow_of(f, whole);
    if (flow.kind == PL_FLOW_CUT) return pl_flow_mixed(flow.node, PL_MIX_CUTS);
    if (flow.kind != PL_FLOW_APART) return flow;
    int axis = pl_axis(entry_of(l->node, "scan_input_axes", index), whole->type.rank);
    if (axis != flow.place.axis)
        return pl_flow_apart(flow.place.axis - (axis < flow.place.axis), flow.place.inner);
    if (pl_prove_eq(&f->algebra, whole->type.dims[axis], f->size) &&
        !entry_of(l->node, "scan_input_directions", index))
        return (pl_flow){PL_FLOW_ONE, .node = l->node};
    return (pl_flow){PL_FLOW_MIXED, flow.place, l->node, PL_MIX_MOVES, whole};
}

static void follow_scan(pl_flows *f, const pl_node *node) {
    int scanned = (int)pl_attr_int(node, "num_scan_inputs", 0);
    loop l = {node, pl_node_subgraph(node, 0), 0, 0, node->input_count - scanned};
    pl_flow steering = {PL_FLOW_NONE};
    for (int i = 0; i < scanned; i++) {
        const pl_edge *whole = pl_input(node, l.state_count + i);
        pl_flow_set(f, l.body->inputs[l.state_count + i], slice_flow(f, &l, i));
        if (pl_flow_of(f, whole).kind == PL_FLOW_MIXED) steering = pl_flow_of(f, whole);
    }
    follow_trips(f, &l);
    for (int i = 0; l.state_count + i < node->output_count; i++) {
        int output = l.state_count + i;
        bool reverses = entry_of(node, "scan_output_directions", i) &&
                        is_this_trips(&l, pl_flow_of(f, pl_graph_output(l.body, output)));
        pl_flow_set(f, node->outputs[output],
                    reverses ? pl_flow_mixed(node, PL_MIX_HIDES)
                             : stacked_flow(f, &l, output, entry_of(node, "scan_output_axes", i)));
    }
    for (int i = 0; i < node->output_count; i++)
        join_into(f, node, node->outputs[i], steering);
}

/* A node that was not typed, or is unknown, may do anything with what it takes or captures. */
static void follow_unknown(pl_flows *f, const pl_node *node) {
    pl_edges captures;
    bool is_touched = false;
    pl_node_captures(f->algebra.env, node, &captures);
    for (int i = 0; i < node->input_count; i++)
        is_touched |= pl_flow_of(f, pl_input(node, i)).kind != PL_FLOW_NONE;
    for (int i = 0; i < captures.count; i++)
        is_touched |= pl_flow_of(f, captures.items[i]).kind != PL_FLOW_NONE;
    pl_free(captures.items);
    if (is_touched) pl_flow_set_outputs(f, node, pl_flow_mixed(node, PL_MIX_HIDES));
}

void pl_flow_control(pl_flows *f, const pl_node *node) {
    bool is_typed = pl_branch_find(f->algebra.symbols, pl_node_subgraph(node, 0)) != NULL;
    if (is_typed && pl_node_is(node, "If"))
        follow_if(f, node);
    else if (is_typed && pl_node_is(node, "Loop"))
        follow_loop(f, node);
    else if (is_typed && pl_node_is(node, "Scan"))
        follow_scan(f, node);
    else
        follow_unknown(f, node);
}

/* Sequences */

static pl_flow split_flow(pl_flows *f, const pl_node *node, pl_flow flow) {
    const pl_edge *whole = pl_input(node, 0);
    int axis = pl_attr_axis(node, 0);
    bool drops_axis = !pl_input(node, 1) && !pl_attr_int(node, "keepdims", 1);
    if (axis != flow.place.axis)
        return pl_flow_apart(flow.place.axis - (drops_axis && axis < flow.place.axis),
                             flow.place.inner);
    if (!pl_input(node, 1) && pl_prove_eq(&f->algebra, whole->type.dims[axis], f->size))
        return (pl_flow){PL_FLOW_ITEMS};
    return (pl_flow){PL_FLOW_MIXED, flow.place, node, PL_MIX_MOVES, whole};
}

static pl_flow joined_flow(pl_flows *f, const pl_node *node, pl_flow flow) {
    const pl_type *whole = &node->outputs[0]->type, *item = pl_input(node, 0)->type.element;
    if (whole->rank < 0 || !item || item->rank < 0) return pl_flow_mixed(node, PL_MIX_HIDES);
    int axis = pl_axis(pl_attr_int(node, "axis", 0), whole->rank);
    bool is_new = pl_attr_int(node, "new_axis", 0) != 0;
    if (flow.kind == PL_FLOW_APART)
        return pl_flow_apart(flow.place.axis + (is_new && axis <= flow.place.axis),
                             flow.place.inner);
    pl_dim inner = is_new ? pl_dim_of(1) : item->dims[axis];
    return pl_dim_is_static(inner) ? pl_flow_apart(axis, inner) : pl_flow_mixed(node, PL_MIX_HIDES);
}

static pl_flow container_flow(pl_flows *f, const pl_node *node, pl_flow flow) {
    const pl_type *result = &node->outputs[0]->type;
    if (flow.kind == PL_FLOW_CUT) return pl_flow_mixed(flow.node, PL_MIX_CUTS);
    if (flow.kind >= PL_FLOW_ONE || pl_node_is(node, "Identity")) return flow;
    if (pl_node_is(node, "ConcatFromSequence")) return joined_flow(f, node, flow);
    if (result->kind == PL_TYPE_TENSOR && result->rank == 0 && flow.kind == PL_FLOW_APART)
        return (pl_flow){PL_FLOW_NONE}; /* Such as the length. */
    if (flow.kind == PL_FLOW_ITEMS) return pl_flow_mixed(node, PL_MIX_HIDES);
    if (pl_node_is(node, "SplitToSequence"))
        return pl_flow_of(f, pl_input(node, 1)).kind == PL_FLOW_NONE
                   ? split_flow(f, node, flow)
                   : pl_flow_mixed(node, PL_MIX_HIDES);
    if (!result->element || result->element->kind != PL_TYPE_MAP)
        return *node->domain ? pl_flow_mixed(node, PL_MIX_HIDES) : flow;
    bool maps_rows = flow.place.axis == 0 && pl_prove_eq(&f->algebra, result->length, f->size);
    return maps_rows ? (pl_flow){PL_FLOW_ITEMS} : pl_flow_mixed(node, PL_MIX_HIDES);
}

void pl_flow_containers(pl_flows *f, const pl_node *node) {
    pl_flow joint = {PL_FLOW_NONE};
    for (int i = 0; i < node->input_count; i++)
        joint = pl_flow_join(f, node, joint, pl_flow_of(f, pl_input(node, i)));
    pl_flow_set_outputs(f, node,
                        pl_output(node, 0) ? container_flow(f, node, joint)
                                           : pl_flow_mixed(node, PL_MIX_HIDES));
}
