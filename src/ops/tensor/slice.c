/* Slice, as a view. */
#include "ops/core/axes.h"
#include "ops/core/extremes.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"

enum { DATA, STARTS, ENDS, AXES, STEPS };

/* Exporters write "to the very end" as a limit of int32 or int64, give or take a little. */
static bool is_endless(int64_t position) {
    return position >= INT64_MAX / 4 || position == INT32_MAX || position == INT32_MAX - 1;
}

/* Brings a position from far outside an axis to just outside it, where it cannot overflow. */
static pl_dim clamp_position(pl_algebra *algebra, pl_dim position, pl_dim size) {
    if (!pl_dim_is_concrete(position)) return position;
    if (pl_dim_is_concrete(size)) return pl_dim_of(pl_clamp(position.n, -1 - size.n, size.n));
    if (is_endless(position.n)) return size;
    return is_endless(-1 - position.n) ? pl_dim_affine(algebra, size, -1, -1) : position;
}

/* The length of a forward slice of step 1. Clamps that cannot change it are left out, which keeps
 * the formulas short: x[1:] has max(n - 1, 0) elements, and x[-3:] has min(n, 3). */
static pl_dim forward_span(pl_algebra *algebra, pl_dim size, pl_dim start, pl_dim end) {
    pl_dim zero = pl_dim_of(0), wrapped = pl_dim_add(algebra, start, size);
    pl_dim stop = pl_dim_select_less(algebra, end, zero, pl_dim_add(algebra, end, size),
                                     pl_dim_min(algebra, end, size));
    pl_dim span = pl_dim_select_less(algebra, start, zero,
                                     pl_dim_min(algebra, pl_dim_sub(algebra, stop, wrapped), stop),
                                     pl_dim_sub(algebra, stop, start));
    return pl_dim_max(algebra, span, zero);
}

/* A backward slice is a forward one of the mirrored axis, on which position p is -1 - p. The one
 * difference is that a start beyond the axis still takes its last element. */
static pl_dim backward_span(pl_algebra *algebra, pl_dim size, pl_dim start, pl_dim end) {
    start = pl_dim_affine(algebra, start, -1, -1);
    if (!pl_prove_le(algebra, start, pl_dim_of(0))) {
        pl_dim last = pl_dim_max(algebra, pl_dim_affine(algebra, size, 1, -1), pl_dim_of(0));
        start = pl_dim_min(algebra, start, last);
    }
    return forward_span(algebra, size, start, pl_dim_affine(algebra, end, -1, -1));
}

static pl_dim sliced_size(pl_algebra *algebra, pl_dim size, pl_dim start, pl_dim end, pl_dim step) {
    start = clamp_position(algebra, start, size);
    end = clamp_position(algebra, end, size);
    if (pl_dim_is(step, INT64_MIN)) step.n++;
    if (pl_prove_le(algebra, pl_dim_of(1), step))
        return pl_dim_ceil_div(algebra, forward_span(algebra, size, start, end), step);
    if (pl_prove_le(algebra, step, pl_dim_of(-1)))
        return pl_dim_ceil_div(algebra, backward_span(algebra, size, start, end),
                               pl_dim_affine(algebra, step, -1, 0));
    return pl_dim_unknown(algebra);
}

static void upgrade_slice(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_ints axes = pl_attr_ints(node, "axes");
    pl_edge *starts = pl_emit_ints(b, pl_attr_ints(node, "starts"));
    pl_edge *ends = pl_emit_ints(b, pl_attr_ints(node, "ends"));
    out[0] = pl_emit(
        b, "Slice",
        PL_EDGES(pl_input(node, 0), starts, ends, axes.count ? pl_emit_ints(b, axes) : NULL),
        PL_NO_ATTRS);
}

typedef struct bounds {
    int count;
    int64_t axes[PLAIT_MAX_RANK];
    pl_dim starts[PLAIT_MAX_RANK], ends[PLAIT_MAX_RANK], steps[PLAIT_MAX_RANK];
} bounds;

