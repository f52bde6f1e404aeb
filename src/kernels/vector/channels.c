#include "kernels/channels.h"

#include "kernels/vector/math.h"

/* Passes take a few pixels at a time, through all their channels. So they read memory in order, and
 * a vector over the channels is loaded once for those pixels. */
enum { PIXELS = 4 };

/* In bytes: enough to hide the latency of memory. */
enum { FETCH_AHEAD = 6144 };

/* Runs `step(arguments, block)` on each block of a piece. */
#define FOR_EACH_BLOCK(pixels, channels, step, ...)                                                \
    do {                                                                                           \
        int64_t p = 0, whole = (channels) - (channels) % PL_LANES;                                 \
        for (; p + PIXELS <= (pixels); p += PIXELS) {                                              \
            for (int64_t c = 0; c < whole; c += PL_LANES)                                          \
                step(__VA_ARGS__, (block){p * (channels) + c, channels, c, PIXELS, PL_LANES});     \
            if (whole < (channels))                                                                \
                step(__VA_ARGS__, (block){p * (channels) + whole, channels, whole, PIXELS,         \
                                          (channels) % PL_LANES});                                 \
        }                                                                                          \
        for (; p < (pixels); p++)                                                                  \
            for (int64_t c = 0; c < (channels); c += PL_LANES)                                     \
                step(__VA_ARGS__, (block){p * (channels) + c, channels, c, 1, (channels)-c});      \
    } while (0)

/* One vector of channels of those pixels. */
typedef struct block {
    int64_t start, stride, channel;
    int pixels;
    int64_t lanes;
} block;

PL_INLINE pl_vf load_pixel(const float *from, block b, int pixel) {
    return pl_vf_load_up_to(from + b.start + pixel * b.stride, b.lanes);
}

/* The same in a pass that is the first to read `from`. Rows that are taken in turns hide their
 * order from the hardware, so it is told what comes later. */
PL_INLINE pl_vf stream_pixel(const float *from, block b, int pixel) {
    __builtin_prefetch((const void *)((uintptr_t)(from + b.start + pixel * b.stride) + FETCH_AHEAD),
                       0, 2);
    return load_pixel(from, b, pixel);
}

PL_INLINE void store_pixel(float *to, block b, int pixel, pl_vf v) {
    pl_vf_store_up_to(to + b.start + pixel * b.stride, v, b.lanes);
}

PL_INLINE pl_vf load_channels(const float *vector, block b) {
    return pl_vf_load_up_to(vector + b.channel, b.lanes);
}

PL_INLINE void add_to_channels(float *vector, block b, pl_vf v) {
    pl_vf_store_up_to(vector + b.channel, load_channels(vector, b) + v, b.lanes);
}

PL_INLINE void scale_block(float *to, const float *from, const float *scale, const float *bias,
                           block b) {
    pl_vf factor = load_channels(scale, b), offset = load_channels(bias, b);
    for (int i = 0; i < b.pixels; i++)
        store_pixel(to, b, i, pl_vf_fma(stream_pixel(from, b, i), factor, offset));
}

static void scale_pixels(float *to, const float *from, int64_t pixels, int64_t channels,
                         const float *scale, const float *bias) {
    FOR_EACH_BLOCK(pixels, channels, scale_block, to, from, scale, bias);
}

static void scale_each(float *to, const float *from, int64_t pixels, int64_t channels,
                       const float *factors) {
    for (int64_t p = 0; p < pixels; p++, to += channels, from += channels)
        for (int64_t c = 0; c < channels; c += PL_LANES)
            pl_vf_store_up_to(to + c, pl_vf_load_up_to(from + c, channels - c) * factors[p],
                              channels - c);
}

/* Adds the deviations from `centre`, or their squares. */
PL_INLINE void add_deviations(float *sums, const float *from, const float *centre, bool squares,
                              block b) {
    pl_vf sum = {0}, middle = load_channels(centre, b);
    for (int i = 0; i < b.pixels; i++) {
        pl_vf deviation = (squares ? load_pixel(from, b, i) : stream_pixel(from, b, i)) - middle;
        sum = squares ? pl_vf_fma(deviation, deviation, sum) : sum + deviation;
    }
    add_to_channels(sums, b, sum);
}

static void measure(const float *from, int64_t pixels, int64_t channels, float *out_means,
                    float *out_squares) {
    memset(out_means, 0, (size_t)channels * sizeof(float));
    memset(out_squares, 0, (size_t)channels * sizeof(float));
    /* Sums are taken about the first pixel, so that a large mean costs no precision. */
    FOR_EACH_BLOCK(pixels, channels, add_deviations, out_means, from, from, false);
    for (int64_t c = 0; c < channels; c++)
        out_means[c] = from[c] + out_means[c] / (float)pixels;
    FOR_EACH_BLOCK(pixels, channels, add_deviations, out_squares, from, out_means, true);
}

