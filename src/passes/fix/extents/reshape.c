/* Reshapes. The elements keep their order, so the factors of the input's sizes keep theirs, and the
 * frozen target says only where to draw the lines between them. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

/* A block of up to this many positions is taken for a block, if there are more blocks than that. */
enum { SMALL_BLOCK = 4, MOST_FACTORS = PLAIT_MAX_RANK * PL_MOST_PARTS };

typedef struct factors {
    int count;
    const pl_axis_extent *items[MOST_FACTORS];
} factors;

static bool repeats_one_term(const pl_axis_extent *e) {
    bool repeats = e->kind == PL_EXTENT_SUM;
    for (int i = 1; repeats && i < e->count; i++)
        repeats = e->parts[i] == e->parts[0];
    return repeats;
}

/* False if a factor gives no clue to its place, as one that was frozen to 1 does not. */
static bool list_factors(pl_stretcher *s, const pl_axis_extent *e, factors *list) {
    if (repeats_one_term(e))
        return list_factors(s, pl_rigid(s, e->count), list) && list_factors(s, e->parts[0], list);
    for (int i = 0; e->kind == PL_EXTENT_PRODUCT && i < e->count; i++)
        if (!list_factors(s, e->parts[i], list)) return false;
    if (e->kind == PL_EXTENT_PRODUCT || (e->frozen == 1 && !e->depends)) return true;
    if (e->frozen <= 1 || list->count == MOST_FACTORS) return false;
    list->items[list->count++] = e;
    return true;
}

/* The extent without an innermost factor `block` that its layout shows it to have; or NULL. */
static const pl_axis_extent *without_block(pl_stretcher *s, const pl_axis_extent *e,
                                           int64_t block) {
    const pl_axis_extent *parts[PL_MOST_PARTS];
    if (pl_dim_is_concrete(e->size))
        return e->frozen % block == 0 ? pl_rigid(s, e->frozen / block) : NULL;
    if ((e->kind != PL_EXTENT_PRODUCT && e->kind != PL_EXTENT_SUM) || e->count > PL_MOST_PARTS)
        return NULL;
    for (int i = 0; i < e->count; i++) {
        bool is_divided = e->kind == PL_EXTENT_SUM || i == e->count - 1;
        parts[i] = is_divided ? without_block(s, e->parts[i], block) : e->parts[i];
        if (!parts[i]) return NULL;
    }
    return pl_compose(s, e->kind, parts, e->count);
}

/* Splits `*factor` into `outer` blocks, which are returned, and leaves one block. Of a free size,
 * it is the number of blocks that is taken to be free, as in patches and windows. */
static const pl_axis_extent *split(pl_stretcher *s, const pl_axis_extent **factor, int64_t outer) {
    const pl_axis_extent *whole = *factor;
    int64_t block = whole->frozen / outer;
    const pl_axis_extent *blocks = without_block(s, whole, block);
    bool is_sure = blocks || !whole->depends || (block <= SMALL_BLOCK && block < outer);
    *factor = is_sure ? pl_rigid(s, block) : pl_doubtful(s, block);
    if (pl_open_doubt(whole) && !pl_failed(s->f.env))
        ((pl_axis_extent *)*factor)->doubt = pl_open_doubt(whole);
    return blocks ? blocks : pl_combine(s, PL_EXTENT_QUOTIENT, whole, block);
}

bool pl_regroup(pl_stretcher *s, const pl_axis_extent *const *from, int from_rank,
                const int64_t *to, int to_rank, const pl_axis_extent **out_extents) {
    factors list = {0}, taken;
    for (int axis = 0; axis < from_rank; axis++)
        if (!list_factors(s, from[axis], &list)) return false;
    int next = 0;
    for (int axis = 0; axis < to_rank; axis++) {
        taken.count = 0;
        for (int64_t left = to[axis]; left != 1;) {
            if (left < 1 || next == list.count || pl_failed(s->f.env)) return false;
            const pl_axis_extent **factor = &list.items[next];
            if (left % (*factor)->frozen == 0) {
                left /= (*factor)->frozen;
                taken.items[taken.count++] = list.items[next++];
            } else if ((*factor)->frozen % left == 0) {
                taken.items[taken.count++] = split(s, factor, left);
                left = 1;
            } else if (++next < list.count && !factor[0]->size.expr && !factor[1]->size.expr) {
                factor[1] = pl_rigid(s, factor[0]->frozen * factor[1]->frozen);
            } else {
                return false;
            }
        }
        out_extents[axis] = pl_compose(s, PL_EXTENT_PRODUCT, taken.items, taken.count);
    }
    return next == list.count;
}

static bool regroup_input(pl_stretcher *s, pl_edge *x, const int64_t *to, int rank,
                          const pl_axis_extent **out_extents) {
    const pl_axis_extent *from[PLAIT_MAX_RANK];
    for (int axis = 0; axis < x->type.rank; axis++)
        from[axis] = pl_extent_at(s, x, axis);
    return pl_regroup(s, from, x->type.rank, to, rank, out_extents);
}

/* Reshape */

static bool copies_size(const pl_node *node, const pl_dim *target, int axis) {
    return pl_dim_is(target[axis], 0) && axis < pl_input_rank(node, 0) &&
           !pl_attr_int(node, "allowzero", 0);
}

