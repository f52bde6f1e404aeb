/* The PyTorch module that a node came from. TorchScript's exporter tells by the node's name, and
 * dynamo's by its metadata. */
#ifndef PL_PASSES_MODULES_H
#define PL_PASSES_MODULES_H

#include "ir/ir.h"

/* "layers.0.q_proj", or "" if that is not known. TorchScript adds "_1" for a second call. */
pl_label pl_module_of(const pl_node *node);

#endif
