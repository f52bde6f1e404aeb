/* GridSample and AffineGrid. A grid lists its coordinates from the last axis to the first. */
#include "base/convert.h"
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "ops/nn/reals.h"
#include "ops/older/forms.h"
#include "ops/tensor/move.h"
#include "ops/tensor/resample.h"
#include "ops/tensor/taps.h"

#include <float.h>
#include <math.h>

/* GridSample. Padding applies to each pixel that is read, not to the coordinate. */

typedef enum padding { ZEROS, BORDER, REFLECTION } padding;
static const char *const padding_names[] = {"zeros", "border", "reflection", NULL};
static const char *const filter_names[] = {"linear", "nearest", "cubic", NULL};
static const int filter_taps[] = {2, 1, 4};

enum { MOST_SAMPLED_AXES = 6 };
static const double CUBIC_A = -0.75;

typedef struct sampler {
    int taps; /* On each axis. */
    padding outside;
    bool align_corners;
} sampler;

static sampler sampler_of(const pl_node *node) {
    return (sampler){filter_taps[pl_attr_choice(node, "mode", filter_names)],
                     (padding)pl_attr_choice(node, "padding_mode", padding_names),
                     pl_attr_int(node, "align_corners", 0) != 0};
}

static void upgrade_grid_sample(pl_builder *b, const pl_node *node, pl_edge **out) {
    const char *mode = pl_attr_string(node, "mode", "bilinear");
    out[0] = pl_emit(b, "GridSample", PL_EDGES(pl_input(node, 0), pl_input(node, 1)),
                     PL_ATTRS(pl_string_attr("mode", strncmp(mode, "bi", 2) ? mode : mode + 2),
                              pl_attr_of(node, "padding_mode"), pl_attr_of(node, "align_corners")));
}

static void infer_grid_sample(pl_infer *c) {
    const pl_type *x = c->in[0], *grid = c->in[1];
    pl_infer_choice(c, "mode", filter_names);
    bool needs_pixels = pl_infer_choice(c, "padding_mode", padding_names) != ZEROS;
    if (!pl_infer_check(c, pl_dtype_in(x->dtype, PL_NUMBERS),
                        "elements of type %s cannot be sampled", pl_dtype_name(x->dtype)) ||
        !pl_infer_rank(c, 0, 3, MOST_SAMPLED_AXES + 2) || !pl_infer_rank(c, 1, x->rank, x->rank))
        return;
    pl_infer_equal(c, grid->dims[x->rank - 1], pl_dim_of(x->rank - 2),
                   "the grid's last size and the count of spatial axes");
    pl_infer_append(c, 0, pl_infer_equal(c, x->dims[0], grid->dims[0], "the batch sizes"));
    pl_infer_append(c, 0, x->dims[1]);
    for (int axis = 2; axis < x->rank; axis++) {
        pl_infer_append(c, 0, grid->dims[axis - 1]);
        pl_infer_check(c, !needs_pixels || pl_require_le(c->algebra, pl_dim_of(1), x->dims[axis]),
                       "axis %d has no pixels to pad with", axis);
    }
}

/* The pixel that stands at `position` of an axis of `size`, or -1 for a zero. */
static int64_t pixel_at(const sampler *how, double position, int64_t size) {
    double last = (double)(size - 1);
    if (position >= 0 && position <= last) return (int64_t)position;
    if (how->outside == ZEROS) return -1;
    if (how->outside == REFLECTION && last > 0) {
        double period = how->align_corners ? 2 * last : 2 * last + 2;
        position -= period * floor(position / period);
        position = fmin(position, period - !how->align_corners - position);
    }
    return (int64_t)fmin(fmax(position, 0), last);
}

/* add_axis_taps() for a linear filter between two pixels of the image, which is the usual case. */
static int add_inner_taps(double at, int64_t size, pl_weighted_tap *taps, int count) {
    int64_t before = (int64_t)at;
    double share = at - (double)before;
    for (int j = 0; j < count; j++) {
        int64_t pixel = taps[j].pixel * size + before;
        double weight = taps[j].weight;
        taps[j] = (pl_weighted_tap){pixel, weight * (1 - share)};
        taps[count + j] = (pl_weighted_tap){pixel + 1, weight * share};
    }
    return 2 * count;
}

