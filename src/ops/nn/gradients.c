/* A convolution relates three tensors, and is linear in each: an image, the weights, and features
 * at the window's positions. Given two of them, the gradient of the third is a convolution again,
 * so three formulas serve Conv, ConvTranspose and the pools that sum, to any order. */
#include "ops/nn/gradients.h"

pl_ints pl_spatial_axes(pl_builder *b, const pl_edge *x, int64_t storage[PLAIT_MAX_RANK]) {
    int count = 0;
    for (int axis = 2; axis < pl_rank_of(b, x); axis++)
        storage[count++] = axis;
    return (pl_ints){storage, count};
}

pl_edge *pl_move_channels_last(pl_builder *b, pl_edge *x) {
    return pl_move_axis(b, x, 1, x->type.rank - 1);
}

pl_edge *pl_move_channels_first(pl_builder *b, pl_edge *x) {
    return pl_move_axis(b, x, x->type.rank - 1, 1);
}

static pl_edge *spatial_sizes(pl_builder *b, pl_edge *x) {
    return pl_sizes_of(b, x, 2, pl_rank_of(b, x));
}

/* A node's window, as the nodes of its gradient state it. */
typedef struct relation {
    pl_builder *b;
    int rank;
    int64_t groups;
    pl_edge *image, *weights, *features; /* The forward values, for their shapes. */
    int64_t strides[PL_MAX_SPATIAL], dilations[PL_MAX_SPATIAL];
    int64_t pads[2 * PL_MAX_SPATIAL];
    /* How much of the image may lie past the reach of the padded windows, and how far they may
     * overhang the padding. Bounds will do, since results are cropped. */
    int64_t unreached[PL_MAX_SPATIAL], overhang[PL_MAX_SPATIAL];
    /* Padding that depends on the sizes, as int64 vectors. `pads` is then zero. */
    pl_edge *computed_begin, *computed_end;
} relation;

static pl_edge *emit_list(const relation *r, const int64_t *items) {
    return pl_emit_ints(r->b, (pl_ints){items, r->rank});
}

/* Emits the arithmetic of auto_pad and output_shape. */
static void compute_padding(relation *r, const pl_node *node) {
    pl_builder *b = r->b;
    int64_t offsets[PL_MAX_SPATIAL];
    for (int i = 0; i < r->rank; i++)
        offsets[i] =
            1 - r->strides[i] - r->dilations[i] + pl_window_attr(node, "output_padding", i, 0);
    pl_edge *travel = pl_mul(b, spatial_sizes(b, r->features), emit_list(r, r->strides));
    pl_edge *span = pl_mul(b, spatial_sizes(b, r->weights), emit_list(r, r->dilations));
    pl_edge *reach = pl_add(b, pl_add(b, travel, span), emit_list(r, offsets));
    pl_edge *total =
        pl_emit2(b, "Max", pl_sub(b, reach, spatial_sizes(b, r->image)), pl_emit_int(b, 0));
    pl_edge *less = pl_div(b, total, pl_emit_int(b, 2)), *more = pl_sub(b, total, less);
    r->computed_begin = pl_window_pads_end_more(node) ? less : more;
    r->computed_end = pl_window_pads_end_more(node) ? more : less;
}

static void relate_axis(relation *r, int i, const pl_symbolic_axis *axis, bool ceil_mode) {
    int64_t stride = r->strides[i] = axis->stride;
    r->dilations[i] = axis->dilation;
    r->pads[i] = axis->pad_begin.n;
    r->pads[r->rank + i] = ceil_mode ? 0 : pl_max(axis->pad_end.n, 0);
    r->overhang[i] = ceil_mode ? axis->pad_end.n + stride - 1 : 0;
    r->unreached[i] = stride - 1;
    if (pl_dim_is_concrete(axis->size) && pl_dim_is_concrete(axis->positions) &&
        pl_dim_is_concrete(axis->taps)) {
        int64_t reach = (axis->positions.n - 1) * stride + (axis->taps.n - 1) * axis->dilation + 1;
        r->unreached[i] =
            pl_clamp(axis->size.n + r->pads[i] + r->pads[r->rank + i] - reach, 0, stride - 1);
    }
}

