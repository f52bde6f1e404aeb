/* Going on past nodes that cannot be bound. Such a node becomes opaque: it cannot run, its
 * subgraphs are not typed, and inference leaves its outputs the types that they have. */
#ifndef PL_PASSES_BIND_H
#define PL_PASSES_BIND_H

#include "ir/ir.h"

/* pl_bind_model(), but a node whose operator plait lacks, or that breaks its operator's signature,
 * becomes opaque. An opset that is too new is still an error. */
plait_status pl_bind_leniently(pl_env *env, pl_model *model);

/* Whether a node is opaque for the first of those reasons. */
bool pl_node_lacks_operator(const pl_node *node);

/* Fails with the reason why an opaque node could not be bound. */
plait_status pl_explain_opaque(pl_env *env, const pl_node *node);

#endif
