#include "ops/ml/flat_forest.h"

#include "base/memory.h"

#include <math.h>

/* Flattening */

/* A node that has no place yet. One that several lead to gets a place under each. */
typedef struct subtree {
    pl_flat_node top;
    pl_sublist ballot;
    pl_flat_tree extent;
} subtree;

/* Errors are sticky. */
typedef struct flattener {
    pl_env *env;
    const pl_forest *from;
    pl_flat_forest *to;
    subtree *built; /* Beside the nodes of `from`. */
    uint32_t node_count;
    pl_map columns;
} flattener;

static uint32_t column_for(flattener *f, int32_t feature, int32_t sign) {
    pl_flat_column wanted = {feature, sign};
    pl_flat_column *found = pl_map_find(&f->columns, &wanted, sizeof wanted);
    if (!found) {
        found = &f->to->columns[f->to->column_count];
        *found = wanted;
        if (!pl_map_store(f->env, &f->columns, found, sizeof *found, found)) f->to->column_count++;
    }
    return (uint32_t)((found - f->to->columns) * f->to->batch_rows);
}

static void place(flattener *f, uint32_t at, subtree tree) {
    if (tree.extent.depth == 0) tree.top = (pl_flat_node){NAN, .children = at};
    f->to->nodes[at] = tree.top;
    f->to->ballots[at] = tree.ballot;
}

/* Goes to `yes` if sign * feature >= sign * bound. */
static subtree fork_at(flattener *f, int32_t feature, int32_t sign, double bound, subtree no,
                       subtree yes) {
    pl_flat_node top = {sign * bound, column_for(f, feature, sign), f->node_count};
    place(f, f->node_count++, no);
    place(f, f->node_count++, yes);
    uint32_t begin = (uint32_t)pl_min(top.children, pl_min(no.extent.begin, yes.extent.begin));
    int32_t depth = 1 + (int32_t)pl_max(no.extent.depth, yes.extent.depth);
    return (subtree){top, .extent = {depth, begin, f->node_count}};
}

/* A binary search among sorted members, for a feature that is no less than the first. */
static subtree search(flattener *f, int32_t feature, const double *members, int32_t count,
                      subtree outside, subtree inside) {
    if (count == 1) return fork_at(f, feature, -1, members[0], outside, inside);
    int32_t half = count / 2;
    subtree low = search(f, feature, members, half, outside, inside);
    subtree high = search(f, feature, members + half, count - half, outside, inside);
    return fork_at(f, feature, 1, members[half], low, high);
}

static subtree fork_by_set(flattener *f, int32_t feature, const double *members, int32_t count,
                           subtree outside, subtree inside, bool missing_is_inside) {
    subtree tree = outside;
    if (count > 0)
        tree = fork_at(f, feature, 1, members[0], outside,
                       search(f, feature, members, count, outside, inside));
    return missing_is_inside ? fork_at(f, feature, 1, -INFINITY, inside, tree) : tree;
}

/* The most forks that build() makes of a node. */
static int64_t most_forks(const pl_tree_node *node) {
    return node->is_leaf                   ? 0
           : node->test & PL_IN_SET        ? 2 * (int64_t)node->run.count + 1
           : pl_tests_equality(node->test) ? 3
                                           : 1;
}

static subtree build(flattener *f, const pl_tree_node *node) {
    if (node->is_leaf) return (subtree){.ballot = node->run, .extent = {0, INT32_MAX, INT32_MAX}};
    subtree no = f->built[node->next[0]], yes = f->built[node->next[1]];
    int32_t feature = node->feature;
    bool takes_missing = node->test & PL_IS_MISSING;
    if (node->test & PL_IN_SET)
        return fork_by_set(f, feature, f->from->members + node->run.first, node->run.count, no, yes,
                           takes_missing);
    /* The test is turned round if need be, so that a missing feature fails it. */
    unsigned test = takes_missing ? ~(unsigned)node->test : node->test;
    subtree fails = takes_missing ? yes : no, holds = takes_missing ? no : yes;
    double bound = node->threshold;
    if (isnan(bound)) return fails;
    if (pl_tests_equality(test))
        return test & PL_IS_EQUAL ? fork_by_set(f, feature, &bound, 1, fails, holds, false)
                                  : fork_by_set(f, feature, &bound, 1, holds, fails, true);
    int32_t sign = test & PL_IS_ABOVE ? 1 : -1;
    if (test & PL_IS_EQUAL) return fork_at(f, feature, sign, bound, fails, holds);
    if (sign * bound == INFINITY) return fails;
    return fork_at(f, feature, sign, nextafter(bound, sign * (double)INFINITY), fails, holds);
}

