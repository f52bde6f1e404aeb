/* RoiAlign and MaxRoiPool, which pool regions of an image into a fixed grid of bins. Their
 * expansions serve to differentiate them. */
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "ops/nn/reals.h"
#include "ops/older/forms.h"
#include "ops/tensor/move.h"
#include "ops/tensor/taps.h"

#include <math.h>

enum { IMAGES, REGIONS, SAMPLES };
enum { ROWS, COLUMNS };

static void infer_regions(pl_infer *c, int64_t fields, int64_t rows, int64_t columns) {
    if (!pl_infer_rank(c, IMAGES, 4, 4) || !pl_infer_rank(c, REGIONS, 2, 2) ||
        !pl_infer_check(c, rows > 0 && columns > 0, "there must be at least one bin"))
        return;
    pl_dim count = c->in[REGIONS]->dims[0];
    pl_infer_shape_is(c, REGIONS, 2, (pl_dim[]){count, pl_dim_of(fields)});
    pl_infer_shape_is(c, SAMPLES, 1, &count);
    pl_infer_set(c, 0, 4,
                 (pl_dim[]){count, c->in[IMAGES]->dims[1], pl_dim_of(rows), pl_dim_of(columns)});
}

static plait_status check_sample(pl_run *c, double sample) {
    int64_t batch = c->in[IMAGES]->dims[0];
    if (sample >= 0 && sample < (double)batch) return PLAIT_OK;
    return pl_run_fail(c, "a region is in image %g of a batch of %lld", sample, (long long)batch);
}

/* One field of every region, as [regions, 1]. */
static pl_edge *emit_field(pl_builder *b, const pl_node *node, int64_t field) {
    return pl_slice(b, pl_input(node, REGIONS), 1, field, field + 1);
}

static pl_edge *emit_coordinate(pl_builder *b, const pl_node *node, int64_t field) {
    return pl_scale(b, emit_field(b, node, field), pl_attr_float(node, "spatial_scale", 1));
}

/* RoiAlign */

#define COORDINATES "coordinate_transformation_mode"

enum { AVERAGE, MAXIMUM };
enum { HALF_PIXEL, OUTPUT_HALF_PIXEL };
static const char *const pooling_names[] = {"avg", "max", NULL};
static const char *const coordinate_names[] = {"half_pixel", "output_half_pixel", NULL};

static void upgrade_roi_align(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] =
        pl_emit(b, "RoiAlign", PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 2)),
                PL_ATTRS(pl_string_attr(COORDINATES, "output_half_pixel"), pl_attr_of(node, "mode"),
                         pl_attr_of(node, "output_height"), pl_attr_of(node, "output_width"),
                         pl_attr_of(node, "sampling_ratio"), pl_attr_of(node, "spatial_scale")));
}

static int64_t bin_count(const pl_node *node, int side) {
    return pl_attr_int(node, side == ROWS ? "output_height" : "output_width", 1);
}

static void infer_roi_align(pl_infer *c) {
    pl_infer_choice(c, "mode", pooling_names);
    pl_infer_choice(c, COORDINATES, coordinate_names);
    pl_infer_check(c, pl_attr_int(c->node, "sampling_ratio", 0) >= 0, "sampling_ratio is negative");
    infer_regions(c, 4, bin_count(c->node, ROWS), bin_count(c->node, COLUMNS));
}

/* Makes room for `count` items in scratch memory that is used over and over, without keeping any.
 */
static void *reuse_scratch(pl_run *c, void *items, size_t *capacity, int64_t count, size_t size) {
    if (items && (size_t)count <= *capacity) return items;
    *capacity = 2 * (size_t)count;
    return pl_run_scratch(c, *capacity, size);
}

/* Adds a tap to the bin that starts at tap `first`. For an average, taps of one pixel are merged.
 */
static int64_t add_tap(pl_weighted_tap *taps, int64_t first, int64_t count, pl_weighted_tap tap,
                       bool merges) {
    for (int64_t i = pl_max(first, count - 2); merges && i < count; i++) {
        if (taps[i].pixel != tap.pixel) continue;
        taps[i].weight += tap.weight;
        return count;
    }
    taps[count] = tap;
    return count + 1;
}

/* A region's edge in pixels, rounded as in the input's type, since bins count points from it. */
static double edge_of(const pl_run *c, int64_t field, double shift) {
    double edge = pl_real_at(c->in[REGIONS], field) * pl_attr_float(c->node, "spatial_scale", 1);
    return c->in[REGIONS]->dtype == PLAIT_FLOAT32 ? (float)edge - (float)shift : edge - shift;
}

