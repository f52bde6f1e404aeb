/* The Reduce operators, ArgMax and ArgMin. The `variant` of each is its pl_reduce_kind. */
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce_vjp.h"
#include "ops/math/reduction.h"
#include "ops/math/symbolic.h"
#include "ops/older/forms.h"
#include "ops/tensor/move.h"

#include <float.h>

/* The node's reduction of `x`, with its axes as an input. */
static pl_edge *with_axes_input(pl_builder *b, const pl_node *node, pl_edge *x) {
    pl_ints axes = pl_attr_ints(node, "axes");
    return pl_emit(b, node->op_type, PL_EDGES(x, axes.count ? pl_emit_ints(b, axes) : NULL),
                   PL_ATTRS(pl_attr_of(node, "keepdims")));
}

static void upgrade_reduce(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = with_axes_input(b, node, pl_input(node, 0));
}

/* The newest versions of the logarithms take no integers. */
static void upgrade_logarithm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_edge *real = pl_dtype_is_integer(x->type.dtype) ? pl_cast(b, x, PLAIT_FLOAT64) : x;
    pl_edge *y = with_axes_input(b, node, real);
    out[0] = real == x ? y : pl_cast_like(b, y, x);
}

/* The axes that are reduced when none is named. */
static pl_axes default_axes(const pl_node *node, int rank) {
    return pl_attr_int(node, "noop_with_empty_axes", 0) ? 0 : ((pl_axes)1 << rank) - 1;
}

static void set_reduced_shape(pl_infer *c, pl_axes axes) {
    bool keep = pl_attr_int(c->node, "keepdims", 1);
    pl_infer_set(c, 0, 0, NULL);
    for (int axis = 0; axis < c->in[0]->rank; axis++) {
        if (!(axes >> axis & 1))
            pl_infer_append(c, 0, c->in[0]->dims[axis]);
        else if (keep)
            pl_infer_append(c, 0, pl_dim_of(1));
    }
}

static void infer_reduce(pl_infer *c) {
    int rank = c->in[0]->rank;
    int64_t named = c->in[1] ? pl_type_count(c->in[1]) : 0;
    pl_axes axes = default_axes(c->node, rank);
    if (!pl_infer_rank(c, 1, 0, 1) ||
        !pl_infer_check(c, named <= rank, "%lld axes are named, but the input has %d",
                        (long long)named, rank))
        return;
    if (named == 0 || pl_infer_axes(c, 1, rank, &axes))
        set_reduced_shape(c, axes);
    else if (pl_attr_int(c->node, "keepdims", 1))
        pl_infer_unknown(c, 0, rank);
    else if (named > 0)
        pl_infer_unknown(c, 0, rank - (int)named);
}

/* One run of a reduction. */
typedef struct reduction {
    pl_axes axes;
    int64_t length;   /* The elements behind each result. */
    pl_tensor x;      /* The input, dense and in the type that is folded. It is borrowed. */
    pl_tensor folded; /* The results in that type, with all the input's axes. */
    pl_tensor out;    /* The output in the same shape; `folded` itself if it has that type. */
} reduction;

/* A borrowed, dense form of input 0 in the type that `kind` computes in. */
static plait_status dense_input(pl_run *c, pl_function_kind kind, pl_tensor *out_x) {
    const pl_tensor *x = c->in[0];
    plait_dtype dtype = pl_function_works_in(kind, x->dtype);
    *out_x = *x;
    if (dtype == x->dtype && pl_tensor_is_dense(x)) return PLAIT_OK;
    PL_TRY(pl_run_scratch_tensor(c, dtype, x->rank, x->dims, out_x));
    if (dtype == x->dtype)
        pl_run_copy(c, out_x, x);
    else
        pl_map_pair(c, PL_FN_COPY, out_x, x, NULL);
    return PLAIT_OK;
}

static plait_status begin_reduction(pl_run *c, pl_function_kind kind, reduction *r) {
    PL_TRY(dense_input(c, kind, &r->x));
    int rank = r->x.rank;
    int64_t named = c->in[1] ? pl_tensor_count(c->in[1]) : 0;
    r->axes = named ? 0 : default_axes(c->node, rank);
    for (int64_t i = 0; i < named; i++)
        r->axes |= (pl_axes)1 << pl_axis(pl_tensor_int(c->in[1], i), rank);
    r->length = 1;
    r->out = *c->out[0];
    r->out.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        if (r->axes >> axis & 1) r->length *= r->x.dims[axis];
        r->out.dims[axis] = r->axes >> axis & 1 ? 1 : r->x.dims[axis];
    }
    pl_tensor_set_contiguous(&r->out);
    r->folded = r->out;
    if (r->x.dtype == r->out.dtype) return PLAIT_OK;
    return pl_run_scratch_tensor(c, r->x.dtype, rank, r->out.dims, &r->folded);
}

