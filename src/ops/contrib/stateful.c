/* ONNX Runtime's layers whose state has a fixed size, in terms of the standard LinearAttention and
 * CausalConvWithState. */
#include "ops/attention/heads.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

#include <string.h>

/* Refuses the node if it sets one of `names`, which ends in NULL, to anything but 0. */
static void refuse_attrs(pl_builder *b, const pl_node *node, const char *const *names) {
    for (; *names; names++)
        pl_refuse_feature(b, pl_attr_int(node, *names, 0), *names);
}

/* The terms of the recurrence that update_rule names, as bits. Inputs for others are not read. */
enum { DECAYS = 1, CORRECTS = 2 };

static int terms_of(pl_builder *b, const pl_node *node) {
    static const char *const rules[] = {"linear", "gated", "delta", "gated_delta"};
    for (int terms = 0; terms < PL_COUNT(rules); terms++)
        if (strcmp(pl_attr_string(node, "update_rule", "gated_delta"), rules[terms]) == 0)
            return terms;
    pl_emit_fail(b, PLAIT_INVALID_MODEL, "update_rule must be linear, gated, delta or gated_delta");
    return 0;
}

/* LinearAttention */

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, RATE, INPUTS };

/* Repeats each head of [batch, length, heads * size] until there are `wanted`. */
static pl_edge *with_heads(pl_builder *b, pl_edge *x, pl_edge *size, int64_t wanted) {
    pl_edge *tokens = pl_sizes_of(b, x, 0, 2), *one = pl_emit_ints(b, PL_INTS(1));
    pl_edge *heads = pl_div(b, pl_size_of(b, x, 2), size), *all = pl_emit_ints(b, PL_INTS(wanted));
    x = pl_reshape(b, x, pl_concat(b, PL_EDGES(tokens, heads, one, size), 0));
    x = pl_emit2(b, "Expand", x, pl_concat(b, PL_EDGES(pl_div(b, all, heads), one), 0));
    return pl_reshape(b, x, pl_concat(b, PL_EDGES(tokens, pl_mul(b, all, size)), 0));
}

/* kv_num_heads counts the states. The queries may be more or fewer, and the keys, whose width alone
 * counts them, may be fewer. The standard operator shares keys only along with their queries. */
static void expand_linear_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    refuse_attrs(b, node, (const char *[]){"state_window", NULL});
    int terms = terms_of(b, node);
    int64_t queries = pl_head_count(b, node, "q_num_heads");
    int64_t states = pl_head_count(b, node, "kv_num_heads"), keys = states;
    if (pl_max(queries, states) % pl_min(queries, states) != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "q_num_heads or kv_num_heads must divide the other");
    if (!pl_settle_ranks(b, node, PL_RANKS({3, 3}, {3, 3}), out)) return;
    pl_edge *in[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        in[i] = pl_input(node, i);
    if (!(terms & DECAYS)) in[DECAY] = NULL;
    if (!(terms & CORRECTS)) in[RATE] = NULL;

    if (queries <= states && pl_same_length(in[QUERY], 2, in[KEY], 2)) {
        keys = queries;
    } else {
        pl_edge *size = pl_div(b, pl_size_of(b, in[QUERY], 2), pl_emit_int(b, queries));
        in[KEY] = with_heads(b, in[KEY], size, states);
        if (queries < states) in[QUERY] = with_heads(b, in[QUERY], size, queries = states);
    }
    pl_emit_node(b, "LinearAttention", (pl_edges){in, INPUTS},
                 PL_ATTRS(pl_int_attr("q_num_heads", queries), pl_int_attr("kv_num_heads", keys),
                          pl_int_attr("v_num_heads", keys == states ? 0 : states),
                          pl_attr_of(node, "update_rule"), pl_attr_of(node, "scale")),
                 2, out);
}

/* GatedDeltaNet: LinearAttention with an axis for the heads, a transposed state, and its gates. */

enum { NET_ENDS = 3, NET_DECAY, NET_RATE, NET_STATE, NET_LOG_RATE, NET_DECAY_BIAS, NET_CAPTURE };

/* The sizes of the operands, as vectors, and their counts of heads. */
typedef struct delta_net {
    const pl_node *node;
    pl_edge *tokens; /* [batch, length] */
    int token_axes;  /* How many axes stand for those: 1 or 2. */
    int64_t keys, states;
} delta_net;

/* An operand as float32 [batch, length, heads, size]. */
static pl_edge *by_head(pl_builder *b, const delta_net *net, pl_edge *x, int64_t heads) {
    pl_edge *count = pl_emit_ints(b, PL_INTS(heads));
    pl_edge *width =
        pl_reduce(b, "ReduceProd", pl_sizes_of(b, x, net->token_axes, INT64_MAX), PL_INTS(0), true);
    return pl_reshape(b, pl_widen(b, x),
                      pl_concat(b, PL_EDGES(net->tokens, count, pl_div(b, width, count)), 0));
}

