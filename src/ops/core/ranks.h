/* Expansions that depend on their operands' ranks, for operands whose ranks are not known. */
#ifndef PL_OPS_CORE_RANKS_H
#define PL_OPS_CORE_RANKS_H

#include "ops/core/emit.h"

/* Refuses the node unless input `index` is absent or has a rank from `least` to `most`. */
void pl_expect_rank(pl_builder *b, const pl_node *node, int index, int least, int most);

/* The ranks that an input may have. Zeros leave it free, and its rank may stay unknown. */
typedef struct pl_rank_range {
    int least, most;
} pl_rank_range;

typedef struct pl_rank_ranges {
    const pl_rank_range *items;
    int count;
} pl_rank_ranges;

/* The ranges of a node's inputs, in order: PL_RANKS({3, 4}, [2] = {2, 2}). */
#define PL_RANKS(...) PL_LIST(pl_rank_ranges, pl_rank_range, __VA_ARGS__)

/* Whether each input of `node` is absent, free, or known to have a rank in its range. If so, the
 * caller goes on to expand the node. If not, there is nothing left to do: a wrong rank is refused,
 * and for an unknown one `out` is set to the node's results at whichever rank the run brings. */
bool pl_settle_ranks(pl_builder *b, const pl_node *node, pl_rank_ranges ranges, pl_edge **out);

/* A node that is to be emitted again, on operands of which number `input` has no known rank. */
typedef struct pl_unranked {
    const pl_node *node;
    pl_edges in;
    int input, out_count;
    /* Optional: whether the node's results at some rank are possible. */
    bool (*suits)(const void *user, pl_edge *const *results);
    const void *user;
} pl_unranked;

/* Emits it under a chain of Ifs, with a branch for each rank in `range` at which it can run. The
 * last branch refuses all other ranks. */
void pl_emit_for_ranks(pl_builder *b, const pl_unranked *u, pl_rank_range range, pl_edge **out);

/* Exchanges the axes [begin, middle) of `x`, of any rank, with the axes [middle, end). Positions
 * count as in a Python slice, and must be in order. */
pl_edge *pl_swap_axis_runs(pl_builder *b, pl_edge *x, int64_t begin, int64_t middle, int64_t end);

#endif
