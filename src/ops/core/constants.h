/* Making constants from constants, through the model's store. A large result is shared with whoever
 * else has made it the same way, and has the same key each time, so that its packed form is found
 * even when it has been freed and made again. */
#ifndef PL_OPS_CORE_CONSTANTS_H
#define PL_OPS_CORE_CONSTANTS_H

#include "base/value.h"
#include "ir/ir.h"

/* pl_evaluate_once(), for a node that is not random and inputs that never change. */
plait_status pl_evaluate_constant(pl_env *env, const pl_node *node, const pl_tensor *const *inputs,
                                  pl_value *out_outputs);

/* pl_tensor_dense(), for a constant of `model`. */
plait_status pl_dense_constant(pl_env *env, const pl_model *model, const pl_tensor *constant,
                               plait_dtype dtype, pl_tensor *out_tensor);

#endif
