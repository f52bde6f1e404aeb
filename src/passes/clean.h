/* Portable clean-ups of a typed model. They keep its outputs, and emit only standard operators. */
#ifndef PL_PASSES_CLEAN_H
#define PL_PASSES_CLEAN_H

#include "ir/ir.h"

/* Removes the nodes and initializers that no output depends on. */
plait_status pl_remove_dead(pl_env *env, pl_model *model);

/* Replaces values that are the same on every run by initializers, and an If on a constant by its
 * branch. A node is left if its result would pass its inputs by more than `growth_limit` bytes,
 * unless it widens a recurrent layer's weights. */
plait_status pl_fold_constants(pl_env *env, pl_model *model, size_t growth_limit);

/* Replaces a sound If by the branch that it takes when its condition is `taken`. */
plait_status pl_inline_branch(pl_env *env, pl_node *node, bool taken);

/* Bypasses nodes that give back their input, or undo a reshape, and joins chains of Transposes. */
plait_status pl_remove_identities(pl_env *env, pl_model *model);

/* Merges nodes and small initializers that are alike, and initializers that are the same memory. */
plait_status pl_merge_duplicates(pl_env *env, pl_model *model);

/* All of the above, in a fitting order. */
plait_status pl_clean(pl_env *env, pl_model *model, size_t growth_limit);

/* pl_merge_duplicates() for a model that is only to be run, where equal weights may be one too. */
plait_status pl_merge_for_running(pl_env *env, pl_model *model);

/* pl_fold_constants() and pl_clean() for a model that is to be saved: quantised and 16-bit weights
 * stay as they are stored, with the nodes that widen them. */
plait_status pl_fold_for_saving(pl_env *env, pl_model *model, size_t growth_limit);
plait_status pl_clean_for_saving(pl_env *env, pl_model *model, size_t growth_limit);

/* Have convolutions take in the zeros that a Pad puts around their input, and a BatchNormalization
 * of their result; and count those. The model's constants have been folded. */
plait_status pl_fold_pads(pl_env *env, pl_model *model, int *out_count);
plait_status pl_fold_batch_norms(pl_env *env, pl_model *model, int *out_count);

#endif
