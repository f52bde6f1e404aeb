/* Activation functions and their derivatives. At a kink, the slope is the one that PyTorch uses. */
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"
#include "ops/older/forms.h"

#include <float.h>
#include <math.h>
#include <string.h>

static pl_edge *is_positive(pl_builder *b, pl_edge *x) {
    return pl_with_number(b, "Greater", x, 0);
}

/* 1 where x > 0, and `otherwise` elsewhere. */
static pl_edge *one_if_positive(pl_builder *b, pl_edge *x, pl_edge *otherwise) {
    return pl_where(b, is_positive(b, x), pl_scalar_like(b, x, 1), otherwise);
}

/* Rectifiers */

/* Reading the output lets the input die, and its producer absorb the Relu. */
static void vjp_relu(pl_vjp *c) {
    c->in_grad[0] = pl_masked(c->b, is_positive(c->b, c->out[0]), c->out_grad[0]);
}

static pl_edge *slope_of_leaky_relu(pl_builder *b, pl_point at) {
    float alpha = at.function.alpha;
    return one_if_positive(b, alpha >= 0 ? at.y : at.x, pl_scalar_like(b, at.x, alpha));
}

static pl_edge *slope_of_thresholded_relu(pl_builder *b, pl_point at) {
    return pl_cast_like(b, pl_with_number(b, "Greater", at.x, at.function.alpha), at.x);
}

static pl_edge *slope_of_shrink(pl_builder *b, pl_point at) {
    pl_edge *outside = pl_with_number(b, "Greater", pl_emit1(b, "Abs", at.x), at.function.alpha);
    return pl_cast_like(b, outside, at.x);
}

static pl_edge *slope_of_elu(pl_builder *b, pl_point at) {
    double alpha = at.function.alpha, beta = at.function.beta;
    return pl_where(b, is_positive(b, at.x), pl_scalar_like(b, at.x, beta),
                    pl_scale(b, pl_emit1(b, "Exp", at.x), alpha * beta));
}

static pl_edge *slope_of_celu(pl_builder *b, pl_point at) {
    pl_edge *scaled = pl_with_number(b, "Div", at.x, at.function.alpha);
    return one_if_positive(b, at.x, pl_emit1(b, "Exp", scaled));
}

/* The first version had shorter defaults. */
static void upgrade_selu(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_emit(b, "Selu", PL_EDGES(pl_input(node, 0)),
                     PL_ATTRS(pl_float_attr("alpha", pl_attr_float(node, "alpha", 1.6732f)),
                              pl_float_attr("gamma", pl_attr_float(node, "gamma", 1.0507f))));
}

/* PRelu */

/* Before opset 7, a vector of slopes went with the channels. */
static void upgrade_prelu(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *slope = pl_input(node, 1);
    int64_t spatial[PLAIT_MAX_RANK];
    int count = 0;
    for (; pl_rank_of(b, slope) == 1 && count < pl_rank_of(b, x) - 2; count++)
        spatial[count] = count + 1;
    out[0] = pl_emit2(b, "PRelu", x, pl_unsqueeze(b, slope, (pl_ints){spatial, count}));
}

/* Before opset 7, a vector of slopes lined up with the channels. */
static int track_prelu(const pl_site *s) {
    bool per_channel = s->node->opset < 7 && !s->is_output && s->index == 1 && s->rank == 1;
    return per_channel ? (int)pl_max(pl_input_rank(s->node, 0) - 2, 0) : pl_track_from_right(s);
}

static void infer_prelu(pl_infer *c) {
    if (pl_infer_broadcasts_to(c, 1, c->in[0]->rank, c->in[0]->dims)) pl_infer_like(c, 0, 0);
}

static void vjp_prelu(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0], *slope = c->in[1], *g = c->out_grad[0];
    if (c->wanted[0]) c->in_grad[0] = pl_mul(b, g, one_if_positive(b, x, slope));
    if (!c->wanted[1]) return;
    pl_edge *negative_part = pl_where(b, is_positive(b, x), pl_scalar_like(b, x, 0), x);
    c->in_grad[1] = pl_unbroadcast(b, pl_mul(b, g, negative_part), slope);
}

/* Clip */

/* The attributes default to the ends of float32, so they clip an infinity. */
static void upgrade_clip(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_edge *low = pl_scalar_like(b, x, pl_attr_float(node, "min", -FLT_MAX));
    pl_edge *high = pl_scalar_like(b, x, pl_attr_float(node, "max", FLT_MAX));
    out[0] = pl_emit3(b, "Clip", x, low, high);
}

