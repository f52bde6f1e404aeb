/* Building the backward subgraph of a branch or a loop's body.
 *
 * It computes the forward subgraph again and differentiates that copy, so only the parameters need
 * saving. Meanwhile the copy reads the forward subgraph's own parameters, which are out of its
 * scope but have just the right types. Once the graph is whole, the rule learns which of those are
 * really read, and substitutes saved values for them. */
#ifndef PL_OPS_CONTROL_GRADIENT_REPLAY_H
#define PL_OPS_CONTROL_GRADIENT_REPLAY_H

#include "ops/core/vjp.h"

typedef struct pl_replay {
    pl_vjp *c;
    pl_graph *forward;
    pl_builder b; /* Of the backward subgraph. */
    /* The rule fills these in: a gradient for each forward result, or NULL. */
    pl_edge **result_grads;
    /* Set by pl_replay_pull_back(); NULL is zero. */
    pl_edge **parameter_grads, **capture_grads;
} pl_replay;

/* Starts the backward subgraph for the node's attribute `name`. False on failure. */
bool pl_replay_begin(pl_replay *r, pl_vjp *c, const char *name);

void pl_replay_pull_back(pl_replay *r);

/* Once the results are added: drops the nodes that they do not need, and lists the forward
 * subgraph's values that are still read. Random values are among those, since they would not come
 * out the same again. */
pl_edges pl_replay_finish(pl_replay *r);

/* Has the backward subgraph read `saved` in place of `edge`. */
void pl_replay_substitute(pl_replay *r, pl_edge *edge, pl_edge *saved);

/* Whether a carried value, numbered by its output and its parameter, has a gradient to carry. */
bool pl_replay_carries(const pl_replay *r, int output, int parameter);

/* The gradient of the node's output `index`, or NULL. */
pl_edge *pl_replay_output_grad(const pl_replay *r, int index);

/* Puts a node of the same operator in the forward node's place, with these inputs and attributes
 * and `out_count` outputs, which it returns; NULL on failure. It takes over the old outputs, in
 * order, but for `gap` new ones at position `gap_at`. */
pl_edge **pl_replay_replace_node(pl_replay *r, pl_edges in, pl_attrs attrs, int out_count,
                                 int gap_at, int gap);

/* Lists that live as long as the model. After a failure they stop growing, and arrays are NULL. */
void pl_append_value(pl_builder *b, pl_edges *list, pl_edge *edge);
pl_edge **pl_new_values(pl_builder *b, int count);

#endif
