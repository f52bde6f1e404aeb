/* Static inference, a node at a time. It lives here, not among the passes, because control flow and
 * the builder need it too. The model has its symbols already. */
#ifndef PL_OPS_CORE_TYPING_H
#define PL_OPS_CORE_TYPING_H

#include "ops/core/op.h"

/* Finds a node's operator and schema, and checks the node against that. */
plait_status pl_bind_node(pl_env *env, pl_node *node);

/* Infers the outputs of a bound node from the types of its inputs, with their elements where those
 * are few and can be known. First it upgrades an old node, or expands one that cannot run itself;
 * then the node is removed, and typed nodes stand in its place.
 *
 * A node that can never run gets a `fault` and unknown outputs. That is no failure of this call,
 * which fails only when memory, time or a limit runs out. */
plait_status pl_type_node(pl_env *env, pl_node *node);

/* The same, and gives the value that then stands for each of the node's outputs. */
plait_status pl_type_node_into(pl_env *env, pl_node *node, pl_edge **out_edges);

/* Whether a bound node has to be upgraded or expanded before it can run. */
bool pl_node_needs_rewrite(const pl_node *node);

/* Types each node of a graph whose inputs have their types. It may be called again with others. */
plait_status pl_type_graph(pl_env *env, pl_graph *graph);

/* Whether nothing is known of one of a node's inputs, as happens after a fault. */
bool pl_follows_fault(const pl_node *node);

/* The first node with a fault directly in `graph`, or NULL. */
const pl_node *pl_graph_fault(const pl_graph *graph);

/* Whether a typed node draws random numbers, and the first that does in a graph or within it. */
bool pl_node_draws(const pl_node *node);
const pl_node *pl_find_draw(const pl_graph *graph);

/* Replaces a typed node by its operator's expansion. The new values take over the outputs' names.
 */
plait_status pl_expand_node(pl_env *env, pl_node *node);

/* The same with any rule that works like an expansion. */
plait_status pl_rewrite_node(pl_env *env, pl_node *node,
                             void (*rule)(pl_builder *, const pl_node *, pl_edge **));

/* The type of a value that is declared so, with a new unknown for each size that is no number. */
plait_status pl_type_from_declared(pl_algebra *algebra, pl_arena *arena,
                                   const pl_declared *declared, pl_type *out_type);

#endif
