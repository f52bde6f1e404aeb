#include "passes/recognise/windows.h"

#include "passes/pattern.h"
#include "passes/recognise/batch_axes.h"

/* Whether `split` is `scores` with two axes in place of the first. */
static bool splits_first_axis(pl_env *env, const pl_edge *split, const pl_edge *scores) {
    if (split->type.rank != scores->type.rank + 1) return false;
    for (int back = 0; back < scores->type.rank - 1; back++)
        if (!pl_same_size_from_end(env, split, back, scores, back)) return false;
    return true;
}

static bool is_for_all_samples(const pl_edge *mask, int rank) {
    return mask->type.rank == rank ||
           (mask->type.rank == rank + 1 && pl_dim_is(mask->type.dims[0], 1));
}

pl_edge *pl_match_window_mask(pl_env *env, pl_edge *scores, pl_edge **out_mask) {
    pl_edge *inner = NULL, *split = NULL, *sum = NULL, *mask = NULL;
    const pl_pattern *splitting = PL_NAMED(split, PL_ALONE(PL_NODE("Reshape", PL_VALUE(inner))));
    const pl_pattern *masking =
        PL_NAMED(sum, PL_ALONE(PL_COMMUTED("Add", splitting, PL_VALUE(mask))));
    if (!pl_matches(scores, PL_NODE("Reshape", masking)) || !pl_same_shape(env, inner, scores) ||
        !pl_same_shape(env, split, sum) || !splits_first_axis(env, sum, scores) ||
        !is_for_all_samples(mask, scores->type.rank))
        return NULL;
    *out_mask = mask;
    return inner;
}

pl_edge *pl_repeat_window_mask(pl_builder *b, pl_edge *mask, pl_edge *queries) {
    int rank = queries->type.rank;
    if (mask->type.rank == rank) mask = pl_unsqueeze(b, mask, PL_INTS(0));
    pl_edge *all = pl_size_of(b, queries, 0), *samples = pl_div(b, all, pl_size_of(b, mask, 1));
    pl_edge *repeated = pl_emit2(b, "Expand", mask, pl_shape_with(b, mask, 0, samples));
    return pl_reshape(b, repeated,
                      pl_concat(b, PL_EDGES(all, pl_sizes_of(b, mask, 2, rank + 1)), 0));
}
