/* The parts of a check. Each adds to a report whose model has been analysed. */
#ifndef PL_PASSES_CHECK_PARTS_H
#define PL_PASSES_CHECK_PARTS_H

#include "passes/check.h"
#include "shape/branch.h"

/* Findings (report.c) */

/* Adds a finding at a node, given by name, and returns it; NULL on failure. It moves when the next
 * is added. */
pl_finding *pl_add_finding(pl_env *env, pl_report *report, pl_findings *findings, const char *node,
                           const char *format, ...) PL_PRINTF(5, 6);

/* The name of the main graph's node that holds `node` in a subgraph; NULL if none does. */
const char *pl_enclosing_name(const pl_node *node);

/* Puts a value's sizes in their simplest form under the conditions in force. */
void pl_simplify_edge(pl_algebra *algebra, pl_edge *edge);

/* Graphs (faults.c, subgraphs.c, choices.c) */

/* Reports the opaque nodes, wherever they are. Missing operators go into `missing`. */
plait_status pl_report_opaque_nodes(pl_env *env, pl_report *report, pl_findings *missing);

/* Reports a node's fault, between `lead` and `tail`. */
plait_status pl_report_fault(pl_env *env, pl_report *report, pl_findings *findings,
                             const pl_node *node, const char *lead, const char *tail);

/* Reports the faults and the conditions of the main graph and of each subgraph that can be reached,
 * and lists those. */
plait_status pl_report_graphs(pl_env *env, pl_report *report);

/* The record of a typed subgraph that some run may reach; or else NULL. */
const pl_branch *pl_reached_branch(const pl_graph *graph);

/* The name of the attribute that holds a subgraph. */
const char *pl_graph_attribute(const pl_graph *graph);

/* Says when its owner runs a subgraph, as in "sr == 16000"; "" if it always does. */
pl_label pl_choice_label(const pl_graph *graph, const pl_branch *branch);

/* Sizes (conditions.c, origins.c, frozen.c, advice.c, unknowns.c, memory.c) */

/* Whether a condition is a demand that is in force. */
bool pl_is_listed(const pl_symbols *symbols, int condition);

void pl_add_example(pl_env *env, pl_report *report, pl_example *example, int symbol, int64_t size);

/* Lists the conditions in force from number `first` on, but for those that others imply. */
plait_status pl_list_conditions(pl_env *env, pl_report *report, int first, const char *when,
                                pl_requirements *list);

/* Appends where the sizes that clash at a faulty node come from. */
void pl_explain_sizes(pl_text *text, pl_arena *arena, const pl_node *node);

/* Reports each size that is declared dynamic and that the conditions force to one value, or pin to
 * a few. */
plait_status pl_report_frozen_sizes(pl_env *env, pl_report *report);

/* The first node whose stored weights suit a symbol only at its size in `values`, so that no repair
 * can free it; or else NULL. */
const pl_node *pl_find_binding_weights(pl_env *env, pl_report *report, int symbol,
                                       const int64_t *values);

/* Finds the most bytes that values hold at once. Their types are in their simplest form. */
plait_status pl_find_peak_memory(pl_env *env, pl_report *report);

/* Lists the sizes of the main graph that depend on data. */
plait_status pl_list_unknowns(pl_env *env, pl_report *report);

/* Warnings (mixing.c, positions.c, stale.c) */

/* Warns of each Reshape that merges the batch into an axis along which samples then mix. */
plait_status pl_warn_of_mixing(pl_env *env, pl_report *report);

/* Warns of each table whose positions depend on data, with the bound that they usually need. */
plait_status pl_warn_of_positions(pl_env *env, pl_report *report);

/* Warns of each declared type that inference contradicts. */
plait_status pl_warn_of_stale_types(pl_env *env, pl_report *report);

/* Contracts (ranges.c, expect.c, independence.c) */

/* Gives the report the contract's ranges. */
plait_status pl_read_ranges(pl_env *env, pl_report *report, const pl_contract *contract);

/* Reports sizes in those ranges that the conditions from number `first` on refuse. */
plait_status pl_check_ranges(pl_env *env, pl_report *report, int first, const char *when);

/* Reports an error unless the value is proved to have that shape at every accepted size. */
plait_status pl_check_expected_shape(pl_env *env, pl_report *report, pl_expected_shape expected);

/* Reports each node where positions along the size called `name` mix, or cannot be shown not to, on
 * their way to an output. */
plait_status pl_check_independence(pl_env *env, pl_report *report, const char *name);

#endif
