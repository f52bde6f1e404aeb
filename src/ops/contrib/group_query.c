/* GroupQueryAttention in standard operators. */
#include "ops/contrib/group_query.h"

#include "ops/contrib/attend.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"

#include <math.h>

/* Each query brings a key, or none does, in a layer that borrows another's cache. */
static pl_edge *new_keys(pl_builder *b, const pl_node *node) {
    pl_edge *q = pl_input(node, QUERY), *k = pl_input(node, KEY);
    if (pl_same_length(q, 1, k, 1)) return k;
    pl_edge *any = pl_emit2(b, "Min", pl_size_of(b, k, 1), pl_emit_ints(b, PL_INTS(1)));
    pl_edge *length = pl_mul(b, pl_size_of(b, q, 1), any);
    return pl_reshape(b, k,
                      pl_concat(b, PL_EDGES(pl_size_of(b, k, 0), length, pl_size_of(b, k, 2)), 0));
}

static pl_attention_operands split_groups(pl_builder *b, const pl_node *node) {
    int64_t queries = pl_min(pl_head_count(b, node, "num_heads"), INT32_MAX),
            keys = pl_min(pl_head_count(b, node, "kv_num_heads"), INT32_MAX);
    if (pl_input(node, KEY))
        return (pl_attention_operands){pl_split_heads(b, pl_input(node, QUERY), queries),
                                       pl_split_heads(b, new_keys(b, node), keys),
                                       pl_split_heads(b, pl_input(node, VALUE), keys)};
    pl_edge *all = pl_split_heads(b, pl_input(node, QUERY), queries + 2 * keys);
    return (pl_attention_operands){pl_slice(b, all, 1, 0, queries),
                                   pl_slice(b, all, 1, queries, queries + keys),
                                   pl_slice(b, all, 1, queries + keys, INT64_MAX)};
}

static pl_edge *normalize_heads(pl_builder *b, const pl_node *node, pl_edge *x, int weights) {
    if (!pl_input(node, weights)) return x;
    return pl_emit(b, "RMSNormalization", PL_EDGES(x, pl_input(node, weights)),
                   PL_ATTRS(pl_float_attr("epsilon", pl_head_norm_epsilon(node, weights))));
}

static pl_edge *pad_end(pl_builder *b, pl_edge *x, int64_t axis, pl_edge *amount) {
    pl_edge *pads = pl_concat(b, PL_EDGES(pl_emit_ints(b, PL_INTS(0)), amount), 0);
    return pl_emit(b, "Pad", PL_EDGES(x, pads, NULL, pl_emit_ints(b, PL_INTS(axis))), PL_NO_ATTRS);
}

/* An input of counts as an int64 vector, with as many elements as `length` says. */
static pl_edge *counts_of(pl_builder *b, const pl_node *node, int input, pl_edge *length) {
    return pl_reshape(b, pl_cast(b, pl_input(node, input), PLAIT_INT64), length);
}

static pl_edge *total_length(pl_builder *b, const pl_node *node) {
    return counts_of(b, node, TOTAL, pl_emit_ints(b, PL_INTS(1)));
}

/* Without a cache, looking the positions up refuses one that lies past the new keys. */
static pl_edge *last_positions(pl_builder *b, const pl_node *node, const pl_attention_operands *h) {
    pl_edge *last = counts_of(b, node, LAST, pl_size_of(b, h->q, 0));
    return pl_input(node, PAST_KEY) ? last : pl_emit2(b, "Gather", pl_positions_of(b, h->k), last);
}

/* Each sample's first new position. A first prompt that is padded on the right is shorter than the
 * query, and starts at 0. */
static pl_edge *first_positions(pl_builder *b, const pl_node *node, pl_edge *q, pl_edge *last) {
    pl_edge *added = pl_input(node, QUERY_LENGTHS)
                         ? counts_of(b, node, QUERY_LENGTHS, pl_size_of(b, q, 0))
                         : pl_length_of(b, q, 2);
    return pl_emit2(b, "Max", pl_sub(b, pl_shift(b, last, 1), added), pl_emit_int(b, 0));
}

