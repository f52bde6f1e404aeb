/* Finding AttentionGradient again in its expansion, for gradient models that have been saved. */
#ifndef PL_PASSES_RECOGNISE_ATTENTION_GRADIENT_H
#define PL_PASSES_RECOGNISE_ATTENTION_GRADIENT_H

#include "ir/ir.h"

/* The user of attention's `weights` with which the expansion begins, or NULL. `y` is the product of
 * the weights and the values, or NULL. */
pl_node *pl_attention_gradient_start(pl_env *env, pl_edge *weights, const pl_edge *y);

/* Replaces what it can of the expansion that begins at `start`. `attention` is the Attention that
 * was found to have those weights. */
void pl_recognise_attention_gradient(pl_env *env, const pl_node *attention, pl_node *start);

#endif
