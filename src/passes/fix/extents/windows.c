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
    return pl_read_pad(pl_input(node, 0)->producer, axis, out_before, out_after);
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

static bool overlaps(window w) {
    return w.stride > 1 && w.span > w.stride;
}

/* Uneven padding alone could be a fixed choice. It is not if the same model pads evenly wherever
 * SAME_UPPER would. */
pl_padding pl_padding_of(const pl_model *typed) {
    bool has_even = false, has_uneven = false, has_other = false;
    for (const pl_node *node = typed->graph->first; node; node = node->next)
        for (int axis = FIRST_SPATIAL; is_explicit(node) && axis < pl_input_rank(node, 0); axis++) {
            pl_dim size = pl_input(node, 0)->type.dims[axis];
            window w = window_of(node, axis, size.n);
            if (!pl_dim_is_concrete(size) || !overlaps(w)) continue;
            has_other |= !is_same_upper(w);
            has_even |= is_same_upper(w) && w.before == w.after;
            has_uneven |= is_same_upper(w) && w.before != w.after;
        }
    if (!has_uneven) return PL_PADDING_FIXED;
    return has_even && !has_other ? PL_PADDING_BY_SIZE : PL_PADDING_UNCLEAR;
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
    bool has_overlap = false;
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++) {
        window w = frozen_window(s, node, axis);
        if (!is_same_upper(w) || entry(node, "dilations", axis - FIRST_SPATIAL, 1) != 1)
            return false;
        has_overlap |= overlaps(w);
    }
    if (s->padding != PL_PADDING_BY_SIZE || !has_overlap || !can_absorb_pad(node)) return false;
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

/* Whether the Pad ahead of the node is all its padding, and is what "same" padding would be. */
static bool is_padded_by_pad_alone(pl_stretcher *s, const pl_node *node) {
    pl_ints own = pl_attr_ints(node, "pads");
    for (int i = 0; i < own.count; i++)
        if (own.items[i]) return false;
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++) {
        window w = frozen_window(s, node, axis);
        if (w.before + w.after != w.span - 1 && !(overlaps(w) && is_same_upper(w))) return false;
    }
    return true;
}

/* Old exporters put a Pad ahead of every AveragePool, even one that adds nothing. */
bool pl_pad_serves_window(pl_stretcher *s, const pl_node *pad) {
    for (const pl_use *use = pad->outputs[0]->uses; use; use = use->next)
        if (use == use->node->inputs && is_explicit(use->node) &&
            (pl_node_is(use->node, "AveragePool") || is_padded_by_pad_alone(s, use->node)))
            return true;
    return false;
}

/* What is left over by a stride */

/* Whether or not a window's padding was computed from the size, it is right at the sizes that leave
 * the frozen remainder by the stride. */
static void guard_remainder(pl_stretcher *s, pl_node *node, int axis, int64_t stride) {
    const pl_axis_extent *e = pl_extent_at(s, pl_input(node, 0), axis);
    if (!e->depends || stride == 1) return;
    const pl_axis_extent *strides = pl_combine(s, PL_EXTENT_QUOTIENT, e, stride);
    const pl_axis_extent *whole = pl_combine(s, PL_EXTENT_PRODUCT, strides, stride);
    pl_guard_input(s, node, axis, pl_combine(s, PL_EXTENT_SUM, whole, e->frozen % stride));
}

static bool may_be_padded_by_size(const pl_stretcher *s, window w, uint32_t depends) {
    return w.after > w.before || depends & s->fitted ||
           (s->padding != PL_PADDING_FIXED && overlaps(w) && is_same_upper(w));
}

/* Whether a Conv embeds patches, or is a causal one, and its last window ends with its input. Some
 * programs pad any input until that is so, and others drop the rest. A Conv that keeps its channels
 * only shortens a sequence, as for the keys in SegFormer. */
