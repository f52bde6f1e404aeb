/* ONNX Runtime's mixtures of experts, MoE and QMoE. Routing and activations are standard operators,
 * and each projection is an ExpertMatMul, which computes only the chosen experts. */
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

#include <math.h>
#include <string.h>

enum { TOKENS, SCORES };
enum { MIXING_WEIGHTS = 14, FIRST_FLOAT_SCALE, QMOE_INPUTS = 21 }; /* Of QMoE. */
enum { FLOATS, QUANTIZED };                                        /* The variants. */
enum { FC1, FC2, FC3, PROJECTIONS };
enum { MOST_SIZE = 1 << 28, NONE = PL_READABLE_INPUTS - 1 };

/* Which inputs a projection has. */
typedef struct projection {
    int weights, bias, scales, zeros;
} projection;

static const projection projections[][PROJECTIONS] = {
    [FLOATS] = {{2, 3, NONE, NONE}, {4, 5, NONE, NONE}, {6, 7, NONE, NONE}},
    [QUANTIZED] = {{2, 4, 3, 11}, {5, 7, 6, 12}, {8, 10, 9, 13}},
};

enum { RELU, GELU, SILU, IDENTITY, SQUARED_RELU, SWIGLU, GEGLU };
enum { APART, INTERLEAVED, CONCATENATED }; /* How the gates and the values lie in FC1. */

typedef struct mixture {
    const pl_node *node;
    const projection *inputs;
    int activation;
    int64_t fusion;
    int64_t experts, chosen, hidden, inner;
    int64_t bits[PROJECTIONS]; /* Of a code; for floats 8, so that an element is one weight. */
} mixture;

/* Reading the node */

static void read_activation(pl_builder *b, mixture *m) {
    static const char *const names[] = {"relu",  "gelu",   "silu",  "identity",
                                        "relu2", "swiglu", "geglu", NULL};
    m->activation = pl_attr_choice(m->node, "activation_type", names);
    m->fusion = m->activation >= SWIGLU ? pl_attr_int(m->node, "swiglu_fusion", APART) : APART;
    bool has_third = pl_input(m->node, m->inputs[FC3].weights);
    if (m->activation < 0)
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "the activation_type '%s' is not supported",
                     pl_attr_string(m->node, "activation_type", ""));
    if (m->fusion < APART || m->fusion > CONCATENATED)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "swiglu_fusion must be 0, 1 or 2");
    if (m->activation >= SWIGLU && has_third != (m->fusion == APART))
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "a gated activation needs either fc3's weights or a swiglu_fusion of 1 or 2");
}

static void read_formats(pl_builder *b, mixture *m) {
    static const char *const overrides[] = {"fc1_expert_weight_bits", "fc2_expert_weight_bits",
                                            "fc3_expert_weight_bits"};
    const pl_node *node = m->node;
    pl_refuse_feature(b, strcmp(pl_attr_string(node, "quant_type", "int"), "int") != 0,
                      "a quant_type other than 'int'");
    pl_refuse_feature(b, pl_attr_int(node, "weights_prepacked", -1) > 0, "weights_prepacked");
    for (int i = FIRST_FLOAT_SCALE; i < QMOE_INPUTS; i++)
        pl_refuse_feature(b, pl_input(node, i), "a global scale or a scale for activations");
    int64_t block = pl_attr_int(node, "block_size", 0);
    if (block < 0 || block > MOST_SIZE || block % 8 != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "block_size must be a multiple of 8");
    for (int i = FC1; i < PROJECTIONS; i++) {
        const pl_edge *codes = pl_input(node, m->inputs[i].weights),
                      *scales = pl_input(node, m->inputs[i].scales);
        m->bits[i] = pl_attr_int(node, overrides[i], pl_attr_int(node, "expert_weight_bits", 4));
        pl_refuse_feature(b, m->bits[i] != 2 && m->bits[i] != 4 && m->bits[i] != 8,
                          "expert_weight_bits other than 2, 4 and 8");
        if (codes && (codes->type.dtype != PLAIT_UINT8 || !scales))
            pl_emit_fail(b, PLAIT_INVALID_MODEL, "fc%d needs weights of uint8, and scales", i + 1);
    }
}

static bool has_fixed_shape(const pl_edge *weights) {
    const pl_type *type = &weights->type;
    bool is_fixed = type->rank == 3 && pl_type_count(type) > 0;
    for (int axis = 0; is_fixed && axis < 3; axis++)
        is_fixed = type->dims[axis].n <= MOST_SIZE;
    return is_fixed;
}

/* The width of the tokens tells the two layouts of weights apart. Early files
 * declare them as [experts, K, N], though the elements lie as in [experts, N, K]. */