/* The extreme of no elements is the far end of the output's own range, not of the folded type's. */
static void clip_to_range(pl_run *c, const reduction *r) {
    int bits = r->out.dtype == PLAIT_BOOL ? 1 : pl_dtype_bits(r->out.dtype);
    bool is_signed = pl_dtype_in(r->out.dtype, PL_SIGNED);
    int64_t high = ((int64_t)1 << (bits - is_signed)) - 1, low = is_signed ? -high - 1 : 0;
    pl_tensor bound = {.dtype = PLAIT_INT64,
                       .data = c->node->op->variant == PL_REDUCE_MIN ? &high : &low};
    pl_map_pair(c, PL_FN_COPY, &r->out, &bound, NULL);
}

/* The function in whose type to fold where no more is done. Integers stay narrow if their rows are
 * long enough for vectors. */
static pl_function_kind folds_like(const pl_tensor *x) {
    enum { LONG_ROW = 64 };
    bool is_long = x->rank > 0 && x->dims[x->rank - 1] >= LONG_ROW && pl_tensor_count(x) > 0;
    return is_long && !pl_tensor_is_on_device(x) ? PL_FN_MAX : PL_FN_COPY;
}

/* Folds, and applies `finish` to the results; a division is by the number of elements. */
static plait_status reduce_then(pl_run *c, pl_function_kind finish) {
    pl_reduce_kind kind = (pl_reduce_kind)c->node->op->variant;
    reduction r;
    /* A mean of narrow integers must not wrap, though their division needs no wider type. */
    pl_function_kind like = finish == PL_FN_DIV ? PL_FN_COPY : finish;
    PL_TRY(begin_reduction(c, finish == PL_FN_COPY ? folds_like(c->in[0]) : like, &r));
    PL_TRY(pl_reduce_axes(c, kind, &r.x, r.axes, &r.folded));
    bool narrows = r.folded.dtype != r.out.dtype;
    pl_tensor length = {.dtype = PLAIT_INT64, .data = &r.length};
    if (narrows && r.length == 0 && kind >= PL_REDUCE_MIN && r.folded.dtype == PLAIT_INT64)
        clip_to_range(c, &r);
    else if (narrows || finish != PL_FN_COPY)
        pl_map_pair(c, finish, &r.out, &r.folded, finish == PL_FN_DIV ? &length : NULL);
    return PLAIT_OK;
}

static plait_status run_reduce(pl_run *c) {
    return reduce_then(c, PL_FN_COPY);
}

static plait_status run_mean(pl_run *c) {
    return reduce_then(c, PL_FN_DIV);
}

static plait_status run_l2(pl_run *c) {
    return reduce_then(c, PL_FN_SQRT);
}

static plait_status run_log_sum(pl_run *c) {
    return reduce_then(c, PL_FN_LOG);
}

/* log(sum(e^(x - m))) + m, where m is the greatest element, held within the finite numbers. */
static plait_status run_log_sum_exp(pl_run *c) {
    reduction r;
    pl_tensor peak, powers;
    PL_TRY(begin_reduction(c, PL_FN_EXP, &r));
    plait_dtype dtype = r.x.dtype;
    PL_TRY(pl_run_scratch_tensor(c, dtype, r.x.rank, r.out.dims, &peak));
    PL_TRY(pl_run_scratch_tensor(c, dtype, r.x.rank, r.x.dims, &powers));
    double high = dtype == PLAIT_FLOAT32 ? FLT_MAX : DBL_MAX, low = -high;
    PL_TRY(pl_reduce_axes(c, PL_REDUCE_MAX, &r.x, r.axes, &peak));
    pl_map_pair(c, PL_FN_MIN, &peak, &peak, &(pl_tensor){.dtype = PLAIT_FLOAT64, .data = &high});
    pl_map_pair(c, PL_FN_MAX, &peak, &peak, &(pl_tensor){.dtype = PLAIT_FLOAT64, .data = &low});
    pl_map_pair(c, PL_FN_SUB, &powers, &r.x, &peak);
    pl_map_pair(c, PL_FN_EXP, &powers, &powers, NULL);
    PL_TRY(pl_reduce_axes(c, PL_REDUCE_SUM, &powers, r.axes, &r.folded));
    pl_map_pair(c, PL_FN_LOG, &r.folded, &r.folded, NULL);
    pl_map_pair(c, PL_FN_ADD, &r.out, &r.folded, &peak);
    return PLAIT_OK;
}

/* ArgMax and ArgMin */

static void infer_position(pl_infer *c) {
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), c->in[0]->rank);
    if (pl_failed(c->env)) return;
    if (pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(1), c->in[0]->dims[axis]),
                       "axis %d is empty, so it has no extreme", axis))
        set_reduced_shape(c, (pl_axes)1 << axis);
}

static plait_status run_position(pl_run *c) {
    pl_tensor x;
    int rank = c->in[0]->rank, axis = pl_axis(pl_attr_int(c->node, "axis", 0), rank);
    PL_TRY(dense_input(c, axis == rank - 1 ? folds_like(c->in[0]) : PL_FN_COPY, &x));
    return pl_find_extremes(c, (pl_reduce_kind)c->node->op->variant, &x, axis,
                            pl_attr_int(c->node, "select_last_index", 0), c->out[0]);
}