/* Fills in the rest of `r` from the node, whose input `x` it has or holds a reshaping of. */
static bool relate(relation *r, const pl_node *node, pl_direction direction) {
    pl_builder *b = r->b;
    pl_edge *x = direction == PL_FORWARD ? r->image : r->features;
    pl_symbolic_window window;
    r->rank = pl_rank_of(b, x) - 2;
    /* The shape rule has not checked this if the rank of another input is unknown. */
    if (pl_rank_of(b, r->weights) != r->rank + 2 || r->rank < 1)
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "the ranks of its inputs must be known ahead of time");
    if (pl_failed(b->env) ||
        pl_window_resolve(&b->algebra, node, direction, &x->type, &r->weights->type, &window))
        return false;
    bool fixed = true;
    for (int i = 0; i < r->rank; i++)
        fixed &= pl_dim_is_concrete(window.axes[i].pad_begin) &&
                 pl_dim_is_concrete(window.axes[i].pad_end);
    bool ceil_mode = pl_attr_int(node, "ceil_mode", 0) && !pl_window_pads_itself(node);
    for (int i = 0; i < r->rank; i++) {
        if (!fixed) {
            window.axes[i].pad_begin = window.axes[i].pad_end = pl_dim_of(0);
        }
        relate_axis(r, i, &window.axes[i], ceil_mode);
        if (!fixed) r->unreached[i] = r->strides[i] - 1;
    }
    if (!fixed) compute_padding(r, node);
    return true;
}

/* The part of `x` from `begin`, or from its start, that has the spatial sizes of `like`. */
static pl_edge *crop(const relation *r, pl_edge *x, pl_edge *begin, pl_edge *like) {
    pl_builder *b = r->b;
    bool fits = !begin && x->type.rank == like->type.rank;
    for (int axis = 2; fits && axis < x->type.rank; axis++)
        fits = pl_dim_same(x->type.dims[axis], like->type.dims[axis]);
    if (fits) return x;
    int64_t axes[PLAIT_MAX_RANK], zeros[PL_MAX_SPATIAL] = {0};
    pl_edge *sizes = spatial_sizes(b, like), *end = begin ? pl_add(b, begin, sizes) : sizes;
    pl_edge *start = begin ? begin : emit_list(r, zeros);
    return pl_emit(b, "Slice",
                   PL_EDGES(x, start, end, pl_emit_ints(b, pl_spatial_axes(b, x, axes))),
                   PL_NO_ATTRS);
}

/* `x`, which has the shape of `like`, with that shape's formulas. */
static pl_edge *restate(pl_builder *b, pl_edge *x, pl_edge *like) {
    return pl_type_same_shape(&x->type, &like->type) ? x : pl_reshape_like(b, x, like);
}

/* Slides `kernel` over the padded image. */
static pl_edge *slide(const relation *r, pl_edge *image, pl_edge *kernel, const int64_t *strides,
                      const int64_t *dilations) {
    pl_builder *b = r->b;
    int64_t pads[2 * PL_MAX_SPATIAL];
    for (int i = 0; i < r->rank; i++) {
        pads[i] = r->pads[i];
        pads[r->rank + i] = r->pads[r->rank + i] + r->overhang[i];
    }
    if (r->computed_begin) {
        pl_edge *none = pl_emit_ints(b, PL_INTS(0, 0));
        image = pl_emit2(b, "Pad", image,
                         pl_concat(b, PL_EDGES(none, r->computed_begin, none, r->computed_end), 0));
    }
    return pl_emit(b, "Conv", PL_EDGES(image, kernel),
                   PL_ATTRS(pl_int_attr("group", r->groups),
                            pl_ints_attr("pads", pads, 2 * r->rank),
                            pl_ints_attr("strides", strides, r->rank),
                            pl_ints_attr("dilations", dilations, r->rank)));
}

static pl_edge *features_from(const relation *r, pl_edge *image) {
    return crop(r, slide(r, image, r->weights, r->strides, r->dilations), NULL, r->features);
}

