/* Walking the main graph and its subgraphs, each under all that holds where it runs.
 *
 * A fault in a subgraph is an error if its owner has no way round it. Otherwise the model may still
 * run, and it is a warning. Either is reported at the innermost node. */
#include "base/memory.h"
#include "ops/control/subgraph.h"
#include "ops/core/typing.h"
#include "passes/check/parts.h"
#include "passes/dead_ends.h"
#include "shape/symbols.h"

/* Where the walk is. */
typedef struct scope {
    const pl_graph *graph;
    const char *when;       /* What chooses this graph and those around it; "" if nothing does. */
    const pl_graph *spoilt; /* The subgraph that a fault here keeps from running; NULL for all. */
    bool can_run;
} scope;

const pl_branch *pl_reached_branch(const pl_graph *graph) {
    const pl_branch *branch = pl_branch_find(graph->model->symbols, graph);
    return branch && branch->is_reachable && !pl_is_dead_end(graph) ? branch : NULL;
}

const char *pl_graph_attribute(const pl_graph *graph) {
    for (int i = 0; i < graph->owner->attr_count; i++) {
        const pl_attr *attr = &graph->owner->attrs[i];
        for (int j = 0; j < pl_attr_graph_count(attr); j++)
            if (attr->graphs[j] == graph) return attr->name;
    }
    return "";
}

/* Whether a node has subgraphs that the file has too, as opposed to an expansion's. */
static bool has_own_subgraphs(const pl_node *node) {
    return pl_node_subgraph(node, 0) && pl_node_subgraph(pl_as_loaded(node), 0);
}

/* "the then_branch of node 'y' (If)" */
static pl_label graph_label(const pl_graph *graph) {
    pl_label label = {""};
    pl_label_printf(&label, "the %s of %s", pl_graph_attribute(graph),
                    pl_node_label(graph->owner).text);
    return label;
}

static plait_status report_fault(pl_env *env, pl_report *report, const scope *here,
                                 const pl_node *node) {
    pl_label lead = {""}, tail = {""};
    if (here->spoilt)
        pl_label_printf(&lead, "%.180s can never run; ", graph_label(here->spoilt).text);
    if (here->graph->owner && here->graph != here->spoilt)
        pl_label_printf(&tail, "; the node is in %s", graph_label(here->graph).text);
    return pl_report_fault(env, report, here->spoilt ? &report->warnings : &report->errors, node,
                           lead.text, tail.text);
}

static plait_status warn_of_refuted(pl_env *env, pl_report *report, const pl_graph *graph,
                                    const pl_branch *branch, int condition) {
    pl_text words = {.env = env};
    const char *node = pl_branch_print(&words, branch, condition);
    pl_finding *warning =
        pl_add_finding(env, report, &report->warnings, node,
                       "%s can never run; it needs %s, which the rest of the model rules out",
                       graph_label(graph).text, words.data ? words.data : "");
    const char *outer = pl_enclosing_name(graph->owner);
    if (warning) warning->within = outer ? outer : pl_node_name(graph->owner);
    pl_free(words.data);
    return pl_status(env);
}

static plait_status list_subgraph(pl_env *env, pl_report *report, const scope *here) {
    PL_TRY(pl_arena_grow(env, &report->arena, &report->subgraphs, (size_t)report->subgraph_count,
                         sizeof(pl_reached_graph)));
    report->subgraphs[report->subgraph_count++] =
        (pl_reached_graph){here->graph, pl_graph_attribute(here->graph), here->when};
    return PLAIT_OK;
}

static void simplify_types(pl_algebra *algebra, const pl_graph *graph) {
    for (int i = 0; i < graph->input_count; i++)
        pl_simplify_edge(algebra, graph->inputs[i]);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) pl_simplify_edge(algebra, node->outputs[i]);
}

static plait_status walk_graph(pl_env *env, pl_report *report, const scope *here);

static plait_status walk_entered(pl_env *env, pl_report *report, scope *here,
                                 const pl_branch *branch, pl_branch_entry entry) {
    bool is_faulty = pl_graph_fault(here->graph) != NULL;
    if (!entry.is_taken && !is_faulty) return PLAIT_OK;
    if (entry.refuted >= 0 && here->can_run && !is_faulty)
        PL_TRY(warn_of_refuted(env, report, here->graph, branch, entry.refuted));
    here->can_run &= !is_faulty && entry.refuted < 0;
    PL_TRY(list_subgraph(env, report, here));
    if (here->can_run) {
        pl_conditions_untangle(&(pl_algebra){env, report->typed->symbols}, entry.first_condition);
        PL_TRY(pl_list_conditions(env, report, entry.first_condition, here->when,
                                  &report->requirements_if));
        PL_TRY(pl_check_ranges(env, report, entry.first_condition, here->when));
    }
    PL_TRY(walk_graph(env, report, here));
    simplify_types(&(pl_algebra){env, report->typed->symbols}, here->graph);
    return pl_status(env);
}

static plait_status walk_subgraph(pl_env *env, pl_report *report, const scope *outer,
                                  const pl_graph *graph) {
    const pl_branch *branch = pl_reached_branch(graph);
    if (!branch) return PLAIT_OK;
    pl_label choice = pl_choice_label(graph, branch);
    const char *joint = *outer->when && *choice.text ? " and " : "";
    scope here = {graph,
                  pl_arena_printf(env, &report->arena, "%s%s%s", outer->when, joint, choice.text),
                  graph->owner->fault ? outer->spoilt : graph, outer->can_run};
    if (!here.when) return pl_status(env);
    pl_algebra algebra = {env, report->typed->symbols};
    pl_branch_entry entry = pl_branch_enter(&algebra, branch);
    walk_entered(env, report, &here, branch, entry);
    pl_conditions_rewind(algebra.symbols, entry.first_condition);
    return pl_status(env);
}

static plait_status walk_graph(pl_env *env, pl_report *report, const scope *here) {
    for (const pl_node *node = here->graph->first; node; node = node->next) {
        bool descends = has_own_subgraphs(node);
        const pl_node *inner = descends && node->fault ? pl_inner_fault(node) : NULL;
        if (node->fault && (!inner || pl_is_dead_end(inner->graph)))
            PL_TRY(report_fault(env, report, here, node));
        for (int i = 0; descends && pl_node_subgraph(node, i); i++)
            PL_TRY(walk_subgraph(env, report, here, pl_node_subgraph(node, i)));
    }
    return pl_poll(env);
}

plait_status pl_report_graphs(pl_env *env, pl_report *report) {
    PL_TRY(pl_list_conditions(env, report, 0, NULL, &report->requirements));
    PL_TRY(pl_check_ranges(env, report, 0, NULL));
    return walk_graph(env, report, &(scope){report->typed->graph, "", NULL, true});
}
