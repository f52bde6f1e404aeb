/* What the subgraphs of control flow demand of the input sizes. If sizes choose a subgraph, its
 * demands are conditions of the model, as pl_assume() makes them. If data chooses it, they are not,
 * and are kept here instead. */
#ifndef PL_SHAPE_BRANCH_H
#define PL_SHAPE_BRANCH_H

#include "shape/dim.h"

/* It lasts as long as the symbols. */
typedef struct pl_branch {
    const void *key;
    pl_dim predicate;  /* The branch is taken where this is at least 1. */
    bool is_reachable; /* False if the predicate was refuted by what came before it. */
    int count;
    struct pl_condition *conditions; /* None if the predicate is static. */
} pl_branch;

/* Starts a record under `key`, in place of any earlier one. NULL on failure. */
pl_branch *pl_branch_start(pl_algebra *algebra, const void *key, pl_dim predicate);

/* The record under `key`, or NULL. */
const pl_branch *pl_branch_find(const pl_symbols *symbols, const void *key);

/* pl_unassume() for a scope that was opened with the branch's predicate. Adds what that would drop
 * to the branch, which may be NULL. */
void pl_branch_unassume(pl_algebra *algebra, pl_branch *branch);

/* Demands all that a branch needs, since no other can be taken. */
void pl_require_branch(pl_algebra *algebra, const pl_branch *branch);

/* Demands what both of two branches need, since one of them is taken. */
void pl_require_either_branch(pl_algebra *algebra, const pl_branch *a, const pl_branch *b);

/* What comes of taking a branch, under the conditions so far. */
typedef struct pl_branch_entry {
    int first_condition; /* Rewinding to this leaves the branch again. */
    bool is_taken;       /* False if those conditions refute its predicate. */
    int refuted;         /* The number of a condition of the branch that they refute, or -1. */
} pl_branch_entry;

/* Assumes the branch's predicate, and records its conditions where they are news. */
pl_branch_entry pl_branch_enter(pl_algebra *algebra, const pl_branch *branch);

/* Appends a branch's condition as a Python expression, and returns the node that needs it. */
const char *pl_branch_print(pl_text *text, const pl_branch *branch, int index);

#endif