PL_INLINE pl_vf load_gradient(const pl_norm_piece *n, const pl_scalar_function *mask, block b,
                              int pixel) {
    pl_vf dy = stream_pixel(n->dy, b, pixel);
    if (!mask) return dy;
    pl_vf norm = pl_vf_fma(load_pixel(n->x, b, pixel), load_channels(n->factor, b),
                           load_channels(n->offset, b));
    return pl_vf_clamp_mask(dy, norm, mask->alpha, mask->beta);
}

PL_INLINE void add_gradients(const pl_norm_piece *n, const pl_scalar_function *mask, float *sums,
                             float *products, block b) {
    pl_vf sum = {0}, product = {0}, mean = load_channels(n->mean, b);
    for (int i = 0; i < b.pixels; i++) {
        pl_vf gradient = load_gradient(n, mask, b, i);
        sum += gradient;
        product = pl_vf_fma(gradient, stream_pixel(n->x, b, i) - mean, product);
    }
    add_to_channels(sums, b, sum);
    add_to_channels(products, b, product);
}

/* This and the next work on copies, which no store can change. */
static void sum_gradients(const pl_norm_piece *piece, float *out_sums, float *out_products) {
    const pl_norm_piece n = *piece;
    memset(out_sums, 0, (size_t)n.channels * sizeof(float));
    memset(out_products, 0, (size_t)n.channels * sizeof(float));
    if (n.clamp_mask) {
        const pl_scalar_function mask = *n.clamp_mask;
        FOR_EACH_BLOCK(n.pixels, n.channels, add_gradients, &n, &mask, out_sums, out_products);
    } else {
        FOR_EACH_BLOCK(n.pixels, n.channels, add_gradients, &n, NULL, out_sums, out_products);
    }
}

PL_INLINE void pull_back_block(const pl_norm_piece *n, const pl_scalar_function *mask,
                               const float *slope, const float *base, float *dx, block b) {
    pl_vf results[PIXELS];
    for (int i = 0; i < b.pixels; i++) {
        pl_vf rest = pl_vf_fma(stream_pixel(n->x, b, i) - load_channels(n->mean, b),
                               load_channels(slope, b), load_channels(base, b));
        results[i] = pl_vf_fma(load_gradient(n, mask, b, i), load_channels(n->factor, b), rest);
    }
    for (int i = 0; i < b.pixels; i++)
        store_pixel(dx, b, i, results[i]);
}

static void pull_back(const pl_norm_piece *piece, const float *slope, const float *base,
                      float *dx) {
    const pl_norm_piece n = *piece;
    if (n.clamp_mask) {
        const pl_scalar_function mask = *n.clamp_mask;
        FOR_EACH_BLOCK(n.pixels, n.channels, pull_back_block, &n, &mask, slope, base, dx);
    } else {
        FOR_EACH_BLOCK(n.pixels, n.channels, pull_back_block, &n, NULL, slope, base, dx);
    }
}

/* Takes `lanes` channels from `first` on, of up to a vector's worth of pixels. */
PL_INLINE void interleave_square(float *to, const float *const *from, int64_t pixels,
                                 int64_t stride, int64_t first, int64_t lanes) {
    pl_vf square[PL_LANES];
    for (int i = 0; i < PL_LANES; i++)
        square[i] = i < pixels ? pl_vf_load_up_to(from[i] + first, lanes) : (pl_vf){0};
    pl_vf_transpose(square);
    for (int i = 0; i < PL_LANES; i++)
        if (i < lanes) pl_vf_store_up_to(to + (first + i) * stride, square[i], pixels);
}

static void interleave(float *to, int64_t stride, const float *const *from, int64_t count,
                       int64_t channels) {
    /* A square of which too little is used is slower than its elements one by one. */
    int64_t squared = channels > PL_LANES / 4 ? count : 0;
    if (squared % PL_LANES <= PL_LANES / 4) squared -= squared % PL_LANES;
    for (int64_t c = 0; c < channels; c += PL_LANES)
        for (int64_t i = 0; i < squared; i += PL_LANES)
            interleave_square(to + i, from + i, count - i, stride, c, channels - c);
    for (int64_t c = 0; c < channels; c++)
        for (int64_t i = squared; i < count; i++)
            to[c * stride + i] = from[i][c];
}

const struct pl_channels_kernels PL_FOR_ISA(pl_channels_kernels) = {
    .scale = scale_pixels,
    .scale_each = scale_each,
    .measure = measure,
    .sum_gradients = sum_gradients,
    .pull_back = pull_back,
    .interleave = interleave,
};
