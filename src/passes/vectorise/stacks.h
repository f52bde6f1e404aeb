/* What the parts of the vectoriser share. A *stack* holds a value of the original graph, its
 * *item*, for each position of a new first axis. The original nodes stay, and compute the first
 * item, so that shapes can be read from them; whatever nobody reads is dead in the end. */
#ifndef PL_PASSES_VECTORISE_STACKS_H
#define PL_PASSES_VECTORISE_STACKS_H

#include "ir/clone.h"
#include "ops/core/formula.h"

typedef struct pl_stacks {
    pl_builder b;
    pl_cloner of;    /* Binds each item to its stack. */
    pl_edge *height; /* The new axis' size, as an int64 vector of one element. */
} pl_stacks;

/* The stack of `item`; NULL if that is absent, or is the same at every position. */
pl_edge *pl_stack_of(const pl_stacks *s, pl_edge *item);

/* The stack of `item`, which is made by repeating it if it has none. */
pl_edge *pl_stack_or_repeat(pl_stacks *s, pl_edge *item);

/* Emits one node that does the work of `node` on whole stacks, and sets `out` to its outputs'
 * stacks. False if the operator has no such form. The node has no subgraphs, and its inputs and
 * outputs are ranked tensors. */
bool pl_stack_at_once(pl_stacks *s, const pl_node *node, pl_edge **out);

#endif
