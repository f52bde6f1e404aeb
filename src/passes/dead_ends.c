#include "passes/dead_ends.h"

#include "ir/edit.h"
#include "ops/control/subgraph.h"
#include "ops/core/axes.h"
#include "ops/core/typing.h"
#include "shape/symbols.h"

/* Each try analyses the model again, up to three times. */
enum { MOST_TRIED_CHOICES = 8 };

/* Every analysis of a model gives the nodes of the file the same ids. */
struct pl_dead_end {
    int node_id, subgraph;
    pl_label culprit; /* The name of the node that fails after it. */
};

static pl_node *find_node(const pl_graph *graph, int id) {
    for (pl_node *node = graph->first; node; node = node->next) {
        pl_node *found = node->id == id ? node : NULL;
        for (int i = 0; !found && pl_node_subgraph(node, i); i++)
            found = find_node(pl_node_subgraph(node, i), id);
        if (found) return found;
    }
    return NULL;
}

/* Barring */

static void infer_barrier(pl_infer *c) {
    pl_infer_fail(c, "it cannot take what this branch gives");
}

static plait_status run_barrier(pl_run *c) {
    return pl_run_fail(c, "it cannot take what this branch gives");
}

static const pl_op barrier = {"", .flags = PL_OP_MAKES_OUTPUTS, .infer = infer_barrier,
                              .run = run_barrier, .axes = &pl_axes_lost};

bool pl_is_dead_end(const pl_graph *graph) {
    return graph->first && graph->first->op == &barrier;
}

plait_status pl_bar_dead_ends(pl_env *env, pl_model *model, const pl_analysis_options *options) {
    for (int i = 0; i < options->dead_end_count; i++) {
        const struct pl_dead_end *end = &options->dead_ends[i];
        pl_graph *graph = pl_node_subgraph(find_node(model->graph, end->node_id), end->subgraph);
        const char *name = pl_arena_string(env, &model->arena, end->culprit.text);
        pl_node *node = name ? pl_node_create(env, graph, graph->first, "", "", 0) : NULL;
        if (!node) return pl_status(env);
        node->name = name;
        node->op = &barrier;
    }
    return PLAIT_OK;
}

/* Searching */

typedef struct search {
    pl_env *env;
    const pl_model *source;
    pl_analysis_options options;
    struct pl_dead_end ends[MOST_TRIED_CHOICES];
    int tried[MOST_TRIED_CHOICES], tried_count; /* The ids of nodes. */
} search;

static bool is_open(const pl_graph *graph) {
    const pl_branch *branch = pl_branch_find(graph->model->symbols, graph);
    return branch && branch->is_reachable && pl_dim_is_static(branch->predicate) &&
           !pl_graph_fault(graph);
}

/* Whether sizes choose between a node's two branches, and a result's rank with them. */
static bool chooses_a_rank(const pl_node *node) {
    const pl_graph *a = pl_node_subgraph(node, 0), *b = pl_node_subgraph(node, 1);
    if (!b || node->origin || node->fault || !is_open(a) || !is_open(b)) return false;
    for (int i = 0; i < node->output_count; i++) {
        const pl_type *x = &pl_graph_output(a, i)->type, *y = &pl_graph_output(b, i)->type;
        if (pl_type_is_ranked(x) && pl_type_is_ranked(y) && x->rank != y->rank) return true;
    }
    return false;
}

static bool was_tried(const search *s, const pl_node *node) {
    for (int i = 0; i < s->tried_count; i++)
        if (s->tried[i] == node->id) return true;
    return false;
}

static const pl_node *find_choice(const search *s, const pl_graph *graph) {
    if (pl_graph_fault(graph)) return NULL;
    for (const pl_node *node = graph->first; node; node = node->next) {
        const pl_node *found = NULL;
        for (int i = 0; !found && pl_node_subgraph(node, i); i++) {
            const pl_graph *inner = pl_node_subgraph(node, i);
            const pl_branch *branch = pl_branch_find(graph->model->symbols, inner);
            if (branch && branch->is_reachable) found = find_choice(s, inner);
        }
        if (found || (chooses_a_rank(node) && !was_tried(s, node))) return found ? found : node;
    }
    return NULL;
}

/* Analyses the model with one more branch barred. Returns that analysis if the graph around the
 * branch can still run. Otherwise it names the node that fails in `end`. */
static pl_model *analyse_without(search *s, int subgraph) {
    struct pl_dead_end *end = &s->ends[s->options.dead_end_count];
    pl_analysis_options options = s->options;
    pl_model *typed;
    end->subgraph = subgraph;
    options.dead_end_count++;
    if (pl_analyse(s->env, s->source, &options, &typed)) return NULL;
    const pl_node *choice = find_node(typed->graph, end->node_id);
    const pl_node *fault = choice ? pl_graph_fault(choice->graph) : NULL;
    if (!fault) return typed;
    while (pl_inner_fault(fault))
        fault = pl_inner_fault(fault);
    end->culprit = (pl_label){""};
    pl_label_printf(&end->culprit, "%s", pl_node_name(fault));
    pl_model_release(typed);
    return NULL;
}

/* The analysis without the one branch of a node that is a dead end; NULL if both or neither are. */
static pl_model *try_choice(search *s, int node_id) {
    s->ends[s->options.dead_end_count] = (struct pl_dead_end){node_id};
    pl_model *typed = analyse_without(s, 0);
    if (!typed) return pl_failed(s->env) ? NULL : analyse_without(s, 1);
    pl_model_release(typed);
    typed = analyse_without(s, 1);
    if (!typed) return pl_failed(s->env) ? NULL : analyse_without(s, 0);
    pl_model_release(typed);
    return NULL;
}

plait_status pl_analyse_past_dead_ends(pl_env *env, const pl_model *model,
                                       const pl_analysis_options *options, pl_model **out_typed) {
    PL_TRY(pl_analyse(env, model, options, out_typed));
    search s = {env, model, *options};
    s.options.dead_ends = s.ends;
    while (s.tried_count < MOST_TRIED_CHOICES && !pl_failed(env)) {
        const pl_node *choice = find_choice(&s, (*out_typed)->graph);
        if (!choice) break;
        s.tried[s.tried_count++] = choice->id;
        pl_model *better = try_choice(&s, choice->id);
        if (!better) continue;
        s.options.dead_end_count++;
        pl_model_release(*out_typed);
        *out_typed = better;
    }
    if (pl_error_recover(env) == PLAIT_OK) return PLAIT_OK;
    pl_model_release(*out_typed);
    *out_typed = NULL;
    return pl_status(env);
}
