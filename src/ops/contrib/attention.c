/* ONNX Runtime's attention operators. Inside, tensors are [batch, heads, length, size]. */
#include "ops/attention/heads.h"
#include "ops/contrib/contrib.h"

#include <math.h>
#include <string.h>

typedef struct heads {
    pl_value *q, *k, *v;
    pl_value *bias; /* Added to the scores; may be NULL. */
} heads;

static void add_bias(pl_builder *b, heads *h, pl_value *bias) {
    h->bias = pl_add_optional(b, bias, h->bias);
}

/* Adds `penalty` to the scores where `visible` is false. */
static void hide(pl_builder *b, heads *h, pl_value *visible, double penalty) {
    pl_value *zero = pl_scalar_like(b, h->q, 0);
    add_bias(b, h, pl_where(b, visible, zero, pl_scalar_like(b, h->q, penalty)));
}

static pl_value *positions_of(pl_builder *b, pl_value *x) {
    return pl_iota(b, pl_length_of(b, x, 2));
}

static pl_value *attend(pl_builder *b, const pl_node *node, const heads *h) {
    pl_attr scale = pl_attr_float(node, "scale", 0) != 0 ? pl_attr_of(node, "scale") : (pl_attr){0};
    return pl_merge_heads(b, pl_emit(b, "Attention", PL_VALUES(h->q, h->k, h->v, h->bias),
                                     PL_ATTRS(scale, pl_attr_of(node, "softcap"))));
}

/* Attention, QAttention and MultiHeadAttention */

/* A vector holds each sample's end, and may go on with each one's start. */
static pl_value *within_ends(pl_builder *b, const heads *h, pl_value *mask) {
    pl_value *rows = pl_concat(b,
                               PL_VALUES(pl_emit_ints(b, PL_INTS(-1)), pl_size_of(b, h->q, 0),
                                         pl_emit_ints(b, PL_INTS(1, 1, 1))),
                               0);
    pl_value *bounds = pl_reshape(b, pl_cast(b, mask, PLAIT_INT64), rows),
             *keys = positions_of(b, h->k);
    pl_value *starts = pl_reduce(b, "ReduceSum", pl_slice(b, bounds, 0, 1, 2), PL_INTS(0), false);
    pl_value *before_end =
        pl_emit2(b, "Less", keys, pl_emit2(b, "Gather", bounds, pl_emit_int(b, 0)));
    return pl_emit2(b, "And", before_end, pl_emit2(b, "GreaterOrEqual", keys, starts));
}

static void apply_padding_mask(pl_builder *b, const pl_node *node, heads *h, pl_value *mask) {
    int rank = pl_rank_of(b, mask);
    pl_refuse_feature(b, rank < 1 || rank > 3, "a mask of this rank");
    pl_value *visible =
        rank == 1 ? within_ends(b, h, mask)
                  : pl_unsqueeze(b, pl_emit2(b, "Greater", mask, pl_scalar_like(b, mask, 0)),
                                 (pl_ints){(int64_t[]){1, 2}, rank == 2 ? 2 : 1});
    hide(b, h, visible, pl_attr_float(node, "mask_filter_value", -10000));
}

/* Puts the past keys and values, which may be NULL, ahead of the new ones, and attends. */
static pl_value *attend_with_past(pl_builder *b, const pl_node *node, heads *h, pl_value *past_k,
                                  pl_value *past_v, pl_value *mask) {
    pl_refuse_feature(b, !past_k != !past_v, "a past key without a past value");
    if (past_k) h->k = pl_concat(b, PL_VALUES(past_k, h->k), 2);
    if (past_v) h->v = pl_concat(b, PL_VALUES(past_v, h->v), 2);
    if (mask) apply_padding_mask(b, node, h, mask);
    if (pl_attr_int(node, "unidirectional", 0)) {
        pl_value *own =
            pl_add_optional(b, positions_of(b, h->q), past_k ? pl_length_of(b, past_k, 2) : NULL);
        hide(b, h,
             pl_emit2(b, "LessOrEqual", positions_of(b, h->k), pl_unsqueeze(b, own, PL_INTS(1))),
             -INFINITY);
    }
    return attend(b, node, h);
}

