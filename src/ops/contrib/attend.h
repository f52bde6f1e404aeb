/* What ONNX Runtime's attention operators share. Tensors are [batch, heads, length, size]. */
#ifndef PL_OPS_CONTRIB_ATTEND_H
#define PL_OPS_CONTRIB_ATTEND_H

#include "ops/attention/heads.h"

typedef struct pl_attention_operands {
    pl_value *q, *k, *v;
    pl_value *bias; /* Added to the scores, with which it broadcasts; may be NULL. */
} pl_attention_operands;

/* 0, 1, ... along the length of `x`. */
pl_value *pl_positions_of(pl_builder *b, pl_value *x);

/* Adds `penalty` to the scores where `visible` is false. */
void pl_penalize_keys(pl_builder *b, pl_attention_operands *h, pl_value *visible, double penalty);

/* The standard Attention, with the node's scale and softcap, as [batch, length, heads * size]. */
pl_value *pl_attend(pl_builder *b, const pl_node *node, const pl_attention_operands *h);

/* Turns as many leading pairs of each head as the tables have columns. `positions` chooses their
 * rows, and is [batch or 1, length]. */
pl_value *pl_rotate(pl_builder *b, pl_value *x, pl_value *cos, pl_value *sin, pl_value *positions,
                    int64_t interleaved);

#endif
