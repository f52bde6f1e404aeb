#include "ops/core/vjp_expansion.h"

void pl_vjp_by_expansion(pl_vjp *c) {
    const pl_node *node = c->node;
    pl_edge *out[PL_READABLE_OUTPUTS] = {NULL}, *wrt[PL_READABLE_INPUTS] = {NULL};
    for (int i = 0; i < node->input_count; i++) {
        /* A value that is given twice gets its whole gradient in its first place. */
        bool is_new = c->wanted[i];
        for (int k = 0; k < i; k++)
            is_new &= c->in[k] != c->in[i];
        if (is_new) wrt[i] = c->in[i];
    }
    int first_node = c->b->graph->model->node_count;
    node->op->expand(c->b, node, out);
    if (pl_failed(c->b->env)) return;
    c->subgraphs->pull_back(c->b, first_node, (pl_edges){out, node->output_count}, c->out_grad,
                            (pl_edges){wrt, node->input_count}, c->in_grad);
}
