/* Portable clean-ups of a typed model. They keep its outputs, and emit only standard operators. */
#ifndef PL_PASSES_CLEAN_H
#define PL_PASSES_CLEAN_H

#include "ir/ir.h"

/* Removes the nodes and initializers that no output depends on. */
plait_status pl_remove_dead(pl_env *env, pl_model *model);

/* Replaces values that are the same on every run by initializers, and an If on a constant by its
 * branch. A node is left if its result would pass its inputs by more than `growth_limit` bytes. */
plait_status pl_fold_constants(pl_env *env, pl_model *model, size_t growth_limit);

/* Bypasses nodes that give back their input, and joins chains of Transposes. */
plait_status pl_remove_identities(pl_env *env, pl_model *model);

/* Merges nodes and small initializers that are alike, and initializers that are the same memory. */
plait_status pl_merge_duplicates(pl_env *env, pl_model *model);

/* All of the above, in a fitting order. */
plait_status pl_clean(pl_env *env, pl_model *model, size_t growth_limit);

#endif
