/* The gradient rules of control flow and of containers. What they emit can be differentiated
 * again. */
#ifndef PL_OPS_CONTROL_GRADIENT_RULES_H
#define PL_OPS_CONTROL_GRADIENT_RULES_H

#include "ops/core/vjp.h"

void pl_vjp_if(pl_vjp *c);

/* These two replace the node by one that also saves what the way back needs. */
void pl_vjp_loop(pl_vjp *c);
void pl_vjp_scan(pl_vjp *c);

void pl_vjp_sequence_construct(pl_vjp *c);
void pl_vjp_sequence_insert(pl_vjp *c);
void pl_vjp_sequence_erase(pl_vjp *c);
void pl_vjp_sequence_at(pl_vjp *c);
void pl_vjp_concat_from_sequence(pl_vjp *c);
void pl_vjp_split_to_sequence(pl_vjp *c);
void pl_vjp_optional(pl_vjp *c);
void pl_vjp_optional_get_element(pl_vjp *c);

#endif
