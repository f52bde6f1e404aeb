/* The gradient of Resize, which is linear and treats each axis on its own. So what it does to an
 * axis is found by resizing a probe: the identity gives its matrix, and a ramp its coordinates. */
#include "ops/tensor/adjoint.h"
#include "ops/tensor/move.h"
#include "ops/tensor/resize.h"

static bool crops(const pl_vjp *c) {
    return pl_resize_coordinates(c->node) == PL_CROP_AND_RESIZE && c->in[PL_RESIZE_ROI] &&
           pl_resize_is_given(&c->in[PL_RESIZE_ROI]->type);
}

static bool has_sizes(const pl_vjp *c) {
    return c->in[PL_RESIZE_SIZES] && pl_resize_is_given(&c->in[PL_RESIZE_SIZES]->type);
}

static bool keeps_aspect(const pl_vjp *c) {
    return has_sizes(c) && pl_resize_policy(c->node) != PL_RESIZE_STRETCH;
}

/* The node's own Resize, with other inputs and axes, and with zeros outside a crop. */
static pl_edge *resize_likewise(pl_vjp *c, pl_edge *x, pl_edge *roi, pl_edge *amounts,
                                pl_ints axes) {
    const pl_node *node = c->node;
    bool by_sizes = has_sizes(c);
    return pl_emit(
        c->b, "Resize", PL_EDGES(x, roi, by_sizes ? NULL : amounts, by_sizes ? amounts : NULL),
        PL_ATTRS(pl_attr_of(node, "mode"), pl_attr_of(node, PL_RESIZE_COORDINATES),
                 pl_attr_of(node, "nearest_mode"), pl_attr_of(node, "antialias"),
                 pl_attr_of(node, "exclude_outside"), pl_attr_of(node, "cubic_coeff_a"),
                 pl_attr_of(node, PL_RESIZE_POLICY), pl_ints_attr("axes", axes.items, axes.count)));
}

/* Resizes the rows of the matrix `probe` as the node resizes listed axis number `index`. */
static pl_edge *resize_probe(pl_vjp *c, pl_edge *probe, int index, int count) {
    pl_builder *b = c->b;
    pl_edge *roi = NULL;
    if (crops(c))
        roi = pl_emit2(b, "Gather", c->in[PL_RESIZE_ROI],
                       pl_emit_ints(b, PL_INTS(index, count + index)));
    pl_edge *amount =
        pl_slice(b, c->in[has_sizes(c) ? PL_RESIZE_SIZES : PL_RESIZE_SCALES], 0, index, index + 1);
    return resize_likewise(c, probe, roi, amount, PL_INTS(0));
}

/* The same where the scale depends on all the listed axes, so that the probe has to have them. It
 * is the same all along the others, and so is the result, but for zeros outside a crop. */
static pl_edge *resize_probe_in_context(pl_vjp *c, pl_edge *probe, int index, int count) {
    pl_builder *b = c->b;
    int64_t listed[PLAIT_MAX_RANK], all[PLAIT_MAX_RANK], others[PLAIT_MAX_RANK + 1] = {0};
    for (int i = 0, next = 1; i < count; i++) {
        listed[i] = pl_resized_axis(c->node, c->in[PL_RESIZE_DATA]->type.rank, i);
        all[i] = i + 2;
        if (i != index) others[next++] = i + 2;
    }
    pl_edge *shape = pl_emit2(b, "Gather", pl_shape_of(b, c->in[PL_RESIZE_DATA]),
                              pl_emit_ints(b, (pl_ints){listed, count}));
    probe = pl_unsqueeze(b, pl_transpose(b, probe, PL_INTS(1, 0)), (pl_ints){others, count});
    probe = resize_likewise(c, pl_emit2(b, "Expand", probe, shape),
                            crops(c) ? c->in[PL_RESIZE_ROI] : NULL, c->in[PL_RESIZE_SIZES],
                            (pl_ints){all, count});
    pl_edge *highest = pl_reduce(b, "ReduceMax", probe, (pl_ints){others, count}, false);
    pl_edge *lowest = pl_reduce(b, "ReduceMin", probe, (pl_ints){others, count}, false);
    pl_edge *zero = pl_scalar_like(b, probe, 0);
    lowest = pl_emit2(b, "Min", lowest, zero); /* It is infinite if another axis came out empty. */
    pl_edge *is_positive = pl_emit2(b, "Greater", highest, zero);
    return pl_transpose(b, pl_where(b, is_positive, highest, lowest), PL_INTS(1, 0));
}