static void infer_clip(pl_infer *c) {
    if (pl_infer_scalar(c, 1) && pl_infer_scalar(c, 2)) pl_infer_like(c, 0, 0);
}

static void refine_clip(const pl_node *node, pl_scalar_function *function) {
    bool low = pl_input(node, 1), high = pl_input(node, 2);
    if (!low || !high) function->kind = low ? PL_FN_MAX : high ? PL_FN_MIN : PL_FN_COPY;
}

static pl_edge *gradient_of_bound(pl_builder *b, pl_edge *chosen, pl_edge *g, pl_edge *bound) {
    pl_edge *total = pl_emit(b, "ReduceSum", PL_EDGES(pl_masked(b, chosen, g)),
                             PL_ATTRS(pl_int_attr("keepdims", 0)));
    return pl_reshape_like(b, total, bound);
}

/* An input that lies on a bound gets the gradient, and the bound gets none. */
static void vjp_clamp(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0], *low = pl_as_scalar(b, c->in[1]), *high = pl_as_scalar(b, c->in[2]);
    pl_edge *g = c->out_grad[0], *passed = g;
    if (c->wanted[0]) {
        if (low) passed = pl_masked(b, pl_emit2(b, "GreaterOrEqual", x, low), passed);
        if (high) passed = pl_masked(b, pl_emit2(b, "LessOrEqual", x, high), passed);
        c->in_grad[0] = passed;
    }
    if (low && c->wanted[1]) {
        pl_edge *raised = pl_emit2(b, "Less", x, low);
        if (high) raised = pl_emit2(b, "And", raised, pl_emit2(b, "Less", low, high));
        c->in_grad[1] = gradient_of_bound(b, raised, g, c->in[1]);
    }
    if (high && c->wanted[2]) {
        pl_edge *lowered = pl_emit2(b, "Greater", low ? pl_emit2(b, "Max", x, low) : x, high);
        c->in_grad[2] = gradient_of_bound(b, lowered, g, c->in[2]);
    }
}

/* ReLU6 is flat at both its ends. Like Relu's rule, this reads the output. */
static void vjp_relu6(pl_vjp *c) {
    pl_edge *passed = pl_masked(c->b, is_positive(c->b, c->out[0]), c->out_grad[0]);
    c->in_grad[0] = pl_masked(c->b, pl_with_number(c->b, "Less", c->out[0], 6), passed);
}

/* Exporters write both as Clip, so only the bounds can tell them apart. */
bool pl_is_relu6(const pl_node *clip) {
    return pl_constant_number(pl_input(clip, 1)) == 0 && pl_constant_number(pl_input(clip, 2)) == 6;
}

static void vjp_clip(pl_vjp *c) {
    (!c->wanted[1] && !c->wanted[2] && pl_is_relu6(c->node) ? vjp_relu6 : vjp_clamp)(c);
}

/* Sigmoids and gates */

/* Past these a sigmoid, and the normal distribution function, are flat even in float64. */
enum { SIGMOID_REACH = 1000, NORMAL_REACH = 40 };

/* A gate's slope multiplies a power of x by a factor that vanishes. Holding x within the gate's
 * reach changes no slope, and keeps that product from being infinity times 0. */
static pl_edge *within_reach(pl_builder *b, pl_edge *x, double reach) {
    return pl_emit3(b, "Clip", x, pl_scalar_like(b, x, -reach), pl_scalar_like(b, x, reach));
}

static pl_edge *sigmoid_slope(pl_builder *b, pl_edge *sigmoid) {
    return pl_mul(b, sigmoid, pl_subtract_from(b, 1, sigmoid));
}

static pl_edge *slope_of_sigmoid(pl_builder *b, pl_point at) {
    return sigmoid_slope(b, at.y);
}

static pl_edge *slope_of_hard_sigmoid(pl_builder *b, pl_point at) {
    pl_edge *inside = pl_emit2(b, "And", is_positive(b, at.y), pl_with_number(b, "Less", at.y, 1));
    return pl_masked(b, inside, pl_scalar_like(b, at.x, at.function.alpha));
}

static pl_edge *slope_of_hard_swish(pl_builder *b, pl_point at) {
    pl_edge *ramp = pl_shift(b, pl_scale(b, at.x, 1.0 / 3), 0.5);
    ramp = pl_masked(b, pl_with_number(b, "Greater", at.x, -3), ramp);
    return pl_where(b, pl_with_number(b, "Less", at.x, 3), ramp, pl_scalar_like(b, at.x, 1));
}

