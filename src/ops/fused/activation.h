/* How a fused operator carries scalar functions in its attributes: by name, with their parameters.
 */
#ifndef PL_OPS_FUSED_ACTIVATION_H
#define PL_OPS_FUSED_ACTIVATION_H

#include "ir/ir.h"
#include "kernels/activation.h"

/* The attributes `functions`, which has names with spaces between them, and `parameters`, which has
 * each one's alpha and beta. They point into `scratch`, and are PL_ATTR_NONE on failure. */
void pl_function_list_attrs(pl_env *env, pl_arena *scratch, const pl_scalar_function *functions,
                            int count, pl_attr out_attrs[2]);

/* Reads that list, for which there must be room, and returns its length. */
int pl_function_list_from_attrs(const pl_node *node, pl_scalar_function *out_functions);

#endif
