/* ONNX Runtime's own operators. They are expansions into standard ones, which gives them shapes,
 * gradients and a standard form, and lets the optimiser fuse them as it does an exporter's. */
#ifndef PL_OPS_CONTRIB_CONTRIB_H
#define PL_OPS_CONTRIB_CONTRIB_H

#include "ops/core/formula.h"
#include "ops/core/ranks.h"

/* x + y, or `x` if `y` is NULL. */
pl_edge *pl_add_optional(pl_builder *b, pl_edge *x, pl_edge *y);

/* Whether an axis of `x` is known to be as long as an axis of `y`. Axes may be negative. */
bool pl_same_length(const pl_edge *x, int x_axis, const pl_edge *y, int y_axis);

/* Refuses the node unless input `index` is absent or has the shape `dims`. */
void pl_expect_shape(pl_builder *b, const pl_node *node, int index, int rank, const pl_dim *dims);

/* Refuses the node, by the feature's name, if it `uses` one that plait lacks. */
void pl_refuse_feature(pl_builder *b, bool uses, const char *feature);

/* Emits `op` with the node's attributes, less those in `dropped`, which ends in NULL. */
void pl_emit_without(pl_builder *b, const char *op, pl_edges in, const pl_node *node,
                     const char *const *dropped, int out_count, pl_edge **out);

/* Bytes to the codes of 2, 4 or 8 bits in them, from the low bits up, along the last axis. That is
 * cut to `count`, an int64 vector, unless it is NULL. */
pl_edge *pl_unpack_codes(pl_builder *b, pl_edge *bytes, int64_t bits, pl_edge *count);

/* The expansion of an operator that is the standard one of the same name. */
void pl_expand_to_standard(pl_builder *b, const pl_node *node, pl_edge **out);

#endif
