/* Rare operators on images, which are defined by their expansions: LRN, MaxUnpool, DeformConv. */
#include "ops/core/axes.h"
#include "ops/nn/gradients.h"

#include <inttypes.h>

/* LRN */

/* A pool along the channel axis. `x` has 3 or more axes. */
static pl_edge *mean_of_neighbours(pl_builder *b, pl_edge *x, int64_t size) {
    int last = pl_rank_of(b, x) - 1, spatial = last - 1;
    int64_t kernel[PL_MAX_SPATIAL], pads[2 * PL_MAX_SPATIAL] = {0};
    for (int i = 0; i < spatial; i++)
        kernel[i] = i == spatial - 1 ? size : 1;
    pads[spatial - 1] = (size - 1) / 2;
    pads[2 * spatial - 1] = size / 2;
    pl_edge *means = pl_emit(b, "AveragePool", PL_EDGES(pl_exchange_axes(b, x, 1, last)),
                             PL_ATTRS(pl_ints_attr("kernel_shape", kernel, spatial),
                                      pl_ints_attr("pads", pads, 2 * spatial),
                                      pl_int_attr("count_include_pad", 1)));
    return pl_exchange_axes(b, means, 1, last);
}

/* It is widened, since squares overflow float16 from 256 on. */
static void expand_lrn(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    int rank = pl_rank_of(b, x);
    int64_t size = pl_attr_int(node, "size", 0);
    if (rank < 2 || size < 1)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "it needs a positive size and 2 or more axes");
    if (pl_failed(b->env)) return;
    pl_ints added = {(int64_t[]){2}, rank == 2};
    pl_edge *squares = pl_unsqueeze(b, pl_mul(b, x, x), added);
    pl_edge *means = pl_squeeze(b, mean_of_neighbours(b, squares, size), added);
    means = pl_scale(b, means, pl_attr_float(node, "alpha", 1e-4f));
    pl_edge *base = pl_shift(b, means, pl_attr_float(node, "bias", 1));
    pl_edge *exponent = pl_scalar_like(b, x, -pl_attr_float(node, "beta", 0.75f));
    out[0] = pl_cast_like(b, pl_mul(b, x, pl_emit2(b, "Pow", base, exponent)), pl_input(node, 0));
}

/* The window of a node that is being expanded; false after an error. */
static bool window_of(pl_builder *b, const pl_node *node, pl_direction direction, pl_edge *weights,
                      pl_symbolic_window *out_window) {
    pl_edge *x = pl_input(node, 0);
    int rank = pl_rank_of(b, x);
    if (rank < 3 || (weights && pl_rank_of(b, weights) != rank))
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "its input has %d axes, which does not suit its window", rank);
    return !pl_failed(b->env) &&
           pl_window_resolve(&b->algebra, node, direction, &x->type,
                             weights ? &weights->type : NULL, out_window) == PLAIT_OK;
}

/* MaxUnpool */

/* The shape of the image that `x` was pooled from, if no window was cut short. */
static pl_edge *unpooled_shape(pl_builder *b, pl_edge *x, const pl_symbolic_window *window) {
    int rank = window->rank + 2;
    int64_t factors[PLAIT_MAX_RANK] = {1, 1}, offsets[PLAIT_MAX_RANK] = {0};
    for (int i = 0; i < window->rank; i++) {
        const pl_symbolic_axis *axis = &window->axes[i];
        factors[i + 2] = axis->stride;
        offsets[i + 2] = axis->taps.n - axis->stride - axis->pad_begin.n - axis->pad_end.n;
    }
    pl_edge *scaled = pl_mul(b, pl_shape_of(b, x), pl_emit_ints(b, (pl_ints){factors, rank}));
    return pl_add(b, scaled, pl_emit_ints(b, (pl_ints){offsets, rank}));
}

/* The indices count through the whole result, whether its shape is stated or implied. */
static void expand_max_unpool(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = out[0] = pl_input(node, 0), *stated = pl_input(node, 2);
    pl_symbolic_window window;
    if (!window_of(b, node, PL_TRANSPOSED, NULL, &window)) return;
    pl_edge *shape =
        stated ? pl_reshape_to(b, stated, PL_INTS(window.rank + 2)) : unpooled_shape(b, x, &window);
    pl_edge *zeros =
        pl_reshape_to(b, pl_emit2(b, "Expand", pl_scalar_like(b, x, 0), shape), PL_INTS(-1));
    pl_edge *places = pl_reshape_to(b, pl_input(node, 1), PL_INTS(-1));
    pl_edge *flat = pl_emit3(b, "ScatterElements", zeros, places, pl_reshape_to(b, x, PL_INTS(-1)));
    out[0] = pl_reshape(b, flat, shape);
}

/* DeformConv samples the image at every tap of every window, and then mixes the samples with a
 * pointwise convolution. */

static pl_edge *number(pl_builder *b, int64_t n) {
    return pl_emit_ints(b, PL_INTS(n));
}

static pl_edge *reshape_parts(pl_builder *b, pl_edge *x, pl_edges parts) {
    return pl_reshape(b, x, pl_concat(b, parts, 0));
}