/* False if it is not known which axes are sliced. */
static bool read_bounds(pl_infer *c, bounds *out) {
    out->count = pl_infer_sizes(c, STARTS, out->starts, PLAIT_MAX_RANK);
    for (int i = 0; i < out->count; i++) {
        out->axes[i] = i;
        out->steps[i] = pl_dim_of(1);
    }
    return out->count >= 0 && pl_infer_sizes(c, ENDS, out->ends, PLAIT_MAX_RANK) == out->count &&
           (!c->in[AXES] || pl_infer_ints(c, AXES, out->axes, PLAIT_MAX_RANK) == out->count) &&
           (!c->in[STEPS] || pl_infer_sizes(c, STEPS, out->steps, PLAIT_MAX_RANK) == out->count);
}

static void infer_slice(pl_infer *c) {
    const pl_type *x = c->in[DATA];
    if (!pl_infer_rank(c, STARTS, 1, 1)) return;
    for (int i = ENDS; i <= STEPS; i++)
        if (!pl_infer_shape_is(c, i, 1, c->in[STARTS]->dims)) return;
    bounds given;
    if (!read_bounds(c, &given)) {
        pl_infer_unknown(c, 0, x->rank);
        return;
    }
    pl_infer_like(c, 0, DATA);
    pl_axes seen = 0;
    for (int i = 0; i < given.count; i++) {
        int axis = pl_infer_axis(c, given.axes[i], x->rank);
        if (!pl_infer_check(c, !(seen >> axis & 1), "axis %d is sliced twice", axis) ||
            !pl_infer_check(c, !pl_dim_is(given.steps[i], 0), "the step of axis %d is 0", axis))
            return;
        seen |= 1u << axis;
        c->out[0].dims[axis] =
            sliced_size(c->algebra, x->dims[axis], given.starts[i], given.ends[i], given.steps[i]);
    }
}

/* The first position that a slice takes, if it takes any. */
static pl_dim first_taken(pl_algebra *algebra, pl_dim size, pl_dim start, pl_dim step) {
    pl_dim zero = pl_dim_of(0);
    start = clamp_position(algebra, start, size);
    pl_dim wrapped = pl_dim_max(algebra, pl_dim_add(algebra, start, size), zero);
    pl_dim within = pl_prove_le(algebra, pl_dim_of(1), step)
                        ? start
                        : pl_dim_min(algebra, start, pl_dim_affine(algebra, size, 1, -1));
    return pl_dim_select_less(algebra, start, zero, wrapped, within);
}

static void extremes_of_slice(pl_infer *c) {
    pl_extremes x;
    bounds given;
    if (!pl_extremes_read(c, DATA, &x) || !read_bounds(c, &given)) return;
    for (int i = 0; i < given.count; i++) {
        int axis = pl_axis(given.axes[i], c->in[DATA]->rank);
        pl_dim size = c->in[DATA]->dims[axis], step = given.steps[i];
        if (pl_dim_is(step, 1) && pl_dim_same(size, c->out[0].dims[axis])) continue;
        pl_dim start = first_taken(c->algebra, size, given.starts[i], step);
        if (!pl_extremes_slice(c->algebra, &c->out[0], axis, start, step, &x)) return;
    }
    if (x.is_linear) pl_extremes_complete(c->algebra, &c->out[0], &x);
    pl_extremes_write(c, 0, &x);
}

static plait_status run_slice(pl_run *c) {
    pl_tensor view = *c->in[DATA];
    for (int64_t i = 0; i < c->in[STARTS]->dims[0]; i++) {
        int axis = pl_axis(c->in[AXES] ? pl_tensor_int(c->in[AXES], i) : i, view.rank);
        int64_t step = c->in[STEPS] ? pl_tensor_int(c->in[STEPS], i) : 1;
        int64_t size = view.dims[axis], start = pl_tensor_int(c->in[STARTS], i);
        int64_t first = pl_clamp(start < 0 ? start + size : start, 0, size - 1);
        view.data =
            (char *)view.data + first * view.strides[axis] * (int64_t)pl_dtype_size(view.dtype);
        view.dims[axis] = c->out[0]->dims[axis];
        if (view.dims[axis] > 1) view.strides[axis] *= step;
    }
    pl_run_set_view(c, 0, &view);
    return PLAIT_OK;
}

