/* A depthwise convolution with its pointwise neighbours. The wide images between them are several
 * times the size of those outside, so large ones are made and used a band of lines at a time, and
 * never leave the cache. */
#include "kernels/conv/methods.h"
#include "kernels/conv/rounded.h"

#include <string.h>

enum {
    BAND_VECTORS = 4096,  /* Of the depthwise input that one band of its output needs. */
    WHOLE_FLOATS = 65536, /* A smaller input is made whole, by all threads together. */
};

typedef struct streaming {
    const pl_kernels *kernels;
    const pl_bottleneck *whole;
    int64_t band, lines; /* Of the depthwise output in a band, and of its input. */
    int64_t parts;       /* Of a sample. */
    pl_shares expanded, filtered, scratch;
} streaming;

static pl_pixels dense_input(const pl_conv *conv) {
    const pl_window_axis *a = conv->axes;
    return pl_dense_pixels((int64_t[]){a[0].size, a[1].size, a[2].size}, conv->filter.groups);
}

static pl_pixels dense_output(const pl_conv *conv) {
    const pl_window_axis *a = conv->axes;
    return pl_dense_pixels((int64_t[]){a[0].positions, a[1].positions, a[2].positions},
                           conv->filter.groups >> conv->y_is_rounded);
}

/* `conv` for lines [first, end) of one sample's output, and the input from line `top` on. */
static pl_conv band_of(const pl_conv *conv, int64_t sample, int64_t top, int64_t first,
                       int64_t end) {
    pl_conv band = *conv;
    pl_window_axis *axis = &band.axes[1];
    band.batch = 1;
    axis->positions = end - first;
    axis->size -= top;
    axis->pad_begin += top - first * axis->stride;
    if (band.x) band.x += pl_pixel_offset(&conv->x_pixels, &(pl_output_pixel){sample, {0, top}});
    if (band.y)
        pl_move_output(&band,
                       pl_pixel_offset(&conv->y_pixels, &(pl_output_pixel){sample, {0, first}}));
    return band;
}

/* Computes the output's lines [first, end). The buffer has the wide input's lines from `held[0]`
 * to `held[1]`, and keeps those that the next band shares. */
static void run_band(const streaming *s, int64_t sample, int64_t first, int64_t end,
                     int64_t held[2], int worker) {
    const pl_bottleneck *b = s->whole;
    const pl_window_axis *axis = &b->depthwise.axes[1];
    void *scratch = pl_share_of(s->scratch, worker);
    int64_t top = pl_clamp(first * axis->stride - axis->pad_begin, 0, axis->size);
    int64_t last_tap =
        (end - 1) * axis->stride - axis->pad_begin + (axis->taps - 1) * axis->dilation;
    int64_t bottom = pl_clamp(last_tap + 1, top, axis->size);
    pl_conv middle = band_of(&b->depthwise, sample, top, first, end);
    if (b->expand.weights) {
        float *expanded = pl_share_of(s->expanded, worker);
        int64_t line = middle.x_pixels.axes[1], kept = pl_max(held[1] - top, 0);
        if (kept)
            memmove(expanded, expanded + (top - held[0]) * line,
                    (size_t)(kept * line) * sizeof(float));
        pl_conv expand = band_of(&b->expand, sample, top + kept, top + kept, bottom);
        expand.y = expanded + kept * line;
        if (bottom > top + kept) pl_conv_run(s->kernels, NULL, &expand, scratch);
        middle.x = expanded;
        held[0] = top;
        held[1] = bottom;
    }
    if (b->project.weights) middle.y = pl_share_of(s->filtered, worker);
    pl_conv_run(s->kernels, NULL, &middle, scratch);
    if (!b->project.weights) return;
    pl_conv project = band_of(&b->project, sample, first, first, end);
    project.x = middle.y;
    pl_conv_run(s->kernels, NULL, &project, scratch);
}

static void run_parts(void *user, int64_t begin, int64_t end, int worker) {
    const streaming *s = user;
    int64_t height = s->whole->depthwise.axes[1].positions;
    for (int64_t item = begin; item < end; item++) {
        int64_t first = pl_part_start(height, s->parts, item % s->parts), held[2] = {0, 0};
        int64_t count = pl_part_start(height, s->parts, item % s->parts + 1) - first;
        int64_t bands = pl_ceil_div(count, s->band);
        for (int64_t i = 0; i < bands; i++)
            run_band(s, item / s->parts, first + pl_part_start(count, bands, i),
                     first + pl_part_start(count, bands, i + 1), held, worker);
    }
}

/* The most scratch memory that any of the convolutions needs. A band needs no more than the whole.
 */
static size_t most_scratch(const pl_kernels *kernels, pl_threads *threads, const pl_bottleneck *b) {
    const pl_conv *stages[] = {&b->expand, &b->depthwise, &b->project};
    size_t most = 0;
    for (int i = 0; i < PL_COUNT(stages); i++) {
        size_t needed = stages[i]->weights ? pl_conv_scratch(kernels, threads, stages[i]) : 0;
        if (needed > most) most = needed;
    }
    return most;
}

