/* Asking a node's shape rule what it would make of other inputs. The model is left as it was. */
#ifndef PL_PASSES_CHECK_TRIAL_H
#define PL_PASSES_CHECK_TRIAL_H

#include "ir/ir.h"

typedef struct pl_trial {
    pl_algebra *algebra;
    pl_arena *arena; /* For parts of the outputs' types. */
    const pl_node *node;
    pl_type *in;  /* Copies of the inputs' types, for the caller to change. */
    pl_type *out; /* What the rule gave, if it passed. */
    const pl_type **present;
} pl_trial;

/* False after an error, and for a node whose rule cannot be applied by itself: one that has
 * subgraphs, is a user's, or has yet to be rewritten. The trial is to be ended either way. */
bool pl_trial_begin(pl_algebra *algebra, pl_arena *arena, const pl_node *node, pl_trial *out_trial);
void pl_trial_end(pl_trial *trial);

/* Whether the rule accepts the types in `in`, at some sizes at least. */
bool pl_trial_passes(pl_trial *trial);

#endif
