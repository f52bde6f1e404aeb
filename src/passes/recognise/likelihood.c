/* A LogSoftmax that is read only at one class of each row, and perhaps in a sum over each row. */
#include "ops/core/run.h"
#include "passes/match.h"
#include "passes/recognise.h"

/* A loss reads both within this many nodes. */
enum { MOST_NODES_BETWEEN = 256 };

typedef struct likelihood {
    pl_edge *y;
    int axis;
    pl_node *pick;    /* The GatherElements. */
    pl_node *sum;     /* The ReduceSum or ReduceMean; may be NULL. */
    pl_edge *weights; /* Of the terms of that; may be NULL. */
} likelihood;

/* The classes must lie side by side in memory, or the scores would be copied. */
static bool has_adjacent_classes(const pl_edge *x, int axis) {
    const pl_node *transpose = pl_made_by(x, "Transpose");
    return axis == x->type.rank - 1 ||
           (transpose && pl_transposed_from(transpose, axis) == x->type.rank - 1);
}

static bool picks_one_class(pl_env *env, const likelihood *l, const pl_node *node) {
    if (!pl_node_is(node, "GatherElements") || pl_input(node, 0) != l->y) return false;
    const pl_type *y = &l->y->type, *labels = &pl_input(node, 1)->type;
    if (labels->rank != y->rank || pl_axis(pl_attr_int(node, "axis", 0), y->rank) != l->axis)
        return false;
    for (int axis = 0; axis < y->rank; axis++)
        if (!pl_same_size(env, l->y, labels->dims[axis],
                          axis == l->axis ? pl_dim_of(1) : y->dims[axis]))
            return false;
    return true;
}

static bool sums_classes(const likelihood *l, const pl_node *node) {
    if (!(pl_node_is(node, "ReduceSum") || pl_node_is(node, "ReduceMean")) || node->fault)
        return false;
    const pl_tensor *axes = pl_constant(pl_input(node, 1));
    return axes && pl_tensor_count(axes) == 1 &&
           pl_axis(pl_tensor_int(axes, 0), l->y->type.rank) == l->axis;
}

/* Whether `edge`, which may be NULL, has one element for each class and broadcasts along them. */
static bool is_for_each_class(pl_env *env, const likelihood *l, const pl_edge *edge) {
    const pl_type *y = &l->y->type;
    if (!edge || !pl_type_is_ranked(&edge->type) || edge->type.rank > y->rank) return false;
    int first = y->rank - edge->type.rank;
    for (int axis = first; axis < y->rank; axis++)
        if (!pl_same_size(env, edge, edge->type.dims[axis - first],
                          axis == l->axis ? y->dims[axis] : pl_dim_of(1)))
            return false;
    return first <= l->axis;
}

static bool match_user(pl_env *env, likelihood *l, pl_node *user) {
    if (user->graph != l->y->graph || user->fault) return false;
    if (!l->pick && picks_one_class(env, l, user)) {
        l->pick = user;
        return true;
    }
    if (l->sum) return false;
    if (pl_node_is(user, "Mul")) {
        l->weights = pl_other_input(user, l->y);
        if (!is_for_each_class(env, l, l->weights)) return false;
        user = pl_sole_user(pl_output(user, 0));
    }
    l->sum = user;
    return sums_classes(l, user);
}

/* Both results are made where the pick was, which must do for the sum and its weights too. */
static bool can_sum_at_pick(const likelihood *l) {
    const pl_node *node = l->pick;
    for (int i = 0; node && node != l->sum && i < MOST_NODES_BETWEEN; i++, node = node->next)
        if (l->weights && node == l->weights->producer && !pl_constant(l->weights)) return false;
    return node == l->sum;
}

static pl_edge *finish_sum(pl_builder *b, const likelihood *l, pl_edge *x, pl_edge *total) {
    if (pl_node_is(l->sum, "ReduceMean"))
        total = pl_div(b, total, pl_cast_like(b, pl_size_of(b, x, -1), total));
    if (!pl_attr_int(l->sum, "keepdims", 1)) return pl_squeeze(b, total, PL_INTS(-1));
    return pl_move_axis(b, total, l->y->type.rank - 1, l->axis);
}

static void replace(pl_env *env, const likelihood *l) {
    pl_builder b = pl_builder_before(env, l->pick);
    int last = l->y->type.rank - 1;
    pl_edge *x = pl_move_axis(&b, pl_input(l->y->producer, 0), l->axis, last), *out[2];
    pl_edge *labels =
        pl_move_axis(&b, pl_cast(&b, pl_input(l->pick, 1), PLAIT_INT64), l->axis, last);
    pl_edge *weights = l->weights;
    if (pl_constant(weights)) weights = pl_emit_tensor(&b, pl_constant(weights));
    if (weights) weights = pl_reshape_to(&b, weights, PL_INTS(-1));
    pl_emit_node(&b, PL_FUSED_DOMAIN ":LogLikelihood", PL_EDGES(x, labels, weights), PL_NO_ATTRS,
                 l->sum ? 2 : 1, out);
    pl_edge *picked = pl_move_axis(&b, out[0], last, l->axis);
    if (l->sum) pl_fuse_replace(env, pl_output(l->sum, 0), finish_sum(&b, l, x, out[1]));
    pl_fuse_replace(env, pl_output(l->pick, 0), picked);
}

static void recognise_likelihood(pl_env *env, pl_node *node) {
    likelihood l = {pl_output(node, 0)};
    if (!pl_node_is(node, "LogSoftmax") || !pl_type_is_ranked(&l.y->type) ||
        l.y->type.dtype != PLAIT_FLOAT32)
        return;
    l.axis = pl_axis(pl_attr_int(node, "axis", -1), l.y->type.rank);
    for (const pl_use *use = l.y->uses; use; use = use->next)
        if (!match_user(env, &l, use->node)) return;
    if (l.pick && has_adjacent_classes(pl_input(node, 0), l.axis) &&
        (!l.sum || can_sum_at_pick(&l)))
        replace(env, &l);
}

plait_status pl_recognise_likelihood(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, recognise_likelihood);
}
