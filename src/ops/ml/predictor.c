#include "ops/ml/predictor.h"

#include "base/convert.h"

#include <math.h>
#include <string.h>

pl_transform pl_transform_of(const pl_node *node) {
    static const char *const names[] = {"NONE",         "SOFTMAX", "LOGISTIC",
                                        "SOFTMAX_ZERO", "PROBIT",  NULL};
    int64_t choice =
        pl_attr_int(node, "post_transform", pl_attr_choice(node, "post_transform", names));
    return choice >= 0 && choice < PL_TRANSFORM_UNKNOWN ? (pl_transform)choice
                                                        : PL_TRANSFORM_UNKNOWN;
}

int64_t pl_class_count(const pl_node *node) {
    return pl_column(node, "classlabels_").dims[0];
}

bool pl_infer_predictor(pl_infer *c, int64_t features, int64_t width) {
    const pl_type *x = c->in[0];
    pl_tensor labels = pl_column(c->node, "classlabels_");
    bool classifies = c->node->op->variant == PL_CLASSIFIER;
    if (!pl_infer_rank(c, 0, 1, 2) ||
        !pl_infer_check(c, pl_transform_of(c->node) != PL_TRANSFORM_UNKNOWN,
                        "post_transform is none that ONNX defines") ||
        !pl_infer_check(c, !classifies || labels.data, "it has no class labels") ||
        !pl_infer_check(c, width > 0, "it would give %lld scores for each row", (long long)width))
        return false;
    if (features >= 0)
        pl_infer_equal(c, x->dims[x->rank - 1], pl_dim_of(features),
                       "the features given and expected");
    pl_dim rows = x->rank == 2 ? x->dims[0] : pl_dim_of(1);
    pl_infer_set(c, classifies, 2, (pl_dim[]){rows, pl_dim_of(width)});
    if (classifies) {
        pl_infer_set(c, 0, 1, &rows);
        c->out[0].dtype = labels.dtype;
    }
    return !pl_failed(c->env);
}

/* Transforms */

static int64_t position_of_greatest(const double *scores, int64_t count) {
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        if (scores[i] > scores[best]) best = i;
    return best;
}

/* With `spares_zeros`, scores of about zero stay out of it. */
static void softmax(double *scores, int64_t count, bool spares_zeros) {
    double peak = scores[position_of_greatest(scores, count)], total = 0;
    for (int64_t i = 0; i < count; i++)
        total += scores[i] = spares_zeros && fabs(scores[i]) <= 1e-7 ? 0 : exp(scores[i] - peak);
    for (int64_t i = 0; i < count && total != 0; i++)
        scores[i] /= total;
}

/* Winitzki's approximation of the inverse error function, which ONNX's reference uses too. */
static double probit(double chance) {
    const double a = 0.147;
    double x = 2 * chance - 1, logarithm = log((1 - x) * (1 + x));
    double shift = 2 / (M_PI * a) + logarithm / 2;
    return copysign(M_SQRT2 * sqrt(sqrt(shift * shift - logarithm / a) - shift), x);
}

static void transform(pl_transform kind, double *scores, int64_t count) {
    if (kind == PL_TRANSFORM_SOFTMAX || kind == PL_TRANSFORM_SOFTMAX_ZERO)
        softmax(scores, count, kind == PL_TRANSFORM_SOFTMAX_ZERO);
    for (int64_t i = 0; kind == PL_TRANSFORM_LOGISTIC && i < count; i++)
        scores[i] = 1 / (1 + exp(-scores[i]));
    for (int64_t i = 0; kind == PL_TRANSFORM_PROBIT && i < count; i++)
        scores[i] = probit(scores[i]);
}

/* Running */

typedef struct prediction {
    const pl_run *c;
    pl_scorer scorer;
    pl_transform transform;
    pl_tensor labels;
    const pl_tensor *out_labels, *out_scores; /* Either may be NULL. */
    int64_t rows, features, width, batch_rows;
    double *memory; /* For each worker in turn: the features, the scores, and the scratch. */
    int64_t memory_count;
} prediction;

