/* The gradient of an If is another If on the same condition. */
#include "ops/control/gradient/replay.h"
#include "ops/control/gradient/rules.h"

static bool pull_back_branch(pl_replay *r, pl_vjp *c, const char *name, bool taken_when) {
    if (!pl_replay_begin(r, c, name)) return false;
    const pl_tensor *condition = pl_constant(c->in[0]);
    if (condition && (pl_tensor_int(condition, 0) != 0) != taken_when) return true;
    for (int i = 0; i < pl_graph_output_count(r->forward); i++) {
        r->result_grads[i] = pl_replay_output_grad(r, i);
        /* What follows the If may have shown that this branch is not the one taken. */
        if (pl_gradient_clashes(r->result_grads[i], pl_graph_output(r->forward, i))) return true;
    }
    pl_replay_pull_back(r);
    return !pl_failed(c->b->env);
}

static void finish_branch(pl_replay *r, const pl_replay *other) {
    const pl_edges *captures = &r->c->captures;
    for (int i = 0; i < captures->count; i++)
        if (r->capture_grads[i] || other->capture_grads[i])
            pl_add_result(&r->b,
                          pl_gradient_or_zeros(&r->b, r->capture_grads[i], captures->items[i]));
    pl_edges unsaved = pl_replay_finish(r);
    if (unsaved.count > 0)
        pl_emit_fail(&r->b, PLAIT_UNSUPPORTED,
                     "the gradient needs the values that %s draws at random inside it",
                     pl_node_label(unsaved.items[0]->producer).text);
}

void pl_vjp_if(pl_vjp *c) {
    pl_replay then, otherwise;
    if (!pull_back_branch(&then, c, "then_branch", true) ||
        !pull_back_branch(&otherwise, c, "else_branch", false))
        return;
    finish_branch(&then, &otherwise);
    finish_branch(&otherwise, &then);
    int count = pl_graph_output_count(then.b.graph);
    pl_edge **grads = pl_new_values(c->b, count);
    if (!grads || count == 0) return;
    pl_emit_node(c->b, "If", PL_EDGES(c->in[0]),
                 PL_ATTRS(pl_graph_attr("then_branch", &then.b.graph),
                          pl_graph_attr("else_branch", &otherwise.b.graph)),
                 count, grads);
    for (int i = 0; i < c->captures.count; i++)
        if (then.capture_grads[i] || otherwise.capture_grads[i])
            c->in_grad[c->node->input_count + i] = *grads++;
}
