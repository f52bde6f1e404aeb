/* Getting by without a rank, for rules that need one. */
#ifndef PL_PASSES_AUTODIFF_RANKS_H
#define PL_PASSES_AUTODIFF_RANKS_H

#include "ops/core/vjp.h"

/* The position of the first input that is a tensor of unknown rank, or -1. */
int pl_unranked_input(const pl_node *node);

/* The rule for a node with such an input. It computes the node again under a chain of Ifs, with a
 * branch for each of the lower ranks that the node accepts, and differentiates that. */
void pl_vjp_by_rank(pl_vjp *c);

#endif
