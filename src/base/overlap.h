/* Whether values share memory. */
#ifndef PL_BASE_OVERLAP_H
#define PL_BASE_OVERLAP_H

#include "base/value.h"

/* The addresses from `begin` up to `end`. */
typedef struct pl_extent {
    uintptr_t begin, end;
} pl_extent;

/* The least extent that covers the elements of every tensor in `value`, which may be NULL. */
pl_extent pl_extent_of(const pl_value *value);

static inline bool pl_extents_meet(pl_extent a, pl_extent b) {
    return a.begin < b.end && b.begin < a.end;
}

/* False if no element of `a` shares a byte with one of `b`. It is exact for contiguous tensors, and
 * tells apart blocks of one array, such as its columns. Stranger layouts may be taken to overlap.
 */
bool pl_may_overlap(const pl_value *a, const pl_value *b);

/* Whether both are tensors with the very same elements. */
bool pl_lies_in(const pl_value *a, const pl_value *b);

#endif
