/* ONNX Runtime's own operators. They are expansions into standard ones, which gives them shapes,
 * gradients and a standard form, and lets the optimiser fuse them as it does an exporter's. */
#ifndef PL_OPS_CONTRIB_CONTRIB_H
#define PL_OPS_CONTRIB_CONTRIB_H

#include "ops/formula.h"

/* x + y, or `x` if `y` is NULL. */
pl_value *pl_add_optional(pl_builder *b, pl_value *x, pl_value *y);

/* Refuses the node, by the feature's name, if it `uses` one that plait lacks. */
void pl_refuse_feature(pl_builder *b, bool uses, const char *feature);

/* Emits `op` with the node's attributes, less those in `dropped`, which ends in NULL. */
void pl_emit_without(pl_builder *b, const char *op, pl_values in, const pl_node *node,
                     const char *const *dropped, int out_count, pl_value **out);

/* The expansion of an operator that is the standard one of the same name. */
void pl_expand_to_standard(pl_builder *b, const pl_node *node, pl_value **out);

#endif
