/* Concat and Tile, which lay tensors side by side. */
#include "ops/core/axes.h"
#include "ops/core/extremes.h"
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"

/* Concat */

static void upgrade_concat(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge **parts = pl_arena_alloc(b->env, &b->graph->model->arena, (size_t)node->input_count,
                                     sizeof(pl_edge *));
    for (int i = 0; parts && i < node->input_count; i++)
        parts[i] = pl_input(node, i);
    out[0] = pl_concat(b, (pl_edges){parts, parts ? node->input_count : 0},
                       pl_attr_int(node, "axis", 1));
}

static void infer_concat(pl_infer *c) {
    int rank = c->in[0]->rank, along = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), rank);
    pl_infer_like(c, 0, 0);
    pl_dim *dims = c->out[0].dims;
    for (int i = 1; i < c->in_count; i++) {
        const pl_type *part = c->in[i];
        if (!pl_infer_check(c, part != NULL, "input %d is left out", i) ||
            !pl_infer_rank(c, i, rank, rank))
            return;
        for (int axis = 0; axis < rank; axis++) {
            if (axis == along)
                dims[axis] = pl_dim_add(c->algebra, dims[axis], part->dims[axis]);
            else if (!pl_require_merge(c->algebra, &dims[axis], part->dims[axis]))
                pl_infer_fail(c, "axis %d has size %s in input %d, but %s in the inputs before it",
                              axis, pl_dim_label(part->dims[axis]).text, i,
                              pl_dim_label(dims[axis]).text);
        }
    }
}

/* The extremes of a part that may be empty need not occur. They are swapped for those so far. */
static void extremes_of_concat(pl_infer *c) {
    enum { MOST_PARTS = 16 };
    pl_algebra *algebra = c->algebra;
    int along = pl_axis(pl_attr_int(c->node, "axis", 0), c->out[0].rank);
    pl_dim least = {0}, greatest = {0}, before = pl_dim_of(0), zero = pl_dim_of(0);
    bool assumed = false;
    for (int i = 0; i < c->in_count; i++)
        if (i == MOST_PARTS || !pl_extremes_may_be_known(pl_input(c->node, i))) return;
    for (int i = 0; i < c->in_count; i++) {
        pl_extremes part;
        if (!pl_extremes_read(c, i, &part)) return;
        pl_dim length = c->in[i]->dims[along];
        pl_dim low = pl_dim_select_less(algebra, zero, before,
                                        pl_dim_min(algebra, least, part.least), part.least);
        pl_dim high = pl_dim_select_less(
            algebra, zero, before, pl_dim_max(algebra, greatest, part.greatest), part.greatest);
        least = i ? pl_dim_select_less(algebra, zero, length, low, least) : low;
        greatest = i ? pl_dim_select_less(algebra, zero, length, high, greatest) : high;
        before = pl_dim_add(algebra, before, length);
        assumed |= part.assumed;
    }
    pl_extremes whole = pl_extremes_between(&c->out[0], least, greatest, assumed);
    pl_extremes_write(c, 0, &whole);
}

static plait_status run_concat(pl_run *c) {
    const pl_tensor *y = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", 0), y->rank);
    int64_t start = 0;
    for (int i = 0; i < c->in_count; i++) {
        int64_t length = c->in[i]->dims[axis];
        if (length == 0) continue;
        pl_tensor part = pl_tensor_slice(y, axis, start, length);
        pl_run_copy(c, &part, c->in[i]);
        start += length;
    }
    return PLAIT_OK;
}

static pl_continuation continue_concat(const pl_node *node, int output) {
    return (pl_continuation){PL_CACHE_APPENDS, 0, (int)pl_attr_int(node, "axis", 0)};
}

static void vjp_concat(pl_vjp *c) {
    pl_builder *b = c->b;
    int count = c->node->input_count;
    int64_t axis = pl_attr_int(c->node, "axis", 0);
    pl_edge **parts =
        pl_arena_alloc(b->env, &b->graph->model->arena, (size_t)count, sizeof(pl_edge *));
    if (!parts) return;
    for (int i = 0; i < count; i++)
        parts[i] = pl_size_of(b, c->in[i], axis);
    pl_edge *sizes = pl_concat(b, (pl_edges){parts, count}, 0);
    pl_emit_node(b, "Split", PL_EDGES(c->out_grad[0], sizes), PL_ATTRS(pl_int_attr("axis", axis)),
                 count, parts);
    for (int i = 0; i < count; i++)
        if (c->wanted[i]) c->in_grad[i] = parts[i];
}

