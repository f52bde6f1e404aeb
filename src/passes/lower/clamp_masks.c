/* The gradient of a clamp is Where(x compared with a constant, gradient, 0), once or nested. As one
 * ClampMask, it can join the epilogue of the product or convolution that makes the gradient. */
#include "passes/lower.h"

#include "passes/match.h"
#include "passes/pattern.h"

#include <math.h>

/* `passed` where `x` lies in [low, high], and 0 elsewhere. */
typedef struct clamp_mask {
    pl_edge *passed, *x;
    float low, high;
} clamp_mask;

/* If what the mask passes is itself masked by a comparison of the same `x`, takes that in. */
static bool narrow(pl_env *env, clamp_mask *mask) {
    pl_edge *x = mask->x, *limit = NULL, *test = NULL, *passed = NULL;
    const pl_pattern *left = PL_VALUE(x), *right = PL_VALUE(limit);
    const pl_pattern *comparison =
        PL_EITHER(PL_NODE("Greater", left, right), PL_NODE("GreaterOrEqual", left, right),
                  PL_NODE("Less", left, right), PL_NODE("LessOrEqual", left, right));
    double bound;
    if (!pl_matches(mask->passed,
                    PL_NODE("Where", PL_NAMED(test, comparison), PL_VALUE(passed), PL_NUMBER(0))) ||
        !pl_scalar_value(limit, &bound) || !isfinite(bound) || x->type.dtype != PLAIT_FLOAT32 ||
        passed->type.dtype != PLAIT_FLOAT32 || !pl_same_shape(env, x, passed) ||
        !pl_same_shape(env, passed, mask->passed))
        return false;
    bool is_strict = pl_made_by(test, "Greater") || pl_made_by(test, "Less");
    bool is_low = pl_made_by(test, "Greater") || pl_made_by(test, "GreaterOrEqual");
    float edge = is_strict ? nextafterf((float)bound, is_low ? INFINITY : -INFINITY) : (float)bound;
    *mask = (clamp_mask){passed, x, is_low ? fmaxf(mask->low, edge) : mask->low,
                         is_low ? mask->high : fminf(mask->high, edge)};
    return true;
}

static void fuse_clamp_mask(pl_env *env, pl_node *node) {
    clamp_mask mask = {node->outputs[0], NULL, -INFINITY, INFINITY};
    if (!pl_node_is(node, "Where") || !narrow(env, &mask)) return;
    if (pl_sole_user(mask.passed)) narrow(env, &mask);
    pl_builder b = pl_builder_before(env, node);
    pl_fuse_replace(
        env, node->outputs[0],
        pl_emit(&b, PL_FUSED_DOMAIN ":ClampMask", PL_EDGES(mask.passed, mask.x),
                PL_ATTRS(pl_float_attr("low", mask.low), pl_float_attr("high", mask.high))));
}

plait_status pl_fuse_clamp_masks(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_clamp_mask);
}
