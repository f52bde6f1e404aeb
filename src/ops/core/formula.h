/* Shorthands over emit.h for the operators that formulas use most. */
#ifndef PL_OPS_CORE_FORMULA_H
#define PL_OPS_CORE_FORMULA_H

#include "ops/core/emit.h"

pl_value *pl_add(pl_builder *b, pl_value *x, pl_value *y);
pl_value *pl_sub(pl_builder *b, pl_value *x, pl_value *y);
pl_value *pl_mul(pl_builder *b, pl_value *x, pl_value *y);
pl_value *pl_div(pl_builder *b, pl_value *x, pl_value *y);
pl_value *pl_matmul(pl_builder *b, pl_value *x, pl_value *y);
pl_value *pl_neg(pl_builder *b, pl_value *x);
pl_value *pl_where(pl_builder *b, pl_value *condition, pl_value *x, pl_value *y);

/* x * factor and x + offset; `x` itself where that changes nothing. */
pl_value *pl_scale(pl_builder *b, pl_value *x, double factor);
pl_value *pl_shift(pl_builder *b, pl_value *x, double offset);

/* `x` as `dtype`, or as the element type of `like`; `x` itself if it is that already. */
pl_value *pl_cast(pl_builder *b, pl_value *x, plait_dtype dtype);
pl_value *pl_cast_like(pl_builder *b, pl_value *x, pl_value *like);

/* `x` in a type that is wide enough for long sums: float32, unless it is float64 already. */
pl_value *pl_widen(pl_builder *b, pl_value *x);

/* Sizes are read from the value at run time, so what is emitted holds at any size; later passes
 * fold the ones that are fixed. Axes may be negative. */

/* The whole shape, the sizes of axes [begin, end), and one size: all as int64 vectors. */
pl_value *pl_shape_of(pl_builder *b, pl_value *x);
pl_value *pl_sizes_of(pl_builder *b, pl_value *x, int64_t begin, int64_t end);
pl_value *pl_size_of(pl_builder *b, pl_value *x, int64_t axis);
/* One size as an int64 scalar. */
pl_value *pl_length_of(pl_builder *b, pl_value *x, int64_t axis);

/* Reshapes to a computed shape, in which 0 means zero; to a literal one, in which 0 copies a size;
 * and to the shape of `like`. */
pl_value *pl_reshape(pl_builder *b, pl_value *x, pl_value *shape);
pl_value *pl_reshape_to(pl_builder *b, pl_value *x, pl_ints target);
pl_value *pl_reshape_like(pl_builder *b, pl_value *x, pl_value *like);

/* `x` broadcast to the shape of `like`. */
pl_value *pl_expand_like(pl_builder *b, pl_value *x, pl_value *like);

/* A tensor of the type and shape of `like`, filled with `value`. */
pl_value *pl_full_like(pl_builder *b, pl_value *like, double value);

/* With no axes these two return `x`. */
pl_value *pl_squeeze(pl_builder *b, pl_value *x, pl_ints axes);
pl_value *pl_unsqueeze(pl_builder *b, pl_value *x, pl_ints axes);

pl_value *pl_transpose(pl_builder *b, pl_value *x, pl_ints order);
pl_value *pl_swap_last_axes(pl_builder *b, pl_value *x);
pl_value *pl_concat(pl_builder *b, pl_values parts, int64_t axis);

/* Positions [start, end) of an axis, with ONNX's negative positions and clamping; the ends are
 * numbers, or int64 vectors of one element. */
pl_value *pl_slice(pl_builder *b, pl_value *x, int64_t axis, int64_t start, int64_t end);
pl_value *pl_slice_between(pl_builder *b, pl_value *x, int64_t axis, pl_value *start,
                           pl_value *end);

/* A reduction such as "ReduceSum" over `axes`. With no axes, no axis is reduced. */
pl_value *pl_reduce(pl_builder *b, const char *op, pl_value *x, pl_ints axes, bool keep_dims);

/* The same over all the axes, to a scalar. */
pl_value *pl_reduce_all(pl_builder *b, const char *op, pl_value *x);

/* 0, 1, ..., count - 1 as int64, for an int64 scalar `count`. */
pl_value *pl_iota(pl_builder *b, pl_value *count);

#endif
