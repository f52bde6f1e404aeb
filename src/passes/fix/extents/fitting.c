/* Padding and cropping that make a size fit: to a multiple of the strides that follow, or back to
 * what it was before them. The export froze the amounts, which were often 0. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

/* A multiple of any usual stride: 2^12 * 3^3 * 5^3 * 7^2. */
enum { WHOLE_STRIDES = 677376000 };

/* How far the amount of a Pad is followed, in steps of the freed size. */
enum { LONGEST_PERIOD = 640 };

static bool is_one_size(uint32_t depends) {
    return depends && !(depends & (depends - 1));
}

/* The value of `size` when each symbol is `offset` above its frozen value. */
static int64_t value_beyond(const pl_stretcher *s, pl_dim size, int64_t offset) {
    const pl_stretch *r = s->result;
    for (int i = 0; i < r->size_count; i++)
        r->frozen_at[i] = (int64_t)((uint64_t)r->frozen_at[i] + (uint64_t)offset);
    int64_t value = pl_frozen_value(s, size);
    for (int i = 0; i < r->size_count; i++)
        r->frozen_at[i] = (int64_t)((uint64_t)r->frozen_at[i] - (uint64_t)offset);
    return value;
}

/* Sizes that come back */

/* The earlier size that this one is but for rounding, as n is for 2 * (n // 2); or NULL. */
static const pl_axis_extent *rounded_from(pl_stretcher *s, const pl_axis_extent *e) {
    const pl_axis_extent *earlier =
        is_one_size(e->depends) ? pl_known_size(s, e->frozen, e->depends) : NULL;
    if (!earlier || pl_same_at_any_size(s, earlier->size, e->size)) return NULL;
    int64_t far = value_beyond(s, e->size, WHOLE_STRIDES);
    return far > 0 && far == value_beyond(s, earlier->size, WHOLE_STRIDES) ? earlier : NULL;
}

void pl_guard_fit(pl_stretcher *s, pl_node *node, int axis) {
    pl_edge *y = pl_output(node, 0);
    if (!y || pl_failed(s->f.env) || !pl_type_is_ranked(&y->type) || axis >= y->type.rank) return;
    const pl_axis_extent *earlier = rounded_from(s, pl_extent_at(s, y, axis));
    if (earlier) pl_guard_output(s, node, axis, earlier);
}

/* Whether the node's first input has that freed size, and has less of it on every axis. */
static bool enlarges(pl_stretcher *s, const pl_node *node, const pl_axis_extent *e) {
    int64_t longest = 0;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++) {
        const pl_axis_extent *from = pl_facts_of(s, pl_input(node, 0))->extents[axis];
        if (from && from->depends == e->depends) longest = pl_max(longest, from->frozen);
    }
    return longest > 0 && longest < e->frozen;
}

/* Steps that were pooled and are spread again are meant to line up with those before, as in SEW. A
 * picture, or what a ConvTranspose makes, is as often left at the size that it comes to. */
void pl_review_enlargement(pl_stretcher *s, pl_node *node) {
    pl_edge *y = pl_output(node, 0);
    if (!y || pl_failed(s->f.env) || !pl_facts_of(s, y)->reads_data || pl_node_is(node, "Pad"))
        return;
    bool sets_size = (pl_node_is(node, "Slice") || pl_node_is(node, "Resize")) &&
                     pl_input_rank(node, 0) == y->type.rank;
    for (int axis = 0; pl_type_is_ranked(&y->type) && axis < y->type.rank; axis++) {
        const pl_axis_extent *e = pl_facts_of(s, y)->extents[axis];
        if (sets_size) pl_drop_guess(s, pl_input(node, 0)->type.dims[axis], y->type.dims[axis]);
        const pl_axis_extent *earlier = e && enlarges(s, node, e) ? rounded_from(s, e) : NULL;
        if (!earlier) continue;
        if (e->depends & s->sides || pl_node_is(node, "ConvTranspose"))
            pl_note_guess(s, PL_GUESS_NO_CROP, e->size, earlier->size);
        else
            pl_guard_output(s, node, axis, earlier);
    }
}

