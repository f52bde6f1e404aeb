/* A caveat is what a node would demand of the sizes if the data were as it usually is, such as a
 * mask with no padding. It is reported, but teaches the prover nothing and refuses no run. */
#ifndef PL_SHAPE_CAVEAT_H
#define PL_SHAPE_CAVEAT_H

#include "shape/dim.h"

typedef struct pl_caveat {
    const char *node;
    pl_dim index, size; /* The index should fit an axis of that size, */
    pl_dim predicate;   /* wherever this is at least 1. */
} pl_caveat;

/* Notes a caveat from the node that is being blamed, unless it is provably needless, or says only
 * that an axis should not be very short. */
void pl_note_index(pl_algebra *algebra, pl_dim index, pl_dim size);

int pl_caveat_count(const pl_symbols *symbols);
const pl_caveat *pl_caveat_at(const pl_symbols *symbols, int index);

#endif
