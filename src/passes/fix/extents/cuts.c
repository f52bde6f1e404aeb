/* Slice and Split along a free axis. A position that the export froze may count from the start,
 * from the end, or be where two joined parts meet. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"
#include "shape/prove.h"

enum { STARTS = 1, ENDS, AXES, STEPS };

/* How a Slice cuts one axis. */
typedef struct cut {
    int entry, count; /* Its place in the node's lists, and their length. */
    pl_dim start, end;
    int64_t step;
} cut;

static bool read_cut(const pl_node *node, int axis, cut *out) {
    pl_dim starts[PLAIT_MAX_RANK], ends[PLAIT_MAX_RANK];
    int64_t steps[PLAIT_MAX_RANK];
    int entry = pl_find_listed_axis(node, AXES, axis);
    int count = pl_read_size_operand(node, "starts", STARTS, starts);
    int step_count = pl_read_int_list(node, "steps", STEPS, steps);
    if (entry < 0 || entry >= count || pl_read_size_operand(node, "ends", ENDS, ends) != count ||
        (step_count != 0 && step_count != count))
        return false;
    *out = (cut){entry, count, starts[entry], ends[entry], step_count ? steps[entry] : 1};
    return true;
}

static bool set_bound(pl_stretcher *s, pl_node *node, int input, const cut *c,
                      const pl_axis_extent *bound) {
    const pl_axis_extent *changes[PLAIT_MAX_RANK] = {0};
    const char *name = input == STARTS ? "starts" : "ends";
    int64_t listed[PLAIT_MAX_RANK];
    if (!pl_input(node, input)) {
        if (!pl_dim_is_concrete(bound->size)) return false;
        pl_read_int_list(node, name, input, listed);
        listed[c->entry] = bound->size.n;
        return !pl_node_set_attr(s->f.env, node, pl_ints_attr(name, listed, c->count));
    }
    changes[c->entry] = bound;
    pl_edge *list = pl_spell_list(s, pl_input(node, input), changes, c->count);
    return !pl_failed(s->f.env) && !pl_node_set_input(s->f.env, node, input, list);
}

static const pl_axis_extent *the_end(pl_stretcher *s, const pl_node *node) {
    bool is_narrow = pl_input(node, ENDS) && pl_input(node, ENDS)->type.dtype != PLAIT_INT64;
    return pl_rigid(s, is_narrow ? INT32_MAX : INT64_MAX);
}

static void refuse_cut(pl_stretcher *s, const pl_axis_extent *e, int64_t at) {
    pl_fix_refuse(&s->f,
                  "cuts the size %s at %lld of %lld, and where it would cut another is a guess",
                  pl_dim_label(e->size).text, (long long)at, (long long)e->frozen);
}

/* Slice */

/* The start at any size, of a cut that starts at `at` and stops `margin` short of the end. */
static const pl_axis_extent *free_start(pl_stretcher *s, const pl_axis_extent *e, int64_t at,
                                        int64_t margin) {
    const pl_axis_extent *before = pl_extent_between(s, e, 0, at);
    if (before) return before;
    const pl_axis_extent *kept = margin ? NULL : pl_known_size(s, e->frozen - at, 0);
    if (2 * at < e->frozen || at == 1) return pl_rigid(s, at);
    if (kept && kept->depends != e->depends) return pl_combine(s, PL_EXTENT_PRODUCT, kept, -1);
    return at == e->frozen - 1 ? pl_rigid(s, -1) : NULL;
}

/* The same for the end. NULL means that it stays, though that may be wrong. */
static const pl_axis_extent *free_end(pl_stretcher *s, const pl_node *node, const pl_axis_extent *e,
                                      int64_t start, int64_t at) {
    if (at == e->frozen) return the_end(s, node);
    const pl_axis_extent *before = pl_extent_between(s, e, 0, at);
    if (before || at - start == 1) return before ? before : pl_rigid(s, at);
    if (start == e->frozen - at) return pl_rigid(s, -start);
    const pl_axis_extent *kept = pl_known_size(s, at - start, e->depends);
    /* Half of a size is as likely to be what a stride made of it by chance. */
    return kept && 2 * kept->frozen > e->frozen + 1 ? pl_combine(s, PL_EXTENT_SUM, kept, start)
                                                    : NULL;
}

/* Returns the extent of the result on that axis, or NULL to leave it to the shape rule. */
static const pl_axis_extent *free_cut(pl_stretcher *s, pl_node *node, const pl_axis_extent *e,
                                      const cut *c) {
    int64_t start = c->start.n, end = pl_dim_is_concrete(c->end) ? c->end.n : -1;
    if (c->step < 0) {
        if (start >= 0 && start < e->frozen &&
            !(start == e->frozen - 1 && set_bound(s, node, STARTS, c, pl_rigid(s, -1))))
            refuse_cut(s, e, start);
        return NULL;
    }
    bool ends_within = end > 0 && end <= e->frozen;
    const pl_axis_extent *from = NULL,
                         *to = ends_within ? free_end(s, node, e, pl_max(start, 0), end) : NULL;
    if (start == -e->frozen && start < -1) refuse_cut(s, e, 0);
    if (start > 0 && start < e->frozen) {
        from = free_start(s, e, start, ends_within ? e->frozen - end : 0);
        bool is_single = ends_within && end - start == 1 && end < e->frozen && !to->depends &&
                         !pl_extent_between(s, e, 0, end);
        if (!from || is_single || !set_bound(s, node, STARTS, c, from)) refuse_cut(s, e, start);
    }
    if (to && !set_bound(s, node, ENDS, c, to)) refuse_cut(s, e, end);
    if (ends_within && !to && start >= 0 && start < end)
        return pl_doubtful(s, pl_ceil_div(end - start, c->step));
    bool is_literal = pl_dim_is_concrete(c->start) && start >= 0 && start < end && c->step == 1;
    return is_literal && (ends_within || end >= INT32_MAX)
               ? pl_extent_between(s, e, pl_min(start, e->frozen), pl_min(end, e->frozen))
               : NULL;
}

