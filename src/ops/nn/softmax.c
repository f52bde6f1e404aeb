/* Softmax, LogSoftmax and Hardmax. */
#include "kernels/normalize.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"
#include "ops/math/reduction.h"
#include "ops/older/forms.h"
#include "ops/on_device/forms.h"

#include <math.h>
#include <string.h>

enum { SOFTMAX, LOG_SOFTMAX };
enum { BAND = 64 }; /* The columns in one item of work. */

/* Before opset 13, all the axes from `axis` on counted as one. */
static void upgrade_softmax(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    int64_t axis = pl_attr_int(node, "axis", 1);
    int rank = x->type.rank;
    if (axis == -1 || (rank > 0 && axis == rank - 1)) {
        out[0] = pl_emit1(b, node->op_type, x);
    } else if (rank >= 0 && (axis < -rank || axis > rank)) {
        out[0] = pl_emit_fail(b, PLAIT_INVALID_MODEL, "axis %lld is out of range for rank %d",
                              (long long)axis, rank);
    } else {
        pl_edge *rows = pl_emit(b, "Flatten", PL_EDGES(x), PL_ATTRS(pl_int_attr("axis", axis)));
        out[0] = pl_reshape_like(b, pl_emit1(b, node->op_type, rows), x);
    }
}

static void infer_softmax(pl_infer *c) {
    pl_infer_axis(c, pl_attr_int(c->node, "axis", -1), c->in[0]->rank);
    pl_infer_like(c, 0, 0);
}

/* The tensor as [outer, count, inner], with the inner axis cut into bands. */
typedef struct lines {
    const pl_run *run;
    int64_t count, inner, bands;
} lines;

static void softmax_f64(double *y, const double *x, int64_t count, int64_t stride, bool logarithm) {
    double most = -INFINITY, ones = 0, rest = 0;
    for (int64_t i = 0; i < count; i++)
        most = x[i * stride] > most ? x[i * stride] : most;
    /* The terms of 1 are counted apart, or they would round small ones out of the logarithm. */
    for (int64_t i = 0; i < count; i++) {
        double shifted = x[i * stride] - most, term = exp(shifted);
        ones += shifted == 0;
        rest += shifted == 0 ? 0 : term;
        y[i * stride] = logarithm ? shifted : term;
    }
    double log_sum = log1p(ones - 1 + rest);
    for (int64_t i = 0; i < count; i++)
        y[i * stride] = logarithm ? y[i * stride] - log_sum : y[i * stride] / (ones + rest);
}

static void normalize_rows(void *user, int64_t begin, int64_t end, int worker) {
    const lines *l = user;
    const pl_run *c = l->run;
    pl_softmax_rows(c->kernels, (float *)c->out[0]->data + begin * l->count,
                    (const float *)c->in[0]->data + begin * l->count, end - begin, l->count,
                    c->node->op->variant == LOG_SOFTMAX);
}

static void normalize_bands(void *user, int64_t begin, int64_t end, int worker) {
    const lines *l = user;
    const pl_run *c = l->run;
    bool logarithm = c->node->op->variant == LOG_SOFTMAX;
    for (int64_t item = begin; item < end; item++) {
        int64_t column = item % l->bands * BAND, width = pl_min(BAND, l->inner - column);
        int64_t start = item / l->bands * l->count * l->inner + column;
        if (c->out[0]->dtype == PLAIT_FLOAT32) {
            float *y = (float *)c->out[0]->data + start;
            const float *x = (const float *)c->in[0]->data + start;
            c->kernels->normalize->softmax_columns(y, x, l->count, l->inner, width, logarithm);
            continue;
        }
        for (int64_t at = start; at < start + width; at++)
            softmax_f64((double *)c->out[0]->data + at, (const double *)c->in[0]->data + at,
                        l->count, l->inner, logarithm);
    }
}