static bool leaves_no_rest(const pl_node *node, window w) {
    if (!pl_node_is(node, "Conv") || pl_input_rank(node, 1) < FIRST_SPATIAL ||
        pl_dim_same(pl_input(node, 0)->type.dims[1], pl_input(node, 1)->type.dims[0]))
        return false;
    return w.stride > 1 && w.size % w.stride == 0 && w.before + w.after == w.span - w.stride &&
           (w.span == w.stride || w.before > w.after);
}

static void review_strides(pl_stretcher *s, pl_node *node) {
    window windows[PLAIT_MAX_RANK];
    /* A guard would hide the Pad ahead of the node. */
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++)
        windows[axis] = frozen_window(s, node, axis);
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++) {
        window w = windows[axis];
        pl_dim size = pl_input(node, 0)->type.dims[axis];
        if (may_be_padded_by_size(s, w, pl_dependence(s, size)))
            guard_remainder(s, node, axis, w.stride);
        else if (leaves_no_rest(node, w))
            pl_note_guess(s, PL_GUESS_DROPS_REST,
                          pl_dim_mod(&s->f.algebra, size, pl_dim_of(w.stride)), pl_dim_of(0));
    }
}

/* Models that flatten their patches into tokens, such as Swin and FocalNet, mostly pad to whole
 * ones. Those that keep a picture, such as ConvNeXt, do not. */
void pl_review_tokens(pl_stretcher *s, pl_node *node) {
    enum { TOKENS_RANK = 3 };
    if (!pl_node_is(node, "Reshape") || pl_input_rank(node, 0) <= TOKENS_RANK ||
        !pl_output(node, 0) || node->outputs[0]->type.rank != TOKENS_RANK)
        return;
    pl_node *conv = pl_input(node, 0)->producer;
    if (!pl_node_is(conv, "Conv") || conv->graph != node->graph || !is_explicit(conv)) return;
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(conv, 0); axis++) {
        window w = frozen_window(s, conv, axis);
        if (w.span == w.stride && leaves_no_rest(conv, w)) guard_remainder(s, conv, axis, w.stride);
    }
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

/* Whether TorchScript wrote the AveragePool for an adaptive one. It gives all others their pads. */
static bool was_adaptive(const pl_stretcher *s, const pl_node *node) {
    const char *producer = s->f.model->info.producer_name;
    return pl_node_is(node, "AveragePool") && node->attr_count == 2 &&
           !pl_attr_find(node, "pads") && producer && strcmp(producer, "pytorch") == 0;
}

/* Adaptive pools have few bins. But a MaxPool of 2 ends most stages of a plain CNN, and so does an
 * AveragePool in one that has pooled to many bins already, such as DenseNet. */
static void note_few_bins(pl_stretcher *s, const pl_node *node) {
    enum { MOST_BINS = 8 };
    bool is_average = pl_node_is(node, "AveragePool"), has_many = false;
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++) {
        window w = frozen_window(s, node, axis);
        has_many |= w.span > 1 && w.size / w.span > MOST_BINS;
    }
    s->averages_plainly |= is_average && has_many;
    if (has_many || pl_attr_int(node, "ceil_mode", 0) || (is_average && s->averages_plainly))
        return;
    for (int axis = FIRST_SPATIAL; axis < pl_input_rank(node, 0); axis++) {
        window w = frozen_window(s, node, axis);
        if (w.span > (is_average ? 1 : 2))
            pl_note_guess(s, PL_GUESS_PLAIN_POOL, pl_input(node, 0)->type.dims[axis],
                          pl_dim_of(w.size));
    }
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
    if (is_global && count + idle == spatial) {
        reduce_instead(s, node, whole, count);
        return true;
    }
    if (idle == spatial || (is_average && is_suspect) || was_adaptive(s, node))
        pl_fix_refuse(&s->f, "may be an adaptive pool, whose windows would change with the size");
    note_few_bins(s, node);
    return false;
}

bool pl_stretch_window(pl_stretcher *s, pl_node *node) {
    if (!is_explicit(node) || !pl_edge_dependence(s, pl_input(node, 0))) return false;
    if (!follow_pool(s, node) && !pad_by_size(s, node)) review_strides(s, node);
    pl_retype(s, node, NULL);
    return true;
}
