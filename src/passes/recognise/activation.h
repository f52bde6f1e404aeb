/* Telling which activation function a node is. */
#ifndef PL_PASSES_RECOGNISE_ACTIVATION_H
#define PL_PASSES_RECOGNISE_ACTIVATION_H

#include "ir/ir.h"
#include "kernels/functions.h"

/* Whether `node`, which may be NULL, applies to its input 0 a function that an epilogue can take
 * over, and which. Relu and Clip are given as PL_FN_CLAMP, which kernels apply in registers. */
bool pl_match_activation(const pl_node *node, pl_scalar_function *out_activation);

#endif
