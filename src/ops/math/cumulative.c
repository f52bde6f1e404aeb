/* Running sums and products along an axis. The `variant` of each is its pl_accumulation. */
#include "device/reduce.h"
#include "kernels/reduce.h"
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"
#include "ops/math/ranges.h"
#include "ops/math/recurrence.h"

static void infer_cumulative(pl_infer *c) {
    int64_t axis;
    if (!pl_infer_scalar(c, 1)) return;
    if (pl_infer_ints(c, 1, &axis, 1) == 1) pl_infer_axis(c, axis, c->in[0]->rank);
    pl_infer_like(c, 0, 0);
}

static void infer_log_cum_sum_exp(pl_infer *c) {
    pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), c->in[0]->rank);
    pl_infer_like(c, 0, 0);
}

typedef struct scan_job {
    const pl_kernels *kernels;
    pl_column_scan
        whole; /* Its width is that of all `tiles`, and it starts at the first element. */
    int64_t tiles;
} scan_job;

static void scan_tiles(void *user, int64_t begin, int64_t end, int worker) {
    const scan_job *job = user;
    const int64_t size = (int64_t)pl_dtype_size(job->whole.dtype);
    for (int64_t item = begin; item < end; item++) {
        pl_column_scan s = job->whole;
        int64_t row = item / job->tiles * s.length + (s.step < 0 ? s.length - 1 : 0);
        int64_t column = item % job->tiles * PL_SCAN_WIDTH, at = (row * s.width + column) * size;
        s.to = (char *)s.to + at;
        s.from = (const char *)s.from + at;
        s.width = pl_min(PL_SCAN_WIDTH, s.width - column);
        job->kernels->reduce->scan(&s);
    }
}

static plait_status run_cumulative(pl_run *c) {
    const pl_tensor *x = c->in[0], *y = c->out[0];
    int64_t named = c->in[1] ? pl_tensor_int(c->in[1], 0) : pl_attr_int(c->node, "axis", 0);
    int axis = pl_axis(named, x->rank);
    pl_along along = pl_along_axes(x, axis, axis + 1);
    pl_accumulation kind = (pl_accumulation)c->node->op->variant;
    bool exclusive = pl_attr_int(c->node, "exclusive", 0);
    bool reverse = pl_attr_int(c->node, "reverse", 0);
    if (c->queue) {
        pl_device_scan(c->queue, (pl_scan_kind){kind == PL_RUNNING_PRODUCT, exclusive, reverse},
                       along, y, x);
        return pl_status(c->env);
    }
    scan_job job = {c->kernels,
                    {kind, x->dtype, exclusive, y->data, x->data, along.inner, along.length,
                     reverse ? -along.inner : along.inner},
                    pl_ceil_div(along.inner, PL_SCAN_WIDTH)};
    double cost = kind == PL_RUNNING_LOG_SUM_EXP ? 60 : 2;
    pl_parallel(c->threads, along.outer * job.tiles,
                cost * (double)(along.length * pl_min(along.inner, PL_SCAN_WIDTH)), scan_tiles,
                &job);
    return PLAIT_OK;
}

static void vjp_cum_sum(pl_vjp *c) {
    c->in_grad[0] = pl_emit(c->b, "CumSum", PL_EDGES(c->out_grad[0], c->in[1]),
                            PL_ATTRS(pl_attr_of(c->node, "exclusive"),
                                     pl_int_attr("reverse", !pl_attr_int(c->node, "reverse", 0))));
}

/* An element's slope in a later product is the product before it, times the factors between. So
 * its gradient is the product before it, times a recurrence that runs the other way. Either can
 * overflow where their product does not, so they are in float64. */