static void follow_slice(pl_stretcher *s, pl_node *node) {
    const pl_axis_extent *extents[PLAIT_MAX_RANK] = {0};
    bool reverses = false, crops[PLAIT_MAX_RANK] = {0};
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++) {
        const pl_axis_extent *e = pl_extent_at(s, pl_input(node, 0), axis);
        cut c;
        if (!e->depends || !read_cut(node, axis, &c) || c.step == 0) continue;
        extents[axis] = free_cut(s, node, e, &c);
        reverses |= c.step < 0;
        crops[axis] = c.step == 1 && pl_dim_is_concrete(c.end) && c.end.n <= e->frozen;
    }
    pl_retype(s, node, extents);
    if (reverses && pl_output(node, 0)) pl_facts_of(s, node->outputs[0])->knows_size = true;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++)
        if (crops[axis]) pl_guard_fit(s, node, axis);
}

bool pl_lengthen_slice(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *wanted) {
    enum { LATEST_START = 2 }; /* Some tables keep their first rows for padding. */
    cut c;
    if (!read_cut(node, axis, &c) || c.step != 1 || !pl_dim_is_concrete(c.start)) return false;
    const pl_axis_extent *from = pl_extent_at(s, pl_input(node, 0), axis);
    if (!from->depends && from->frozen == wanted->frozen) {
        pl_edge *grown = pl_grow_axis(s, pl_input(node, 0), axis, wanted);
        return grown && !pl_node_set_input(s->f.env, node, 0, grown) &&
               set_bound(s, node, STARTS, &c, pl_rigid(s, 0)) &&
               set_bound(s, node, ENDS, &c, the_end(s, node));
    }
    if (!from->depends && (s->exact_only || s->past)) return false;
    pl_require_le(&s->f.algebra, wanted->size, from->size);
    if (c.start.n == -wanted->frozen ||
        (c.start.n > LATEST_START && !from->depends && c.start.n + wanted->frozen == from->frozen))
        return set_bound(s, node, STARTS, &c, pl_combine(s, PL_EXTENT_PRODUCT, wanted, -1));
    return c.start.n >= 0 && c.start.n <= LATEST_START &&
           set_bound(s, node, ENDS, &c, pl_combine(s, PL_EXTENT_SUM, wanted, c.start.n));
}

/* Split */

/* The part from `at` to `end`. Where the layout does not tell, a few positions that are split off
 * one end stay few, and the rest takes up the change. */
static const pl_axis_extent *free_part(pl_stretcher *s, const pl_axis_extent *e, int64_t at,
                                       int64_t end) {
    const pl_axis_extent *part = pl_extent_between(s, e, at, end);
    if (part) return part;
    if (end - at == 1 && e->frozen > 2 && (at == 0 || end == e->frozen)) return pl_rigid(s, 1);
    if (at <= 1 && end >= e->frozen - 1 && end - at > 1)
        return pl_combine(s, PL_EXTENT_SUM, e, end - at - e->frozen);
    refuse_cut(s, e, at ? at : end);
    return e;
}

static void follow_split(pl_stretcher *s, pl_node *node) {
    const pl_axis_extent *parts[PLAIT_MAX_RANK];
    int64_t sizes[PLAIT_MAX_RANK], at = 0;
    int axis = pl_attr_axis(node, 0), count = pl_read_int_list(node, "split", 1, sizes);
    bool is_free = axis >= 0 && axis < pl_input_rank(node, 0) && pl_input(node, 1) &&
                   pl_extent_at(s, pl_input(node, 0), axis)->depends;
    for (int i = 0; is_free && i < count; at += sizes[i++])
        parts[i] = free_part(s, pl_extent_at(s, pl_input(node, 0), axis), at, at + sizes[i]);
    pl_edge *list = is_free && count > 0 ? pl_spell_list(s, NULL, parts, count) : NULL;
    if (list && !pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, 1, list);
    pl_retype(s, node, NULL);
    for (int i = 0; list && i < count && !pl_failed(s->f.env); i++)
        if (pl_output(node, i) &&
            pl_extent_between(s, pl_extent_at(s, pl_input(node, 0), axis), 0, sizes[0]))
            pl_facts_of(s, node->outputs[i])->extents[axis] = parts[i];
}

bool pl_stretch_cut(pl_stretcher *s, pl_node *node) {
    if (!pl_edge_dependence(s, pl_input(node, 0))) return false;
    if (pl_node_is(node, "Slice"))
        follow_slice(s, node);
    else if (pl_node_is(node, "Split"))
        follow_split(s, node);
    else
        return false;
    return true;
}
