/* Convolutions and pools. They work at any size, unless the export computed their window or their
 * padding from the frozen one. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

#include <string.h>

enum { FIRST_SPATIAL = 2 };

/* A window along one axis, with the padding of a Pad ahead of the node counted in. */
typedef struct window {
    int64_t size, span, stride, before, after;
} window;

bool pl_slides_window(const pl_node *node) {
    return pl_input_rank(node, 0) > FIRST_SPATIAL &&
           (pl_node_is(node, "Conv") || pl_node_is(node, "ConvTranspose") ||
            pl_attr_find(node, "kernel_shape") || pl_attr_find(node, "strides"));
}

static int64_t entry(const pl_node *node, const char *name, int index, int64_t fallback) {
    pl_ints list = pl_attr_ints(node, name);
    return index < list.count ? list.items[index] : fallback;
}

/* Reads what the Pad that makes the node's input adds to an axis. False if there is no such Pad. */
static bool read_pad(const pl_node *node, int axis, int64_t *out_before, int64_t *out_after) {
    enum { PADS = 1, AXES = 3 };
    const pl_node *pad = pl_input(node, 0)->producer;
    int rank = pl_input_rank(node, 0);
    if (!pl_node_is(pad, "Pad") || pl_input(pad, AXES) || pl_input_rank(pad, 0) != rank)
        return false;
    const pl_tensor *pads = pl_constant(pl_input(pad, PADS));
    if (pl_input(pad, PADS) && (!pads || pl_tensor_count(pads) != 2 * (int64_t)rank)) return false;
    *out_before = pads ? pl_tensor_int(pads, axis) : entry(pad, "pads", axis, 0);
    *out_after = pads ? pl_tensor_int(pads, rank + axis) : entry(pad, "pads", rank + axis, 0);
    return true;
}

/* `padded` is the frozen size of the node's input on that axis. */
static window window_of(const pl_node *node, int axis, int64_t padded) {
    int spatial = axis - FIRST_SPATIAL, count = pl_input_rank(node, 0) - FIRST_SPATIAL;
    int64_t kernel = axis < pl_input_rank(node, 1) ? pl_input(node, 1)->type.dims[axis].n : 1;
    kernel = entry(node, "kernel_shape", spatial, kernel);
    window w = {.span = (kernel - 1) * entry(node, "dilations", spatial, 1) + 1,
                .stride = pl_max(entry(node, "strides", spatial, 1), 1)};
    read_pad(node, axis, &w.before, &w.after);
    w.size = padded - w.before - w.after;
    w.before += entry(node, "pads", spatial, 0);
    w.after += entry(node, "pads", count + spatial, 0);
    return w;
}

static bool is_explicit(const pl_node *node) {
    return pl_slides_window(node) && !pl_node_is(node, "ConvTranspose") &&
           strncmp(pl_attr_string(node, "auto_pad", ""), "SAME", 4) != 0;
}

/* Padding that was computed from the size */

static bool is_same_upper(window w) {
    int64_t total = pl_max((pl_ceil_div(w.size, w.stride) - 1) * w.stride + w.span - w.size, 0);
    return w.before == total / 2 && w.after == total - total / 2;
}

/* Uneven padding alone could be a fixed choice. It is not if the same model pads evenly wherever
 * SAME_UPPER would. */
bool pl_pads_by_size(const pl_model *typed) {
    bool has_even = false, has_uneven = false;
    for (const pl_node *node = typed->graph->first; node; node = node->next)
        for (int axis = FIRST_SPATIAL; is_explicit(node) && axis < pl_input_rank(node, 0); axis++) {
            pl_dim size = pl_input(node, 0)->type.dims[axis];
            window w = window_of(node, axis, size.n);
            if (!pl_dim_is_concrete(size) || w.stride == 1 || w.span <= w.stride) continue;
            if (!is_same_upper(w)) return false;
            *(w.before == w.after ? &has_even : &has_uneven) = true;
        }
    return has_even && has_uneven;
}

static window frozen_window(pl_stretcher *s, const pl_node *node, int axis) {
    return window_of(node, axis, pl_frozen_value(s, pl_input(node, 0)->type.dims[axis]));
}

/* Whether the Pad ahead of a Conv, if there is one, adds only zeros around the picture. */
static bool can_absorb_pad(const pl_node *node) {
    enum { VALUE = 2 };
    const pl_node *pad = pl_input(node, 0)->producer;
    int64_t before, after;
    for (int axis = 0; axis < FIRST_SPATIAL; axis++)
        if (!read_pad(node, axis, &before, &after) || before || after)
            return !pl_node_is(pad, "Pad");
    const pl_tensor *value = pl_constant(pl_input(pad, VALUE));
    return pl_node_is(node, "Conv") &&
           !strcmp(pl_attr_string(pad, "mode", "constant"), "constant") &&
           pl_attr_float(pad, "value", 0) == 0 &&
           (!pl_input(pad, VALUE) ||
            (value && pl_tensor_count(value) == 1 && !pl_tensor_float(value, 0)));
}

