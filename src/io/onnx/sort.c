/* Ordering a graph's nodes by a depth-first search, which keeps what is in order already. */
#include "base/memory.h"
#include "io/onnx/reader.h"

typedef struct visit {
    pl_node *node;
    enum { WAITING, OPEN, PLACED } state;
    struct visit *caller; /* The open node that needs this one. */
    pl_edges captures;
    int next; /* Among the inputs, and then the captures. */
} visit;

static plait_status open_visit(pl_env *env, visit *v, visit *caller) {
    v->state = OPEN;
    v->caller = caller;
    return pl_node_captures(env, v->node, &v->captures);
}

/* The next value of the node's own graph that it needs from a node, or NULL. */
static const pl_edge *next_need(visit *v) {
    const pl_node *node = v->node;
    while (v->next < node->input_count + v->captures.count) {
        int at = v->next++;
        const pl_edge *edge =
            at < node->input_count ? pl_input(node, at) : v->captures.items[at - node->input_count];
        if (edge && edge->producer && edge->graph == node->graph) return edge;
    }
    return NULL;
}

/* Moves the node of `root` to the end of the graph, after all that it needs. */
static plait_status place(pl_env *env, visit *visits, visit *root) {
    PL_TRY(open_visit(env, root, NULL));
    for (visit *v = root; v;) {
        const pl_edge *needed = next_need(v);
        if (!needed) {
            pl_node_move(v->node, NULL);
            v->state = PLACED;
            v = v->caller;
            continue;
        }
        visit *producer = &visits[needed->producer->id - visits[0].node->id];
        if (producer->state == OPEN)
            return pl_fail(env, PLAIT_INVALID_MODEL,
                           "the graph has a cycle: '%s' depends on itself", needed->name);
        if (producer->state == PLACED) continue;
        PL_TRY(open_visit(env, producer, v));
        v = producer;
    }
    return PLAIT_OK;
}

plait_status pl_sort_nodes(pl_env *env, pl_graph *graph) {
    int first_id = graph->first->id, count = graph->last->id - first_id + 1;
    visit *visits = pl_alloc_zeroed(env, (size_t)count, sizeof *visits);
    if (!visits) return pl_status(env);
    for (pl_node *node = graph->first; node; node = node->next)
        visits[node->id - first_id].node = node;
    for (int i = 0; i < count && !pl_failed(env); i++)
        if (visits[i].state == WAITING) place(env, visits, &visits[i]);
    for (int i = 0; i < count; i++)
        pl_free(visits[i].captures.items);
    pl_free(visits);
    return pl_status(env);
}
