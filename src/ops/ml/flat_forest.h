/* Decision trees in the form that is walked. Every test is `column >= threshold`, and a node's two
 * children are neighbours, so a step down is an addition and no branch depends on the data. */
#ifndef PL_OPS_ML_FLAT_FOREST_H
#define PL_OPS_ML_FLAT_FOREST_H

#include "ops/ml/forest.h"
#include "ops/ml/predictor.h"

/* What a test reads: a feature times 1 or -1. NaN fails every test, so the sign is chosen to send
 * a missing feature the right way. */
typedef struct pl_flat_column {
    int32_t feature, sign;
} pl_flat_column;

/* A leaf has a threshold of NaN, and is its own first child. */
typedef struct pl_flat_node {
    double threshold;
    uint32_t column;   /* Where that starts among the columns of a batch. */
    uint32_t children; /* The one for a test that fails, and then the one for a test that holds. */
} pl_flat_node;

typedef struct pl_flat_tree {
    int32_t depth;       /* The most steps to a leaf. */
    uint32_t begin, end; /* The nodes below its root lie between these. */
} pl_flat_tree;

typedef struct pl_flat_forest {
    int32_t tree_count, column_count;
    int64_t feature_count; /* That a row needs at least. */
    int32_t batch_rows;    /* The most rows in a batch, and so the length of a column. */
    pl_flat_column *columns;
    pl_flat_node *nodes; /* The roots come first. */
    pl_sublist *ballots; /* Beside the nodes: a leaf's votes. */
    pl_flat_tree *trees;
    const pl_vote *votes;
} pl_flat_forest;

/* The result lasts as long as the compiled node, and keeps nothing of `forest` but its votes. */
plait_status pl_flatten_forest(pl_prepare *c, const pl_forest *forest, pl_flat_forest *out_forest);

/* How votes join a score. The extremes pass over a score of NaN. */
typedef enum pl_vote_rule { PL_VOTES_SUM, PL_VOTES_MIN, PL_VOTES_MAX } pl_vote_rule;

/* Casts the votes of each tree in turn, for a batch of float32 or float64. Its scratch has room for
 * the columns, as doubles. */
void pl_walk_forest(const pl_flat_forest *forest, pl_vote_rule rule, const pl_batch *batch);

#endif