/* A forest that overflows the cache is fetched again for each batch, so it gets long ones, unless
 * the columns would overflow it too. An odd number of cache lines spreads them over its sets. */
static int32_t batch_rows_for(int64_t nodes, int64_t columns) {
    enum { CACHED_NODES = 1 << 14, CACHED_NUMBERS = 1 << 16, FEW = 72, MANY = 520 };
    return nodes > CACHED_NODES && columns * MANY <= CACHED_NUMBERS ? MANY : FEW;
}

static plait_status allocate(pl_prepare *c, const pl_forest *from, pl_flat_forest *to) {
    int64_t nodes = from->tree_count;
    for (int32_t i = 0; i < from->node_count; i++)
        nodes += 2 * most_forks(&from->nodes[i]);
    int64_t columns = pl_min(nodes, 2 * from->feature_count);
    int32_t rows = batch_rows_for(nodes, columns / 2); /* Most forests use only one sign. */
    if (nodes > INT32_MAX || columns * rows > INT32_MAX)
        return pl_fail(c->env, PLAIT_LIMIT_EXCEEDED, "the trees are too large");
    *to = (pl_flat_forest){from->tree_count, 0, from->feature_count, rows, .votes = from->votes};
    to->columns = pl_prepare_alloc(c, (size_t)columns, sizeof *to->columns);
    to->nodes = pl_prepare_alloc(c, (size_t)nodes, sizeof *to->nodes);
    to->ballots = pl_prepare_alloc(c, (size_t)nodes, sizeof *to->ballots);
    to->trees = pl_prepare_alloc(c, (size_t)from->tree_count, sizeof *to->trees);
    return pl_status(c->env);
}

plait_status pl_flatten_forest(pl_prepare *c, const pl_forest *forest, pl_flat_forest *out_forest) {
    PL_TRY(allocate(c, forest, out_forest));
    flattener f = {c->env, forest, out_forest, .node_count = (uint32_t)forest->tree_count};
    f.built = pl_alloc(c->env, (size_t)forest->node_count, sizeof *f.built);
    for (int32_t i = forest->node_count - 1; i >= 0 && !pl_failed(c->env); i--)
        f.built[forest->order[i]] = build(&f, &forest->nodes[forest->order[i]]);
    for (int32_t i = 0; i < forest->tree_count && !pl_failed(c->env); i++) {
        place(&f, (uint32_t)i, f.built[forest->roots[i]]);
        out_forest->trees[i] = f.built[forest->roots[i]].extent;
    }
    pl_map_free(&f.columns);
    pl_free(f.built);
    return pl_status(c->env);
}

/* Walking */

enum {
    WALKS = 8,        /* One walk is a chain of dependent loads, so this many go down together. */
    BLIND_ROUNDS = 6, /* Up to this depth, finishing is quicker than looking whether all have. */
};

#define EACH_WALK _Pragma("GCC unroll 8") for (int i = 0; i < WALKS; i++)

static void fill_columns(const pl_flat_forest *f, const pl_batch *batch) {
    const int64_t rows = batch->rows, features = batch->features;
    for (int32_t k = 0; k < f->column_count; k++) {
        double *to = (double *)batch->scratch + (int64_t)k * f->batch_rows;
        const double sign = f->columns[k].sign;
        int64_t at = f->columns[k].feature;
        if (batch->dtype == PLAIT_FLOAT32)
            for (int64_t i = 0; i < rows; i++, at += features)
                to[i] = sign * ((const float *)batch->x)[at];
        else
            for (int64_t i = 0; i < rows; i++, at += features)
                to[i] = sign * ((const double *)batch->x)[at];
    }
}

