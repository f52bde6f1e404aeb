/* What the classifiers and regressors share: rows of features go in, and scores come out, which are
 * then transformed. A classifier has the labels as output 0, and the scores as output 1. */
#ifndef PL_OPS_ML_PREDICTOR_H
#define PL_OPS_ML_PREDICTOR_H

#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/ml/column.h"

/* The `variant` of a predictor's descriptor. */
enum { PL_REGRESSOR, PL_CLASSIFIER };

/* Numbered as in TreeEnsemble's attribute. */
typedef enum pl_transform {
    PL_TRANSFORM_NONE,
    PL_TRANSFORM_SOFTMAX,
    PL_TRANSFORM_LOGISTIC,
    PL_TRANSFORM_SOFTMAX_ZERO,
    PL_TRANSFORM_PROBIT,
    PL_TRANSFORM_UNKNOWN,
} pl_transform;

pl_transform pl_transform_of(const pl_node *node);

/* How many labels a classifier has. */
int64_t pl_class_count(const pl_node *node);

/* The common shape rule, for `width` scores in a row. It demands exactly `features` in a row of the
 * input, unless that is negative. A vector counts as one row. */
bool pl_infer_predictor(pl_infer *c, int64_t features, int64_t width);

enum { PL_BATCH_ROWS = 32 };

/* Up to PL_BATCH_ROWS rows. */
typedef struct pl_batch {
    int64_t rows, features, width;
    const double *x;
    double *scores;
    int64_t *classes; /* Left at -1, a row's class is that of its greatest score. */
    double *scratch;
} pl_batch;

typedef struct pl_scorer {
    void (*score)(const void *state, const pl_batch *batch);
    int64_t width; /* The scores in a row. */
    double row_cost;
    int64_t scratch_count;
} pl_scorer;

/* The common run, which passes the node's prepared state to the scorer. */
plait_status pl_run_predictor(pl_run *c, pl_scorer scorer);

/* The sum of x[i] y[i], or of (x[i] - y[i])^2. */
double pl_dot_reals(const double *x, const double *y, int64_t count);
double pl_squared_distance(const double *x, const double *y, int64_t count);

#define PL_PREDICTOR(kind)                                                                         \
    PL_ML_DOMAIN, .variant = (kind), .no_gradient = "it is a fitted predictor, not a layer",       \
                  .axes = &pl_axes_per_row

#endif
