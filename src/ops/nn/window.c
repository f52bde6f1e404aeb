#include "ops/nn/window.h"

#include "kernels/conv.h"
#include <inttypes.h>
#include <string.h>

int64_t pl_window_attr(const pl_node *node, const char *name, int index, int64_t fallback) {
    pl_ints list = pl_attr_ints(node, name);
    return index < list.count ? list.items[index] : fallback;
}

static bool auto_pad_is(const pl_node *node, const char *mode) {
    const char *stated = pl_attr_string(node, "auto_pad", "");
    return strcmp(*stated ? stated : "NOTSET", mode) == 0;
}

bool pl_window_pads_end_more(const pl_node *node) {
    return auto_pad_is(node, "SAME_UPPER");
}

bool pl_window_pads_itself(const pl_node *node) {
    return auto_pad_is(node, "SAME_UPPER") || auto_pad_is(node, "SAME_LOWER") ||
           pl_attr_ints(node, "output_shape").count > 0;
}

bool pl_window_takes_pads(const pl_node *node) {
    return !pl_window_pads_itself(node) && !auto_pad_is(node, "VALID");
}

/* Checks that a list, unless it is absent, has `count` entries of `least` or more. The upper bound
 * keeps products of two entries from overflowing. */
static void check_list(pl_env *env, const pl_node *node, const char *name, int count,
                       int64_t least) {
    pl_ints list = pl_attr_ints(node, name);
    if (list.count != 0 && list.count != count)
        pl_fail(env, PLAIT_INVALID_MODEL, "%s has %" PRId64 " entries, but the input needs %d",
                name, list.count, count);
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i] < least || list.items[i] > INT32_MAX)
            pl_fail(env, PLAIT_INVALID_MODEL, "%s holds %" PRId64 ", outside %" PRId64 " to %d",
                    name, list.items[i], least, INT32_MAX);
}

static plait_status check_attributes(pl_env *env, const pl_node *node, int rank) {
    check_list(env, node, "kernel_shape", rank, 1);
    check_list(env, node, "strides", rank, 1);
    check_list(env, node, "dilations", rank, 1);
    check_list(env, node, "pads", 2 * rank, 0);
    check_list(env, node, "output_padding", rank, 0);
    /* Some writers put the batch and the channels first. */
    bool whole = pl_attr_ints(node, "output_shape").count == rank + 2;
    check_list(env, node, "output_shape", whole ? rank + 2 : rank, 0);
    if (!auto_pad_is(node, "NOTSET") && !auto_pad_is(node, "VALID") &&
        !auto_pad_is(node, "SAME_UPPER") && !auto_pad_is(node, "SAME_LOWER"))
        pl_fail(env, PLAIT_INVALID_MODEL,
                "auto_pad is '%s', not NOTSET, VALID, SAME_UPPER or SAME_LOWER",
                pl_attr_string(node, "auto_pad", ""));
    return pl_status(env);
}

/* From the first tap to the last. */
static pl_dim span_of(pl_algebra *algebra, const pl_symbolic_axis *axis) {
    return pl_dim_affine(algebra, axis->taps, axis->dilation, 1 - axis->dilation);
}

/* From the first tap of the first window to the last of the last. */
static pl_dim reach_of(pl_algebra *algebra, const pl_symbolic_axis *axis) {
    return pl_dim_add(algebra, pl_dim_affine(algebra, axis->positions, axis->stride, -axis->stride),
                      span_of(algebra, axis));
}

static void split_padding(pl_algebra *algebra, const pl_node *node, pl_dim total,
                          pl_symbolic_axis *axis) {
    pl_dim needed = pl_dim_max(algebra, total, pl_dim_of(0));
    axis->pad_begin = pl_dim_floor_div(
        algebra, pl_dim_affine(algebra, needed, 1, !pl_window_pads_end_more(node)), pl_dim_of(2));
    axis->pad_end = pl_dim_sub(algebra, total, axis->pad_begin);
}

