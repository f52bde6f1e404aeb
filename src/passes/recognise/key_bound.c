#include "passes/recognise/key_bound.h"

#include "passes/pattern.h"
#include "passes/recognise/batch_axes.h"

static bool is_counting_constant(const pl_edge *edge) {
    const pl_tensor *constant = pl_constant(edge);
    if (!constant || constant->rank != 1 || constant->dtype != PLAIT_INT64) return false;
    for (int64_t i = 0; i < constant->dims[0]; i++)
        if (pl_tensor_int(constant, i) != i) return false;
    return true;
}

pl_edge *pl_key_bound_of(pl_env *env, pl_edge *condition, pl_dim keys) {
    pl_edge *positions = NULL, *bound = NULL;
    const pl_pattern *counting = PL_EITHER(PL_NODE("Range", PL_NUMBER(0), PL_ANY, PL_NUMBER(1)),
                                           PL_THAT(is_counting_constant));
    bool is_bound =
        pl_matches(condition, PL_NODE("Less", PL_NAMED(positions, counting), PL_VALUE(bound))) &&
        bound->type.rank >= 1 && bound->type.dtype == PLAIT_INT64 &&
        pl_dim_is(pl_size_from_end(bound, 0), 1) && positions->type.rank == 1 &&
        pl_same_size(env, positions, pl_size_from_end(positions, 0), keys);
    return is_bound ? bound : NULL;
}
