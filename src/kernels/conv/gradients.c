/* The gradients of a convolution's weights and of a max pool's input. The gradient of a
 * convolution's input needs nothing of its own: it is a transposed convolution. */
#include "kernels/conv/weight_sums.h"
#include "kernels/gemm.h"

#include <string.h>

/* Threads divide channels. Where blocks of those are fewer than WANTED_ITEMS, lines are cut into
 * parts too. That fixes the order of the sums, so threads have no say in it. */
enum { CHANNEL_BLOCK = 64, WANTED_ITEMS = 32 };

typedef struct job {
    const pl_kernels *kernels;
    const pl_conv *conv;
    float *to;
    int64_t blocks, parts;
    float *sums; /* Of depthwise weights: [part, tap, channel] */
    int phase;   /* Of a max pool: whether the even parts or the odd ones are at work. */
} job;

static pl_output_pixel position_at(const pl_conv *conv, int64_t pixel) {
    return pl_place_of(pixel, conv->axes[0].positions, conv->axes[1].positions,
                       conv->axes[2].positions);
}

/* The taps on the image of the window at `position`. Returns the offset of the first in `x`. */
static int64_t find_taps(const pl_conv *conv, pl_output_pixel position, pl_tap_box *out_box) {
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        const pl_window_axis *axis = &conv->axes[i];
        pl_tap_range range = pl_taps_within(axis, position.at[i], 0, axis->size);
        out_box->counts[i] = range.end - range.first;
        out_box->steps[i] = out_box->counts[i] > 1 ? axis->dilation * conv->x_pixels.axes[i] : 0;
        position.at[i] = out_box->counts[i] ? range.origin + range.first * axis->dilation : 0;
    }
    return pl_pixel_offset(&conv->x_pixels, &position);
}

/* Dense weights */

/* A plain product writes its result in place. That matters where weights are many, and it needs
 * inputs that fill its panels, and tiles enough for many threads. */
static bool is_best_multiplied(const pl_kernels *kernels, const pl_conv *conv) {
    const pl_filter *f = &conv->filter;
    int64_t tile = (int64_t)kernels->gemm->tile_height * kernels->gemm->panel_width;
    return pl_is_matrix_product(conv) && f->groups == 1 &&
           f->in_channels >= kernels->gemm->panel_width &&
           f->in_channels * f->out_channels >= 4 * WANTED_ITEMS * tile;
}

static void sum_dense(job g, pl_threads *threads, float *gradient, pl_scratch *scratch) {
    const pl_conv *conv = g.conv;
    const pl_filter *f = &conv->filter;
    pl_weight_sums sums = pl_plan_weight_sums(g.kernels, threads, conv);
    if (!is_best_multiplied(g.kernels, conv)) {
        if (conv->direct || !pl_sum_weights_by_winograd(&sums, gradient, scratch))
            pl_sum_weights_directly(&sums, gradient, scratch);
    } else if (scratch->base) {
        pl_gemm_run(g.kernels, threads,
                    &(pl_gemm){f->out_channels, f->in_channels, pl_position_count(conv),
                               .a = {conv->y, 1, f->out_channels},
                               .b = {conv->x, conv->x_pixels.axes[2], 1}, .c = gradient,
                               .c_stride = f->in_channels});
    }
}

/* Depthwise weights */

/* Sums the lines of one part for channels [channel, end). */
static void sum_lines(const job *g, int64_t part, int64_t channel, int64_t end) {
    const pl_conv *conv = g->conv;
    const pl_window_axis *a = conv->axes;
    int64_t all = conv->filter.groups, lines = pl_position_count(conv) / a[2].positions;
    pl_line_products line = {a[2], end - channel, .x_step = conv->x_pixels.axes[2], .y_step = all};
    float *sums = g->sums + part * conv->filter.taps * all + channel;
    for (int64_t tap = 0; tap < conv->filter.taps; tap++)
        memset(sums + tap * all, 0, (size_t)line.channels * sizeof(float));
    for (int64_t index = pl_part_start(lines, g->parts, part);
         index < pl_part_start(lines, g->parts, part + 1); index++) {
        int64_t pixel = index * a[2].positions;
        pl_output_pixel place = position_at(conv, pixel);
        pl_tap_range z = pl_taps_within(&a[0], place.at[0], 0, a[0].size);
        pl_tap_range y = pl_taps_within(&a[1], place.at[1], 0, a[1].size);
        line.y = conv->y + pixel * all + channel;
        line.rows = y.end - y.first;
        line.row_step = line.rows > 1 ? a[1].dilation * conv->x_pixels.axes[1] : 0;
        for (int64_t i = z.first; i < z.end && line.rows > 0; i++) {
            pl_output_pixel from = {
                place.sample, {z.origin + i * a[0].dilation, y.origin + y.first * a[1].dilation}};
            line.x = conv->x + pl_pixel_offset(&conv->x_pixels, &from) + channel;
            line.sums = sums + (i * a[1].taps + y.first) * a[2].taps * all;
            g->kernels->depthwise->add_products(&line);
        }
    }
}

