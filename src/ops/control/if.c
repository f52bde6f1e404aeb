#include "ops/control/gradient/rules.h"
#include "ops/control/subgraph.h"
#include "ops/core/axes.h"
#include "shape/symbols.h"

/* Where the condition is a formula in the input sizes, so is a size that differs between branches.
 */
static void join_branches(pl_infer *c, int output, pl_dim taken, const pl_type *yes,
                          const pl_type *no) {
    pl_type *joined = &c->out[output];
    if (pl_type_join(c->algebra, c->arena, yes, no, joined) || !pl_dim_is_static(taken)) return;
    for (int axis = 0; pl_type_is_ranked(joined) && axis < joined->rank; axis++)
        if (!pl_dim_same(joined->dims[axis], yes->dims[axis]))
            joined->dims[axis] = pl_dim_select_less(c->algebra, pl_dim_of(0), taken,
                                                    yes->dims[axis], no->dims[axis]);
}

/* Types both branches and makes their demands. Returns the only one that can run, or else NULL. */
static const pl_graph *infer_branches(pl_infer *c, pl_graph *yes, pl_graph *no, pl_dim taken) {
    pl_dim passed = pl_dim_affine(c->algebra, taken, -1, 1);
    pl_branch *if_yes = pl_branch_start(c->algebra, yes, taken);
    pl_branch *if_no = pl_branch_start(c->algebra, no, passed);
    const pl_node *yes_fault = pl_infer_subgraph(c, yes, if_yes);
    const pl_node *no_fault = pl_infer_subgraph(c, no, if_no);
    if (pl_failed(c->env)) return NULL;
    if (yes_fault && no_fault) pl_infer_avoid(c, pl_inner_fault(c->node), pl_dim_of(1));
    pl_infer_avoid(c, yes_fault, taken);
    pl_infer_avoid(c, no_fault, passed);

    const pl_graph *only = NULL;
    if (no_fault || pl_prove_le(c->algebra, pl_dim_of(1), taken)) only = yes;
    if (yes_fault || pl_prove_le(c->algebra, taken, pl_dim_of(0))) only = no;
    if (pl_failed(c->env)) return NULL;
    if (only)
        pl_require_branch(c->algebra, only == yes ? if_yes : if_no);
    else
        pl_require_either_branch(c->algebra, if_yes, if_no);
    return only;
}

static void infer_if(pl_infer *c) {
    pl_graph *yes = pl_attr_graph(c->node, "then_branch"),
             *no = pl_attr_graph(c->node, "else_branch");
    if (!pl_infer_arity(c, yes, "then_branch", 0, c->out_count) ||
        !pl_infer_arity(c, no, "else_branch", 0, c->out_count))
        return;
    pl_dim taken = pl_infer_size(c, 0, 0);
    const pl_graph *only = infer_branches(c, yes, no, taken);
    for (int i = 0; i < c->out_count && !pl_failed(c->env); i++) {
        if (!only)
            join_branches(c, i, taken, &pl_graph_output(yes, i)->type,
                          &pl_graph_output(no, i)->type);
        else if (pl_dim_is_concrete(taken))
            c->out[i] = pl_graph_output(only, i)->type;
        else /* The node has to run all the same, to fail if the other branch is taken. */
            c->out[i] = pl_type_without_elements(&pl_graph_output(only, i)->type);
    }
}

static plait_status run_if(pl_run *c) {
    if (!c->in[0] || pl_tensor_count(c->in[0]) != 1)
        return pl_run_fail(c, "the condition must have exactly one element");
    const pl_graph *branch =
        pl_attr_graph(c->node, pl_tensor_int(c->in[0], 0) ? "then_branch" : "else_branch");
    pl_value *results = pl_run_values(c, c->out_count);
    if (!results) return pl_status(c->env);
    PL_TRY(c->run_subgraph(c, pl_node_subgraph(c->node, 0) != branch, NULL, results));
    for (int i = 0; i < c->out_count; i++)
        pl_value_move(c->out_values[i], &results[i]);
    return PLAIT_OK;
}

const pl_op pl_control_if_ops[] = {
    {"If", .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED, .infer = infer_if, .run = run_if,
     PL_ON_DEVICE(PL_INPUT(0)), .vjp = pl_vjp_if, .axes = &pl_axes_lost},
    {0},
};