/* Combines the `count` taps of the axes so far with those of one more, and returns how many. */
static int add_axis_taps(const sampler *how, double at, int64_t size, pl_weighted_tap *taps,
                         int count) {
    if (how->taps == 2 && at >= 0 && at < (double)(size - 1))
        return add_inner_taps(at, size, taps, count);
    if (how->outside == ZEROS && (at < -2 || at > (double)size + 1)) return 0;
    double first = how->taps == 1 ? rint(at) : floor(at) - (how->taps == 4);
    pl_weighted_tap own[4];
    int used = 0;
    for (int i = 0; i < how->taps; i++) {
        double distance = first + i - at;
        own[used].pixel = pixel_at(how, first + i, size);
        own[used].weight = how->taps == 1   ? 1
                           : how->taps == 2 ? 1 - fabs(distance)
                                            : pl_cubic_weight(distance, CUBIC_A);
        used += own[used].pixel >= 0;
    }
    for (int i = used - 1; i >= 0; i--)
        for (int j = 0; j < count; j++)
            taps[i * count + j] = (pl_weighted_tap){taps[j].pixel * size + own[i].pixel,
                                                    taps[j].weight * own[i].weight};
    return count * used;
}

enum { POINTS_AT_ONCE = 512 };

typedef struct sampling_job {
    const pl_kernels *kernels;
    sampler how;
    pl_tensor x, grid, y;
    int64_t points, most_taps; /* In each sample, and for each point. */
    pl_weighted_tap *scratch;  /* For each worker, the taps of POINTS_AT_ONCE points. */
    const float *pixels;       /* NULL, or a channels-last copy of x. */
} sampling_job;

/* Element `index` of the grid, in pixels of an axis of `size`. It is worked out in the grid's own
 * precision. What float32 cannot tell from a pixel's centre is taken for that, so that a grid of
 * whole shifts copies pixels exactly, and reads nothing from beyond the border. */
static double position_of(const sampling_job *job, int64_t index, int64_t size) {
    int64_t extent = size - job->how.align_corners, margin = !job->how.align_corners;
    double coordinate = pl_real_at(&job->grid, index);
    if (job->grid.dtype == PLAIT_FLOAT64)
        return ((coordinate + 1) * (double)extent - (double)margin) / 2;
    float scaled = ((float)coordinate + 1) * (float)extent;
    float at = (scaled - (float)margin) / 2, centre = rintf(at);
    return fabsf(at - centre) <= FLT_EPSILON / 2 * (float)extent ? centre : at;
}

static int find_taps(const sampling_job *job, int64_t point, pl_weighted_tap *taps) {
    int axes = job->x.rank - 2, count = 1;
    taps[0] = (pl_weighted_tap){0, 1};
    for (int axis = 0; axis < axes && count > 0; axis++) {
        int64_t size = job->x.dims[axis + 2];
        double at = position_of(job, (point + 1) * axes - 1 - axis, size);
        count = add_axis_taps(&job->how, at, size, taps, count);
    }
    return count;
}

/* Finds the taps of a few points at a time, and then applies them to each channel. */
static void sample_points(void *user, int64_t begin, int64_t end, int worker) {
    const sampling_job *job = user;
    int64_t ends[POINTS_AT_ONCE], channels = job->x.dims[1];
    pl_tap_table table = {job->scratch + worker * job->most_taps * POINTS_AT_ONCE, ends};
    for (; begin < end; begin += table.count) {
        int64_t plane = begin / job->points * channels, first = begin % job->points;
        table.count = pl_min(pl_min(POINTS_AT_ONCE, end - begin), job->points - first);
        for (int64_t i = 0, used = 0; i < table.count; i++)
            ends[i] = used += find_taps(job, begin + i, table.taps + used);
        if (job->pixels)
            job->kernels->indexed->sample_pixels(
                &table, (float *)job->y.data + plane * job->points + first, job->points,
                job->pixels + plane * pl_plane_size(&job->x), channels);
        else
            pl_apply_taps(job->kernels, &table, channels, &job->y, plane, first, &job->x, plane);
    }
}

/* A tap of a channels-last image is a few vectors, which repays a copy if there are many taps.
 * Returns NULL if it would not, or on failure. */