typedef struct growing_table {
    pl_tap_table table;
    size_t capacity;
} growing_table;

typedef struct align_job {
    const pl_kernels *kernels;
    const pl_tensor *x, *y;
    bool averages;
    int64_t region, sample;
    growing_table sides[2], bins; /* The taps of each bin: along either side, and in the plane. */
} align_job;

static plait_status place_side(pl_run *c, align_job *job, int side) {
    enum { MOST_POINTS_PER_BIN = 1 << 14 };
    bool half_pixel = pl_attr_choice(c->node, COORDINATES, coordinate_names) == HALF_PIXEL;
    int64_t field = 4 * job->region + 1 - side, bins = c->out[0]->dims[2 + side];
    double start = edge_of(c, field, half_pixel ? 0.5 : 0);
    double length = edge_of(c, field + 2, half_pixel ? 0.5 : 0) - start;
    double bin = (half_pixel ? length : fmax(length, 1)) / (double)bins;
    double per_bin = (double)pl_attr_int(c->node, "sampling_ratio", 0);
    if (per_bin == 0) per_bin = fmax(ceilf((float)bin), 0);
    if (per_bin > MOST_POINTS_PER_BIN)
        return pl_fail(c->env, PLAIT_LIMIT_EXCEEDED,
                       "a bin would be sampled at more than %d points a side", MOST_POINTS_PER_BIN);
    pl_tap_table *table = &job->sides[side].table;
    table->taps = reuse_scratch(c, table->taps, &job->sides[side].capacity,
                                2 * bins * (int64_t)per_bin, sizeof(pl_weighted_tap));
    PL_TRY(pl_status(c->env));
    int64_t size = job->x->dims[2 + side], count = 0;
    for (int64_t i = 0, first = 0; i < bins; first = table->ends[i++] = count) {
        for (int point = 0; point < per_bin && size > 0; point++) {
            double at = start + ((double)i + (point + 0.5) / per_bin) * bin;
            double share = !(at >= -1 && at <= (double)size) ? 0 : job->averages ? 1 / per_bin : 1;
            at = fmin(fmax(at, 0), (double)(size - 1));
            pl_weighted_tap high = {pl_min((int64_t)at + 1, size - 1), share * (at - floor(at))};
            pl_weighted_tap low = {(int64_t)at, share - high.weight};
            count = add_tap(table->taps, first, count, low, job->averages);
            count = add_tap(table->taps, first, count, high, job->averages);
        }
    }
    return PLAIT_OK;
}

static plait_status place_bins(pl_run *c, align_job *job) {
    PL_TRY(place_side(c, job, ROWS));
    PL_TRY(place_side(c, job, COLUMNS));
    const pl_tap_table *rows = &job->sides[ROWS].table, *columns = &job->sides[COLUMNS].table;
    pl_tap_table *bins = &job->bins.table;
    bins->taps = reuse_scratch(c, bins->taps, &job->bins.capacity,
                               rows->ends[rows->count - 1] * columns->ends[columns->count - 1],
                               sizeof(pl_weighted_tap));
    PL_TRY(pl_status(c->env));
    for (int64_t bin = 0, count = 0; bin < bins->count; bins->ends[bin++] = count) {
        int64_t row = bin / columns->count, column = bin % columns->count;
        for (int64_t i = row ? rows->ends[row - 1] : 0; i < rows->ends[row]; i++)
            for (int64_t j = column ? columns->ends[column - 1] : 0; j < columns->ends[column]; j++)
                bins->taps[count++] = (pl_weighted_tap){
                    rows->taps[i].pixel * job->x->dims[3] + columns->taps[j].pixel,
                    rows->taps[i].weight * columns->taps[j].weight};
    }
    return PLAIT_OK;
}

/* The standard's maximum is over the weighted pixels, not over the interpolated points. */
static void take_maxima(const align_job *job, int64_t y_plane, int64_t x_plane) {
    const pl_tap_table *bins = &job->bins.table;
    int64_t first = x_plane * pl_plane_size(job->x);
    for (int64_t bin = 0, i = 0; bin < bins->count; bin++) {
        double greatest = i < bins->ends[bin] ? -INFINITY : 0;
        for (; i < bins->ends[bin]; i++) {
            double term = bins->taps[i].weight * pl_real_at(job->x, first + bins->taps[i].pixel);
            greatest = term > greatest ? term : greatest;
        }
        pl_real_set(job->y, y_plane * bins->count + bin, greatest);
    }
}

