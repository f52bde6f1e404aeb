/* The scalar functions that the optimiser makes and ONNX has no operator for.
 *
 * Ramp(X) is clamp(alpha X + beta, 0, 1), and GatedRamp(X) is X times that. The ramp slopes while X
 * is between `low` and `high`. With `closed` its gradient does at those two points too, as Clip's
 * does; without, it is flat there, as HardSigmoid's is.
 *
 * ClampMask(G, X) is G where X lies from `low` to `high`, and 0 elsewhere.
 *
 * Slope(X) is the slope of an activation. The attributes of an epilogue say which function that is.
 *
 * MulAdd(X, Y, Z) is X Y + Z, clamped from `low` to `high`. That is what a batch normalisation and
 * a ReLU come to. */
#include "ops/fused/activation.h"

#include "ops/fused/epilogue.h"
#include "ops/math/elementwise.h"

#include <string.h>

/* Attributes */

void pl_function_list_attrs(pl_env *env, pl_arena *scratch, const pl_scalar_function *functions,
                            int count, pl_attr out_attrs[2]) {
    size_t size = 1;
    for (int i = 0; i < count; i++)
        size += strlen(pl_functions[functions[i].kind].name) + 1;
    char *names = pl_arena_alloc(env, scratch, size, 1), *end = names;
    float *parameters = pl_arena_alloc(env, scratch, (size_t)count, 2 * sizeof(float));
    out_attrs[0] = out_attrs[1] = (pl_attr){0};
    if (!names || !parameters) return;
    for (int64_t i = 0; i < count; i++) {
        end = stpcpy(stpcpy(end, i ? " " : ""), pl_functions[functions[i].kind].name);
        parameters[2 * i] = functions[i].alpha;
        parameters[2 * i + 1] = functions[i].beta;
    }
    out_attrs[0] = pl_string_attr("functions", names);
    out_attrs[1] = pl_floats_attr("parameters", parameters, 2 * (int64_t)count);
}

int pl_function_list_from_attrs(const pl_node *node, pl_scalar_function *out_functions) {
    const char *name = pl_attr_string(node, "functions", "");
    const float *parameters = pl_attr_floats(node, "parameters").items;
    int count = 0;
    for (; *name; parameters += 2) {
        size_t length = strcspn(name, " ");
        out_functions[count++] =
            (pl_scalar_function){pl_function_named(name, length), parameters[0], parameters[1]};
        name += length + (name[length] == ' ');
    }
    return count;
}

/* Ramps */

static pl_edge *ramp_of(pl_builder *b, const pl_node *node, pl_edge *x) {
    if (!pl_attr_int(node, "closed", 0))
        return pl_emit(b, "HardSigmoid", PL_EDGES(x),
                       PL_ATTRS(pl_attr_of(node, "alpha"), pl_attr_of(node, "beta")));
    pl_edge *line = pl_shift(b, pl_scale(b, x, pl_attr_float(node, "alpha", 0)),
                             pl_attr_float(node, "beta", 0));
    return pl_emit3(b, "Clip", line, pl_scalar_like(b, x, 0), pl_scalar_like(b, x, 1));
}

static void expand_ramp(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = ramp_of(b, node, pl_input(node, 0));
}

static void expand_gated_ramp(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_mul(b, pl_input(node, 0), ramp_of(b, node, pl_input(node, 0)));
}

/* The input itself is compared, since rounding could move alpha x + beta off a kink. */
static pl_edge *is_on_slope(pl_builder *b, pl_point at) {
    bool closed = pl_attr_int(at.node, "closed", 0) != 0;
    float low = pl_attr_float(at.node, "low", 0), high = pl_attr_float(at.node, "high", 0);
    return pl_emit2(b, "And", pl_with_number(b, closed ? "GreaterOrEqual" : "Greater", at.x, low),
                    pl_with_number(b, closed ? "LessOrEqual" : "Less", at.x, high));
}

static pl_edge *slope_of_ramp(pl_builder *b, pl_point at) {
    return pl_masked(b, is_on_slope(b, at), pl_scalar_like(b, at.x, at.function.alpha));
}

static pl_edge *slope_of_gated_ramp(pl_builder *b, pl_point at) {
    pl_edge *rise = pl_scale(b, at.x, pl_attr_float(at.node, "alpha", 0));
    return pl_add(b, ramp_of(b, at.node, at.x), pl_masked(b, is_on_slope(b, at), rise));
}

static void refine_gated_ramp(const pl_node *node, pl_scalar_function *function) {
    function->alpha = 1 / function->alpha;
}

static void refine_slope(const pl_node *node, pl_scalar_function *function) {
    *function = pl_epilogue_from_attrs(node).activation;
}

const pl_op pl_fused_activation_ops[] = {
    {"Ramp", PL_FUSED_DOMAIN, .expand = expand_ramp,
     PL_SMOOTH(PL_FN_HARD_SIGMOID, slope_of_ramp, .alpha = {"alpha"}, .beta = {"beta"})},
    {"GatedRamp", PL_FUSED_DOMAIN, .expand = expand_gated_ramp,
     PL_SMOOTH(PL_FN_HARD_SWISH, slope_of_gated_ramp, .alpha = {"alpha"}, .beta = {"beta"},
               .refine = refine_gated_ramp)},
    {"ClampMask", PL_FUSED_DOMAIN,
     PL_BROADCASTING(PL_FN_CLAMP_MASK, .alpha = {"low"}, .beta = {"high"})},
    {"Slope", PL_FUSED_DOMAIN, PL_UNARY(PL_FN_SWISH_SLOPE, .refine = refine_slope)},
    {"MulAdd", PL_FUSED_DOMAIN, PL_BROADCASTING(PL_FN_MUL_ADD, .alpha = {"low"}, .beta = {"high"})},
    {0},
};