/* Attends within [batch, length, all of Q, K and V], and sets the two outputs. */
static void attend_packed(pl_builder *b, const pl_node *node, pl_value *packed, pl_value *mask,
                          pl_value *past, pl_value *bias, pl_value **out) {
    pl_refuse_feature(b, pl_attr_int(node, "do_rotary", 0), "do_rotary");
    pl_refuse_feature(b, pl_attr_int(node, "past_present_share_buffer", 0),
                      "past_present_share_buffer");
    pl_expect_rank(b, node, 0, 3, 3);
    pl_ints widths = pl_attr_ints(node, "qkv_hidden_sizes");
    pl_value *parts[3], *pasts[2] = {NULL, NULL};
    pl_emit_node(b, "Split", PL_VALUES(packed, widths.count ? pl_emit_ints(b, widths) : NULL),
                 PL_ATTRS(pl_int_attr("axis", 2),
                          widths.count ? (pl_attr){0} : pl_int_attr("num_outputs", 3)),
                 3, parts);
    for (int i = 0; i < 3; i++)
        parts[i] = pl_split_heads(b, parts[i], pl_head_count(b, node, "num_heads"));
    for (int i = 0; past && i < 2; i++)
        pasts[i] = pl_squeeze(b, pl_slice(b, past, 0, i, i + 1), PL_INTS(0));
    heads h = {parts[0], parts[1], parts[2], bias};
    out[0] = attend_with_past(b, node, &h, pasts[0], pasts[1], mask);
    if (!pl_output(node, 1)) return;
    pl_value *keys = pl_unsqueeze(b, h.k, PL_INTS(0));
    out[1] = pl_concat(b, PL_VALUES(keys, pl_unsqueeze(b, h.v, PL_INTS(0))), 0);
}

static void expand_attention(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *packed =
        pl_add_optional(b, pl_matmul(b, pl_input(node, 0), pl_input(node, 1)), pl_input(node, 2));
    attend_packed(b, node, packed, pl_input(node, 3), pl_input(node, 4), pl_input(node, 5), out);
}

static void expand_quantized_attention(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_value *packed = pl_emit(b, PL_MICROSOFT_DOMAIN ":MatMulIntegerToFloat",
                               PL_VALUES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 3),
                                         pl_input(node, 4), pl_input(node, 6), pl_input(node, 7),
                                         pl_input(node, 2)),
                               PL_NO_ATTRS);
    attend_packed(b, node, packed, pl_input(node, 5), pl_input(node, 8), NULL, out);
}

/* Part `index` of [batch, length, heads, parts, size], as [batch, length, heads * size]. */
static pl_value *unstack(pl_builder *b, pl_value *stacked, int index) {
    return pl_reshape_to(b, pl_slice(b, stacked, 3, index, index + 1), PL_INTS(0, 0, -1));
}

static void expand_multi_head(pl_builder *b, const pl_node *node, pl_value **out) {
    enum {
        QUERY,
        KEY,
        VALUE,
        BIAS,
        MASK,
        SCORE_BIAS,
        PAST_KEY,
        PAST_VALUE,
        PAST_LENGTH,
        CACHE_INDIRECTION
    };
    pl_refuse_feature(b, pl_input(node, PAST_LENGTH), "past_sequence_length");
    pl_refuse_feature(b, pl_input(node, CACHE_INDIRECTION), "cache_indirection");
    pl_refuse_feature(b, pl_output(node, 3), "the output qk");
    int first_stacked = !pl_input(node, KEY) ? QUERY : !pl_input(node, VALUE) ? KEY : 3;
    pl_value *parts[3], *start = pl_emit_ints(b, PL_INTS(0));
    for (int i = QUERY; i <= VALUE; i++) {
        pl_expect_rank(b, node, i, i == first_stacked ? 5 : 3,
                       i == first_stacked ? 5 : 3 + (i != QUERY));
        parts[i] = i < first_stacked ? pl_input(node, i)
                                     : unstack(b, pl_input(node, first_stacked), i - first_stacked);
        if (parts[i]->type.rank == 4)
            continue; /* Cached keys and values have their bias already. */
        if (pl_input(node, BIAS)) {
            pl_value *end = pl_add(b, start, pl_size_of(b, parts[i], 2));
            parts[i] =
                pl_add(b, parts[i], pl_slice_between(b, pl_input(node, BIAS), 0, start, end));
            start = end;
        }
        parts[i] = pl_split_heads(b, parts[i], pl_head_count(b, node, "num_heads"));
    }
    heads h = {parts[QUERY], parts[KEY], parts[VALUE], pl_input(node, SCORE_BIAS)};
    out[0] = attend_with_past(b, node, &h, pl_input(node, PAST_KEY), pl_input(node, PAST_VALUE),
                              pl_input(node, MASK));
    out[1] = h.k;
    out[2] = h.v;
}

