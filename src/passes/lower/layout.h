/* The steps of pl_fuse_images(), and what they share. */
#ifndef PL_PASSES_LOWER_LAYOUT_H
#define PL_PASSES_LOWER_LAYOUT_H

#include "passes/match.h"

/* Whether `edge` is a float32 tensor [batch, channels, one to three spatial axes]; and whether it
 * is one with a fixed number of channels. */
bool pl_is_any_image(const pl_edge *edge);
bool pl_is_image(const pl_edge *edge);

/* `x` with its channels moved to the end, and moved back. A Transpose that made `x` is looked
 * through. */
pl_edge *pl_channels_last(pl_builder *b, pl_edge *x);
pl_edge *pl_channels_first(pl_builder *b, pl_edge *x);

/* Emits `op` with the attributes of `node`, and `changes` to them. */
pl_edge *pl_emit_like(pl_builder *b, const char *op, const pl_node *node, pl_edges in,
                      pl_attrs changes);

/* Whether `node`, which may be NULL, is the fused operator `name`. */
bool pl_is_fused(const pl_node *node, const char *name);

/* Sinks the Transposes to channels-first. Nodes from `first_id` on were made by this pass. */
plait_status pl_sink_transposes(pl_env *env, pl_model *model, int first_id);

/* Has those convolutions computed directly in which the rounding of Winograd's method would show.
 */
plait_status pl_restrict_winograd(pl_env *env, pl_model *model);

/* Fusions for pl_fuse_each(). */

/* The gradients of weights and of max pools, as the gradient rules write them. */
void pl_fuse_image_gradient(pl_env *env, pl_node *node);
/* The gradients of Relu and Clip. */
void pl_fuse_gate(pl_env *env, pl_node *node);
/* Takes what follows a fused convolution or normalisation into it. */
void pl_fuse_image_epilogue(pl_env *env, pl_node *node);
/* Joins a depthwise convolution with its pointwise neighbours. */
void pl_fuse_bottleneck(pl_env *env, pl_node *node);
/* Makes one node of a scale and a shift of the channels that nothing has taken in. */
void pl_fuse_channel_scaling(pl_env *env, pl_node *node);

#endif
