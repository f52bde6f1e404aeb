/* Rewriting a typed model for the CPU: its number formats, its layout and its fused kernels. */
#ifndef PL_PASSES_LOWER_H
#define PL_PASSES_LOWER_H

#include "ops/core/emit.h"

/* Replaces each integer tensor whose elements are formulas in the input sizes by one Sizes node.
 * The chains that computed it die, and with them the Shape nodes that would block other fusions. */
plait_status pl_fuse_sizes(pl_env *env, pl_model *model);

/* The shape of a ranked type whose sizes are all static, as a constant or from such a node. */
pl_edge *pl_emit_static_shape(pl_builder *b, const pl_type *type);

/* Has the scores of a large vocabulary made, and used up, a block of rows at a time. It looks for
 * products that have no epilogues yet. */
plait_status pl_fuse_row_blocks(pl_env *env, pl_model *model);

/* Keeps float16 and bfloat16 values in float32 from one operator to the next, converting only at
 * the edges. A product by narrow constant weights becomes a Linear that keeps them so, which is why
 * it comes ahead of constant folding.
 */
plait_status pl_widen_halves(pl_env *env, pl_model *model);

/* Whether the model's products and convolutions are all of bfloat16, but for any that are too small
 * ever to be rounded. It is asked ahead of that widening. */
bool pl_multiplies_in_bfloat16(pl_model *model);

/* Lets each product, convolution and attention multiply in bfloat16. It comes after all folding and
 * fusing. */
plait_status pl_round_products(pl_env *env, pl_model *model);

/* Does on integers what is written as DequantizeLinear, a float operator and QuantizeLinear, and
 * joins an integer product to the scaling that follows it. It too comes ahead of folding. */
plait_status pl_fuse_quantized(pl_env *env, pl_model *model);

/* Keeps the images of that pass channels-last from one operator to the next, and has its
 * convolutions take over the sums and tables that follow them. It comes after pl_lower_images(). */
plait_status pl_lower_quantized_images(pl_env *env, pl_model *model);

/* Has attention read keys and values of 16 bits as they are, and take causality and windows as
 * bounds rather than masks. It comes ahead of pl_recognise_grouped_heads(). */
plait_status pl_lower_attention(pl_env *env, pl_model *model);

/* Makes convolutional networks channels-last, with fused operators that have no epilogues yet.
 *
 * Each operator that slides a window becomes a fused one between two Transposes. The later ones are
 * sunk through whatever follows until they meet the earlier ones and cancel. What remains of them
 * costs nothing until an operator needs its input dense.
 *
 * It comes after pl_recognise_activations(), and before fusions that look for work along the last
 * axis.
 */
plait_status pl_lower_images(pl_env *env, pl_model *model);

/* Makes one ClampMask of the gradient of each Relu or Clip, so that an epilogue can take it. */
plait_status pl_fuse_clamp_masks(pl_env *env, pl_model *model);

/* Makes one Slope of the formula for the slope of each Swish, Gelu or HardSwish. */
plait_status pl_fuse_slopes(pl_env *env, pl_model *model);

/* Has the gradient of each norm of images take in the ClampMask or the Slope before it. It comes
 * ahead of the epilogues. */
plait_status pl_fuse_norm_gates(pl_env *env, pl_model *model);

/* Has each fused convolution and norm take over the elementwise nodes that follow it. */
plait_status pl_fuse_image_epilogues(pl_env *env, pl_model *model);

/* Has each product by a matrix do the same. */
plait_status pl_fuse_linear(pl_env *env, pl_model *model);

/* Makes one JoinedLinear, and views of it, of neighbouring products of one value by constant
 * matrices. It comes after their epilogues, and suits any target. */
plait_status pl_join_projections(pl_env *env, pl_model *model);

/* In a gradient, has the products by a constant matrix and by its transpose share one packed copy.
 */
plait_status pl_mirror_weights(pl_env *env, pl_model *model);

/* Has each quantised embedding that is tied to a product read that product's packed weights. */
plait_status pl_tie_embeddings(pl_env *env, pl_model *model);

/* Has each MatMulNBits whose `accuracy_level` permits it multiply in int8. It keeps the epilogues
 * that are there, so it comes after them. */
plait_status pl_round_activations(pl_env *env, pl_model *model);

/* If the model gives the same on any slice of the batch, which is axis 0 of its first input, sets
 * its `slice_bytes`: the most that one step should read and write. It needs the standard operators.
 */
plait_status pl_allow_slices(pl_env *env, pl_model *model);

/* Joins each depthwise convolution with its pointwise neighbours, once they have their epilogues.
 */
plait_status pl_fuse_bottlenecks(pl_env *env, pl_model *model);

/* Has those convolutions computed directly in which the rounding of Winograd's method would show.
 */
plait_status pl_restrict_winograd(pl_env *env, pl_model *model);

/* Lets products by constant weights use Winograd's inner product, unless the model is for training.
 * The kernel itself declines the weights and the rows in which that would show. */
plait_status pl_allow_winograd_products(pl_env *env, pl_model *model);

/* Has every fused convolution computed directly, without Winograd's method. */
plait_status pl_forbid_winograd(pl_env *env, pl_model *model);

/* Joins connected elementwise nodes into one. It hides the nodes that it takes, so it comes after
 * the fusions that look for them. */
plait_status pl_fuse_elementwise(pl_env *env, pl_model *model);

#endif