static void read_sizes(pl_builder *b, mixture *m) {
    const pl_type *x = &pl_input(m->node, TOKENS)->type, *scores = &pl_input(m->node, SCORES)->type;
    for (int i = FC1; i < PROJECTIONS; i++) {
        const pl_edge *weights = pl_input(m->node, m->inputs[i].weights);
        if (weights && !has_fixed_shape(weights))
            pl_emit_fail(b, PLAIT_UNSUPPORTED,
                         "fc%d's weights need three fixed sizes, and may not be empty", i + 1);
        if (!weights && pl_input(m->node, m->inputs[i].bias))
            pl_emit_fail(b, PLAIT_INVALID_MODEL, "fc%d has a bias and no weights", i + 1);
    }
    if (pl_failed(b->env)) return;
    const pl_dim *down = pl_input(m->node, m->inputs[FC2].weights)->type.dims;
    pl_dim hidden = x->dims[x->rank - 1];
    bool is_early =
        !pl_dim_same(hidden, down[1]) && pl_dim_is(hidden, down[2].n * 8 / m->bits[FC2]);
    m->experts = down[0].n;
    m->hidden = is_early ? hidden.n : down[1].n;
    m->inner = is_early ? down[1].n : down[2].n * 8 / m->bits[FC2];
    m->chosen = pl_attr_int(m->node, "k", 1);
    pl_refuse_feature(b, pl_max(m->hidden, 2 * m->inner) > MOST_SIZE, "an expert of this size");
    if (m->chosen < 1 || m->chosen > m->experts)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "k must be from 1 to the number of experts");
    pl_dim by_expert[] = {scores->dims[0], down[0]};
    pl_expect_shape(b, m->node, SCORES, 2, by_expert);
    pl_expect_shape(b, m->node, MIXING_WEIGHTS, 2, by_expert);
}

/* Routing. Choices and shares are [tokens, k]. */

static pl_edge *pick(pl_builder *b, pl_edge *by_expert, pl_edge *choices) {
    return pl_emit(b, "GatherElements", PL_EDGES(by_expert, choices),
                   PL_ATTRS(pl_int_attr("axis", 1)));
}

/* Among equal scores the last expert wins, as in ONNX Runtime; TopK would take the first. */
static pl_edge *choose(pl_builder *b, const mixture *m, pl_edge *scores) {
    pl_edge *minus_one = pl_emit_ints(b, PL_INTS(-1)), *best[2];
    pl_edge *reversed = pl_emit(b, "Slice",
                                PL_EDGES(scores, minus_one, pl_emit_ints(b, PL_INTS(INT64_MIN)),
                                         pl_emit_ints(b, PL_INTS(1)), minus_one),
                                PL_NO_ATTRS);
    pl_emit_node(b, "TopK", PL_EDGES(reversed, pl_emit_ints(b, PL_INTS(m->chosen))), PL_NO_ATTRS, 2,
                 best);
    return pl_sub(b, pl_emit_int(b, m->experts - 1), best[1]);
}

/* Phi-3.5-MoE's SparseMixer. Each choice competes only with the experts that are not yet chosen,
 * and whose scores are within a relative margin of its own. */
static pl_edge *sparse_shares(pl_builder *b, const mixture *m, pl_edge *scores, pl_edge *choices) {
    const double margin = 2 * 0.01;
    if (m->chosen != 2) return pl_emit_fail(b, PLAIT_INVALID_MODEL, "use_sparse_mixer needs k = 2");
    pl_edge *left = scores, *shares[2], *never = pl_scalar_like(b, scores, -INFINITY);
    for (int i = 0; i < 2; i++) {
        pl_edge *choice = pl_slice(b, choices, 1, i, i + 1), *own = pick(b, scores, choice);
        pl_edge *size = pl_emit2(b, "Max", pl_emit1(b, "Abs", scores), own);
        pl_edge *is_far = pl_emit2(b, "Greater", pl_sub(b, own, scores), pl_scale(b, size, margin));
        shares[i] = pick(b, pl_emit1(b, "Softmax", pl_where(b, is_far, never, left)), choice);
        pl_edge *is_chosen = pl_emit2(b, "Equal", pl_iota(b, pl_emit_int(b, m->experts)), choice);
        left = pl_where(b, is_chosen, never, left);
    }
    return pl_concat(b, (pl_edges){shares, 2}, 1);
}

