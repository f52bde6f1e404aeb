/* Ensembles of decision trees. */
#include "ops/ml/forest.h"
#include "ops/ml/predictor.h"

#include <math.h>

/* Numbered as in TreeEnsemble's attribute. */
typedef enum aggregate { AVERAGE, SUM, MIN, MAX, UNKNOWN_AGGREGATE } aggregate;

typedef struct ensemble {
    pl_forest forest;
    aggregate aggregate;
    int64_t width, base_count;
    const double *base;
    /* For two classes whose votes are all for one target: that, or else -1. Its score is the second
     * class's, and the first class's is `both_scores` less that. */
    int64_t sole_target;
    double both_scores;
} ensemble;

static aggregate aggregate_of(const pl_node *node) {
    static const aggregate named[] = {UNKNOWN_AGGREGATE, SUM, AVERAGE, MIN, MAX};
    int choice = pl_attr_choice(node, "aggregate_function",
                                (const char *[]){"SUM", "AVERAGE", "MIN", "MAX", NULL});
    int64_t number = pl_attr_int(node, "aggregate_function", named[choice + 1]);
    return number >= 0 && number < UNKNOWN_AGGREGATE ? (aggregate)number : UNKNOWN_AGGREGATE;
}

static int64_t width_of(const pl_node *node) {
    return node->op->variant == PL_CLASSIFIER ? pl_class_count(node)
                                              : pl_attr_int(node, "n_targets", 1);
}

static void infer_ensemble(pl_infer *c) {
    int64_t width = width_of(c->node), bases = pl_column(c->node, "base_values").dims[0];
    if (pl_infer_check(c, aggregate_of(c->node) != UNKNOWN_AGGREGATE,
                       "aggregate_function is none that ONNX defines") &&
        pl_infer_check(c, bases <= 1 || bases == width, "it has %lld base values for %lld scores",
                       (long long)bases, (long long)width))
        pl_infer_predictor(c, -1, width);
}

/* Votes that are never negative are chances, unless a transform is still to make them so. */
static void find_sole_target(const pl_node *node, ensemble *e) {
    const pl_forest *f = &e->forest;
    pl_transform transform = pl_transform_of(node);
    e->sole_target = node->op->variant == PL_CLASSIFIER && e->width == 2 && f->vote_count
                         ? f->votes[0].target
                         : -1;
    e->both_scores = transform == PL_TRANSFORM_NONE || transform == PL_TRANSFORM_PROBIT;
    for (int32_t i = 0; i < f->vote_count; i++) {
        if (f->votes[i].target != e->sole_target) e->sole_target = -1;
        if (f->votes[i].weight < 0 && transform == PL_TRANSFORM_NONE) e->both_scores = 0;
    }
}

static plait_status prepare_ensemble(pl_prepare *c) {
    ensemble *e = pl_arena_alloc(c->env, c->arena, 1, sizeof *e);
    if (!e) return pl_status(c->env);
    pl_tensor base = pl_column(c->node, "base_values");
    e->aggregate = aggregate_of(c->node);
    e->width = width_of(c->node);
    e->base_count = base.dims[0];
    e->base = pl_prepare_reals(c, &base);
    PL_TRY(pl_read_forest(c, e->width, &e->forest));
    find_sole_target(c->node, e);
    c->state = e;
    return PLAIT_OK;
}

static __attribute__((noinline)) bool is_member(const pl_forest *f, const pl_tree_node *node,
                                                double x) {
    for (int32_t i = 0; i < node->run.count; i++)
        if (f->members[node->run.first + i] == x) return true;
    return isnan(x) && node->test & PL_IS_MISSING;
}

static inline const pl_tree_node *step_down(const pl_forest *f, const pl_tree_node *node,
                                            const double *row) {
    double x = row[node->feature];
    if (__builtin_expect(node->test & PL_IN_SET, 0))
        return &f->nodes[node->next[is_member(f, node, x)]];
    int outcome = (x <= node->threshold) + 2 * (x >= node->threshold);
    return &f->nodes[node->next[node->test >> outcome & 1]];
}

