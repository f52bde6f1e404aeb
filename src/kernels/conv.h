/* Float32 convolutions and pools on channels-last images of up to three spatial axes.
 *
 * They allocate nothing and cannot fail, and their results do not depend on the number of threads.
 * Each job has two functions: one says how many bytes of scratch memory the other needs, aligned
 * to a cache line. No size is 0. */
#ifndef PL_KERNELS_CONV_H
#define PL_KERNELS_CONV_H

#include "base/threads.h"
#include "kernels/epilogue.h"
#include "kernels/kernels.h"
#include "kernels/window.h"

/* Images with fewer spatial axes have leading ones of size 1. */
enum { PL_IMAGE_AXES = 3 };

/* Where the pixels of a batch of images lie, in floats. A pixel's channels are adjacent. */
typedef struct pl_pixels {
    int64_t sample, axes[PL_IMAGE_AXES];
} pl_pixels;

/* What becomes of the elements under a window. */
typedef enum pl_window_kind {
    PL_WINDOW_WEIGHTED,
    PL_WINDOW_MAX,
    PL_WINDOW_MEAN,        /* Over the taps on the image. */
    PL_WINDOW_PADDED_MEAN, /* Over the taps on the image or its padding. */
} pl_window_kind;

/* The element that changes no window's result, and so stands for padding. */
static inline float pl_window_identity(pl_window_kind reduction) {
    return reduction == PL_WINDOW_MAX ? -__builtin_inff() : 0;
}

/* The shape of a set of weights. The channels are those of one group. */
typedef struct pl_filter {
    int64_t groups, in_channels, out_channels, taps;
} pl_filter;

/* Whether each channel is on its own, as it is in pools too. */
static inline bool pl_filter_is_depthwise(const pl_filter *filter) {
    return filter->in_channels == 1 && filter->out_channels == 1;
}

/* y = epilogue(reduction(x * excitation))
 *
 * A pool has no epilogue, and a depthwise convolution has no residual. */
typedef struct pl_conv {
    int64_t batch;
    pl_filter filter;
    pl_window_axis axes[PL_IMAGE_AXES];
    pl_window_kind reduction;
    bool transposed; /* Then `x` is at the window's positions, and `y` is the image. */
    bool direct;     /* Each result is the sum over its own window: no Winograd's method. */
    bool rounds;     /* It multiplies in bfloat16. */

    /* The image holds bfloat16, two to a float. Only a bottleneck's own images may: as the `y` of
     * its depthwise convolution, and the `x` of a pointwise one that `rounds`. */
    bool x_is_rounded, y_is_rounded;

    const float *x;
    pl_pixels x_pixels;
    float *y; /* Dense. */
    pl_pixels y_pixels;

    /* From pl_conv_pack(); or, if the convolution `rounds`, from conv/rounded.h. */
    const float *weights;
    const float *excitation; /* [sample, channel], or NULL. Only for one group, not depthwise. */
    /* Its terms lie as `y` does, whatever their strides say. `y` may be the residual itself. */
    pl_epilogue epilogue;
} pl_conv;

/* Methods go along the last axis, which in a signal that is shaped as a column has one pixel. This
 * moves such axes to the front, and returns how many. It is optional, and changes nothing that the
 * convolution means. */
int pl_lengthen_lines(pl_conv *conv);

size_t pl_conv_scratch(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv);
void pl_conv_run(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                 void *scratch);

/* A depthwise convolution in two dimensions, between two pointwise ones, either of which is absent
 * if it has no weights. Only the depthwise one has its batch and axes set, only the first its `x`,
 * and only the last its `y` and a residual, which is not `y`. */
typedef struct pl_bottleneck {
    pl_conv expand, depthwise, project;
} pl_bottleneck;

size_t pl_bottleneck_scratch(const pl_kernels *kernels, pl_threads *threads,
                             const pl_bottleneck *bottleneck);
void pl_bottleneck_run(const pl_kernels *kernels, pl_threads *threads,
                       const pl_bottleneck *bottleneck, void *scratch);

/* Gradients. `conv` is not transposed, and describes the forward operation without its weights or
 * epilogue; its `y` is dense, is only read, and holds the gradient of the result. */

/* The gradient of the weights, in the layout of ONNX's Conv. */
size_t pl_weight_gradient_scratch(const pl_kernels *kernels, pl_threads *threads,
                                  const pl_conv *conv);
void pl_weight_gradient(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                        float *out_gradient, void *scratch);

/* The gradient of a max pool's input. That input is dense, and so is the gradient. */
void pl_max_pool_gradient(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                          float *out_gradient);

/* The floats that weights take when packed. */
int64_t pl_conv_packed_count(const pl_kernels *kernels, const pl_filter *filter);

/* Packs contiguous weights, which need not be aligned, from the layout of ONNX's Conv or
 * ConvTranspose. `scale`, unless NULL, has a factor for each output channel. */
void pl_conv_pack(const pl_kernels *kernels, pl_threads *threads, const pl_filter *filter,
                  bool transposed, const void *weights, const float *scale, float *packed);

/* The pixels of a dense batch whose spatial sizes are `sizes`. */
static inline pl_pixels pl_dense_pixels(const int64_t sizes[PL_IMAGE_AXES], int64_t channels) {
    int64_t line = sizes[2] * channels, plane = sizes[1] * line;
    return (pl_pixels){sizes[0] * plane, {plane, line, channels}};
}

#endif
