/* The fused activations, products and normalisations that ONNX Runtime's optimisers write. */
#include "ops/attention/heads.h"
#include "ops/contrib/contrib.h"

#include <string.h>

/* Activations */

enum { EXACT, BY_TANH };

static void expand_gelu(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *x = pl_add_optional(b, pl_input(node, 0), pl_input(node, 1));
    out[0] = pl_emit(
        b, "Gelu", PL_VALUES(x),
        PL_ATTRS(pl_string_attr("approximate", node->op->variant == BY_TANH ? "tanh" : "none")));
}

static void expand_quick_gelu(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *x = pl_input(node, 0);
    out[0] =
        pl_mul(b, x, pl_emit1(b, "Sigmoid", pl_scale(b, x, pl_attr_float(node, "alpha", 1.702f))));
}

static void expand_bias_add(pl_builder *b, const pl_node *node, pl_value **out) {
    out[0] = pl_add(b, pl_add(b, pl_input(node, 0), pl_input(node, 1)), pl_input(node, 2));
}

/* Applies the activation that the node names, whose parameters come in the order of its own. */
static pl_value *activate(pl_builder *b, const pl_node *node, pl_value *x, const pl_attr *first,
                          const pl_attr *second) {
    static const char *const known[][3] = {{"Relu"},
                                           {"Tanh"},
                                           {"Sigmoid"},
                                           {"Softplus"},
                                           {"Softsign"},
                                           {"HardSwish"},
                                           {"LeakyRelu", "alpha"},
                                           {"Elu", "alpha"},
                                           {"ThresholdedRelu", "alpha"},
                                           {"HardSigmoid", "alpha", "beta"},
                                           {"Selu", "alpha", "gamma"}};
    const char *name = pl_attr_string(node, "activation", "");
    if (!*name) return x;
    if (strcmp(name, "Clip") == 0 && first && second)
        return pl_emit3(b, "Clip", x, pl_scalar_like(b, x, first->f),
                        pl_scalar_like(b, x, second->f));
    for (int i = 0; i < PL_COUNT(known); i++) {
        if (strcmp(name, known[i][0]) != 0) continue;
        pl_attr none = {.kind = PL_ATTR_NONE};
        return pl_emit(
            b, name, PL_VALUES(x),
            PL_ATTRS(first && known[i][1] ? pl_float_attr(known[i][1], first->f) : none,
                     second && known[i][2] ? pl_float_attr(known[i][2], second->f) : none));
    }
    return pl_emit_fail(b, PLAIT_UNSUPPORTED, "the activation '%s' is not supported", name);
}

/* Products */

static const char *const activation_attrs[] = {"activation",        "activation_alpha",
                                               "activation_beta",   "activation_gamma",
                                               "activation_params", NULL};

static void expand_fused_conv(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_emit_without(b, "Conv", PL_VALUES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)),
                    node, activation_attrs, 1, out);
    pl_floats given = pl_attr_floats(node, "activation_params");
    pl_attr first = {.f = given.count > 0 ? given.items[0] : 0},
            second = {.f = given.count > 1 ? given.items[1] : 0};
    out[0] = activate(b, node, pl_add_optional(b, out[0], pl_input(node, 3)),
                      given.count > 0 ? &first : NULL, given.count > 1 ? &second : NULL);
}

static void expand_fused_gemm(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_emit_without(b, "Gemm", PL_VALUES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)),
                    node, activation_attrs, 1, out);
    const pl_attr *second = pl_attr_find(node, "activation_beta");
    out[0] = activate(b, node, out[0], pl_attr_find(node, "activation_alpha"),
                      second ? second : pl_attr_find(node, "activation_gamma"));
}

