/* The fused activations, products and normalisations that ONNX Runtime's optimisers write. */
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

#include <string.h>

/* Activations */

enum { EXACT, BY_TANH };

static void expand_gelu(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_add_optional(b, pl_input(node, 0), pl_input(node, 1));
    out[0] = pl_emit(
        b, "Gelu", PL_EDGES(x),
        PL_ATTRS(pl_string_attr("approximate", node->op->variant == BY_TANH ? "tanh" : "none")));
}

static void expand_quick_gelu(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    out[0] =
        pl_mul(b, x, pl_emit1(b, "Sigmoid", pl_scale(b, x, pl_attr_float(node, "alpha", 1.702f))));
}

static void expand_bias_add(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_add(b, pl_add(b, pl_input(node, 0), pl_input(node, 1)), pl_input(node, 2));
}

typedef struct activation {
    const char *name;
    const char *parameters[2]; /* Its attributes, in the order that a list gives them. */
} activation;

static const activation activations[] = {
    {"Relu"},
    {"Tanh"},
    {"Sigmoid"},
    {"Softplus"},
    {"Softsign"},
    {"HardSwish"},
    {"LeakyRelu", {"alpha"}},
    {"Elu", {"alpha"}},
    {"Celu", {"alpha"}},
    {"ThresholdedRelu", {"alpha"}},
    {"HardSigmoid", {"alpha", "beta"}},
    {"ScaledTanh", {"alpha", "beta"}},
    {"ParametricSoftplus", {"alpha", "beta"}},
    {"Selu", {"alpha", "gamma"}},
};

/* Applies the activation that the node names. Parameters that are NULL take their defaults. */
static pl_edge *activate(pl_builder *b, const pl_node *node, pl_edge *x, const pl_attr *first,
                         const pl_attr *second) {
    const char *name = pl_attr_string(node, "activation", "");
    if (!*name) return x;
    if (strcmp(name, "Clip") == 0 && first && second)
        return pl_emit3(b, "Clip", x, pl_scalar_like(b, x, first->f),
                        pl_scalar_like(b, x, second->f));
    for (int i = 0; i < PL_COUNT(activations); i++) {
        if (strcmp(name, activations[i].name) != 0) continue;
        const char *const *takes = activations[i].parameters;
        pl_attr none = {.kind = PL_ATTR_NONE};
        return pl_emit(b, name, PL_EDGES(x),
                       PL_ATTRS(first && takes[0] ? pl_float_attr(takes[0], first->f) : none,
                                second && takes[1] ? pl_float_attr(takes[1], second->f) : none));
    }
    return pl_emit_fail(b, PLAIT_UNSUPPORTED, "the activation '%s' is not supported", name);
}

/* Products */

static const char *const activation_attrs[] = {"activation",        "activation_alpha",
                                               "activation_beta",   "activation_gamma",
                                               "activation_params", NULL};

static void expand_fused_conv(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_emit_without(b, "Conv", PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)),
                    node, activation_attrs, 1, out);
    pl_floats given = pl_attr_floats(node, "activation_params");
    pl_attr first = {.f = given.count > 0 ? given.items[0] : 0},
            second = {.f = given.count > 1 ? given.items[1] : 0};
    out[0] = activate(b, node, pl_add_optional(b, out[0], pl_input(node, 3)),
                      given.count > 0 ? &first : NULL, given.count > 1 ? &second : NULL);
}

static void expand_fused_gemm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_emit_without(b, "Gemm", PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)),
                    node, activation_attrs, 1, out);
    bool takes_gamma = strcmp(pl_attr_string(node, "activation", ""), "Selu") == 0;
    out[0] = activate(b, node, out[0], pl_attr_find(node, "activation_alpha"),
                      pl_attr_find(node, takes_gamma ? "activation_gamma" : "activation_beta"));
}

/* With `batch`, the first axis holds the rows, and the stack lies between it and the last. */
static pl_edge *arrange(pl_builder *b, const pl_node *node, int input, const char *batch,
                        const char *transpose) {
    pl_edge *x = pl_input(node, input);
    if (pl_attr_int(node, batch, 0)) x = pl_swap_axis_runs(b, x, 0, 1, -1);
    return pl_attr_int(node, transpose, 0) ? pl_swap_axis_runs(b, x, -2, -1, INT64_MAX) : x;
}