/* The columns of `positions` for which `x` has rows. */
static pl_edge *positions_for(pl_builder *b, pl_edge *positions, pl_edge *x) {
    if (pl_same_length(positions, 1, x, 2)) return positions;
    return pl_slice_between(b, positions, 1, pl_emit_ints(b, PL_INTS(0)), pl_size_of(b, x, 2));
}

/* A first prompt counts on from the first of position_ids, in every sample. */
static pl_edge *given_positions(pl_builder *b, const pl_node *node, pl_edge *q) {
    pl_edge *given = positions_for(b, pl_input(node, POSITIONS), q);
    if (pl_input(node, QUERY_LENGTHS)) return given;
    pl_edge *first = pl_slice(b, pl_slice(b, given, 0, 0, 1), 1, 0, 1);
    pl_edge *is_prompt = pl_emit2(b, "Equal", total_length(b, node), pl_size_of(b, q, 2));
    return pl_where(b, is_prompt, pl_add(b, first, pl_positions_of(b, q)), given);
}

static void rotate_heads(pl_builder *b, const pl_node *node, pl_attention_operands *h,
                         pl_edge *own) {
    pl_edge *positions = pl_input(node, POSITIONS) ? given_positions(b, node, h->q) : own;
    pl_edge *cos = pl_input(node, COS), *sin = pl_input(node, SIN);
    int64_t interleaved = pl_attr_int(node, "rotary_interleaved", 0);
    h->q = pl_rotate(b, h->q, cos, sin, positions, interleaved);
    h->k = pl_rotate(b, h->k, cos, sin, positions_for(b, positions, h->k), interleaved);
}

/* The cache, grown to the total length if it is shorter, with each sample's new rows at its start.
 */
static pl_edge *update_cache(pl_builder *b, const pl_node *node, int input, pl_edge *rows,
                             pl_edge *starts) {
    pl_edge *past = pl_input(node, input);
    if (!past) return rows;
    pl_edge *missing = pl_sub(b, total_length(b, node), pl_size_of(b, past, 2));
    missing = pl_emit2(b, "Max", missing, pl_emit_ints(b, PL_INTS(0)));
    return pl_emit3(b, "TensorScatter", pad_end(b, past, 2, missing), pl_cast_like(b, rows, past),
                    starts);
}

/* Caches that slide */

/* How many of a sample's first positions are gone once it has `length`; see pl_cache_slides(). */
static pl_edge *dropped_by(pl_builder *b, const pl_node *node, pl_edge *length) {
    pl_edge *capacity = pl_length_of(b, pl_input(node, PAST_KEY), 2);
    pl_edge *window = pl_emit_int(b, pl_attr_int(node, "local_window_size", 1));
    pl_edge *slack = pl_sub(b, capacity, window), *at_once = pl_shift(b, slack, 1);
    pl_edge *excess = pl_with_number(b, "Max", pl_sub(b, length, capacity), 0);
    return pl_mul(b, pl_div(b, pl_add(b, excess, slack), at_once), at_once);
}

/* For each sample, as vectors. */
typedef struct sliding {
    pl_edge *first; /* The position in the past's first row. */
    pl_edge *old;   /* The rows of the past that are filled. */
    pl_edge *evicted, *kept;
} sliding;

static sliding plan_sliding(pl_builder *b, const pl_node *node, pl_edge *k, pl_edge *starts,
                            pl_edge *last) {
    pl_edge *end = pl_shift(b, last, 1);
    pl_edge *before = pl_emit2(b, "Max", starts, pl_sub(b, end, pl_length_of(b, k, 2)));
    pl_edge *first = dropped_by(b, node, before), *next = dropped_by(b, node, end);
    return (sliding){first, pl_sub(b, before, first), pl_sub(b, next, first), pl_sub(b, end, next)};
}

