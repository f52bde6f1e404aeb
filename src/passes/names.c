#include "passes/names.h"

#include "base/spelling.h"
#include "passes/analyse.h"

#include <string.h>

static void add(pl_env *env, pl_map *index, const char *name, pl_edge *edge) {
    if (*name && !pl_map_get(index, name)) pl_map_put(env, index, name, edge);
}

static void add_all(pl_env *env, pl_map *index, pl_edge *const *edges, int count) {
    for (int i = 0; i < count; i++)
        if (edges[i]) add(env, index, edges[i]->name, edges[i]);
}

plait_status pl_index_edges(pl_env *env, const pl_graph *graph, pl_map *index) {
    add_all(env, index, graph->inputs, graph->input_count);
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        add(env, index, graph->ports[i].name, pl_graph_output(graph, i));
    add_all(env, index, graph->initializers, graph->initializer_count);
    for (const pl_node *node = graph->first; node && !pl_failed(env); node = node->next)
        add_all(env, index, node->outputs, node->output_count);
    return pl_status(env);
}

static bool holds_value(const pl_node *node, const char *name) {
    const pl_graph *inner;
    for (int i = 0; (inner = pl_node_subgraph(node, i)); i++) {
        if (pl_graph_find_edge(inner, name)) return true;
        for (const pl_node *at = inner->first; at; at = at->next)
            if (holds_value(at, name)) return true;
    }
    return false;
}

plait_status pl_fail_on_unknown_value(pl_env *env, const pl_graph *graph, const char *name) {
    pl_guess guess = {.typed = name};
    for (const pl_node *node = graph->first; node; node = node->next) {
        const pl_edge *first = pl_output(node, 0);
        if (first && *name && strcmp(node->name, name) == 0)
            return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                           "'%s' is a node, not a value; its output is '%s'", name, first->name);
        if (holds_value(node, name))
            return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                           "the model has no value '%s' in its main graph; that lies inside %s",
                           name, pl_node_label(node).text);
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) pl_guess_consider(&guess, node->outputs[i]->name);
    }
    pl_fail(env, PLAIT_INVALID_ARGUMENT, "the model has no value '%s'", name);
    return pl_error_suggest(env, &guess);
}
