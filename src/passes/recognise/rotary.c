/* x cos + rotate_half(x) sin, where rotate_half(x) is concat(-x[half:], x[:half]). */
#include "passes/match.h"
#include "passes/pattern.h"
#include "passes/recognise.h"

static bool is_last_axis(int64_t axis, const pl_edge *x) {
    return axis == -1 || axis == x->type.rank - 1;
}

/* Whether `part`, which a Split or a Slice takes from `x`, is half number `which` of its rows. */
static bool is_half_of(const pl_edge *part, const pl_edge *x, int which) {
    const pl_node *node = part->producer;
    int64_t width = x->type.dims[x->type.rank - 1].n, half = width / 2;
    if (width <= 0 || width % 2 != 0 || part->type.rank != x->type.rank ||
        !pl_dim_is(part->type.dims[x->type.rank - 1], half))
        return false;
    if (pl_node_is(node, "Split"))
        return node->output_count == 2 && part->index == which &&
               is_last_axis(pl_attr_int(node, "axis", 0), x);
    const pl_edge *start = pl_input(node, 1), *axes = pl_input(node, 3);
    return (pl_scalar_is(axes, -1) || pl_scalar_is(axes, x->type.rank - 1)) &&
           (!pl_input(node, 4) || pl_scalar_is(pl_input(node, 4), 1)) &&
           (pl_scalar_is(start, (double)(which * half)) ||
            pl_scalar_is(start, (double)((which - 2) * half)));
}

static void recognise_rotary(pl_env *env, pl_node *node) {
    pl_edge *y = pl_output(node, 0), *x = NULL, *cos = NULL, *sin = NULL;
    pl_edge *rotated = NULL, *first = NULL, *second = NULL;
    const pl_pattern *part =
        PL_EITHER(PL_NODE("Split", PL_VALUE(x)), PL_NODE("Slice", PL_VALUE(x)));
    const pl_pattern *rotate_half =
        PL_NODE("Concat", PL_NODE("Neg", PL_NAMED(second, part)), PL_NAMED(first, part));
    const pl_pattern *rotary =
        PL_COMMUTED("Add", PL_COMMUTED("Mul", PL_NAMED(rotated, rotate_half), PL_VALUE(sin)),
                    PL_COMMUTED("Mul", PL_VALUE(x), PL_VALUE(cos)));
    if (!pl_is_float32_like(y) || y->type.rank < 2 || !pl_matches(y, rotary) ||
        !pl_same_shape(env, x, y) || !is_last_axis(pl_attr_int(rotated->producer, "axis", 0), x) ||
        !is_half_of(first, x, 0) || !is_half_of(second, x, 1))
        return;
    pl_builder b = pl_builder_before(env, node);
    pl_fuse_replace(env, y, pl_emit3(&b, PL_FUSED_DOMAIN ":Rotary", x, cos, sin));
}

plait_status pl_recognise_rotary(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, recognise_rotary);
}
