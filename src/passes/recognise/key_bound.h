/* Causality and windows, where they are spelt as a comparison of the keys' positions. */
#ifndef PL_PASSES_RECOGNISE_KEY_BOUND_H
#define PL_PASSES_RECOGNISE_KEY_BOUND_H

#include "ir/ir.h"

/* If `condition` is 0, 1, 2, ... < bound, along `keys` positions, and the bound is int64 with an
 * element for each query: that bound. Otherwise NULL. */
pl_edge *pl_key_bound_of(pl_env *env, pl_edge *condition, pl_dim keys);

#endif