static void expand_fused_matmul(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = arrange(b, node, 0, "transBatchA", "transA");
    out[0] = pl_scale(b, pl_matmul(b, x, arrange(b, node, 1, "transBatchB", "transB")),
                      pl_attr_float(node, "alpha", 1));
}

/* Normalisations */

enum { CENTRED, SIMPLIFIED };

/* One over the root of the mean square of the axes from `first` on. */
static pl_edge *inverse_root_mean_square(pl_builder *b, pl_edge *x, int64_t first, float epsilon) {
    pl_edge *end = first < 0 ? pl_emit_int(b, 0) : pl_emit1(b, "Size", pl_shape_of(b, x));
    pl_edge *axes = pl_emit3(b, "Range", pl_emit_int(b, first), end, pl_emit_int(b, 1));
    x = pl_cast(b, x, PLAIT_FLOAT32);
    pl_edge *mean = pl_emit2(b, "ReduceMean", pl_mul(b, x, x), axes);
    return pl_emit1(b, "Reciprocal", pl_emit1(b, "Sqrt", pl_shift(b, mean, epsilon)));
}

static void expand_simplified_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_emit(b, "RMSNormalization", PL_EDGES(pl_input(node, 0), pl_input(node, 1)),
                     pl_attrs_of(node));
    if (pl_output(node, 1))
        out[1] = inverse_root_mean_square(b, pl_input(node, 0), pl_attr_int(node, "axis", -1),
                                          pl_attr_float(node, "epsilon", 1e-5f));
}

static void expand_skip_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    bool is_centred = node->op->variant == CENTRED;
    float epsilon = pl_attr_float(node, "epsilon", 1e-12f);
    pl_edge *sum = pl_add_optional(b, pl_input(node, 0), pl_input(node, is_centred ? 4 : 3));
    sum = out[3] = pl_add(b, sum, pl_input(node, 1));
    int outputs = is_centred && (pl_output(node, 1) || pl_output(node, 2)) ? 3 : 1;
    pl_emit_node(b, is_centred ? "LayerNormalization" : "RMSNormalization",
                 PL_EDGES(sum, pl_input(node, 2), is_centred ? pl_input(node, 3) : NULL),
                 PL_ATTRS(pl_float_attr("epsilon", epsilon)), outputs, out);
    if (is_centred || !(pl_output(node, 1) || pl_output(node, 2))) return;
    out[2] = inverse_root_mean_square(b, sum, -1, epsilon);
    out[1] = pl_full_like(b, out[2], 0);
}

/* Embeddings */

enum { FLOAT_TABLES, QUANTIZED_TABLES };
enum { IDS, SEGMENTS, WORD_TABLE, POSITION_TABLE, SEGMENT_TABLE, SCALE, BIAS, MASK, POSITIONS };

/* In place of positions, quantised tables have a scale each, and then a zero point each. */
enum { FIRST_SCALE = POSITIONS, FIRST_ZERO = FIRST_SCALE + MASK - WORD_TABLE };

/* The floats in some rows of a table, or in all of it if `rows` is NULL. */
static pl_edge *look_up(pl_builder *b, const pl_node *node, int table, pl_edge *rows) {
    pl_edge *x = rows ? pl_emit2(b, "Gather", pl_input(node, table), rows) : pl_input(node, table);
    if (node->op->variant == FLOAT_TABLES) return x;
    return pl_emit3(b, "DequantizeLinear", x, pl_input(node, FIRST_SCALE + table - WORD_TABLE),
                    pl_input(node, FIRST_ZERO + table - WORD_TABLE));
}

