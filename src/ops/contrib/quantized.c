/* ONNX Runtime's operators on quantised tensors: each dequantises, computes and quantises. */
#include "base/memory.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/quant/operands.h"
#include "ops/recurrent/recurrent.h"

#include <string.h>

/* The inputs from `first` on are a tensor, its scale and its zero point. */
static pl_edge *dequantize(pl_builder *b, const pl_node *node, int first) {
    return pl_emit3(b, "DequantizeLinear", pl_input(node, first), pl_input(node, first + 1),
                    pl_input(node, first + 2));
}

/* The inputs from `first` on are a scale and a zero point; without one, the type is `like`'s. */
static pl_edge *quantize(pl_builder *b, const pl_node *node, pl_edge *x, int first, int like) {
    pl_edge *zero = pl_input(node, first + 1);
    if (!zero && pl_input(node, like)) zero = pl_scalar_like(b, pl_input(node, like), 0);
    return pl_emit3(b, "QuantizeLinear", x, pl_input(node, first), zero);
}

/* The standard operator that is meant. */
static const char *float_op(const pl_node *node) {
    return node->op_type + strlen("QLinear");
}

static void expand_binary(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = dequantize(b, node, 0);
    out[0] = quantize(b, node, pl_emit2(b, float_op(node), x, dequantize(b, node, 3)), 6, 0);
}

static void expand_where(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = dequantize(b, node, 1);
    out[0] = quantize(b, node, pl_where(b, pl_input(node, 0), x, dequantize(b, node, 4)), 7, 1);
}

/* Moves axis 1 to the end, or back. */
static pl_edge *move_channels(pl_builder *b, pl_edge *x, bool to_end) {
    return pl_swap_axis_runs(b, x, 1, to_end ? 2 : -1, INT64_MAX);
}

static void expand_unary(pl_builder *b, const pl_node *node, pl_edge **out) {
    bool channels_last = pl_attr_int(node, "channels_last", 0) != 0;
    pl_edge *x = dequantize(b, node, 0), *y;
    if (channels_last) x = move_channels(b, x, false);
    pl_emit_without(b, float_op(node), PL_EDGES(x), node,
                    (const char *const[]){"channels_last", NULL}, 1, &y);
    out[0] = quantize(b, node, channels_last ? move_channels(b, y, true) : y, 3, 0);
}

static void expand_softmax(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_attr axis = pl_int_attr("axis", pl_attr_int(node, "axis", -1));
    pl_edge *x = dequantize(b, node, 0), *y;
    if (pl_attr_int(node, "opset", 13) >= 13)
        y = pl_emit(b, "Softmax", PL_EDGES(x), PL_ATTRS(axis));
    else
        y = pl_reshape_like(
            b, pl_emit1(b, "Softmax", pl_emit(b, "Flatten", PL_EDGES(x), PL_ATTRS(axis))), x);
    out[0] = quantize(b, node, y, 3, 0);
}

static void expand_concat(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edges parts = {pl_alloc(b->env, (size_t)node->input_count, sizeof(pl_edge *)), 0};
    if (node->input_count % 3 != 2)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "each part needs a scale and a zero point");
    for (int first = 2; parts.items && first < node->input_count; first += 3)
        parts.items[parts.count++] = dequantize(b, node, first);
    out[0] = quantize(b, node, pl_concat(b, parts, pl_attr_int(node, "axis", 0)), 0, 2);
    pl_free(parts.items);
}

static void expand_conv(pl_builder *b, const pl_node *node, pl_edge **out) {
    bool channels_last = pl_attr_int(node, "channels_last", 0) != 0;
    pl_edge *in[9];
    for (int i = 0; i < PL_COUNT(in); i++)
        in[i] = i == 0 && channels_last ? move_channels(b, pl_input(node, 0), false)
                                        : pl_input(node, i);
    pl_emit_without(b, "QLinearConv", (pl_edges){in, PL_COUNT(in)}, node,
                    (const char *const[]){"channels_last", NULL}, 1, out);
    if (channels_last) out[0] = move_channels(b, out[0], true);
}

/* Operators that quantise their float input as they go */

static void expand_dynamic_matmul(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x[3];
    pl_emit_node(b, "DynamicQuantizeLinear", PL_EDGES(pl_input(node, 0)), PL_NO_ATTRS, 3, x);
    out[0] = pl_emit(b, PL_MICROSOFT_DOMAIN ":MatMulIntegerToFloat",
                     PL_EDGES(x[0], pl_input(node, 1), x[1], pl_input(node, 2), x[2],
                              pl_input(node, 3), pl_input(node, 4)),
                     PL_NO_ATTRS);
}

