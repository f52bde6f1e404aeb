#include "kernels/channels.h"

#include "kernels/vector/math.h"

static void scale_pixels(float *to, const float *from, int64_t pixels, int64_t channels,
                         const float *scale, const float *bias) {
    for (int64_t p = 0; p < pixels; p++, to += channels, from += channels)
        for (int64_t c = 0; c < channels; c += PL_LANES) {
            int64_t lanes = channels - c;
            pl_vf y =
                pl_vf_fma(pl_vf_load_up_to(from + c, lanes), pl_vf_load_up_to(scale + c, lanes),
                          pl_vf_load_up_to(bias + c, lanes));
            pl_vf_store_up_to(to + c, y, lanes);
        }
}

static void scale_each(float *to, const float *from, int64_t pixels, int64_t channels,
                       const float *factors) {
    for (int64_t p = 0; p < pixels; p++, to += channels, from += channels)
        for (int64_t c = 0; c < channels; c += PL_LANES)
            pl_vf_store_up_to(to + c, pl_vf_load_up_to(from + c, channels - c) * factors[p],
                              channels - c);
}

static void measure(const float *from, int64_t pixels, int64_t channels, float *out_means,
                    float *out_squares) {
    for (int64_t c = 0; c < channels; c += PL_LANES) {
        int64_t lanes = channels - c;
        /* Sums are taken about the first pixel, so that a large mean costs no precision. */
        pl_vf first = pl_vf_load_up_to(from + c, lanes), sum = {0}, squares = {0};
        for (int64_t p = 0; p < pixels; p++)
            sum += pl_vf_load_up_to(from + p * channels + c, lanes) - first;
        pl_vf mean = first + sum / (float)pixels;
        for (int64_t p = 0; p < pixels; p++) {
            pl_vf deviation = pl_vf_load_up_to(from + p * channels + c, lanes) - mean;
            squares += deviation * deviation;
        }
        pl_vf_store_up_to(out_means + c, mean, lanes);
        pl_vf_store_up_to(out_squares + c, squares, lanes);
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
    for (int64_t i = 0; i < count; i += PL_LANES) {
        if (channels > PL_LANES / 4 && count - i > PL_LANES / 4) {
            for (int64_t c = 0; c < channels; c += PL_LANES)
                interleave_square(to + i, from + i, count - i, stride, c, channels - c);
            continue;
        }
        for (int64_t c = 0; c < channels; c++)
            for (int64_t k = i; k < pl_min(i + PL_LANES, count); k++)
                to[c * stride + k] = from[k][c];
    }
}

const struct pl_channels_kernels PL_FOR_ISA(pl_channels_kernels) = {
    .scale = scale_pixels,
    .scale_each = scale_each,
    .measure = measure,
    .interleave = interleave,
};
