#include "kernels/conv/rounded.h"

#include "kernels/conv/methods.h"
#include "kernels/packed.h"

#include <string.h>

static pl_packed_layout layout_of(const pl_gemm_kernel *kernel, const pl_filter *filter) {
    return (pl_packed_layout){kernel, filter->taps * filter->in_channels, filter->out_channels};
}

size_t pl_rounded_conv_size(const pl_gemm_kernel *kernel, const pl_filter *filter) {
    pl_packed_layout layout = layout_of(kernel, filter);
    return pl_packed_size(&layout);
}

size_t pl_rounded_conv_packing_scratch(const pl_gemm_kernel *kernel, const pl_filter *filter) {
    return (size_t)(layout_of(kernel, filter).k * kernel->panel_width) * sizeof(float);
}

/* Turns one output channel's weights from [channel, tap] to [tap, channel]. */
static void reorder(const pl_filter *filter, const char *from, float *to) {
    int64_t taps = filter->taps, channels = filter->in_channels;
    if (taps == 1) {
        memcpy(to, from, (size_t)channels * sizeof *to);
        return;
    }
    for (int64_t tap = 0; tap < taps; tap++)
        for (int64_t channel = 0; channel < channels; channel++)
            memcpy(to++, from + (size_t)(channel * taps + tap) * sizeof *to, sizeof *to);
}

void pl_rounded_conv_pack(const pl_gemm_kernel *kernel, const pl_filter *filter,
                          const void *weights, const float *scale, float *scratch, void *packed) {
    pl_packed_layout layout = layout_of(kernel, filter);
    const int64_t k = layout.k;
    for (int64_t first = 0; first < layout.n; first += kernel->panel_width) {
        int64_t width = pl_min(kernel->panel_width, layout.n - first);
        for (int64_t j = 0; j < width; j++) {
            float *column = scratch + j * k;
            reorder(filter, (const char *)weights + (size_t)((first + j) * k) * sizeof(float),
                    column);
            for (int64_t i = 0; scale && i < k; i++)
                column[i] *= scale[first + j];
        }
        pl_pack(&layout, NULL, &(pl_weights_part){{scratch, 1, k}, k, width, 0, first}, packed);
    }
}

static const pl_packed *packed_weights(const pl_conv *conv) {
    return (const pl_packed *)(const void *)conv->weights;
}

bool pl_takes_rounded_input(const pl_conv *conv) {
    return conv->rounds &&
           conv->filter.in_channels % packed_weights(conv)->layout.kernel->depth_step == 0;
}

size_t pl_convolve_rounded(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                           void *scratch) {
    const pl_filter *filter = &conv->filter;
    pl_gemm g = {pl_position_count(conv),
                 filter->out_channels,
                 filter->taps * filter->in_channels,
                 .c = conv->y,
                 .c_stride = filter->out_channels,
                 .epilogue = conv->epilogue,
                 .weights = packed_weights(conv),
                 .scratch = scratch};
    pl_epilogue *e = &g.epilogue;
    e->residual.stride = e->factor.stride = e->skip.stride = e->clamp_mask.stride = g.c_stride;
    if (pl_is_matrix_product(conv))
        g.a = (pl_matrix){conv->x, conv->x_pixels.axes[PL_IMAGE_AXES - 1], 1};
    else
        g.windows = conv;
    if (conv->x_is_rounded) {
        g.dtype = PLAIT_BFLOAT16;
        g.a.row_stride *= 2;
    }
    if (scratch) pl_gemm_run(kernels, threads, &g);
    return pl_gemm_scratch_size(kernels, threads, &g);
}
