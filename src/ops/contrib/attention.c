/* ONNX Runtime's Attention, QAttention and MultiHeadAttention. */
#include "ops/contrib/attend.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/quant/operands.h"

#include <math.h>

/* A vector holds each sample's end. At twice that length it goes on with each one's start. At three
 * times and two more, it goes on with offsets into packed sequences, which add nothing. */
static pl_edge *within_ends(pl_builder *b, const pl_attention_operands *h, pl_edge *mask) {
    pl_edge *batch = pl_size_of(b, h->q, 0), *length = pl_shape_of(b, mask);
    pl_edge *has_starts = pl_emit2(b, "Equal", length, pl_scale(b, batch, 2));
    pl_edge *has_offsets = pl_emit2(b, "Equal", length, pl_shift(b, pl_scale(b, batch, 3), 2));
    mask = pl_slice_between(b, pl_cast(b, mask, PLAIT_INT64), 0, pl_emit_ints(b, PL_INTS(0)),
                            pl_where(b, has_offsets, batch, length));
    pl_edge *rows = pl_shift(b, pl_cast(b, has_starts, PLAIT_INT64), 1);
    pl_edge *bounds = pl_reshape(
        b, mask, pl_concat(b, PL_EDGES(rows, batch, pl_emit_ints(b, PL_INTS(1, 1, 1))), 0));
    pl_edge *starts = pl_reduce(b, "ReduceSum", pl_slice(b, bounds, 0, 1, 2), PL_INTS(0), false);
    pl_edge *keys = pl_positions_of(b, h->k);
    pl_edge *before_end =
        pl_emit2(b, "Less", keys, pl_emit2(b, "Gather", bounds, pl_emit_int(b, 0)));
    return pl_emit2(b, "And", before_end, pl_emit2(b, "GreaterOrEqual", keys, starts));
}

/* The penalty is a float32: in fewer bits it may overflow, and would swamp the scores of a sample
 * that is all padding. */
static void hide_padding(pl_builder *b, const pl_node *node, pl_attention_operands *h,
                         pl_edge *mask) {
    int rank = pl_rank_of(b, mask);
    pl_edge *visible =
        rank == 1 ? within_ends(b, h, mask)
                  : pl_unsqueeze(b, pl_emit2(b, "Greater", mask, pl_scalar_like(b, mask, 0)),
                                 (pl_ints){(int64_t[]){1, 2}, rank == 2 ? 2 : 1});
    h->q = pl_widen(b, h->q);
    h->k = pl_widen(b, h->k);
    h->v = pl_widen(b, h->v);
    if (h->bias) h->bias = pl_widen(b, h->bias);
    pl_penalize_keys(b, h, visible, pl_attr_float(node, "mask_filter_value", -10000));
}

/* A query sees the past and the new keys up to its own. The last sees all, however many there are.
 * `h` has all the keys, of which `added` are new. */
static void hide_future(pl_builder *b, pl_attention_operands *h, pl_edge *added) {
    h->is_causal = pl_same_length(h->q, 2, added, -2);
    if (h->is_causal) return;
    pl_edge *queries = pl_unsqueeze(b, pl_positions_of(b, h->q), PL_INTS(1));
    pl_edge *is_last = pl_emit2(b, "Equal", queries, pl_shift(b, pl_length_of(b, h->q, 2), -1));
    pl_edge *total = pl_length_of(b, h->k, 2), *past = pl_sub(b, total, pl_length_of(b, added, -2));
    pl_edge *limit = pl_where(b, is_last, total, pl_add(b, queries, past));
    pl_penalize_keys(b, h, pl_emit2(b, "LessOrEqual", pl_positions_of(b, h->k), limit), -INFINITY);
}

static pl_edge *attend_with_masks(pl_builder *b, const pl_node *node, pl_attention_operands h,
                                  pl_edge *added, pl_edge *mask) {
    pl_edge *q = h.q;
    if (pl_attr_int(node, "unidirectional", 0)) hide_future(b, &h, added);
    if (mask) hide_padding(b, node, &h, mask);
    return pl_cast_like(b, pl_attend(b, node, &h), q);
}

/* Sets the present to `past`, which may be NULL, and then `added`, along their last axis but one.
 * Returns its filled part. With `filled`, the past is a buffer of which so many rows are in use. */
static pl_edge *extend_cache(pl_builder *b, pl_edge *past, pl_edge *added, pl_edge *filled,
                             pl_edge **out_present) {
    if (!past) return *out_present = added;
    int axis = past->type.rank - 2;
    if (!filled) return *out_present = pl_concat(b, PL_EDGES(past, added), axis);
    filled = pl_reshape_to(b, pl_cast(b, filled, PLAIT_INT64), PL_INTS(1));
    *out_present = pl_emit3(b, "TensorScatter", past, added,
                            pl_emit2(b, "Expand", filled, pl_size_of(b, past, 0)));
    return pl_slice_between(b, *out_present, axis, pl_emit_ints(b, PL_INTS(0)),
                            pl_add(b, filled, pl_size_of(b, added, axis)));
}

