/* What a gradient rule sees. It emits standard operators that have gradients themselves, holds at
 * any size, and follows PyTorch at ties and kinks. */
#ifndef PL_OPS_CORE_VJP_H
#define PL_OPS_CORE_VJP_H

#include "ops/core/formula.h"

/* What the rules of control flow need from the pass that calls them. */
typedef struct pl_subgraph_vjp {
    /* Whether a gradient can flow through `value`, which may lie in the node's subgraphs. */
    bool (*is_active)(const struct pl_subgraph_vjp *self, const pl_value *value);
    /* Differentiates the nodes in the builder's graph whose ids are `first_node` or more. */
    plait_status (*pull_back)(pl_builder *b, int first_node, pl_values of,
                              pl_value *const *of_grads, pl_values wrt, pl_value **out_grads);
} pl_subgraph_vjp;

struct pl_vjp {
    pl_builder *b;
    const pl_node *node;
    /* The forward values; NULL where absent. At least 32 and 8 entries can be read. */
    pl_value *const *in;
    pl_value *const *out;
    /* The outputs' gradients; NULL where zero. At least one is not, and 8 entries can be read. */
    pl_value *const *out_grad;
    /* Which inputs need a gradient. At least one does, and 32 entries can be read. */
    const bool *wanted;
    /* Set by the rule for the wanted inputs, in their types and shapes; NULL means zero. */
    pl_value **in_grad;

    /* For control flow, whose `in`, `wanted` and `in_grad` go on with the values it captures. */
    pl_values captures;
    const pl_subgraph_vjp *subgraphs;
};

/* Sums `grad`, which has the shape that `x` was broadcast to, back down to the shape of `x`. Where
 * the symbolic shapes cannot tell which axes were stretched, that is worked out at run time. */
pl_value *pl_unbroadcast(pl_builder *b, pl_value *grad, pl_value *x);

/* grad * slope, except that a zero gradient stays zero where the slope is infinite or NaN. For
 * operators whose slope can be singular. */
pl_value *pl_guarded_mul(pl_builder *b, pl_value *grad, pl_value *slope);

/* The slope, if `node` is the product that pl_guarded_mul() returned; or else NULL. */
pl_value *pl_guarded_slope(const pl_node *node);

/* A gradient has the kind and shape of its value: that of a sequence is as long, and that of an
 * optional is empty when the optional is. These work on any kind; a NULL gradient is zero. */
pl_value *pl_filled_like(pl_builder *b, pl_value *x, double element);
pl_value *pl_add_gradients(pl_builder *b, pl_value *x, pl_value *y);
pl_value *pl_gradient_or_zeros(pl_builder *b, pl_value *grad, pl_value *x);

/* Whether `grad`, which may be NULL, is known not to have the type and shape of `x`. */
bool pl_gradient_clashes(const pl_value *grad, const pl_value *x);

/* The rule of an operator that only changes the shape of input 0. */
void pl_vjp_reshape(pl_vjp *c);

#endif
