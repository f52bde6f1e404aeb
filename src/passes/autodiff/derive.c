#include "passes/autodiff/derive.h"

#include "base/memory.h"
#include "ops/core/typing.h"
#include "ops/core/vjp.h"
#include "passes/autodiff/activity.h"
#include "passes/autodiff/ranks.h"

#include <limits.h>

/* One backward sweep over a graph. */
typedef struct sweep {
    pl_subgraph_vjp services; /* First, so that the callbacks can find the sweep. */
    pl_builder *b;
    const pl_node *owner; /* The loaded node whose rule started this sweep, or NULL. */
    int first_node;       /* Nodes with lower ids are constants to this sweep. */
    int first_transposed; /* Nodes from this id on are a gradient that forward mode transposes. */
    pl_edge_set active;   /* The values on a differentiable path from `wrt` to `of`. */
    pl_map grads;         /* By the id of their value. */
} sweep;

static pl_edge *grad_of(const sweep *s, const pl_edge *edge) {
    return edge ? pl_map_find(&s->grads, &edge->id, sizeof edge->id) : NULL;
}

/* A gradient has the shape of its value, so it takes that type, of which inference may know
 * more. */
static void copy_shape(const pl_builder *b, const pl_edge *edge, pl_edge *grad) {
    const pl_type *type = &grad->type;
    if (pl_type_is_ranked(&edge->type) && grad->producer && grad->graph == b->graph &&
        !type->data && !type->contents)
        grad->type = pl_type_without_elements(&edge->type);
}

static void accumulate(sweep *s, pl_edge *edge, pl_edge *grad) {
    pl_env *env = s->b->env;
    if (!grad || pl_failed(env) || !pl_edge_set_has(&s->active, edge)) return;
    if (pl_gradient_clashes(grad, edge)) {
        pl_emit_fail(s->b, PLAIT_UNSUPPORTED, "the gradient of a value of type %s came out as %s",
                     pl_type_label(&edge->type).text, pl_type_label(&grad->type).text);
        return;
    }
    copy_shape(s->b, edge, grad);
    pl_edge *sum = pl_add_gradients(s->b, grad_of(s, edge), grad);
    if (!pl_failed(env)) pl_map_store(env, &s->grads, &edge->id, sizeof edge->id, sum);
}

/* Expansion */

plait_status pl_pin(pl_env *env, pl_edge *edge, const char *op) {
    pl_builder b = pl_builder_at_end(env, edge->graph);
    b.before = edge->producer->next;
    b.origin = pl_as_loaded(edge->producer);
    pl_edge *stand_in = pl_emit1(&b, op, edge);
    PL_TRY(pl_status(env));
    pl_edge_swap_producers(edge, stand_in);
    return pl_node_set_input(env, edge->producer, 0, stand_in);
}

static plait_status expand_keeping_values(pl_env *env, pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) PL_TRY(pl_pin(env, node->outputs[i], "Identity"));
    return pl_expand_node(env, node);
}

/* Finds the active values, expanding the nodes among them that have no rule until all have one. */
static plait_status find_paths(sweep *s, pl_edges of, pl_edges wrt) {
    pl_env *env = s->b->env;
    for (bool expanded = true; expanded;) {
        expanded = false;
        pl_edge_set_free(&s->active);
        PL_TRY(pl_find_active(env, s->first_node, of, wrt, &s->active));
        for (int i = 0; i < s->active.list.count; i++) {
            pl_node *node = s->active.list.items[i]->producer;
            if (!node || node->id < s->first_node || node->fault || !node->op || node->op->vjp ||
                !node->op->expand)
                continue;
            PL_TRY(expand_keeping_values(env, node));
            expanded = true;
        }
    }
    return PLAIT_OK;
}

/* Rules */

/* The rule for pl_guarded_mul()'s product in the second sweep of forward mode. It is guarded again,
 * so that a zero tangent stays zero where the slope is not finite. */
static void transpose_guarded_product(pl_vjp *c) {
    pl_edge *product = pl_guarded_mul(c->b, c->out_grad[0], pl_guarded_slope(c->node));
    c->in_grad[0] = pl_unbroadcast(c->b, product, c->in[0]);
}

static void apply_rule(pl_vjp *c) {
    c->node->op->vjp(c);
    if (pl_status(c->b->env) != PLAIT_UNSUPPORTED || pl_node_subgraph(c->node, 0) ||
        pl_unranked_input(c->node) < 0)
        return;
    pl_error_recover(c->b->env);
    pl_vjp_by_rank(c);
}

