/* The nodes around the scores of a large vocabulary, if they can work on some rows at a time.
 *
 * A value is wide if its last axis is the vocabulary. Its other axes are its rows. A region has
 * every node that makes or reads a wide value, from the products that make the scores to those
 * that take their gradient. */
#ifndef PL_PASSES_LOWER_ROW_REGION_H
#define PL_PASSES_LOWER_ROW_REGION_H

#include "ops/core/op.h"

enum { PL_REGION_NODES = 32, PL_REGION_OPERANDS = 8 };

typedef enum pl_row_role {
    PL_EACH_ROW,    /* It treats each row apart from the others. */
    PL_MOVES_ROWS,  /* It reshapes the axes that are rows. */
    PL_SUMS_ROWS,   /* Its output is a sum of terms, one from each row. */
    PL_SUMS_COLUMNS /* The same, but its input 0 is a Transpose, whose input has the rows. */
} pl_row_role;

typedef struct pl_region_node {
    pl_node *node;
    pl_row_role role;
    pl_inputs with_rows; /* The other inputs are the same for all rows. */
    int row_axes;        /* How many leading axes are rows, in those inputs and in the outputs. */
} pl_region_node;

typedef struct pl_row_region {
    pl_region_node nodes[PL_REGION_NODES]; /* In no order. */
    int count;
} pl_row_region;

/* Finds the region around a wide value. False if a node there does anything else with the rows. */
bool pl_find_row_region(pl_env *env, pl_edge *scores, pl_row_region *out_region);

/* A node's entry, or NULL. `node` may be NULL. */
const pl_region_node *pl_region_entry(const pl_row_region *region, const pl_node *node);

/* Input `index` of an entry's node, or what its Transpose is of. */
pl_edge *pl_region_input(const pl_region_node *entry, int index);

#endif
