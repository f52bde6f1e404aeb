/* Normalisations that have no weights, in terms of reductions. Narrow floats are widened, since
 * their squares overflow easily. */
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"

static pl_ints statistics_axes(const pl_node *node) {
    static const int64_t per_channel[] = {0, 2, 3}, all[] = {0, 1, 2, 3};
    if (pl_attr_find(node, "axes")) return pl_attr_ints(node, "axes");
    return pl_attr_int(node, "across_channels", 0) ? (pl_ints){all, PL_COUNT(all)}
                                                   : (pl_ints){per_channel, PL_COUNT(per_channel)};
}

static void expand_mean_variance(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    pl_edge *axes = pl_emit_ints(b, statistics_axes(node));
    pl_edge *centred = pl_sub(b, x, pl_emit2(b, "ReduceMean", x, axes));
    pl_edge *variance = pl_emit2(b, "ReduceMean", pl_mul(b, centred, centred), axes);
    double epsilon = pl_attr_float(node, "epsilon", 1e-9f);
    pl_edge *y = pl_div(b, centred, pl_shift(b, pl_emit1(b, "Sqrt", variance), epsilon));
    out[0] = pl_cast_like(b, y, pl_input(node, 0));
}

/* Before opset 9 it was experimental. As in ONNX Runtime, the statistics span the batch. */
static void upgrade_mean_variance(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_ints axes = statistics_axes(node);
    if (pl_attr_int(node, "normalize_variance", 1))
        out[0] = pl_emit(b, "MeanVarianceNormalization", PL_EDGES(x),
                         PL_ATTRS(pl_ints_attr("axes", axes.items, axes.count)));
    else
        out[0] = pl_sub(b, x, pl_reduce(b, "ReduceMean", x, axes, true));
}

/* A vector of zeros stays as it is. */
static void expand_lp(pl_builder *b, const pl_node *node, pl_edge **out) {
    int64_t p = pl_attr_int(node, "p", 2);
    if (p != 1 && p != 2)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "p is %lld, not 1 or 2", (long long)p);
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    pl_edge *norm = pl_reduce(b, p == 1 ? "ReduceL1" : "ReduceL2", x,
                              PL_INTS(pl_attr_int(node, "axis", -1)), true);
    out[0] = pl_cast_like(b, pl_div_unless_zero(b, x, norm), pl_input(node, 0));
}

static int track_mean_variance(const pl_site *s) {
    pl_ints axes = statistics_axes(s->node);
    for (int64_t i = 0; i < axes.count; i++)
        if (pl_wrap_axis(s->node, axes.items[i]) == s->axis) return PL_AXIS_MIXED;
    return axes.count ? s->axis : PL_AXIS_MIXED;
}

const pl_op pl_math_standardize_ops[] = {
    {"MeanVarianceNormalization", .upgrade_before = 9, .upgrade = upgrade_mean_variance,
     .expand = expand_mean_variance, .axes = PL_AXES(track_mean_variance, PL_INPUT(0))},
    {"LpNormalization", .expand = expand_lp, .axes = &pl_axes_along_axis, .singular = PL_INPUT(0)},
    {0},
};
