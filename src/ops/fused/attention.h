/* The private operators Attention and AttentionGradient.
 *
 * Attention has the inputs of kernels/attention.h, which need only broadcast to the shapes that are
 * given there. Its attributes are `scale`, `softcap`, `fill`, `fill_when` and `zero_nan`. Its
 * outputs are the result and the softmax's statistics. Groups of heads, starts and sinks
 * come only after differentiation, so the formulas below do not know of them.
 *
 * AttentionGradient has the same attributes and inputs, and then the result, the statistics and the
 * gradient of the result. Its outputs, all optional, are the gradients of the queries, keys and
 * values, each with all of the queries' heads, and that of the scores as they enter the softmax.
 *
 * Outputs with a row for each query or key, the scores aside, are [..., length, heads, size]. That
 * is the order in which their users want them. */
#ifndef PL_OPS_FUSED_ATTENTION_H
#define PL_OPS_FUSED_ATTENTION_H

#include "kernels/attention.h"
#include "ops/core/vjp.h"

enum { PL_ATTENTION_RESULT_GRADIENT = PL_ATTENTION_TENSORS, PL_ATTENTION_GRADIENT_INPUTS };
enum { PL_ATTENTION_SCORES_GRADIENT = PL_ATTENTION_VALUES + 1, PL_ATTENTION_GRADIENTS };

/* Computes attention on the run's device or threads. A failure is left in its environment. */
void pl_run_attention(pl_run *c, const pl_attention *attention);

/* Exchanges the axes of heads and of length. */
pl_edge *pl_exchange_heads(pl_builder *b, pl_edge *x);

/* Emits the gradient of the Attention `node`, whose result has the gradient `dy`. Each of `out`
 * that is `wanted` is set. They and `dy` have their heads first. */
void pl_emit_attention_gradient(pl_builder *b, const pl_node *node, pl_edge *y, pl_edge *dy,
                                const bool wanted[PL_ATTENTION_GRADIENTS],
                                pl_edge *out[PL_ATTENTION_GRADIENTS]);

/* For the descriptors. passes/recognise/ finds both expansions again. */
void pl_expand_fused_attention(pl_builder *b, const pl_node *node, pl_edge **out);
void pl_expand_attention_gradient(pl_builder *b, const pl_node *node, pl_edge **out);
void pl_vjp_fused_attention(pl_vjp *c);

#endif
