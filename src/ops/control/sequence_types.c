#include "ops/control/sequence_types.h"

#include "ops/control/subgraph.h"
#include "ops/core/contents.h"
#include "shape/symbols.h"

#include <inttypes.h>

enum { MOST_FOLLOWED_ITEMS = 128 };

static const pl_type *keep(pl_infer *c, pl_type type) {
    return pl_arena_copy(c->env, c->arena, &type, 1, sizeof type);
}

static void set_sequence(pl_infer *c, const pl_type *element, pl_dim length) {
    c->out[0] =
        (pl_type){PL_TYPE_SEQUENCE, .rank = PL_UNKNOWN_RANK, .element = element, .length = length};
}

/* Room for the types of the output's items, if there are few enough to follow; or else NULL. */
static pl_type *follow_items(pl_infer *c) {
    pl_dim length = c->out[0].length;
    if (!pl_dim_is_concrete(length) || length.n < 0 || length.n > MOST_FOLLOWED_ITEMS) return NULL;
    pl_type *items = pl_arena_alloc(c->env, c->arena, (size_t)length.n, sizeof *items);
    c->out[0].items = items;
    return items;
}

/* Input 0, or NULL with the output unknown if it is not known to be a sequence. */
static const pl_type *sequence_input(pl_infer *c) {
    c->out[0] = pl_type_unknown();
    return c->in[0]->kind == PL_TYPE_SEQUENCE && c->in[0]->element ? c->in[0] : NULL;
}

/* Demands that a position is from -length to `last`. Gives it if it is concrete, or else -1. */
static int64_t require_position(pl_infer *c, pl_dim position, pl_dim length, pl_dim last) {
    if (!pl_require_le(c->algebra, pl_dim_affine(c->algebra, length, -1, 0), position) ||
        !pl_require_le(c->algebra, position, last))
        pl_infer_fail(c, "position %s is out of range for a sequence of %s",
                      pl_dim_label(position).text, pl_dim_label(length).text);
    if (pl_failed(c->env) || !pl_dim_is_concrete(position) || !pl_dim_is_concrete(length))
        return -1;
    return position.n < 0 ? position.n + length.n : position.n;
}

void pl_infer_sequence_empty(pl_infer *c) {
    int64_t dtype = pl_attr_int(c->node, "dtype", PLAIT_FLOAT32);
    if (!pl_infer_check(c, pl_dtype_is_valid(dtype), "dtype %" PRId64 " is no element type", dtype))
        return;
    set_sequence(c, keep(c, pl_type_tensor((plait_dtype)dtype, PL_UNKNOWN_RANK, NULL)),
                 pl_dim_of(0));
    follow_items(c);
}

void pl_infer_sequence_construct(pl_infer *c) {
    for (int i = 0; i < c->in_count; i++)
        if (!pl_infer_check(c, c->in[i], "input %d is missing", i)) return;
    pl_type element = pl_type_without_elements(c->in[0]);
    for (int i = 1; i < c->in_count; i++)
        pl_type_join(c->algebra, c->arena, &element, c->in[i], &element);
    set_sequence(c, keep(c, element), pl_dim_of(c->in_count));
    pl_type *items = follow_items(c);
    for (int i = 0; items && i < c->in_count; i++)
        items[i] = pl_type_without_elements(c->in[i]);
}

void pl_infer_sequence_insert(pl_infer *c) {
    const pl_type *sequence = sequence_input(c);
    if (!sequence) return;
    pl_dim length = sequence->length;
    pl_type item = pl_type_without_elements(c->in[1]), element;
    if (pl_type_join(c->algebra, c->arena, sequence->element, &item, &element)) return;
    int64_t at = require_position(c, c->in[2] ? pl_infer_size(c, 2, 0) : length, length, length);
    set_sequence(c, keep(c, pl_dim_is(length, 0) ? item : element),
                 pl_dim_affine(c->algebra, length, 1, 1));
    pl_type *items = sequence->items && at >= 0 ? follow_items(c) : NULL;
    for (int64_t i = 0; items && i <= length.n; i++)
        items[i] = i == at ? item : sequence->items[i - (i > at)];
}

void pl_infer_sequence_erase(pl_infer *c) {
    const pl_type *sequence = sequence_input(c);
    if (!sequence) return;
    pl_dim last = pl_dim_affine(c->algebra, sequence->length, 1, -1);
    int64_t at = require_position(c, pl_infer_size(c, 1, -1), sequence->length, last);
    set_sequence(c, sequence->element, last);
    pl_type *items = sequence->items && at >= 0 ? follow_items(c) : NULL;
    for (int64_t i = 0; items && i < last.n; i++)
        items[i] = sequence->items[i + (i >= at)];
}

void pl_infer_sequence_at(pl_infer *c) {
    const pl_type *sequence = sequence_input(c);
    if (!sequence) return;
    pl_dim last = pl_dim_affine(c->algebra, sequence->length, 1, -1);
    int64_t at = require_position(c, pl_infer_size(c, 1, 0), sequence->length, last);
    c->out[0] = sequence->items && at >= 0 ? sequence->items[at]
                                           : pl_type_instance(c->algebra, sequence->element);
}

