/* Two searches over the same edges, one backwards and one forwards. A loop's back edges are among
 * them, so the fixed point for its carried values needs no iteration of its own. */
#include "passes/autodiff/activity.h"

#include "base/memory.h"
#include "ops/core/op.h"

bool pl_edge_set_has(const pl_edge_set *set, const pl_edge *edge) {
    return edge && pl_map_find(&set->members, &edge->id, sizeof edge->id);
}

void pl_edge_set_add(pl_env *env, pl_edge_set *set, pl_edge *edge) {
    if (!edge || pl_edge_set_has(set, edge) ||
        pl_reserve(env, &set->list.items, &set->capacity, (size_t)set->list.count + 1,
                   sizeof(pl_edge *)) ||
        pl_map_store(env, &set->members, &edge->id, sizeof edge->id, edge))
        return;
    set->list.items[set->list.count++] = edge;
}

void pl_edge_set_free(pl_edge_set *set) {
    pl_map_free(&set->members);
    pl_free(set->list.items);
    *set = (pl_edge_set){0};
}

bool pl_is_differentiable(const pl_type *type) {
    while (type->element && type->kind != PL_TYPE_MAP)
        type = type->element;
    return type->kind != PL_TYPE_MAP &&
           (type->dtype == PLAIT_UNDEFINED || pl_dtype_is_float(type->dtype));
}

/* How a node is wired to its subgraphs. Input i is their parameter i, and output i is their result
 * first_result + i. The first `carried` outputs feed the parameters from `first_carried` on. */
typedef struct wiring {
    int first_result, first_carried, carried;
} wiring;

static wiring wiring_of(const pl_node *node) {
    if (pl_node_is(node, "Loop")) return (wiring){1, 2, node->input_count - 2};
    if (pl_node_is(node, "Scan"))
        return (wiring){0, 0, node->input_count - (int)pl_attr_int(node, "num_scan_inputs", 0)};
    return (wiring){0};
}

static bool carries(wiring w, int output) {
    return output >= 0 && output < w.carried;
}

static pl_edge *parameter(const pl_graph *graph, int index) {
    return index < graph->input_count ? graph->inputs[index] : NULL;
}

static bool has_zero_gradient(const pl_node *node) {
    return node->op && node->op->flags & (PL_OP_ZERO_GRADIENT | PL_OP_READS_SHAPE);
}

/* Backwards */

/* Adds what may become output `index` of a node with subgraphs. */
static void add_sources_of_output(pl_env *env, pl_edge_set *useful, const pl_node *node,
                                  int index) {
    wiring w = wiring_of(node);
    const pl_graph *body;
    for (int i = 0; (body = pl_node_subgraph(node, i)); i++)
        pl_edge_set_add(env, useful, pl_input(body->results, w.first_result + index));
    if (carries(w, index)) pl_edge_set_add(env, useful, pl_input(node, w.first_carried + index));
}

static void add_sources_of_parameter(pl_env *env, pl_edge_set *useful, const pl_edge *edge) {
    const pl_node *owner = edge->graph->owner;
    wiring w = wiring_of(owner);
    if (carries(w, edge->index - w.first_carried))
        add_sources_of_output(env, useful, owner, edge->index - w.first_carried);
    else
        pl_edge_set_add(env, useful, pl_input(owner, edge->index));
}

/* Integers are followed too, since quantised ones stand for floats. A step from floats to integers
 * ends the path with a zero gradient, unless its operator is marked as having no gradient, which is
 * an error. */
static void add_operands(pl_env *env, pl_edge_set *useful, const pl_edge *edge) {
    const pl_node *node = edge->producer;
    if (has_zero_gradient(node)) return;
    bool reaches_floats = pl_is_differentiable(&edge->type) || !node->op || node->op->no_gradient;
    for (int i = 0; i < node->input_count; i++) {
        pl_edge *input = pl_input(node, i);
        if (input && (reaches_floats || !pl_is_differentiable(&input->type)))
            pl_edge_set_add(env, useful, input);
    }
}