/* Optional inputs of Attention and QAttention. The past has the keys and the values stacked. */
typedef struct packed_inputs {
    pl_edge *mask, *past, *bias, *past_length;
} packed_inputs;

static pl_edge *shared_length(pl_builder *b, const pl_node *node, packed_inputs in) {
    if (!pl_attr_int(node, "past_present_share_buffer", 0)) return NULL;
    pl_refuse_feature(b, !in.past || !in.past_length,
                      "past_present_share_buffer without past and past_sequence_length");
    return in.past_length;
}

/* Attends within [batch, length, all of Q, K and V], and sets the two outputs. */
static void attend_packed(pl_builder *b, const pl_node *node, pl_edge *packed, packed_inputs in,
                          pl_edge **out) {
    pl_refuse_feature(b, pl_attr_int(node, "do_rotary", 0), "do_rotary");
    pl_ints widths = pl_attr_ints(node, "qkv_hidden_sizes");
    pl_edge *parts[3], *filled = shared_length(b, node, in);
    pl_emit_node(b, "Split", PL_EDGES(packed, widths.count ? pl_emit_ints(b, widths) : NULL),
                 PL_ATTRS(pl_int_attr("axis", 2),
                          widths.count ? (pl_attr){0} : pl_int_attr("num_outputs", 3)),
                 3, parts);
    for (int i = 0; i < 3; i++)
        parts[i] = pl_split_heads(b, parts[i], pl_head_count(b, node, "num_heads"));
    pl_attention_operands h = {parts[0], parts[1], parts[2], in.bias};
    if (in.past || pl_output(node, 1)) {
        pl_edge *keys = pl_unsqueeze(b, h.k, PL_INTS(0));
        pl_edge *added = pl_concat(b, PL_EDGES(keys, pl_unsqueeze(b, h.v, PL_INTS(0))), 0);
        pl_edge *both = extend_cache(b, in.past, added, filled, &out[1]);
        h.k = pl_squeeze(b, pl_slice(b, both, 0, 0, 1), PL_INTS(0));
        h.v = pl_squeeze(b, pl_slice(b, both, 0, 1, 2), PL_INTS(0));
    }
    out[0] = attend_with_masks(b, node, h, parts[1], in.mask);
}

static void expand_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (!pl_settle_ranks(b, node, PL_RANKS({3, 3}, {2, 2}, {1, 1}, {1, 3}, {5, 5}, {4, 4}), out))
        return;
    pl_edge *packed =
        pl_add_optional(b, pl_matmul(b, pl_input(node, 0), pl_input(node, 1)), pl_input(node, 2));
    attend_packed(
        b, node, packed,
        (packed_inputs){pl_input(node, 3), pl_input(node, 4), pl_input(node, 5), pl_input(node, 6)},
        out);
}

static void expand_quantized_attention(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (!pl_settle_ranks(b, node, PL_RANKS({3, 3}, {2, 2}, {1, 1}, [5] = {1, 3}, [8] = {5, 5}),
                         out))
        return;
    pl_edge *packed =
        pl_emit(b, PL_MICROSOFT_DOMAIN ":MatMulIntegerToFloat",
                PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 3), pl_input(node, 4),
                         pl_input(node, 6), pl_input(node, 7), pl_input(node, 2)),
                PL_NO_ATTRS);
    if (!pl_type_is_ranked(&packed->type)) { /* For want of a scale's rank. */
        pl_edge *rows = pl_sizes_of(b, pl_input(node, 0), 0, 2);
        packed = pl_reshape(b, packed,
                            pl_concat(b, PL_EDGES(rows, pl_size_of(b, pl_input(node, 1), 1)), 0));
    }
    attend_packed(b, node, packed, (packed_inputs){pl_input(node, 5), pl_input(node, 8)}, out);
}

/* Part `index` of [batch, length, heads, parts, size], as [batch, length, heads * size]. */
static pl_edge *unstack(pl_builder *b, pl_edge *stacked, int index) {
    return pl_reshape_to(b, pl_slice(b, stacked, 3, index, index + 1), PL_INTS(0, 0, -1));
}

/* The inputs of MultiHeadAttention. */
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

