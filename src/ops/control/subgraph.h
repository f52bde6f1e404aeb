/* What the operators with subgraphs and sequences share. */
#ifndef PL_OPS_CONTROL_SUBGRAPH_H
#define PL_OPS_CONTROL_SUBGRAPH_H

#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "shape/branch.h"

/* Checks that a subgraph, which messages call `name`, has these numbers of inputs and outputs. */
bool pl_infer_arity(pl_infer *c, const pl_graph *graph, const char *name, int inputs, int outputs);

/* Types a subgraph whose inputs have their types, and adds its demands to `branch`, whose key is
 * the subgraph. Returns its first node that cannot run, or NULL. After an error it does nothing. */
const pl_node *pl_infer_subgraph(pl_infer *c, pl_graph *graph, pl_branch *branch);

/* The first node with a fault in those of a typed node's subgraphs that can be reached, or NULL. */
const pl_node *pl_inner_fault(const pl_node *node);

/* Demands that the predicate of a subgraph with a fault is never met, or refuses with that fault.
 * The condition names the faulty node. */
void pl_infer_avoid(pl_infer *c, const pl_node *fault, pl_dim predicate);

/* A loop's body, whose inputs from `first_input` on are carried from its outputs from
 * `first_output` on, and start as the types in `initial`. Its other inputs have their types. */
typedef struct pl_loop_types {
    pl_graph *body;
    pl_dim trips; /* The body runs where this is at least 1. */
    bool counted; /* Whether it runs just that many times, unless it breaks off. */
    int first_input, first_output, carried_count; /* An output ahead of the first is a condition. */
    const pl_type *const *initial;
    pl_edge *counter; /* The input that numbers the trips, if there is one. */
} pl_loop_types;

/* Types the body for all iterations at once, and sets the node's first outputs to the final types
 * of the carried values. */
void pl_infer_loop(pl_infer *c, const pl_loop_types *loop);

/* Whether a loop whose body has been typed runs exactly `trips` times. */
bool pl_loop_is_exact(const pl_loop_types *loop);

/* `type`, which holds for any of many values, as the type of one of them: without elements, and
 * with each size that depends on data made an unknown of its own. */
pl_type pl_type_instance(pl_algebra *algebra, const pl_type *type);

/* Gives an output the type of `length` tensors of type `item` stacked on a new axis. */
void pl_infer_stacked(pl_infer *c, int output, const pl_type *item, pl_dim length, int64_t axis);

/* Joins the tensors of a list into an output, along `axis` or along a new axis there. An empty list
 * gives the output's inferred shape, with 0 for whatever depends on data. */
plait_status pl_run_join(pl_run *c, int output, const pl_value *list, int64_t axis, bool new_axis);

/* `count` empty values in scratch memory, or NULL. The caller releases them with the second. */
pl_value *pl_run_values(pl_run *c, int count);
void pl_release_values(pl_value *values, int count);

#endif
