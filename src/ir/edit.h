/* Making and changing the IR. Text and attributes are copied into the model. Functions that return
 * a pointer give NULL on failure, with the error recorded. */
#ifndef PL_IR_EDIT_H
#define PL_IR_EDIT_H

#include "ir/ir.h"

/* A model with an empty main graph and one reference. Once shared, a model no longer changes. */
plait_status pl_model_create(pl_env *env, pl_model **out_model);
pl_model *pl_model_retain(const pl_model *model);
void pl_model_release(pl_model *model);

/* Imports `version` of `domain`, replacing any earlier import of it. */
plait_status pl_model_set_opset(pl_env *env, pl_model *model, const char *domain, int version);

/* Adds to the model's warnings. */
plait_status pl_model_warn(pl_env *env, pl_model *model, const char *format, ...) PL_PRINTF(3, 4);

/* A reference to `tensor` that lasts as long as the model. Borrowed elements are copied. */
pl_tensor *pl_model_keep_tensor(pl_env *env, pl_model *model, const pl_tensor *tensor);

/* Points `attr` at the model's own copies of its name and of what it borrows. */
plait_status pl_model_keep_attr(pl_env *env, pl_model *model, pl_attr *attr);

/* An empty graph. It becomes a subgraph when it is set as an attribute. */
pl_graph *pl_graph_create(pl_env *env, pl_model *model, const char *name);

pl_edge *pl_graph_add_input(pl_env *env, pl_graph *graph, const char *name);

/* Adds a constant, kept as by pl_model_keep_tensor(), with its type set. */
pl_edge *pl_graph_add_initializer(pl_env *env, pl_graph *graph, const char *name,
                                  const pl_tensor *tensor);

/* Turns an initializer into the graph's last input, with its elements as the default. */
plait_status pl_graph_promote_initializer(pl_env *env, pl_edge *edge);

/* The reverse: turns an input with a default into an initializer. */
plait_status pl_graph_demote_input(pl_env *env, pl_edge *edge);

/* Forgets the initializers that nothing uses, and drops their elements. */
void pl_graph_prune_initializers(pl_graph *graph);

/* Removes the nodes and initializers that no output depends on, in subgraphs too. */
void pl_graph_remove_dead(pl_graph *graph);

/* Declares one size of a value, which is declared with that axis, as a number or, if that is
 * negative, as a name that lasts as long as the model. */
plait_status pl_declare_size(pl_env *env, pl_edge *edge, int axis, int64_t size, const char *name);

/* Adds an output called `name`. */
plait_status pl_graph_add_output(pl_env *env, pl_graph *graph, pl_edge *edge, const char *name);

/* Removes the outputs from number `count` on. */
void pl_graph_truncate_outputs(pl_graph *graph, int count);

/* Adds a node with no inputs or outputs ahead of `before`, or last if that is NULL. */
pl_node *pl_node_create(pl_env *env, pl_graph *graph, pl_node *before, const char *domain,
                        const char *op_type, int opset);

/* Moves a node ahead of `before` in its graph, or last if that is NULL. */
void pl_node_move(pl_node *node, pl_node *before);

/* Takes a node out of its graph, and its inputs and those of its subgraphs out of their use lists.
 * Its outputs must have no uses left, or none but in nodes that are removed too. */
void pl_node_remove(pl_node *node);

/* Sets input `index` to `edge`, which may be NULL, adding absent inputs before it as needed. It
 * cannot fail if the node already has an input slot there. */
plait_status pl_node_set_input(pl_env *env, pl_node *node, int index, pl_edge *edge);

/* Adds an output and returns it. */
pl_edge *pl_node_add_output(pl_env *env, pl_node *node, const char *name);

/* Adds an optional output that is left out. */
plait_status pl_node_skip_output(pl_env *env, pl_node *node);

/* Has the node that makes `edge` leave that optional output out. It has no uses. */
void pl_edge_make_absent(pl_edge *edge);

/* Sets an attribute, replacing one of the same name. Its graphs become the node's. */
plait_status pl_node_set_attr(pl_env *env, pl_node *node, pl_attr attr);
void pl_node_remove_attr(pl_node *node, const char *name);

/* Makes every use of `old` a use of `replacement`, which takes the old name if it has none. */
void pl_edge_replace(pl_edge *old, pl_edge *replacement);

/* Has each of two values in one graph come from where the other did. They keep their uses, names
 * and types. Both are outputs of nodes. */
void pl_edge_swap_producers(pl_edge *a, pl_edge *b);

#endif