static pl_edge *image_from(const relation *r, pl_edge *features) {
    pl_edge *spread = pl_emit(r->b, "ConvTranspose", PL_EDGES(features, r->weights),
                              PL_ATTRS(pl_int_attr("group", r->groups),
                                       pl_ints_attr("pads", r->pads, 2 * r->rank),
                                       pl_ints_attr("strides", r->strides, r->rank),
                                       pl_ints_attr("dilations", r->dilations, r->rank),
                                       pl_ints_attr("output_padding", r->unreached, r->rank)));
    return restate(r->b, crop(r, spread, r->computed_begin, r->image), r->image);
}

/* [batch, groups * channels, ...] as [channels, groups * batch, ...] */
static pl_edge *exchange_batch(const relation *r, pl_edge *image) {
    pl_builder *b = r->b;
    if (r->groups == 1) return pl_exchange_axes(b, image, 0, 1);
    pl_edge *batch = pl_size_of(b, image, 0), *channels = pl_size_of(b, r->weights, 1);
    pl_edge *groups = pl_emit_ints(b, PL_INTS(r->groups)), *sizes = spatial_sizes(b, image);
    pl_edge *split =
        pl_reshape(b, image, pl_concat(b, PL_EDGES(batch, groups, channels, sizes), 0));
    pl_edge *merged = pl_concat(b, PL_EDGES(channels, pl_mul(b, groups, batch), sizes), 0);
    return pl_reshape(b, pl_exchange_axes(b, split, 0, 2), merged);
}

/* The features are the kernel, with the samples as its channels. Its taps lie a stride apart, and
 * it moves by the dilation. */
static pl_edge *weights_from(const relation *r, pl_edge *image, pl_edge *features) {
    pl_builder *b = r->b;
    pl_edge *kernel = pl_exchange_axes(b, features, 0, 1);
    pl_edge *sums = slide(r, exchange_batch(r, image), kernel, r->dilations, r->strides);
    return restate(b, pl_exchange_axes(b, crop(r, sums, NULL, r->weights), 0, 1), r->weights);
}

pl_edge *pl_emit_weight_gradient(pl_builder *b, pl_edge *x, pl_edge *dy, pl_attrs window) {
    pl_edge *image = pl_move_channels_last(b, x), *features = pl_move_channels_last(b, dy);
    return pl_emit(b, PL_FUSED_DOMAIN ":WeightGradient", PL_EDGES(image, features), window);
}

void pl_expand_weight_gradient(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *image = pl_move_channels_first(b, pl_input(node, 0));
    pl_edge *features = pl_move_channels_first(b, pl_input(node, 1));
    const pl_type *weights = &node->outputs[0]->type;
    int64_t shape[PLAIT_MAX_RANK];
    for (int axis = 0; axis < weights->rank; axis++)
        shape[axis] = weights->dims[axis].n;
    /* Only the shape of the weights is read, and nothing is left of them once that is folded. */
    pl_edge *blank =
        pl_emit1(b, "ConstantOfShape", pl_emit_ints(b, (pl_ints){shape, weights->rank}));
    relation r = {b, weights->rank - 2, pl_attr_int(node, "group", 1), image, blank, features};
    for (int i = 0; i < r.rank; i++) {
        r.strides[i] = pl_window_attr(node, "strides", i, 1);
        r.dilations[i] = pl_window_attr(node, "dilations", i, 1);
        r.pads[i] = pl_window_attr(node, "pads", i, 0);
        r.pads[r.rank + i] = pl_window_attr(node, "pads", r.rank + i, 0);
    }
    out[0] = weights_from(&r, image, features);
}

/* The private operator where it has a kernel, and its formula elsewhere. */
static pl_edge *weight_gradient(const relation *r, pl_edge *image, pl_edge *features) {
    const pl_type *weights = &r->weights->type;
    bool has_kernel = pl_is_image(image) && pl_is_image(features) && pl_type_count(weights) > 0 &&
                      !r->computed_begin;
    int64_t taps[PL_MAX_SPATIAL];
    for (int i = 0; i < r->rank; i++) {
        taps[i] = weights->dims[i + 2].n;
        has_kernel &= r->pads[i] >= 0;
    }
    if (!has_kernel) return weights_from(r, image, features);
    return pl_emit_weight_gradient(r->b, image, features,
                                   PL_ATTRS(pl_int_attr("group", r->groups),
                                            pl_ints_attr("kernel_shape", taps, r->rank),
                                            pl_ints_attr("strides", r->strides, r->rank),
                                            pl_ints_attr("dilations", r->dilations, r->rank),
                                            pl_ints_attr("pads", r->pads, 2 * r->rank)));
}