static pl_edge *packed(pl_builder *b, const delta_net *net, pl_edge *x) {
    pl_edge *width = pl_mul(b, pl_size_of(b, x, 2), pl_size_of(b, x, 3));
    return pl_reshape(b, x, pl_concat(b, PL_EDGES(net->tokens, width), 0));
}

static pl_edge *query_or_key(pl_builder *b, const delta_net *net, int input) {
    pl_edge *x = by_head(b, net, pl_input(net->node, input), net->keys);
    if (pl_attr_int(net->node, "qk_l2_norm", 0)) {
        pl_edge *squares = pl_reduce(b, "ReduceSum", pl_mul(b, x, x), PL_INTS(3), true);
        x = pl_div(b, x, pl_emit1(b, "Sqrt", pl_shift(b, squares, 1e-12)));
    }
    return packed(b, net, x);
}

static pl_edge *decay_of(pl_builder *b, const delta_net *net) {
    enum { AS_GIVEN, SOFTPLUS, QWEN, SIGMOID, KDA };
    static const char *const names[] = {"none", "softplus", "qwen", "sigmoid", "kda", NULL};
    const pl_node *node = net->node;
    int activation = pl_attr_choice(node, "gate_activation", names);
    if (!pl_input(node, NET_DECAY)) return NULL;
    pl_edge *x = by_head(b, net, pl_input(node, NET_DECAY), net->states);
    if (activation == AS_GIVEN) return packed(b, net, x);
    if (activation < 0 || !pl_input(node, NET_LOG_RATE) || !pl_input(node, NET_DECAY_BIAS))
        return pl_emit_fail(b, PLAIT_INVALID_MODEL,
                            "gate_activation must be none, or softplus or sigmoid with a_log and "
                            "dt_bias");
    pl_edge *rate = pl_reshape_to(b, pl_input(node, NET_LOG_RATE), PL_INTS(net->states, 1));
    rate = pl_emit1(b, "Exp", rate);
    x = pl_add(b, x, pl_reshape_to(b, pl_input(node, NET_DECAY_BIAS), PL_INTS(net->states, -1)));
    if (activation < SIGMOID)
        return packed(b, net, pl_mul(b, pl_emit1(b, "Softplus", x), pl_neg(b, rate)));
    x = pl_emit1(b, "Sigmoid", pl_mul(b, x, rate));
    return packed(b, net, pl_scale(b, x, pl_attr_float(node, "gate_lower_bound", -5)));
}

static pl_edge *rate_of(pl_builder *b, const delta_net *net) {
    static const char *const names[] = {"none", "sigmoid", NULL};
    int is_squashed = pl_attr_choice(net->node, "beta_activation", names);
    if (is_squashed < 0)
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "beta_activation must be none or sigmoid");
    if (!pl_input(net->node, NET_RATE)) return NULL;
    pl_edge *x = packed(b, net, by_head(b, net, pl_input(net->node, NET_RATE), net->states));
    return is_squashed ? pl_emit1(b, "Sigmoid", x) : x;
}

/* Where the tokens have one axis, the state gives the batch. */
static bool read_net(pl_builder *b, const pl_node *node, delta_net *net) {
    pl_edge *q = pl_input(node, QUERY), *v = pl_input(node, VALUE);
    pl_edge *state = pl_input(node, NET_STATE);
    int axes = q->type.rank - 2;
    pl_expect_rank(b, node, VALUE, axes + 2, axes + 2);
    if (axes == 1 && !state)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "tokens on one axis need an initial_state");
    if (pl_failed(b->env)) return false;
    pl_dim keys = q->type.dims[axes], states = v->type.dims[axes];
    pl_refuse_feature(b, !pl_dim_is_concrete(keys) || !pl_dim_is_concrete(states),
                      "a number of heads that is not fixed");
    *net = (delta_net){node, pl_sizes_of(b, q, 0, 2), axes, keys.n, states.n};
    if (net->keys < 1 || net->states < 1) pl_emit_fail(b, PLAIT_INVALID_MODEL, "it has no heads");
    if (axes == 1) {
        pl_edge *batch = pl_size_of(b, state, 0);
        net->tokens = pl_concat(b, PL_EDGES(batch, pl_div(b, pl_size_of(b, q, 0), batch)), 0);
    }
    return !pl_failed(b->env);
}

