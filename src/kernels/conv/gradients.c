/* The gradients of a convolution's weights and of a max pool's input. The gradient of a
 * convolution's input needs nothing of its own: it is a transposed convolution. */
#include "kernels/conv/weight_sums.h"
#include "kernels/gemm.h"

#include <string.h>

/* Threads divide channels, so that sums keep their order. */
enum { CHANNEL_BLOCK = 64 };

typedef struct job {
    const pl_kernels *kernels;
    const pl_conv *conv;
    float *to;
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
 * inputs that fill its panels. */
static bool is_best_multiplied(const pl_kernels *kernels, const pl_conv *conv) {
    return pl_is_matrix_product(conv) && conv->filter.groups == 1 &&
           conv->filter.in_channels >= kernels->gemm->panel_width;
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

static void sum_channels(void *user, int64_t begin, int64_t end, int worker) {
    const job *g = user;
    const pl_conv *conv = g->conv;
    const pl_window_axis *a = conv->axes;
    int64_t all = conv->filter.groups, channel = begin * CHANNEL_BLOCK;
    pl_line_products line = {a[2], pl_min(end * CHANNEL_BLOCK, all) - channel,
                             .x_step = conv->x_pixels.axes[2], .y_step = all};
    for (int64_t pixel = 0; pixel < pl_position_count(conv); pixel += a[2].positions) {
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
            line.sums = g->to + (i * a[1].taps + y.first) * a[2].taps * all + channel;
            g->kernels->depthwise->add_products(&line);
        }
    }
}

static void sum_depthwise(job g, pl_threads *threads, float *gradient, pl_scratch *scratch) {
    int64_t channels = g.conv->filter.groups, taps = g.conv->filter.taps;
    g.to = pl_scratch_zeros(scratch, taps * channels);
    if (!g.to) return;
    double cost =
        (double)pl_position_count(g.conv) * (double)taps * CHANNEL_BLOCK / g.kernels->lanes;
    pl_parallel(threads, pl_ceil_div(channels, CHANNEL_BLOCK), cost, sum_channels, &g);
    for (int64_t channel = 0; channel < channels; channel++)
        for (int64_t tap = 0; tap < taps; tap++)
            gradient[channel * taps + tap] = g.to[tap * channels + channel];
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

/* An item is a block of channels of one sample. */
static void route_gradients(void *user, int64_t begin, int64_t end, int worker) {
    const job *g = user;
    const pl_conv *conv = g->conv;
    int64_t all = conv->filter.groups, blocks = pl_ceil_div(all, CHANNEL_BLOCK);
    int64_t pixels = pl_position_count(conv) / conv->batch;
    for (int64_t item = begin; item < end; item++) {
        int64_t channel = item % blocks * CHANNEL_BLOCK, sample = item / blocks;
        for (int64_t pixel = sample * pixels; pixel < (sample + 1) * pixels; pixel++) {
            pl_tap_box box;
            int64_t start = find_taps(conv, position_at(conv, pixel), &box) + channel;
            g->kernels->depthwise->add_at_greatest(
                conv->x + start, &box, conv->y + pixel * all + channel,
                pl_min(CHANNEL_BLOCK, all - channel), g->to + start);
        }
    }
}

void pl_max_pool_gradient(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                          float *out_gradient) {
    memset(out_gradient, 0, (size_t)(conv->batch * conv->x_pixels.sample) * sizeof(float));
    double cost = 4.0 * CHANNEL_BLOCK * (double)pl_position_count(conv) / (double)conv->batch;
    pl_parallel(threads, conv->batch * pl_ceil_div(conv->filter.groups, CHANNEL_BLOCK), cost,
                route_gradients, &(job){kernels, conv, out_gradient});
}
