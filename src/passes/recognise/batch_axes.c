#include "passes/recognise/batch_axes.h"

pl_dim pl_size_from_end(const pl_edge *edge, int back) {
    return edge->type.dims[edge->type.rank - 1 - back];
}

bool pl_same_size_from_end(pl_env *env, const pl_edge *x, int x_back, const pl_edge *y,
                           int y_back) {
    return pl_same_size(env, x, pl_size_from_end(x, x_back), pl_size_from_end(y, y_back));
}

bool pl_same_leading_sizes(pl_env *env, const pl_edge *x, const pl_edge *y, int from_back) {
    if (x->type.rank != y->type.rank) return false;
    for (int back = from_back; back < x->type.rank; back++)
        if (!pl_same_size_from_end(env, x, back, y, back)) return false;
    return true;
}

pl_edge *pl_before_rebatching(pl_env *env, pl_edge *x) {
    pl_edge *source = pl_is_reshaping(x->producer) ? pl_input(x->producer, 0) : NULL;
    bool keeps_matrices = source && source->type.rank >= 2 && x->type.rank >= 2 &&
                          pl_same_size_from_end(env, source, 0, x, 0) &&
                          pl_same_size_from_end(env, source, 1, x, 1);
    return keeps_matrices ? source : x;
}

/* What `x` is a transposition of, and the axis of that from which each of its own comes. */
static const pl_edge *untransposed(const pl_edge *x, int64_t out_order[PLAIT_MAX_RANK]) {
    int rank = x->type.rank;
    for (int axis = 0; axis < rank; axis++)
        out_order[axis] = axis;
    for (const pl_node *made; (made = pl_made_by(x, "Transpose")); x = pl_input(made, 0))
        for (int axis = 0; axis < rank; axis++)
            out_order[axis] = pl_transposed_from(made, (int)out_order[axis]);
    return x;
}

static bool is_view_of(const pl_edge *x, const pl_edge *y, int exchanged) {
    int rank = x->type.rank;
    int64_t x_order[PLAIT_MAX_RANK], y_order[PLAIT_MAX_RANK];
    if (rank < 2 || y->type.rank != rank || untransposed(x, x_order) != untransposed(y, y_order))
        return false;
    for (int axis = 0; axis < rank; axis++)
        if (x_order[axis] != y_order[axis < rank - exchanged ? axis : 2 * rank - 3 - axis])
            return false;
    return true;
}

bool pl_is_same_view(const pl_edge *x, const pl_edge *y) {
    return is_view_of(x, y, 0);
}

bool pl_is_transpose_of(const pl_edge *x, const pl_edge *y) {
    return is_view_of(x, y, 2);
}
