/* For an operator whose gradient rule covers only some of its nodes. */
#ifndef PL_OPS_CORE_VJP_EXPANSION_H
#define PL_OPS_CORE_VJP_EXPANSION_H

#include "ops/core/vjp.h"

/* Emits the node's expansion beside it, and differentiates that. The node has no subgraph, and at
 * most PL_READABLE_INPUTS inputs and PL_READABLE_OUTPUTS outputs. */
void pl_vjp_by_expansion(pl_vjp *c);

#endif
