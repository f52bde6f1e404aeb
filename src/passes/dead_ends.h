/* Branches that can run, but after which the rest of their graph cannot. */
#ifndef PL_PASSES_DEAD_ENDS_H
#define PL_PASSES_DEAD_ENDS_H

#include "passes/analyse.h"

/* pl_analyse(), but where sizes choose between branches whose results differ in rank, it tries each
 * branch with the nodes that follow. Exporters write x.squeeze(-1) so. If those nodes fail after
 * one branch, it is barred: not taking it becomes a condition, and the ranks are known from there
 * on.
 *
 * The result is only for reports. A barred branch would not fail where a run does. */
plait_status pl_analyse_past_dead_ends(pl_env *env, const pl_model *model,
                                       const pl_analysis_options *options, pl_model **out_typed);

/* Gives each of the options' dead ends a node with a fault, in a bound copy that is yet to be
 * typed. */
plait_status pl_bar_dead_ends(pl_env *env, pl_model *model, const pl_analysis_options *options);

/* Whether a subgraph has been barred. */
bool pl_is_dead_end(const pl_graph *graph);

#endif
