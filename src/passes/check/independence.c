/* Holding a model to the promise that positions along a size, such as the samples of a batch,
 * neither influence each other nor change places. */
#include "base/memory.h"
#include "passes/check/flow.h"
#include "passes/check/parts.h"
#include "shape/prove.h"

#include <string.h>

typedef struct judge {
    pl_flows flows;
    pl_report *report;
    const char *name;
    bool *blamed; /* By node id. */
} judge;

/* Whether an axis of an input has the size, by its name or because the conditions make it so. */
static bool has_size(judge *j, const pl_edge *input, int axis) {
    pl_dim size = input->type.dims[axis];
    if (!pl_dim_is_concrete(size)) return pl_prove_eq(&j->flows.algebra, size, j->flows.size);
    return input->declared && input->declared->rank == input->type.rank &&
           input->declared->dims[axis].size < 0 &&
           strcmp(pl_input_size_name(input, axis).text, j->name) == 0;
}

/* Puts the positions on each input's axis number `choice` among those with the size, or on its last
 * such. Returns whether any input has a further one. */
static bool seed_inputs(judge *j, int choice) {
    const pl_graph *graph = j->report->typed->graph;
    bool has_more = false;
    for (int i = 0; i < graph->input_count; i++) {
        const pl_edge *input = graph->inputs[i];
        for (int axis = 0, seen = 0; pl_type_is_ranked(&input->type) && axis < input->type.rank;
             axis++) {
            if (!has_size(j, input, axis)) continue;
            if (seen++ <= choice)
                pl_flow_set(&j->flows, input, pl_flow_apart(axis, pl_dim_of(1)));
            else
                has_more = true;
        }
    }
    return has_more;
}

/* What a node does to the positions. */
static void put_deed(pl_text *text, pl_flow flow) {
    const pl_node *node = flow.node;
    switch (flow.reason) {
    case PL_MIX_COMBINES:
    case PL_MIX_MOVES:
        pl_text_printf(text, "%s the elements along axis %d of ",
                       flow.reason == PL_MIX_COMBINES ? "combines" : "may move or combine",
                       flow.place.axis);
        if (*flow.edge->name) pl_text_printf(text, "'%.100s', which is ", flow.edge->name);
        pl_text_printf(text, "%s", pl_type_label(&flow.edge->type).text);
        break;
    case PL_MIX_CUTS:
        pl_text_printf(text, "cuts across them, to make %s from %s",
                       pl_type_label(&node->outputs[0]->type).text,
                       pl_type_label(&pl_input(node, 0)->type).text);
        break;
    case PL_MIX_PAIRS: pl_text_printf(text, "brings each together with others"); break;
    case PL_MIX_CARRIES: pl_text_printf(text, "carries a value from each to the next"); break;
    default: pl_text_printf(text, "is a node that they cannot be followed through");
    }
}

static void judge_output(judge *j, const pl_graph *graph, int index) {
    pl_env *env = j->flows.algebra.env;
    pl_flow flow = pl_flow_of(&j->flows, pl_graph_output(graph, index));
    if (flow.kind == PL_FLOW_CUT) flow = pl_flow_mixed(flow.node, PL_MIX_CUTS);
    if (flow.kind != PL_FLOW_MIXED || j->blamed[flow.node->id]) return;
    j->blamed[flow.node->id] = true;
    bool is_sure = flow.reason != PL_MIX_MOVES && flow.reason != PL_MIX_HIDES;
    pl_text deed = {.env = env};
    put_deed(&deed, flow);
    pl_finding *error = pl_add_finding(
        env, j->report, &j->report->errors, pl_node_name(flow.node),
        "positions along %.100s %s independent in the output '%.100s'; %s %s", j->name,
        is_sure ? "are not" : "cannot be shown to be", graph->ports[index].name,
        pl_as_loaded(flow.node)->op_type, deed.data ? deed.data : "");
    if (error) error->within = pl_enclosing_name(flow.node);
    pl_free(deed.data);
}

/* An input such as an adjacency matrix has the size on several axes, and each is followed. */
static void follow_each_axis(judge *j) {
    const pl_model *typed = j->report->typed;
    bool has_more = true;
    for (int choice = 0; has_more && !pl_failed(j->flows.algebra.env); choice++) {
        memset(j->flows.flows, 0, (size_t)typed->edge_count * sizeof(pl_flow));
        has_more = seed_inputs(j, choice);
        pl_flow_graph(&j->flows, typed->graph);
        for (int i = 0; i < pl_graph_output_count(typed->graph); i++)
            judge_output(j, typed->graph, i);
    }
}

plait_status pl_check_independence(pl_env *env, pl_report *report, const char *name) {
    const pl_model *typed = report->typed;
    judge j = {{{env, typed->symbols}}, report, name};
    PL_TRY(pl_find_input_size(env, typed, name, &j.flows.size));
    j.flows.size = pl_dim_simplify(&j.flows.algebra, j.flows.size);
    if (pl_prove_le(&j.flows.algebra, j.flows.size, pl_dim_of(1))) {
        pl_add_finding(env, report, &report->warnings, "",
                       "%.100s is at most 1, so there are no positions to keep apart", name);
        return pl_status(env);
    }
    j.flows.flows = pl_alloc(env, (size_t)typed->edge_count, sizeof(pl_flow));
    j.flows.ramps = pl_alloc_zeroed(env, (size_t)typed->edge_count, sizeof(pl_ramp));
    j.blamed = pl_alloc_zeroed(env, (size_t)typed->node_count, sizeof(bool));
    if (j.flows.flows && j.flows.ramps && j.blamed) follow_each_axis(&j);
    pl_free(j.flows.flows);
    pl_free(j.flows.ramps);
    pl_free(j.blamed);
    return pl_status(env);
}