/* Calls the node's rule, with `slots` zeroed for its inputs and outputs and their gradients. */
static void call_rule(sweep *s, const pl_node *node, pl_edges captures, pl_edge **slots,
                      bool *wanted) {
    int in_count = node->input_count + captures.count;
    pl_edge **in = slots, **in_grad = in + in_count + PL_READABLE_INPUTS;
    pl_edge **out = in_grad + in_count + PL_READABLE_INPUTS;
    pl_edge **out_grad = out + node->output_count + PL_READABLE_OUTPUTS;
    bool any_wanted = false;
    for (int i = 0; i < in_count; i++) {
        in[i] = i < node->input_count ? pl_input(node, i) : captures.items[i - node->input_count];
        wanted[i] = pl_edge_set_has(&s->active, in[i]) && pl_type_count(&in[i]->type) != 0;
        any_wanted |= wanted[i];
    }
    for (int i = 0; i < node->output_count; i++)
        out_grad[i] = grad_of(s, out[i] = node->outputs[i]);
    if (!any_wanted) return;

    pl_vjp c = {s->b, node, in, out, out_grad, wanted, in_grad, captures, &s->services};
    if (node->id >= s->first_transposed && pl_guarded_slope(node))
        transpose_guarded_product(&c);
    else
        apply_rule(&c);
    for (int i = 0; i < in_count; i++)
        accumulate(s, in[i], in_grad[i]);
}

static bool passes_gradient(const sweep *s, const pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (grad_of(s, node->outputs[i])) return !node->fault && node->op && node->op->vjp;
    return false;
}

static plait_status pull_through(sweep *s, const pl_node *node) {
    pl_env *env = s->b->env;
    pl_edges captures;
    PL_TRY(pl_node_captures(env, node, &captures));
    size_t inputs = (size_t)node->input_count + (size_t)captures.count + PL_READABLE_INPUTS;
    size_t outputs = (size_t)node->output_count + PL_READABLE_OUTPUTS;
    pl_edge **slots = pl_alloc_zeroed(env, 2 * (inputs + outputs), sizeof(pl_edge *));
    bool *wanted = pl_alloc_zeroed(env, inputs, sizeof *wanted);
    const pl_node *origin = pl_as_loaded(node);
    s->b->origin = origin;
    if (slots && wanted) call_rule(s, node, captures, slots, wanted);
    pl_free(wanted);
    pl_free(slots);
    pl_free(captures.items);
    /* A sweep over a node's own expansion leaves it to the enclosing sweep to name that node. */
    if (!pl_failed(env) || origin == s->owner) return pl_status(env);
    return pl_error_prefix(env, "differentiating %s", pl_node_label(node).text);
}

/* The sweep */

static bool is_active(const pl_subgraph_vjp *services, const pl_edge *edge) {
    return pl_edge_set_has(&((const sweep *)services)->active, edge);
}

static plait_status run_sweep(sweep *s, pl_edges of, pl_edge *const *of_grads, pl_edges wrt,
                              pl_edge **out_grads) {
    pl_builder *b = s->b;
    s->owner = b->origin;
    s->services = (pl_subgraph_vjp){is_active, pl_pull_back};
    find_paths(s, of, wrt);
    const pl_node *next = b->before ? b->before->previous : b->graph->last;
    for (int i = 0; i < of.count; i++)
        accumulate(s, of.items[i], of_grads[i]);
    while (next && pl_poll(b->env) == PLAIT_OK && !pl_failed(b->env)) {
        const pl_node *node = next;
        next = node->previous; /* A rule may put another node in this one's place. */
        if (node->id >= s->first_node && passes_gradient(s, node)) pull_through(s, node);
    }
    for (int i = 0; i < wrt.count; i++)
        out_grads[i] = grad_of(s, wrt.items[i]);
    b->origin = s->owner;
    pl_edge_set_free(&s->active);
    pl_map_free(&s->grads);
    return pl_status(b->env);
}

plait_status pl_pull_back(pl_builder *b, int first_node, pl_edges of, pl_edge *const *of_grads,
                          pl_edges wrt, pl_edge **out_grads) {
    sweep s = {.b = b, .first_node = first_node, .first_transposed = INT_MAX};
    return run_sweep(&s, of, of_grads, wrt, out_grads);
}

/* The gradient J'u is linear in u, so pulling a tangent t back through it gives Jt, whatever u is.
 * Little but the slopes of the first sweep is left in use. */
plait_status pl_push_forward(pl_builder *b, pl_edges wrt, pl_edge *const *wrt_tangents, pl_edges of,
                             pl_edge **out_tangents) {
    pl_edge **u = pl_alloc_zeroed(b->env, (size_t)of.count + (size_t)wrt.count, sizeof(pl_edge *));
    if (!u) return pl_status(b->env);
    pl_edges grads = {u + of.count, wrt.count};
    /* Ones, so that guards against zero gradients hide no slope. */
    for (int i = 0; i < of.count; i++)
        u[i] = pl_filled_like(b, of.items[i], 1);
    sweep s = {.b = b, .first_transposed = b->graph->model->node_count};
    if (!pl_failed(b->env) && pl_pull_back(b, 0, of, u, wrt, grads.items) == PLAIT_OK)
        run_sweep(&s, grads, wrt_tangents, (pl_edges){u, of.count}, out_tangents);
    pl_free(u);
    return pl_status(b->env);
}
