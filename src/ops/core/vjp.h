/* What a gradient rule sees. It emits standard operators that have gradients themselves, holds at
 * any size, and follows PyTorch at ties and kinks. */
#ifndef PL_OPS_CORE_VJP_H
#define PL_OPS_CORE_VJP_H

#include "ops/core/formula.h"

/* What the rules of control flow need from the pass that calls them. */
typedef struct pl_subgraph_vjp {
    /* Whether a gradient can flow through `value`, which may lie in the node's subgraphs. */
    bool (*is_active)(const struct pl_subgraph_vjp *self, const pl_edge *value);
    /* Differentiates the nodes in the builder's graph whose ids are `first_node` or more. */
    plait_status (*pull_back)(pl_builder *b, int first_node, pl_edges of, pl_edge *const *of_grads,
                              pl_edges wrt, pl_edge **out_grads);
} pl_subgraph_vjp;

struct pl_vjp {
    pl_builder *b;
    const pl_node *node;
    /* The forward values; NULL where absent. At least 32 and 8 entries can be read. */
    pl_edge *const *in;
    pl_edge *const *out;
    /* The outputs' gradients; NULL where zero. At least one is not, and 8 entries can be read. */
    pl_edge *const *out_grad;
    /* Which inputs need a gradient. At least one does, and 32 entries can be read. */
    const bool *wanted;
    /* Set by the rule for the wanted inputs, in their types and shapes; NULL means zero. */
    pl_edge **in_grad;

    /* For control flow, whose `in`, `wanted` and `in_grad` go on with the values it captures. */
    pl_edges captures;
    const pl_subgraph_vjp *subgraphs;
};

/* Sums `grad`, which has the shape that `x` was broadcast to, back down to the shape of `x`. Where
 * the symbolic shapes cannot tell which axes were stretched, that is worked out at run time. */
pl_edge *pl_unbroadcast(pl_builder *b, pl_edge *grad, pl_edge *x);

/* grad * slope, except that a zero gradient stays zero where the slope is infinite or NaN. For
 * operators whose slope can be singular. */
pl_edge *pl_guarded_mul(pl_builder *b, pl_edge *grad, pl_edge *slope);

/* grad / divisor, guarded as pl_guarded_mul() is. It holds where the divisor's reciprocal alone
 * would overflow. */
pl_edge *pl_guarded_div(pl_builder *b, pl_edge *grad, pl_edge *divisor);

/* The slope, if `node` is the product that pl_guarded_mul() returned; or else NULL. */
pl_edge *pl_guarded_slope(const pl_node *node);

/* A gradient has the kind and shape of its value: that of a sequence is as long, and that of an
 * optional is empty when the optional is. These work on any kind; a NULL gradient is zero. */
pl_edge *pl_filled_like(pl_builder *b, pl_edge *x, double element);
pl_edge *pl_add_gradients(pl_builder *b, pl_edge *x, pl_edge *y);
pl_edge *pl_gradient_or_zeros(pl_builder *b, pl_edge *grad, pl_edge *x);

/* Whether `grad`, which may be NULL, is known not to have the type and shape of `x`. */
bool pl_gradient_clashes(const pl_edge *grad, const pl_edge *x);

/* The rule of an operator that only changes the shape of input 0. */
void pl_vjp_reshape(pl_vjp *c);

#endif
