/* Taking the elementwise operators that follow a fused operator on images into it. Constants that
 * scale or shift the channels are combined by further nodes, which constant folding then runs. */
#include "ops/fused/image.h"
#include "passes/lower/layout.h"
#include "passes/recognise/activation.h"

#include <math.h>

/* What has been taken in so far. */
typedef struct epilogue {
    pl_builder b;
    pl_edge *result;
    pl_edge *scale, *bias; /* Vectors over the channels, or NULL. */
    pl_scalar_function activation;
} epilogue;

static int64_t channels_of(const pl_edge *image) {
    return image->type.dims[image->type.rank - 1].n;
}

/* The operand by which `node` scales or shifts each channel of `x`, or NULL. It must be finite, and
 * so must its inverse if it divides, or moving it into a sum would change where NaN appears. */
static pl_edge *channel_constant(const pl_node *node, const pl_edge *x) {
    bool commutes = pl_node_is(node, "Add") || pl_node_is(node, "Mul"),
         divides = pl_node_is(node, "Div");
    if (!(commutes || divides || pl_node_is(node, "Sub")) || node->fault ||
        (!commutes && pl_input(node, 0) != x))
        return NULL;
    pl_edge *operand = pl_other_input(node, x);
    const pl_tensor *constant = pl_constant(operand);
    if (!constant || constant->rank > x->type.rank || channels_of(x) == 0) return NULL;
    int64_t count = pl_tensor_count(constant);
    if (count != 1 && (count != channels_of(x) || constant->dims[constant->rank - 1] != count))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        float number = (float)pl_tensor_float(constant, i);
        if (!isfinite(number) || (divides && !isfinite(1 / number))) return NULL;
    }
    return operand;
}

static pl_edge *over_channels(epilogue *e, pl_edge *constant) {
    pl_builder *b = &e->b;
    pl_edge *vector = pl_reshape_to(b, constant, PL_INTS(-1));
    if (pl_type_count(&constant->type) == channels_of(e->result)) return vector;
    return pl_emit2(b, "Expand", vector, pl_emit_ints(b, PL_INTS(channels_of(e->result))));
}

/* Takes in the sole user of the result; new nodes go just ahead of it. */
static void take(epilogue *e) {
    e->b.before = pl_sole_user(e->result);
    e->result = e->b.before->outputs[0];
}

static int take_scalings(epilogue *e) {
    pl_builder *b = &e->b;
    int count = 0;
    for (pl_edge *operand;
         !pl_failed(b->env) && (operand = channel_constant(pl_sole_user(e->result), e->result));
         count++) {
        take(e);
        const char *op = b->before->op_type;
        bool scales = pl_node_is(b->before, "Mul") || pl_node_is(b->before, "Div");
        pl_edge **changed = scales ? &e->scale : &e->bias, *vector = over_channels(e, operand);
        if (scales && e->bias) e->bias = pl_emit2(b, op, e->bias, vector);
        if (!*changed && (pl_node_is(b->before, "Mul") || pl_node_is(b->before, "Add")))
            *changed = vector;
        else
            *changed =
                pl_emit2(b, op, *changed ? *changed : pl_scalar_like(b, vector, scales), vector);
    }
    return count;
}

/* pl_restrict_winograd() has to find these as nodes, since they magnify an error near 0. */
static bool is_steep_at_zero(pl_function_kind kind) {
    return kind == PL_FN_SQRT || kind == PL_FN_LOG || kind == PL_FN_RECIPROCAL;
}

static bool take_activation(epilogue *e) {
    const pl_node *user = pl_sole_user(e->result);
    pl_scalar_function activation;
    if (!pl_match_activation(user, &activation) || pl_input(user, 0) != e->result ||
        is_steep_at_zero(activation.kind))
        return false;
    e->activation = activation;
    take(e);
    return true;
}

/* Takes in the addition of another image, and returns that. */
static pl_edge *take_addend(epilogue *e) {
    const pl_node *user = pl_only_used_by(e->result, "Add");
    if (!user) user = pl_only_used_by(e->result, "Sum");
    pl_edge *addend = user && user->input_count == 2 ? pl_other_input(user, e->result) : NULL;
    if (!pl_same_shape(e->b.env, addend, e->result)) return NULL;
    take(e);
    return addend;
}

/* If the convolution's input is an image times a factor for each sample and channel, takes those.
 * That pays where weights are few, which is where images are large. */
