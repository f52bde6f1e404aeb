/* Formulas that walk along an axis with a state, written as a Scan. */
#ifndef PL_OPS_MATH_RECURRENCE_H
#define PL_OPS_MATH_RECURRENCE_H

#include "ops/core/emit.h"

/* Walks along an axis of two tensors of one shape, forward or in reverse, with a state that starts
 * at `start` and becomes (state + term) * factor at each position. Returns the state on arrival at
 * each position. `terms` may be NULL for zeros.
 *
 * This gives products of all factors but one with no division, so zeros need no special case at any
 * order of derivative. */
pl_edge *pl_emit_recurrence(pl_builder *b, double start, pl_edge *terms, pl_edge *factors, int axis,
                            bool reverse);

/* The steps of a softmax over each prefix along an axis. All have the shape of its input, and are
 * measured against the greatest element so far, so that none overflows. */
typedef struct pl_running_softmax {
    pl_edge *powers; /* e^(x - greatest) */
    pl_edge *decays; /* What the earlier powers shrink by, as the greatest element grows. */
    pl_edge *totals; /* The sum of the powers so far. */
} pl_running_softmax;

/* `x` is float32 or float64. */
pl_running_softmax pl_emit_running_softmax(pl_builder *b, pl_edge *x, int axis);

#endif
