/* The gradient of a norm takes in that of the activation after it. It computes the norm again as it
 * goes, so nothing else has to read or keep that, and the norm can take the activation in too. */
#include "passes/lower.h"

#include "ops/fused/image_norm.h"
#include "ops/nn/layer_norm.h"
#include "passes/match.h"
#include "passes/recognise/activation.h"

#include <math.h>

/* A gradient that is `passed` through `function` of the `judged` value. */
typedef struct gate {
    pl_edge *passed, *judged;
    pl_scalar_function function;
} gate;

/* A clamp's result lies within a mask's bounds just when its input does, if those are the tighter.
 */
static void look_through_clamp(gate *g) {
    pl_scalar_function clamp;
    if (pl_match_activation(g->judged->producer, &clamp) && clamp.kind == PL_FN_CLAMP &&
        (clamp.alpha < g->function.alpha || clamp.alpha == -INFINITY) &&
        (clamp.beta > g->function.beta || clamp.beta == INFINITY))
        g->judged = pl_input(g->judged->producer, 0);
}

static bool match_gate(const pl_node *made, gate *g) {
    if (pl_is_fused(made, "ClampMask")) {
        *g = (gate){
            pl_input(made, 0),
            pl_input(made, 1),
            {PL_FN_CLAMP_MASK, pl_attr_float(made, "low", 0), pl_attr_float(made, "high", 0)}};
        look_through_clamp(g);
        return true;
    }
    for (int side = 0; side < 2 && pl_node_is(made, "Mul"); side++) {
        const pl_node *slope = pl_input(made, side)->producer;
        if (!pl_is_fused(slope, "Slope")) continue;
        *g = (gate){pl_input(made, !side), pl_input(slope, 0),
                    pl_epilogue_from_attrs(slope).activation};
        return true;
    }
    return false;
}

/* In a saved model, the two scales may have been folded apart. */
static bool are_equal(const pl_edge *a, const pl_edge *b) {
    const pl_tensor *x = pl_constant(a), *y = pl_constant(b);
    bool equal = x && y && pl_tensor_count(x) == pl_tensor_count(y);
    for (int64_t i = 0; equal && i < pl_tensor_count(x); i++)
        equal = pl_tensor_float(x, i) == pl_tensor_float(y, i);
    return equal || a == b;
}

static bool is_gradient_of(const pl_node *gradient, const pl_node *norm) {
    return (pl_is_fused(norm, "ImageNorm") || pl_is_fused(norm, "ImageBatchNorm")) &&
           !pl_has_epilogue(norm) && pl_input(norm, PL_NORM_X) == pl_input(gradient, PL_NORM_X) &&
           are_equal(pl_input(norm, PL_NORM_SCALE), pl_input(gradient, PL_NORM_SCALE)) &&
           pl_norm_epsilon(norm) == pl_norm_epsilon(gradient) &&
           pl_attr_int(norm, "num_groups", PL_OVER_BATCH) ==
               pl_attr_int(gradient, "num_groups", PL_OVER_BATCH);
}

static void fuse_gate(pl_env *env, pl_node *node) {
    if (!pl_is_fused(node, "ImageNormGradient") || pl_has_epilogue(node)) return;
    pl_edge *dy = pl_input(node, PL_NORM_DY);
    gate g;
    if (!pl_sole_user(dy) || !match_gate(dy->producer, &g) ||
        !is_gradient_of(node, g.judged->producer) || !pl_same_shape(env, g.passed, dy))
        return;
    pl_edge *in[PL_NORM_INPUTS], *out[PL_NORM_GRADIENTS];
    for (int i = 0; i < PL_NORM_INPUTS; i++)
        in[i] = pl_input(i == PL_NORM_BIAS ? g.judged->producer : node, i);
    in[PL_NORM_DY] = g.passed;
    pl_attr attrs[PL_EPILOGUE_ATTRS];
    pl_epilogue_to_attrs(&(pl_epilogue){.activation = g.function}, attrs);
    pl_builder b = pl_builder_before(env, node);
    pl_emit_amended(&b, PL_FUSED_DOMAIN ":ImageNormGradient", (pl_edges){in, PL_NORM_INPUTS},
                    pl_attrs_of(node), (pl_attrs){attrs, PL_EPILOGUE_ATTRS}, PL_NORM_GRADIENTS,
                    out);
    for (int i = 0; i < PL_NORM_GRADIENTS; i++)
        if (pl_output(node, i)) pl_fuse_replace(env, node->outputs[i], out[i]);
}

plait_status pl_fuse_norm_gates(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_gate);
}