void pl_infer_sequence_length(pl_infer *c) {
    c->out[0] = pl_type_tensor(PLAIT_INT64, 0, NULL);
    if (c->in[0]->kind == PL_TYPE_SEQUENCE) pl_contents_set(c, 0, &c->in[0]->length);
}

/* SplitToSequence */

static pl_type piece_of(const pl_type *whole, int axis, pl_dim size) {
    pl_type piece = pl_type_without_elements(whole);
    piece.dims[axis] = size;
    return piece;
}

static void split_into_slices(pl_infer *c, int axis) {
    const pl_type *whole = c->in[0];
    pl_type piece = piece_of(whole, axis, pl_dim_of(1));
    if (!pl_attr_int(c->node, "keepdims", 1)) {
        piece.rank--;
        for (int i = axis; i < piece.rank; i++)
            piece.dims[i] = whole->dims[i + 1];
    }
    set_sequence(c, keep(c, piece), whole->dims[axis]);
}

static void split_evenly(pl_infer *c, int axis) {
    pl_algebra *algebra = c->algebra;
    pl_dim total = c->in[0]->dims[axis], step = pl_infer_size(c, 1, 1);
    if (!pl_infer_check(c, pl_require_le(algebra, pl_dim_of(1), step),
                        "the split must be positive"))
        return;
    bool is_even = pl_prove_eq(algebra, pl_dim_mod(algebra, total, step), pl_dim_of(0));
    pl_dim count = pl_dim_ceil_div(algebra, total, step);
    set_sequence(c, keep(c, piece_of(c->in[0], axis, is_even ? step : pl_dim_unknown(algebra))),
                 count);
    pl_type *items = follow_items(c);
    for (int64_t i = 0; items && i < count.n; i++)
        items[i] = piece_of(c->in[0], axis,
                            i + 1 < count.n
                                ? step
                                : pl_dim_sub(algebra, total, pl_dim_affine(algebra, step, i, 0)));
}

static void split_by_sizes(pl_infer *c, int axis) {
    set_sequence(c, keep(c, piece_of(c->in[0], axis, pl_dim_unknown(c->algebra))),
                 c->in[1]->dims[0]);
    pl_type *items = follow_items(c);
    if (!items) return;
    pl_dim sizes[MOST_FOLLOWED_ITEMS], total = pl_dim_of(0);
    int count = pl_infer_sizes(c, 1, sizes, PL_COUNT(sizes));
    for (int i = 0; i < count; i++) {
        pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(0), sizes[i]), "a split is negative");
        items[i] = piece_of(c->in[0], axis, sizes[i]);
        total = pl_dim_add(c->algebra, total, sizes[i]);
    }
    pl_infer_equal(c, total, c->in[0]->dims[axis], "the sum of the splits and the axis");
}

void pl_infer_split_to_sequence(pl_infer *c) {
    const pl_type *whole = c->in[0], *split = c->in[1];
    if (!pl_type_is_ranked(whole) || (split && !pl_type_is_ranked(split))) {
        set_sequence(c, keep(c, pl_type_tensor(whole->dtype, PL_UNKNOWN_RANK, NULL)),
                     pl_dim_unknown(c->algebra));
        return;
    }
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", 0), whole->rank);
    if (!pl_infer_rank(c, 1, 0, 1)) return;
    (!split ? split_into_slices : split->rank == 0 ? split_evenly : split_by_sizes)(c, axis);
}

/* ConcatFromSequence */

/* The items' common type, with the sum of their sizes on `axis` unless that is to be a new one. */
static pl_type merge_items(pl_infer *c, const pl_type *sequence, int axis) {
    pl_type merged = sequence->items[0];
    for (int64_t i = 1; i < sequence->length.n; i++)
        for (int k = 0; k < merged.rank; k++) {
            pl_dim size = sequence->items[i].dims[k];
            merged.dims[k] = k == axis
                                 ? pl_dim_add(c->algebra, merged.dims[k], size)
                                 : pl_infer_equal(c, merged.dims[k], size, "the items' sizes");
        }
    return merged;
}

void pl_infer_concat_from_sequence(pl_infer *c) {
    const pl_type *sequence = sequence_input(c);
    if (!sequence || !pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(1), sequence->length),
                                     "the sequence is empty"))
        return;
    int64_t axis = pl_attr_int(c->node, "axis", 0);
    const pl_type *element = sequence->element;
    bool follows = sequence->items && pl_type_is_ranked(element);
    if (pl_attr_int(c->node, "new_axis", 0)) {
        pl_type item = follows ? merge_items(c, sequence, -1) : *element;
        pl_infer_stacked(c, 0, &item, sequence->length, axis);
        return;
    }
    c->out[0] = pl_type_instance(c->algebra, element);
    if (!pl_type_is_ranked(element)) return;
    int along = pl_infer_axis(c, axis, element->rank);
    if (follows)
        c->out[0] = merge_items(c, sequence, along);
    else if (pl_dim_is_static(element->dims[along]))
        c->out[0].dims[along] = pl_dim_mul(c->algebra, sequence->length, element->dims[along]);
}