static void count_positions(pl_algebra *algebra, const pl_node *node, int index,
                            pl_symbolic_axis *axis) {
    pl_dim stride = pl_dim_of(axis->stride), span = span_of(algebra, axis);
    if (pl_window_pads_itself(node)) {
        axis->positions = pl_dim_ceil_div(algebra, axis->size, stride);
        pl_dim total = pl_dim_sub(algebra, reach_of(algebra, axis), axis->size);
        split_padding(algebra, node, pl_dim_max(algebra, total, pl_dim_of(0)), axis);
        return;
    }
    /* How far past the image's end the last window may start. With ceil_mode it may overhang the
     * padding, as long as it starts before that. */
    pl_dim slack = pl_dim_sub(algebra, axis->pad_end, span);
    if (pl_attr_int(node, "ceil_mode", 0))
        slack =
            pl_dim_min(algebra, pl_dim_affine(algebra, slack, 1, axis->stride - 1), pl_dim_of(-1));
    pl_dim travel = pl_dim_add(algebra, pl_dim_add(algebra, axis->size, axis->pad_begin), slack);
    bool pools = strstr(node->op_type, "Pool") != NULL,
         rounds_up = pl_attr_int(node, "ceil_mode", 0);
    /* As in ONNX's own inference and ONNX Runtime, a pool divides a negative travel toward zero: an
     * image that is a little too small gets one window, and a smaller one gets none. */
    int64_t least = !pools ? 0 : rounds_up ? -axis->stride : 1 - 2 * axis->stride;
    if (!pl_require_le(algebra, pl_dim_of(least), travel) ||
        (pools && !pl_require_le(algebra, pl_dim_of(1), axis->size)))
        pl_fail(algebra->env, PLAIT_INVALID_MODEL,
                "axis %d has size %s and padding %s + %s, too small for a window that spans %s",
                index + 2, pl_dim_label(axis->size).text, pl_dim_label(axis->pad_begin).text,
                pl_dim_label(axis->pad_end).text, pl_dim_label(span).text);
    axis->positions = pl_dim_affine(algebra, pl_dim_floor_div(algebra, travel, stride), 1, 1);
    if (!pools || rounds_up) return;
    pl_dim lone = pl_dim_min(algebra, pl_dim_ceil_div(algebra, travel, stride), pl_dim_of(0));
    axis->positions = pl_dim_max(algebra, axis->positions, pl_dim_affine(algebra, lone, 1, 1));
}

static void measure_image(pl_algebra *algebra, const pl_node *node, int index, int rank,
                          pl_symbolic_axis *axis) {
    pl_dim whole = pl_dim_affine(algebra, reach_of(algebra, axis), 1,
                                 pl_window_attr(node, "output_padding", index, 0));
    if (pl_window_pads_itself(node)) {
        pl_ints stated = pl_attr_ints(node, "output_shape");
        axis->size = stated.count ? pl_dim_of(stated.items[stated.count - rank + index])
                                  : pl_dim_affine(algebra, axis->positions, axis->stride, 0);
        split_padding(algebra, node, pl_dim_sub(algebra, whole, axis->size), axis);
        return;
    }
    axis->size = pl_dim_sub(algebra, whole, pl_dim_add(algebra, axis->pad_begin, axis->pad_end));
    if (!pl_require_le(algebra, pl_dim_of(1), axis->size))
        pl_fail(algebra->env, PLAIT_INVALID_MODEL, "axis %d of the result would have size %s",
                index + 2, pl_dim_label(axis->size).text);
}

static pl_dim count_taps(pl_algebra *algebra, const pl_node *node, const pl_type *weights,
                         int index) {
    int64_t stated = pl_window_attr(node, "kernel_shape", index, 0);
    pl_dim taps = weights ? weights->dims[index + 2] : pl_dim_of(stated);
    if (stated && !pl_require_merge(algebra, &taps, pl_dim_of(stated)))
        pl_fail(algebra->env, PLAIT_INVALID_MODEL,
                "kernel_shape says %" PRId64 " where axis %d of the weights has size %s", stated,
                index + 2, pl_dim_label(taps).text);
    if (!pl_require_le(algebra, pl_dim_of(1), taps))
        pl_fail(algebra->env, PLAIT_INVALID_MODEL, "the window is empty along axis %d", index + 2);
    return taps;
}

plait_status pl_window_resolve(pl_algebra *algebra, const pl_node *node, pl_direction direction,
                               const pl_type *x, const pl_type *weights,
                               pl_symbolic_window *out_window) {
    int rank = out_window->rank = x->rank - 2;
    PL_TRY(check_attributes(algebra->env, node, rank));
    bool padded = pl_window_takes_pads(node);
    for (int i = 0; i < rank; i++) {
        pl_symbolic_axis *axis = &out_window->axes[i];
        *axis = (pl_symbolic_axis){
            .size = x->dims[i + 2],
            .positions = x->dims[i + 2],
            .taps = count_taps(algebra, node, weights, i),
            .pad_begin = pl_dim_of(padded ? pl_window_attr(node, "pads", i, 0) : 0),
            .pad_end = pl_dim_of(padded ? pl_window_attr(node, "pads", rank + i, 0) : 0),
            .stride = pl_window_attr(node, "strides", i, 1),
            .dilation = pl_window_attr(node, "dilations", i, 1),
        };
        if (direction == PL_FORWARD)
            count_positions(algebra, node, i, axis);
        else
            measure_image(algebra, node, i, rank, axis);
    }
    return pl_status(algebra->env);
}

