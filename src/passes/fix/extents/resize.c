/* Nodes that are told the size of their result: Resize, Expand and Tile. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

#include <math.h>
#include <string.h>

enum { SCALES = 2, SIZES = 3 };

/* A ratio p/q is taken to be meant if p or q is 1, or if both are at most this. */
enum { SMALL_TERM = 4 };

/* Resize */

/* The earliest free size that was frozen to `size`, on this axis of a value of this rank. */
static const pl_axis_extent *size_on_axis(const pl_stretcher *s, int64_t size, int axis, int rank) {
    for (int i = 0; i < s->known_count; i++) {
        const pl_axis_extent *e = s->known[i];
        if (e->frozen == size && e->source && e->axis == axis && e->source->type.rank == rank)
            return e;
    }
    return NULL;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Whether a value is an input of the model, but for arithmetic on its elements and their order. */
static bool is_raw(const pl_edge *x) {
    enum { LONGEST_PREPARATION = 8 };
    for (int i = 0; i < LONGEST_PREPARATION && x && x->producer; i++) {
        const pl_op *op = pl_op_of(x->producer);
        x = op->flags & (PL_OP_ELEMENTWISE | PL_OP_RESHAPES) || op->moves ? pl_input(x->producer, 0)
                                                                          : NULL;
    }
    return x && pl_edge_is_input(x);
}

/* Half of (n + 1) // 2 is not always n // 4, and the frozen number may have been either. */
static void note_rounding(pl_stretcher *s, const pl_axis_extent *from, const pl_axis_extent *to) {
    pl_algebra *algebra = &s->f.algebra;
    for (int i = 0;
         i < s->known_count && s->known[i]->source && pl_edge_is_input(s->known[i]->source); i++) {
        const pl_axis_extent *whole = s->known[i];
        if (whole->depends == from->depends && whole->frozen > from->frozen &&
            whole->frozen % from->frozen == 0 && whole->frozen % to->frozen == 0)
            pl_note_guess(
                s, PL_GUESS_SCALE, to->size,
                pl_dim_floor_div(algebra, whole->size, pl_dim_of(whole->frozen / to->frozen)));
    }
}

/* A Resize nearly always restores a size that the model has had. If not, it scales, unless it may
 * be bringing any picture to the size that the model was trained at. */
static const pl_axis_extent *resized(pl_stretcher *s, pl_edge *x, int axis, int64_t size) {
    const pl_axis_extent *from = pl_extent_at(s, x, axis);
    if (size <= 0 || from->frozen <= 0) return NULL;
    if (!from->depends)
        return size == from->frozen ? NULL : size_on_axis(s, size, axis, x->type.rank);
    const pl_axis_extent *known = pl_known_size(s, size, from->depends);
    if (known) return known;
    int64_t divisor = common_divisor(size, from->frozen);
    int64_t p = size / divisor, q = from->frozen / divisor;
    if (q > 1 && (is_raw(x) || (p > 1 && (p > SMALL_TERM || q > SMALL_TERM))))
        pl_fix_refuse(&s->f, "resizes %lld to %lld, which may be a size of its own or a scale",
                      (long long)from->frozen, (long long)size);
    const pl_axis_extent *scaled = pl_combine(s, PL_EXTENT_PRODUCT, from, p);
    if (q > 1) scaled = pl_combine(s, PL_EXTENT_QUOTIENT, scaled, q);
    if (!pl_failed(s->f.env)) note_rounding(s, from, scaled);
    return scaled;
}

static void rewrite_sizes(pl_stretcher *s, pl_node *node) {
    const pl_axis_extent *changes[PLAIT_MAX_RANK] = {0};
    pl_dim sizes[PLAIT_MAX_RANK];
    pl_ints axes = pl_attr_ints(node, "axes");
    int count = pl_read_size_list(pl_input(node, SIZES), sizes), rank = pl_input_rank(node, 0);
    bool is_changed = false;
    for (int i = 0; i < count; i++) {
        int axis = i < axes.count ? pl_wrap_axis(node, axes.items[i]) : i;
        if (axis < 0 || axis >= rank || !pl_dim_is_concrete(sizes[i])) continue;
        changes[i] = resized(s, pl_input(node, 0), axis, sizes[i].n);
        is_changed |= changes[i] != NULL;
    }
    pl_edge *list = is_changed ? pl_spell_list(s, pl_input(node, SIZES), changes, count) : NULL;
    if (list && !pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, SIZES, list);
}

/* Old exporters divide one frozen size by another to get the scale. */
static void review_scales(pl_stretcher *s, const pl_node *node) {
    const pl_tensor *scales = pl_constant(pl_input(node, node->opset < 11 ? 1 : SCALES));
    if (!scales || pl_tensor_count(scales) != pl_input_rank(node, 0)) return;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++) {
        const pl_axis_extent *from = pl_extent_at(s, pl_input(node, 0), axis);
        double scale = pl_tensor_float(scales, axis), size = scale * (double)from->frozen;
        bool is_round = scale * 2 == round(scale * 2) || 1 / scale == round(1 / scale);
        if (from->depends && !is_round && fabs(size) < 1e9 && fabs(size - round(size)) < 1e-3 &&
            pl_known_size(s, (int64_t)round(size), from->depends))
            pl_fix_refuse(&s->f, "scales by %g, which may be a quotient of frozen sizes", scale);
    }
}

