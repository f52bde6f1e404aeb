/* Following the least and the greatest element of tensors of any size, which is what bounds
 * indices. They are followed in tensors of booleans, int32 and int64, and in tensors of float32 and
 * float64 that hold whole numbers. */
#ifndef PL_OPS_CORE_EXTREMES_H
#define PL_OPS_CORE_EXTREMES_H

#include "ops/core/infer.h"

/* All of this holds only if the tensor is not empty. */
struct pl_extremes {
    /* Both occur, so a demand on them asks no more than the tensor needs. */
    pl_dim least, greatest;
    /* They hold only for the usual data: no token is padding, and positions count from 0. */
    bool assumed;
    pl_axes varying; /* Elements differ along these axes at most. */
    /* Whether each element is `first` plus its position times `steps`, summed over the axes. */
    bool is_linear;
    pl_dim first, steps[PLAIT_MAX_RANK];
};

/* Of a tensor in which every element is `value`. */
static inline pl_extremes pl_extremes_uniform(pl_dim value, bool assumed) {
    return (pl_extremes){value, value, assumed, .is_linear = true, .first = value};
}

static inline bool pl_extremes_are_uniform(const pl_extremes *a) {
    return a->is_linear && !a->varying;
}

/* Of a tensor of `type` about whose layout nothing is known. */
pl_extremes pl_extremes_between(const pl_type *type, pl_dim least, pl_dim greatest, bool assumed);

/* Any element of a tensor of integers that has no `contents`: the one value that its extremes show
 * it to hold, or else a new unknown. */
pl_dim pl_any_element(pl_algebra *algebra, const pl_type *type);

/* Whether no element can be 0. */
bool pl_extremes_exclude_zero(pl_algebra *algebra, const pl_extremes *a);

/* Works out the rest of linear extremes from `first` and `steps`, for a tensor of `type`. */
void pl_extremes_complete(pl_algebra *algebra, const pl_type *type, pl_extremes *linear);

/* Whether pl_extremes_of() is worth calling, which may search a constant. */
bool pl_extremes_may_be_known(const pl_edge *edge);

/* Finds the extremes of a value, or of one of the node's inputs. False if they are not known. */
bool pl_extremes_of(pl_algebra *algebra, const pl_edge *edge, pl_extremes *out_extremes);
bool pl_extremes_read(pl_infer *c, int input, pl_extremes *out_extremes);

/* Reads an input as broadcasting it to the shape of output 0 leaves it. */
bool pl_extremes_read_broadcast(pl_infer *c, int input, pl_extremes *out_extremes);

/* False where output 0 is a short list, such as a shape, whose `contents` say all there is. */
bool pl_wants_extremes(const pl_infer *c);

/* Gives an output these extremes, if its type is one in which they are followed. */
void pl_extremes_write(pl_infer *c, int output, const pl_extremes *extremes);

/* Takes positions start, start + step, ... of an axis, as many as `result` has there. False if the
 * extremes of those are not known. Linear ones are left for pl_extremes_complete(). */
bool pl_extremes_slice(pl_algebra *algebra, const pl_type *result, int axis, pl_dim start,
                       pl_dim step, pl_extremes *extremes);

/* The `contents` rule of an operator that keeps the elements of input 0 in their order. */
void pl_extremes_reshape(pl_infer *c);

/* For any operator with `moves`: what is taken from one uniform tensor is uniform. */
void pl_extremes_move(pl_infer *c);

#endif