/* Tile */

static void infer_tile(pl_infer *c) {
    const pl_type *x = c->in[0];
    pl_dim repeats[PLAIT_MAX_RANK], rank = pl_dim_of(x->rank);
    if (!pl_infer_shape_is(c, 1, 1, &rank)) return;
    if (pl_infer_shape_input(c, 1, repeats) != x->rank) {
        pl_infer_unknown(c, 0, x->rank);
        return;
    }
    pl_infer_like(c, 0, 0);
    for (int axis = 0; axis < x->rank; axis++)
        c->out[0].dims[axis] = pl_dim_mul(c->algebra, x->dims[axis], repeats[axis]);
}

static void extremes_of_tile(pl_infer *c) {
    pl_extremes x;
    if (!pl_extremes_read(c, 0, &x)) return;
    for (int axis = 0; x.varying >> axis; axis++)
        if (x.varying >> axis & 1)
            x.is_linear &= pl_dim_same(c->in[0]->dims[axis], c->out[0].dims[axis]);
    pl_extremes_write(c, 0, &x);
}

/* Adds an axis to a view, unless its size is 1. False if there is no room. */
static bool add_axis(pl_tensor *view, int64_t size, int64_t stride) {
    if (size == 1) return true;
    if (view->rank == PLAIT_MAX_RANK) return false;
    view->dims[view->rank] = size;
    view->strides[view->rank++] = stride;
    return true;
}

/* The result is the input with an axis of stride 0 ahead of each of its own. */
static plait_status run_tile(pl_run *c) {
    const pl_tensor *x = c->in[0], *y = c->out[0];
    pl_tensor from = {.dtype = x->dtype, .data = x->data, .buffer = x->buffer};
    for (int axis = 0; axis < x->rank; axis++)
        if (!add_axis(&from, y->dims[axis] / x->dims[axis], 0) ||
            !add_axis(&from, x->dims[axis], x->strides[axis]))
            return pl_fail(c->env, PLAIT_LIMIT_EXCEEDED,
                           "more than %d of the sizes and repeats are greater than 1",
                           PLAIT_MAX_RANK);
    pl_tensor to = from;
    to.data = y->data;
    to.buffer = y->buffer;
    pl_tensor_set_contiguous(&to);
    pl_run_copy(c, &to, &from);
    return PLAIT_OK;
}

/* Sums over the repeats in the shape [repeats[0], size[0], repeats[1], size[1], ...]. */
static void vjp_tile(pl_vjp *c) {
    pl_builder *b = c->b;
    int rank = c->in[0]->type.rank;
    if (rank < 1 || 2 * rank > PLAIT_MAX_RANK) {
        pl_vjp_moved(c);
        return;
    }
    pl_edge *sizes[PLAIT_MAX_RANK];
    int64_t repeated[PLAIT_MAX_RANK];
    for (int64_t axis = 0; axis < rank; axis++) {
        repeated[axis] = 2 * axis;
        sizes[2 * axis] = pl_slice(b, c->in[1], 0, axis, axis + 1);
        sizes[2 * axis + 1] = pl_size_of(b, c->in[0], axis);
    }
    pl_edge *tiles = pl_reshape(b, c->out_grad[0], pl_concat(b, (pl_edges){sizes, 2 * rank}, 0));
    c->in_grad[0] = pl_reduce(b, "ReduceSum", tiles, (pl_ints){repeated, rank}, false);
}

/* Before opset 4, the default was the channels. */
static int track_concat(const pl_site *s) {
    return s->axis == pl_attr_axis(s->node, 1) ? PL_AXIS_LOST : s->axis;
}

const pl_op pl_tensor_join_ops[] = {
    {"Concat", .upgrade_before = 4, .upgrade = upgrade_concat, .infer = infer_concat,
     .contents = extremes_of_concat, .moves = PL_ALL_INPUTS, .run = run_concat, PL_ON_DEVICE(0),
     .continues = continue_concat, .any_layout = PL_ALL_INPUTS, .vjp = vjp_concat,
     .axes = PL_AXES(track_concat, PL_ALL_INPUTS, .permute = pl_permute_axis)},
    {"Tile", .since = 6, .infer = infer_tile, .contents = extremes_of_tile, .moves = PL_INPUT(0),
     .run = run_tile, PL_ON_DEVICE(PL_INPUT(1)), .any_layout = PL_INPUT(0), .vjp = vjp_tile,
     .axes = &pl_axes_same_size},
    {0},
};
