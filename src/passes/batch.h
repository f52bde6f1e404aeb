/* Following a batch through a reshape, whose axes have no tracks, for `check` and `fix`. */
#ifndef PL_PASSES_BATCH_H
#define PL_PASSES_BATCH_H

#include "ir/ir.h"

/* Where a batch lies in a tensor: on `axis`, whose size is outer * batch * inner, in that order. */
typedef struct pl_batch_place {
    int axis;
    pl_dim inner;
} pl_batch_place;

/* The distance, in elements, from one sample to the next. */
pl_dim pl_place_stride(pl_algebra *algebra, const pl_type *type, pl_batch_place place);

/* Finds the places in `type` where a batch of size `batch` has that stride, and returns how many.
 * There can be several only for a batch of 1; the likeliest comes first. */
int pl_find_places(pl_algebra *algebra, const pl_type *type, pl_dim batch, pl_dim stride,
                   pl_batch_place out_places[PLAIT_MAX_RANK]);

#endif