static void *row_in(const pl_tensor *tensor, int64_t row, int64_t width) {
    return (char *)tensor->data + (size_t)(row * width) * pl_dtype_size(tensor->dtype);
}

static void finish_batch(const prediction *p, const pl_batch *batch, int64_t first) {
    for (int64_t i = 0; i < batch->rows; i++) {
        double *scores = batch->scores + i * p->width;
        int64_t chosen =
            batch->classes[i] < 0 ? position_of_greatest(scores, p->width) : batch->classes[i];
        if (p->out_labels)
            memcpy(row_in(p->out_labels, first + i, 1), row_in(&p->labels, chosen, 1),
                   pl_dtype_size(p->labels.dtype));
        transform(p->transform, scores, p->width);
    }
    if (p->out_scores)
        pl_convert(row_in(p->out_scores, first, p->width), p->out_scores->dtype, batch->scores,
                   PLAIT_FLOAT64, batch->rows * p->width);
}

static void predict_batches(void *user, int64_t begin, int64_t end, int worker) {
    const prediction *p = user;
    const pl_tensor *x = p->c->in[0];
    double *features = p->memory + worker * p->memory_count,
           *scores = features + p->batch_rows * p->features;
    int64_t classes[PL_BATCH_ROWS];
    pl_batch batch = {
        0, p->features, p->width, features, scores, classes, scores + p->batch_rows * p->width};
    for (int64_t first = begin * p->batch_rows; first < end * p->batch_rows;
         first += p->batch_rows) {
        batch.rows = pl_min(p->batch_rows, p->rows - first);
        pl_convert(features, PLAIT_FLOAT64, row_in(x, first, p->features), x->dtype,
                   batch.rows * p->features);
        for (int64_t i = 0; i < batch.rows; i++)
            classes[i] = -1;
        p->scorer.score(p->c->state, &batch);
        finish_batch(p, &batch, first);
    }
}

plait_status pl_run_predictor(pl_run *c, pl_scorer scorer) {
    const pl_tensor *x = c->in[0];
    bool classifies = c->node->op->variant == PL_CLASSIFIER;
    prediction p = {c,
                    scorer,
                    pl_transform_of(c->node),
                    pl_column(c->node, "classlabels_"),
                    classifies ? c->out[0] : NULL,
                    c->out[classifies]};
    p.rows = pl_product(x->dims, 0, x->rank - 1);
    p.features = x->dims[x->rank - 1];
    p.width = scorer.width;
    p.batch_rows = pl_min(p.rows, PL_BATCH_ROWS);
    p.memory_count = p.batch_rows * (p.features + p.width) + scorer.scratch_count;
    p.memory = pl_run_scratch(c, (size_t)p.memory_count,
                              (size_t)pl_threads_count(c->threads) * sizeof *p.memory);
    if (!p.memory) return pl_status(c->env);
    pl_parallel(c->threads, pl_ceil_div(p.rows, p.batch_rows),
                scorer.row_cost * (double)p.batch_rows, predict_batches, &p);
    return PLAIT_OK;
}

/* Several partial sums, so that the additions overlap. */
static inline double sum_of_terms(const double *x, const double *y, int64_t count, bool of_gaps) {
    enum { PARTS = 8 };
    double parts[PARTS] = {0}, total = 0;
    int64_t i = 0;
    for (; i + PARTS <= count; i += PARTS)
#pragma GCC unroll 8
        for (int k = 0; k < PARTS; k++)
            parts[k] +=
                of_gaps ? (x[i + k] - y[i + k]) * (x[i + k] - y[i + k]) : x[i + k] * y[i + k];
    for (; i < count; i++)
        total += of_gaps ? (x[i] - y[i]) * (x[i] - y[i]) : x[i] * y[i];
    return total + ((parts[0] + parts[2]) + (parts[4] + parts[6])) +
           ((parts[1] + parts[3]) + (parts[5] + parts[7]));
}

double pl_dot_reals(const double *x, const double *y, int64_t count) {
    return sum_of_terms(x, y, count, false);
}

double pl_squared_distance(const double *x, const double *y, int64_t count) {
    return sum_of_terms(x, y, count, true);
}
