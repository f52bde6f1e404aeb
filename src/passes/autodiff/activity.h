/* Which values lie on a differentiable path from some values to others. */
#ifndef PL_PASSES_AUTODIFF_ACTIVITY_H
#define PL_PASSES_AUTODIFF_ACTIVITY_H

#include "base/map.h"
#include "ir/ir.h"

/* A set of values that remembers the order in which they were added. A zeroed one is empty. */
typedef struct pl_edge_set {
    pl_map members;
    pl_edges list;
    size_t capacity;
} pl_edge_set;

/* Adding NULL, or a member, does nothing. A failure is recorded in the environment. */
void pl_edge_set_add(pl_env *env, pl_edge_set *set, pl_edge *edge);
bool pl_edge_set_has(const pl_edge_set *set, const pl_edge *edge);
void pl_edge_set_free(pl_edge_set *set);

/* Whether values of this type can have a gradient: floats, alone or in sequences and optionals. */
bool pl_is_differentiable(const pl_type *type);

/* Adds to `useful` the values that `of` depend on, other than through a zero gradient. Paths go
 * into subgraphs and round loops, but not through nodes whose id is under `first_node`. */
plait_status pl_find_useful(pl_env *env, int first_node, pl_edges of, pl_edge_set *useful);

/* Adds to `active` the values on such paths from `wrt` to `of`. If one of those leads through an
 * operator without a gradient, it fails and names the node. */
plait_status pl_find_active(pl_env *env, int first_node, pl_edges of, pl_edges wrt,
                            pl_edge_set *active);

#endif
