/* Images whose channels are split into groups for a while. */
#ifndef PL_PASSES_RECOGNISE_GROUP_NORM_H
#define PL_PASSES_RECOGNISE_GROUP_NORM_H

#include "ir/ir.h"

/* The image that `split` reshapes to [batch, groups, ...], if `restore` gives its shape again; or
 * else NULL. `split` may be NULL. */
pl_edge *pl_regrouped_image(pl_env *env, const pl_node *restore, const pl_node *split);

#endif
