/* Making convolutional networks channels-last, with fused operators.
 *
 * Each operator that slides a window becomes a fused one between two Transposes. The later ones are
 * sunk through whatever follows until they meet the earlier ones and cancel. What remains of them
 * costs nothing until an operator needs its input dense. */
#ifndef PL_PASSES_FUSE_IMAGES_H
#define PL_PASSES_FUSE_IMAGES_H

#include "ir/ir.h"

/* Comes after pl_fuse_activations(), and before fusions that look for work along the last axis. */
plait_status pl_fuse_images(pl_env *env, pl_model *model);

/* Has every fused convolution computed directly, without Winograd's method. */
plait_status pl_forbid_winograd(pl_env *env, pl_model *model);

#endif