static bool pad_by_size(pl_stretcher *s, pl_node *node) {
    bool overlaps = false;
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++) {
        window w = frozen_window(s, node, axis);
        if (!is_same_upper(w) || entry(node, "dilations", axis - FIRST_SPATIAL, 1) != 1)
            return false;
        overlaps |= w.stride > 1 && w.span > w.stride;
    }
    if (!s->pads_by_size || !overlaps || !can_absorb_pad(node)) return false;
    const pl_node *pad = pl_input(node, 0)->producer;
    if (pl_node_is(pad, "Pad")) pl_node_set_input(s->f.env, node, 0, pl_input(pad, 0));
    pl_node_remove_attr(node, "pads");
    pl_node_set_attr(s->f.env, node, pl_string_attr("auto_pad", "SAME_UPPER"));
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++) {
        pl_dim rest = pl_dim_mod(&s->f.algebra, pl_input(node, 0)->type.dims[axis],
                                 pl_dim_of(frozen_window(s, node, axis).stride));
        pl_keep_steady(s, pl_dim_affine(&s->f.algebra, rest, 1, -pl_frozen_value(s, rest)));
    }
    return true;
}

/* Padding that is longer at the end is right, whether or not it was computed from the size, at the
 * sizes that leave the same remainder by the stride. A Reshape to such a size fails at the others.
 */
static void guard_remainders(pl_stretcher *s, pl_node *node) {
    const pl_axis_extent *extents[PLAIT_MAX_RANK], *sizes[PLAIT_MAX_RANK];
    pl_edge *guarded = pl_input(node, 0);
    int rank = guarded->type.rank;
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = pl_extent_at(s, guarded, axis);
    for (int axis = FIRST_SPATIAL; axis < rank; axis++) {
        window w = frozen_window(s, node, axis);
        const pl_axis_extent *e = extents[axis];
        if (!e->depends || w.stride == 1 || w.after <= w.before) continue;
        for (int i = 0; i < rank; i++)
            sizes[i] = pl_rigid(s, 0);
        const pl_axis_extent *strides = pl_combine(s, PL_EXTENT_QUOTIENT, e, w.stride);
        sizes[axis] =
            pl_combine(s, PL_EXTENT_SUM, pl_combine(s, PL_EXTENT_PRODUCT, strides, w.stride),
                       e->frozen % w.stride);
        guarded = pl_spell2(s, "Reshape", guarded, pl_spell_list(s, NULL, sizes, rank));
        if (!pl_failed(s->f.env)) pl_retype(s, guarded->producer, extents);
    }
    if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, 0, guarded);
}

/* Some models pad a picture to whole patches, and others drop the rest. If there was no rest at the
 * frozen size, the graph does not tell which this one did. */
static void warn_of_whole_patches(pl_stretcher *s, const pl_node *node) {
    const pl_edge *x = pl_input(node, 0);
    bool is_exact =
        pl_node_is(node, "Conv") && pl_edge_is_input(x) && pl_edge_dependence(s, x) & s->sides;
    for (int axis = FIRST_SPATIAL; is_exact && axis < x->type.rank; axis++) {
        window w = frozen_window(s, node, axis);
        is_exact =
            w.span > 1 && w.span == w.stride && !w.before && !w.after && w.size % w.span == 0;
    }
    if (is_exact)
        pl_model_warn(s->f.env, s->f.model,
                      "%s drops what is left of a side beyond whole patches; if the exported "
                      "program padded that, use only multiples of the patch size",
                      pl_node_label(node).text);
}

/* Adaptive pools, which an export turns into plain ones */

static void reduce_instead(pl_stretcher *s, pl_node *node, const int64_t *axes, int count) {
    enum { FIRST_OPSET_WITH_AXES_INPUT = 18 };
    node->op_type = pl_node_is(node, "MaxPool") ? "ReduceMax" : "ReduceMean";
    node->op = NULL;
    while (node->attr_count > 0)
        pl_node_remove_attr(node, node->attrs[0].name);
    pl_edge *list =
        node->opset < FIRST_OPSET_WITH_AXES_INPUT ? NULL : pl_spell_ints(s, axes, count);
    if (!list)
        pl_node_set_attr(s->f.env, node, pl_ints_attr("axes", axes, count));
    else if (!pl_failed(s->f.env))
        pl_node_set_input(s->f.env, node, 1, list);
}

/* Windows that tile an axis exactly may have been sized to give so many bins. One bin is a global
 * pool. Windows of 2, and those of a MaxPool, are nearly always what they seem. */
static bool follow_pool(pl_stretcher *s, pl_node *node) {
    int64_t whole[PLAIT_MAX_RANK];
    int count = 0, idle = 0, spatial = pl_input_rank(node, 0) - FIRST_SPATIAL;
    bool is_average = pl_node_is(node, "AveragePool"), is_suspect = false, is_global = false;
    if (!is_average && !(pl_node_is(node, "MaxPool") && node->output_count == 1)) return false;
    for (int axis = FIRST_SPATIAL; axis < FIRST_SPATIAL + spatial; axis++) {
        window w = frozen_window(s, node, axis);
        bool is_free = pl_dependence(s, pl_input(node, 0)->type.dims[axis]);
        if (w.before || w.after || w.span != w.stride || w.size % w.span) return false;
        idle += w.span == 1;
        if (w.span > 1 && w.span == w.size) whole[count++] = axis;
        is_global |= is_free && w.span > 2 && w.span == w.size;
        is_suspect |= is_free && w.span > 2;
    }
    if (is_global && count + idle == spatial)
        reduce_instead(s, node, whole, count);
    else if (idle == spatial || (is_average && is_suspect))
        pl_fix_refuse(&s->f, "may be an adaptive pool, whose windows would change with the size");
    else
        return false;
    return true;
}

bool pl_stretch_window(pl_stretcher *s, pl_node *node) {
    if (!is_explicit(node) || !pl_edge_dependence(s, pl_input(node, 0))) return false;
    warn_of_whole_patches(s, node);
    if (!follow_pool(s, node) && !pad_by_size(s, node)) guard_remainders(s, node);
    pl_retype(s, node, NULL);
    return true;
}
