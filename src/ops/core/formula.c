#include "ops/core/formula.h"

#include <math.h>

pl_edge *pl_add(pl_builder *b, pl_edge *x, pl_edge *y) {
    return pl_emit2(b, "Add", x, y);
}

pl_edge *pl_sub(pl_builder *b, pl_edge *x, pl_edge *y) {
    return pl_emit2(b, "Sub", x, y);
}

pl_edge *pl_mul(pl_builder *b, pl_edge *x, pl_edge *y) {
    return pl_emit2(b, "Mul", x, y);
}

pl_edge *pl_div(pl_builder *b, pl_edge *x, pl_edge *y) {
    return pl_emit2(b, "Div", x, y);
}

pl_edge *pl_matmul(pl_builder *b, pl_edge *x, pl_edge *y) {
    return pl_emit2(b, "MatMul", x, y);
}

pl_edge *pl_neg(pl_builder *b, pl_edge *x) {
    return pl_emit1(b, "Neg", x);
}

pl_edge *pl_where(pl_builder *b, pl_edge *condition, pl_edge *x, pl_edge *y) {
    return pl_emit3(b, "Where", condition, x, y);
}

pl_edge *pl_scale(pl_builder *b, pl_edge *x, double factor) {
    return factor == 1 ? x : pl_mul(b, x, pl_scalar_like(b, x, factor));
}

pl_edge *pl_shift(pl_builder *b, pl_edge *x, double offset) {
    return offset == 0 ? x : pl_add(b, x, pl_scalar_like(b, x, offset));
}

pl_edge *pl_with_number(pl_builder *b, const char *op, pl_edge *x, double number) {
    return pl_emit2(b, op, x, pl_scalar_like(b, x, number));
}

pl_edge *pl_masked(pl_builder *b, pl_edge *condition, pl_edge *x) {
    return pl_where(b, condition, x, pl_scalar_like(b, x, 0));
}

pl_edge *pl_subtract_from(pl_builder *b, double number, pl_edge *x) {
    return pl_sub(b, pl_scalar_like(b, x, number), x);
}

pl_edge *pl_as_scalar(pl_builder *b, pl_edge *x) {
    return !x || x->type.rank == 0 ? x : pl_reshape_to(b, x, (pl_ints){NULL, 0});
}

double pl_constant_number(const pl_edge *edge) {
    const pl_tensor *tensor = pl_constant(edge);
    return tensor && pl_tensor_count(tensor) == 1 ? pl_tensor_float(tensor, 0) : NAN;
}

pl_edge *pl_div_unless_zero(pl_builder *b, pl_edge *x, pl_edge *y) {
    return pl_div(b, x, pl_where(b, pl_with_number(b, "Equal", y, 0), pl_scalar_like(b, y, 1), y));
}

pl_edge *pl_cast(pl_builder *b, pl_edge *x, plait_dtype dtype) {
    if (x->type.dtype == dtype) return x;
    return pl_emit(b, "Cast", PL_EDGES(x), PL_ATTRS(pl_int_attr("to", dtype)));
}

pl_edge *pl_cast_like(pl_builder *b, pl_edge *x, pl_edge *like) {
    return like->type.dtype ? pl_cast(b, x, like->type.dtype) : pl_emit2(b, "CastLike", x, like);
}

pl_edge *pl_widen(pl_builder *b, pl_edge *x) {
    return x->type.dtype == PLAIT_FLOAT64 ? x : pl_cast(b, x, PLAIT_FLOAT32);
}

pl_edge *pl_shape_of(pl_builder *b, pl_edge *x) {
    return pl_emit1(b, "Shape", x);
}

pl_edge *pl_sizes_of(pl_builder *b, pl_edge *x, int64_t begin, int64_t end) {
    return pl_emit(b, "Shape", PL_EDGES(x),
                   PL_ATTRS(pl_int_attr("start", begin), pl_int_attr("end", end)));
}

pl_edge *pl_size_of(pl_builder *b, pl_edge *x, int64_t axis) {
    return pl_sizes_of(b, x, axis, axis == -1 || axis == INT64_MAX ? INT64_MAX : axis + 1);
}

pl_edge *pl_length_of(pl_builder *b, pl_edge *x, int64_t axis) {
    return pl_emit2(b, "Gather", pl_shape_of(b, x), pl_emit_int(b, axis));
}

pl_edge *pl_reshape(pl_builder *b, pl_edge *x, pl_edge *shape) {
    return pl_emit(b, "Reshape", PL_EDGES(x, shape), PL_ATTRS(pl_int_attr("allowzero", 1)));
}

pl_edge *pl_reshape_to(pl_builder *b, pl_edge *x, pl_ints target) {
    return pl_emit2(b, "Reshape", x, pl_emit_ints(b, target));
}

pl_edge *pl_reshape_like(pl_builder *b, pl_edge *x, pl_edge *like) {
    return pl_reshape(b, x, pl_shape_of(b, like));
}