/* [directions, inputs, gates], with parameters for each direction or gate, as LSTM takes it. */
static pl_edge *lstm_weights(pl_builder *b, const pl_node *node, int codes, int scale) {
    pl_edge *scales = pl_reshape_to(b, pl_input(node, scale), PL_INTS(0, 1, -1));
    pl_edge *zeros =
        pl_cast_like(b, pl_reshape_to(b, pl_input(node, scale + 1), PL_INTS(0, 1, -1)), scales);
    return pl_swap_last_axes(
        b, pl_mul(b, pl_sub(b, pl_cast_like(b, pl_input(node, codes), scales), zeros), scales));
}

/* The states are not quantised at each step, so this is nearer to the float model than the name
 * asks. */
static void expand_dynamic_lstm(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (!pl_settle_ranks(b, node, PL_RANKS({3, 3}, {3, 3}, {3, 3}), out)) return;
    pl_edge *in[8] = {pl_input(node, 0), lstm_weights(b, node, 1, 8)};
    in[2] = lstm_weights(b, node, 2, 10);
    for (int i = 3; i < PL_COUNT(in); i++)
        in[i] = pl_input(node, i);
    pl_emit_node(b, "LSTM", (pl_edges){in, PL_COUNT(in)}, pl_attrs_of(node), 3, out);
}

/* After the result's scale and zero point, each tensor comes with its own. */
static int track_concat(const pl_site *s) {
    int64_t joined = pl_attr_int(s->node, "axis", 0);
    if (!s->is_output && s->index % 3 != 2) return PL_AXIS_LOST;
    return s->axis == joined || s->axis - s->rank == joined ? PL_AXIS_LOST : s->axis;
}

const pl_op pl_contrib_quantized_ops[] = {
    {"QuantizeLinear", PL_MICROSOFT_DOMAIN, .expand = pl_expand_to_standard,
     .no_gradient = PL_ROUNDS, .axes = &pl_axes_quantized},
    {"DequantizeLinear", PL_MICROSOFT_DOMAIN, .expand = pl_expand_to_standard,
     .axes = &pl_axes_quantized},
    {"QLinearAdd", PL_MICROSOFT_DOMAIN, .expand = expand_binary,
     .axes = PL_AXES(pl_track_from_right, PL_INPUT(0) | PL_INPUT(3), PL_ALL_INPUTS)},
    {"QLinearMul", PL_MICROSOFT_DOMAIN, .expand = expand_binary,
     .axes = PL_AXES(pl_track_from_right, PL_INPUT(0) | PL_INPUT(3), PL_ALL_INPUTS)},
    {"QLinearWhere", PL_MICROSOFT_DOMAIN, .expand = expand_where,
     .axes = PL_AXES(pl_track_from_right, PL_INPUT(0) | PL_INPUT(1) | PL_INPUT(4), PL_ALL_INPUTS)},
    {"QLinearSigmoid", PL_MICROSOFT_DOMAIN, .expand = expand_unary, .axes = &pl_axes_kept},
    {"QLinearLeakyRelu", PL_MICROSOFT_DOMAIN, .expand = expand_unary, .axes = &pl_axes_kept},
    {"QLinearAveragePool", PL_MICROSOFT_DOMAIN, .expand = expand_unary,
     .axes = &pl_axes_batch_first},
    {"QLinearGlobalAveragePool", PL_MICROSOFT_DOMAIN, .expand = expand_unary,
     .axes = &pl_axes_batch_first},
    {"QLinearSoftmax", PL_MICROSOFT_DOMAIN, .expand = expand_softmax,
     .axes = PL_AXES(pl_track_from_axis, PL_INPUT(0))},
    {"QLinearConcat", PL_MICROSOFT_DOMAIN, .expand = expand_concat,
     .axes = PL_AXES(track_concat, PL_ALL_INPUTS)},
    {"QLinearConv", PL_MICROSOFT_DOMAIN, .expand = expand_conv, .no_gradient = PL_ROUNDS,
     .axes = &pl_axes_batch_first},
    {"DynamicQuantizeMatMul", PL_MICROSOFT_DOMAIN, .expand = expand_dynamic_matmul,
     .axes = &pl_axes_per_row},
    {"DynamicQuantizeLSTM", PL_MICROSOFT_DOMAIN, .expand = expand_dynamic_lstm,
     .axes = &pl_recurrent_axes},
    {0},
};
