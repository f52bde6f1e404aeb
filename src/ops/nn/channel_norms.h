/* What the batch, instance and group norms share with their gradient and with the passes. */
#ifndef PL_OPS_NN_CHANNEL_NORMS_H
#define PL_OPS_NN_CHANNEL_NORMS_H

#include "ops/core/vjp.h"
#include "ops/fused/image_norm.h"

/* The `num_groups` of the fused form of one of those nodes, whose channels are fixed. It is -1 for
 * a batch norm that is not training, which measures nothing. */
int64_t pl_groups_of_norm(const pl_node *node);

/* Output 1 or 2 of a training batch norm, given the batch's mean or variance. */
pl_edge *pl_running_statistic(pl_builder *b, const pl_node *node, int output, pl_edge *measured);

void pl_vjp_channel_norm(pl_vjp *c);

/* Emits ImageNormGradient, on channels-first images. */
void pl_emit_image_norm_gradient(pl_builder *b, pl_edge *x, pl_edge *scale, pl_edge *dy,
                                 int64_t groups, float epsilon, pl_edge *out[PL_NORM_GRADIENTS]);

/* Its expansion, which passes/recognise/norm_gradients.c finds again. */
void pl_expand_image_norm_gradient(pl_builder *b, const pl_node *node, pl_edge **out);

#endif