/* Rotary embeddings */

/* The tables decide how many features turn. `positions` is [batch or 1, length]. */
static pl_value *rotate(pl_builder *b, pl_value *x, pl_value *cos, pl_value *sin,
                        pl_value *positions, int64_t interleaved) {
    bool is_known =
        cos->type.rank == 2 && pl_dim_is_concrete(cos->type.dims[1]) && x->type.rank == 4;
    int64_t width = is_known ? 2 * pl_min(cos->type.dims[1].n, INT32_MAX) : 0;
    return pl_emit(
        b, "RotaryEmbedding", PL_VALUES(x, cos, sin, positions),
        PL_ATTRS(pl_int_attr("interleaved", interleaved),
                 pl_int_attr("rotary_embedding_dim",
                             is_known && pl_dim_is(x->type.dims[3], width) ? 0 : width)));
}

static void expand_rotary(pl_builder *b, const pl_node *node, pl_value **out) {
    pl_refuse_feature(b, pl_attr_int(node, "is_packed_batching", 0), "is_packed_batching");
    pl_refuse_feature(b, pl_attr_float(node, "scale", 1) != 1, "a scale other than 1");
    pl_expect_rank(b, node, 0, 3, 4);
    pl_value *x = pl_input(node, 0), *positions = pl_input(node, 1), *cos = pl_input(node, 2);
    bool is_packed = x->type.rank == 3;
    if (is_packed && pl_attr_int(node, "num_heads", 0) > 0) {
        x = pl_split_heads(b, x, pl_attr_int(node, "num_heads", 0));
    } else if (is_packed) {
        pl_value *rest = pl_concat(
            b, PL_VALUES(pl_emit_ints(b, PL_INTS(0, 0, -1)), pl_scale(b, pl_size_of(b, cos, 1), 2)),
            0);
        x = pl_transpose(b, pl_emit2(b, "Reshape", x, rest), PL_INTS(0, 2, 1, 3));
    }
    /* A single number is the first token's position. */
    if (pl_rank_of(b, positions) < 2)
        positions = pl_unsqueeze(b, pl_add(b, positions_of(b, x), positions), PL_INTS(0));
    x = rotate(b, x, cos, pl_input(node, 3), positions, pl_attr_int(node, "interleaved", 0));
    out[0] = is_packed ? pl_merge_heads(b, x) : x;
}

/* GroupQueryAttention */

enum {
    GQA_PAST_KEY = 3,
    GQA_PAST_VALUE,
    GQA_LAST,
    GQA_TOTAL,
    GQA_COS,
    GQA_SIN,
    GQA_POSITIONS,
    GQA_BIAS,
    GQA_SINK,
    GQA_K_SCALE,
    GQA_V_SCALE,
    GQA_Q_NORM,
    GQA_K_NORM,
    GQA_QUERY_LENGTHS
};

