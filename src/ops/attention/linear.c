/* LinearAttention and CausalConvWithState: the layers whose state has a fixed size. */
#include "ops/attention/heads.h"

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
static void emit_step(pl_builder *b, pl_value *const *sequences, pl_value *first_state) {
    pl_value *state = pl_add_parameter(b, &first_state->type), *in[INPUTS] = {0};
    for (int i = 0; i < INPUTS; i++) {
        if (!sequences[i]) continue;
        const pl_type *whole = &sequences[i]->type;
        pl_type item = pl_type_tensor(whole->dtype, 4, whole->dims + 1);
        in[i] = pl_add_parameter(b, &item);
    }
    if (in[DECAY]) state = pl_mul(b, state, pl_swap_last_axes(b, pl_emit1(b, "Exp", in[DECAY])));
    pl_value *v = in[VALUE];
    if (in[RATE]) v = pl_mul(b, in[RATE], pl_sub(b, v, pl_matmul(b, in[KEY], state)));
    state = pl_add(b, state, pl_mul(b, pl_swap_last_axes(b, in[KEY]), v));
    pl_add_result(b, state);
    pl_add_result(b, pl_matmul(b, in[QUERY], state));
}

/* [batch, length, heads * rows * size] as [length, batch, heads, rows, size], in `dtype`. */
static pl_value *by_token(pl_builder *b, pl_value *x, pl_value *heads, int64_t rows,
                          plait_dtype dtype) {
    pl_value *row_count = pl_emit_ints(b, PL_INTS(rows));
    pl_value *size = pl_div(b, pl_size_of(b, x, 2), pl_mul(b, heads, row_count));
    pl_value *shape = pl_concat(b, PL_VALUES(pl_sizes_of(b, x, 0, 2), heads, row_count, size), 0);
    return pl_transpose(b, pl_reshape(b, pl_cast(b, x, dtype), shape), PL_INTS(1, 0, 2, 3, 4));
}

static void expand_linear_attention(pl_builder *b, const pl_node *node, pl_value **out) {
    check_update_rule(b, node);
    int64_t q_heads = pl_head_count(b, node, "q_num_heads");
    int64_t kv_heads = pl_head_count(b, node, "kv_num_heads");
    if (q_heads % kv_heads != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "q_num_heads must be a multiple of kv_num_heads");
    pl_value *query = pl_input(node, QUERY), *past = pl_input(node, PAST_STATE);
    plait_dtype dtype = query->type.dtype == PLAIT_FLOAT64 ? PLAIT_FLOAT64 : PLAIT_FLOAT32;
    pl_value *sequences[INPUTS] = {0}, *operands[INPUTS], *results[2];
    int count = 1;
    for (int i = 0; i < INPUTS; i++) {
        pl_value *x = pl_input(node, i);
        pl_expect_rank(b, node, i, i == PAST_STATE ? 4 : 3, i == PAST_STATE ? 4 : 3);
        if (!x || i == PAST_STATE) continue;
        pl_value *heads = i == RATE ? pl_size_of(b, x, 2) : pl_emit_ints(b, PL_INTS(kv_heads));
        operands[count++] = sequences[i] =
            by_token(b, x, heads, i == QUERY ? q_heads / kv_heads : 1, dtype);
    }
    if (pl_failed(b->env)) return;
    pl_value *k = sequences[KEY];
    pl_values sizes =
        PL_VALUES(pl_sizes_of(b, k, 1, 3), pl_size_of(b, k, 4), pl_size_of(b, sequences[VALUE], 4));
    pl_value *start = past ? pl_cast(b, past, dtype) : pl_emit_scalar(b, dtype, 0);
    operands[0] = pl_emit2(b, "Expand", start, pl_concat(b, sizes, 0));

    pl_builder body = pl_begin_subgraph(b, "token");
    emit_step(&body, sequences, operands[0]);
    pl_emit_node(
        b, "Scan", (pl_values){operands, count},
        PL_ATTRS(pl_graph_attr("body", &body.graph), pl_int_attr("num_scan_inputs", count - 1)), 2,
        results);
    const pl_attr *scale =
        pl_attr_float(node, "scale", 0) != 0 ? pl_attr_find(node, "scale") : NULL;
    pl_value *y = pl_mul(b, results[1], pl_score_scale(b, scale, k));
    pl_value *width = pl_scale(b, pl_size_of(b, y, 4), (double)q_heads);
    y = pl_reshape(b, pl_transpose(b, y, PL_INTS(1, 0, 2, 3, 4)),
                   pl_concat(b, PL_VALUES(pl_sizes_of(b, query, 0, 2), width), 0));
    out[0] = pl_cast_like(b, y, query);
    if (pl_output(node, 1)) out[1] = pl_cast_like(b, results[0], past ? past : query);
}

/* CausalConvWithState */

static void expand_causal_conv(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *x = pl_input(node, 0), *weights = pl_input(node, 1), *past = pl_input(node, 3);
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

    pl_value *kept = pl_shift(b, pl_size_of(b, weights, 2), -1);
    past = pl_emit2(b, "Expand", past ? past : pl_scalar_like(b, x, 0),
                    pl_concat(b, PL_VALUES(pl_sizes_of(b, x, 0, 2), kept), 0));
    pl_value *whole = pl_concat(b, PL_VALUES(past, x), 2);
    pl_value *y = pl_emit(b, "Conv", PL_VALUES(whole, weights, pl_input(node, 2)),
                          PL_ATTRS(pl_int_attr("group", channels.n)));
    if (gated) {
        if (y->type.dtype != PLAIT_FLOAT64) y = pl_cast(b, y, PLAIT_FLOAT32);
        y = pl_cast_like(b, pl_mul(b, y, pl_emit1(b, "Sigmoid", y)), x);
    }
    out[0] = y;
    if (pl_output(node, 1))
        out[1] = pl_slice_between(b, whole, 2, pl_size_of(b, x, 2), pl_size_of(b, whole, 2));
}

const pl_op pl_linear_attention_ops[] = {
    {"LinearAttention", .expand = expand_linear_attention},
    {"CausalConvWithState", .expand = expand_causal_conv},
    {0},
};
