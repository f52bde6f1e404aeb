/* The ways to compute a convolution, and what they share. */
#ifndef PL_KERNELS_CONV_METHODS_H
#define PL_KERNELS_CONV_METHODS_H

#include "kernels/conv/pieces.h"

/* Hands out scratch memory. With no `base` it only counts, and a method then does no work, so that
 * one function both says what it needs and uses it. */
typedef struct pl_scratch {
    char *base;
    size_t used;
    size_t owned; /* Of each thread's own memory. */
} pl_scratch;

/* Room for `count` items, aligned to a cache line. A total that overflows stays at SIZE_MAX. */
void *pl_scratch_take(pl_scratch *scratch, int64_t count, size_t size);

/* The same, for zeros. */
float *pl_scratch_zeros(pl_scratch *scratch, int64_t count);

/* Room for each thread, for the length of a job: number `worker`'s starts at pl_share_of(). It lies
 * in the thread's own memory if it can, so only that thread can find it. */
typedef struct pl_shares {
    char *base;
    size_t stride;
    bool may_be_own;
    size_t own_offset;
} pl_shares;

pl_shares pl_scratch_shares(pl_scratch *scratch, pl_threads *threads, int64_t count, size_t size);

static inline void *pl_share_of(pl_shares shares, int worker) {
    char *own = shares.may_be_own ? pl_own_memory() : NULL;
    return own ? own + shares.own_offset : shares.base + shares.stride * (size_t)worker;
}

/* A convolution that is not transposed, and may use only some of the packed taps: its tap
 * [i, j, k] is number first_tap + i * tap_steps[0] + j * tap_steps[1] + k * tap_steps[2]. Its
 * padding may be negative, and its window may have no taps. */
typedef struct pl_pass {
    pl_conv conv;
    int64_t first_tap, tap_steps[PL_IMAGE_AXES];
    const pl_kernels *kernels;
    pl_threads *threads;
} pl_pass;

/* `conv`, which is not transposed, with all of its taps. */
pl_pass pl_whole_pass(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv);

/* Moves `y`, and all that is laid out like it, on by `offset` floats. */
void pl_move_output(pl_conv *conv, int64_t offset);

/* Where the taps along a line are adjacent in memory, makes them one tap of `conv`, with as many
 * times the inputs as it returns. With few channels that is worth a copy of `x` with its padding.
 */
int64_t pl_join_taps(pl_threads *threads, pl_conv *conv, pl_scratch *scratch);

/* Runs `method` for one of several passes that take turns with all of the scratch memory. */
void pl_take_turn(void (*method)(const pl_pass *pass, pl_scratch *scratch), const pl_pass *pass,
                  pl_scratch *scratch);

void pl_convolve_directly(const pl_pass *pass, pl_scratch *scratch);
void pl_convolve_depthwise(const pl_pass *pass, pl_scratch *scratch);

/* pl_convolve_directly(), in parts where that spares many taps on padding. */
void pl_convolve_in_stretches(const pl_pass *pass, pl_scratch *scratch);

/* These return false, having done nothing, unless their method applies and is the quicker. */
bool pl_convolve_thin(const pl_pass *pass, pl_scratch *scratch);
bool pl_convolve_by_winograd(const pl_pass *pass, pl_scratch *scratch);

/* How one group's output channels are cut into panels, all but the last `width` wide. Where they
 * would leave most of a vector empty, the width is 1, and vectors run along the inputs instead. */
typedef struct pl_panels {
    int64_t count, width;
    int64_t levels;     /* The rows of each. */
    int64_t group_size; /* In floats. */
    int tile_height;
} pl_panels;

pl_panels pl_panels_of(const pl_kernels *kernels, const pl_filter *filter);

/* One panel, numbered over all the groups. */
typedef struct pl_weight_panel {
    int64_t group, channel; /* The first channel, counted over all the groups. */
    int64_t width, row_size;
    int64_t start; /* In the packed weights. */
} pl_weight_panel;

pl_weight_panel pl_panel_at(const pl_kernels *kernels, const pl_filter *filter,
                            const pl_panels *panels, int64_t index);

/* Applies what micro-kernels leave of the epilogue to `width` channels of `count` pixels, which are
 * `step` apart from `offset` in `y`. */
void pl_finish_pixels(const pl_pass *pass, int64_t offset, int64_t count, int64_t step,
                      int64_t width);

/* Drawing a vector from beyond a core's own caches takes as long as this many multiplications. */
enum { PL_FETCH_COST = 8 };

/* A pixel of the output: its sample, and its position along each axis. */
typedef struct pl_output_pixel {
    int64_t sample, at[PL_IMAGE_AXES];
} pl_output_pixel;

/* Number `index`, in row-major order, of a batch of images of the given sizes. */
static inline pl_output_pixel pl_place_of(int64_t index, int64_t depth, int64_t height,
                                          int64_t width) {
    int64_t line = index / width, plane = line / height;
    return (pl_output_pixel){plane / depth, {plane % depth, line % height, index % width}};
}

/* Moves `place` on by `count` along its line, to the end at most, and from there to the next line.
 */
static inline void pl_advance(pl_output_pixel *place, int64_t count,
                              const int64_t sizes[PL_IMAGE_AXES]) {
    place->at[2] += count;
    for (int i = PL_IMAGE_AXES - 1; i >= 0 && place->at[i] == sizes[i]; i--) {
        place->at[i] = 0;
        ++*(i > 0 ? &place->at[i - 1] : &place->sample);
    }
}

static inline int64_t pl_pixel_offset(const pl_pixels *pixels, const pl_output_pixel *place) {
    return place->sample * pixels->sample + place->at[0] * pixels->axes[0] +
           place->at[1] * pixels->axes[1] + place->at[2] * pixels->axes[2];
}

/* From the first window's first tap to past the last one's last. */
static inline int64_t pl_window_reach(const pl_window_axis *axis) {
    return (axis->positions - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* One step of pl_lengthen_lines(), for a convolution that has to follow another. */
void pl_turn_axes(pl_conv *conv);

/* Whether the window is one pixel that visits each, and the pixels of `x` are evenly spaced. */
bool pl_is_matrix_product(const pl_conv *conv);

static inline int64_t pl_position_count(const pl_conv *conv) {
    return conv->batch * conv->axes[0].positions * conv->axes[1].positions *
           conv->axes[2].positions;
}

#endif
