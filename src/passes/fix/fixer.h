/* What the parts of the repair share. docs/fix.md follows one repair through them.
 *
 * The graph is edited as it was loaded, so that it keeps its opset. Each value carries the type
 * that it has at the frozen size. Invariant: a batched value holds, for each sample, what the
 * frozen model computes for that sample. Any other value, a shape included, is just what the frozen
 * model computes. */
#ifndef PL_PASSES_FIX_FIXER_H
#define PL_PASSES_FIX_FIXER_H

#include "ops/core/emit.h"
#include "passes/fix.h"

/* Where the batch is in a value, or in each item of a sequence. */
typedef struct pl_batch_state {
    bool batched;
    bool guessed; /* At a frozen size of 1, the place was one of several. It may be moved. */
    pl_batch_place place;
    /* For what follows a selection, the number of its rows, which is never a constant. Such a value
     * is batched if it has an axis of those rows. */
    pl_dim rows;
} pl_batch_state;

typedef struct pl_fixer {
    pl_env *env;
    pl_algebra algebra;
    pl_model *model;
    pl_dim frozen; /* The size that the batch had. */
    pl_edge *size; /* The size that it has, as an int64 vector. */
    pl_node *at;   /* The node being followed, or a graph's results. New nodes go ahead of it. */
    pl_batch_state *table; /* Indexed by edge id. Ids past the end are not batched. */
    size_t table_capacity;
    pl_edge placeholder;
} pl_fixer;

/* Errors are sticky. After one, the functions that return a value give the placeholder. */

/* Read and set where the batch is in a value, which may be NULL. The second returns `edge`. */
pl_batch_state pl_fix_find(const pl_fixer *f, const pl_edge *edge);
pl_edge *pl_fix_mark(pl_fixer *f, pl_edge *edge, pl_batch_place place, bool guessed);

/* Refuses the repair on account of the node being followed. */
pl_edge *pl_fix_refuse(pl_fixer *f, const char *format, ...) PL_PRINTF(2, 3);

/* Drops the shapes that the model declares, but for those of its inputs and outputs. */
plait_status pl_fix_forget_shapes(pl_fixer *f);

/* Emitting (emit.c). Only operators whose form is the same in every opset are used. */

pl_edge *pl_fix_emit(pl_fixer *f, const char *op_type, pl_edges inputs, pl_attr attr);
pl_edge *pl_fix_ints(pl_fixer *f, int rank, const int64_t *values, int count);
pl_edge *pl_fix_size_of(pl_fixer *f, pl_edge *tensor, int axis);

/* An int64 vector of `rank` sizes as they are at the frozen size; but if `axis` is not -1, that one
 * grows with the batch. With `may_infer`, one of them may be -1. */
pl_edge *pl_fix_sizes(pl_fixer *f, const pl_dim *dims, int rank, int axis, bool may_infer);

/* Reshapes `x` to `type`, grown by the batch at `place`. The elements must be in that order
 * already. */
pl_edge *pl_fix_reshape(pl_fixer *f, pl_edge *x, const pl_type *type, pl_batch_place place);

/* `x` with the batch at `place`: moved there, or repeated for each sample if it had no batch. */
pl_edge *pl_fix_put(pl_fixer *f, pl_edge *x, pl_batch_place place);

/* x[0:1] along `axis`. */
pl_edge *pl_fix_first(pl_fixer *f, pl_edge *x, int axis);

/* Following (follow.c, indexing.c, joins.c, selections.c, control.c) */

/* Follows the nodes of a graph from `first` on. */
void pl_fix_nodes(pl_fixer *f, pl_graph *graph, pl_node *first);

/* The place on `axis` that puts the samples one after another. */
pl_batch_place pl_fix_front_of(pl_fixer *f, const pl_type *type, int axis);

/* The first axis of `type` that has the frozen size, among the first `count`; or -1. */
int pl_fix_find_axis(const pl_fixer *f, const pl_type *type, int count);

/* Whether the node picks from its data by position along this axis. */
bool pl_fix_is_indexed(const pl_node *node, int axis);

/* Whether the node is a Scan whose sequences all run along their first axis. */
bool pl_fix_scans_plainly(const pl_node *node);

/* These return false if the node is not of their kind. */
bool pl_fix_indexing(pl_fixer *f, pl_node *node);
bool pl_fix_joins(pl_fixer *f, pl_node *node);
bool pl_fix_selections(pl_fixer *f, pl_node *node);
bool pl_fix_control_flow(pl_fixer *f, pl_node *node);
bool pl_fix_sequences(pl_fixer *f, pl_node *node);

#endif
