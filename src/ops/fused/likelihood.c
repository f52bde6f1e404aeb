/* What a cross-entropy reads of y = LogSoftmax(X) along the last axis, without ever holding y.
 *
 * LogLikelihood(X, labels, weights) gives y at each row's label and, optionally, the sum of y times
 * the weights over each row, which label smoothing needs. Absent weights are ones. The labels and
 * both results keep the last axis, with a size of 1.
 *
 * LogLikelihoodGradient(X, labels, weights, dPicked, dTotal) gives dX, in the place of X:
 *
 *   dy = dPicked onehot(labels) + dTotal weights,   dX = dy - softmax(X) sum(dy) */
#include "kernels/normalize.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"

#include <string.h>

enum { X, LABELS, WEIGHTS, D_PICKED, D_TOTAL };
enum { PICKED, TOTAL };

/* Shapes */

/* Checks the inputs of either operator, and gives the shape of a value for each row. */
static pl_type check_inputs(pl_infer *c) {
    pl_type rows = *c->in[X];
    if (!pl_infer_rank(c, X, 1, PLAIT_MAX_RANK)) return rows;
    pl_infer_shape_is(c, WEIGHTS, 1, &rows.dims[rows.rank - 1]);
    rows.dims[rows.rank - 1] = pl_dim_of(1);
    pl_infer_shape_is(c, LABELS, rows.rank, rows.dims);
    pl_infer_shape_is(c, D_PICKED, rows.rank, rows.dims);
    pl_infer_shape_is(c, D_TOTAL, rows.rank, rows.dims);
    return rows;
}

static void infer_likelihood(pl_infer *c) {
    pl_type rows = check_inputs(c);
    pl_infer_set(c, PICKED, rows.rank, rows.dims);
    pl_infer_set(c, TOTAL, rows.rank, rows.dims);
}

static void infer_gradient(pl_infer *c) {
    check_inputs(c);
    pl_infer_like(c, 0, X);
}

/* Running */

typedef struct rows {
    const pl_run *run;
    int64_t count, classes;
    const int64_t *labels;
    const float *weights;
    float weight_sum;
    float *scratch; /* A row for each worker. */
} rows;

static plait_status read_rows(pl_run *c, rows *r) {
    const pl_tensor *x = c->in[X];
    *r = (rows){c, pl_tensor_count(c->in[LABELS]), x->dims[x->rank - 1], c->in[LABELS]->data,
                c->in[WEIGHTS] ? c->in[WEIGHTS]->data : NULL};
    for (int64_t i = 0; i < r->count; i++)
        if (!pl_index_fits(r->labels[i], r->classes))
            return pl_fail_index(c->env, r->labels[i], r->classes);
    return PLAIT_OK;
}

static int64_t label_of(const rows *r, int64_t row) {
    return r->labels[row] + (r->labels[row] < 0 ? r->classes : 0);
}

/* Several sums at once hide the adder's latency. `weights` may be NULL. */
static float weighted_sum(const float *row, const float *weights, int64_t count) {
    enum { WAYS = 8 };
    double sums[WAYS] = {0}, total = 0;
    int64_t i = 0;
    for (; i + WAYS <= count; i += WAYS)
        for (int way = 0; way < WAYS; way++)
            sums[way] += weights ? row[i + way] * weights[i + way] : row[i + way];
    for (; i < count; i++)
        total += weights ? row[i] * weights[i] : row[i];
    for (int way = 0; way < WAYS; way++)
        total += sums[way];
    return (float)total;
}

static void measure_rows(void *user, int64_t begin, int64_t end, int worker) {
    const rows *r = user;
    const pl_run *c = r->run;
    float *y = r->scratch + worker * r->classes;
    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)c->in[X]->data + row * r->classes;
        c->kernels->normalize->softmax(y, x, r->classes, true);
        if (c->out[PICKED]) ((float *)c->out[PICKED]->data)[row] = y[label_of(r, row)];
        if (c->out[TOTAL])
            ((float *)c->out[TOTAL]->data)[row] = weighted_sum(y, r->weights, r->classes);
    }
}

static plait_status run_likelihood(pl_run *c) {
    rows r;
    PL_TRY(read_rows(c, &r));
    r.scratch =
        pl_run_scratch(c, (size_t)r.classes, (size_t)pl_threads_count(c->threads) * sizeof(float));
    if (r.scratch) pl_parallel(c->threads, r.count, (double)r.classes + 60, measure_rows, &r);
    return pl_status(c->env);
}

static float gradient_at(const pl_run *c, int input, int64_t row) {
    return c->in[input] ? ((const float *)c->in[input]->data)[row] : 0;
}

