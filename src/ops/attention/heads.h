/* Formulas for the heads of attention. Sizes are read at run time. */
#ifndef PL_OPS_ATTENTION_HEADS_H
#define PL_OPS_ATTENTION_HEADS_H

#include "ops/core/formula.h"
#include "ops/core/ranks.h"

/* An attribute that counts heads. It is an error if it is absent or not positive. */
int64_t pl_head_count(pl_builder *b, const pl_node *node, const char *name);

/* [batch, length, heads * size] to [batch, heads, length, size], and back. */
pl_edge *pl_split_heads(pl_builder *b, pl_edge *x, int64_t heads);
pl_edge *pl_merge_heads(pl_builder *b, pl_edge *x);

/* Repeats each head of `x`, on axis 1 of 4, until it has as many as `queries`. */
pl_edge *pl_repeat_heads(pl_builder *b, pl_edge *x, pl_edge *queries);

/* `scale` as a scalar like `queries`; if it is NULL, one over the root of their last size. */
pl_edge *pl_score_scale(pl_builder *b, const pl_attr *scale, pl_edge *queries);

#endif