static pl_edge *slope_of_softplus(pl_builder *b, pl_point at) {
    return pl_emit1(b, "Sigmoid", at.x);
}

static pl_edge *slope_of_softsign(pl_builder *b, pl_point at) {
    pl_edge *root = pl_emit1(b, "Reciprocal", pl_shift(b, pl_emit1(b, "Abs", at.x), 1));
    return pl_mul(b, root, root);
}

/* (x sigmoid(u))' = s + x u' s (1 - s), where s = sigmoid(u) */
static pl_edge *slope_of_gate(pl_builder *b, pl_edge *u, pl_edge *x_times_slope_of_u) {
    pl_edge *s = pl_emit1(b, "Sigmoid", u);
    return pl_add(b, s, pl_mul(b, x_times_slope_of_u, sigmoid_slope(b, s)));
}

static pl_edge *slope_of_swish(pl_builder *b, pl_point at) {
    pl_edge *u = within_reach(b, pl_scale(b, at.x, at.function.alpha), SIGMOID_REACH);
    return slope_of_gate(b, u, u);
}

/* Swish is newer than the opset that models are saved in. */
static void expand_swish(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    out[0] = pl_mul(b, x, pl_emit1(b, "Sigmoid", pl_scale(b, x, pl_function_of(node).alpha)));
}

/* (x t)' = t + x (1 - t^2) sigmoid(x), where t = tanh(softplus(x)) */
static pl_edge *slope_of_mish(pl_builder *b, pl_point at) {
    pl_edge *x = within_reach(b, at.x, SIGMOID_REACH);
    pl_edge *t = pl_emit1(b, "Tanh", pl_emit1(b, "Softplus", x));
    pl_edge *gated = pl_mul(b, x, pl_emit1(b, "Sigmoid", x));
    return pl_add(b, t, pl_mul(b, gated, pl_subtract_from(b, 1, pl_mul(b, t, t))));
}

/* Gelu */

static void infer_gelu(pl_infer *c) {
    const char *form = pl_attr_string(c->node, "approximate", "none");
    pl_infer_check(c, strcmp(form, "none") == 0 || strcmp(form, "tanh") == 0,
                   "approximate is '%s', not 'none' or 'tanh'", form);
    pl_infer_like(c, 0, 0);
}

static void refine_gelu(const pl_node *node, pl_scalar_function *function) {
    if (strcmp(pl_attr_string(node, "approximate", ""), "tanh") == 0)
        function->kind = PL_FN_GELU_TANH;
}

static pl_edge *slope_of_gelu(pl_builder *b, pl_point at) {
    const double root = M_2_SQRTPI * M_SQRT1_2; /* sqrt(2 / pi) */
    pl_edge *x = within_reach(b, at.x, NORMAL_REACH), *square = pl_mul(b, x, x);
    if (at.function.kind == PL_FN_GELU_TANH) {
        /* y = x sigmoid(u), where u = 2 root (x + 0.044715 x^3) */
        pl_edge *linear = pl_scale(b, x, 2 * root);
        pl_edge *cubic = pl_mul(b, linear, pl_scale(b, square, 0.044715));
        pl_edge *u = pl_add(b, linear, cubic);
        return slope_of_gate(b, u, pl_add(b, linear, pl_scale(b, cubic, 3)));
    }
    /* The normal distribution function, plus x times its density. */
    pl_edge *erf = pl_emit1(b, "Erf", pl_scale(b, x, M_SQRT1_2));
    pl_edge *bell = pl_mul(b, x, pl_emit1(b, "Exp", pl_scale(b, square, -0.5)));
    return pl_scale(b, pl_shift(b, pl_add(b, erf, pl_scale(b, bell, root)), 1), 0.5);
}

/* Gated linear units: an activation of the first input, times the second. */

static void infer_gated_unit(pl_infer *c) {
    if (pl_infer_shape_is(c, 1, c->in[0]->rank, c->in[0]->dims)) pl_infer_like(c, 0, 0);
}

static void infer_geglu(pl_infer *c) {
    infer_gelu(c);
    infer_gated_unit(c);
}

static int translate_gated_unit(const pl_translation *t) {
    int gate = pl_program_apply(t->program, pl_function_of(t->node), t->operands, t->result);
    return pl_program_apply(t->program, (pl_scalar_function){PL_FN_MUL},
                            (int[]){gate, t->operands[1]}, t->result);
}

