#include "ir/edit.h"
#include "passes/clean.h"

static bool is_unused(const pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses) return false;
    return true;
}

/* Backwards, so that a node is reached after all its users, those in subgraphs included. */
static void remove_dead_in(pl_graph *graph) {
    for (pl_node *node = graph->last; node; node = node->previous) {
        if (is_unused(node)) {
            pl_node_remove(node);
            continue;
        }
        pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            remove_dead_in(inner);
    }
    pl_graph_prune_initializers(graph);
}

plait_status pl_remove_dead(pl_env *env, pl_model *model) {
    remove_dead_in(model->graph);
    return pl_status(env);
}

plait_status pl_clean(pl_env *env, pl_model *model, size_t growth_limit) {
    PL_TRY(pl_remove_dead(env, model));
    PL_TRY(pl_remove_identities(env, model));
    PL_TRY(pl_fold_constants(env, model, growth_limit));
    PL_TRY(pl_remove_identities(env, model));
    PL_TRY(pl_merge_duplicates(env, model));
    return pl_remove_dead(env, model);
}
