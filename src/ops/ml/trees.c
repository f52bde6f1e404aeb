/* Ensembles of decision trees. */
#include "ops/ml/flat_forest.h"

#include <math.h>

/* Numbered as in TreeEnsemble's attribute. */
typedef enum aggregate { AVERAGE, SUM, MIN, MAX, UNKNOWN_AGGREGATE } aggregate;

typedef struct ensemble {
    pl_flat_forest forest;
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
static void find_sole_target(const pl_node *node, const pl_forest *f, ensemble *e) {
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
    c->state = e;
    pl_forest forest;
    if (pl_read_forest(c, e->width, &forest) == PLAIT_OK) {
        find_sole_target(c->node, &forest, e);
        pl_flatten_forest(c, &forest, &e->forest);
    }
    pl_forest_free(&forest);
    return pl_status(c->env);
}

/* Turns one target's tallies into its scores. */
static void finish_target(const ensemble *e, const pl_batch *batch, int64_t target) {
    double base = e->base_count ? e->base[e->base_count > 1 ? target : 0] : 0;
    double trees = e->aggregate == AVERAGE ? e->forest.tree_count : 0;
    double *scores = batch->scores + target;
    for (int64_t i = 0, width = e->width; i < batch->rows; i++, scores += width) {
        double tally = e->aggregate > SUM && isnan(*scores) ? 0 : *scores;
        *scores = (trees ? tally / trees : tally) + base;
    }
}

static void score_rows(const pl_run *c, const pl_batch *batch) {
    static const pl_vote_rule rules[] = {PL_VOTES_SUM, PL_VOTES_SUM, PL_VOTES_MIN, PL_VOTES_MAX};
    const ensemble *e = c->state;
    /* NaN stands for no vote so far. */
    for (int64_t i = 0; e->aggregate > SUM && i < batch->rows * batch->width; i++)
        batch->scores[i] = NAN;
    pl_walk_forest(&e->forest, rules[e->aggregate], batch);
    for (int64_t target = 0; target < e->width && (e->aggregate != SUM || e->base_count); target++)
        finish_target(e, batch, target);
    for (int64_t i = 0; e->sole_target >= 0 && i < batch->rows; i++) {
        double *pair = batch->scores + 2 * i;
        pair[1] = pair[e->sole_target];
        pair[0] = e->both_scores - pair[1];
    }
}

static plait_status run_ensemble(pl_run *c) {
    const ensemble *e = c->state;
    int64_t features = c->in[0]->dims[c->in[0]->rank - 1];
    if (features < e->forest.feature_count)
        return pl_run_fail(c, "the trees read %lld features, but a row has %lld",
                           (long long)e->forest.feature_count, (long long)features);
    pl_scorer scorer = {score_rows,
                        c->in[0]->dtype == PLAIT_FLOAT32 ? PLAIT_FLOAT32 : PLAIT_FLOAT64,
                        e->width,
                        e->forest.batch_rows,
                        15.0 * e->forest.tree_count + e->forest.column_count,
                        (size_t)e->forest.column_count * (size_t)e->forest.batch_rows *
                            sizeof(double)};
    return pl_run_predictor(c, scorer);
}

#define ENSEMBLE .infer = infer_ensemble, .prepare = prepare_ensemble, .run = run_ensemble

const pl_op pl_ml_trees_ops[] = {
    {"TreeEnsemble", PL_PREDICTOR(PL_REGRESSOR), ENSEMBLE},
    {"TreeEnsembleRegressor", PL_PREDICTOR(PL_REGRESSOR), ENSEMBLE},
    {"TreeEnsembleClassifier", PL_PREDICTOR(PL_CLASSIFIER), ENSEMBLE},
    {0},
};