static plait_status run_softmax(pl_run *c) {
    const pl_tensor *x = c->in[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", -1), x->rank);
    lines l = {c, x->dims[axis], pl_product(x->dims, axis + 1, x->rank)};
    l.bands = pl_ceil_div(l.inner, BAND);
    double cost = (double)l.count * (double)pl_min(l.inner, BAND) + 60;
    int64_t outer = pl_product(x->dims, 0, axis);
    if (x->dtype == PLAIT_FLOAT32 && l.inner == 1)
        pl_parallel(c->threads, outer, fmin(cost, 4 * (double)l.count), normalize_rows, &l);
    else
        pl_parallel(c->threads, outer * l.bands, cost, normalize_bands, &l);
    return PLAIT_OK;
}

/* The first of the greatest wins, and NaN counts as greater than any number. */
static plait_status run_hardmax(pl_run *c) {
    const pl_tensor *x = c->in[0], *y = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", -1), x->rank);
    int64_t count = pl_tensor_count(x) / x->dims[axis],
            inner = pl_product(x->dims, axis + 1, x->rank);
    pl_tensor positions;
    PL_TRY(pl_run_scratch_tensor(c, PLAIT_INT64, 1, &count, &positions));
    PL_TRY(pl_find_extremes(c, PL_REDUCE_MAX, x, axis, false, &positions));
    const int64_t *winners = positions.data;
    memset(y->data, 0, pl_tensor_bytes(y));
    for (int64_t i = 0; i < count; i++) {
        int64_t at = (i / inner * x->dims[axis] + winners[i]) * inner + i % inner;
        if (y->dtype == PLAIT_FLOAT32)
            ((float *)y->data)[at] = 1;
        else
            ((double *)y->data)[at] = 1;
    }
    return PLAIT_OK;
}

static pl_edge *sum_along_axis(pl_vjp *c, pl_edge *x) {
    return pl_reduce(c->b, "ReduceSum", x, PL_INTS(pl_attr_int(c->node, "axis", -1)), true);
}

/* The output, with `filler` where it is NaN and its gradient is 0. A row of minus infinities is NaN
 * throughout, and a model that then discards the row must get no gradient from it. */
static pl_edge *guarded_output(pl_vjp *c, double filler) {
    pl_builder *b = c->b;
    pl_edge *y = c->out[0];
    pl_edge *idle = pl_emit2(b, "Equal", c->out_grad[0], pl_scalar_like(b, y, 0));
    pl_edge *discarded = pl_emit2(b, "And", idle, pl_emit1(b, "IsNaN", y));
    return pl_where(b, discarded, pl_scalar_like(b, y, filler), y);
}

/* dx = y (g - sum(g y)) */
static void vjp_softmax(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *y = guarded_output(c, 0), *grad = c->out_grad[0];
    c->in_grad[0] = pl_mul(b, y, pl_sub(b, grad, sum_along_axis(c, pl_mul(b, grad, y))));
}

/* dx = g - exp(y) sum(g) */
static void vjp_log_softmax(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *softmax = pl_emit1(b, "Exp", guarded_output(c, -INFINITY)), *grad = c->out_grad[0];
    c->in_grad[0] = pl_sub(b, grad, pl_mul(b, softmax, sum_along_axis(c, grad)));
}

static int track_softmax(const pl_site *s) {
    bool flattens = s->node->opset < 13;
    int axis = pl_attr_axis(s->node, flattens ? 1 : -1);
    return pl_track_mixing(s, axis, flattens ? PLAIT_MAX_RANK : axis);
}

static bool permute_softmax(pl_permuted_node *p) {
    return pl_permute_axis_attr(p, -1);
}

#define ALONG_AXIS                                                                                 \
    .upgrade_before = 13, .upgrade = upgrade_softmax, .infer = infer_softmax,                      \
    .computes_in = PL_F32 | PL_F64, .overwrites = PL_INPUT(0),                                     \
    .axes = PL_AXES(track_softmax, PL_INPUT(0), .permute = permute_softmax)

const pl_op pl_nn_softmax_ops[] = {
    {"Softmax", .variant = SOFTMAX, .run = run_softmax, .vjp = vjp_softmax,
     .device = &pl_softmax_on_device, ALONG_AXIS, .older = pl_older_softmax},
    {"LogSoftmax", .variant = LOG_SOFTMAX, .run = run_softmax, .vjp = vjp_log_softmax,
     .device = &pl_log_softmax_on_device, ALONG_AXIS, .older = pl_older_softmax},
    {"Hardmax", .run = run_hardmax, .flags = PL_OP_ZERO_GRADIENT, ALONG_AXIS,
     .older = pl_older_softmax},
    {0},
};