static void expand_gated_unit(pl_builder *b, const pl_node *node, pl_edge **out) {
    const char *activation = node->op->scalar->kind == PL_FN_GELU ? "Gelu" : "Swish";
    pl_edge *gate = pl_widen(b, pl_input(node, 0)), *edge = pl_widen(b, pl_input(node, 1));
    gate = pl_emit(b, activation, PL_EDGES(gate), pl_attrs_of(node));
    out[0] = pl_cast_like(b, pl_mul(b, gate, edge), pl_input(node, 0));
}

#define GATED_UNIT(...)                                                                            \
    PL_ELEMENTWISE(__VA_ARGS__, .translate = translate_gated_unit), .run = pl_run_elementwise,     \
                                                                    .expand = expand_gated_unit

#define SWISH PL_FN_SWISH, slope_of_swish, .alpha = {"alpha", 1}
#define GELU PL_FN_GELU, slope_of_gelu, .refine = refine_gelu

const pl_op pl_math_activation_ops[] = {
    {"Relu", PL_UNARY(PL_FN_RELU), .vjp = vjp_relu, .older = pl_older_relu},
    {"LeakyRelu", PL_SMOOTH(PL_FN_LEAKY_RELU, slope_of_leaky_relu, .alpha = {"alpha", 0.01f})},
    {"ThresholdedRelu",
     PL_SMOOTH(PL_FN_THRESHOLDED_RELU, slope_of_thresholded_relu, .alpha = {"alpha", 1})},
    {"Shrink",
     PL_SMOOTH(PL_FN_SHRINK, slope_of_shrink, .alpha = {"lambd", 0.5f}, .beta = {"bias", 0})},
    {"Elu", PL_SMOOTH(PL_FN_ELU, slope_of_elu, .alpha = {"alpha", 1}, .beta = {NULL, 1})},
    {"Selu", .upgrade_before = 6, .upgrade = upgrade_selu,
     PL_SMOOTH(PL_FN_ELU, slope_of_elu, .alpha = {"alpha", 1.67326319f},
               .beta = {"gamma", 1.05070102f})},
    {"Celu", PL_SMOOTH(PL_FN_CELU, slope_of_celu, .alpha = {"alpha", 1}), .older = pl_older_celu},
    {"PRelu", PL_ELEMENTWISE(PL_FN_PRELU), .upgrade_before = 7, .upgrade = upgrade_prelu,
     .infer = infer_prelu, .run = pl_run_elementwise, .vjp = vjp_prelu, .weights = PL_INPUT(1),
     .axes = PL_AXES(track_prelu, PL_ALL_INPUTS, PL_ALL_INPUTS, pl_permute_nothing)},
    {"Clip", PL_ELEMENTWISE(PL_FN_CLIP, .refine = refine_clip), .upgrade_before = 11,
     .upgrade = upgrade_clip, .infer = infer_clip, .run = pl_run_elementwise, .vjp = vjp_clip,
     .settings = PL_INPUTS_FROM(1), .older = pl_older_clip},
    {"Sigmoid", PL_SMOOTH(PL_FN_SIGMOID, slope_of_sigmoid)},
    {"HardSigmoid", PL_SMOOTH(PL_FN_HARD_SIGMOID, slope_of_hard_sigmoid, .alpha = {"alpha", 0.2f},
                              .beta = {"beta", 0.5f})},
    {"HardSwish",
     PL_SMOOTH(PL_FN_HARD_SWISH, slope_of_hard_swish, .alpha = {NULL, 6}, .beta = {NULL, 0.5f}),
     .older = pl_older_hard_swish},
    {"Softplus", PL_SMOOTH(PL_FN_SOFTPLUS, slope_of_softplus)},
    {"Softsign", PL_SMOOTH(PL_FN_SOFTSIGN, slope_of_softsign)},
    {"Swish", PL_SMOOTH(SWISH), .expand = expand_swish},
    {"Mish", PL_SMOOTH(PL_FN_MISH, slope_of_mish), .older = pl_older_mish},
    {"Gelu", PL_ELEMENTWISE(GELU), .infer = infer_gelu, .run = pl_run_elementwise,
     .vjp = pl_vjp_unary, .older = pl_older_gelu},
    {"SwiGLU", GATED_UNIT(SWISH), .infer = infer_gated_unit},
    {"GeGLU", GATED_UNIT(GELU), .infer = infer_geglu},
    {0},
};
