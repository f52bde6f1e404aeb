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

/* Some rows of the input. */
typedef struct pl_batch {
    int64_t rows, features, width;
    plait_dtype dtype;
    const void *x;
    double *scores;   /* They start as 0. */
    int64_t *classes; /* Left at -1, a row's class is that of its greatest score. */
    void *scratch;
} pl_batch;

typedef struct pl_scorer {
    /* It runs on any thread. */
    void (*score)(const pl_run *c, const pl_batch *batch);
    plait_dtype dtype; /* That it takes the features in. */
    int64_t width;     /* The scores in a row. */
    int64_t most_rows; /* In a batch. */
    double row_cost;
    size_t scratch_size;
} pl_scorer;

/* The common run. */
plait_status pl_run_predictor(pl_run *c, pl_scorer scorer);

#define PL_PREDICTOR(kind)                                                                         \
    PL_ML_DOMAIN, .variant = (kind), .no_gradient = "it is a fitted predictor, not a layer",       \
                  .axes = &pl_axes_per_row

#endif
