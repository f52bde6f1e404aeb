/* Joining connected elementwise nodes into one. */
#ifndef PL_PASSES_FUSE_ELEMENTWISE_H
#define PL_PASSES_FUSE_ELEMENTWISE_H

#include "ir/ir.h"

/* It hides the nodes that it takes, so it comes after the fusions that look for them. */
plait_status pl_fuse_elementwise(pl_env *env, pl_model *model);

#endif