static const float *copy_as_pixels(pl_run *c, const sampling_job *job) {
    const pl_tensor *x = &job->x;
    int64_t channels = x->dims[1], size = pl_plane_size(x);
    if (x->dtype != PLAIT_FLOAT32 || channels < c->kernels->lanes || size == 0 ||
        job->points < size / job->most_taps)
        return NULL;
    pl_tensor planes = {x->dtype,
                        3,
                        x->data,
                        x->buffer,
                        {x->dims[0], size, channels},
                        {size * channels, 1, size}},
              pixels;
    if (pl_run_scratch_tensor(c, x->dtype, planes.rank, planes.dims, &pixels)) return NULL;
    pl_run_copy(c, &pixels, &planes);
    return pixels.data;
}

static plait_status sample_reals(pl_run *c, const pl_tensor *y, const pl_tensor *x) {
    sampling_job job = {c->kernels, sampler_of(c->node), *x, *c->in[1], *y, pl_plane_size(y), 1};
    for (int axis = 2; axis < x->rank; axis++)
        job.most_taps *= job.how.taps;
    job.scratch = pl_run_scratch(c, (size_t)(job.most_taps * pl_threads_count(c->threads)),
                                 POINTS_AT_ONCE * sizeof(pl_weighted_tap));
    job.pixels = copy_as_pixels(c, &job);
    PL_TRY(pl_status(c->env));
    pl_parallel(c->threads, y->dims[0] * job.points,
                (double)job.most_taps * (20 + 2 * (double)y->dims[1]), sample_points, &job);
    return PLAIT_OK;
}

static plait_status run_grid_sample(pl_run *c) {
    const pl_tensor *x = c->in[0], *y = c->out[0];
    if (pl_dtype_is_float(x->dtype)) return sample_reals(c, y, x);
    pl_tensor from, to;
    PL_TRY(pl_run_scratch_tensor(c, PLAIT_FLOAT64, x->rank, x->dims, &from));
    PL_TRY(pl_run_scratch_tensor(c, PLAIT_FLOAT64, y->rank, y->dims, &to));
    pl_convert(from.data, from.dtype, x->data, x->dtype, pl_tensor_count(x));
    PL_TRY(sample_reals(c, &to, &from));
    pl_convert(y->data, y->dtype, to.data, to.dtype, pl_tensor_count(y));
    return PLAIT_OK;
}

/* GridSample as a gather and a weighted sum, to differentiate it. Pixels and weights have the shape
 * [batch, 1, taps of each spatial axis..., points]. */

/* The weights of the pixels at `offsets` from the one before `at`. A distance takes its sign from
 * its offset, so that on a pixel's very centre the slope is that towards the next one. */
static pl_edge *emit_weights(pl_builder *b, int taps, pl_edge *differences, pl_edge *offsets) {
    pl_edge *one = pl_scalar_like(b, differences, 1);
    if (taps == 1) return one;
    pl_edge *signs = pl_emit1(b, "Sign", pl_shift(b, pl_neg(b, offsets), 0.5));
    pl_edge *x = pl_mul(b, differences, signs);
    if (taps == 2) return pl_sub(b, one, x);
    pl_edge *square = pl_mul(b, x, x);
    pl_edge *near = pl_mul(b, pl_shift(b, pl_scale(b, x, CUBIC_A + 2), -CUBIC_A - 3), square);
    pl_edge *far = pl_add(b, pl_mul(b, pl_shift(b, x, -5), square), pl_scale(b, x, 8));
    pl_edge *is_near = pl_emit2(b, "Less", pl_emit1(b, "Abs", pl_shift(b, offsets, -0.5)), one);
    return pl_where(b, is_near, pl_shift(b, near, 1), pl_scale(b, pl_shift(b, far, -4), CUBIC_A));
}

static pl_edge *emit_pixels(pl_builder *b, const sampler *how, pl_edge *positions, pl_edge *size) {
    pl_edge *last = pl_shift(b, size, -1);
    if (how->outside != REFLECTION)
        return pl_emit2(b, "Max", pl_emit2(b, "Min", positions, last), pl_emit_int(b, 0));
    pl_edge *period =
        pl_emit2(b, "Max", pl_scale(b, how->align_corners ? last : size, 2), pl_emit_int(b, 1));
    pl_edge *phase = pl_emit2(b, "Mod", positions, period);
    return pl_emit2(b, "Min", phase,
                    pl_sub(b, pl_shift(b, period, how->align_corners ? 0 : -1), phase));
}

