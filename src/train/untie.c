#include "train/untie.h"

#include "ir/edit.h"
#include "passes/analyse.h"
#include "passes/autodiff/weights.h"

#include <string.h>

static bool is_float_constant(const pl_edge *edge) {
    return edge && edge->initializer && pl_dtype_is_float(edge->initializer->dtype);
}

static bool is_graph_output(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node == edge->graph->results) return true;
    return false;
}

/* The TorchScript exporter leaves an Identity, whose output has the lost parameter's name. */
static plait_status restore_aliases(pl_env *env, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next) {
        pl_edge *alias = pl_output(node, 0);
        if (!pl_node_is(node, "Identity") || strncmp(node->name, "Identity_", 9) != 0 || !alias ||
            !is_float_constant(pl_input(node, 0)) || is_graph_output(alias))
            continue;
        pl_edge *own =
            pl_graph_add_initializer(env, graph, alias->name, pl_input(node, 0)->initializer);
        if (!own) return pl_status(env);
        pl_edge_replace(alias, own);
        pl_node_remove(node);
    }
    return PLAIT_OK;
}

static plait_status give_own_copy(pl_env *env, pl_use *use, const char *ending) {
    const pl_edge *shared = use->edge;
    pl_model *model = shared->graph->model;
    const char *name;
    int number = 1;
    do
        name = pl_arena_printf(env, &model->arena, "%s.%d%s", shared->name, number++, ending);
    while (name && pl_find_edge(model, name));
    pl_edge *own =
        name ? pl_graph_add_initializer(env, shared->graph, name, shared->initializer) : NULL;
    if (!own) return pl_status(env);
    return pl_node_set_input(env, use->node, (int)(use - use->node->inputs), own);
}

static bool is_statistic(const pl_use *use) {
    return pl_node_is(use->node, "BatchNormalization") && pl_use_is_setting(use);
}

static plait_status split_off_statistics(pl_env *env, pl_edge *edge) {
    bool has_other_use = false;
    for (const pl_use *use = edge->uses; use; use = use->next)
        has_other_use |= !is_statistic(use);
    for (pl_use *use = edge->uses, *next; has_other_use && use; use = next) {
        next = use->next;
        if (is_statistic(use)) PL_TRY(give_own_copy(env, use, ".statistic"));
    }
    return PLAIT_OK;
}

/* PyTorch's newer exporter merges equal parameters and leaves no trace of that. But only a
 * parameter that starts as all zeros or all ones is likely to equal another. */
static plait_status split_fresh_parameter(pl_env *env, pl_edge *edge) {
    while (edge->uses && edge->uses->next && pl_looks_untrained(edge))
        PL_TRY(give_own_copy(env, edge->uses, ""));
    return PLAIT_OK;
}

plait_status pl_untie_initializers(pl_env *env, pl_model *model) {
    pl_graph *graph = model->graph;
    bool from_pytorch = strcmp(model->info.producer_name, "pytorch") == 0;
    bool from_dynamo = from_pytorch && graph->first && strncmp(graph->first->name, "node_", 5) == 0;
    if (from_pytorch) PL_TRY(restore_aliases(env, graph));
    for (int i = 0, count = graph->initializer_count; i < count; i++) {
        pl_edge *edge = graph->initializers[i];
        if (!is_float_constant(edge)) continue;
        PL_TRY(split_off_statistics(env, edge));
        if (from_dynamo) PL_TRY(split_fresh_parameter(env, edge));
    }
    return PLAIT_OK;
}