static void cast_votes(const ensemble *e, const pl_tree_node *leaf, double *scores) {
    const pl_vote *votes = e->forest.votes + leaf->run.first;
    int32_t count = leaf->run.count;
    if (e->aggregate <= SUM) {
        for (int32_t i = 0; i < count; i++)
            scores[votes[i].target] += votes[i].weight;
        return;
    }
    for (int32_t i = 0; i < count; i++) {
        double *score = &scores[votes[i].target];
        *score = (e->aggregate == MIN ? fmin : fmax)(*score, votes[i].weight);
    }
}

enum { WALKS = 8 };

/* One walk is a chain of dependent loads, so several go down together, with no branch on the data.
 */
static inline void walk_together(const pl_forest *f, const pl_tree_node **at,
                                 const double *const *rows) {
    for (bool all_done = false; !all_done;) {
        all_done = true;
#pragma GCC unroll 8
        for (int i = 0; i < WALKS; i++) {
            at[i] = step_down(f, at[i], rows[i]);
            all_done &= at[i]->is_leaf;
        }
    }
}

/* The walks are the rows of one tree, and then of the next, which keeps a tree in the cache. The
 * last group is filled up with repeats, which cast no votes. */
static void walk_trees(const ensemble *e, const pl_batch *batch) {
    const pl_forest f = e->forest;
    const pl_batch b = *batch;
    for (int64_t tree = 0, row = 0; tree < f.tree_count;) {
        const pl_tree_node *at[WALKS];
        const double *features[WALKS];
        double *scores[WALKS];
        int count = 0;
        for (; count < WALKS && tree < f.tree_count; count++) {
            at[count] = &f.nodes[f.roots[tree]];
            features[count] = b.x + row * b.features;
            scores[count] = b.scores + row * b.width;
            if (++row < b.rows) continue;
            row = 0;
            tree++;
        }
        for (int i = count; i < WALKS; i++) {
            at[i] = at[0];
            features[i] = features[0];
        }
        walk_together(&f, at, features);
        for (int i = 0; i < count; i++)
            cast_votes(e, at[i], scores[i]);
    }
}

static void finish_row(const ensemble *e, double *scores) {
    for (int64_t i = 0; i < e->width; i++) {
        if (e->aggregate > SUM && isnan(scores[i])) scores[i] = 0;
        if (e->aggregate == AVERAGE && e->forest.tree_count) scores[i] /= e->forest.tree_count;
        if (e->base_count) scores[i] += e->base[e->base_count > 1 ? i : 0];
    }
    if (e->sole_target < 0) return;
    scores[1] = scores[e->sole_target];
    scores[0] = e->both_scores - scores[1];
}

static void score_rows(const void *state, const pl_batch *batch) {
    const ensemble *e = state;
    /* NaN stands for no vote so far, since fmin() and fmax() pass over it. */
    for (int64_t i = 0; i < batch->rows * batch->width; i++)
        batch->scores[i] = e->aggregate <= SUM ? 0 : NAN;
    walk_trees(e, batch);
    for (int64_t i = 0; i < batch->rows; i++)
        finish_row(e, batch->scores + i * batch->width);
}

static plait_status run_ensemble(pl_run *c) {
    const ensemble *e = c->state;
    int64_t features = c->in[0]->dims[c->in[0]->rank - 1];
    if (features < e->forest.feature_count)
        return pl_run_fail(c, "the trees read %lld features, but a row has %lld",
                           (long long)e->forest.feature_count, (long long)features);
    return pl_run_predictor(c, (pl_scorer){score_rows, e->width, 40.0 * e->forest.tree_count});
}

#define ENSEMBLE .infer = infer_ensemble, .prepare = prepare_ensemble, .run = run_ensemble

const pl_op pl_ml_trees_ops[] = {
    {"TreeEnsemble", PL_PREDICTOR(PL_REGRESSOR), ENSEMBLE},
    {"TreeEnsembleRegressor", PL_PREDICTOR(PL_REGRESSOR), ENSEMBLE},
    {"TreeEnsembleClassifier", PL_PREDICTOR(PL_CLASSIFIER), ENSEMBLE},
    {0},
};