/* An item is a block of channels for one part. */
static void sum_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const job *g = user;
    for (int64_t count; begin < end; begin += count) {
        int64_t block = begin % g->blocks;
        count = pl_min(end - begin, g->blocks - block);
        sum_lines(g, begin / g->blocks, block * CHANNEL_BLOCK,
                  pl_min((block + count) * CHANNEL_BLOCK, g->conv->filter.groups));
    }
}

static void join_channels(void *user, int64_t begin, int64_t end, int worker) {
    const job *g = user;
    int64_t all = g->conv->filter.groups, taps = g->conv->filter.taps;
    for (int64_t tap = 0; tap < taps; tap++)
        for (int64_t channel = begin; channel < end; channel++) {
            float sum = 0;
            for (int64_t part = 0; part < g->parts; part++)
                sum += g->sums[(part * taps + tap) * all + channel];
            g->to[channel * taps + tap] = sum;
        }
}

static void sum_depthwise(job g, pl_threads *threads, float *gradient, pl_scratch *scratch) {
    int64_t channels = g.conv->filter.groups, taps = g.conv->filter.taps;
    int64_t positions = pl_position_count(g.conv);
    g.to = gradient;
    g.blocks = pl_ceil_div(channels, CHANNEL_BLOCK);
    g.parts = pl_min(pl_ceil_div(WANTED_ITEMS, g.blocks), positions / g.conv->axes[2].positions);
    g.sums = pl_scratch_take(scratch, g.parts * taps * channels, sizeof(float));
    if (!g.sums) return;
    double cost = (double)positions * (double)taps * CHANNEL_BLOCK / g.kernels->lanes;
    pl_parallel(threads, g.parts * g.blocks, cost / (double)g.parts, sum_blocks, &g);
    pl_parallel(threads, channels, (double)(taps * (g.parts + 1)), join_channels, &g);
}

static size_t sum_weights(job g, pl_threads *threads, float *gradient, void *memory) {
    pl_scratch scratch = {memory, 0};
    (pl_filter_is_depthwise(&g.conv->filter) ? sum_depthwise : sum_dense)(g, threads, gradient,
                                                                          &scratch);
    return scratch.used;
}

size_t pl_weight_gradient_scratch(const pl_kernels *kernels, pl_threads *threads,
                                  const pl_conv *conv) {
    return sum_weights((job){kernels, conv}, threads, NULL, NULL);
}

void pl_weight_gradient(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                        float *out_gradient, void *scratch) {
    sum_weights((job){kernels, conv}, threads, out_gradient, scratch);
}

/* Max pools */

static void clear_floats(void *user, int64_t begin, int64_t end, int worker) {
    memset((float *)user + begin, 0, (size_t)(end - begin) * sizeof(float));
}

/* The parts of a sample in one phase. */
static int64_t parts_at_work(const job *g) {
    return (g->parts + 1 - g->phase) / 2;
}

/* An item is a block of channels for one part of a sample. */
static void route_gradients(void *user, int64_t begin, int64_t end, int worker) {
    const job *g = user;
    const pl_conv *conv = g->conv;
    const pl_window_axis *a = conv->axes;
    int64_t all = conv->filter.groups, lines = a[0].positions * a[1].positions;
    for (int64_t item = begin; item < end; item++) {
        int64_t channel = item % g->blocks * CHANNEL_BLOCK, index = item / g->blocks;
        int64_t line = index / parts_at_work(g) * lines,
                part = index % parts_at_work(g) * 2 + g->phase;
        int64_t stop = (line + pl_part_start(lines, g->parts, part + 1)) * a[2].positions;
        for (int64_t pixel = (line + pl_part_start(lines, g->parts, part)) * a[2].positions;
             pixel < stop; pixel++) {
            pl_tap_box box;
            int64_t start = find_taps(conv, position_at(conv, pixel), &box) + channel;
            g->kernels->depthwise->add_at_greatest(
                conv->x + start, &box, conv->y + pixel * all + channel,
                pl_min(CHANNEL_BLOCK, all - channel), g->to + start);
        }
    }
}

/* The windows of neighbouring parts overlap, so those take turns. Each part has enough lines to
 * keep its two neighbours apart. */
void pl_max_pool_gradient(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                          float *out_gradient) {
    const pl_window_axis *a = conv->axes;
    job g = {kernels, conv, out_gradient, pl_ceil_div(conv->filter.groups, CHANNEL_BLOCK)};
    int64_t least_lines = pl_max((a[1].taps - 1) * a[1].dilation / a[1].stride, 1);
    int64_t most = a[0].positions == 1 ? pl_max(a[1].positions / least_lines, 1) : 1;
    g.parts = pl_min(2 * pl_ceil_div(WANTED_ITEMS, conv->batch * g.blocks), most);
    pl_parallel(threads, conv->batch * conv->x_pixels.sample, 0.25, clear_floats, out_gradient);
    double cost =
        4.0 * CHANNEL_BLOCK * (double)pl_position_count(conv) / (double)(conv->batch * g.parts);
    for (g.phase = 0; g.phase < 2; g.phase++)
        pl_parallel(threads, conv->batch * parts_at_work(&g) * g.blocks, cost, route_gradients, &g);
}