/* The bounds of the first, and the integers of the second, are float64. */
static bool suits_device(const pl_node *node, const pl_device *device) {
    return device->facts.has_float64 ||
           (node->op->run != run_log_sum_exp &&
            (pl_dtype_is_float(pl_input(node, 0)->type.dtype) || node->op->run != run_l2));
}

static const pl_device_form on_device = {PL_INPUT(1), PL_NUMBERS, suits_device};

/* Axes */

/* Tracks are the input's axes. The result lacks those of `reduced`, unless it keeps the rank. */
static int track_reducing(const pl_site *s, pl_axes reduced) {
    int rank = pl_input_rank(s->node, 0);
    if (s->rank == rank) return reduced >> s->axis & 1 ? PL_AXIS_MIXED : s->axis;
    for (int axis = 0, kept = 0; axis < rank; axis++)
        if (!(reduced >> axis & 1) && kept++ == s->axis) return axis;
    return PL_AXIS_LOST;
}

/* Where the axes are not known, any of them may be reduced. */
static int track_reduction(const pl_site *s) {
    int64_t listed[PLAIT_MAX_RANK];
    int count = pl_read_int_list(s->node, "axes", 1, listed);
    pl_axes reduced = count < 0 ? ~(pl_axes)0 : count ? 0 : default_axes(s->node, PLAIT_MAX_RANK);
    for (int axis = 0; count > 0 && axis < PLAIT_MAX_RANK; axis++)
        if (pl_find_listed_axis(s->node, 1, axis) >= 0) reduced |= (pl_axes)1 << axis;
    return track_reducing(s, reduced);
}

static bool permute_reduction(pl_permuted_node *p) {
    return pl_permute_axes_input(p, 1, 0);
}

static const pl_axis_rule reduction_axes = {track_reduction, PL_INPUT(0),
                                            .permute = permute_reduction};

static int track_position(const pl_site *s) {
    int axis = pl_attr_axis(s->node, 0);
    return axis >= 0 && axis < PLAIT_MAX_RANK ? track_reducing(s, (pl_axes)1 << axis)
                                              : PL_AXIS_LOST;
}

#define REDUCES(kind)                                                                              \
    .flags = PL_OP_REDUCES, .older = pl_older_reduction, .axes = &reduction_axes,                  \
    .device = &on_device, .variant = (kind), .infer = infer_reduce, .any_layout = PL_ALL_INPUTS
#define REDUCTION(kind, axes_input_since)                                                          \
    REDUCES(kind), .upgrade_before = (axes_input_since), .upgrade = upgrade_reduce
#define LOGARITHM REDUCES(PL_REDUCE_SUM), .upgrade_before = 18, .upgrade = upgrade_logarithm
#define POSITION(kind)                                                                             \
    .variant = (kind), .infer = infer_position, .run = run_position, .device = &on_device,         \
    .older = pl_older_position, .any_layout = PL_INPUT(0),                                         \
    .axes = PL_AXES(track_position, PL_INPUT(0))

const pl_op pl_math_reduce_ops[] = {
    {"ReduceSum", REDUCTION(PL_REDUCE_SUM, 13), .run = run_reduce, .contents = pl_contents_reduce,
     .vjp = pl_vjp_reduce_sum},
    {"ReduceMean", REDUCTION(PL_REDUCE_SUM, 18), .run = run_mean, .vjp = pl_vjp_reduce_mean},
    {"ReduceProd", REDUCTION(PL_REDUCE_PRODUCT, 18), .run = run_reduce,
     .contents = pl_contents_reduce, .vjp = pl_vjp_reduce_prod},
    {"ReduceMin", REDUCTION(PL_REDUCE_MIN, 18), .run = run_reduce, .contents = pl_contents_reduce,
     .vjp = pl_vjp_reduce_extreme},
    {"ReduceMax", REDUCTION(PL_REDUCE_MAX, 18), .run = run_reduce, .contents = pl_contents_reduce,
     .vjp = pl_vjp_reduce_extreme},
    {"ReduceL1", REDUCTION(PL_REDUCE_SUM_OF_MAGNITUDES, 18), .run = run_reduce,
     .vjp = pl_vjp_reduce_l1},
    {"ReduceL2", REDUCTION(PL_REDUCE_SUM_OF_SQUARES, 18), .run = run_l2, .vjp = pl_vjp_reduce_l2},
    {"ReduceSumSquare", REDUCTION(PL_REDUCE_SUM_OF_SQUARES, 18), .run = run_reduce,
     .vjp = pl_vjp_reduce_sum_square},
    {"ReduceLogSum", LOGARITHM, .run = run_log_sum, .vjp = pl_vjp_reduce_log_sum},
    {"ReduceLogSumExp", LOGARITHM, .run = run_log_sum_exp, .vjp = pl_vjp_reduce_log_sum_exp},
    {"ArgMin", POSITION(PL_REDUCE_MIN)},
    {"ArgMax", POSITION(PL_REDUCE_MAX)},
    {0},
};