typedef struct emitted_taps {
    pl_edge *pixels, *weights;
} emitted_taps;

/* As position_of() does. A gradient would lose its slope by that, so it is only for a device, which
 * runs the formula in place of the operator. */
static pl_edge *snap_to_centres(pl_builder *b, pl_edge *at, pl_edge *extent) {
    if (!b->graph->model->device || at->type.dtype != PLAIT_FLOAT32) return at;
    pl_edge *centres = pl_emit1(b, "Round", at), *off = pl_emit1(b, "Abs", pl_sub(b, at, centres));
    return pl_where(b, pl_emit2(b, "LessOrEqual", off, pl_scale(b, extent, FLT_EPSILON / 2)),
                    centres, at);
}

static emitted_taps emit_axis_taps(pl_builder *b, const sampler *how, pl_edge *coordinates,
                                   pl_edge *size, int axis, int rank) {
    pl_edge *extent = pl_cast_like(b, size, coordinates), *at = pl_shift(b, coordinates, 1);
    at = how->align_corners ? pl_mul(b, pl_scale(b, at, 0.5), pl_shift(b, extent, -1))
                            : pl_scale(b, pl_shift(b, pl_mul(b, at, extent), -1), 0.5);
    at = snap_to_centres(b, at, extent);
    pl_edge *offsets = pl_shift(b, pl_iota(b, pl_emit_int(b, how->taps)), how->taps == 4 ? -1 : 0);
    offsets = pl_cast_like(b, pl_as_axis(b, offsets, axis, rank), at);
    pl_edge *positions = pl_add(b, pl_emit1(b, how->taps == 1 ? "Round" : "Floor", at), offsets);
    pl_edge *weights = emit_weights(b, how->taps, pl_sub(b, at, positions), offsets);
    positions = pl_cast(b, positions, PLAIT_INT64);
    pl_edge *pixels = emit_pixels(b, how, positions, size);
    if (how->outside == ZEROS)
        weights = pl_where(b, pl_emit2(b, "Equal", pixels, positions), weights,
                           pl_scalar_like(b, weights, 0));
    return (emitted_taps){pixels, weights};
}

static pl_edge *product_of_sizes(pl_builder *b, pl_edge *x, int64_t begin, int64_t end) {
    return pl_emit1(b, "ReduceProd", pl_sizes_of(b, x, begin, end));
}

static void expand_grid_sample(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *grid = pl_cast_like(b, pl_input(node, 1), x);
    pl_rank_of(b, pl_output(node, 0));
    int axes = pl_rank_of(b, x) - 2;
    if (pl_failed(b->env)) return;
    sampler how = sampler_of(node);
    int64_t ones[MOST_SAMPLED_AXES + 1], tap_axes[MOST_SAMPLED_AXES];
    for (int i = 0; i <= axes; i++)
        ones[i] = 1;
    pl_edge *batch = pl_size_of(b, grid, 0), *points = product_of_sizes(b, grid, 1, -1);
    pl_edge *column =
        pl_concat(b, PL_EDGES(batch, pl_emit_ints(b, (pl_ints){ones, axes + 1}), points), 0);
    pl_edge *pixels = NULL, *weights = NULL;
    for (int i = 0; i < axes; i++) {
        pl_edge *size = pl_length_of(b, x, tap_axes[i] = i + 2);
        pl_edge *coordinates = pl_reshape(b, pl_slice(b, grid, -1, axes - 1 - i, axes - i), column);
        emitted_taps own = emit_axis_taps(b, &how, coordinates, size, i + 2, axes + 3);
        pixels = i ? pl_add(b, pl_mul(b, pixels, size), own.pixels) : own.pixels;
        weights = i ? pl_mul(b, weights, own.weights) : own.weights;
    }
    pl_edge *planes = pl_sizes_of(b, x, 0, 2), *one = pl_emit_ints(b, PL_INTS(1));
    pl_edge *flat =
        pl_reshape(b, x, pl_concat(b, PL_EDGES(planes, product_of_sizes(b, x, 2, axes + 2)), 0));
    pl_edge *list = pl_unsqueeze(b, pl_emit1(b, "Flatten", pixels), PL_INTS(1));
    list = pl_emit2(b, "Expand", list, pl_concat(b, PL_EDGES(planes, one), 0));
    pl_edge *values =
        pl_emit(b, "GatherElements", PL_EDGES(flat, list), PL_ATTRS(pl_int_attr("axis", 2)));
    values = pl_reshape(b, values,
                        pl_concat(b, PL_EDGES(planes, pl_sizes_of(b, pixels, 2, axes + 3)), 0));
    pl_edge *sums =
        pl_reduce(b, "ReduceSum", pl_mul(b, values, weights), (pl_ints){tap_axes, axes}, false);
    out[0] = pl_reshape(b, sums, pl_concat(b, PL_EDGES(planes, pl_sizes_of(b, grid, 1, -1)), 0));
}

