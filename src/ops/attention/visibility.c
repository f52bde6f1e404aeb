#include "ops/attention/visibility.h"

#include <math.h>

/* Longer than any sequence, and short enough to add to a position. */
static const int64_t BEYOND_ALL_KEYS = INT64_MAX / 4;

/* A mask that is shorter than the keys shuts out the rest of them. */
static pl_edge *additive_mask(pl_builder *b, pl_edge *mask, pl_edge *k) {
    pl_edge *never = pl_scalar_like(b, k, -INFINITY);
    mask = mask->type.dtype == PLAIT_BOOL ? pl_where(b, mask, pl_scalar_like(b, k, 0), never)
                                          : pl_cast_like(b, mask, k);
    int rank = pl_rank_of(b, mask);
    if (rank == 0) return pl_emit2(b, "Expand", mask, pl_size_of(b, k, 2));
    if (k->type.rank == 4 && pl_dim_same(mask->type.dims[rank - 1], k->type.dims[2])) return mask;
    pl_edge *missing = pl_sub(b, pl_size_of(b, k, 2), pl_size_of(b, mask, -1));
    pl_edge *none = pl_emit_ints(b, PL_INTS(0));
    pl_edge *pads = pl_concat(b, PL_EDGES(none, pl_emit2(b, "Max", missing, none)), 0);
    pl_edge *padded =
        pl_emit(b, "Pad", PL_EDGES(mask, pads, never, pl_emit_ints(b, PL_INTS(-1))), PL_NO_ATTRS);
    /* This refuses a mask that is too long, and so tells inference that it fits the scores. */
    pl_edges sizes = PL_EDGES(pl_sizes_of(b, mask, 0, -1), pl_size_of(b, k, 2));
    return pl_reshape(b, padded, pl_concat(b, sizes, 0));
}

/* Each sample's count of keys that are not padding, as [batch, 1, 1, 1]; or NULL. */
static pl_edge *key_counts(pl_builder *b, const pl_node *node) {
    pl_edge *counts = pl_input(node, PL_KEY_COUNTS);
    return counts ? pl_unsqueeze(b, counts, PL_INTS(1, 2, 3)) : NULL;
}

/* Each query's own position among the keys plus `shift`, as a column. The queries follow the past,
 * or else end where the counted keys do. */
static pl_edge *query_positions(pl_builder *b, const pl_node *node, pl_edge *q, int64_t shift) {
    pl_edge *length = pl_length_of(b, q, 2), *past = pl_input(node, PL_PAST_KEY);
    pl_edge *positions = pl_add(b, pl_iota(b, length), pl_emit_int(b, shift));
    if (past) positions = pl_add(b, positions, pl_length_of(b, past, 2));
    positions = pl_unsqueeze(b, positions, PL_INTS(1));
    pl_edge *counts = past ? NULL : key_counts(b, node);
    return counts ? pl_add(b, positions, pl_sub(b, counts, length)) : positions;
}

/* How far a query sees to one side; -1 for no bound. */
static int64_t window_size(pl_builder *b, const pl_node *node, const char *name) {
    int64_t size = pl_attr_int(node, name, -1);
    if (size < -1) pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s must be -1 or more", name);
    return pl_min(size, BEYOND_ALL_KEYS);
}

pl_visibility pl_find_visibility(pl_builder *b, const pl_node *node, pl_edge *q, pl_edge *k) {
    pl_edge *given = pl_input(node, PL_GIVEN_MASK);
    pl_visibility v = {.positions = pl_iota(b, pl_length_of(b, k, 2))};
    v.mask = given ? additive_mask(b, given, k) : NULL;
    v.limit = key_counts(b, node);
    int64_t left = window_size(b, node, "left_window_size");
    int64_t right = window_size(b, node, "right_window_size");
    if (pl_attr_int(node, "is_causal", 0)) right = 0;
    if (right >= 0) {
        pl_edge *end = query_positions(b, node, q, right + 1);
        v.limit = v.limit ? pl_emit2(b, "Min", v.limit, end) : end;
    }
    if (left >= 0) {
        pl_edge *start = query_positions(b, node, q, -left);
        pl_edge *too_old = pl_emit2(b, "Less", v.positions, start);
        pl_edge *otherwise = v.mask ? v.mask : pl_scalar_like(b, k, 0);
        v.mask = pl_where(b, too_old, pl_scalar_like(b, k, -INFINITY), otherwise);
        if (!given) v.start = start;
    }
    return v;
}

pl_edge *pl_hide_keys(pl_builder *b, pl_visibility visibility, pl_edge *scores) {
    if (visibility.mask) scores = pl_add(b, scores, visibility.mask);
    if (!visibility.limit) return scores;
    pl_edge *visible = pl_emit2(b, "Less", visibility.positions, visibility.limit);
    return pl_where(b, visible, scores, pl_scalar_like(b, scores, -INFINITY));
}

pl_edge *pl_is_all_masked(pl_builder *b, pl_edge *x) {
    pl_edge *greatest = pl_reduce(b, "ReduceMax", x, PL_INTS(-1), true);
    return pl_emit2(b, "Equal", greatest, pl_scalar_like(b, x, -INFINITY));
}

/* The position of the first key that each row of `mask` leaves open. It is a float32, which counts
 * 2^24 keys exactly and is reduced several times faster than an int64. */
static pl_edge *first_open_key(pl_builder *b, pl_edge *mask, pl_edge *positions) {
    pl_edge *shut = pl_emit2(b, "Equal", mask, pl_scalar_like(b, mask, -INFINITY));
    pl_edge *none = pl_emit_scalar(b, PLAIT_FLOAT32, INFINITY);
    pl_edge *open = pl_where(b, shut, none, pl_cast_like(b, positions, none));
    return pl_reduce(b, "ReduceMin", open, PL_INTS(-1), true);
}

/* The mask and the limit are never joined, since that could take as much memory as the scores. */
pl_edge *pl_sees_nothing(pl_builder *b, const pl_node *node, pl_visibility visibility) {
    pl_edge *mask = visibility.mask, *limit = visibility.limit;
    if (visibility.start) {
        pl_edge *keys = pl_length_of(b, visibility.positions, 0);
        return pl_emit2(b, "LessOrEqual", limit ? pl_emit2(b, "Min", limit, keys) : keys,
                        pl_with_number(b, "Max", visibility.start, 0));
    }
    if (!limit) return mask ? pl_is_all_masked(b, mask) : NULL;
    if (!mask && !pl_input(node, PL_KEY_COUNTS)) return NULL;
    pl_edge *first = mask ? first_open_key(b, mask, visibility.positions) : pl_emit_int(b, 0);
    return pl_emit2(b, "LessOrEqual", pl_cast_like(b, limit, first), first);
}