plait_status pl_window_of(pl_run *c, pl_direction direction, const pl_tensor *x,
                          const pl_tensor *weights, pl_window *out_window) {
    pl_type x_type, weights_type;
    pl_type_of_tensor(x, &x_type);
    if (weights) pl_type_of_tensor(weights, &weights_type);
    pl_symbolic_window window;
    PL_TRY(pl_window_resolve(&(pl_algebra){.env = c->env}, c->node, direction, &x_type,
                             weights ? &weights_type : NULL, &window));
    out_window->rank = window.rank;
    for (int i = 0; i < window.rank; i++) {
        const pl_symbolic_axis *a = &window.axes[i];
        out_window->axes[i] = (pl_window_axis){a->size.n,   a->positions.n, a->taps.n,   a->stride,
                                               a->dilation, a->pad_begin.n, a->pad_end.n};
    }
    return PLAIT_OK;
}

static void infer_result(pl_infer *c, pl_direction direction, const pl_type *weights,
                         pl_dim channels) {
    pl_symbolic_window window;
    if (pl_window_resolve(c->algebra, c->node, direction, c->in[0], weights, &window)) return;
    pl_infer_set(c, 0, 2, (pl_dim[]){c->in[0]->dims[0], channels});
    for (int i = 0; i < window.rank; i++)
        pl_infer_append(c, 0,
                        direction == PL_FORWARD ? window.axes[i].positions : window.axes[i].size);
}

void pl_infer_pool(pl_infer *c) {
    if (pl_infer_rank(c, 0, 3, PLAIT_MAX_RANK))
        infer_result(c, PL_FORWARD, NULL, c->in[0]->dims[1]);
}

plait_status pl_require_channels(pl_algebra *algebra, const pl_node *node, pl_direction direction,
                                 const pl_type *x, const pl_type *weights) {
    int64_t groups = pl_attr_int(node, "group", 1);
    if (groups < 1)
        return pl_fail(algebra->env, PLAIT_INVALID_MODEL, "group is %" PRId64 ", not 1 or more",
                       groups);
    if (!pl_require_divisible(algebra, weights->dims[0], pl_dim_of(groups)))
        return pl_fail(algebra->env, PLAIT_INVALID_MODEL,
                       "%s channels do not divide into %" PRId64 " groups",
                       pl_dim_label(weights->dims[0]).text, groups);
    pl_dim each = direction == PL_FORWARD
                      ? weights->dims[1]
                      : pl_dim_floor_div(algebra, weights->dims[0], pl_dim_of(groups));
    pl_dim taken =
        direction == PL_FORWARD ? pl_dim_affine(algebra, each, groups, 0) : weights->dims[0];
    if (pl_require_eq(algebra, x->dims[1], taken)) return pl_status(algebra->env);
    pl_fail(algebra->env, PLAIT_INVALID_MODEL,
            "the channels of the input and of the weights do not match: %s and %s",
            pl_dim_label(x->dims[1]).text, pl_dim_label(taken).text);
    if (groups == 1) return pl_status(algebra->env);
    return pl_error_append(algebra->env, " (%" PRId64 " groups of %s)", groups,
                           pl_dim_label(each).text);
}

void pl_infer_convolution(pl_infer *c, pl_direction direction, int weights, int bias) {
    const pl_type *x = c->in[0], *w = c->in[weights];
    if (!pl_infer_rank(c, 0, 3, PLAIT_MAX_RANK) || !pl_infer_rank(c, weights, x->rank, x->rank) ||
        pl_require_channels(c->algebra, c->node, direction, x, w))
        return;
    int64_t groups = pl_attr_int(c->node, "group", 1);
    pl_dim given =
        direction == PL_FORWARD ? w->dims[0] : pl_dim_affine(c->algebra, w->dims[1], groups, 0);
    if (bias >= 0) pl_infer_shape_is(c, bias, 1, &given);
    infer_result(c, direction, w, given);
}

bool pl_is_any_image(const pl_edge *edge) {
    const pl_type *type = &edge->type;
    return pl_type_is_ranked(type) && type->dtype == PLAIT_FLOAT32 && type->rank >= 3 &&
           type->rank <= PL_IMAGE_AXES + 2;
}

bool pl_is_image(const pl_edge *edge) {
    return pl_is_any_image(edge) && edge->type.dims[1].n > 0;
}

bool pl_is_byte_image(const pl_edge *edge) {
    const pl_type *type = &edge->type;
    return pl_type_is_ranked(type) && (type->dtype == PLAIT_UINT8 || type->dtype == PLAIT_INT8) &&
           type->rank >= 3 && type->rank <= PL_IMAGE_AXES + 2;
}
