#include "ir/ir.h"

#include "base/map.h"
#include "base/memory.h"

#include <string.h>

bool pl_node_is(const pl_node *node, const char *op_type) {
    return node && !node->is_opaque && !*node->domain && strcmp(node->op_type, op_type) == 0;
}

pl_node *pl_sole_user(const pl_edge *edge) {
    const pl_use *use = edge->uses;
    if (!use || use->next || use->node->graph != edge->graph) return NULL;
    return use->node == edge->graph->results ? NULL : use->node;
}

bool pl_graph_contains(const pl_graph *outer, const pl_graph *inner) {
    while (inner && inner != outer)
        inner = inner->owner ? inner->owner->graph : NULL;
    return inner != NULL;
}

int pl_model_opset(const pl_model *model, const char *domain) {
    for (int i = 0; i < model->opset_count; i++)
        if (strcmp(model->opsets[i].domain, domain) == 0) return model->opsets[i].version;
    return 0;
}

plait_status pl_visit_graphs(pl_graph *graph, plait_status (*visit)(void *user, pl_graph *graph),
                             void *user) {
    for (pl_node *node = graph->first; node; node = node->next) {
        pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            PL_TRY(pl_visit_graphs(inner, visit, user));
    }
    return visit(user, graph);
}

typedef struct capture_search {
    pl_env *env;
    const pl_graph *root; /* The subgraph being searched. */
    pl_map seen;
    pl_edges found;
    size_t capacity;
} capture_search;

static plait_status note_captures(capture_search *search, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        pl_edge *edge = pl_input(node, i);
        if (!edge || pl_graph_contains(search->root, edge->graph) ||
            pl_map_find(&search->seen, &edge->id, sizeof edge->id))
            continue;
        PL_TRY(pl_map_store(search->env, &search->seen, &edge->id, sizeof edge->id, edge));
        PL_TRY(pl_reserve(search->env, &search->found.items, &search->capacity,
                          (size_t)search->found.count + 1, sizeof(pl_edge *)));
        search->found.items[search->found.count++] = edge;
    }
    return PLAIT_OK;
}

static plait_status search_graph(void *user, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next)
        PL_TRY(note_captures(user, node));
    return note_captures(user, graph->results);
}

plait_status pl_node_captures(pl_env *env, const pl_node *node, pl_edges *out_captures) {
    capture_search search = {.env = env};
    plait_status status = PLAIT_OK;
    pl_graph *inner;
    for (int i = 0; status == PLAIT_OK && (inner = pl_node_subgraph(node, i)); i++) {
        search.root = inner;
        status = pl_visit_graphs(inner, search_graph, &search);
    }
    pl_map_free(&search.seen);
    if (status != PLAIT_OK) pl_free(search.found.items);
    *out_captures = status == PLAIT_OK ? search.found : (pl_edges){0};
    return status;
}

const char *pl_node_name(const pl_node *node) {
    if (node->origin) node = node->origin;
    for (int i = 0; !*node->name && i < node->output_count; i++)
        if (node->outputs[i] && *node->outputs[i]->name) return node->outputs[i]->name;
    return node->name;
}

pl_label pl_node_label(const pl_node *node) {
    pl_label label = {""};
    pl_label_printf(&label, "node '%.150s' (%s)", pl_node_name(node), pl_as_loaded(node)->op_type);
    return label;
}
