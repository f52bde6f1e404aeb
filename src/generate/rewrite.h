/* Changing a decoder's graph, so that it computes only what generating needs. */
#ifndef PL_GENERATE_REWRITE_H
#define PL_GENERATE_REWRITE_H

#include "ir/ir.h"

/* The If with which a merged decoder chooses between its forms with a past and without; or NULL. */
pl_node *pl_cache_switch(const pl_graph *graph);

/* Copies a merged decoder, with one branch in place of that If. */
plait_status pl_take_branch(pl_env *env, const pl_model *merged, bool with_past,
                            pl_model **out_model);

/* Removes the inputs that have no default and no use. */
plait_status pl_drop_unused_inputs(pl_env *env, pl_graph *graph);

/* Has output number `output` of a typed model give its logits as float32[rows, vocabulary].
 *
 * If they have a row for each token, `axis` is the one that those lie along, and otherwise it is
 * -1. The model then gains a last input, which lists the tokens whose rows are wanted. They are
 * picked as early as the operators' axis rules allow, so the others are never computed. The nodes
 * after that point keep their old types, so the model has to be analysed again. */
plait_status pl_select_logits(pl_env *env, pl_model *typed, int output, int axis,
                              int64_t vocabulary);

#endif