static void expand_delta_net(pl_builder *b, const pl_node *node, pl_edge **out) {
    refuse_attrs(b, node, (const char *[]){"state_update_capacity", NULL});
    pl_refuse_feature(b, pl_input(node, NET_CAPTURE) || pl_output(node, 2), "state_update");
    pl_refuse_feature(b, pl_input(node, NET_ENDS), "cu_seqlens");
    pl_refuse_feature(b, !pl_input(node, KEY) || !pl_input(node, VALUE), "packed QKV");
    int terms = terms_of(b, node);
    delta_net net;
    if (pl_failed(b->env) ||
        !pl_settle_ranks(b, node, PL_RANKS({3, 4}, [VALUE] = {3, 4}, [NET_STATE] = {4, 4}), out) ||
        !read_net(b, node, &net))
        return;
    pl_edge *v = pl_input(node, VALUE), *past = pl_input(node, NET_STATE), *in[INPUTS], *results[2];
    in[QUERY] = query_or_key(b, &net, QUERY);
    in[KEY] = query_or_key(b, &net, KEY);
    in[VALUE] = packed(b, &net, by_head(b, &net, v, net.states));
    in[PAST_STATE] = past ? pl_swap_last_axes(b, past) : NULL;
    in[DECAY] = terms & DECAYS ? decay_of(b, &net) : NULL;
    in[RATE] = terms & CORRECTS ? rate_of(b, &net) : NULL;
    pl_emit_node(b, "LinearAttention", (pl_edges){in, INPUTS},
                 PL_ATTRS(pl_int_attr("q_num_heads", net.keys),
                          pl_int_attr("kv_num_heads", net.keys),
                          pl_int_attr("v_num_heads", net.states), pl_attr_of(node, "update_rule"),
                          pl_attr_of(node, "scale")),
                 2, results);
    out[0] = pl_cast_like(b, pl_reshape_like(b, results[0], v), v);
    out[1] = pl_swap_last_axes(b, results[1]);
}

static int track_delta_net(const pl_site *s) {
    return pl_input_rank(s->node, QUERY) == 4 ? pl_track_batch_first(s) : PL_AXIS_LOST;
}

/* CausalConvWithState */

/* [batch, length, the channels' axes] as [batch, channels, length], and back to those of `like`. */
static pl_edge *channels_first(pl_builder *b, pl_edge *x, pl_edge *weights) {
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), pl_size_of(b, weights, 0)), 0);
    return pl_transpose(b, pl_reshape(b, x, shape), PL_INTS(0, 2, 1));
}

static pl_edge *channels_last(pl_builder *b, pl_edge *x, pl_edge *like) {
    x = pl_transpose(b, x, PL_INTS(0, 2, 1));
    pl_edges sizes = PL_EDGES(pl_sizes_of(b, x, 0, 2), pl_sizes_of(b, like, 2, INT64_MAX));
    return pl_reshape(b, x, pl_concat(b, sizes, 0));
}

static void expand_causal_conv(pl_builder *b, const pl_node *node, pl_edge **out) {
    refuse_attrs(b, node,
                 (const char *[]){"state_window", "state_length", "state_update_capacity",
                                  "input_channels", "input_channel_offset", NULL});
    pl_refuse_feature(b, pl_attr_int(node, "ndim", 1) != 1, "an ndim other than 1");
    pl_refuse_feature(b, pl_attr_int(node, "state_channels_last", -1) != -1, "state_channels_last");
    pl_refuse_feature(b, pl_output(node, 2), "the output state_update");
    bool is_last = pl_attr_int(node, "channels_last", 0);
    pl_edge *x = pl_input(node, 0), *weights = pl_input(node, 1), *past = pl_input(node, 3);
    if (is_last) x = channels_first(b, x, weights);
    if (is_last && past) past = channels_first(b, past, weights);
    pl_emit_node(b, "CausalConvWithState", PL_EDGES(x, weights, pl_input(node, 2), past),
                 PL_ATTRS(pl_attr_of(node, "activation"), pl_attr_of(node, "dilation")), 2, out);
    for (int i = 0; is_last && i < 2; i++)
        out[i] = channels_last(b, out[i], pl_input(node, 0));
}

const pl_op pl_contrib_stateful_ops[] = {
    {"LinearAttention", PL_MICROSOFT_DOMAIN, .expand = expand_linear_attention,
     .axes = PL_BATCH_FIRST(PL_ALL_INPUTS)},
    {"GatedDeltaNet", PL_MICROSOFT_DOMAIN, .expand = expand_delta_net,
     .axes = PL_AXES(track_delta_net, ~PL_INPUTS_FROM(NET_LOG_RATE) & ~PL_INPUT(NET_ENDS))},
    {"CausalConvWithState", PL_MICROSOFT_DOMAIN, .expand = expand_causal_conv,
     .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(3))},
    {0},
};