static void refuse_group_features(pl_builder *b, const pl_node *node) {
    pl_refuse_feature(b,
                      pl_input(node, GQA_K_SCALE) || pl_input(node, GQA_V_SCALE) ||
                          strcmp(pl_attr_string(node, "k_quant_type", "NONE"), "NONE") != 0 ||
                          strcmp(pl_attr_string(node, "v_quant_type", "NONE"), "NONE") != 0,
                      "a quantised cache (k_quant_type, v_quant_type)");
    pl_refuse_feature(b, pl_input(node, GQA_QUERY_LENGTHS), "query_seqlens");
    pl_refuse_feature(b, pl_attr_int(node, "sliding_window_cache", 0), "sliding_window_cache");
    pl_refuse_feature(b, pl_attr_int(node, "qk_output", 0), "qk_output");
    pl_refuse_feature(b, !pl_input(node, 1) != !pl_input(node, 2), "a key without a value");
    pl_refuse_feature(b,
                      pl_attr_int(node, "do_rotary", 0) &&
                          !(pl_input(node, GQA_COS) && pl_input(node, GQA_SIN)),
                      "do_rotary without cos_cache and sin_cache");
    for (int i = 0; i < 3; i++)
        pl_expect_rank(b, node, i, 3, 3);
}

static heads split_groups(pl_builder *b, const pl_node *node) {
    int64_t queries = pl_min(pl_head_count(b, node, "num_heads"), INT32_MAX),
            keys = pl_min(pl_head_count(b, node, "kv_num_heads"), INT32_MAX);
    if (pl_input(node, 1))
        return (heads){pl_split_heads(b, pl_input(node, 0), queries),
                       pl_split_heads(b, pl_input(node, 1), keys),
                       pl_split_heads(b, pl_input(node, 2), keys)};
    pl_value *all = pl_split_heads(b, pl_input(node, 0), queries + 2 * keys);
    return (heads){pl_slice(b, all, 1, 0, queries), pl_slice(b, all, 1, queries, queries + keys),
                   pl_slice(b, all, 1, queries + keys, INT64_MAX)};
}

static pl_value *normalize_heads(pl_builder *b, const pl_node *node, pl_value *x, int weights,
                                 const char *epsilon) {
    if (!pl_input(node, weights)) return x;
    return pl_emit(b, "RMSNormalization", PL_VALUES(x, pl_input(node, weights)),
                   PL_ATTRS(pl_float_attr(
                       "epsilon", pl_attr_float(node, epsilon,
                                                pl_attr_float(node, "qk_norm_epsilon", 1e-6f)))));
}

static pl_value *pad_end(pl_builder *b, pl_value *x, int64_t axis, pl_value *amount) {
    pl_value *pads = pl_concat(b, PL_VALUES(pl_emit_ints(b, PL_INTS(0)), amount), 0);
    return pl_emit(b, "Pad", PL_VALUES(x, pads, NULL, pl_emit_ints(b, PL_INTS(axis))), PL_NO_ATTRS);
}

/* The cache, grown to the total length if it is shorter, with each sample's new rows at its start.
 */
static pl_value *update_cache(pl_builder *b, const pl_node *node, int input, pl_value *rows,
                              pl_value *starts) {
    pl_value *past = pl_input(node, input);
    if (!past) return rows;
    pl_value *total =
        pl_reshape_to(b, pl_cast(b, pl_input(node, GQA_TOTAL), PLAIT_INT64), PL_INTS(1));
    pl_value *missing =
        pl_emit2(b, "Max", pl_sub(b, total, pl_size_of(b, past, 2)), pl_emit_ints(b, PL_INTS(0)));
    return pl_emit3(b, "TensorScatter", pad_end(b, past, 2, missing), rows, starts);
}

/* A sink takes a share of the softmax and gives nothing: it is a key and a value of zeros. */
static void add_sink(pl_builder *b, const pl_node *node, heads *h) {
    pl_value *one = pl_emit_ints(b, PL_INTS(1));
    h->k = pad_end(b, h->k, 2, one);
    h->v = pad_end(b, h->v, 2, one);
    h->bias = pad_end(b, h->bias, -1, one);
    if (!pl_input(node, GQA_SINK)) return;
    pl_value *is_sink =
        pl_emit2(b, "Equal", positions_of(b, h->k), pl_shift(b, pl_length_of(b, h->k, 2), -1));
    h->bias =
        pl_where(b, is_sink, pl_unsqueeze(b, pl_input(node, GQA_SINK), PL_INTS(1, 2)), h->bias);
}

