/* Shorthands over emit.h for the operators that formulas use most. */
#ifndef PL_OPS_CORE_FORMULA_H
#define PL_OPS_CORE_FORMULA_H

#include "ops/core/emit.h"

pl_edge *pl_add(pl_builder *b, pl_edge *x, pl_edge *y);
pl_edge *pl_sub(pl_builder *b, pl_edge *x, pl_edge *y);
pl_edge *pl_mul(pl_builder *b, pl_edge *x, pl_edge *y);
pl_edge *pl_div(pl_builder *b, pl_edge *x, pl_edge *y);
pl_edge *pl_matmul(pl_builder *b, pl_edge *x, pl_edge *y);
pl_edge *pl_neg(pl_builder *b, pl_edge *x);
pl_edge *pl_where(pl_builder *b, pl_edge *condition, pl_edge *x, pl_edge *y);

/* x * factor and x + offset; `x` itself where that changes nothing. */
pl_edge *pl_scale(pl_builder *b, pl_edge *x, double factor);
pl_edge *pl_shift(pl_builder *b, pl_edge *x, double offset);

/* `op`(x, number), and number - x. The number takes the element type of `x`. */
pl_edge *pl_with_number(pl_builder *b, const char *op, pl_edge *x, double number);
pl_edge *pl_subtract_from(pl_builder *b, double number, pl_edge *x);

/* `x` where `condition` holds, and 0 elsewhere. */
pl_edge *pl_masked(pl_builder *b, pl_edge *condition, pl_edge *x);

/* x / y, but `x` itself where `y` is 0. */
pl_edge *pl_div_unless_zero(pl_builder *b, pl_edge *x, pl_edge *y);

/* A tensor of one element as a scalar; NULL for NULL. */
pl_edge *pl_as_scalar(pl_builder *b, pl_edge *x);

/* The only element of a constant; NaN for any other value, and for NULL. */
double pl_constant_number(const pl_edge *edge);

/* `x` as `dtype`, or as the element type of `like`; `x` itself if it is that already. */
pl_edge *pl_cast(pl_builder *b, pl_edge *x, plait_dtype dtype);
pl_edge *pl_cast_like(pl_builder *b, pl_edge *x, pl_edge *like);

/* `x` in a type that is wide enough for long sums: float32, unless it is float64 already. */
pl_edge *pl_widen(pl_builder *b, pl_edge *x);

/* Sizes are read from the value at run time, so what is emitted holds at any size; later passes
 * fold the ones that are fixed. Axes may be negative. */

/* The whole shape, the sizes of axes [begin, end), and one size: all as int64 vectors. */
pl_edge *pl_shape_of(pl_builder *b, pl_edge *x);
pl_edge *pl_sizes_of(pl_builder *b, pl_edge *x, int64_t begin, int64_t end);
pl_edge *pl_size_of(pl_builder *b, pl_edge *x, int64_t axis);
/* One size as an int64 scalar. */
pl_edge *pl_length_of(pl_builder *b, pl_edge *x, int64_t axis);

/* Reshapes to a computed shape, in which 0 means zero; to a literal one, in which 0 copies a size;
 * and to the shape of `like`. */
pl_edge *pl_reshape(pl_builder *b, pl_edge *x, pl_edge *shape);
pl_edge *pl_reshape_to(pl_builder *b, pl_edge *x, pl_ints target);
pl_edge *pl_reshape_like(pl_builder *b, pl_edge *x, pl_edge *like);

/* `x` broadcast to the shape of `like`. */
pl_edge *pl_expand_like(pl_builder *b, pl_edge *x, pl_edge *like);

/* A tensor of the type and shape of `like`, filled with `value`. */
pl_edge *pl_full_like(pl_builder *b, pl_edge *like, double value);

/* With no axes these two return `x`. */
pl_edge *pl_squeeze(pl_builder *b, pl_edge *x, pl_ints axes);
pl_edge *pl_unsqueeze(pl_builder *b, pl_edge *x, pl_ints axes);

pl_edge *pl_transpose(pl_builder *b, pl_edge *x, pl_ints order);
pl_edge *pl_move_axis(pl_builder *b, pl_edge *x, int from, int to);
pl_edge *pl_exchange_axes(pl_builder *b, pl_edge *x, int i, int j);
pl_edge *pl_swap_last_axes(pl_builder *b, pl_edge *x);
pl_edge *pl_concat(pl_builder *b, pl_edges parts, int64_t axis);

/* Positions [start, end) of an axis, with ONNX's negative positions and clamping; the ends are
 * numbers, or int64 vectors of one element. */
pl_edge *pl_slice(pl_builder *b, pl_edge *x, int64_t axis, int64_t start, int64_t end);
pl_edge *pl_slice_between(pl_builder *b, pl_edge *x, int64_t axis, pl_edge *start, pl_edge *end);

/* A reduction such as "ReduceSum" over `axes`. With no axes, no axis is reduced. */
pl_edge *pl_reduce(pl_builder *b, const char *op, pl_edge *x, pl_ints axes, bool keep_dims);

/* The same over all the axes, to a scalar. */
pl_edge *pl_reduce_all(pl_builder *b, const char *op, pl_edge *x);

/* 0, 1, ..., count - 1 as int64, for an int64 scalar `count`. */
pl_edge *pl_iota(pl_builder *b, pl_edge *count);

/* Zeros of the element type of `like`, in a computed shape. */
pl_edge *pl_zeros(pl_builder *b, pl_edge *like, pl_edge *shape);

/* The shape of `x`, with the one-element vector `size` in place of `axis`, which is not negative.
 */
pl_edge *pl_shape_with(pl_builder *b, pl_edge *x, int64_t axis, pl_edge *size);

/* A vector that broadcasts along `axis`, which is not negative, of a tensor of `rank`. */
pl_edge *pl_as_axis(pl_builder *b, pl_edge *vector, int64_t axis, int64_t rank);

#endif