pl_edge *pl_expand_like(pl_builder *b, pl_edge *x, pl_edge *like) {
    return pl_emit2(b, "Expand", x, pl_shape_of(b, like));
}

pl_edge *pl_full_like(pl_builder *b, pl_edge *like, double value) {
    return pl_expand_like(b, pl_scalar_like(b, like, value), like);
}

pl_edge *pl_squeeze(pl_builder *b, pl_edge *x, pl_ints axes) {
    return axes.count ? pl_emit2(b, "Squeeze", x, pl_emit_ints(b, axes)) : x;
}

pl_edge *pl_unsqueeze(pl_builder *b, pl_edge *x, pl_ints axes) {
    return axes.count ? pl_emit2(b, "Unsqueeze", x, pl_emit_ints(b, axes)) : x;
}

pl_edge *pl_transpose(pl_builder *b, pl_edge *x, pl_ints order) {
    if (order.count == 0) return x;
    return pl_emit(b, "Transpose", PL_EDGES(x),
                   PL_ATTRS(pl_ints_attr("perm", order.items, order.count)));
}

pl_edge *pl_move_axis(pl_builder *b, pl_edge *x, int from, int to) {
    if (from == to) return x;
    int64_t order[PLAIT_MAX_RANK];
    int rank = pl_rank_of(b, x);
    for (int axis = 0, other = 0; axis < rank; axis++) {
        if (other == from) other++;
        order[axis] = axis == to ? from : other++;
    }
    return pl_transpose(b, x, (pl_ints){order, rank});
}

pl_edge *pl_exchange_axes(pl_builder *b, pl_edge *x, int i, int j) {
    int64_t order[PLAIT_MAX_RANK];
    int rank = pl_rank_of(b, x);
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis == i ? j : axis == j ? i : axis;
    return pl_transpose(b, x, (pl_ints){order, rank});
}

pl_edge *pl_swap_last_axes(pl_builder *b, pl_edge *x) {
    int rank = pl_rank_of(b, x);
    return rank < 2 ? x : pl_exchange_axes(b, x, rank - 2, rank - 1);
}

pl_edge *pl_concat(pl_builder *b, pl_edges parts, int64_t axis) {
    return pl_emit(b, "Concat", parts, PL_ATTRS(pl_int_attr("axis", axis)));
}

pl_edge *pl_slice(pl_builder *b, pl_edge *x, int64_t axis, int64_t start, int64_t end) {
    pl_edge *from = pl_emit_ints(b, PL_INTS(start));
    return pl_slice_between(b, x, axis, from, pl_emit_ints(b, PL_INTS(end)));
}

pl_edge *pl_slice_between(pl_builder *b, pl_edge *x, int64_t axis, pl_edge *start, pl_edge *end) {
    return pl_emit(b, "Slice", PL_EDGES(x, start, end, pl_emit_ints(b, PL_INTS(axis))),
                   PL_NO_ATTRS);
}

pl_edge *pl_reduce(pl_builder *b, const char *op, pl_edge *x, pl_ints axes, bool keep_dims) {
    pl_attr none = {.kind = PL_ATTR_NONE};
    return pl_emit(b, op, PL_EDGES(x, axes.count ? pl_emit_ints(b, axes) : NULL),
                   PL_ATTRS(pl_int_attr("keepdims", keep_dims),
                            axes.count ? none : pl_int_attr("noop_with_empty_axes", 1)));
}

pl_edge *pl_reduce_all(pl_builder *b, const char *op, pl_edge *x) {
    return pl_emit(b, op, PL_EDGES(x), PL_ATTRS(pl_int_attr("keepdims", 0)));
}

pl_edge *pl_iota(pl_builder *b, pl_edge *count) {
    pl_edge *zero = pl_emit_int(b, 0);
    return pl_emit3(b, "Range", zero, count, pl_emit_int(b, 1));
}

pl_edge *pl_zeros(pl_builder *b, pl_edge *like, pl_edge *shape) {
    return pl_emit2(b, "Expand", pl_scalar_like(b, like, 0), shape);
}

pl_edge *pl_shape_with(pl_builder *b, pl_edge *x, int64_t axis, pl_edge *size) {
    pl_edge *before = pl_sizes_of(b, x, 0, axis), *after = pl_sizes_of(b, x, axis + 1, INT32_MAX);
    return pl_concat(b, PL_EDGES(before, size, after), 0);
}

pl_edge *pl_as_axis(pl_builder *b, pl_edge *vector, int64_t axis, int64_t rank) {
    int64_t trailing[PLAIT_MAX_RANK];
    if (pl_failed(b->env)) return vector;
    for (int64_t i = 0; i < rank - axis - 1; i++)
        trailing[i] = i + 1;
    return pl_unsqueeze(b, vector, (pl_ints){trailing, rank - axis - 1});
}