/* Sets the present, and returns the past with the new rows and with nothing evicted. */
static pl_edge *slide_cache(pl_builder *b, const pl_node *node, sliding s, int output,
                            pl_edge *rows, pl_edge **out) {
    pl_edge *past = pl_input(node, pl_past_input(output));
    /* This refuses a cache that is shorter than the window. */
    pl_edge *window = pl_emit_ints(b, PL_INTS(pl_attr_int(node, "local_window_size", 1)));
    pl_edge *room = pl_emit2(b, "Max", pl_size_of(b, past, 2), window);
    past = pl_reshape(b, past, pl_shape_with(b, past, 2, room));
    pl_edge *longer = pl_emit3(b, "TensorScatter", pad_end(b, past, 2, pl_size_of(b, rows, 2)),
                               pl_cast_like(b, rows, past), s.old);
    pl_edge *places = pl_as_axis(b, pl_positions_of(b, past), 2, 4);
    pl_edge *is_kept = pl_emit2(b, "Less", places, pl_as_axis(b, s.kept, 0, 4));
    pl_edge *sources = pl_masked(b, is_kept, pl_add(b, places, pl_as_axis(b, s.evicted, 0, 4)));
    pl_edge *moved =
        pl_emit(b, "GatherElements", PL_EDGES(longer, pl_expand_like(b, sources, past)),
                PL_ATTRS(pl_int_attr("axis", 2)));
    out[output] = pl_where(b, is_kept, moved, past);
    return longer;
}

/* The bias has a column for each position, and `keys` has the position of each row of the cache. */
static pl_edge *bias_for_window(pl_builder *b, const pl_node *node, pl_edge *keys) {
    pl_edge *bias = pl_input(node, BIAS);
    if (!bias) return NULL;
    pl_edge *final = pl_shift(b, pl_length_of(b, bias, 3), -1);
    pl_edge *one = pl_emit_ints(b, PL_INTS(1));
    bias = pl_emit2(b, "Expand", bias, pl_shape_with(b, keys, 3, one));
    pl_edge *columns =
        pl_emit2(b, "Expand", pl_emit2(b, "Min", keys, final), pl_shape_with(b, bias, 3, one));
    return pl_emit(b, "GatherElements", PL_EDGES(bias, columns), PL_ATTRS(pl_int_attr("axis", 3)));
}

/* The scores */

/* A sink takes a share of the softmax and gives nothing: it is a key and a value of zeros. */
static void add_sink(pl_builder *b, const pl_node *node, pl_attention_operands *h) {
    pl_edge *one = pl_emit_ints(b, PL_INTS(1));
    h->k = pad_end(b, h->k, 2, one);
    h->v = pad_end(b, h->v, 2, one);
    h->bias = pad_end(b, h->bias, -1, one);
    if (!pl_input(node, SINK)) return;
    pl_edge *is_sink =
        pl_emit2(b, "Equal", pl_positions_of(b, h->k), pl_shift(b, pl_length_of(b, h->k, 2), -1));
    h->bias = pl_where(b, is_sink, pl_unsqueeze(b, pl_input(node, SINK), PL_INTS(1, 2)), h->bias);
}

/* The positions of the keys, of each query and of each sample's last all broadcast with the scores.
 */
static void hide_unseen_keys(pl_builder *b, const pl_node *node, pl_attention_operands *h,
                             pl_edge *keys, pl_edge *own, pl_edge *last) {
    pl_edge *limit = pl_attr_int(node, "causal", 1) ? pl_emit2(b, "Min", own, last) : last;
    pl_edge *visible = pl_emit2(b, "LessOrEqual", keys, limit);
    int64_t window = pl_attr_int(node, "local_window_size", -1);
    if (window >= 0)
        visible = pl_emit2(b, "And", visible,
                           pl_emit2(b, "Greater", keys, pl_sub(b, own, pl_emit_int(b, window))));
    pl_penalize_keys(b, h, visible, -INFINITY);
}

/* The bias covers the total length, and the cache may be longer. */
static pl_edge *bias_for_cache(pl_builder *b, const pl_node *node, pl_edge *k) {
    pl_edge *bias = pl_input(node, BIAS);
    if (!bias) return NULL;
    bias = pl_emit2(b, "Expand", bias, total_length(b, node));
    return pad_end(b, bias, -1, pl_sub(b, pl_size_of(b, k, 2), pl_size_of(b, bias, -1)));
}

