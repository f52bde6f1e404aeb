/* x cos + concat(-x[half:], x[:half]) sin */
#include "passes/match.h"
#include "passes/recognise.h"

static bool is_last_axis(int64_t axis, const pl_edge *x) {
    return axis == -1 || axis == x->type.rank - 1;
}

/* Whether `part` is the first or the second half of the last axis of `x`, of `half` elements. */
static bool is_half_of(const pl_edge *part, const pl_edge *x, int64_t half, int which) {
    const pl_node *split = pl_made_by(part, "Split"), *slice = pl_made_by(part, "Slice");
    if (!(split || slice) || pl_input(part->producer, 0) != x || part->type.rank != x->type.rank ||
        !pl_dim_is(part->type.dims[x->type.rank - 1], half))
        return false;
    if (split)
        return split->output_count == 2 && part->index == which &&
               is_last_axis(pl_attr_int(split, "axis", 0), x);
    const pl_edge *start = pl_input(slice, 1), *axes = pl_input(slice, 3);
    return (pl_scalar_is(axes, -1) || pl_scalar_is(axes, x->type.rank - 1)) &&
           (!pl_input(slice, 4) || pl_scalar_is(pl_input(slice, 4), 1)) &&
           (pl_scalar_is(start, (double)(which * half)) ||
            pl_scalar_is(start, (double)((which - 2) * half)));
}

/* The x of which `turned` is the halves exchanged, with one negated; or NULL. */
static pl_edge *before_turning(const pl_edge *turned) {
    const pl_node *concat = pl_made_by(turned, "Concat");
    if (!concat || concat->input_count != 2 || turned->type.rank < 2 ||
        !is_last_axis(pl_attr_int(concat, "axis", 0), turned))
        return NULL;
    const pl_node *negate = pl_made_by(pl_input(concat, 0), "Neg");
    const pl_edge *first = pl_input(concat, 1);
    pl_edge *x = negate && first->producer ? pl_input(first->producer, 0) : NULL;
    if (!x || x->type.rank != turned->type.rank) return NULL;
    int64_t width = x->type.dims[x->type.rank - 1].n;
    return width > 0 && width % 2 == 0 && is_half_of(first, x, width / 2, 0) &&
                   is_half_of(pl_input(negate, 0), x, width / 2, 1)
               ? x
               : NULL;
}

static void fuse_rotary(pl_env *env, pl_node *node) {
    pl_edge *y = pl_output(node, 0);
    if (!pl_node_is(node, "Add") || !pl_is_float32_like(y)) return;
    for (int order = 0; order < 4; order++) {
        const pl_node *straight = pl_made_by(pl_input(node, order / 2), "Mul");
        const pl_node *crossed = pl_made_by(pl_input(node, 1 - order / 2), "Mul");
        pl_edge *x = crossed ? before_turning(pl_input(crossed, order % 2)) : NULL;
        pl_edge *cos = pl_other_input(straight, x);
        if (!cos || !pl_same_shape(env, x, y)) continue;
        pl_builder b = pl_builder_before(env, node);
        pl_fuse_replace(
            env, y,
            pl_emit3(&b, PL_FUSED_DOMAIN ":Rotary", x, cos, pl_input(crossed, 1 - order % 2)));
        return;
    }
}

plait_status pl_recognise_rotary(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_rotary);
}
