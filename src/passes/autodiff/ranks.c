#include "passes/autodiff/ranks.h"

#include "base/memory.h"
#include "ops/core/ranks.h"
#include "passes/autodiff/derive.h"

enum { HIGHEST_RANK = 6 };

int pl_unranked_input(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (input && input->type.kind == PL_TYPE_TENSOR && input->type.rank < 0) return i;
    }
    return -1;
}

static bool suit_gradients(const void *user, pl_edge *const *results) {
    const pl_vjp *c = user;
    for (int i = 0; i < c->node->output_count; i++)
        if (pl_gradient_clashes(c->out_grad[i], results[i])) return false;
    return true;
}

static void differentiate_by_rank(pl_vjp *c, pl_edges in, pl_edges wrt, pl_edges out) {
    pl_builder *b = c->b;
    int first_node = b->graph->model->node_count;
    for (int i = 0; i < in.count; i++) {
        /* Each wanted input gets a value of its own, in case two are the same. */
        if (c->wanted[i]) wrt.items[i] = pl_emit1(b, "Identity", c->in[i]);
        in.items[i] = c->wanted[i] ? wrt.items[i] : c->in[i];
    }
    pl_unranked u = {c->node, in, pl_unranked_input(c->node), out.count, suit_gradients, c};
    if (!pl_failed(b->env)) pl_emit_for_ranks(b, &u, (pl_rank_range){0, HIGHEST_RANK}, out.items);
    if (!pl_failed(b->env)) pl_pull_back(b, first_node, out, c->out_grad, wrt, c->in_grad);
}

void pl_vjp_by_rank(pl_vjp *c) {
    int inputs = c->node->input_count, outputs = c->node->output_count;
    pl_edge **in =
        pl_alloc_zeroed(c->b->env, 2 * (size_t)inputs + (size_t)outputs, sizeof(pl_edge *));
    if (!in) return;
    pl_edge **wrt = in + inputs;
    differentiate_by_rank(c, (pl_edges){in, inputs}, (pl_edges){wrt, inputs},
                          (pl_edges){wrt + inputs, outputs});
    pl_free(in);
}