/* Where a pixel is read from depends on the ratio of the sizes, so a trial must keep that. */
static void keep_ratios(pl_stretcher *s, const pl_node *node) {
    const pl_type *x = &pl_input(node, 0)->type, *y = &node->outputs[0]->type;
    int64_t corner =
        strcmp(pl_attr_string(node, "coordinate_transformation_mode", ""), "align_corners") == 0;
    for (int axis = 0; axis < x->rank && y->rank == x->rank; axis++) {
        int64_t from = pl_frozen_value(s, x->dims[axis]) - corner;
        int64_t to = pl_frozen_value(s, y->dims[axis]) - corner;
        if (pl_dim_is(x->dims[axis], 1)) continue;
        pl_algebra *algebra = &s->f.algebra;
        pl_keep_steady(s,
                       pl_dim_sub(algebra, pl_dim_affine(algebra, x->dims[axis], to, -corner * to),
                                  pl_dim_affine(algebra, y->dims[axis], from, -corner * from)));
    }
}

bool pl_stretch_resize(pl_stretcher *s, pl_node *node) {
    if ((!pl_node_is(node, "Resize") && !pl_node_is(node, "Upsample")) ||
        pl_input_rank(node, 0) < 0 || !pl_output(node, 0))
        return false;
    review_scales(s, node);
    if (!pl_facts_of(s, pl_input(node, 0))->is_constant) rewrite_sizes(s, node);
    pl_retype(s, node, NULL);
    if (!pl_failed(s->f.env)) keep_ratios(s, node);
    return true;
}

/* Expand and Tile */

bool pl_stretch_repeat(pl_stretcher *s, pl_node *node) {
    const pl_axis_extent *changes[PLAIT_MAX_RANK] = {0}, *extents[PLAIT_MAX_RANK] = {0};
    pl_dim sizes[PLAIT_MAX_RANK];
    bool expands = pl_node_is(node, "Expand"), is_changed = false;
    int rank = pl_input_rank(node, 0);
    if ((!expands && !pl_node_is(node, "Tile")) || rank < 0) return false;
    pl_edge *x = pl_input(node, 0);
    int count = pl_read_size_list(pl_input(node, 1), sizes);
    for (int i = 0; i < count; i++) {
        int axis = i + rank - count;
        const pl_axis_extent *from =
            axis < 0 ? pl_rigid(s, 1) : pl_extent_at(s, pl_input(node, 0), axis);
        int64_t size = pl_frozen_value(s, sizes[i]);
        uint32_t depends = pl_dependence(s, sizes[i]);
        if (size > 1 && expands && size == from->frozen && from->depends && !depends) {
            changes[i] = pl_rigid(s, 1);
            is_changed = true;
        } else if (size > 1 && expands && size == from->frozen && depends && !from->depends) {
            const pl_axis_extent *wanted = pl_known_size(s, size, depends);
            if (wanted) pl_grow_input(s, node, 0, axis, wanted);
        } else if (sizes[i].n > 1 && from->frozen == 1 && pl_known_size(s, size, 0) &&
                   !pl_facts_of(s, x)->is_constant) {
            extents[rank > count ? axis : i] = pl_doubtful(s, size);
        }
    }
    pl_edge *list = is_changed ? pl_spell_list(s, pl_input(node, 1), changes, count) : NULL;
    if (list && !pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, 1, list);
    pl_retype(s, node, extents);
    return true;
}