/* AffineGrid */

/* The centres of `count` pixels, between -1 and 1, in the element type of `like`. A lone pixel with
 * aligned corners is at -1. */
static pl_edge *pixel_centres(pl_builder *b, pl_edge *count, bool align_corners, pl_edge *like) {
    pl_edge *twice = pl_shift(b, pl_scale(b, pl_iota(b, count), 2), align_corners ? 0 : 1);
    pl_edge *extent =
        align_corners ? pl_emit2(b, "Max", pl_shift(b, count, -1), pl_emit_int(b, 1)) : count;
    return pl_div(b, pl_cast_like(b, pl_sub(b, twice, extent), like),
                  pl_cast_like(b, extent, like));
}

/* grid[n, ..., :] = theta[n, :, last] + the sum over axes of centre * theta[n, :, axis] */
static void expand_affine_grid(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *theta = pl_input(node, 0), *size = pl_input(node, 1);
    int64_t axes = pl_type_count(&size->type) - 2;
    if (axes == -3 && theta->type.rank == 3) axes = theta->type.dims[1].n;
    if ((axes != 2 && axes != 3) ||
        (theta->type.rank >= 0 &&
         (theta->type.rank != 3 ||
          !pl_require_eq(&b->algebra, theta->type.dims[1], pl_dim_of(axes)) ||
          !pl_require_eq(&b->algebra, theta->type.dims[2], pl_dim_of(axes + 1))))) {
        out[0] = pl_emit_fail(b, PLAIT_INVALID_MODEL,
                              "it needs theta [N, 2, 3] and 4 sizes, or theta [N, 3, 4] and 5");
        return;
    }
    pl_edge *columns = pl_unsqueeze(b, theta, (pl_ints){(int64_t[]){1, 2, 3}, axes});
    pl_attrs of_last_axis = PL_ATTRS(pl_int_attr("axis", -1));
    pl_edge *grid = pl_emit(b, "Gather", PL_EDGES(columns, pl_emit_int(b, axes)), of_last_axis);
    for (int64_t axis = 0; axis < axes; axis++) {
        pl_edge *count = pl_emit2(b, "Gather", size, pl_emit_int(b, axis + 2));
        pl_edge *centres = pixel_centres(b, count, pl_attr_int(node, "align_corners", 0), theta);
        pl_edge *column =
            pl_emit(b, "Gather", PL_EDGES(columns, pl_emit_int(b, axes - 1 - axis)), of_last_axis);
        grid = pl_add(b, grid, pl_mul(b, pl_as_axis(b, centres, axis + 1, axes + 2), column));
    }
    out[0] = grid;
}

const pl_op pl_tensor_grid_ops[] = {
    {"GridSample", .upgrade_before = 20, .upgrade = upgrade_grid_sample,
     .expand = expand_grid_sample, .infer = infer_grid_sample, .run = run_grid_sample,
     .computes_in = PL_F32 | PL_F64, .axes = PL_BATCH_FIRST(PL_ALL_INPUTS),
     .older = pl_older_grid_sample},
    {"AffineGrid", .expand = expand_affine_grid, .axes = &pl_axes_batch_first},
    {0},
};
