/* A model's caches: the outputs that continue one of its inputs, as a present does its past. */
#ifndef PL_PASSES_CACHES_H
#define PL_PASSES_CACHES_H

#include "ops/core/op.h"

typedef struct pl_cache_pair {
    /* The most that any branch does to the past. If it is PL_CACHE_UNUSED, there is no cache. */
    enum pl_cache_use use;
    int input, axis;
    bool is_contested; /* The past may be overwritten, and another node reads it. */
    bool is_attended;  /* Attention reads the present where it lies, and nothing else does. */
} pl_cache_pair;

/* What an output of a typed model's main graph continues, there or in the branches of an If. */
pl_cache_pair pl_find_cache(const pl_graph *graph, int output);

/* Has a float32 input, and the output that continues it, be of the 16-bit `dtype` instead. The new
 * positions are rounded to that, and the other readers of either get a Cast. */
plait_status pl_narrow_cache(pl_env *env, pl_model *typed, int input, int output,
                             plait_dtype dtype);

/* Whether a standard node's one output is a view of the elements of its input 0. */
bool pl_is_view_of_first(const pl_node *node);

/* No spelling of attention has more views between a cache and its reader. */
enum { PL_MOST_CACHE_VIEWS = 8 };

#endif
