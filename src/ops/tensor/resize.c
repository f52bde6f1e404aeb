/* Resize and Upsample: their arguments and sizes. The arithmetic is in resample.c. */
#include "ops/tensor/resize.h"

#include "ops/core/axes.h"
#include "ops/core/contents.h"
#include "ops/older/forms.h"
#include "ops/tensor/move.h"

#include <math.h>

static const char *const filter_names[] = {"nearest", "linear", "cubic", NULL};
static const char *const coordinate_names[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
static const char *const nearest_names[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
static const char *const policy_names[] = {"stretch", "not_larger", "not_smaller", NULL};

pl_interpolation pl_resize_filter(const pl_node *node) {
    return (pl_interpolation)pl_attr_choice(node, "mode", filter_names);
}

pl_coordinates pl_resize_coordinates(const pl_node *node) {
    return (pl_coordinates)pl_attr_choice(node, PL_RESIZE_COORDINATES, coordinate_names);
}

pl_aspect_policy pl_resize_policy(const pl_node *node) {
    return (pl_aspect_policy)pl_attr_choice(node, PL_RESIZE_POLICY, policy_names);
}

int pl_resized_count(const pl_node *node, int rank) {
    int64_t count = pl_attr_ints(node, "axes").count;
    return count ? (int)pl_min(count, PLAIT_MAX_RANK + 1) : rank;
}

int pl_resized_axis(const pl_node *node, int rank, int index) {
    pl_ints axes = pl_attr_ints(node, "axes");
    return axes.count ? pl_axis(axes.items[index], rank) : index;
}

/* Old versions */

static pl_edge *resize_asymmetric(pl_builder *b, const pl_node *node, pl_edge *x, pl_edge *scales,
                                  const char *nearest) {
    const char *mode = pl_attr_string(node, "mode", "nearest");
    return pl_emit(b, "Resize", PL_EDGES(x, NULL, scales),
                   PL_ATTRS(pl_string_attr("mode", strcmp(mode, "bilinear") ? mode : "linear"),
                            pl_string_attr(PL_RESIZE_COORDINATES, "asymmetric"),
                            pl_string_attr("nearest_mode", nearest)));
}

static void expand_upsample(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *scales = pl_input(node, 1);
    if (!scales) {
        float planar[] = {1, 1, pl_attr_float(node, "height_scale", 1),
                          pl_attr_float(node, "width_scale", 1)};
        pl_floats listed =
            node->opset < 7 ? (pl_floats){planar, 4} : pl_attr_floats(node, "scales");
        scales = pl_emit_tensor(b, &(pl_tensor){.dtype = PLAIT_FLOAT32,
                                                .rank = 1,
                                                .data = (void *)listed.items,
                                                .dims = {listed.count},
                                                .strides = {1}});
    }
    out[0] = resize_asymmetric(b, node, pl_input(node, 0), scales, "floor");
}

static bool may_shrink(const pl_tensor *scales) {
    for (int64_t i = 0; scales && i < pl_tensor_count(scales); i++)
        if (pl_tensor_float(scales, i) < 1) return true;
    return !scales;
}

/* In opset 10 the nearest pixel is found by rounding up where an axis shrinks, and else down. */
static void upgrade_resize(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *scales = pl_input(node, 1);
    if (pl_resize_filter(node) == PL_INTERPOLATE_NEAREST && may_shrink(pl_constant(scales))) {
        pl_edge *one = pl_scalar_like(b, scales, 1);
        x = resize_asymmetric(b, node, x, pl_emit2(b, "Min", scales, one), "ceil");
        scales = pl_emit2(b, "Max", scales, one);
    }
    out[0] = resize_asymmetric(b, node, x, scales, "floor");
}

/* Sizes */

/* A scaled size is the float32 product, rounded down, as in ONNX Runtime and ONNX's own inference.
 * So 0.7 makes 7 out of 10, but 1.3 makes 116 out of 90: its float32 is too far under 13/10 for the
 * product to round up to 117. Finds the fraction p/q for which that is size * p // q, as it is
 * while size * p is under 2^23. False if there is none, or if p is so large that real sizes pass
 * that. */
static bool is_faithful_fraction(float scale, pl_element *out_ratio) {
    enum { LARGEST_NUMERATOR = 64 };
    if (!pl_element_of_float(scale, PLAIT_FLOAT32, out_ratio)) return false;
    double p = (double)out_ratio->value.n, q = (double)out_ratio->denominator;
    return (q == 1 || p <= LARGEST_NUMERATOR) && scale * q >= p * (1 - 0x1p-25);
}

static pl_dim times_fraction(pl_algebra *algebra, pl_dim size, pl_element ratio) {
    return pl_dim_floor_div(algebra, pl_dim_mul(algebra, size, ratio.value),
                            pl_dim_of(ratio.denominator));
}

static pl_dim times_real(pl_algebra *algebra, pl_dim size, pl_real scale) {
    pl_real product = pl_real_apply(algebra, PL_REAL_MUL, pl_real_of_dim(algebra, size), scale);
    return pl_real_round(algebra, pl_real_single(algebra, product), PL_FLOOR, &size)
               ? size
               : pl_dim_unknown(algebra);
}

static pl_dim times_scale(pl_infer *c, pl_dim size, float scale) {
    pl_element ratio;
    if (!pl_infer_check(c, scale > 0 && scale < 0x1p31f, "the scale %g is out of range", scale))
        return size;
    if (is_faithful_fraction(scale, &ratio)) return times_fraction(c->algebra, size, ratio);
    if (!pl_dim_is_concrete(size)) return times_real(c->algebra, size, pl_real_of(scale));
    float product = scale * (float)size.n;
    if (!pl_infer_check(c, product < 0x1p62f, "a size of %g is out of range", product)) return size;
    return pl_dim_of((int64_t)product);
}

static pl_dim scaled_size(pl_infer *c, pl_dim size, int index) {
    const pl_tensor *scales = pl_infer_data(c, PL_RESIZE_SCALES);
    if (scales) return times_scale(c, size, (float)pl_tensor_float(scales, index));
    const pl_element *ratio =
        c->in[PL_RESIZE_SCALES]->contents ? &c->in[PL_RESIZE_SCALES]->contents[index] : NULL;
    if (ratio && pl_dim_is_concrete(ratio->value))
        return times_scale(c, size, (float)((double)ratio->value.n / (double)ratio->denominator));
    if (ratio && pl_is_binary_fraction(*ratio)) return times_fraction(c->algebra, size, *ratio);
    if (!c->in[PL_RESIZE_SCALES]->reals) return pl_dim_unknown(c->algebra);
    pl_real scale = c->in[PL_RESIZE_SCALES]->reals[index];
    double number;
    return pl_real_is_number(scale, &number) ? times_scale(c, size, (float)number)
                                             : times_real(c->algebra, size, scale);
}

/* Scales every listed axis by the least or greatest of sizes[j] / size of axis j, rounding halves
 * up. Rounding keeps order, so the choice can be made after it. */
static void keep_aspect(pl_infer *c, pl_aspect_policy policy, const pl_dim *sizes, int count) {
    pl_algebra *algebra = c->algebra;
    const pl_type *x = c->in[PL_RESIZE_DATA];
    for (int i = 0; i < count; i++) {
        int axis = pl_resized_axis(c->node, x->rank, i);
        pl_dim best = sizes[i];
        for (int j = 0; j < count; j++) {
            pl_dim base = x->dims[pl_resized_axis(c->node, x->rank, j)];
            if (!pl_infer_check(c, pl_require_le(algebra, pl_dim_of(1), base),
                                "an empty tensor has no aspect ratio to keep"))
                return;
            if (j == i) continue;
            pl_dim twice =
                pl_dim_affine(algebra, pl_dim_mul(algebra, sizes[j], x->dims[axis]), 2, 0);
            pl_dim size = pl_dim_floor_div(algebra, pl_dim_add(algebra, twice, base),
                                           pl_dim_affine(algebra, base, 2, 0));
            best = (policy == PL_RESIZE_NOT_LARGER ? pl_dim_min : pl_dim_max)(algebra, best, size);
        }
        c->out[0].dims[axis] = best;
    }
}

static void infer_from_sizes(pl_infer *c, int count) {
    pl_aspect_policy policy = (pl_aspect_policy)pl_infer_choice(c, PL_RESIZE_POLICY, policy_names);
    const pl_type *x = c->in[PL_RESIZE_DATA];
    pl_dim sizes[PLAIT_MAX_RANK];
    if (pl_infer_shape_input(c, PL_RESIZE_SIZES, sizes) != count) {
        pl_infer_unknown(c, 0, x->rank);
        return;
    }
    if (policy != PL_RESIZE_STRETCH) {
        keep_aspect(c, policy, sizes, count);
        return;
    }
    for (int i = 0; i < count; i++) {
        int axis = pl_resized_axis(c->node, x->rank, i);
        c->out[0].dims[axis] = sizes[i];
        pl_infer_check(c,
                       pl_require_le(c->algebra, pl_dim_min(c->algebra, sizes[i], pl_dim_of(1)),
                                     x->dims[axis]),
                       "axis %d has no elements to resize", axis);
    }
}

static bool check_attributes(pl_infer *c) {
    pl_ints axes = pl_attr_ints(c->node, "axes");
    pl_axes seen = 0;
    for (int64_t i = 0; i < axes.count; i++) {
        int axis = pl_infer_axis(c, axes.items[i], c->in[PL_RESIZE_DATA]->rank);
        if (!pl_infer_check(c, !(seen >> axis & 1), "axis %d is listed twice", axis)) return false;
        seen |= 1u << axis;
    }
    pl_infer_choice(c, "nearest_mode", nearest_names);
    return pl_infer_check(c,
                          pl_infer_choice(c, "mode", filter_names) == PL_INTERPOLATE_NEAREST ||
                              pl_dtype_in(c->in[PL_RESIZE_DATA]->dtype, PL_NUMBERS),
                          "elements of type %s cannot be interpolated",
                          pl_dtype_name(c->in[PL_RESIZE_DATA]->dtype));
}

static void infer_resize(pl_infer *c) {
    const pl_type *x = c->in[PL_RESIZE_DATA];
    if (!check_attributes(c)) return;
    int count = pl_resized_count(c->node, x->rank);
    pl_dim listed = pl_dim_of(count), corners = pl_dim_of(2 * (int64_t)count);
    if (pl_infer_choice(c, PL_RESIZE_COORDINATES, coordinate_names) == PL_CROP_AND_RESIZE &&
        pl_resize_is_given(c->in[PL_RESIZE_ROI]))
        pl_infer_shape_is(c, PL_RESIZE_ROI, 1, &corners);
    bool by_sizes = pl_resize_is_given(c->in[PL_RESIZE_SIZES]);
    if (!pl_infer_check(c,
                        by_sizes ? !c->in[PL_RESIZE_SCALES] ||
                                       pl_type_count(c->in[PL_RESIZE_SCALES]) <= 0
                                 : pl_resize_is_given(c->in[PL_RESIZE_SCALES]),
                        "it needs either scales or sizes, and not both") ||
        !pl_infer_shape_is(c, by_sizes ? PL_RESIZE_SIZES : PL_RESIZE_SCALES, 1, &listed))
        return;
    pl_infer_like(c, 0, PL_RESIZE_DATA);
    if (by_sizes) infer_from_sizes(c, count);
    for (int i = 0; !by_sizes && i < count; i++) {
        int axis = pl_resized_axis(c->node, x->rank, i);
        c->out[0].dims[axis] = scaled_size(c, x->dims[axis], i);
    }
}

/* Running */

/* The scale of listed axis number `index`, without its crop. */
static pl_resampled_axis scale_of(const pl_run *c, int index) {
    const pl_tensor *x = c->in[PL_RESIZE_DATA], *sizes = c->in[PL_RESIZE_SIZES];
    if (!sizes || pl_tensor_count(sizes) == 0) {
        double scale = pl_tensor_float(c->in[PL_RESIZE_SCALES], index);
        pl_element ratio;
        if (!pl_element_of_float(scale, PLAIT_FLOAT32, &ratio))
            return (pl_resampled_axis){scale, 1, 0, 1};
        return (pl_resampled_axis){(double)ratio.value.n, (double)ratio.denominator, 0, 1};
    }
    pl_aspect_policy policy = pl_resize_policy(c->node);
    double size = pl_tensor_float(sizes, index);
    double base = (double)x->dims[pl_resized_axis(c->node, x->rank, index)];
    for (int i = 0; policy != PL_RESIZE_STRETCH && i < sizes->dims[0]; i++) {
        double other_size = pl_tensor_float(sizes, i);
        double other_base = (double)x->dims[pl_resized_axis(c->node, x->rank, i)];
        if ((other_size * base < size * other_base) != (policy == PL_RESIZE_NOT_LARGER)) continue;
        size = other_size;
        base = other_base;
    }
    return (pl_resampled_axis){size, base, 0, 1};
}

static plait_status run_resize(pl_run *c) {
    const pl_node *node = c->node;
    pl_resampling how = {
        .filter = pl_resize_filter(node),
        .coordinates = pl_resize_coordinates(node),
        .nearest = (pl_nearest)pl_attr_choice(node, "nearest_mode", nearest_names),
        .antialias = pl_attr_int(node, "antialias", 0) != 0,
        .exclude_outside = pl_attr_int(node, "exclude_outside", 0) != 0,
        .cubic_a = pl_attr_float(node, "cubic_coeff_a", -0.75f),
        .extrapolation = pl_attr_float(node, "extrapolation_value", 0),
    };
    const pl_tensor *roi = c->in[PL_RESIZE_ROI];
    bool crops = how.coordinates == PL_CROP_AND_RESIZE && roi && pl_tensor_count(roi) > 0;
    int rank = c->in[PL_RESIZE_DATA]->rank, count = pl_resized_count(node, rank);
    for (int axis = 0; axis < rank; axis++)
        how.axes[axis] = (pl_resampled_axis){1, 1, 0, 1};
    for (int i = 0; i < count; i++) {
        pl_resampled_axis *axis = &how.axes[pl_resized_axis(node, rank, i)];
        *axis = scale_of(c, i);
        if (!crops) continue;
        axis->start = pl_tensor_float(roi, i);
        axis->end = pl_tensor_float(roi, count + i);
    }
    return pl_resample(c, &how);
}

/* Axes */

/* Whether a constant has `number` at `index`. If it is absent or empty, it asks for no change. */
static bool is_neutral_at(const pl_edge *edge, int index, double number) {
    if (!edge || pl_type_count(&edge->type) == 0) return true;
    const pl_tensor *given = pl_constant(edge);
    return given && pl_dtype_is_float(given->dtype) && index < pl_tensor_count(given) &&
           pl_tensor_float(given, index) == number;
}

/* An axis may keep its size and yet be resampled: by a scale just over 1, or from a region. */
static int track_resize(const pl_site *s) {
    int no_input = s->node->input_count; /* Only an attribute lists its axes. */
    int listed = pl_find_listed_axis(s->node, no_input, s->axis);
    if (listed < 0) return pl_track_same_size(s);
    const pl_edge *scales = pl_input(s->node, s->node->opset < 11 ? 1 : PL_RESIZE_SCALES),
                  *roi = pl_input(s->node, PL_RESIZE_ROI);
    if (pl_constant(scales) && !is_neutral_at(scales, listed, 1)) return PL_AXIS_LOST;
    if (roi && pl_resize_coordinates(s->node) == PL_CROP_AND_RESIZE) {
        int count = (int)pl_clamp(pl_type_count(&roi->type) / 2, 0, PLAIT_MAX_RANK);
        if (!is_neutral_at(roi, listed, 0) || !is_neutral_at(roi, count + listed, 1))
            return PL_AXIS_LOST;
    }
    return pl_track_same_size(s);
}

static bool permute_resize(pl_permuted_node *p) {
    pl_ints listed = pl_attr_ints(p->node, "axes");
    int64_t count = listed.count ? listed.count : p->rank;
    if (count > p->rank) return false;
    for (int i = 0; i < count; i++)
        p->axes[i] = p->place[pl_wrap_axis(p->node, listed.count ? listed.items[i] : i)];
    p->change = pl_ints_attr("axes", p->axes, count);
    return true;
}

static bool suits_device(const pl_node *node, const pl_device *device) {
    return pl_resize_filter(node) == PL_INTERPOLATE_NEAREST ||
           pl_input(node, PL_RESIZE_DATA)->type.dtype == PLAIT_FLOAT32;
}

const pl_op pl_tensor_resize_ops[] = {
    {"Resize", .upgrade_before = 11, .upgrade = upgrade_resize, .infer = infer_resize,
     .run = run_resize, PL_ON_DEVICE(PL_INPUTS_FROM(PL_RESIZE_ROI), .suits = suits_device),
     .vjp = pl_vjp_resize,
     .axes = PL_AXES(track_resize, PL_INPUT(PL_RESIZE_DATA), .permute = permute_resize),
     .flags = PL_OP_LOCAL, .settings = PL_INPUTS_FROM(PL_RESIZE_ROI), .older = pl_older_resize},
    {"Upsample", .expand = expand_upsample, .axes = &pl_axes_same_size},
    {0},
};