void pl_vjp_convolution(pl_vjp *c) {
    pl_builder *b = c->b;
    bool forward = c->node->op->variant == PL_FORWARD;
    pl_edge *x = c->in[0], *y = c->out[0], *dy = c->out_grad[0];
    relation r = {.b = b,
                  .groups = pl_attr_int(c->node, "group", 1),
                  .image = forward ? x : y,
                  .weights = c->in[1],
                  .features = forward ? y : x};
    if (!relate(&r, c->node, c->node->op->variant)) return;
    if (c->wanted[0])
        c->in_grad[0] = forward ? image_from(&r, dy) : restate(b, features_from(&r, dy), x);
    if (c->wanted[1])
        c->in_grad[1] = forward ? weight_gradient(&r, x, dy) : weight_gradient(&r, dy, x);
    if (c->wanted[2]) {
        int64_t axes[PLAIT_MAX_RANK];
        pl_ints summed = pl_spatial_axes(b, x, axes);
        axes[summed.count++] = 0;
        c->in_grad[2] = pl_reduce(b, "ReduceSum", dy, summed, false);
    }
}

/* Pools */

/* Ones of the type of `like`, in the shape [count, 1, sizes...]. */
static pl_edge *ones(pl_builder *b, pl_edge *like, int64_t count, pl_edge *sizes) {
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_emit_ints(b, PL_INTS(count, 1)), sizes), 0);
    return pl_emit2(b, "Expand", pl_scalar_like(b, like, 1), shape);
}

/* `x` with a fixed number of channels: a symbolic number joins the batch. */
static pl_edge *fix_channels(pl_builder *b, pl_edge *x, bool symbolic) {
    if (!symbolic) return x;
    pl_edge *planes = pl_mul(b, pl_size_of(b, x, 0), pl_size_of(b, x, 1));
    pl_edge *one = pl_emit_ints(b, PL_INTS(1));
    return pl_reshape(b, x, pl_concat(b, PL_EDGES(planes, one, spatial_sizes(b, x)), 0));
}

/* Relates `image` and `features` by summing each of `channels` over the pool's windows. */
static bool relate_sums(const pl_vjp *c, pl_edge *image, pl_edge *features, int64_t channels,
                        relation *out) {
    pl_edge *taps = pl_emit_ints(c->b, pl_attr_ints(c->node, "kernel_shape"));
    *out = (relation){.b = c->b,
                      .groups = channels,
                      .image = image,
                      .weights = ones(c->b, image, channels, taps),
                      .features = features};
    return relate(out, c->node, PL_FORWARD);
}

/* Adds each of `terms` to every element under its window. */
static pl_edge *spread(const pl_vjp *c, pl_edge *terms) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0];
    pl_dim channels = x->type.dims[1];
    bool symbolic = channels.n == 0;
    relation r;
    terms = fix_channels(b, terms, symbolic);
    if (!relate_sums(c, fix_channels(b, x, symbolic), terms, symbolic ? 1 : channels.n, &r))
        return x;
    return restate(b, image_from(&r, terms), x);
}

/* One over each window's divisor. The pool of ones is the taps on the image over that divisor. */
static pl_edge *average_weights(const pl_vjp *c) {
    pl_builder *b = c->b;
    pl_ints kernel = pl_attr_ints(c->node, "kernel_shape");
    bool padded = pl_window_pads_itself(c->node);
    double taps = 1;
    for (int i = 0; i < kernel.count; i++) {
        taps *= (double)kernel.items[i];
        padded |= pl_window_attr(c->node, "pads", i, 0) ||
                  pl_window_attr(c->node, "pads", (int)kernel.count + i, 0);
    }
    if (!pl_attr_int(c->node, "ceil_mode", 0) &&
        (!padded || pl_attr_int(c->node, "count_include_pad", 0)))
        return pl_scalar_like(b, c->in[0], 1 / taps);
    pl_edge *image = ones(b, c->in[0], 1, spatial_sizes(b, c->in[0]));
    pl_edge *shares = pl_emit(b, "AveragePool", PL_EDGES(image), pl_attrs_of(c->node));
    relation r;
    if (!relate_sums(c, image, shares, 1, &r)) return shares;
    pl_edge *counts = restate(b, features_from(&r, image), shares);
    return pl_div(b, shares, pl_emit2(b, "Max", counts, pl_scalar_like(b, counts, 1)));
}