/* ONNX Runtime's QMoE normalises a softmax whatever the attribute says. */
static pl_edge *shares_of(pl_builder *b, const mixture *m, pl_edge *scores, pl_edge *choices) {
    bool normalises = pl_attr_int(m->node, "normalize_routing_weights", 0);
    pl_edge *given = pl_input(m->node, MIXING_WEIGHTS), *shares;
    if (given)
        shares = pick(b, pl_widen(b, given), choices);
    else if (pl_attr_int(m->node, "use_sparse_mixer", 0))
        shares = sparse_shares(b, m, scores, choices);
    else if (normalises || m->node->op->variant == QUANTIZED)
        return pl_emit1(b, "Softmax", pick(b, scores, choices));
    else
        shares = pick(b, pl_emit1(b, "Softmax", scores), choices);
    if (!normalises) return shares;
    return pl_div_unless_zero(b, shares, pl_reduce(b, "ReduceSum", shares, PL_INTS(1), true));
}

/* Projections */

/* A projection's weights as [experts, n, k's elements], from either layout. */
static pl_edge *weights_of(pl_builder *b, const mixture *m, int which, int64_t n, int64_t k) {
    int input = m->inputs[which].weights;
    pl_edge *weights = pl_input(m->node, input);
    const pl_dim *dims = weights->type.dims;
    int64_t per_element = 8 / m->bits[which];
    if (k % per_element != 0)
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "fc%d's rows must be whole bytes", which + 1);
    if (n != k && dims[1].n == k && dims[2].n * per_element == n)
        return pl_reshape_to(b, weights, PL_INTS(m->experts, n, k / per_element));
    pl_expect_shape(b, m->node, input, 3,
                    (pl_dim[]){pl_dim_of(m->experts), pl_dim_of(n), pl_dim_of(k / per_element)});
    return weights;
}

/* Without blocks, a row has one scale, and the zero points of several rows share a byte. */
static pl_edge *project_codes(pl_builder *b, const mixture *m, int which, pl_edge **in, int64_t n,
                              int64_t k) {
    enum { CODES = 1, SCALES = 4, ZEROS };
    int64_t block = pl_attr_int(m->node, "block_size", 0), bits = m->bits[which];
    if (block == 0) block = pl_round_up(k, 8);
    in[SCALES] = pl_cast_like(b, pl_input(m->node, m->inputs[which].scales), in[0]);
    in[ZEROS] = pl_input(m->node, m->inputs[which].zeros);
    if (in[SCALES]->type.rank == 2) in[SCALES] = pl_unsqueeze(b, in[SCALES], PL_INTS(2));
    if (in[ZEROS] && in[ZEROS]->type.dtype != PLAIT_UINT8)
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "the zero points must be uint8");
    if (in[ZEROS] && in[ZEROS]->type.rank == 2)
        in[ZEROS] = pl_unsqueeze(
            b, pl_unpack_codes(b, in[ZEROS], bits, pl_emit_ints(b, PL_INTS(n))), PL_INTS(2));
    int64_t missing = (pl_round_up(k, block) - k) * bits / 8;
    if (missing > 0)
        in[CODES] = pl_emit2(b, "Pad", in[CODES], pl_emit_ints(b, PL_INTS(0, 0, 0, 0, 0, missing)));
    return pl_emit(b, PL_FUSED_DOMAIN ":ExpertMatMul", (pl_edges){in, ZEROS + 1},
                   PL_ATTRS(pl_int_attr("K", k), pl_int_attr("N", n), pl_int_attr("bits", bits),
                            pl_int_attr("block_size", block),
                            pl_attr_of(m->node, "accuracy_level")));
}

static pl_edge *project(pl_builder *b, const mixture *m, int which, pl_edge *x, pl_edge *choices) {
    int64_t k = which == FC2 ? m->inner : m->hidden;
    int64_t n = which == FC2 ? m->hidden : m->fusion == APART ? m->inner : 2 * m->inner;
    pl_edge *in[6] = {x, weights_of(b, m, which, n, k), choices,
                      pl_input(m->node, m->inputs[which].bias)};
    if (m->node->op->variant == QUANTIZED) return project_codes(b, m, which, in, n, k);
    return pl_emit(b, PL_FUSED_DOMAIN ":ExpertMatMul", (pl_edges){in, 4},
                   PL_ATTRS(pl_int_attr("K", k), pl_int_attr("N", n)));
}

/* Activations */

static pl_edge *swish(pl_builder *b, pl_edge *x, double alpha) {
    return pl_mul(b, x, pl_emit1(b, "Sigmoid", pl_scale(b, x, alpha)));
}

static pl_edge *swiglu(pl_builder *b, const pl_node *node, pl_edge *gate, pl_edge *value) {
    float limit = pl_attr_float(node, "swiglu_limit", INFINITY);
    bool is_limited = limit != INFINITY;
    bool limits_result = pl_attr_int(node, "swiglu_limit_after_activation", 0);
    if (is_limited && !limits_result) gate = pl_with_number(b, "Min", gate, limit);
    gate = swish(b, gate, pl_attr_float(node, "activation_alpha", 1));
    if (is_limited && limits_result) gate = pl_with_number(b, "Min", gate, limit);
    if (is_limited)
        value = pl_emit3(b, "Clip", value, pl_scalar_like(b, value, -limit),
                         pl_scalar_like(b, value, limit));
    return pl_mul(b, gate, pl_shift(b, value, pl_attr_float(node, "activation_beta", 0)));
}

