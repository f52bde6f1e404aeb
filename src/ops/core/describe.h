/* The shape rule at run time: from a node's input tensors to its outputs' types and shapes. */
#ifndef PL_OPS_CORE_DESCRIBE_H
#define PL_OPS_CORE_DESCRIBE_H

#include "ops/core/evaluate.h"

/* Describes the tensor of each output of the call, whose inputs are all tensors. One whose sizes
 * depend on data gets PL_UNKNOWN_RANK. The call's memo answers if it can, and is kept up to date.
 */
plait_status pl_describe_outputs(pl_env *env, const pl_call *call);

#endif