/* Takes each walk to its leaf. Walk i is of row i * `row_step` of the columns. */
static inline __attribute__((always_inline)) void
descend(const pl_flat_node *nodes, const double *columns, int row_step, int32_t depth, size_t *at) {
    for (int32_t round = 0; round < depth; round++) {
        EACH_WALK {
            const pl_flat_node *node = &nodes[at[i]];
            double x = columns[(size_t)node->column + (size_t)(i * row_step)];
            at[i] = (size_t)node->children + (x >= node->threshold);
        }
        if (round < BLIND_ROUNDS || round % 2) continue;
        size_t unfinished = 0;
        EACH_WALK unfinished |= nodes[at[i]].children ^ at[i];
        if (!unfinished) break;
    }
}

static __attribute__((noinline)) void cast_extremes(const pl_vote *votes, int32_t count,
                                                    pl_vote_rule rule, double *scores) {
    for (int32_t i = 0; i < count; i++) {
        double *score = &scores[votes[i].target];
        *score = (rule == PL_VOTES_MIN ? fmin : fmax)(*score, votes[i].weight);
    }
}

static inline void cast_votes(const pl_flat_forest *f, pl_vote_rule rule, size_t leaf,
                              double *scores) {
    const pl_vote *votes = f->votes + f->ballots[leaf].first;
    int32_t count = f->ballots[leaf].count;
    if (rule != PL_VOTES_SUM) cast_extremes(votes, count, rule, scores);
    for (int32_t i = 0; rule == PL_VOTES_SUM && i < count; i++)
        scores[votes[i].target] += votes[i].weight;
}

/* Fetching a tree in order is quicker than missing the cache at random, if most of it is needed. */
static void prefetch_tree(const pl_flat_forest *f, pl_flat_tree tree, int64_t rows) {
    enum { NODES_IN_LINE = 64 / sizeof(pl_flat_node) };
    if (tree.end - tree.begin > rows * tree.depth) return;
    for (uint32_t i = tree.begin; i < tree.end; i += NODES_IN_LINE) {
        __builtin_prefetch(&f->nodes[i], 0, 2);
        __builtin_prefetch(&f->ballots[i], 0, 2);
    }
}

/* All the rows go through one tree before the next, which keeps that in the cache. */
static void walk_by_rows(const pl_flat_forest f, pl_vote_rule rule, const pl_batch b,
                         int64_t rows) {
    for (int32_t tree = 0; tree < f.tree_count; tree++) {
        prefetch_tree(&f, f.trees[tree], rows);
        for (int64_t row = 0; row < rows; row += WALKS) {
            size_t at[WALKS];
            EACH_WALK at[i] = (size_t)tree;
            descend(f.nodes, (const double *)b.scratch + row, 1, f.trees[tree].depth, at);
            EACH_WALK cast_votes(&f, rule, at[i], b.scores + (row + i) * b.width);
        }
    }
}

/* One row goes through several trees at once. Repeats fill up the last group, and cast no votes. */
static void walk_by_trees(const pl_flat_forest f, pl_vote_rule rule, const pl_batch b,
                          int64_t row) {
    for (int32_t first = 0; first < f.tree_count; first += WALKS) {
        int32_t count = (int32_t)pl_min(WALKS, f.tree_count - first), depth = 0;
        size_t at[WALKS];
        EACH_WALK {
            at[i] = (size_t)first + (size_t)(i < count ? i : 0);
            depth = (int32_t)pl_max(depth, f.trees[at[i]].depth);
        }
        descend(f.nodes, (const double *)b.scratch + row, 0, depth, at);
        size_t leaves[WALKS]; /* An index that varies would keep `at` out of the registers. */
        EACH_WALK leaves[i] = at[i];
        for (int32_t i = 0; i < count; i++)
            cast_votes(&f, rule, leaves[i], b.scores + row * b.width);
    }
}

void pl_walk_forest(const pl_flat_forest *forest, pl_vote_rule rule, const pl_batch *batch) {
    int64_t grouped = batch->rows - batch->rows % WALKS;
    fill_columns(forest, batch);
    if (grouped) walk_by_rows(*forest, rule, *batch, grouped);
    for (int64_t row = grouped; row < batch->rows; row++)
        walk_by_trees(*forest, rule, *batch, row);
}
