/* The values of a model's main graph by name. */
#ifndef PL_PASSES_NAMES_H
#define PL_PASSES_NAMES_H

#include "base/map.h"
#include "ir/ir.h"

/* Adds each named value to `index`, which the caller frees, also on failure. It answers as
 * pl_graph_find_edge() does, in constant time. */
plait_status pl_index_edges(pl_env *env, const pl_graph *graph, pl_map *index);

/* Fails because the graph has no value called `name`, and says what may have been meant. */
plait_status pl_fail_on_unknown_value(pl_env *env, const pl_graph *graph, const char *name);

#endif