static void expand_embed_norm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *ids = pl_input(node, IDS), *segments = pl_input(node, SEGMENTS),
            *mask = pl_input(node, MASK);
    if (!segments != !pl_input(node, SEGMENT_TABLE))
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "segment_ids and segment_embedding must be given together");
    if (!pl_settle_ranks(b, node, PL_RANKS({2, 2}, {2, 2}, {2, 2}, {2, 2}, {2, 2}, [MASK] = {2, 2}),
                         out))
        return;
    pl_edge *positions = node->op->variant == FLOAT_TABLES ? pl_input(node, POSITIONS) : NULL;
    if (!positions) positions = pl_iota(b, pl_length_of(b, ids, 1));
    pl_edge *sum = look_up(b, node, WORD_TABLE, ids);
    sum = pl_add(b, sum, look_up(b, node, POSITION_TABLE, positions));
    if (segments) sum = pl_add(b, sum, look_up(b, node, SEGMENT_TABLE, segments));
    out[2] = sum;
    pl_edge *scale = look_up(b, node, SCALE, NULL), *bias = look_up(b, node, BIAS, NULL);
    out[0] = pl_emit(b, "LayerNormalization", PL_EDGES(sum, scale, bias),
                     PL_ATTRS(pl_float_attr("epsilon", pl_attr_float(node, "epsilon", 1e-12f))));
    if (!pl_output(node, 1)) return;
    pl_edge *kept =
        mask ? pl_cast(b, pl_emit2(b, "Equal", mask, pl_scalar_like(b, mask, 1)), PLAIT_INT32)
             : pl_full_like(b, ids, 0);
    out[1] = pl_reduce(b, "ReduceSum", kept, PL_INTS(1), false);
}

static int track_fused_matmul(const pl_site *s) {
    if (pl_attr_int(s->node, "transBatchA", 0) || pl_attr_int(s->node, "transBatchB", 0))
        return PL_AXIS_LOST;
    pl_site plain = *s;
    bool transposed = !s->is_output && pl_attr_int(s->node, s->index ? "transB" : "transA", 0);
    if (transposed && s->rank >= 2 && s->axis >= s->rank - 2)
        plain.axis = 2 * s->rank - 3 - s->axis;
    return pl_track_matmul(&plain);
}

const pl_op pl_contrib_fused_ops[] = {
    {"Gelu", PL_MICROSOFT_DOMAIN, .expand = expand_gelu, .axes = &pl_axes_kept},
    {"BiasGelu", PL_MICROSOFT_DOMAIN, .expand = expand_gelu, .axes = &pl_axes_broadcast},
    {"FastGelu", PL_MICROSOFT_DOMAIN, .expand = expand_gelu, .variant = BY_TANH,
     .axes = &pl_axes_broadcast},
    {"QuickGelu", PL_MICROSOFT_DOMAIN, .expand = expand_quick_gelu, .axes = &pl_axes_kept},
    {"BiasAdd", PL_MICROSOFT_DOMAIN, .expand = expand_bias_add, .axes = &pl_axes_broadcast},
    {"Trilu", PL_MICROSOFT_DOMAIN, .expand = pl_expand_to_standard, .axes = &pl_axes_per_matrix},
    {"FusedConv", PL_MICROSOFT_DOMAIN, .expand = expand_fused_conv,
     .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(3))},
    {"FusedGemm", PL_MICROSOFT_DOMAIN, .expand = expand_fused_gemm,
     .axes = PL_AXES(pl_track_gemm, PL_ALL_INPUTS, PL_INPUT(2))},
    {"FusedMatMul", PL_MICROSOFT_DOMAIN, .expand = expand_fused_matmul,
     .axes = PL_AXES(track_fused_matmul, PL_ALL_INPUTS, PL_ALL_INPUTS)},
    {"TransposeMatMul", PL_MICROSOFT_DOMAIN, .expand = expand_fused_matmul,
     .axes = PL_AXES(track_fused_matmul, PL_ALL_INPUTS, PL_ALL_INPUTS)},
    {"SimplifiedLayerNormalization", .expand = expand_simplified_norm, .axes = &pl_axes_from_axis},
    {"SkipLayerNormalization", PL_MICROSOFT_DOMAIN, .expand = expand_skip_norm,
     .axes = PL_AXES(pl_track_per_row, PL_INPUT(0) | PL_INPUT(1), PL_INPUT(1))},
    {"SkipSimplifiedLayerNormalization", PL_MICROSOFT_DOMAIN, .expand = expand_skip_norm,
     .variant = SIMPLIFIED,
     .axes = PL_AXES(pl_track_per_row, PL_INPUT(0) | PL_INPUT(1), PL_INPUT(1))},
    {"EmbedLayerNormalization", PL_MICROSOFT_DOMAIN, .expand = expand_embed_norm,
     .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(1) | PL_INPUT(7) | PL_INPUT(8), PL_INPUT(8))},
    {"QEmbedLayerNormalization", PL_MICROSOFT_DOMAIN, .expand = expand_embed_norm,
     .variant = QUANTIZED_TABLES, .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(1) | PL_INPUT(7))},
    {0},
};