/* Entry `index` of one of the node's vectors, as an int64 vector. */
static pl_edge *entry_of(pl_vjp *c, int input, int64_t index) {
    return pl_cast(c->b, pl_slice(c->b, c->in[input], 0, index, index + 1), PLAIT_INT64);
}

/* Undoes entry `index` of the slice. With a step of 1 that is padding by what was cut off. */
static pl_edge *unslice(pl_vjp *c, pl_edge *grad, int64_t index, int64_t axis) {
    pl_builder *b = c->b;
    const pl_tensor *steps = pl_constant(c->in[STEPS]);
    pl_edge *size = pl_size_of(b, c->in[DATA], axis), *start = entry_of(c, STARTS, index);
    pl_edge *zero = pl_emit_ints(b, PL_INTS(0));
    if (c->in[STEPS] && !(steps && pl_tensor_int(steps, index) == 1)) {
        pl_edge *positions = pl_iota(b, pl_length_of(b, c->in[DATA], axis));
        pl_edge *end = entry_of(c, ENDS, index), *step = entry_of(c, STEPS, index);
        pl_edge *taken =
            pl_emit(b, "Slice", PL_EDGES(positions, start, end, zero, step), PL_NO_ATTRS);
        return pl_unpick(b, grad, taken, axis, size);
    }
    pl_edge *skipped = pl_slice_between(b, c->in[DATA], axis, zero, start);
    pl_edge *before = pl_size_of(b, skipped, axis);
    pl_edge *after = pl_sub(b, pl_sub(b, size, before), pl_size_of(b, grad, axis));
    pl_edge *pads = pl_concat(b, PL_EDGES(before, after), 0);
    return pl_emit(b, "Pad", PL_EDGES(grad, pads, NULL, pl_emit_ints(b, PL_INTS(axis))),
                   PL_NO_ATTRS);
}

static void vjp_slice(pl_vjp *c) {
    const pl_tensor *axes = pl_constant(c->in[AXES]);
    int64_t count = pl_type_count(&c->in[STARTS]->type);
    pl_edge *grad = c->out_grad[0];
    if (count < 0 || (c->in[AXES] && !axes) || !pl_type_is_ranked(&c->out[0]->type) ||
        !pl_type_is_ranked(&grad->type)) {
        pl_vjp_moved(c);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        grad = unslice(c, grad, i, axes ? pl_tensor_int(axes, i) : i);
    c->in_grad[0] = grad;
}

/* An axis that keeps its size is taken whole, but perhaps backwards. */
static int track_slice(const pl_site *s) {
    int listed = pl_find_listed_axis(s->node, AXES, s->axis);
    int64_t steps[PLAIT_MAX_RANK];
    int count = pl_read_int_list(s->node, "steps", STEPS, steps);
    bool is_forward = count >= 0 || listed == PL_UNLISTED;
    for (int i = 0; i < count; i++)
        if (listed == i || listed == PL_LIST_UNKNOWN) is_forward &= steps[i] == 1;
    return is_forward ? pl_track_same_size(s) : PL_AXIS_LOST;
}

/* All its indices must have one type. */
static bool permute_slice(pl_permuted_node *p) {
    if (!pl_permute_axes_input(p, AXES, pl_type_count(&p->in[STARTS]->type))) return false;
    p->in[AXES] = pl_cast_like(p->b, p->in[AXES], p->in[STARTS]);
    return true;
}

const pl_op pl_tensor_slice_ops[] = {
    {"Slice", .flags = PL_OP_VIEW, .upgrade_before = 10, .upgrade = upgrade_slice,
     .infer = infer_slice, .contents = extremes_of_slice, .moves = PL_INPUT(DATA), .run = run_slice,
     .any_layout = PL_ALL_INPUTS, .vjp = vjp_slice,
     .axes = PL_AXES(track_slice, PL_INPUT(DATA), .permute = permute_slice)},
    {0},
};
