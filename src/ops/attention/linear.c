/* LinearAttention and CausalConvWithState: the layers whose state has a fixed size. */
#include "ops/attention/heads.h"
#include "ops/core/axes.h"

#include <string.h>

/* LinearAttention */

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, RATE, INPUTS };

static void check_update_rule(pl_builder *b, const pl_node *node) {
    static const char *const rules[] = {"linear", "gated", "delta", "gated_delta"};
    const char *rule = pl_attr_string(node, "update_rule", "gated_delta");
    const char *implied =
        rules[(pl_input(node, DECAY) != NULL) + 2 * (pl_input(node, RATE) != NULL)];
    if (strcmp(rule, implied) != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "update_rule is '%s', but the inputs decay and beta fit only '%s'", rule,
                     implied);
}

/* One token. Each head's state is [key size, value size], and the other values are row vectors,
 * except for the queries, of which a head has a group. */
static void emit_step(pl_builder *b, pl_edge *const *sequences, pl_edge *first_state,
                      bool records_states) {
    pl_edge *state = pl_add_parameter(b, &first_state->type), *in[INPUTS] = {0};
    for (int i = 0; i < INPUTS; i++) {
        if (!sequences[i]) continue;
        const pl_type *whole = &sequences[i]->type;
        pl_type item = pl_type_tensor(whole->dtype, 4, whole->dims + 1);
        in[i] = pl_add_parameter(b, &item);
    }
    if (in[DECAY]) state = pl_mul(b, state, pl_swap_last_axes(b, pl_emit1(b, "Exp", in[DECAY])));
    pl_edge *v = in[VALUE];
    if (in[RATE]) v = pl_mul(b, in[RATE], pl_sub(b, v, pl_matmul(b, in[KEY], state)));
    state = pl_add(b, state, pl_mul(b, pl_swap_last_axes(b, in[KEY]), v));
    pl_add_result(b, state);
    pl_add_result(b, pl_matmul(b, in[QUERY], state));
    if (records_states) pl_add_result(b, pl_emit1(b, "Identity", state));
}

/* [batch, length, heads * rows * size] as [length, batch, heads, rows, size], in `dtype`. */
static pl_edge *by_token(pl_builder *b, pl_edge *x, pl_edge *heads, int64_t rows,
                         plait_dtype dtype) {
    pl_edge *row_count = pl_emit_ints(b, PL_INTS(rows));
    pl_edge *size = pl_div(b, pl_size_of(b, x, 2), pl_mul(b, heads, row_count));
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), heads, row_count, size), 0);
    return pl_transpose(b, pl_reshape(b, pl_cast(b, x, dtype), shape), PL_INTS(1, 0, 2, 3, 4));
}

/* There is a state for each head of the values. Either several queries read each state, or several
 * states share each query and key. */
typedef struct head_counts {
    int64_t queries, keys, values;
} head_counts;

static head_counts count_heads(pl_builder *b, const pl_node *node) {
    head_counts heads = {.queries = pl_head_count(b, node, "q_num_heads")};
    heads.keys = heads.values = pl_head_count(b, node, "kv_num_heads");
    if (heads.queries % heads.keys != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "q_num_heads must be a multiple of kv_num_heads");
    if (pl_attr_int(node, "v_num_heads", 0) == 0) return heads;
    heads.values = pl_head_count(b, node, "v_num_heads");
    if (heads.queries != heads.keys || heads.values % heads.keys != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "q_num_heads and kv_num_heads must be equal, and must divide v_num_heads");
    return heads;
}

/* An input that has an item for each token, with a head for each state or one for all. */
static pl_edge *sequence_of(pl_builder *b, const pl_node *node, int input, head_counts heads,
                            plait_dtype dtype) {
    pl_edge *x = pl_input(node, input);
    if (input == RATE) return by_token(b, x, pl_size_of(b, x, 2), 1, dtype);
    pl_edge *states = pl_emit_ints(b, PL_INTS(heads.values));
    if (input == VALUE || input == DECAY) return by_token(b, x, states, 1, dtype);
    int64_t rows = input == QUERY ? heads.queries / heads.keys : 1;
    x = by_token(b, x, pl_emit_ints(b, PL_INTS(heads.keys)), rows, dtype);
    if (heads.values == heads.keys) return x;
    pl_edge *sharers = pl_emit_int(b, heads.values / heads.keys);
    pl_edge *owners = pl_div(b, pl_iota(b, pl_emit_int(b, heads.values)), sharers);
    return pl_emit(b, "Gather", PL_EDGES(x, owners), PL_ATTRS(pl_int_attr("axis", 2)));
}

static pl_edge *first_state(pl_builder *b, pl_edge *past, pl_edge *k, pl_edge *v) {
    pl_edges sizes = PL_EDGES(pl_sizes_of(b, k, 1, 3), pl_size_of(b, k, 4), pl_size_of(b, v, 4));
    pl_edge *start = past ? pl_cast_like(b, past, k) : pl_scalar_like(b, k, 0);
    return pl_emit2(b, "Expand", start, pl_concat(b, sizes, 0));
}

