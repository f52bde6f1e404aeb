#include "ops/ml/predictor.h"

#include "base/convert.h"
#include "kernels/elementwise.h"
#include "kernels/normalize.h"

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

typedef struct prediction {
    const pl_run *c;
    pl_scorer scorer;
    pl_transform transform;
    pl_tensor labels;
    const pl_tensor *out_labels, *out_scores; /* Either may be NULL. */
    int64_t rows, features, batch_rows;
    /* For each worker in turn: the scorer's scratch, the scores, the classes, and converted
     * features. */
    char *memory;
    size_t scores_at, classes_at, features_at, memory_size;
} prediction;

static void *row_in(const pl_tensor *tensor, int64_t row, int64_t width) {
    return (char *)tensor->data + (size_t)(row * width) * pl_dtype_size(tensor->dtype);
}

/* Labels */

static int64_t position_of_greatest(const double *scores, int64_t count) {
    int64_t best = 0;
    double most = scores[0];
    for (int64_t i = 1; i < count; i++) {
        best += (i - best) & -(int64_t)(scores[i] > most); /* A branch would be mispredicted. */
        most = scores[i] > most ? scores[i] : most;
    }
    return best;
}

static void write_labels(const prediction *p, const pl_batch *batch, void *to) {
    for (int64_t i = 0; i < batch->rows; i++) {
        int64_t chosen = batch->classes[i];
        if (chosen < 0)
            chosen = position_of_greatest(batch->scores + i * batch->width, batch->width);
        if (p->labels.dtype == PLAIT_STRING)
            ((plait_string *)to)[i] = ((const plait_string *)p->labels.data)[chosen];
        else
            ((int64_t *)to)[i] = ((const int64_t *)p->labels.data)[chosen];
    }
}

/* Scores */

/* Winitzki's approximation of the inverse error function, which ONNX's reference uses too. */
static double probit(double chance) {
    const double a = 0.147;
    double x = 2 * chance - 1, logarithm = log((1 - x) * (1 + x));
    double shift = 2 / (M_PI * a) + logarithm / 2;
    return copysign(M_SQRT2 * sqrt(sqrt(shift * shift - logarithm / a) - shift), x);
}

/* With `spares_zeros`, scores of about zero stay out of it. */
static void softmax(double *scores, int64_t count, bool spares_zeros) {
    double peak = scores[position_of_greatest(scores, count)], total = 0;
    for (int64_t i = 0; i < count; i++)
        total += scores[i] = spares_zeros && fabs(scores[i]) <= 1e-7 ? 0 : exp(scores[i] - peak);
    for (int64_t i = 0; i < count && total != 0; i++)
        scores[i] /= total;
}

static void transform(pl_transform kind, double *scores, int64_t count) {
    if (kind == PL_TRANSFORM_SOFTMAX || kind == PL_TRANSFORM_SOFTMAX_ZERO)
        softmax(scores, count, kind == PL_TRANSFORM_SOFTMAX_ZERO);
    for (int64_t i = 0; kind == PL_TRANSFORM_LOGISTIC && i < count; i++)
        scores[i] = 1 / (1 + exp(-scores[i]));
    for (int64_t i = 0; kind == PL_TRANSFORM_PROBIT && i < count; i++)
        scores[i] = probit(scores[i]);
}

/* The usual transforms are left to the vector kernels, if the output is float32. */
static void write_scores(const prediction *p, const pl_batch *batch, void *to) {
    const pl_kernels *kernels = p->c->kernels;
    plait_dtype dtype = p->out_scores->dtype;
    int64_t count = batch->rows * batch->width;
    bool is_usual = dtype == PLAIT_FLOAT32 && p->transform < PL_TRANSFORM_SOFTMAX_ZERO;
    for (int64_t row = 0; !is_usual && row < batch->rows; row++)
        transform(p->transform, batch->scores + row * batch->width, batch->width);
    pl_convert(to, dtype, batch->scores, PLAIT_FLOAT64, count);
    if (is_usual && p->transform == PL_TRANSFORM_SOFTMAX)
        pl_softmax_rows(kernels, to, to, batch->rows, batch->width, false);
    if (is_usual && p->transform == PL_TRANSFORM_LOGISTIC)
        pl_apply(kernels, &(pl_scalar_function){PL_FN_SIGMOID}, dtype,
                 &(pl_span){to, {to}, 0, count});
}

/* Running */

static void predict_batches(void *user, int64_t begin, int64_t end, int worker) {
    const prediction *p = user;
    const pl_tensor *x = p->c->in[0];
    char *memory = p->memory + (size_t)worker * p->memory_size;
    int64_t *classes = (int64_t *)(memory + p->classes_at);
    pl_batch batch = {0,
                      p->features,
                      p->scorer.width,
                      p->scorer.dtype,
                      NULL,
                      (double *)(memory + p->scores_at),
                      classes,
                      memory};
    for (int64_t first = begin * p->batch_rows; first < end * p->batch_rows;
         first += p->batch_rows) {
        batch.rows = pl_min(p->batch_rows, p->rows - first);
        batch.x = row_in(x, first, p->features);
        if (x->dtype != batch.dtype) {
            pl_convert(memory + p->features_at, batch.dtype, batch.x, x->dtype,
                       batch.rows * p->features);
            batch.x = memory + p->features_at;
        }
        memset(classes, -1, (size_t)batch.rows * sizeof *classes);
        memset(batch.scores, 0, (size_t)(batch.rows * batch.width) * sizeof *batch.scores);
        p->scorer.score(p->c, &batch);
        if (p->out_labels) write_labels(p, &batch, row_in(p->out_labels, first, 1));
        if (p->out_scores) write_scores(p, &batch, row_in(p->out_scores, first, batch.width));
    }
}

plait_status pl_run_predictor(pl_run *c, pl_scorer scorer) {
    enum { LEAST_ROWS = 8 };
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
    int64_t share = pl_round_up(pl_ceil_div(p.rows, pl_threads_count(c->threads)), LEAST_ROWS);
    p.batch_rows = pl_min(p.rows, pl_min(share, scorer.most_rows));
    size_t converted = x->dtype == scorer.dtype ? 0 : (size_t)(p.batch_rows * p.features);
    p.scores_at = pl_aligned(scorer.scratch_size);
    p.classes_at = p.scores_at + pl_aligned((size_t)(p.batch_rows * scorer.width) * sizeof(double));
    p.features_at = p.classes_at + pl_aligned((size_t)p.batch_rows * sizeof(int64_t));
    p.memory_size = p.features_at + pl_aligned(converted * pl_dtype_size(scorer.dtype));
    p.memory = pl_run_scratch(c, p.memory_size, (size_t)pl_threads_count(c->threads));
    if (!p.memory) return pl_status(c->env);
    double row_cost = scorer.row_cost + 5 * (double)scorer.width;
    pl_parallel(c->threads, pl_ceil_div(p.rows, p.batch_rows), row_cost * (double)p.batch_rows,
                predict_batches, &p);
    return PLAIT_OK;
}
