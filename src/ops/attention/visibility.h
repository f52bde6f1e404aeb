/* Which keys each query of the standard Attention may see. */
#ifndef PL_OPS_ATTENTION_VISIBILITY_H
#define PL_OPS_ATTENTION_VISIBILITY_H

#include "ops/core/formula.h"

/* The inputs of Attention, after its queries, keys and values. */
enum { PL_GIVEN_MASK = 3, PL_PAST_KEY, PL_PAST_VALUE, PL_KEY_COUNTS };

/* All broadcast to the scores. The mask and the limit are NULL where they would hide nothing. */
typedef struct pl_visibility {
    pl_edge *positions; /* Of the keys: 0, 1, 2, ... */
    pl_edge *mask;      /* Is added to the scores. Its last axis is as long as the keys. */
    pl_edge *limit;     /* How many of the first keys a query may see. Its last axis has size 1. */
    pl_edge *start;     /* Likewise the first that it may see, if the mask is only a window. */
} pl_visibility;

/* From the node's mask, key counts, causality and window. `q` and `k` are
 * [batch, heads, length, size], and `k` includes the past. */
pl_visibility pl_find_visibility(pl_builder *b, const pl_node *node, pl_edge *q, pl_edge *k);

/* `scores` with the mask added, and with minus infinity from the limit on. */
pl_edge *pl_hide_keys(pl_builder *b, pl_visibility visibility, pl_edge *scores);

/* Whether each row of `x` is minus infinity throughout. The last axis stays, with size 1. */
pl_edge *pl_is_all_masked(pl_builder *b, pl_edge *x);

/* Likewise whether each query sees no key at all, or NULL if every query sees one. That is decided
 * without the scores, so that a NaN among those of a query that sees keys is not lost. */
pl_edge *pl_sees_nothing(pl_builder *b, const pl_node *node, pl_visibility visibility);

#endif
