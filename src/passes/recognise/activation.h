/* Telling which activation function a node is. */
#ifndef PL_PASSES_RECOGNISE_ACTIVATION_H
#define PL_PASSES_RECOGNISE_ACTIVATION_H

#include "ops/fused/activation.h"

/* Whether `node`, which may be NULL, applies an activation to its input 0, and which. */
bool pl_match_activation(const pl_node *node, pl_activation *out_activation);

#endif