/* The shape of the result at the frozen sizes. False if it is empty, or depends on data. */
static bool resolve(pl_stretcher *s, const pl_node *node, const pl_dim *target, int rank,
                    int64_t *out_shape) {
    const pl_type *x = &pl_input(node, 0)->type;
    int64_t left = pl_frozen_value(s, pl_dim_product(&s->f.algebra, x->dims, 0, x->rank));
    int inferred = -1;
    for (int axis = 0; axis < rank; axis++) {
        if (pl_dim_is(target[axis], -1)) {
            inferred = axis;
            continue;
        }
        pl_dim size = copies_size(node, target, axis) ? x->dims[axis] : target[axis];
        if ((out_shape[axis] = pl_frozen_value(s, size)) <= 0) return false;
        left /= out_shape[axis];
    }
    if (inferred >= 0) out_shape[inferred] = left;
    return left > 0;
}

static bool has_factor_of_1(const pl_axis_extent *e) {
    bool found = e->depends && e->frozen == 1;
    for (int i = 0; e->kind == PL_EXTENT_PRODUCT && i < e->count; i++)
        found |= has_factor_of_1(e->parts[i]);
    return found;
}

/* Whether the node can be left to its own target: the export kept the arithmetic on the freed size,
 * or a size of 1 leaves nothing better to go by. */
static bool can_be_left(pl_stretcher *s, pl_edge *x, const pl_dim *target, int rank) {
    bool found = !pl_edge_dependence(s, x);
    for (int axis = 0; axis < rank; axis++)
        found |= pl_dependence(s, target[axis]) != 0;
    for (int axis = 0; axis < x->type.rank; axis++)
        found |= has_factor_of_1(pl_extent_at(s, x, axis));
    return found;
}

/* Returns the extents of the result, or NULL to leave them to the shape rule. */
static const pl_axis_extent **retarget(pl_stretcher *s, pl_node *node,
                                       const pl_axis_extent **extents) {
    pl_edge *x = pl_input(node, 0);
    pl_dim target[PLAIT_MAX_RANK];
    int64_t shape[PLAIT_MAX_RANK];
    int rank = pl_read_size_list(pl_input(node, 1), target);
    if (rank < 0 || !resolve(s, node, target, rank, shape)) return NULL;
    bool fits = regroup_input(s, x, shape, rank, extents), is_stale = false;
    for (int axis = 0; fits && axis < rank; axis++) {
        pl_dim size = copies_size(node, target, axis) ? x->type.dims[axis] : target[axis];
        if (pl_dim_is(size, -1) || pl_same_at_any_size(s, size, extents[axis]->size)) continue;
        /* Only a freed size is put into a target, and only in place of a number. */
        fits = extents[axis]->depends && !pl_dependence(s, size);
        is_stale = true;
    }
    if (!fits && !can_be_left(s, x, target, rank))
        pl_fix_refuse(&s->f, "cuts across the axes of %s to make %s", pl_type_label(&x->type).text,
                      pl_ints_label(shape, rank).text);
    if (!fits) return NULL;
    pl_edge *replacement = is_stale ? pl_spell_target(s, x, extents, rank) : NULL;
    if (replacement && !pl_failed(s->f.env)) {
        pl_node_set_input(s->f.env, node, 1, replacement);
        pl_node_remove_attr(node, "allowzero");
    }
    return extents;
}

/* Other operators */

/* A Squeeze with no axes would remove a free one whenever that is 1. */
static void name_squeezed_axes(pl_stretcher *s, pl_node *node) {
    enum { FIRST_OPSET_WITH_INPUT = 13 };
    const pl_type *x = &pl_input(node, 0)->type;
    int64_t axes[PLAIT_MAX_RANK];
    int count = 0;
    if (pl_read_int_list(node, "axes", 1, axes) != 0) return;
    for (int axis = 0; axis < x->rank; axis++)
        if (pl_frozen_value(s, x->dims[axis]) == 1) axes[count++] = axis;
    if (count == 0) return;
    if (node->opset < FIRST_OPSET_WITH_INPUT) {
        pl_node_set_attr(s->f.env, node, pl_ints_attr("axes", axes, count));
        return;
    }
    pl_edge *list = pl_spell_ints(s, axes, count);
    if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, 1, list);
}

/* These work at any size, so only the layout of the result is to be found. */
static void follow_layout(pl_stretcher *s, pl_node *node) {
    const pl_axis_extent *extents[PLAIT_MAX_RANK];
    int64_t shape[PLAIT_MAX_RANK];
    if (pl_node_is(node, "Squeeze") && pl_edge_dependence(s, pl_input(node, 0)))
        name_squeezed_axes(s, node);
    pl_retype(s, node, NULL);
    const pl_type *y = &node->outputs[0]->type;
    if (pl_failed(s->f.env) || !pl_type_is_ranked(y)) return;
    for (int axis = 0; axis < y->rank; axis++)
        shape[axis] = pl_frozen_value(s, y->dims[axis]);
    if (!regroup_input(s, pl_input(node, 0), shape, y->rank, extents)) return;
    for (int axis = 0; axis < y->rank; axis++)
        if (pl_same_at_any_size(s, extents[axis]->size, y->dims[axis]))
            pl_facts_of(s, node->outputs[0])->extents[axis] = extents[axis];
}

bool pl_stretch_reshape(pl_stretcher *s, pl_node *node) {
    const pl_axis_extent *extents[PLAIT_MAX_RANK];
    if (!(pl_op_of(node)->flags & PL_OP_RESHAPES) || pl_input_rank(node, 0) < 0 ||
        !pl_output(node, 0))
        return false;
    if (pl_node_is(node, "Reshape"))
        pl_retype(s, node, retarget(s, node, extents));
    else
        follow_layout(s, node);
    return true;
}
