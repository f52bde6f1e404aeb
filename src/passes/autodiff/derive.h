/* Emitting derivatives into a typed graph.
 *
 * Both functions write at the builder's place, which comes after all of `of`. Values keep their
 * identity, though the nodes that compute them may be rewritten. A NULL derivative is zero. */
#ifndef PL_PASSES_AUTODIFF_DERIVE_H
#define PL_PASSES_AUTODIFF_DERIVE_H

#include "ops/core/emit.h"

/* Reverse mode: from a gradient for each of `of` to one for each of `wrt`. Nodes whose id is under
 * `first_node` are taken as they are, with no path through them. */
plait_status pl_pull_back(pl_builder *b, int first_node, pl_edges of, pl_edge *const *of_grads,
                          pl_edges wrt, pl_edge **out_grads);

/* Forward mode: from a tangent for each of `wrt` to one for each of `of`. */
plait_status pl_push_forward(pl_builder *b, pl_edges wrt, pl_edge *const *wrt_tangents, pl_edges of,
                             pl_edge **out_tangents);

/* Has a new node of `op`, which gives back its input, compute `edge`. The value then outlives any
 * rewriting of the node that made it. */
plait_status pl_pin(pl_env *env, pl_edge *edge, const char *op);

#endif