static void align_channels(void *user, int64_t begin, int64_t end, int worker) {
    const align_job *job = user;
    int64_t y_plane = job->region * job->x->dims[1], x_plane = job->sample * job->x->dims[1];
    if (job->averages)
        pl_apply_taps(job->kernels, &job->bins.table, end - begin, job->y, y_plane + begin, 0,
                      job->x, x_plane + begin);
    for (int64_t channel = begin; !job->averages && channel < end; channel++)
        take_maxima(job, y_plane + channel, x_plane + channel);
}

static growing_table table_for(pl_run *c, int64_t count) {
    return (growing_table){{NULL, pl_run_scratch(c, (size_t)count, sizeof(int64_t)), count}};
}

static plait_status run_roi_align(pl_run *c) {
    const pl_tensor *y = c->out[0];
    align_job job = {c->kernels,
                     c->in[IMAGES],
                     y,
                     pl_attr_choice(c->node, "mode", pooling_names) == AVERAGE,
                     .sides = {table_for(c, y->dims[2]), table_for(c, y->dims[3])},
                     .bins = table_for(c, pl_plane_size(y))};
    PL_TRY(pl_status(c->env));
    for (; job.region < y->dims[0]; job.region++) {
        job.sample = ((const int64_t *)c->in[SAMPLES]->data)[job.region];
        PL_TRY(check_sample(c, (double)job.sample));
        PL_TRY(place_bins(c, &job));
        PL_TRY(pl_poll(c->env));
        pl_parallel(c->threads, y->dims[1],
                    2 * (double)job.bins.table.ends[job.bins.table.count - 1], align_channels,
                    &job);
    }
    return PLAIT_OK;
}

/* Points as tensors [regions, bins, points of a bin, 2]. Regions have as many points as the one
 * with the most, and `used` tells which are their own. */
typedef struct emitted_points {
    pl_edge *pixels, *weights, *used, *per_bin;
} emitted_points;

static pl_edge *emit_ramp(pl_builder *b, pl_edge *count, int axis, pl_edge *like) {
    return pl_as_axis(b, pl_cast_like(b, pl_iota(b, count), like), axis, 4);
}

static emitted_points emit_points(pl_builder *b, const pl_node *node, int side) {
    bool half_pixel = pl_attr_choice(node, COORDINATES, coordinate_names) == HALF_PIXEL;
    int64_t bins = bin_count(node, side), ratio = pl_attr_int(node, "sampling_ratio", 0);
    pl_edge *start = pl_unsqueeze(b, emit_coordinate(b, node, 1 - side), PL_INTS(2, 3));
    pl_edge *length =
        pl_sub(b, pl_unsqueeze(b, emit_coordinate(b, node, 3 - side), PL_INTS(2, 3)), start);
    pl_edge *zero = pl_scalar_like(b, start, 0), *one = pl_scalar_like(b, start, 1);
    pl_edge *bin = pl_div(b, half_pixel ? length : pl_emit2(b, "Max", length, one),
                          pl_scalar_like(b, start, (double)bins));
    pl_edge *wanted = ratio ? pl_full_like(b, bin, (double)ratio) : pl_emit1(b, "Ceil", bin);
    pl_edge *per_bin = pl_emit2(b, "Max", wanted, one), *most = pl_emit_int(b, ratio);
    if (!ratio)
        most = pl_cast(
            b,
            pl_emit2(b, "Max", pl_reduce(b, "ReduceMax", wanted, PL_INTS(0, 1, 2, 3), false), one),
            PLAIT_INT64);
    pl_edge *within = emit_ramp(b, most, 2, start);
    pl_edge *steps = pl_add(b, emit_ramp(b, pl_emit_int(b, bins), 1, start),
                            pl_div(b, pl_shift(b, within, 0.5), per_bin));
    pl_edge *at = pl_add(b, pl_shift(b, start, half_pixel ? -0.5 : 0), pl_mul(b, steps, bin));

    pl_edge *size = pl_cast_like(b, pl_length_of(b, pl_input(node, IMAGES), 2 + side), at),
            *last = pl_shift(b, size, -1);
    pl_edge *inside = pl_emit2(b, "And", pl_emit2(b, "GreaterOrEqual", at, pl_neg(b, one)),
                               pl_emit2(b, "LessOrEqual", at, size));
    pl_edge *used = pl_emit2(b, "Less", within, wanted);
    at = pl_emit3(b, "Clip", at, zero, last);
    pl_edge *low = pl_emit1(b, "Floor", at), *high = pl_emit2(b, "Min", pl_shift(b, low, 1), last);
    pl_edge *fraction = pl_sub(b, at, low), *rest = pl_sub(b, one, fraction);
    return (emitted_points){pl_cast(b, pl_concat(b, PL_EDGES(low, high), 3), PLAIT_INT64),
                            pl_where(b, pl_emit2(b, "And", inside, used),
                                     pl_concat(b, PL_EDGES(rest, fraction), 3), zero),
                            used, per_bin};
}

