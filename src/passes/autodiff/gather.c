#include "passes/autodiff/gather.h"

#include "ir/edit.h"
#include "passes/analyse.h"

enum { FIRST_IR_WITH_CONSTANTS = 4 };

static bool may_be_weight(const pl_tensor *tensor) {
    return tensor && tensor->rank > 0 && pl_dtype_is_float(tensor->dtype);
}

static plait_status settle_old_defaults(pl_env *env, pl_model *model) {
    const pl_graph *graph = model->graph;
    if (model->info.ir_version >= FIRST_IR_WITH_CONSTANTS) return PLAIT_OK;
    model->info.ir_version = FIRST_IR_WITH_CONSTANTS;
    for (int i = 0; i < graph->input_count;) {
        if (graph->inputs[i]->initializer)
            PL_TRY(pl_graph_demote_input(env, graph->inputs[i]));
        else
            i++;
    }
    return PLAIT_OK;
}

/* Has an initializer of the main graph stand for `edge`, unless its name means another there. */
static bool hoist(pl_env *env, pl_edge *edge, const pl_tensor *tensor) {
    pl_model *model = edge->graph->model;
    if (!may_be_weight(tensor) || !*edge->name ||
        (edge->graph != model->graph && pl_find_edge(model, edge->name)))
        return false;
    pl_edge *hoisted = pl_graph_add_initializer(env, model->graph, edge->name, tensor);
    if (hoisted) pl_edge_replace(edge, hoisted);
    return hoisted != NULL;
}

static plait_status hoist_initializers(void *env, pl_graph *graph) {
    if (!graph->owner) return PLAIT_OK;
    for (int i = 0; i < graph->initializer_count; i++)
        hoist(env, graph->initializers[i], graph->initializers[i]->initializer);
    pl_graph_prune_initializers(graph);
    return pl_status(env);
}

static plait_status hoist_constants(void *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        if (pl_node_is(node, "Constant") && node->output_count == 1 && node->outputs[0] &&
            hoist(env, node->outputs[0], pl_attr_tensor(node, "value")))
            pl_node_remove(node);
    return pl_status(env);
}

static bool has_float_tensor(pl_edge *const *edges, int count) {
    for (int i = 0; i < count; i++)
        if (may_be_weight(edges[i]->initializer)) return true;
    return false;
}

plait_status pl_gather_initializers(pl_env *env, pl_model *model, bool wants_weights) {
    pl_graph *graph = model->graph;
    PL_TRY(settle_old_defaults(env, model));
    PL_TRY(pl_visit_graphs(graph, hoist_initializers, env));
    if (!wants_weights || has_float_tensor(graph->initializers, graph->initializer_count) ||
        has_float_tensor(graph->inputs, graph->input_count))
        return PLAIT_OK;
    return pl_visit_graphs(graph, hoist_constants, env);
}