void pl_vjp_average_pool(pl_vjp *c) {
    c->in_grad[0] = spread(c, pl_mul(c->b, c->out_grad[0], average_weights(c)));
}

/* dy/dx = sign(x) |x|^(p - 1) y^(1 - p), which is taken to be 0 where a window is all zeros. */
void pl_vjp_lp_pool(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = c->in[0], *y = c->out[0];
    double p = (double)pl_attr_int(c->node, "p", 2);
    pl_edge *empty = pl_emit2(b, "Equal", y, pl_scalar_like(b, y, 0));
    pl_edge *norm = pl_where(b, empty, pl_scalar_like(b, y, 1), y);
    pl_edge *terms =
        pl_mul(b, c->out_grad[0], pl_emit2(b, "Pow", norm, pl_scalar_like(b, y, 1 - p)));
    pl_edge *slope =
        p == 2 ? x
               : pl_mul(b, pl_emit1(b, "Sign", x),
                        pl_emit2(b, "Pow", pl_emit1(b, "Abs", x), pl_scalar_like(b, x, p - 1)));
    c->in_grad[0] = pl_mul(b, spread(c, terms), slope);
}

enum { WINDOW_ATTRS = 6 };

static void copy_window(const pl_node *node, pl_attr out_window[WINDOW_ATTRS]) {
    static const char *const names[WINDOW_ATTRS] = {"kernel_shape", "strides",  "dilations",
                                                    "pads",         "auto_pad", "ceil_mode"};
    for (int i = 0; i < WINDOW_ATTRS; i++)
        out_window[i] = pl_attr_of(node, names[i]);
}

/* The whole gradient goes to the first of a window's greatest elements. */
static pl_edge *scatter_to_maxima(pl_builder *b, pl_attrs window, pl_edge *x, pl_edge *dy) {
    pl_edge *pooled[2];
    pl_emit_node(b, "MaxPool", PL_EDGES(x), window, 2, pooled);
    pl_edge *zeros = pl_reshape_to(b, pl_full_like(b, x, 0), PL_INTS(-1));
    pl_edge *places = pl_reshape_to(b, pooled[1], PL_INTS(-1));
    pl_edge *terms = pl_reshape_to(b, dy, PL_INTS(-1));
    pl_edge *sums = pl_emit(b, "ScatterElements", PL_EDGES(zeros, places, terms),
                            PL_ATTRS(pl_string_attr("reduction", "add")));
    return pl_reshape_like(b, sums, x);
}

pl_edge *pl_emit_max_pool_gradient(pl_builder *b, pl_edge *x, pl_edge *dy, pl_attrs window) {
    pl_edge *image = pl_move_channels_last(b, x), *terms = pl_move_channels_last(b, dy);
    return pl_move_channels_first(
        b, pl_emit(b, PL_FUSED_DOMAIN ":MaxPoolGradient", PL_EDGES(image, terms), window));
}

void pl_expand_max_pool_gradient(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_move_channels_first(b, pl_input(node, 0)),
            *dy = pl_move_channels_first(b, pl_input(node, 1));
    out[0] = pl_move_channels_last(b, scatter_to_maxima(b, pl_attrs_of(node), x, dy));
}

void pl_vjp_max_pool(pl_vjp *c) {
    pl_edge *x = c->in[0], *dy = c->out_grad[0];
    if (!dy) return;
    pl_attr attrs[WINDOW_ATTRS];
    copy_window(c->node, attrs);
    pl_attrs window = {attrs, WINDOW_ATTRS};
    c->in_grad[0] = pl_is_image(x) ? pl_emit_max_pool_gradient(c->b, x, dy, window)
                                   : scatter_to_maxima(c->b, window, x, dy);
}