plait_status pl_find_useful(pl_env *env, int first_node, pl_edges of, pl_edge_set *useful) {
    for (int i = 0; i < of.count; i++)
        pl_edge_set_add(env, useful, of.items[i]);
    for (int i = 0; i < useful->list.count && !pl_failed(env); i++) {
        const pl_edge *edge = useful->list.items[i];
        const pl_node *node = pl_edge_is_input(edge) ? edge->graph->owner : edge->producer;
        if (!node || node->id < first_node) continue;
        if (!edge->producer)
            add_sources_of_parameter(env, useful, edge);
        else if (pl_node_subgraph(node, 0))
            add_sources_of_output(env, useful, node, edge->index);
        else
            add_operands(env, useful, edge);
    }
    return pl_status(env);
}

/* Forwards */

typedef struct search {
    pl_env *env;
    pl_edge_set useful, *active;
} search;

static void activate(search *s, pl_edge *edge) {
    if (pl_edge_set_has(&s->useful, edge) && pl_is_differentiable(&edge->type))
        pl_edge_set_add(s->env, s->active, edge);
}

static void follow_result(search *s, const pl_graph *body, int index) {
    if (!body->owner) return;
    wiring w = wiring_of(body->owner);
    int output = index - w.first_result;
    if (output >= 0) activate(s, pl_output(body->owner, output));
    if (carries(w, output)) activate(s, parameter(body, w.first_carried + output));
}

static void follow_argument(search *s, const pl_node *node, int index) {
    wiring w = wiring_of(node);
    activate(s, parameter(pl_node_subgraph(node, 0), index));
    if (carries(w, index - w.first_carried)) activate(s, pl_output(node, index - w.first_carried));
}

/* Fails for a node without a gradient. For a QuantizeLinear it names the node that takes the
 * integers, which is the real obstacle. */
static void refuse(pl_env *env, const pl_node *node) {
    const pl_node *user = pl_output(node, 0) ? pl_sole_user(node->outputs[0]) : NULL;
    if (user && user->op && user->op->no_gradient) node = user;
    const char *reason = node->op ? node->op->no_gradient : NULL;
    pl_fail(env, PLAIT_UNSUPPORTED, "%s: %s has no gradient%s%s", pl_node_label(node).text,
            node->op_type, reason ? ": " : "", reason ? reason : "");
}

static void follow_operand(search *s, const pl_node *node) {
    const pl_op *op = node->op;
    if (has_zero_gradient(node)) return;
    for (int i = 0; i < node->output_count; i++) {
        pl_edge *output = node->outputs[i];
        if (!pl_edge_set_has(&s->useful, output)) continue;
        if (!op || op->no_gradient ||
            (!op->vjp && !op->expand && pl_is_differentiable(&output->type)))
            refuse(s->env, node);
        activate(s, output);
    }
}

plait_status pl_find_active(pl_env *env, int first_node, pl_edges of, pl_edges wrt,
                            pl_edge_set *active) {
    search s = {.env = env, .active = active};
    pl_find_useful(env, first_node, of, &s.useful);
    for (int i = 0; i < wrt.count; i++)
        activate(&s, wrt.items[i]);
    for (int i = 0; i < active->list.count && !pl_failed(env); i++) {
        for (const pl_use *use = active->list.items[i]->uses; use; use = use->next) {
            const pl_node *node = use->node;
            int index = (int)(use - node->inputs);
            if (node->id < first_node || node->fault) continue;
            if (node == node->graph->results)
                follow_result(&s, node->graph, index);
            else if (pl_node_subgraph(node, 0))
                follow_argument(&s, node, index);
            else
                follow_operand(&s, node);
        }
    }
    pl_edge_set_free(&s.useful);
    return pl_status(env);
}