static pl_edge *batch_first(pl_builder *b, pl_edge *sequence) {
    return pl_transpose(b, sequence, PL_INTS(1, 0, 2, 3, 4));
}

/* chunk_size is a hint for kernels that take several tokens at once, and changes no result. */
static void expand_linear_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    check_update_rule(b, node);
    head_counts heads = count_heads(b, node);
    pl_edge *query = pl_input(node, QUERY), *past = pl_input(node, PAST_STATE);
    plait_dtype dtype = query->type.dtype == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
    pl_edge *sequences[INPUTS] = {0}, *operands[INPUTS], *results[3];
    int count = 1;
    for (int i = 0; i < INPUTS && !pl_failed(b->env); i++) {
        pl_expect_rank(b, node, i, i == PAST_STATE ? 4 : 3, i == PAST_STATE ? 4 : 3);
        if (pl_input(node, i) && i != PAST_STATE)
            operands[count++] = sequences[i] = sequence_of(b, node, i, heads, dtype);
    }
    if (pl_failed(b->env)) return;
    operands[0] = first_state(b, past, sequences[KEY], sequences[VALUE]);

    bool records_states = pl_output(node, 2) != NULL;
    pl_builder body = pl_begin_subgraph(b, "token");
    emit_step(&body, sequences, operands[0], records_states);
    pl_emit_node(
        b, "Scan", (pl_edges){operands, count},
        PL_ATTRS(pl_graph_attr("body", &body.graph), pl_int_attr("num_scan_inputs", count - 1)),
        2 + records_states, results);
    const pl_attr *scale =
        pl_attr_float(node, "scale", 0) != 0 ? pl_attr_find(node, "scale") : NULL;
    pl_edge *y = pl_mul(b, results[1], pl_score_scale(b, scale, sequences[KEY]));
    pl_edge *width = pl_scale(b, pl_size_of(b, y, 4), (double)pl_max(heads.queries, heads.values));
    y = pl_reshape(b, batch_first(b, y),
                   pl_concat(b, PL_EDGES(pl_sizes_of(b, query, 0, 2), width), 0));
    out[0] = pl_cast_like(b, y, query);
    pl_edge *typed_like_state = past ? past : query;
    if (pl_output(node, 1)) out[1] = pl_cast_like(b, results[0], typed_like_state);
    if (records_states) out[2] = pl_cast_like(b, batch_first(b, results[2]), typed_like_state);
}

/* CausalConvWithState */

static void expand_causal_conv(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *weights = pl_input(node, 1), *past = pl_input(node, 3);
    for (int i = 0; i < 4; i++)
        pl_expect_rank(b, node, i, i == 2 ? 1 : 3, i == 2 ? 1 : 3);
    const char *activation = pl_attr_string(node, "activation", "none");
    bool gated = strcmp(activation, "silu") == 0 || strcmp(activation, "swish") == 0;
    if (!gated && strcmp(activation, "none") != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "activation must be none, silu or swish");
    if (pl_failed(b->env)) return;
    pl_dim channels =
        pl_dim_is_concrete(weights->type.dims[0]) ? weights->type.dims[0] : x->type.dims[1];
    if (!pl_dim_is_concrete(channels))
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "the number of channels must be fixed");
    int64_t dilation = pl_attr_int(node, "dilation", 1);
    if (dilation < 1) pl_emit_fail(b, PLAIT_INVALID_MODEL, "dilation must be positive");

    pl_edge *kept = pl_mul(b, pl_shift(b, pl_size_of(b, weights, 2), -1), pl_emit_int(b, dilation));
    past = pl_emit2(b, "Expand", past ? past : pl_scalar_like(b, x, 0),
                    pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), kept), 0));
    pl_edge *whole = pl_concat(b, PL_EDGES(past, x), 2);
    /* Conv needs one window at least, which an empty input lacks: so one is added, and dropped. */
    pl_edge *y =
        pl_emit(b, "Conv", PL_EDGES(whole, weights, pl_input(node, 2)),
                PL_ATTRS(pl_int_attr("group", channels.n), pl_ints_attr("dilations", &dilation, 1),
                         pl_ints_attr("pads", (int64_t[]){0, 1}, 2)));
    y = pl_slice(b, y, 2, 0, -1);
    if (gated) {
        if (y->type.dtype != PLAIT_FLOAT64) y = pl_cast(b, y, PLAIT_FLOAT32);
        y = pl_cast_like(b, pl_mul(b, y, pl_emit1(b, "Sigmoid", y)), x);
    }
    out[0] = y;
    if (pl_output(node, 1))
        out[1] = pl_slice_between(b, whole, 2, pl_size_of(b, x, 2), pl_size_of(b, whole, 2));
}

const pl_op pl_attention_linear_ops[] = {
    {"LinearAttention", .expand = expand_linear_attention, .axes = PL_BATCH_FIRST(PL_ALL_INPUTS)},
    {"CausalConvWithState", .expand = expand_causal_conv,
     .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(3))},
    {0},
};