static void take_excitation(pl_env *env, const pl_node *node, pl_edge **in) {
    enum { MOST_WEIGHTS = 16384 };
    pl_edge *x = in[PL_CONV_X];
    const pl_node *product = pl_made_by(x, "Mul");
    if (!product || pl_sole_user(x) != node || pl_attr_int(node, "group", 1) != 1 ||
        channels_of(x) < 2 || pl_type_count(&in[PL_CONV_WEIGHTS]->type) > MOST_WEIGHTS)
        return;
    for (int side = 0; side < 2; side++) {
        pl_edge *image = pl_input(product, side), *factors = pl_input(product, !side);
        const pl_type *shape = &factors->type;
        bool fits = pl_same_shape(env, image, x) && shape->rank == x->type.rank &&
                    channels_of(factors) == channels_of(x) &&
                    pl_same_size(env, x, shape->dims[0], x->type.dims[0]);
        for (int axis = 1; fits && axis < shape->rank - 1; axis++)
            fits = pl_dim_is(shape->dims[axis], 1);
        if (!fits || pl_same_shape(env, factors, x)) continue;
        in[PL_CONV_X] = image;
        in[PL_CONV_EXCITATION] = factors;
    }
}

static void fuse_convolution(epilogue *e, pl_node *node) {
    pl_edge *in[PL_CONV_INPUTS] = {pl_input(node, PL_CONV_X), pl_input(node, PL_CONV_WEIGHTS)};
    const pl_type *weights = &in[PL_CONV_WEIGHTS]->type;
    bool depthwise = weights->dims[1].n == 1 && weights->dims[0].n == pl_attr_int(node, "group", 1);
    take_excitation(e->b.env, node, in);
    e->bias = pl_input(node, PL_CONV_BIAS);
    take_scalings(e);
    in[PL_CONV_SCALE] = e->scale;
    in[PL_CONV_BIAS] = e->bias;
    if (!depthwise) in[PL_CONV_RESIDUAL] = take_addend(e);
    take_activation(e);
    /* The result may overwrite the residual, so what is read after that must be something else. */
    pl_edge *residual = in[PL_CONV_RESIDUAL];
    if (!pl_other_input(pl_sole_user(e->result), residual)) in[PL_CONV_SKIP] = take_addend(e);
    const pl_node *gate = pl_sole_user(e->result);
    if (pl_is_fused(gate, "Gate") && pl_input(gate, 0) == e->result &&
        pl_input(gate, 1) != residual) {
        in[PL_CONV_GATE] = pl_input(gate, 1);
        take(e);
    }
    if (e->result == node->outputs[0] && !in[PL_CONV_EXCITATION]) return;
    const pl_node *bounds = in[PL_CONV_GATE] ? gate : node;
    pl_fuse_replace(e->b.env, e->result,
                    pl_emit_like(&e->b, PL_FUSED_DOMAIN ":ImageConv", node,
                                 (pl_edges){in, PL_CONV_INPUTS},
                                 PL_ATTRS(PL_ACTIVATION_ATTRS(e->activation),
                                          pl_attr_of(bounds, "low"), pl_attr_of(bounds, "high"))));
}

static void fuse_norm(epilogue *e, pl_node *node) {
    e->scale = pl_input(node, 1);
    e->bias = pl_input(node, 2);
    take_scalings(e);
    take_activation(e);
    if (e->result == node->outputs[0]) return;
    pl_fuse_replace(e->b.env, e->result,
                    pl_emit_like(&e->b, PL_FUSED_DOMAIN ":ImageNorm", node,
                                 PL_EDGES(pl_input(node, 0), e->scale, e->bias),
                                 PL_ATTRS(PL_ACTIVATION_ATTRS(e->activation))));
}

void pl_fuse_image_epilogue(pl_env *env, pl_node *node) {
    if (!*node->domain) return;
    epilogue e = {pl_builder_before(env, node), node->outputs[0]};
    /* One that has been through here may be met again, just ahead of the node that it replaced. */
    if (pl_attr_find(node, "activation")) return;
    if (pl_is_fused(node, "ImageConv"))
        fuse_convolution(&e, node);
    else if (pl_is_fused(node, "ImageNorm"))
        fuse_norm(&e, node);
}

/* Whether `x` comes from a fused operator on images, through a Concat or a sum at most. Elsewhere a
 * scale and a shift are left to the fusions that they may be a part of. */
static bool is_channels_last(const pl_edge *x) {
    enum { FURTHEST = 64 };
    const pl_node *made = x->producer;
    for (int step = 0; step < FURTHEST && (pl_node_is(made, "Concat") || pl_node_is(made, "Add"));
         step++)
        made = pl_input(made, made->input_count - 1)->producer;
    return pl_is_fused(made, "ImageConv") || pl_is_fused(made, "ImagePool");
}

void pl_fuse_channel_scaling(pl_env *env, pl_node *node) {
    pl_edge *x = pl_node_is(node, "Mul") ? pl_input(node, 0) : NULL;
    if (!x || !is_channels_last(x) || !channel_constant(node, x)) return;
    epilogue e = {pl_builder_before(env, node), node->outputs[0]};
    if (!channel_constant(pl_sole_user(e.result), e.result)) return;
    e.scale = over_channels(&e, pl_input(node, 1));
    take_scalings(&e);
    if (!e.bias) e.bias = pl_full_like(&e.b, e.scale, 0);
    pl_fuse_replace(env, e.result, pl_emit3(&e.b, PL_FUSED_DOMAIN ":MulAdd", x, e.scale, e.bias));
}
