/* Decision trees as they are read from either of ONNX's two encodings. */
#ifndef PL_OPS_ML_FOREST_H
#define PL_OPS_ML_FOREST_H

#include "ops/core/run.h"

/* How a feature can compare with a threshold. A test is the set of these for which it holds. */
enum {
    PL_IS_MISSING = 1 << 0,
    PL_IS_BELOW = 1 << 1,
    PL_IS_ABOVE = 1 << 2,
    PL_IS_EQUAL = 1 << 3,
    PL_IN_SET = 1 << 4, /* The test is of membership instead, unless the feature is missing. */
};

/* Whether a test treats what is below and above alike. */
static inline bool pl_tests_equality(unsigned test) {
    return !(test & PL_IS_BELOW) == !(test & PL_IS_ABOVE);
}

/* Some consecutive items of a list. */
typedef struct pl_sublist {
    int32_t first, count;
} pl_sublist;

typedef struct pl_tree_node {
    union {
        double threshold;
        pl_sublist run; /* A leaf's votes, or the members of a set. */
    };
    int32_t next[2]; /* If the test fails, and if it holds. */
    int32_t feature;
    uint8_t test;
    bool is_leaf;
} pl_tree_node;

typedef struct pl_vote {
    int64_t target;
    double weight;
} pl_vote;

/* Every index in it is in range, and every walk ends at a leaf. */
typedef struct pl_forest {
    int32_t tree_count, node_count, vote_count;
    int64_t feature_count; /* That a row needs at least. */
    int32_t *roots;
    pl_tree_node *nodes;
    int32_t *order;  /* All the nodes, each ahead of its children, and a tree's together. */
    pl_vote *votes;  /* These last as long as the compiled node. */
    double *members; /* Each set's are in order. */
} pl_forest;

/* Reads the node's trees, whose votes must be for targets under `target_count`. The forest is to be
 * freed even if this fails. */
plait_status pl_read_forest(pl_prepare *c, int64_t target_count, pl_forest *out_forest);

void pl_forest_free(pl_forest *forest);

#endif