/* Where keys and values are left out, they are stacked with the last of the three that is given. */
static bool settle_multi_head(pl_builder *b, const pl_node *node, int first_stacked,
                              pl_edge **out) {
    pl_rank_range ranges[] = {{3, 3}, {3, 4}, {3, 4},
                              {1, 1}, {1, 3}, {4, 4},
                              {4, 4}, {4, 4}, [CACHE_INDIRECTION] = {3, 3}};
    if (first_stacked < VALUE) ranges[first_stacked] = (pl_rank_range){5, 5};
    return pl_settle_ranks(b, node, (pl_rank_ranges){ranges, PL_COUNT(ranges)}, out);
}

/* Beams part only after the prompt, so ONNX Runtime follows them only for a single query. */
static pl_edge *follow_beams(pl_builder *b, const pl_node *node, pl_edge *q, pl_edge *seen) {
    pl_edge *beams = pl_input(node, CACHE_INDIRECTION);
    if (!beams || pl_dim_is(beams->type.dims[1], 1)) return seen;
    pl_edge *is_step = pl_with_number(b, "Equal", pl_length_of(b, q, 2), 1);
    pl_edge *width = pl_where(b, is_step, pl_length_of(b, beams, 1), pl_emit_int(b, 1));
    return pl_follow_beams(b, seen, beams, width, pl_shift(b, pl_size_of(b, seen, 2), -1));
}

static void expand_multi_head(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_refuse_feature(b, !pl_input(node, PAST_KEY) != !pl_input(node, PAST_VALUE),
                      "a past key without a past value");
    pl_refuse_feature(b,
                      pl_input(node, CACHE_INDIRECTION) &&
                          !(pl_input(node, PAST_LENGTH) && pl_input(node, PAST_KEY)),
                      "cache_indirection without past_key and past_sequence_length");
    pl_refuse_feature(b, pl_output(node, 3), "the output qk");
    pl_refuse_feature(b, !pl_input(node, KEY) && pl_input(node, VALUE), "a value without a key");
    int first_stacked = !pl_input(node, KEY) ? QUERY : !pl_input(node, VALUE) ? KEY : 3;
    if (!settle_multi_head(b, node, first_stacked, out)) return;
    pl_edge *parts[3], *start = pl_emit_ints(b, PL_INTS(0));
    for (int i = QUERY; i <= VALUE; i++) {
        parts[i] = i < first_stacked ? pl_input(node, i)
                                     : unstack(b, pl_input(node, first_stacked), i - first_stacked);
        if (parts[i]->type.rank == 4)
            continue; /* Cached keys and values have their bias already. */
        if (pl_input(node, BIAS)) {
            pl_edge *end = pl_add(b, start, pl_size_of(b, parts[i], 2));
            parts[i] =
                pl_add(b, parts[i], pl_slice_between(b, pl_input(node, BIAS), 0, start, end));
            start = end;
        }
        parts[i] = pl_split_heads(b, parts[i], pl_head_count(b, node, "num_heads"));
    }
    pl_edge *seen[3], *filled = pl_input(node, PAST_LENGTH);
    for (int i = KEY; i <= VALUE; i++) {
        seen[i] = extend_cache(b, pl_input(node, PAST_KEY + i - KEY), parts[i], filled, &out[i]);
        seen[i] = follow_beams(b, node, parts[QUERY], seen[i]);
    }
    pl_attention_operands h = {parts[QUERY], seen[KEY], seen[VALUE], pl_input(node, SCORE_BIAS)};
    out[0] = attend_with_masks(b, node, h, parts[KEY], pl_input(node, MASK));
}

/* The past and the present stack keys and values, ahead of the batch. */
static int track_stacked_cache(const pl_site *s) {
    enum { CACHE_RANK = 5 };
    return s->axis == (s->rank == CACHE_RANK) ? 0 : PL_AXIS_LOST;
}

/* A beam reads the caches of others. */
static int track_multi_head(const pl_site *s) {
    return pl_input(s->node, CACHE_INDIRECTION) ? PL_AXIS_LOST : pl_track_batch_first(s);
}

const pl_op pl_contrib_attention_ops[] = {
    {"Attention", PL_MICROSOFT_DOMAIN, .expand = expand_attention,
     .axes = PL_AXES(track_stacked_cache, PL_INPUT(0) | PL_INPUT(3) | PL_INPUT(4) | PL_INPUT(5),
                     PL_INPUT(5))},
    {"QAttention", PL_MICROSOFT_DOMAIN, .expand = expand_quantized_attention,
     .no_gradient = PL_ROUNDS,
     .axes = PL_AXES(track_stacked_cache, PL_INPUT(0) | PL_INPUT(5) | PL_INPUT(8))},
    {"MultiHeadAttention", PL_MICROSOFT_DOMAIN, .expand = expand_multi_head,
     .axes = PL_AXES(track_multi_head, ~(PL_INPUT(BIAS) | PL_INPUT(PAST_LENGTH)),
                     PL_INPUT(SCORE_BIAS))},
    {0},
};
