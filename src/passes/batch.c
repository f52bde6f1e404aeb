#include "passes/batch.h"

#include "shape/prove.h"

pl_dim pl_place_stride(pl_algebra *algebra, const pl_type *type, pl_batch_place place) {
    return pl_dim_mul(algebra, place.inner,
                      pl_dim_product(algebra, type->dims, place.axis + 1, type->rank));
}

static bool divides(pl_algebra *algebra, pl_dim divisor, pl_dim a) {
    return !pl_dim_is(divisor, 0) &&
           pl_prove_eq(algebra, pl_dim_mod(algebra, a, divisor), pl_dim_of(0));
}

/* Ranks a place, with 0 for the likeliest: an axis of the batch's own, then the front of a longer
 * axis, then its back. Features come last in a tensor, so the last axis is the least likely. */
static int unlikelihood(const pl_type *type, pl_dim batch, pl_batch_place place) {
    pl_dim size = type->dims[place.axis];
    if (pl_dim_same(size, batch)) return 0;
    if (place.axis == type->rank - 1) return 3;
    return pl_dim_same(size, place.inner) ? 1 : 2;
}

int pl_find_places(pl_algebra *algebra, const pl_type *type, pl_dim batch, pl_dim stride,
                   pl_batch_place out_places[PLAIT_MAX_RANK]) {
    int count = 0;
    for (int axis = 0; axis < type->rank; axis++) {
        pl_dim after = pl_dim_product(algebra, type->dims, axis + 1, type->rank);
        if (!divides(algebra, after, stride)) continue;
        pl_batch_place place = {axis, pl_dim_floor_div(algebra, stride, after)};
        if (!divides(algebra, pl_dim_mul(algebra, place.inner, batch), type->dims[axis])) continue;
        int at = count++;
        for (; at > 0 &&
               unlikelihood(type, batch, out_places[at - 1]) > unlikelihood(type, batch, place);
             at--)
            out_places[at] = out_places[at - 1];
        out_places[at] = place;
    }
    return count;
}