/* A row that the loss ignores gets no gradient, whatever it holds. */
static void pull_back_row(const rows *r, int64_t row) {
    const pl_run *c = r->run;
    int64_t classes = r->classes;
    float *dx = (float *)c->out[0]->data + row * classes;
    float picked = gradient_at(c, D_PICKED, row), total = gradient_at(c, D_TOTAL, row);
    if (picked == 0 && total == 0) {
        memset(dx, 0, (size_t)classes * sizeof *dx);
        return;
    }
    c->kernels->normalize->softmax(dx, (const float *)c->in[X]->data + row * classes, classes,
                                   false);
    float mass = picked + total * r->weight_sum;
    const float *weights = r->weights;
    for (int64_t i = 0; !weights && i < classes; i++)
        dx[i] = total - dx[i] * mass;
    for (int64_t i = 0; weights && i < classes; i++)
        dx[i] = total * weights[i] - dx[i] * mass;
    dx[label_of(r, row)] += picked;
}

static void pull_back_rows(void *user, int64_t begin, int64_t end, int worker) {
    for (int64_t row = begin; row < end; row++)
        pull_back_row(user, row);
}

static plait_status run_gradient(pl_run *c) {
    rows r;
    PL_TRY(read_rows(c, &r));
    r.weight_sum = r.weights ? weighted_sum(r.weights, NULL, r.classes) : (float)r.classes;
    pl_parallel(c->threads, r.count, (double)r.classes + 60, pull_back_rows, &r);
    return PLAIT_OK;
}

/* Formulas */

static pl_edge *sum_rows(pl_builder *b, pl_edge *x) {
    return pl_reduce(b, "ReduceSum", x, PL_INTS(-1), true);
}

static pl_edge *weighted(pl_builder *b, const pl_node *node, pl_edge *x) {
    return pl_input(node, WEIGHTS) ? pl_mul(b, x, pl_input(node, WEIGHTS)) : x;
}

static void expand_likelihood(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *y = pl_emit1(b, "LogSoftmax", pl_input(node, X));
    out[PICKED] = pl_emit(b, "GatherElements", PL_EDGES(y, pl_input(node, LABELS)),
                          PL_ATTRS(pl_int_attr("axis", -1)));
    if (pl_output(node, TOTAL)) out[TOTAL] = sum_rows(b, weighted(b, node, y));
}

/* Each large value here can take the place of the one before. */
static void expand_gradient(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, X), *weights = pl_input(node, WEIGHTS);
    pl_edge *picked = pl_input(node, D_PICKED), *total = pl_input(node, D_TOTAL), *mass = picked;
    if (total) {
        pl_edge *sum = weights ? sum_rows(b, weights) : pl_cast_like(b, pl_size_of(b, x, -1), x);
        mass = pl_add_gradients(b, picked, pl_mul(b, total, sum));
    }
    pl_edge *chances = pl_emit1(b, "Softmax", x), *zero = pl_scalar_like(b, x, 0);
    pl_edge *is_idle = pl_emit2(b, "Equal", mass, zero);
    chances =
        pl_where(b, pl_emit2(b, "And", is_idle, pl_emit1(b, "IsNaN", chances)), zero, chances);
    out[0] = pl_mul(b, chances, pl_neg(b, mass));
    if (total) out[0] = pl_add(b, out[0], weighted(b, node, total));
    if (picked) out[0] = pl_scatter_add(b, out[0], pl_input(node, LABELS), picked, -1);
}

static void vjp_likelihood(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *total = c->out_grad[TOTAL];
    if (c->wanted[X])
        c->in_grad[X] = pl_emit(b, PL_FUSED_DOMAIN ":LogLikelihoodGradient",
                                PL_EDGES(c->in[X], c->in[LABELS], total ? c->in[WEIGHTS] : NULL,
                                         c->out_grad[PICKED], total),
                                PL_NO_ATTRS);
    if (c->wanted[WEIGHTS] && total) {
        pl_edge *terms = pl_mul(b, total, pl_emit1(b, "LogSoftmax", c->in[X]));
        c->in_grad[WEIGHTS] = pl_unbroadcast(b, terms, c->in[WEIGHTS]);
    }
}

static const pl_axis_rule by_row = {pl_track_per_row, PL_ALL_INPUTS & ~PL_INPUT(WEIGHTS)};

const pl_op pl_fused_likelihood_ops[] = {
    {"LogLikelihood", PL_FUSED_DOMAIN, .expand = expand_likelihood, .infer = infer_likelihood,
     .run = run_likelihood, .vjp = vjp_likelihood, .axes = &by_row},
    {"LogLikelihoodGradient", PL_FUSED_DOMAIN, .expand = expand_gradient, .infer = infer_gradient,
     .run = run_gradient, .overwrites = PL_INPUT(X), .axes = &by_row},
    {0},
};
