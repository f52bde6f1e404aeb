/* The IR's own invariants. A failure here is a fault in a pass, not in the model. */
#include "passes/verify.h"

#include "base/memory.h"

typedef struct verifier {
    pl_env *env;
    bool *defined; /* By value id: whether the walk has passed its definition. */
} verifier;

static plait_status broken(verifier *v, const pl_node *node, const char *what) {
    return pl_fail(v->env, PLAIT_INTERNAL_ERROR, "broken graph: %s: %s", pl_node_label(node).text,
                   what);
}

static bool is_linked(const pl_use *use) {
    return (use->previous ? use->previous->next : use->edge->uses) == use &&
           (!use->next || use->next->previous == use);
}

static plait_status verify_inputs(verifier *v, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const pl_use *use = &node->inputs[i];
        if (!use->edge && node == node->graph->results)
            return broken(v, node, "an output of the graph is missing");
        if (!use->edge) continue;
        if (use->node != node || !is_linked(use)) return broken(v, node, "a use is not linked");
        if (!pl_graph_contains(use->edge->graph, node->graph))
            return broken(v, node, "an input is out of scope");
        if (!v->defined[use->edge->id]) return broken(v, node, "an input is not defined before it");
    }
    return PLAIT_OK;
}

static plait_status define(verifier *v, const pl_node *place, const pl_edge *edge,
                           const pl_node *producer, int index) {
    if (edge->graph != place->graph || edge->producer != producer || edge->index != index)
        return broken(v, place, "a value does not point back at its definition");
    if (v->defined[edge->id]) return broken(v, place, "a value is defined twice");
    v->defined[edge->id] = true;
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (!use->node->graph) return broken(v, use->node, "it is removed, but is still a user");
    const pl_tensor *constant = pl_constant(edge);
    if (edge->uses && constant && !constant->data && pl_tensor_count(constant) > 0)
        return broken(v, edge->uses->node, "it uses a constant that has been released");
    return PLAIT_OK;
}

static plait_status verify_graph(verifier *v, const pl_graph *graph, int depth);

static plait_status verify_node(verifier *v, const pl_node *node, int depth) {
    PL_TRY(verify_inputs(v, node));
    const pl_graph *inner;
    for (int i = 0; (inner = pl_node_subgraph(node, i)); i++) {
        if (inner->owner != node) return broken(v, node, "a subgraph has another owner");
        PL_TRY(verify_graph(v, inner, depth + 1));
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) PL_TRY(define(v, node, node->outputs[i], node, i));
    return PLAIT_OK;
}

static plait_status verify_graph(verifier *v, const pl_graph *graph, int depth) {
    if (depth > PL_MAX_NESTING) return broken(v, graph->owner, "graphs are nested too deep");
    for (int i = 0; i < graph->input_count; i++)
        PL_TRY(define(v, graph->results, graph->inputs[i], NULL, i));
    for (int i = 0; i < graph->initializer_count; i++)
        PL_TRY(define(v, graph->results, graph->initializers[i], NULL, -1));
    const pl_node *previous = NULL;
    for (const pl_node *node = graph->first; node; previous = node, node = node->next) {
        if (node->graph != graph || node->previous != previous ||
            (!node->next && graph->last != node))
            return broken(v, node, "it is not linked into its graph");
        PL_TRY(verify_node(v, node, depth));
    }
    return verify_inputs(v, graph->results);
}

plait_status pl_verify_structure(pl_env *env, const pl_model *model) {
    verifier v = {env, pl_alloc_zeroed(env, (size_t)model->edge_count, sizeof(bool))};
    if (v.defined) verify_graph(&v, model->graph, 0);
    for (int i = 0; i < model->function_count && !pl_failed(env); i++)
        verify_graph(&v, model->functions[i].body, 0);
    pl_free(v.defined);
    return pl_status(env);
}
