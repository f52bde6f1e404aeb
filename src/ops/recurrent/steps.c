/* The private operators' shapes and gradient rule. */
#include "ops/recurrent/steps.h"

#include "ops/core/vjp_expansion.h"
#include "ops/on_device/forms.h"

static const char *const forward_names[] = {[PL_RNN] = PL_FUSED_DOMAIN ":RNNSteps",
                                            [PL_GRU] = PL_FUSED_DOMAIN ":GRUSteps",
                                            [PL_LSTM] = PL_FUSED_DOMAIN ":LSTMSteps"};
static const char *const gradient_names[] = {[PL_RNN] = PL_FUSED_DOMAIN ":RNNStepsGradient",
                                             [PL_GRU] = PL_FUSED_DOMAIN ":GRUStepsGradient",
                                             [PL_LSTM] = PL_FUSED_DOMAIN ":LSTMStepsGradient"};

void pl_emit_steps(pl_builder *b, pl_cell_kind kind, bool reverse, pl_edge *in[PL_STEPS_INPUTS],
                   pl_edge *out[PL_STEPS_OUTPUTS]) {
    int count = kind == PL_RNN   ? PL_STEPS_KEPT
                : kind == PL_GRU ? PL_STEPS_LAST_C
                                 : PL_STEPS_OUTPUTS;
    out[PL_STEPS_KEPT] = out[PL_STEPS_LAST_C] = NULL;
    pl_emit_node(b, forward_names[kind], (pl_edges){in, PL_STEPS_INPUTS},
                 PL_ATTRS(pl_string_attr("direction", reverse ? "reverse" : "forward"),
                          pl_int_attr("linear_before_reset", 1)),
                 count, out);
}

/* Checks the inputs that both have, and gives the shape of Y, whose end is that of a state. */
static bool infer_operands(pl_infer *c, pl_dim out_sequence[3]) {
    if (!pl_infer_rank(c, PL_STEPS_X, 3, 3) || !pl_infer_rank(c, PL_STEPS_R, 2, 2)) return false;
    const pl_dim *x = c->in[PL_STEPS_X]->dims;
    pl_dim hidden = c->in[PL_STEPS_R]->dims[1];
    pl_dim width = pl_dim_affine(c->algebra, hidden, c->node->op->variant, 0);
    out_sequence[0] = x[0];
    out_sequence[1] = x[1];
    out_sequence[2] = hidden;
    pl_infer_equal(c, x[2], width, "the widths of the gates");
    pl_infer_shape_is(c, PL_STEPS_R, 2, (pl_dim[]){width, hidden});
    pl_infer_shape_is(c, PL_STEPS_LIVE, 3, (pl_dim[]){x[0], x[1], pl_dim_of(1)});
    pl_infer_shape_is(c, PL_STEPS_H, 2, out_sequence + 1);
    return pl_infer_shape_is(c, PL_STEPS_C, 2, out_sequence + 1);
}

static void infer_steps(pl_infer *c) {
    pl_dim sequence[3];
    if (!infer_operands(c, sequence)) return;
    pl_infer_shape_is(c, PL_STEPS_BIAS, 1, &c->in[PL_STEPS_X]->dims[2]);
    pl_infer_like(c, PL_STEPS_GATES, PL_STEPS_X);
    for (int output = PL_STEPS_Y; output < PL_STEPS_OUTPUTS; output++) {
        int is_state = output == PL_STEPS_LAST_H || output == PL_STEPS_LAST_C;
        pl_infer_set(c, output, 3 - is_state, sequence + is_state);
    }
}

static void infer_gradient(pl_infer *c) {
    pl_dim sequence[3];
    if (!infer_operands(c, sequence)) return;
    for (int input = PL_STEPS_DY; input < PL_STEPS_GRADIENT_INPUTS; input++)
        pl_infer_shape_is(c, input, 3, sequence);
    pl_infer_like(c, PL_STEPS_DX, PL_STEPS_X);
    pl_infer_like(c, PL_STEPS_DH, PL_STEPS_H);
    pl_infer_like(c, PL_STEPS_DC, c->node->op->variant == PL_GRU ? PL_STEPS_X : PL_STEPS_H);
}

static pl_edge *gradient_of(const pl_vjp *c, int output) {
    return c->out[output] ? pl_gradient_or_zeros(c->b, c->out_grad[output], c->out[output]) : NULL;
}