static void run_in_bands(const pl_kernels *kernels, pl_threads *threads, const pl_bottleneck *b,
                         pl_scratch *scratch) {
    const pl_conv *middle = &b->depthwise;
    const pl_window_axis *axis = &middle->axes[1];
    int64_t span = (axis->taps - 1) * axis->dilation + 1, line = dense_input(middle).axes[1];
    /* Each band moves the lines that it shares with the last, so it should bring as many new ones.
     */
    int64_t band = pl_max(((int64_t)BAND_VECTORS * kernels->lanes / line - span) / axis->stride + 1,
                          pl_ceil_div(span, axis->stride));
    streaming s = {kernels, b, pl_min(band, axis->positions)};
    s.lines = pl_min((s.band - 1) * axis->stride + span, axis->size);
    s.parts = middle->batch % pl_threads_count(threads)
                  ? pl_min(pl_threads_count(threads), axis->positions)
                  : 1;
    if (b->expand.weights)
        s.expanded = pl_scratch_shares(scratch, threads, s.lines * line, sizeof(float));
    if (b->project.weights)
        s.filtered = pl_scratch_shares(scratch, threads, s.band * dense_output(middle).axes[1],
                                       sizeof(float));
    s.scratch = pl_scratch_shares(scratch, threads, 1, most_scratch(kernels, NULL, b));
    if (scratch->base) pl_parallel(threads, middle->batch * s.parts, WHOLE_FLOATS, run_parts, &s);
}

static void run_whole(const pl_kernels *kernels, pl_threads *threads, pl_bottleneck *b,
                      pl_scratch *scratch) {
    pl_conv *middle = &b->depthwise;
    if (b->expand.weights)
        middle->x = b->expand.y = pl_scratch_take(scratch, middle->batch,
                                                  (size_t)middle->x_pixels.sample * sizeof(float));
    if (b->project.weights)
        b->project.x = middle->y = pl_scratch_take(scratch, middle->batch,
                                                   (size_t)middle->y_pixels.sample * sizeof(float));
    void *memory = pl_scratch_take(scratch, 1, most_scratch(kernels, threads, b));
    if (!memory) return;
    if (b->expand.weights) pl_conv_run(kernels, threads, &b->expand, memory);
    pl_conv_run(kernels, threads, middle, memory);
    if (b->project.weights) pl_conv_run(kernels, threads, &b->project, memory);
}

/* Threads that share an image by lines each expand the lines under their first window again. */
static bool has_lines_for(const pl_threads *threads, const pl_conv *middle) {
    const pl_window_axis *axis = &middle->axes[1];
    int64_t each = middle->batch * axis->positions / pl_threads_count(threads);
    int64_t shared = (axis->taps - 1) * axis->dilation + 1 - axis->stride;
    return axis->positions > 1 && each > 0 && each * axis->stride >= shared;
}

/* The depthwise convolution can round its results as it stores them, if they are finished by then
 * and are whole vectors. That saves the projection a pass over them. */
static bool passes_rounded(const pl_kernels *kernels, const pl_bottleneck *b) {
    return pl_takes_rounded_input(&b->project) && !pl_epilogue_has_rest(&b->depthwise.epilogue) &&
           b->depthwise.filter.groups % kernels->lanes == 0;
}

static size_t run(const pl_kernels *kernels, pl_threads *threads, pl_bottleneck b, void *memory) {
    pl_conv *middle = &b.depthwise;
    for (int turns = pl_lengthen_lines(middle); turns > 0; turns--) {
        pl_turn_axes(&b.expand);
        pl_turn_axes(&b.project);
    }
    b.expand.batch = b.project.batch = middle->batch;
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        b.expand.axes[i] = (pl_window_axis){middle->axes[i].size, middle->axes[i].size, 1, 1, 1};
        b.project.axes[i] =
            (pl_window_axis){middle->axes[i].positions, middle->axes[i].positions, 1, 1, 1};
    }
    /* With enough padding, even an empty image has a result. */
    if (dense_input(middle).sample == 0) b.expand.weights = NULL;
    if (b.expand.weights) b.expand.y_pixels = middle->x_pixels = dense_input(middle);
    middle->y_is_rounded = b.project.x_is_rounded = passes_rounded(kernels, &b);
    if (b.project.weights) b.project.x_pixels = middle->y_pixels = dense_output(middle);
    pl_scratch scratch = {memory, 0};
    bool small = middle->batch * dense_input(middle).sample <= WHOLE_FLOATS;
    /* Each band goes through all the weights, so it must have the pixels to pay for that. */
    int64_t weights =
        middle->filter.groups * (b.expand.filter.in_channels + b.project.filter.out_channels);
    if (small || weights > WHOLE_FLOATS || !has_lines_for(threads, middle))
        run_whole(kernels, threads, &b, &scratch);
    else
        run_in_bands(kernels, threads, &b, &scratch);
    return scratch.used;
}

size_t pl_bottleneck_scratch(const pl_kernels *kernels, pl_threads *threads,
                             const pl_bottleneck *bottleneck) {
    return run(kernels, threads, *bottleneck, NULL);
}

void pl_bottleneck_run(const pl_kernels *kernels, pl_threads *threads,
                       const pl_bottleneck *bottleneck, void *scratch) {
    run(kernels, threads, *bottleneck, scratch);
}
