/* The gates that ONNX Runtime puts around linear attention and shared experts. */
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

/* Refuses the node unless an input has the shape of input 0, where both ranks are known. */
static void expect_like_first(pl_builder *b, const pl_node *node, int input) {
    const pl_type *first = &pl_input(node, 0)->type;
    if (pl_input(node, input) && first->rank >= 0 && pl_input(node, input)->type.rank >= 0)
        pl_expect_shape(b, node, input, first->rank, first->dims);
}

/* The last axis is several heads, each as long as the scale, and each is normalised alone. */
static void expand_gated_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    enum { X, SCALE, GATE };
    enum { SILU, SWISH, SIGMOID };
    static const char *const names[] = {"silu", "swish", "sigmoid", NULL};
    int activation = pl_attr_choice(node, "activation", names);
    if (activation < 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "activation must be silu, swish or sigmoid");
    if (!pl_settle_ranks(b, node, PL_RANKS([SCALE] = {1, 1}), out)) return;
    expect_like_first(b, node, GATE);
    pl_edge *x = pl_input(node, X), *scale = pl_widen(b, pl_input(node, SCALE));
    pl_edge *size = pl_shape_of(b, scale), *heads = pl_div(b, pl_size_of(b, x, -1), size);
    pl_edge *by_head = pl_reshape(b, pl_widen(b, x),
                                  pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, -1), heads, size), 0));
    pl_edge *y = pl_emit(b, "RMSNormalization", PL_EDGES(by_head, scale),
                         PL_ATTRS(pl_float_attr("epsilon", pl_attr_float(node, "epsilon", 1e-5f))));
    pl_edge *gate = pl_widen(b, pl_input(node, GATE)), *opening = pl_emit1(b, "Sigmoid", gate);
    if (activation != SIGMOID) opening = pl_mul(b, gate, opening);
    out[0] = pl_cast_like(b, pl_mul(b, pl_reshape_like(b, y, x), opening), x);
}

static void expand_gated_add(pl_builder *b, const pl_node *node, pl_edge **out) {
    enum { X, Y, GATE, GATE_WEIGHT };
    expect_like_first(b, node, Y);
    pl_edge *x = pl_input(node, X), *gate = pl_input(node, GATE);
    if (pl_input(node, GATE_WEIGHT))
        gate = pl_emit1(b, "Sigmoid", pl_matmul(b, gate, pl_input(node, GATE_WEIGHT)));
    pl_edges by_row = PL_EDGES(pl_sizes_of(b, x, 0, -1), pl_emit_ints(b, PL_INTS(1)));
    gate = pl_reshape(b, gate, pl_concat(b, by_row, 0));
    out[0] = pl_add(b, x, pl_mul(b, pl_input(node, Y), gate));
}

enum { RAW_DECAY, DECAY_BIAS, DECAY_SCALE, RAW_RATE };

static void expand_attention_gate(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *raw = pl_input(node, RAW_DECAY), *rate = pl_input(node, RAW_RATE);
    if (pl_output(node, 1) && !rate)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "the output beta needs the input b");
    expect_like_first(b, node, RAW_RATE);
    pl_edge *heads = pl_size_of(b, raw, -1);
    pl_edge *bias = pl_reshape(b, pl_input(node, DECAY_BIAS), heads);
    pl_edge *step = pl_emit1(b, "Softplus", pl_add(b, pl_widen(b, raw), bias));
    out[0] =
        pl_cast_like(b, pl_mul(b, step, pl_reshape(b, pl_input(node, DECAY_SCALE), heads)), raw);
    if (rate) out[1] = pl_emit1(b, "Sigmoid", rate);
}

const pl_op pl_contrib_gates_ops[] = {
    {"GatedRMSNorm", PL_MICROSOFT_DOMAIN, .expand = expand_gated_norm,
     .axes = PL_AXES(pl_track_per_row, PL_INPUT(0) | PL_INPUT(2))},
    {"GatedAdd", PL_MICROSOFT_DOMAIN, .expand = expand_gated_add,
     .axes = PL_AXES(pl_track_per_row, PL_INPUT(0) | PL_INPUT(1) | PL_INPUT(2))},
    {"LinearAttentionGate", PL_MICROSOFT_DOMAIN, .expand = expand_attention_gate,
     .axes = PL_AXES(pl_track_from_right, PL_ALL_INPUTS)},
    {0},
};