/* Joins a tensor of rows and one of columns as [regions, rows' 3 axes, columns' 3 axes]. */
static pl_edge *emit_outer(pl_builder *b, const char *op, pl_edge *rows, pl_edge *columns) {
    return pl_emit2(b, op, pl_unsqueeze(b, rows, PL_INTS(4, 5, 6)),
                    pl_unsqueeze(b, columns, PL_INTS(1, 2, 3)));
}

static void expand_roi_align(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, IMAGES);
    emitted_points rows = emit_points(b, node, ROWS), columns = emit_points(b, node, COLUMNS);
    pl_edge *table = pl_emit(b, "Flatten", PL_EDGES(pl_transpose(b, x, PL_INTS(0, 2, 3, 1))),
                             PL_ATTRS(pl_int_attr("axis", 3)));
    pl_edge *tops = pl_mul(b, pl_as_axis(b, pl_input(node, SAMPLES), 0, 4), pl_length_of(b, x, 2));
    pl_edge *lines = pl_mul(b, pl_add(b, tops, rows.pixels), pl_length_of(b, x, 3));
    pl_edge *values = pl_emit2(b, "Gather", table, emit_outer(b, "Add", lines, columns.pixels));
    pl_edge *weights = emit_outer(b, "Mul", rows.weights, columns.weights), *pooled;
    pl_edge *terms = pl_mul(b, values, pl_unsqueeze(b, weights, PL_INTS(7)));
    if (pl_attr_choice(node, "mode", pooling_names) == MAXIMUM) {
        pl_edge *used = pl_unsqueeze(b, emit_outer(b, "And", rows.used, columns.used), PL_INTS(7));
        pl_edge *lowest = pl_scalar_like(b, x, -INFINITY);
        pooled =
            pl_reduce(b, "ReduceMax", pl_where(b, used, terms, lowest), PL_INTS(2, 3, 5, 6), false);
        pooled = pl_where(b, pl_emit2(b, "Equal", pooled, lowest), pl_scalar_like(b, x, 0), pooled);
    } else {
        pooled = pl_div(b, pl_reduce(b, "ReduceSum", terms, PL_INTS(2, 3, 5, 6), false),
                        pl_mul(b, rows.per_bin, columns.per_bin));
    }
    out[0] = pl_transpose(b, pooled, PL_INTS(0, 3, 1, 2));
}

/* MaxRoiPool */

static void infer_max_roi_pool(pl_infer *c) {
    pl_ints bins = pl_attr_ints(c->node, "pooled_shape");
    if (pl_infer_check(c, bins.count == 2, "pooled_shape must have 2 entries"))
        infer_regions(c, 5, bins.items[0], bins.items[1]);
}

typedef struct span {
    int64_t begin, end;
} span;

/* The pixels of a bin along one side. They are found in float32, as other runtimes find them. */
static span span_of_bin(const pl_run *c, int64_t region, int side, int64_t bin) {
    float start = roundf((float)edge_of(c, 5 * region + 2 - side, 0));
    float end = roundf((float)edge_of(c, 5 * region + 4 - side, 0));
    float width = fmaxf(end - start + 1, 1) / (float)c->out[0]->dims[2 + side];
    double size = (double)c->in[IMAGES]->dims[2 + side];
    return (span){(int64_t)fmin(fmax(start + floorf((float)bin * width), 0), size),
                  (int64_t)fmin(fmax(start + ceilf((float)(bin + 1) * width), 0), size)};
}

static double greatest_in(const pl_tensor *x, int64_t plane, span rows, span columns) {
    double greatest = rows.begin < rows.end && columns.begin < columns.end ? -INFINITY : 0;
    for (int64_t row = rows.begin; row < rows.end; row++)
        for (int64_t column = columns.begin; column < columns.end; column++)
            greatest =
                fmax(greatest, pl_real_at(x, (plane * x->dims[2] + row) * x->dims[3] + column));
    return greatest;
}

