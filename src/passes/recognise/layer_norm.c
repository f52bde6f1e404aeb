/* x / sqrt(mean(x^2) + epsilon), perhaps of a centred x, and perhaps with weights. */
#include "passes/match.h"
#include "passes/pattern.h"
#include "passes/recognise.h"

typedef struct norm {
    pl_edge *x;
    int axis;
    double epsilon;
} norm;

/* If `mean` keeps its axes, and reduces those from one of them to the last, that one; else -1. */
static int first_reduced_axis(const pl_node *mean) {
    const pl_tensor *axes = pl_constant(pl_input(mean, 1));
    if (!axes || !pl_attr_int(mean, "keepdims", 1)) return -1;
    int64_t rank = pl_input(mean, 0)->type.rank, count = pl_tensor_count(axes);
    for (int64_t i = 0; i < count; i++) {
        int64_t axis = pl_tensor_int(axes, i);
        if ((axis < 0 ? axis + rank : axis) < rank - count) return -1;
    }
    return count > 0 ? (int)(rank - count) : -1;
}

static bool match_division(pl_edge *y, norm *n) {
    pl_edge *mean = NULL, *epsilon = NULL;
    const pl_pattern *x = PL_VALUE(n->x);
    const pl_pattern *square =
        PL_EITHER(PL_NODE("Mul", x, x), PL_ALONE(PL_NODE("Pow", x, PL_NUMBER(2))));
    const pl_pattern *variance =
        PL_ALONE(PL_COMMUTED("Add", PL_NAMED(mean, PL_ALONE(PL_NODE("ReduceMean", square))),
                             PL_NAMED(epsilon, PL_THAT(pl_is_scalar))));
    const pl_pattern *root =
        PL_ALONE(PL_EITHER(PL_NODE("Sqrt", variance), PL_NODE("Pow", variance, PL_NUMBER(0.5))));
    const pl_pattern *inverse_root =
        PL_ALONE(PL_EITHER(PL_NODE("Div", PL_NUMBER(1), root), PL_NODE("Reciprocal", root),
                           PL_NODE("Pow", variance, PL_NUMBER(-0.5))));
    if (!pl_matches(y, PL_EITHER(PL_NODE("Div", x, root), PL_COMMUTED("Mul", x, inverse_root))))
        return false;
    n->axis = first_reduced_axis(mean->producer);
    return n->axis >= 0 && pl_scalar_value(epsilon, &n->epsilon) && n->x->type.rank == y->type.rank;
}

/* What `n->x` is, before its mean was taken from it; or NULL. */
static pl_edge *uncentred(const norm *n) {
    pl_edge *raw = NULL, *mean = NULL;
    bool is_centred = pl_matches(
        n->x, PL_NODE("Sub", PL_VALUE(raw), PL_NAMED(mean, PL_NODE("ReduceMean", PL_VALUE(raw)))));
    return is_centred && first_reduced_axis(mean->producer) == n->axis ? raw : NULL;
}

/* If `*y` is used only in `op_type` with one value for each place in a row, moves on to the result
 * of that and returns that value. */
static pl_edge *take_weights(pl_env *env, const norm *n, const char *op_type, pl_edge **y) {
    const pl_node *node = pl_only_used_by(*y, op_type);
    pl_edge *weights = pl_other_input(node, *y);
    if (!weights || !pl_same_shape(env, *y, pl_output(node, 0))) return NULL;
    for (int axis = 0; axis < weights->type.rank - ((*y)->type.rank - n->axis); axis++)
        if (!pl_dim_is(weights->type.dims[axis], 1)) return NULL;
    *y = pl_output(node, 0);
    return weights;
}

static void recognise_layer_norm(pl_env *env, pl_node *node) {
    pl_edge *y = pl_output(node, 0);
    norm n = {NULL};
    if (!pl_is_float32_like(y) || !match_division(y, &n)) return;
    pl_edge *raw = uncentred(&n), *scale = take_weights(env, &n, "Mul", &y);
    pl_edge *bias = raw ? take_weights(env, &n, "Add", &y) : NULL;
    pl_builder b = pl_builder_before(env, y->producer);
    if (!scale) scale = pl_scalar_like(&b, y, 1);
    const char *op =
        raw ? PL_FUSED_DOMAIN ":LayerNormalization" : PL_FUSED_DOMAIN ":RMSNormalization";
    pl_fuse_replace(
        env, y,
        pl_emit(&b, op, PL_EDGES(raw ? raw : n.x, scale, bias),
                PL_ATTRS(pl_int_attr("axis", n.axis), pl_float_attr("epsilon", (float)n.epsilon))));
}

plait_status pl_recognise_layer_norms(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, recognise_layer_norm);
}