/* Pad */

bool pl_read_pad(const pl_node *pad, int axis, int64_t *out_before, int64_t *out_after) {
    enum { PADS = 1, AXES = 3 };
    if (!pl_node_is(pad, "Pad") || pl_input(pad, AXES)) return false;
    pl_dim pads[PLAIT_MAX_RANK];
    int rank = pl_input_rank(pad, 0), count = pl_read_size_operand(pad, "pads", PADS, pads);
    if (axis >= rank || count != 2 * rank || pads[axis].expr || pads[rank + axis].expr)
        return false;
    *out_before = pads[axis].n;
    *out_after = pads[rank + axis].n;
    return true;
}

/* Whether the amount is `p - size % p`, which adds a whole p where nothing is missing. A program
 * skips that with an `if`, and the export kept only the branch that it took. */
static bool pads_whole_multiples(const pl_stretcher *s, pl_dim size, pl_dim amount) {
    int64_t before = pl_frozen_value(s, amount);
    if (value_beyond(s, amount, WHOLE_STRIDES) != before) return false;
    for (int64_t offset = 1; offset <= LONGEST_PERIOD; offset++) {
        int64_t now = value_beyond(s, amount, offset);
        if (now > before && before >= 0)
            return value_beyond(s, size, offset) % (now - before + 1) == 0;
        before = now;
    }
    return false;
}

static void review_computed_amount(pl_stretcher *s, pl_node *node, int axis) {
    const pl_axis_extent *e = pl_extent_at(s, pl_input(node, 0), axis);
    pl_dim padded = node->outputs[0]->type.dims[axis];
    pl_dim amount = pl_dim_sub(&s->f.algebra, padded, e->size);
    if (pl_dim_is_concrete(padded))
        pl_fix_refuse(&s->f, "pads %s to %lld, which may be a size of its own or a frozen one",
                      pl_dim_label(e->size).text, (long long)padded.n);
    else if (pl_dependence(s, amount) && pads_whole_multiples(s, e->size, amount))
        pl_guard_output(s, node, axis, pl_combine(s, PL_EXTENT_SUM, e, pl_frozen_value(s, amount)));
}

/* What the amounts of a Pad say. One that adds nothing, or more at the end of a free axis, was made
 * to fit; so may one be that adds evenly. One that adds only channels is of no interest. */
typedef enum purpose { UNRELATED, MARGIN, FIT } purpose;

static purpose purpose_of(pl_stretcher *s, const pl_node *node) {
    purpose found = UNRELATED;
    bool is_idle = true;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++) {
        int64_t before, after;
        bool is_constant = pl_read_pad(node, axis, &before, &after);
        is_idle &= is_constant && !before && !after;
        if (!is_constant || (!before && !after)) continue;
        if (pl_dependence(s, pl_input(node, 0)->type.dims[axis]) && found != FIT)
            found = after > before ? FIT : MARGIN;
    }
    return is_idle ? FIT : found;
}

bool pl_stretch_pad(pl_stretcher *s, pl_node *node) {
    if (!pl_node_is(node, "Pad") || !pl_edge_dependence(s, pl_input(node, 0)) ||
        !pl_output(node, 0))
        return false;
    pl_fold_edge(s, pl_input(node, 1));
    pl_review_numbers(s, node);
    pl_retype(s, node, NULL);
    if (pl_failed(s->f.env) || node->outputs[0]->type.rank != pl_input_rank(node, 0)) return true;
    purpose found = pl_pad_serves_window(s, node) ? UNRELATED : purpose_of(s, node);
    if (found == FIT) s->fitted |= pl_edge_dependence(s, pl_input(node, 0));
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++) {
        if (!pl_dependence(s, pl_input(node, 0)->type.dims[axis])) continue;
        review_computed_amount(s, node, axis);
        if (found != UNRELATED) pl_guard_fit(s, node, axis);
    }
    return true;
}
