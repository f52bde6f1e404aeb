/* The slope of a gated activation is a formula of about ten operators, and a kernel computes it in
 * one. To find it, the activation's own rule writes it again, and its twin is sought in the graph.
 */
#include "passes/lower.h"

#include "ops/fused/epilogue.h"
#include "ops/math/elementwise.h"
#include "passes/match.h"

/* A value with more users than this is not searched, which keeps the pass linear. */
enum { MOST_USERS = 16, MOST_OPERANDS = 3 };

/* PL_FN_COPY if it has no kernel. */
static pl_function_kind slope_of(const pl_node *node) {
    if (pl_node_is(node, "HardSwish")) return PL_FN_HARD_SWISH_SLOPE;
    switch (pl_function_of(node).kind) {
    case PL_FN_SWISH: return PL_FN_SWISH_SLOPE;
    case PL_FN_GELU: return PL_FN_GELU_SLOPE;
    case PL_FN_GELU_TANH: return PL_FN_GELU_TANH_SLOPE;
    default: return PL_FN_COPY;
    }
}

static bool stands_for(const pl_edge *given, const pl_edge *twin) {
    double number;
    return given == twin ||
           (pl_scalar_value(twin, &number) && pl_scalar_is(given, number) && given->type.rank == 0);
}

/* A value from before `first_id` that is computed from `x` as `edge` is, or NULL. A constant is its
 * own twin. The formulas are shallow, and have no attributes. */
static pl_edge *find_twin(pl_edge *edge, const pl_edge *x, int first_id) {
    if (edge == x || pl_constant(edge)) return edge;
    const pl_node *node = edge->producer;
    pl_edge *twins[MOST_OPERANDS], *variable = NULL;
    if (node->input_count > MOST_OPERANDS) return NULL;
    for (int i = 0; i < node->input_count; i++) {
        twins[i] = find_twin(pl_input(node, i), x, first_id);
        if (!twins[i]) return NULL;
        if (!pl_constant(twins[i])) variable = twins[i];
    }
    const pl_use *use = variable ? variable->uses : NULL;
    for (int tried = 0; use && tried < MOST_USERS; use = use->next, tried++) {
        const pl_node *user = use->node;
        bool same = user->id < first_id && user->op == node->op && !user->fault &&
                    user->input_count == node->input_count;
        for (int i = 0; same && i < node->input_count; i++)
            same = stands_for(pl_input(user, i), twins[i]);
        if (same) return user->outputs[0];
    }
    return NULL;
}

static void fuse_slope(pl_env *env, pl_node *node) {
    pl_edge *x = pl_input(node, 0);
    if (!node->op->scalar || !node->op->scalar->slope || x->type.dtype != PLAIT_FLOAT32 ||
        pl_sole_user(x) || slope_of(node) == PL_FN_COPY)
        return;
    int first_id = node->graph->model->node_count;
    pl_builder b = pl_builder_before(env, node);
    pl_scalar_function function = pl_function_of(node);
    /* None of these rules reads the result, which is not yet there. What they emit stays unused. */
    pl_edge *formula = node->op->scalar->slope(&b, (pl_point){x, NULL, function, node});
    pl_edge *twin = pl_failed(env) ? NULL : find_twin(formula, x, first_id);
    if (!twin || !twin->producer) return;
    pl_attr attrs[PL_EPILOGUE_ATTRS];
    pl_epilogue_to_attrs(&(pl_epilogue){.activation = {slope_of(node), function.alpha}}, attrs);
    b = pl_builder_before(env, twin->producer);
    pl_fuse_replace(
        env, twin,
        pl_emit(&b, PL_FUSED_DOMAIN ":Slope", PL_EDGES(x), (pl_attrs){attrs, PL_EPILOGUE_ATTRS}));
}

plait_status pl_fuse_slopes(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_slope);
}
