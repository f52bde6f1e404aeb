#include "ops/control/gradient/replay.h"

#include "ir/clone.h"
#include "ops/core/typing.h"
#include "shape/symbols.h"

pl_edge **pl_new_values(pl_builder *b, int count) {
    if (pl_failed(b->env)) return NULL;
    return pl_arena_alloc(b->env, &b->graph->model->arena, (size_t)count + 1, sizeof(pl_edge *));
}

void pl_append_value(pl_builder *b, pl_edges *list, pl_edge *edge) {
    if (!pl_failed(b->env) && pl_arena_grow(b->env, &b->graph->model->arena, &list->items,
                                            (size_t)list->count, sizeof(pl_edge *)) == PLAIT_OK)
        list->items[list->count++] = edge;
}

bool pl_replay_begin(pl_replay *r, pl_vjp *c, const char *name) {
    *r = (pl_replay){c, pl_attr_graph(c->node, name), pl_begin_subgraph(c->b, "backward")};
    r->result_grads = pl_new_values(c->b, pl_graph_output_count(r->forward));
    r->parameter_grads = pl_new_values(c->b, r->forward->input_count + c->captures.count);
    if (pl_failed(c->b->env)) return false;
    r->capture_grads = r->parameter_grads + r->forward->input_count;
    return true;
}

static bool is_active(const pl_replay *r, const pl_edge *edge) {
    return edge && r->c->subgraphs->is_active(r->c->subgraphs, edge);
}

bool pl_replay_carries(const pl_replay *r, int output, int parameter) {
    return is_active(r, pl_output(r->c->node, output)) ||
           is_active(r, r->forward->inputs[parameter]);
}

pl_edge *pl_replay_output_grad(const pl_replay *r, int index) {
    return index < r->c->node->output_count ? r->c->out_grad[index] : NULL;
}

/* Pulling back */

static void reuse_random_values(const pl_replay *r, const pl_cloner *cloner) {
    for (const pl_node *node = r->forward->first; node; node = node->next)
        for (int i = 0; pl_node_draws(node) && i < node->output_count; i++)
            if (node->outputs[i])
                pl_edge_replace(pl_cloner_find(cloner, node->outputs[i]), node->outputs[i]);
}

static void differentiate_copy(pl_replay *r, const pl_cloner *cloner, int first_node) {
    const pl_graph *forward = r->forward;
    int result_count = pl_graph_output_count(forward);
    int source_count = forward->input_count + r->c->captures.count;
    pl_edge **of = pl_new_values(&r->b, result_count), **wrt = pl_new_values(&r->b, source_count);
    if (!of || !wrt) return;
    for (int i = 0; i < result_count; i++) {
        if (!r->result_grads[i]) continue;
        of[i] = pl_cloner_find(cloner, pl_graph_output(forward, i));
        /* A value of its own can take the shape that the result has on this path. */
        r->result_grads[i] = pl_emit1(&r->b, "Identity", r->result_grads[i]);
    }
    for (int i = 0; i < source_count; i++) {
        int capture = i - forward->input_count;
        pl_edge *source = capture < 0 ? forward->inputs[i] : r->c->captures.items[capture];
        if (is_active(r, source)) wrt[i] = source;
    }
    r->c->subgraphs->pull_back(&r->b, first_node, (pl_edges){of, result_count}, r->result_grads,
                               (pl_edges){wrt, source_count}, r->parameter_grads);
}

void pl_replay_pull_back(pl_replay *r) {
    pl_env *env = r->b.env;
    if (pl_failed(env) || pl_graph_fault(r->forward)) return;
    pl_model *model = r->forward->model;
    int first_node = model->node_count, conditions = pl_condition_count(model->symbols);
    pl_cloner cloner = {.env = env};
    if (pl_clone_body(&cloner, r->forward, r->b.graph, NULL) == PLAIT_OK)
        differentiate_copy(r, &cloner, first_node);
    if (!pl_failed(env)) reuse_random_values(r, &cloner);
    pl_cloner_free(&cloner);
    /* What the new nodes demand need hold only if they run. Their owner will infer them again. */
    pl_conditions_rewind(model->symbols, conditions);
}

/* Finishing */

static plait_status refuse_random_nodes(void *user, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next)
        if (pl_node_draws(node))
            return pl_fail(user, PLAIT_UNSUPPORTED,
                           "the gradient needs the values that %s draws at random inside it",
                           pl_node_label(node).text);
    return PLAIT_OK;
}

static pl_use *next_backward_use(const pl_replay *r, pl_use *use) {
    while (use && !pl_graph_contains(r->b.graph, use->node->graph))
        use = use->next;
    return use;
}

static void append_if_read(pl_replay *r, pl_edges *list, pl_edge *edge) {
    if (edge && next_backward_use(r, edge->uses)) pl_append_value(&r->b, list, edge);
}

pl_edges pl_replay_finish(pl_replay *r) {
    pl_edges read = {0};
    if (pl_failed(r->b.env)) return read;
    pl_graph_remove_dead(r->b.graph);
    pl_visit_graphs(r->b.graph, refuse_random_nodes, r->b.env);
    for (int i = 0; i < r->forward->input_count; i++)
        append_if_read(r, &read, r->forward->inputs[i]);
    for (const pl_node *node = r->forward->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            append_if_read(r, &read, node->outputs[i]);
    return read;
}

void pl_replay_substitute(pl_replay *r, pl_edge *edge, pl_edge *saved) {
    pl_use *next = pl_failed(r->b.env) ? NULL : next_backward_use(r, edge->uses);
    while (next) {
        pl_use *use = next;
        next = next_backward_use(r, use->next);
        pl_node_set_input(r->b.env, use->node, (int)(use - use->node->inputs), saved);
    }
}

pl_edge **pl_replay_replace_node(pl_replay *r, pl_edges in, pl_attrs attrs, int out_count,
                                 int gap_at, int gap) {
    pl_node *old = r->forward->owner;
    pl_builder b = pl_builder_before(r->b.env, old);
    pl_edge **out = pl_new_values(&b, out_count);
    if (out) pl_emit_node(&b, old->op_type, in, attrs, out_count, out);
    if (pl_failed(b.env)) return NULL;
    r->forward->owner->name = old->name;
    for (int i = 0; i < old->output_count; i++) {
        pl_edge **slot = &out[i < gap_at ? i : i + gap], *kept = old->outputs[i];
        if (!kept) continue;
        pl_edge_swap_producers(kept, *slot);
        old->outputs[i]->name = kept->name; /* For messages about the old node. */
        *slot = kept;
    }
    pl_node_remove(old);
    return out;
}
