#include "passes/match.h"
#include "passes/recognise.h"

/* The node that makes `edge`, if nothing but one other node needs the result. */
static pl_node *made_alone_by(const pl_edge *edge, const char *op_type) {
    return edge && pl_sole_user(edge) ? pl_made_by(edge, op_type) : NULL;
}

static pl_edge *input_of(const pl_node *node) {
    return node ? pl_input(node, 0) : NULL;
}

static pl_edge *base_of_power(const pl_edge *edge, double exponent) {
    const pl_node *power = made_alone_by(edge, "Pow");
    return power && pl_scalar_is(pl_input(power, 1), exponent) ? pl_input(power, 0) : NULL;
}

static pl_edge *under_root(const pl_edge *edge) {
    const pl_node *root = made_alone_by(edge, "Sqrt");
    return root ? pl_input(root, 0) : base_of_power(edge, 0.5);
}

static pl_edge *under_inverse_root(const pl_edge *edge) {
    const pl_node *divide = made_alone_by(edge, "Div");
    if (divide)
        return pl_scalar_is(pl_input(divide, 0), 1) ? under_root(pl_input(divide, 1)) : NULL;
    const pl_node *reciprocal = made_alone_by(edge, "Reciprocal");
    return reciprocal ? under_root(pl_input(reciprocal, 0)) : base_of_power(edge, -0.5);
}

static bool is_square_of(const pl_edge *edge, const pl_edge *x) {
    const pl_node *product = pl_made_by(edge, "Mul");
    return product ? pl_input(product, 0) == x && pl_input(product, 1) == x
                   : base_of_power(edge, 2) == x;
}

/* If `mean` keeps its axes, and reduces those from one of them to the last, that one; else -1. */
static int first_reduced_axis(const pl_node *mean) {
    const pl_tensor *axes = mean ? pl_constant(pl_input(mean, 1)) : NULL;
    if (!axes || !pl_attr_int(mean, "keepdims", 1)) return -1;
    int64_t rank = pl_input(mean, 0)->type.rank, count = pl_tensor_count(axes);
    for (int64_t i = 0; i < count; i++) {
        int64_t axis = pl_tensor_int(axes, i);
        if ((axis < 0 ? axis + rank : axis) < rank - count) return -1;
    }
    return count > 0 ? (int)(rank - count) : -1;
}

typedef struct norm {
    pl_edge *x;
    int axis;
    double epsilon;
} norm;

/* Whether `sum` is mean(n->x^2) + epsilon. */
static bool match_variance(const pl_edge *sum, norm *n) {
    const pl_node *add = made_alone_by(sum, "Add");
    for (int side = 0; add && side < 2; side++) {
        const pl_node *mean = made_alone_by(pl_input(add, side), "ReduceMean");
        n->axis = first_reduced_axis(mean);
        if (n->axis >= 0 && pl_scalar_value(pl_input(add, !side), &n->epsilon) &&
            is_square_of(input_of(mean), n->x))
            return true;
    }
    return false;
}

static bool match_division(const pl_node *node, norm *n) {
    bool divides = pl_node_is(node, "Div");
    for (int side = 0; side < (divides ? 1 : pl_node_is(node, "Mul") ? 2 : 0); side++) {
        n->x = pl_input(node, side);
        const pl_edge *other = pl_input(node, !side);
        if (match_variance(divides ? under_root(other) : under_inverse_root(other), n))
            return n->x->type.rank == pl_output(node, 0)->type.rank;
    }
    return false;
}

/* What `n->x` is, before its mean was taken from it; or NULL. */
static pl_edge *uncentred(const norm *n) {
    const pl_node *subtract = pl_made_by(n->x, "Sub");
    const pl_node *mean = subtract ? pl_made_by(pl_input(subtract, 1), "ReduceMean") : NULL;
    return first_reduced_axis(mean) == n->axis && input_of(mean) == input_of(subtract)
               ? input_of(mean)
               : NULL;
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

static void fuse_layer_norm(pl_env *env, pl_node *node) {
    pl_edge *y = pl_output(node, 0);
    norm n;
    if (!pl_is_float32_like(y) || !match_division(node, &n)) return;
    pl_edge *raw = uncentred(&n), *scale = take_weights(env, &n, "Mul", &y);
    pl_edge *bias = raw ? take_weights(env, &n, "Add", &y) : NULL;
    pl_builder b = pl_builder_before(env, y->producer);
    if (!scale) scale = pl_scalar_like(&b, y, 1);
    pl_fuse_replace(
        env, y,
        pl_emit(&b, raw ? "LayerNormalization" : "RMSNormalization",
                PL_EDGES(raw ? raw : n.x, scale, bias),
                PL_ATTRS(pl_int_attr("axis", n.axis), pl_float_attr("epsilon", (float)n.epsilon))));
}

plait_status pl_recognise_layer_norms(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, fuse_layer_norm);
}
