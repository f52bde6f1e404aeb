/* The Gradient operator. It names a value `y` as a function of the values `xs` and `zs`, and gives
 * the gradient for `xs` at the point that its inputs supply. */
#include "passes/autodiff.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/typing.h"
#include "ops/core/vjp.h"
#include "passes/analyse.h"
#include "passes/autodiff/activity.h"
#include "passes/autodiff/derive.h"

#include <string.h>

typedef struct expansion {
    pl_builder b;
    pl_node *node;
    pl_cloner cloner;
    pl_edge_set needed; /* What `y` is computed from, back to the named values. */
    pl_edge **xs;       /* The copies of the `xs`, and then their gradients. */
} expansion;

static bool is_gradient(const pl_node *node) {
    return strcmp(node->op_type, "Gradient") == 0 && strcmp(node->domain, PL_TRAINING_DOMAIN) == 0;
}

static pl_edge *find_named(pl_env *env, const pl_graph *graph, const char *name) {
    for (const pl_graph *scope = graph; scope; scope = scope->owner ? scope->owner->graph : NULL) {
        pl_edge *edge = pl_graph_find_edge(scope, name);
        if (edge) return edge;
    }
    pl_fail(env, PLAIT_INVALID_MODEL, "there is no value '%s'", name);
    return NULL;
}

static bool is_bound(const expansion *e, pl_edge *edge) {
    return pl_cloner_find(&e->cloner, edge) != edge;
}

/* Has a fresh value stand for each named one, so that they are independent of each other. */
static plait_status bind_arguments(expansion *e, pl_strings xs, pl_strings zs) {
    pl_env *env = e->b.env;
    for (int i = 0; i < e->node->input_count; i++) {
        const char *name = (i < xs.count ? xs.items[i] : zs.items[i - xs.count]).data;
        const pl_edge *named = find_named(env, e->node->graph, name);
        pl_edge *argument = pl_emit1(&e->b, "Identity", pl_input(e->node, i));
        PL_TRY(pl_status(env));
        PL_TRY(pl_cloner_bind(&e->cloner, named, argument));
        if (i < xs.count) e->xs[i] = argument;
    }
    return PLAIT_OK;
}

/* Returns false if `y` needs another Gradient, which must then be expanded first. */
static bool find_needed(expansion *e, pl_edge *y) {
    pl_env *env = e->b.env;
    pl_edge_set_add(env, &e->needed, y);
    for (int i = 0; i < e->needed.list.count && !pl_failed(env); i++) {
        const pl_node *node = e->needed.list.items[i]->producer;
        if (!node || is_bound(e, e->needed.list.items[i])) continue;
        if (is_gradient(node)) return false;
        pl_edges captures;
        pl_node_captures(env, node, &captures);
        for (int j = 0; j < captures.count; j++)
            pl_edge_set_add(env, &e->needed, captures.items[j]);
        for (int j = 0; j < node->input_count; j++)
            pl_edge_set_add(env, &e->needed, pl_input(node, j));
        pl_free(captures.items);
    }
    return true;
}

static plait_status copy_node(expansion *e, const pl_node *node) {
    pl_env *env = e->b.env;
    pl_edge **bound = pl_alloc(env, (size_t)node->output_count, sizeof(pl_edge *));
    if (!bound) return pl_status(env);
    for (int i = 0; i < node->output_count; i++)
        bound[i] = pl_cloner_find(&e->cloner, node->outputs[i]);
    pl_node *copy = pl_clone_node(&e->cloner, node, e->b.graph, e->node);
    for (int i = 0; copy && i < node->output_count; i++) {
        if (copy->outputs[i]) copy->outputs[i]->name = "";
        if (bound[i] != node->outputs[i]) pl_cloner_bind(&e->cloner, node->outputs[i], bound[i]);
    }
    pl_free(bound);
    PL_TRY(pl_status(env));
    copy->name = "";
    copy->origin = pl_as_loaded(node);
    PL_TRY(pl_type_node(env, copy));
    if (!copy->fault) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_MODEL, "%s: %s", pl_node_label(copy).text, copy->fault);
}

/* Copies the needed nodes of a graph, after those of the graphs around it. */
static plait_status copy_needed(expansion *e, const pl_graph *graph) {
    if (graph->owner) PL_TRY(copy_needed(e, graph->owner->graph));
    for (const pl_node *node = graph->first; node; node = node->next) {
        bool is_needed = false;
        for (int i = 0; i < node->output_count; i++)
            is_needed |=
                pl_edge_set_has(&e->needed, node->outputs[i]) && !is_bound(e, node->outputs[i]);
        if (is_needed) PL_TRY(copy_node(e, node));
    }
    return PLAIT_OK;
}

/* Leaves the node in place if it has to wait for another. */
static plait_status expand(expansion *e) {
    pl_env *env = e->b.env;
    pl_node *node = e->node;
    pl_strings xs = pl_attr_strings(node, "xs");
    int first_node = node->graph->model->node_count, count = (int)xs.count;
    pl_edge *y = find_named(env, node->graph, pl_attr_string(node, "y", ""));
    if (!y || !(e->xs = pl_alloc(env, 2 * (size_t)count, sizeof(pl_edge *)))) return pl_status(env);
    PL_TRY(bind_arguments(e, xs, pl_attr_strings(node, "zs")));
    if (!find_needed(e, y)) return pl_status(env);
    PL_TRY(copy_needed(e, node->graph));

    y = pl_cloner_find(&e->cloner, y);
    pl_edge *seed = pl_filled_like(&e->b, y, 1), **grads = e->xs + count;
    PL_TRY(pl_pull_back(&e->b, first_node, PL_EDGES(y), &seed, (pl_edges){e->xs, count}, grads));
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i]) continue;
        pl_edge *grad =
            pl_emit1(&e->b, "Identity", pl_gradient_or_zeros(&e->b, grads[i], e->xs[i]));
        PL_TRY(pl_status(env));
        pl_edge_swap_producers(node->outputs[i], grad);
    }
    pl_node_remove(node);
    return PLAIT_OK;
}

typedef struct attempt {
    pl_env *env;
    const pl_node *waiting;
    bool progressed;
} attempt;

static plait_status expand_in_graph(void *user, pl_graph *graph) {
    attempt *r = user;
    if (pl_graph_fault(graph)) return PLAIT_OK;
    for (pl_node *node = graph->first; node; node = node->next) {
        if (!is_gradient(node)) continue;
        expansion e = {pl_builder_before(r->env, node), node, {.env = r->env}};
        expand(&e);
        pl_cloner_free(&e.cloner);
        pl_edge_set_free(&e.needed);
        pl_free(e.xs);
        PL_TRY(pl_error_prefix(r->env, "%s", pl_node_label(node).text));
        if (node->graph) r->waiting = node;
        r->progressed |= !node->graph;
    }
    return PLAIT_OK;
}

plait_status pl_expand_gradient_operators(pl_env *env, pl_model *typed) {
    for (;;) {
        attempt r = {env};
        PL_TRY(pl_visit_graphs(typed->graph, expand_in_graph, &r));
        if (!r.waiting) return PLAIT_OK;
        if (!r.progressed)
            return pl_fail(env, PLAIT_INVALID_MODEL, "%s: it differentiates its own result",
                           pl_node_label(r.waiting).text);
    }
}
