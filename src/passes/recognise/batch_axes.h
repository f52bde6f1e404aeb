/* Questions about the operands of batched matrix products: their last two axes are a matrix, and
 * those ahead are batch axes. Axes are counted back from the last, which is 0. */
#ifndef PL_PASSES_RECOGNISE_BATCH_AXES_H
#define PL_PASSES_RECOGNISE_BATCH_AXES_H

#include "passes/match.h"

pl_dim pl_size_from_end(const pl_edge *edge, int back);

/* Whether an axis of `x` and an axis of `y` have the same size on every run. */
bool pl_same_size_from_end(pl_env *env, const pl_edge *x, int x_back, const pl_edge *y, int y_back);

/* Whether `x` and `y` have one rank, and the same sizes from axis `from_back` to the first. */
bool pl_same_leading_sizes(pl_env *env, const pl_edge *x, const pl_edge *y, int from_back);

/* The input of a node that reshapes only the batch axes, or else `x`. */
pl_edge *pl_before_rebatching(pl_env *env, pl_edge *x);

/* Whether `x` is `y`, and whether it is `y` with its last two axes exchanged. Both may have come by
 * Transposes from a third value. */
bool pl_is_same_view(const pl_edge *x, const pl_edge *y);
bool pl_is_transpose_of(const pl_edge *x, const pl_edge *y);

#endif
