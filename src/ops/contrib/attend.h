/* What ONNX Runtime's attention operators share. Tensors are [batch, heads, length, size]. */
#ifndef PL_OPS_CONTRIB_ATTEND_H
#define PL_OPS_CONTRIB_ATTEND_H

#include "ops/attention/heads.h"

typedef struct pl_attention_operands {
    pl_edge *q, *k, *v;
    pl_edge *bias;  /* Added to the scores, with which it broadcasts; may be NULL. */
    bool is_causal; /* The queries are the last of the keys, and none sees a later one. */
} pl_attention_operands;

/* 0, 1, ... along the length of `x`. */
pl_edge *pl_positions_of(pl_builder *b, pl_edge *x);

/* Adds `penalty` to the scores where `visible` is false. */
void pl_penalize_keys(pl_builder *b, pl_attention_operands *h, pl_edge *visible, double penalty);

/* The standard Attention, with the node's scale and softcap, as [batch, length, heads * size]. */
pl_edge *pl_attend(pl_builder *b, const pl_node *node, const pl_attention_operands *h);

/* The filled rows of a cache that `width` beams of each sample share, with each of the first `past`
 * from the beam that `beams`, [samples, width, positions], says wrote it. `width` is an int64
 * scalar, and `past` an int64 vector of one element. With one beam nothing is copied. */
pl_edge *pl_follow_beams(pl_builder *b, pl_edge *rows, pl_edge *beams, pl_edge *width,
                         pl_edge *past);

/* Turns as many leading pairs of each head as the tables have columns. `positions` chooses their
 * rows, and is [batch or 1, length]. */
pl_edge *pl_rotate(pl_builder *b, pl_edge *x, pl_edge *cos, pl_edge *sin, pl_edge *positions,
                   int64_t interleaved);

#endif
