/* In the static pass, demanding that what is known of indices fits the axes that they index.
 * Indices that depend on data but usually count positions get a caveat instead. */
#ifndef PL_OPS_TENSOR_BOUNDS_H
#define PL_OPS_TENSOR_BOUNDS_H

#include "ops/core/infer.h"

/* For an input of indices into an axis of `size`. */
void pl_infer_indices(pl_infer *c, int input, pl_dim size);

/* For an input whose last axis holds tuples of `depth` indices, one into each of `sizes`. */
void pl_infer_index_tuples(pl_infer *c, int input, const pl_dim *sizes, int depth);

#endif