static plait_status run_max_roi_pool(pl_run *c) {
    const pl_tensor *x = c->in[IMAGES], *y = c->out[0];
    int64_t channels = y->dims[1], bins = pl_plane_size(y);
    for (int64_t region = 0; region < y->dims[0]; region++) {
        double sample = pl_real_at(c->in[REGIONS], 5 * region);
        PL_TRY(check_sample(c, sample));
        for (int64_t bin = 0; bin < bins; bin++) {
            span rows = span_of_bin(c, region, ROWS, bin / y->dims[3]);
            span columns = span_of_bin(c, region, COLUMNS, bin % y->dims[3]);
            for (int64_t channel = 0; channel < channels; channel++)
                pl_real_set(y, (region * channels + channel) * bins + bin,
                            greatest_in(x, (int64_t)sample * channels + channel, rows, columns));
        }
    }
    return PLAIT_OK;
}

/* An edge in whole pixels, with halves rounded away from zero, as float32 [regions, 1, 1]. */
static pl_edge *emit_rounded_edge(pl_builder *b, const pl_node *node, int64_t field) {
    pl_edge *edge = pl_cast(b, emit_coordinate(b, node, field), PLAIT_FLOAT32);
    pl_edge *magnitude = pl_emit1(b, "Floor", pl_shift(b, pl_emit1(b, "Abs", edge), 0.5));
    return pl_unsqueeze(b, pl_mul(b, pl_emit1(b, "Sign", edge), magnitude), PL_INTS(2));
}

/* Takes [regions, channels, a, b], with b along `side`, to [regions, channels, bins, a]. */
static pl_edge *emit_pooled_side(pl_builder *b, const pl_node *node, pl_edge *x, int side) {
    int64_t bins = pl_attr_ints(node, "pooled_shape").items[side];
    pl_edge *start = emit_rounded_edge(b, node, 2 - side),
            *end = emit_rounded_edge(b, node, 4 - side);
    pl_edge *length =
        pl_emit2(b, "Max", pl_shift(b, pl_sub(b, end, start), 1), pl_scalar_like(b, end, 1));
    pl_edge *width = pl_div(b, length, pl_scalar_like(b, end, (double)bins));
    pl_edge *bin = emit_ramp(b, pl_emit_int(b, bins), 2, end);
    pl_edge *pixel = pl_sub(b, emit_ramp(b, pl_length_of(b, x, 3), 3, end), start);
    pl_edge *from =
        pl_emit2(b, "GreaterOrEqual", pixel, pl_emit1(b, "Floor", pl_mul(b, bin, width)));
    pl_edge *until =
        pl_emit2(b, "Less", pixel, pl_emit1(b, "Ceil", pl_mul(b, pl_shift(b, bin, 1), width)));
    pl_edge *inside = pl_unsqueeze(b, pl_emit2(b, "And", from, until), PL_INTS(1, 3));
    pl_edge *masked =
        pl_where(b, inside, pl_unsqueeze(b, x, PL_INTS(2)), pl_scalar_like(b, x, -INFINITY));
    return pl_reduce(b, "ReduceMax", masked, PL_INTS(4), false);
}

static void expand_max_roi_pool(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_rank_of(b, pl_output(node, 0));
    if (pl_failed(b->env)) return;
    pl_edge *samples = pl_cast(b, pl_squeeze(b, emit_field(b, node, 0), PL_INTS(1)), PLAIT_INT64);
    pl_edge *x = pl_emit2(b, "Gather", pl_input(node, IMAGES), samples);
    x = emit_pooled_side(b, node, emit_pooled_side(b, node, x, COLUMNS), ROWS);
    out[0] = pl_where(b, pl_emit2(b, "Equal", x, pl_scalar_like(b, x, -INFINITY)),
                      pl_scalar_like(b, x, 0), x);
}

const pl_op pl_tensor_region_ops[] = {
    {"RoiAlign", .upgrade_before = 16, .upgrade = upgrade_roi_align, .expand = expand_roi_align,
     .infer = infer_roi_align, .run = run_roi_align, .computes_in = PL_F32 | PL_F64,
     .axes = PL_BATCH_FIRST(PL_INPUTS_FROM(1)), .older = pl_older_roi_align},
    {"MaxRoiPool", .expand = expand_max_roi_pool, .infer = infer_max_roi_pool,
     .run = run_max_roi_pool, .computes_in = PL_F32 | PL_F64,
     .axes = PL_BATCH_FIRST(PL_INPUTS_FROM(1))},
    {0},
};