/* With `batch`, the first axis holds the rows, and the stack lies between it and the last. */
static pl_value *arrange(pl_builder *b, const pl_node *node, int input, const char *batch,
                         const char *transpose) {
    pl_value *x = pl_input(node, input);
    int rank = pl_rank_of(b, x);
    if (rank > 2 && pl_attr_int(node, batch, 0)) {
        int64_t order[PLAIT_MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            order[axis] = axis == rank - 1 ? axis : (axis + 1) % (rank - 1);
        x = pl_transpose(b, x, (pl_ints){order, rank});
    }
    return rank > 1 && pl_attr_int(node, transpose, 0) ? pl_swap_last_axes(b, x) : x;
}

static void expand_fused_matmul(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *x = arrange(b, node, 0, "transBatchA", "transA");
    out[0] = pl_scale(b, pl_matmul(b, x, arrange(b, node, 1, "transBatchB", "transB")),
                      pl_attr_float(node, "alpha", 1));
}

/* Normalisations */

enum { CENTRED, SIMPLIFIED };

/* One over the root of the mean square of the axes from `first` on. */
static pl_value *inverse_root_mean_square(pl_builder *b, pl_value *x, int64_t first,
                                          float epsilon) {
    int64_t axes[PLAIT_MAX_RANK], count = 0, rank = pl_rank_of(b, x);
    for (int64_t axis = pl_max(first < 0 ? first + rank : first, 0); axis < rank; axis++)
        axes[count++] = axis;
    x = pl_cast(b, x, PLAIT_FLOAT32);
    pl_value *mean = pl_reduce(b, "ReduceMean", pl_mul(b, x, x), (pl_ints){axes, count}, true);
    return pl_emit1(b, "Reciprocal", pl_emit1(b, "Sqrt", pl_shift(b, mean, epsilon)));
}

static void expand_simplified_norm(pl_builder *b, const pl_node *node, pl_value **out) {
    out[0] = pl_emit(b, "RMSNormalization", PL_VALUES(pl_input(node, 0), pl_input(node, 1)),
                     pl_attrs_of(node));
    if (pl_output(node, 1))
        out[1] = inverse_root_mean_square(b, pl_input(node, 0), pl_attr_int(node, "axis", -1),
                                          pl_attr_float(node, "epsilon", 1e-5f));
}

static void expand_skip_norm(pl_builder *b, const pl_node *node, pl_value **out) {
    bool is_centred = node->op->variant == CENTRED;
    float epsilon = pl_attr_float(node, "epsilon", 1e-12f);
    pl_value *sum = pl_add_optional(b, pl_input(node, 0), pl_input(node, is_centred ? 4 : 3));
    sum = out[3] = pl_add(b, sum, pl_input(node, 1));
    int outputs = is_centred && (pl_output(node, 1) || pl_output(node, 2)) ? 3 : 1;
    pl_emit_node(b, is_centred ? "LayerNormalization" : "RMSNormalization",
                 PL_VALUES(sum, pl_input(node, 2), is_centred ? pl_input(node, 3) : NULL),
                 PL_ATTRS(pl_float_attr("epsilon", epsilon)), outputs, out);
    if (is_centred || !(pl_output(node, 1) || pl_output(node, 2))) return;
    out[2] = inverse_root_mean_square(b, sum, -1, epsilon);
    out[1] = pl_full_like(b, out[2], 0);
}

static void expand_embed_norm(pl_builder *b, const pl_node *node, pl_value **out) {
    enum { IDS, SEGMENTS, WORD_TABLE, POSITION_TABLE, SEGMENT_TABLE, SCALE, BIAS, MASK, POSITIONS };
    pl_value *ids = pl_input(node, IDS), *positions = pl_input(node, POSITIONS),
             *mask = pl_input(node, MASK);
    pl_expect_rank(b, node, IDS, 2, 2);
    if (!positions) positions = pl_iota(b, pl_length_of(b, ids, 1));
    pl_value *sum = pl_emit2(b, "Gather", pl_input(node, WORD_TABLE), ids);
    sum = pl_add(b, sum, pl_emit2(b, "Gather", pl_input(node, POSITION_TABLE), positions));
    if (pl_input(node, SEGMENTS) && pl_input(node, SEGMENT_TABLE))
        sum = pl_add(
            b, sum, pl_emit2(b, "Gather", pl_input(node, SEGMENT_TABLE), pl_input(node, SEGMENTS)));
    out[2] = sum;
    out[0] = pl_emit(b, "LayerNormalization",
                     PL_VALUES(sum, pl_input(node, SCALE), pl_input(node, BIAS)),
                     PL_ATTRS(pl_float_attr("epsilon", pl_attr_float(node, "epsilon", 1e-12f))));
    if (!pl_output(node, 1)) return;
    pl_value *kept =
        mask ? pl_cast(b, pl_emit2(b, "Equal", mask, pl_scalar_like(b, mask, 1)), PLAIT_INT32)
             : pl_full_like(b, ids, 0);
    out[1] = pl_reduce(b, "ReduceSum", kept, PL_INTS(1), false);
}

const pl_op pl_contrib_fused_ops[] = {
    {"Gelu", PL_MICROSOFT_DOMAIN, .expand = expand_gelu},
    {"BiasGelu", PL_MICROSOFT_DOMAIN, .expand = expand_gelu},
    {"FastGelu", PL_MICROSOFT_DOMAIN, .expand = expand_gelu, .variant = BY_TANH},
    {"QuickGelu", PL_MICROSOFT_DOMAIN, .expand = expand_quick_gelu},
    {"BiasAdd", PL_MICROSOFT_DOMAIN, .expand = expand_bias_add},
    {"Trilu", PL_MICROSOFT_DOMAIN, .expand = pl_expand_to_standard},
    {"FusedConv", PL_MICROSOFT_DOMAIN, .expand = expand_fused_conv},
    {"FusedGemm", PL_MICROSOFT_DOMAIN, .expand = expand_fused_gemm},
    {"FusedMatMul", PL_MICROSOFT_DOMAIN, .expand = expand_fused_matmul},
    {"TransposeMatMul", PL_MICROSOFT_DOMAIN, .expand = expand_fused_matmul},
    {"SimplifiedLayerNormalization", .expand = expand_simplified_norm},
    {"SkipLayerNormalization", PL_MICROSOFT_DOMAIN, .expand = expand_skip_norm},
    {"SkipSimplifiedLayerNormalization", PL_MICROSOFT_DOMAIN, .expand = expand_skip_norm,
     .variant = SIMPLIFIED},
    {"EmbedLayerNormalization", PL_MICROSOFT_DOMAIN, .expand = expand_embed_norm},
    {0},
};
