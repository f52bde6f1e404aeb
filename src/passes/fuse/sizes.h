/* Shape arithmetic, done from the input sizes alone. */
#ifndef PL_PASSES_FUSE_SIZES_H
#define PL_PASSES_FUSE_SIZES_H

#include "ir/ir.h"

/* Replaces each integer tensor whose elements are formulas in the input sizes by one Sizes node.
 * The chains that computed it die, and with them the Shape nodes that would block other fusions. */
plait_status pl_fuse_sizes(pl_env *env, pl_model *model);

#endif