static pl_edge *swap_with_last(pl_builder *b, pl_edge *x, int axis, int rank) {
    if (axis == rank - 1) return x;
    int64_t order[PLAIT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        order[i] = i == axis ? rank - 1 : i == rank - 1 ? axis : i;
    return pl_transpose(b, x, (pl_ints){order, rank});
}

static pl_edge *unresize_by_matrix(pl_vjp *c, pl_edge *grad, int index, int count) {
    pl_builder *b = c->b;
    int rank = c->in[PL_RESIZE_DATA]->type.rank, axis = pl_resized_axis(c->node, rank, index);
    pl_edge *ramp = pl_iota(b, pl_length_of(b, c->in[PL_RESIZE_DATA], axis));
    pl_edge *identity =
        pl_cast_like(b, pl_emit2(b, "Equal", pl_unsqueeze(b, ramp, PL_INTS(1)), ramp), grad);
    pl_edge *matrix =
        (keeps_aspect(c) ? resize_probe_in_context : resize_probe)(c, identity, index, count);
    if (axis == rank - 2)
        return pl_emit2(b, "MatMul", pl_transpose(b, matrix, PL_INTS(1, 0)), grad);
    return swap_with_last(b, pl_emit2(b, "MatMul", swap_with_last(b, grad, axis, rank), matrix),
                          axis, rank);
}

/* For nearest and plain linear filters. Its cost does not grow with the square of the axis. */
static pl_edge *unresize_by_coordinates(pl_vjp *c, pl_edge *grad, int index, int count) {
    pl_builder *b = c->b;
    int rank = c->in[PL_RESIZE_DATA]->type.rank, axis = pl_resized_axis(c->node, rank, index);
    pl_edge *size = pl_size_of(b, c->in[PL_RESIZE_DATA], axis);
    pl_edge *ramp = pl_cast(b, pl_iota(b, pl_length_of(b, c->in[PL_RESIZE_DATA], axis)),
                            grad->type.dtype == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32);
    pl_edge *sources =
        pl_squeeze(b, resize_probe(c, pl_unsqueeze(b, ramp, PL_INTS(1)), index, count), PL_INTS(1));
    pl_edge *lower = pl_cast(b, sources, PLAIT_INT64);
    if (pl_resize_filter(c->node) == PL_INTERPOLATE_NEAREST)
        return pl_unpick(b, grad, lower, axis, size);
    pl_edge *upper = pl_emit2(b, "Min", pl_shift(b, lower, 1), pl_shift(b, size, -1));
    pl_edge *fraction = pl_sub(b, sources, pl_cast_like(b, lower, sources));
    pl_edge *share = pl_mul(b, grad, pl_cast_like(b, fraction, grad));
    return pl_add(b, pl_unpick(b, pl_sub(b, grad, share), lower, axis, size),
                  pl_unpick(b, share, upper, axis, size));
}

static bool leaves_alone(pl_vjp *c, int index, int axis) {
    if (crops(c) || keeps_aspect(c)) return false;
    if (has_sizes(c))
        return pl_prove_eq(&c->b->algebra, c->in[PL_RESIZE_DATA]->type.dims[axis],
                           c->out[0]->type.dims[axis]);
    const pl_tensor *scales = pl_constant(c->in[PL_RESIZE_SCALES]);
    return scales && pl_tensor_float(scales, index) == 1;
}

void pl_vjp_resize(pl_vjp *c) {
    if (c->wanted[PL_RESIZE_ROI] && crops(c))
        pl_emit_fail(c->b, PLAIT_UNSUPPORTED, "it has no gradient for the region that it crops");
    if (!c->wanted[PL_RESIZE_DATA]) return;
    pl_edge *grad = c->out_grad[0];
    pl_rank_of(c->b, c->out[0]);
    int rank = pl_rank_of(c->b, c->in[PL_RESIZE_DATA]), count = pl_resized_count(c->node, rank);
    pl_interpolation filter = pl_resize_filter(c->node);
    for (int i = 0; i < count && !pl_failed(c->b->env); i++) {
        int axis = pl_resized_axis(c->node, rank, i);
        if (leaves_alone(c, i, axis)) continue;
        /* A signal may be very long, while the sides of a picture suit a matrix product. */
        bool is_linear_signal = filter == PL_INTERPOLATE_LINEAR && rank <= 3 && axis == rank - 1 &&
                                !pl_attr_int(c->node, "antialias", 0);
        bool picks = filter == PL_INTERPOLATE_NEAREST && (rank < 4 || axis < 2);
        bool by_coordinates = (picks || is_linear_signal) && !crops(c) && !keeps_aspect(c);
        grad = (by_coordinates ? unresize_by_coordinates : unresize_by_matrix)(c, grad, i, count);
    }
    c->in_grad[PL_RESIZE_DATA] = grad;
}