/* `value` multiplies the activated `x`, and may be NULL where the activation is not gated. */
static pl_edge *activate(pl_builder *b, const mixture *m, pl_edge *x, pl_edge *value) {
    if (m->activation == SWIGLU) return swiglu(b, m->node, x, value);
    if (m->activation == GELU || m->activation == GEGLU)
        x = pl_emit(b, "Gelu", PL_EDGES(x), PL_ATTRS(pl_string_attr("approximate", "tanh")));
    if (m->activation == SILU) x = swish(b, x, 1);
    if (m->activation == RELU || m->activation == SQUARED_RELU) x = pl_emit1(b, "Relu", x);
    if (m->activation == SQUARED_RELU) x = pl_mul(b, x, x);
    return value ? pl_mul(b, x, value) : x;
}

/* The gates (0) or the values (1) among FC1's results. */
static pl_edge *half_of(pl_builder *b, const mixture *m, pl_edge *both, int64_t half) {
    if (m->fusion == CONCATENATED)
        return pl_slice(b, both, 2, half * m->inner, (half + 1) * m->inner);
    pl_edge *two = pl_emit_ints(b, PL_INTS(2));
    return pl_emit(b, "Slice",
                   PL_EDGES(both, pl_emit_ints(b, PL_INTS(half)),
                            pl_emit_ints(b, PL_INTS(2 * m->inner)), two, two),
                   PL_NO_ATTRS);
}

static pl_edge *as_matrix(pl_builder *b, pl_edge *x) {
    return pl_emit(b, "Flatten", PL_EDGES(x), PL_ATTRS(pl_int_attr("axis", -1)));
}

/* The chosen experts' results, as [tokens, k, hidden]. */
static pl_edge *consult(pl_builder *b, const mixture *m, pl_edge *x, pl_edge *choices) {
    pl_edge *h = project(b, m, FC1, x, choices);
    if (m->fusion != APART) {
        pl_edge *gates = half_of(b, m, h, 0);
        h = activate(b, m, gates, half_of(b, m, h, 1));
    } else {
        bool has_third = pl_input(m->node, m->inputs[FC3].weights);
        h = activate(b, m, h, has_third ? project(b, m, FC3, x, choices) : NULL);
    }
    pl_edge *each = pl_emit(b, "Flatten", PL_EDGES(choices), PL_ATTRS(pl_int_attr("axis", 2)));
    pl_edge *y = project(b, m, FC2, as_matrix(b, h), each);
    return pl_reshape(b, y,
                      pl_concat(b, PL_EDGES(pl_shape_of(b, choices), pl_size_of(b, y, 2)), 0));
}

static void expand_mixture(pl_builder *b, const pl_node *node, pl_edge **out) {
    mixture m = {node, projections[node->op->variant], .bits = {8, 8, 8}};
    read_activation(b, &m);
    if (node->op->variant == QUANTIZED) read_formats(b, &m);
    if (pl_failed(b->env) || !pl_settle_ranks(b, node, PL_RANKS({2, 3}, {2, 2}), out)) return;
    read_sizes(b, &m);
    if (pl_failed(b->env)) return;
    pl_edge *x = pl_input(node, TOKENS), *scores = pl_widen(b, pl_input(node, SCORES));
    pl_edge *choices = choose(b, &m, scores);
    pl_edge *shares = pl_cast_like(b, shares_of(b, &m, scores, choices), x);
    pl_edge *results = consult(b, &m, as_matrix(b, x), choices);
    out[0] = pl_reshape_like(b, pl_matmul(b, pl_unsqueeze(b, shares, PL_INTS(1)), results), x);
}

/* The scores have a row for each token, so only tokens in a matrix share an axis with them. */
static int track_tokens(const pl_site *s) {
    if (s->axis == s->rank - 1) return PL_AXIS_MIXED;
    return pl_input_rank(s->node, TOKENS) == 2 ? 0 : PL_AXIS_LOST;
}

const pl_op pl_contrib_experts_ops[] = {
    {"MoE", PL_MICROSOFT_DOMAIN, .expand = expand_mixture,
     .axes = PL_AXES(track_tokens, PL_INPUT(TOKENS) | PL_INPUT(SCORES))},
    {"QMoE", PL_MICROSOFT_DOMAIN, .expand = expand_mixture, .variant = QUANTIZED,
     .axes = PL_AXES(track_tokens, PL_INPUT(TOKENS) | PL_INPUT(SCORES) | PL_INPUT(MIXING_WEIGHTS))},
    {0},
};