static pl_edge *gradient_along(pl_vjp *c, int axis) {
    pl_builder *b = c->b;
    pl_edge *x = pl_cast(b, c->in[0], PLAIT_FLOAT64), *g = pl_cast_like(b, c->out_grad[0], x);
    bool reverse = pl_attr_int(c->node, "reverse", 0);
    if (pl_attr_int(c->node, "exclusive", 0)) {
        /* These are the inclusive products moved on a place, so move their gradients back. */
        pl_edge *zeros = pl_full_like(b, pl_slice(b, g, axis, 0, 1), 0);
        g = reverse ? pl_concat(b, PL_EDGES(zeros, pl_slice(b, g, axis, 0, -1)), axis)
                    : pl_concat(b, PL_EDGES(pl_slice(b, g, axis, 1, INT64_MAX), zeros), axis);
        g = pl_reshape_like(b, g, x);
    }
    pl_edge *earlier = pl_emit_recurrence(b, 1, NULL, x, axis, reverse);
    pl_edge *later = pl_add(b, g, pl_emit_recurrence(b, 0, g, x, axis, !reverse));
    return pl_cast_like(b, pl_mul(b, earlier, later), c->in[0]);
}

static void vjp_cum_prod(pl_vjp *c) {
    pl_builder *b = c->b;
    int rank = pl_rank_of(b, c->in[0]);
    const pl_tensor *fixed = pl_constant(c->in[1]);
    if (fixed) {
        c->in_grad[0] = gradient_along(c, pl_axis(pl_tensor_int(fixed, 0), rank));
        return;
    }
    pl_edge *chosen = pl_with_number(b, "Mod", c->in[1], rank), *grad = gradient_along(c, 0);
    for (int axis = 1; axis < rank; axis++)
        grad = pl_where(b, pl_with_number(b, "Equal", chosen, axis), gradient_along(c, axis), grad);
    c->in_grad[0] = grad;
}

/* An element's slope in a later result is its share in the softmax of that prefix: its power, times
 * the decays between, over the total there. */
static void vjp_log_cum_sum_exp(pl_vjp *c) {
    pl_builder *b = c->b;
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), pl_rank_of(b, c->in[0]));
    pl_running_softmax softmax = pl_emit_running_softmax(b, pl_widen(b, c->in[0]), axis);
    pl_edge *own = pl_guarded_div(b, pl_widen(b, c->out_grad[0]), softmax.totals);
    pl_edge *later = pl_emit_recurrence(b, 0, own, softmax.decays, axis, true);
    c->in_grad[0] = pl_cast_like(b, pl_mul(b, softmax.powers, pl_add(b, own, later)), c->in[0]);
}

static int track_cumulative(const pl_site *s) {
    int axis = pl_attr_axis(s->node, 0);
    if (pl_input(s->node, 1) && !pl_read_axis_input(s->node, 1, &axis)) return PL_AXIS_LOST;
    return pl_track_mixing(s, axis, axis);
}

#define CUMULATIVE(kind)                                                                           \
    .variant = (kind), .run = run_cumulative,                                                      \
    .computes_in = PL_F32 | PL_F64 | PL_I32 | PL_I64 | PL_U64, .any_layout = PL_INPUT(1),          \
    .overwrites = PL_INPUT(0), .axes = PL_AXES(track_cumulative, PL_INPUT(0))

const pl_op pl_math_cumulative_ops[] = {
    {"CumSum", CUMULATIVE(PL_RUNNING_SUM), PL_ON_DEVICE(PL_INPUT(1), PL_FOLDED_TYPES | PL_I32),
     .infer = infer_cumulative, .contents = pl_extremes_cum_sum, .vjp = vjp_cum_sum},
    {"CumProd", CUMULATIVE(PL_RUNNING_PRODUCT), PL_ON_DEVICE(PL_INPUT(1), PL_FOLDED_TYPES | PL_I32),
     .infer = infer_cumulative, .vjp = vjp_cum_prod},
    {"LogCumSumExp", CUMULATIVE(PL_RUNNING_LOG_SUM_EXP), .infer = infer_log_cum_sum_exp,
     .vjp = vjp_log_cum_sum_exp},
    {0},
};