/* 0, step, 2 step, ... as `like`'s type, along `axis` of a tensor of `rank`. */
static pl_edge *ramp(pl_builder *b, pl_edge *count, int64_t step, int axis, int rank,
                     pl_edge *like) {
    int64_t target[PLAIT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        target[i] = i == axis ? -1 : 1;
    pl_edge *steps = pl_cast_like(b, pl_iota(b, pl_squeeze(b, count, PL_INTS(0))), like);
    return pl_reshape_to(b, pl_scale(b, steps, (double)step), (pl_ints){target, rank});
}

/* GridSample's coordinates along spatial axis `i`, from `offsets` shaped
 * [batch * offset groups, taps..., axis, positions...]. */
static pl_edge *coordinates(pl_builder *b, const pl_node *node, const pl_symbolic_window *window,
                            int i, pl_edge *offsets, pl_edge *positions) {
    const pl_symbolic_axis *axis = &window->axes[i];
    int n = window->rank, rank = 2 * n + 2;
    pl_edge *x = pl_input(node, 0), *taps = pl_size_of(b, pl_input(node, 1), i + 2);
    pl_edge *at = pl_slice(b, offsets, n + 1, i, i + 1);
    at = pl_add(b, at, ramp(b, taps, axis->dilation, 1 + i, rank, x));
    at = pl_add(b, at, ramp(b, positions, axis->stride, n + 2 + i, rank, x));
    pl_edge *centre = pl_shift(b, pl_scale(b, at, 2), 1 - 2 * (double)axis->pad_begin.n);
    pl_edge *size = pl_cast_like(b, pl_size_of(b, x, i + 2), x);
    return pl_unsqueeze(b, pl_shift(b, pl_div(b, centre, size), -1), PL_INTS(-1));
}

static pl_edge *count_positions(pl_builder *b, const pl_node *node, const pl_symbolic_axis *axis,
                                int i) {
    pl_edge *span = pl_mul(b, pl_size_of(b, pl_input(node, 1), i + 2), number(b, axis->dilation));
    pl_edge *travel = pl_sub(b, pl_size_of(b, pl_input(node, 0), i + 2), span);
    int64_t extra = axis->pad_begin.n + axis->pad_end.n + axis->dilation - 1 + axis->stride;
    return pl_div(b, pl_add(b, travel, number(b, extra)), number(b, axis->stride));
}

static void expand_deform_conv(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = out[0] = pl_input(node, 0), *w = pl_input(node, 1), *mask = pl_input(node, 4);
    pl_symbolic_window window;
    if (!window_of(b, node, PL_FORWARD, w, &window)) return;
    int n = window.rank;
    int64_t offset_groups = pl_attr_int(node, "offset_group", 1);
    if (offset_groups < 1 || 2 * n + 3 > PLAIT_MAX_RANK) {
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "it has %" PRId64 " offset groups and %d spatial axes",
                     offset_groups, n);
        return;
    }
    if (pl_require_channels(&b->algebra, node, PL_FORWARD, &x->type, &w->type)) return;
    if (!pl_require_divisible(&b->algebra, x->type.dims[1], pl_dim_of(offset_groups)))
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "%s channels do not divide into %" PRId64 " offset groups",
                     pl_dim_label(x->type.dims[1]).text, offset_groups);
    pl_edge *counts[PL_MAX_SPATIAL], *parts[PL_MAX_SPATIAL];
    for (int i = 0; i < n; i++)
        counts[i] = count_positions(b, node, &window.axes[i], i);
    pl_edge *positions = pl_concat(b, (pl_edges){counts, n}, 0), *one = number(b, 1);
    pl_edge *batch = pl_size_of(b, x, 0), *channels = pl_size_of(b, x, 1);
    pl_edge *kernel = pl_sizes_of(b, w, 2, n + 2), *taps = pl_emit1(b, "ReduceProd", kernel);
    pl_edge *images = pl_mul(b, batch, number(b, offset_groups));
    pl_edge *shared = pl_div(b, channels, number(b, offset_groups));

    pl_edge *offsets =
        reshape_parts(b, pl_input(node, 2), PL_EDGES(images, kernel, number(b, n), positions));
    for (int i = 0; i < n; i++)
        parts[n - 1 - i] = coordinates(b, node, &window, i, offsets, counts[i]);
    /* A grid has as many axes as the image, so the taps join its first. */
    pl_edge *rows = pl_mul(b, taps, counts[0]), *others = pl_slice(b, positions, 0, 1, n);
    pl_edge *grid = reshape_parts(b, pl_concat(b, (pl_edges){parts, n}, -1),
                                  PL_EDGES(images, rows, others, number(b, n)));
    pl_edge *planes = reshape_parts(b, x, PL_EDGES(images, shared, pl_sizes_of(b, x, 2, n + 2)));
    pl_edge *samples = pl_emit2(b, "GridSample", planes, grid);
    if (mask)
        samples = pl_mul(b, samples, reshape_parts(b, mask, PL_EDGES(images, one, rows, others)));

    samples = reshape_parts(b, samples, PL_EDGES(batch, pl_mul(b, channels, taps), positions));
    int64_t axes[PLAIT_MAX_RANK];
    pl_edge *mixing = pl_unsqueeze(b, pl_emit1(b, "Flatten", w), pl_spatial_axes(b, w, axes));
    out[0] = pl_emit(b, "Conv", PL_EDGES(samples, mixing, pl_input(node, 3)),
                     PL_ATTRS(pl_attr_of(node, "group")));
}

const pl_op pl_nn_composites_ops[] = {
    {"LRN", .expand = expand_lrn, .axes = &pl_axes_per_sample},
    /* Its indices count through the batch, and so do those of the MaxPool that gives them. */
    {"MaxUnpool", .expand = expand_max_unpool, .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(1))},
    {"DeformConv", .expand = expand_deform_conv,
     .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(2) | PL_INPUT(4)),
     .weights = PL_INPUT(1) | PL_INPUT(3)},
    {0},
};
