/* Where Winograd's methods may be used.
 *
 * In a convolution the rounding errors are relative to the largest input of a tile, not to each
 * window's own. So a window of zeros beside other numbers gives noise of either sign, and sums of
 * whole numbers are no longer whole. A feature map does not mind, but a mask or a count does. */
#include "base/memory.h"
#include "ops/fused/image.h"
#include "ops/linalg/weights.h"
#include "passes/lower.h"
#include "passes/match.h"
#include "passes/verify.h"

#include <math.h>

typedef struct sweep {
    pl_env *env;
    bool *is_sensitive; /* By value id: whether noise around zero would change a result greatly. */
} sweep;

/* Weights of one sign blur or count, and whole ones are a stencil that is meant exactly. */
static bool are_exact_weights(const pl_tensor *weights) {
    bool positive = false, negative = false, fractional = false;
    for (int64_t i = 0; i < pl_tensor_count(weights); i++) {
        double weight = pl_tensor_float(weights, i);
        positive |= weight > 0;
        negative |= weight < 0;
        fractional |= weight != trunc(weight);
        if (positive && negative && fractional) return false;
    }
    return true;
}

/* The inputs at whose zero the node jumps, or is infinitely steep, or ceases to be defined. */
static pl_inputs singular_inputs(const pl_node *node) {
    double exponent;
    if (pl_node_is(node, "Pow") && pl_scalar_value(pl_input(node, 1), &exponent) && exponent >= 1 &&
        exponent == trunc(exponent))
        return 0;
    return node->op->flags & PL_OP_ELEMENTWISE && pl_is_step_function(node) ? PL_ALL_INPUTS
                                                                            : node->op->singular;
}

/* The inputs whose regions of zeros may still be regions of one value in the result. A reduction
 * over several axes, a norm or a biased layer drowns them in other numbers. */
static pl_inputs transparent_inputs(const pl_node *node) {
    if (node->op->flags & PL_OP_ELEMENTWISE) return PL_ALL_INPUTS;
    if (pl_is_fused(node, "ImageConv"))
        return PL_INPUT(PL_CONV_RESIDUAL) | PL_INPUT(PL_CONV_SKIP) |
               (pl_input(node, PL_CONV_BIAS) ? 0 : PL_INPUT(PL_CONV_X));
    bool reduces_one_axis = node->op->flags & PL_OP_REDUCES && pl_input(node, 1) &&
                            pl_type_count(&pl_input(node, 1)->type) == 1;
    return reduces_one_axis || node->op->flags & PL_OP_LOCAL ? PL_INPUT(0) : node->op->moves;
}

static bool has_sensitive_output(const sweep *s, const pl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && s->is_sensitive[node->outputs[i]->id]) return true;
    return false;
}

static bool may_use_winograd(const pl_node *node) {
    return pl_is_fused(node, "ImageConv") || pl_is_fused(node, "WeightGradient");
}

static plait_status make_direct(pl_env *env, pl_node *conv) {
    return pl_node_set_attr(env, conv, pl_int_attr("direct", 1));
}

static plait_status sweep_graph(void *user, pl_graph *graph) {
    const sweep *s = user;
    for (pl_node *node = graph->last; node; node = node->previous) {
        if (node->fault) continue;
        bool is_sensitive = has_sensitive_output(s, node);
        pl_inputs inputs = singular_inputs(node) | (is_sensitive ? transparent_inputs(node) : 0);
        for (int i = 0; i < node->input_count; i++)
            if (pl_inputs_have(inputs, i) && pl_is_float32_like(pl_input(node, i)))
                s->is_sensitive[pl_input(node, i)->id] = true;
        if (!may_use_winograd(node)) continue;
        /* In a WeightGradient this is the gradient of the result, which the image is slid under. */
        const pl_tensor *weights = pl_constant(pl_input(node, PL_CONV_WEIGHTS));
        if (is_sensitive || (weights && are_exact_weights(weights)))
            PL_TRY(make_direct(s->env, node));
    }
    return PLAIT_OK;
}

plait_status pl_restrict_winograd(pl_env *env, pl_model *model) {
    sweep s = {env, pl_alloc_zeroed(env, (size_t)model->edge_count, sizeof(bool))};
    if (s.is_sensitive) pl_visit_graphs(model->graph, sweep_graph, &s);
    pl_free(s.is_sensitive);
    return pl_end_pass(env, model, "restricting Winograd's method");
}

static void allow(pl_env *env, pl_node *node) {
    bool is_product = pl_node_is(node, "MatMul") || pl_node_is(node, "Gemm") ||
                      pl_is_fused(node, "Linear") || pl_is_fused(node, "JoinedLinear") ||
                      pl_node_is(node, "RNN") || pl_node_is(node, "GRU") ||
                      pl_node_is(node, "LSTM");
    if (is_product && pl_constant(pl_input(node, 1)))
        pl_node_set_attr(env, node, pl_int_attr(PL_MAY_USE_WINOGRAD, 1));
}

plait_status pl_allow_winograd_products(pl_env *env, pl_model *model) {
    return model->info.is_for_training ? PLAIT_OK : pl_fuse_each(env, model, allow);
}

static void forbid(pl_env *env, pl_node *node) {
    if (may_use_winograd(node)) make_direct(env, node);
}

plait_status pl_forbid_winograd(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, forbid);
}
