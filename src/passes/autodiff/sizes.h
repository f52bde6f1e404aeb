/* Reading sizes from where they first appear. */
#ifndef PL_PASSES_AUTODIFF_SIZES_H
#define PL_PASSES_AUTODIFF_SIZES_H

#include "ir/ir.h"

/* Rules ask for the shapes of many values whose elements they do not need, which would keep those
 * computed, in memory and out of fusions. This has each Shape node, from id `first_node` on, take
 * each size from the earliest value that has it, where the symbolic shapes allow. */
plait_status pl_read_sizes_early(pl_env *env, pl_model *typed, int first_node);

#endif
