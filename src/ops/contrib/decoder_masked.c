/* ONNX Runtime's DecoderMaskedMultiHeadAttention: one step of a decoder, over a cache of a fixed
 * size or over an encoder's keys. */
#include "ops/contrib/attend.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

enum {
    QUERY,
    KEY,
    VALUE,
    MASK,
    SCORE_BIAS,
    PAST_KEY,
    PAST_VALUE,
    PAST_LENGTH,
    BEAM_WIDTH,
    BEAMS, /* For each sample and old position, the beam in whose cache that position lies. */
    BIAS
};
enum { RESULT, PRESENT_KEY, PRESENT_VALUE, SCORES };

static void check_operands(pl_builder *b, const pl_node *node) {
    bool has_cache = pl_input(node, PAST_KEY);
    if (!pl_input(node, KEY) != !pl_input(node, VALUE) || has_cache == !pl_input(node, PAST_VALUE))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "keys and values must be given together");
    if (has_cache &&
        !(pl_attr_int(node, "past_present_share_buffer", 0) && pl_input(node, PAST_LENGTH)))
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "past_key needs past_present_share_buffer and past_sequence_length");
    if (!has_cache && (pl_output(node, PRESENT_KEY) || pl_output(node, PRESENT_VALUE)))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "present_key needs past_key");
    if (!pl_output(node, SCORES) && pl_attr_int(node, "output_qk", 0))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "output_qk needs the output qk");
}

/* The query, key and value by head. An encoder's keys and values are so already, bias and all. */
static pl_attention_operands split_operands(pl_builder *b, const pl_node *node) {
    pl_edge *parts[] = {pl_input(node, QUERY), pl_input(node, KEY), pl_input(node, VALUE)};
    if (!parts[KEY])
        pl_emit_node(b, "Split", PL_EDGES(pl_input(node, QUERY)),
                     PL_ATTRS(pl_int_attr("axis", 2), pl_int_attr("num_outputs", 3)), 3, parts);
    pl_edge *start = pl_emit_ints(b, PL_INTS(0));
    for (int i = QUERY; i <= VALUE; i++) {
        pl_edge *x = parts[i];
        if (x->type.rank == 4) continue;
        pl_edge *width = pl_size_of(b, x, 2), *end = pl_add(b, start, width);
        pl_edges one_token = PL_EDGES(pl_size_of(b, x, 0), pl_emit_ints(b, PL_INTS(1)), width);
        x = pl_reshape(b, x, pl_concat(b, one_token, 0));
        if (pl_input(node, BIAS))
            x = pl_add(b, x, pl_slice_between(b, pl_input(node, BIAS), 0, start, end));
        parts[i] = pl_split_heads(b, x, pl_head_count(b, node, "num_heads"));
        start = end;
    }
    return (pl_attention_operands){parts[QUERY], parts[KEY], parts[VALUE]};
}

static pl_edge *first_of(pl_builder *b, pl_edge *x, int64_t axis, pl_edge *count) {
    return pl_slice_between(b, x, axis, pl_emit_ints(b, PL_INTS(0)), count);
}

/* The first `past` positions and the new one, each from the cache of the beam that wrote it. */
static pl_edge *follow_beams(pl_builder *b, const pl_node *node, pl_edge *seen, pl_edge *past) {
    pl_edge *beams = pl_input(node, BEAMS);
    if (!beams || !pl_input(node, BEAM_WIDTH)) return seen;
    pl_edge *width = pl_cast(b, pl_as_scalar(b, pl_input(node, BEAM_WIDTH)), PLAIT_INT64);
    return pl_follow_beams(b, seen, beams, width, past);
}

/* Writes the new row into the cache, and returns the rows that the query sees. */
static pl_edge *use_cache(pl_builder *b, const pl_node *node, int input, pl_edge *row,
                          pl_edge **out_present) {
    pl_edge *past = pl_cast(b, pl_input(node, PAST_LENGTH), PLAIT_INT64);
    past = pl_reshape_to(b, past, PL_INTS(1));
    pl_edge *starts = pl_emit2(b, "Expand", past, pl_size_of(b, row, 0));
    *out_present = pl_emit3(b, "TensorScatter", pl_input(node, input), row, starts);
    return follow_beams(b, node, first_of(b, *out_present, 2, pl_shift(b, past, 1)), past);
}

static void add_masks(pl_builder *b, const pl_node *node, pl_attention_operands *h) {
    pl_edge *mask = pl_input(node, MASK), *length = pl_size_of(b, h->k, 2);
    if (pl_input(node, SCORE_BIAS))
        h->bias = pl_widen(b, first_of(b, pl_input(node, SCORE_BIAS), 3, length));
    if (!mask) return;
    mask = pl_unsqueeze(b, first_of(b, mask, 1, length), PL_INTS(1, 2));
    pl_penalize_keys(b, h, pl_with_number(b, "Greater", mask, 0),
                     pl_attr_float(node, "mask_filter_value", -10000));
}

/* What goes into the softmax. */
static pl_edge *scores_of(pl_builder *b, const pl_node *node, const pl_attention_operands *h) {
    const pl_attr *scale =
        pl_attr_float(node, "scale", 0) != 0 ? pl_attr_find(node, "scale") : NULL;
    pl_edge *products = pl_matmul(b, h->q, pl_swap_last_axes(b, h->k));
    return pl_add_optional(b, pl_mul(b, products, pl_score_scale(b, scale, h->q)), h->bias);
}

static void expand_decoder_masked(pl_builder *b, const pl_node *node, pl_edge **out) {
    check_operands(b, node);
    int rank = pl_input(node, PAST_KEY) ? 3 : 4;
    if (pl_failed(b->env) ||
        !pl_settle_ranks(b, node,
                         PL_RANKS({3, 3}, {rank, rank}, {rank, rank}, {2, 2}, {4, 4}, {4, 4},
                                  {4, 4}, [BEAMS] = {3, 3}, {1, 1}),
                         out))
        return;
    pl_attention_operands h = split_operands(b, node);
    if (pl_input(node, PAST_KEY)) {
        h.k = use_cache(b, node, PAST_KEY, h.k, &out[PRESENT_KEY]);
        h.v = use_cache(b, node, PAST_VALUE, h.v, &out[PRESENT_VALUE]);
    }
    h = (pl_attention_operands){pl_widen(b, h.q), pl_widen(b, h.k), pl_widen(b, h.v)};
    add_masks(b, node, &h);
    out[RESULT] = pl_cast_like(b, pl_attend(b, node, &h), pl_input(node, QUERY));
    if (pl_output(node, SCORES))
        out[SCORES] = pl_cast_like(b, scores_of(b, node, &h), pl_input(node, QUERY));
}

/* A beam reads the caches of others. */
static int track_samples(const pl_site *s) {
    return pl_input(s->node, BEAMS) ? PL_AXIS_LOST : pl_track_batch_first(s);
}

const pl_op pl_contrib_decoder_masked_ops[] = {
    {"DecoderMaskedMultiHeadAttention", PL_MICROSOFT_DOMAIN, .expand = expand_decoder_masked,
     .axes = PL_AXES(track_samples, ~PL_INPUTS_FROM(PAST_LENGTH), PL_INPUT(SCORE_BIAS))},
    {0},
};
