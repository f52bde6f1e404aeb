/* What fusions share: a driver, and questions about a typed graph. Any value or node passed to a
 * question may be NULL, and then the answer is no, so that questions can be chained. */
#ifndef PL_PASSES_MATCH_H
#define PL_PASSES_MATCH_H

#include "ops/core/formula.h"

/* Looks for a pattern around `node`, and replaces it if it is there. */
typedef void pl_fusion(pl_env *env, pl_node *node);

/* Offers each sound node of each graph to `fusion`, last first, so that a pattern is met before the
 * patterns within it. */
plait_status pl_fuse_each(pl_env *env, pl_model *model, pl_fusion *fusion);

/* Unless there is an error, has `fused` take the place of `old`, and removes the nodes that only
 * `old` needed. Those include its own node as soon as no other output is used, so emit all that
 * goes ahead of that node first. */
void pl_fuse_replace(pl_env *env, pl_edge *old, pl_edge *fused);

/* pl_emit_node() with `attrs`, and `changes` to them. */
void pl_emit_amended(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs, pl_attrs changes,
                     int out_count, pl_edge **out);

/* The same for one output, which is returned, and the attributes of `node`. */
pl_edge *pl_emit_like(pl_builder *b, const char *op, const pl_node *node, pl_edges in,
                      pl_attrs changes);

/* Whether `edge` is a ranked tensor of a type that is computed as float32. */
bool pl_is_float32_like(const pl_edge *edge);

/* The node that makes `edge`, or that alone uses it, if that is the standard operator `op_type`.
 */
pl_node *pl_made_by(const pl_edge *edge, const char *op_type);
pl_node *pl_only_used_by(const pl_edge *edge, const char *op_type);

/* Where axis `axis` of a Transpose's result comes from. */
int64_t pl_transposed_from(const pl_node *transpose, int axis);

/* Whether `node`, which may be NULL, is the fused operator `name`. */
bool pl_is_fused(const pl_node *node, const char *name);

/* The input of a binary node that is not `edge`; NULL if neither or both are. */
pl_edge *pl_other_input(const pl_node *node, const pl_edge *edge);

/* Reads a constant of one element. */
bool pl_scalar_value(const pl_edge *edge, double *out_number);

/* Whether `edge` is such a constant, and equals `number`. */
bool pl_scalar_is(const pl_edge *edge, double number);

/* If `edge` is another value of the same shape, multiplied or divided by a finite constant other
 * than 0, returns that value and multiplies `*factor` accordingly; otherwise NULL. */
pl_edge *pl_match_scaling(const pl_edge *edge, double *factor);

/* Whether two sizes, or two values' shapes, are equal on every run. */
bool pl_same_size(pl_env *env, const pl_edge *in_model_of, pl_dim a, pl_dim b);
bool pl_same_shape(pl_env *env, const pl_edge *a, const pl_edge *b);

/* Whether the result of `node` is constant between jumps, like a comparison's, Floor's or ArgMax's.
 * Rounding in its inputs can then change it by much more than rounding. */
bool pl_is_step_function(const pl_node *node);

/* Whether `node` is a standard operator that only gives its input 0 another shape. */
bool pl_is_reshaping(const pl_node *node);

/* Whether the user's results hold elements of this input, at most rearranged or cast. */
bool pl_passes_elements_on(const pl_use *use);

#endif