/* `own` is each query's position, and `last` each sample's last, both to broadcast with the scores.
 */
static void hide_unseen_keys(pl_builder *b, const pl_node *node, heads *h, pl_value *own,
                             pl_value *last) {
    pl_value *keys = positions_of(b, h->k);
    pl_value *visible =
        pl_emit2(b, "LessOrEqual", keys, pl_attr_int(node, "causal", 1) ? own : last);
    int64_t window = pl_attr_int(node, "local_window_size", -1);
    if (window > 0)
        visible = pl_emit2(b, "And", visible,
                           pl_emit2(b, "Greater", keys, pl_sub(b, own, pl_emit_int(b, window))));
    hide(b, h, visible, -INFINITY);
    pl_value *bias = pl_input(node, GQA_BIAS);
    if (bias)
        add_bias(b, h,
                 pad_end(b, bias, -1, pl_sub(b, pl_size_of(b, h->k, 2), pl_size_of(b, bias, -1))));
}

static void expand_group_query(pl_builder *b, const pl_node *node, pl_value **out) {
    refuse_group_features(b, node);
    if (pl_failed(b->env)) return;
    heads h = split_groups(b, node);
    h.q = normalize_heads(b, node, h.q, GQA_Q_NORM, "q_norm_epsilon");
    h.k = normalize_heads(b, node, h.k, GQA_K_NORM, "k_norm_epsilon");

    /* A first prompt that is padded on the right is shorter than the query, and starts at 0. */
    pl_value *last =
        pl_reshape(b, pl_cast(b, pl_input(node, GQA_LAST), PLAIT_INT64), pl_size_of(b, h.q, 0));
    pl_value *starts = pl_emit2(b, "Max", pl_sub(b, pl_shift(b, last, 1), pl_length_of(b, h.q, 2)),
                                pl_emit_int(b, 0));
    pl_value *own = pl_add(b, pl_unsqueeze(b, starts, PL_INTS(1)), positions_of(b, h.q));
    if (pl_attr_int(node, "do_rotary", 0)) {
        pl_value *positions = pl_input(node, GQA_POSITIONS) ? pl_input(node, GQA_POSITIONS) : own;
        int64_t interleaved = pl_attr_int(node, "rotary_interleaved", 0);
        h.q = rotate(b, h.q, pl_input(node, GQA_COS), pl_input(node, GQA_SIN), positions,
                     interleaved);
        h.k = rotate(b, h.k, pl_input(node, GQA_COS), pl_input(node, GQA_SIN), positions,
                     interleaved);
    }
    h.k = out[1] = update_cache(b, node, GQA_PAST_KEY, h.k, starts);
    h.v = out[2] = update_cache(b, node, GQA_PAST_VALUE, h.v, starts);
    hide_unseen_keys(b, node, &h, pl_unsqueeze(b, own, PL_INTS(1, 3)),
                     pl_unsqueeze(b, last, PL_INTS(1, 2, 3)));
    if (pl_input(node, GQA_SINK) || pl_attr_int(node, "smooth_softmax", 0) == 1)
        add_sink(b, node, &h);
    out[0] = attend(b, node, &h);
}

const pl_op pl_contrib_attention_ops[] = {
    {"Attention", PL_MICROSOFT_DOMAIN, .expand = expand_attention},
    {"QAttention", PL_MICROSOFT_DOMAIN, .expand = expand_quantized_attention},
    {"MultiHeadAttention", PL_MICROSOFT_DOMAIN, .expand = expand_multi_head},
    {"RotaryEmbedding", PL_MICROSOFT_DOMAIN, .expand = expand_rotary},
    {"GroupQueryAttention", PL_MICROSOFT_DOMAIN, .expand = expand_group_query},
    {0},
};
