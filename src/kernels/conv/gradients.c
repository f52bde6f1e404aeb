/* The gradients of a convolution's weights and of a max pool's input. The gradient of a
 * convolution's input needs nothing of its own: it is a transposed convolution. */
#include "kernels/channels.h"
#include "kernels/conv/methods.h"
#include "kernels/gemm.h"

#include <string.h>

enum {
    GATHERED_PIXELS = 256, /* Whose patches are gathered for one matrix product. */
    CHANNEL_BLOCK = 64,    /* Threads divide channels, so that sums keep their order. */
};

typedef struct job {
    const pl_kernels *kernels;
    const pl_conv *conv;
    float *to;
    int64_t group, first_pixel;
    const float *zeros;
    pl_shares sources; /* A pointer for each tap. */
} job;

static pl_output_pixel position_at(const pl_conv *conv, int64_t pixel) {
    return pl_place_of(pixel, conv->axes[0].positions, conv->axes[1].positions,
                       conv->axes[2].positions);
}

/* The taps on the image of the window at `position`. Returns the offset of the first in `x`, and
 * gives its number in the window along each axis. */
static int64_t find_taps(const pl_conv *conv, pl_output_pixel position, pl_tap_box *out_box,
                         int64_t out_first[PL_IMAGE_AXES]) {
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        const pl_window_axis *axis = &conv->axes[i];
        pl_tap_range range = pl_taps_within(axis, position.at[i], 0, axis->size);
        out_first[i] = range.first;
        out_box->counts[i] = range.end - range.first;
        out_box->steps[i] = out_box->counts[i] > 1 ? axis->dilation * conv->x_pixels.axes[i] : 0;
        position.at[i] = out_box->counts[i] ? range.origin + range.first * axis->dilation : 0;
    }
    return pl_pixel_offset(&conv->x_pixels, &position);
}

/* Dense weights: the gradient of the result, transposed, times the patches. */

static void gather_patches(void *user, int64_t begin, int64_t end, int worker) {
    const job *g = user;
    const pl_conv *conv = g->conv;
    int64_t channels = conv->filter.in_channels, taps = conv->filter.taps;
    const float **sources = pl_share_of(g->sources, worker);
    for (int64_t pixel = begin; pixel < end; pixel++) {
        pl_tap_box box;
        int64_t first[PL_IMAGE_AXES];
        int64_t start = find_taps(conv, position_at(conv, g->first_pixel + pixel), &box, first);
        for (int64_t tap = 0; tap < taps; tap++)
            sources[tap] = g->zeros;
        for (int64_t i = 0; i < box.counts[0]; i++)
            for (int64_t j = 0; j < box.counts[1]; j++) {
                int64_t row = (first[0] + i) * conv->axes[1].taps + first[1] + j;
                int64_t from = start + i * box.steps[0] + j * box.steps[1] + g->group * channels;
                for (int64_t k = 0; k < box.counts[2]; k++)
                    sources[row * conv->axes[2].taps + first[2] + k] =
                        conv->x + from + k * box.steps[2];
            }
        g->kernels->channels->interleave(g->to + pixel * taps * channels, sources, taps, channels);
    }
}

static void multiply_patches(job g, pl_threads *threads, float *gradient) {
    const pl_conv *conv = g.conv;
    const pl_filter *f = &conv->filter;
    int64_t pixels = pl_position_count(conv), size = f->taps * f->in_channels;
    int64_t features = f->groups * f->out_channels;
    pl_gemm product = {.m = f->out_channels,
                       .n = size,
                       .b = g.to ? (pl_matrix){g.to, size, 1}
                                 : (pl_matrix){conv->x + g.group * size, conv->x_pixels.axes[2], 1},
                       .c = gradient + g.group * f->out_channels * size,
                       .c_stride = size};
    for (; g.first_pixel < pixels; g.first_pixel += product.k) {
        product.k = g.to ? pl_min(GATHERED_PIXELS, pixels - g.first_pixel) : pixels;
        product.a = (pl_matrix){conv->y + g.first_pixel * features + g.group * f->out_channels, 1,
                                features};
        if (g.to) pl_parallel(threads, product.k, 64 + (double)size / 2, gather_patches, &g);
        pl_gemm_run(g.kernels, threads, &product);
        product.epilogue.residual = (pl_rows){product.c, size};
    }
}

static void sum_dense(job g, pl_threads *threads, float *gradient, pl_scratch *scratch) {
    const pl_filter *f = &g.conv->filter;
    if (!pl_is_matrix_product(g.conv)) {
        g.to = pl_scratch_take(scratch, f->taps * f->in_channels, GATHERED_PIXELS * sizeof(float));
        g.zeros = pl_scratch_zeros(scratch, f->in_channels);
        g.sources = pl_scratch_shares(scratch, threads, f->taps, sizeof(float *));
    }
    for (; scratch->base && g.group < f->groups; g.group++)
        multiply_patches(g, threads, gradient);
}

/* Depthwise weights */

/* Adds what the taps of one row of the window contribute along one line of positions. */
static void add_line(const job *g, const float *x, const float *y, int64_t channels, float *sums) {
    const pl_conv *conv = g->conv;
    const pl_window_axis *a = &conv->axes[2];
    int64_t step = conv->x_pixels.axes[2], all = conv->filter.groups;
    /* Seen from a tap, the positions are the taps of a window with stride and dilation exchanged.
     */
    pl_window_axis dual = {a->size, a->taps, a->positions, a->dilation, a->stride, a->pad_begin};
    for (int64_t tap = 0; tap < a->taps; tap++) {
        pl_tap_range on = pl_taps_within(&dual, tap, 0, a->size);
        if (on.end > on.first)
            g->kernels->depthwise->add_products(x + (on.origin + on.first * a->stride) * step,
                                                a->stride * step, y + on.first * all, all,
                                                on.end - on.first, channels, sums + tap * all);
    }
}

static void sum_channels(void *user, int64_t begin, int64_t end, int worker) {
    const job *g = user;
    const pl_conv *conv = g->conv;
    const pl_window_axis *a = conv->axes;
    int64_t all = conv->filter.groups, channel = begin * CHANNEL_BLOCK;
    int64_t channels = pl_min(end * CHANNEL_BLOCK, all) - channel;
    for (int64_t pixel = 0; pixel < pl_position_count(conv); pixel += a[2].positions) {
        pl_output_pixel place = position_at(conv, pixel);
        pl_tap_range z = pl_taps_within(&a[0], place.at[0], 0, a[0].size);
        pl_tap_range y = pl_taps_within(&a[1], place.at[1], 0, a[1].size);
        for (int64_t i = z.first; i < z.end; i++)
            for (int64_t j = y.first; j < y.end; j++) {
                pl_output_pixel from = {
                    place.sample, {z.origin + i * a[0].dilation, y.origin + j * a[1].dilation}};
                add_line(g, conv->x + pl_pixel_offset(&conv->x_pixels, &from) + channel,
                         conv->y + pixel * all + channel, channels,
                         g->to + (i * a[1].taps + j) * a[2].taps * all + channel);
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
            int64_t first[PL_IMAGE_AXES];
            int64_t start = find_taps(conv, position_at(conv, pixel), &box, first) + channel;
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