/* Sets the presents, puts what the queries may see into `h`, and returns its keys' positions. */
static pl_edge *use_caches(pl_builder *b, const pl_node *node, pl_attention_operands *h,
                           pl_edge *starts, pl_edge *last, pl_edge **out) {
    if (!pl_cache_slides(node)) {
        h->k = out[KEY] = update_cache(b, node, PAST_KEY, h->k, starts);
        h->v = out[VALUE] = update_cache(b, node, PAST_VALUE, h->v, starts);
        h->bias = bias_for_cache(b, node, h->k);
        return pl_positions_of(b, h->k);
    }
    sliding s = plan_sliding(b, node, h->k, starts, last);
    h->k = slide_cache(b, node, s, KEY, h->k, out);
    h->v = slide_cache(b, node, s, VALUE, h->v, out);
    pl_edge *keys = pl_add(b, pl_as_axis(b, s.first, 0, 4), pl_positions_of(b, h->k));
    h->bias = bias_for_window(b, node, keys);
    return keys;
}

static void expand_group_query(pl_builder *b, const pl_node *node, pl_edge **out) {
    if (!pl_check_group_query(b->env, node) ||
        !pl_settle_ranks(b, node,
                         PL_RANKS({3, 3}, {3, 3}, {3, 3}, {4, 4}, {4, 4}, [COS] = {2, 2}, {2, 2},
                                  {2, 2}, {4, 4}, {1, 1}, [Q_NORM] = {1, 1}, {1, 1}),
                         out))
        return;
    pl_attention_operands h = split_groups(b, node);
    h.q = normalize_heads(b, node, h.q, Q_NORM);
    h.k = normalize_heads(b, node, h.k, K_NORM);

    pl_edge *last = last_positions(b, node, &h), *starts = first_positions(b, node, h.q, last);
    pl_edge *own = pl_add(b, pl_unsqueeze(b, starts, PL_INTS(1)), pl_positions_of(b, h.q));
    if (pl_attr_int(node, "do_rotary", 0)) rotate_heads(b, node, &h, own);
    pl_edge *keys = use_caches(b, node, &h, starts, last, out);
    h.k = pl_cast_like(b, h.k, h.q);
    h.v = pl_cast_like(b, h.v, h.q);
    hide_unseen_keys(b, node, &h, keys, pl_unsqueeze(b, own, PL_INTS(1, 3)),
                     pl_unsqueeze(b, last, PL_INTS(1, 2, 3)));
    if (pl_input(node, SINK) || pl_attr_int(node, "smooth_softmax", 0) == 1) add_sink(b, node, &h);
    out[0] = pl_attend(b, node, &h);
}

static pl_continuation continue_group_query(const pl_node *node, int output) {
    if (output != KEY && output != VALUE) return (pl_continuation){0};
    return (pl_continuation){pl_cache_slides(node) ? PL_CACHE_EVICTS : PL_CACHE_OVERWRITES,
                             pl_past_input(output), .axis = 2, .attends = true};
}

const pl_op pl_contrib_group_query_ops[] = {
    {"GroupQueryAttention", PL_MICROSOFT_DOMAIN, .flags = PL_OP_FUSION,
     .expand = expand_group_query, .infer = pl_infer_group_query, .run = pl_run_group_query,
     .any_layout = PL_ALL_INPUTS, .continues = continue_group_query,
     .axes = PL_BATCH_FIRST(~PL_INPUTS_FROM(6) | PL_INPUT(9) | PL_INPUT(10),
                            PL_INPUT(9) | PL_INPUT(10)),
     PL_ON_DEVICE(.on_host = PL_INPUT(LAST) | PL_INPUT(TOTAL) | PL_INPUT(POSITIONS) |
                             PL_INPUT(QUERY_LENGTHS),
                  .types = PL_F32 | PL_HALVES, .suits = pl_group_query_suits)},
    {0},
};