/* A sequence as a row for each step and sample. */
static pl_edge *as_rows(pl_builder *b, pl_edge *sequence) {
    return pl_emit(b, "Flatten", PL_EDGES(sequence), PL_ATTRS(pl_int_attr("axis", 2)));
}

static void vjp_steps(pl_vjp *c) {
    /* Only a gradient of the gradient reaches what was kept. */
    if (c->out_grad[PL_STEPS_GATES] || c->out_grad[PL_STEPS_BEFORE] || c->out_grad[PL_STEPS_KEPT]) {
        pl_vjp_by_expansion(c);
        return;
    }
    pl_builder *b = c->b;
    pl_cell_kind kind = (pl_cell_kind)c->node->op->variant;
    pl_edge *in[PL_STEPS_GRADIENT_INPUTS] = {c->out[PL_STEPS_GATES], c->in[PL_STEPS_R],
                                             c->in[PL_STEPS_LIVE]};
    in[PL_STEPS_H] = gradient_of(c, PL_STEPS_LAST_H);
    in[PL_STEPS_C] = gradient_of(c, PL_STEPS_LAST_C);
    in[PL_STEPS_DY] = gradient_of(c, PL_STEPS_Y);
    in[PL_STEPS_GIVEN_BEFORE] = c->out[PL_STEPS_BEFORE];
    in[PL_STEPS_GIVEN_KEPT] = c->out[PL_STEPS_KEPT];
    pl_edge *out[PL_STEPS_GRADIENTS] = {NULL};
    pl_emit_node(b, gradient_names[kind], (pl_edges){in, PL_COUNT(in)}, pl_attrs_of(c->node),
                 kind == PL_RNN ? PL_STEPS_DC : PL_STEPS_GRADIENTS, out);
    if (c->wanted[PL_STEPS_X]) c->in_grad[PL_STEPS_X] = out[PL_STEPS_DX];
    if (c->wanted[PL_STEPS_H]) c->in_grad[PL_STEPS_H] = out[PL_STEPS_DH];
    if (c->wanted[PL_STEPS_C]) c->in_grad[PL_STEPS_C] = out[PL_STEPS_DC];
    pl_edge *dproduct = as_rows(b, out[kind == PL_GRU ? PL_STEPS_DPRODUCT : PL_STEPS_DX]);
    /* A product is quicker with the narrower operand as the transposed one. */
    if (c->wanted[PL_STEPS_R]) {
        pl_edge *before = pl_swap_last_axes(b, as_rows(b, c->out[PL_STEPS_BEFORE]));
        c->in_grad[PL_STEPS_R] = pl_swap_last_axes(b, pl_matmul(b, before, dproduct));
    }
    if (c->wanted[PL_STEPS_BIAS])
        c->in_grad[PL_STEPS_BIAS] = pl_reduce(b, "ReduceSum", dproduct, PL_INTS(0), false);
}

/* Each gate of each step meets a whole state, either way. */
static pl_dim steps_flops(pl_algebra *algebra, const pl_node *node) {
    pl_dim gates = pl_dim_product(algebra, pl_input(node, PL_STEPS_X)->type.dims, 0, 3);
    pl_dim hidden = pl_input(node, PL_STEPS_R)->type.dims[1];
    return pl_dim_mul(algebra, gates, pl_dim_affine(algebra, hidden, 2, 0));
}

#define STEPS                                                                                      \
    PL_FUSED_DOMAIN, .infer = infer_steps, .run = pl_run_steps, .device = &pl_steps_on_device,     \
                     .expand = pl_expand_steps, .vjp = vjp_steps,                                  \
                     .overwrites = PL_INPUT(PL_STEPS_X), .flops = steps_flops
#define GRADIENT                                                                                   \
    PL_FUSED_DOMAIN, .infer = infer_gradient, .run = pl_run_steps_gradient,                        \
                     .device = &pl_steps_gradient_on_device, .expand = pl_expand_steps_gradient,   \
                     .overwrites = PL_INPUT(PL_STEPS_X), .flops = steps_flops

const pl_op pl_recurrent_steps_ops[] = {
    {"RNNSteps", STEPS, .variant = PL_RNN},
    {"GRUSteps", STEPS, .variant = PL_GRU},
    {"LSTMSteps", STEPS, .variant = PL_LSTM},
    {"RNNStepsGradient", GRADIENT, .variant = PL_RNN},
    {"GRUStepsGradient", GRADIENT, .variant = PL_GRU},
    {"LSTMStepsGradient", GRADIENT, .variant = PL_LSTM},
    {0},
};
