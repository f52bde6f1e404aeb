/* The gradient of a dense convolution's weights, as sums over the positions of the window.
 *
 * The positions are cut into bands, each group's input channels into slices and its output channels
 * into panels. A cell is the weights between one slice and one panel. A method says what a band is,
 * and how it adds to the sums of a cell. */
#ifndef PL_KERNELS_CONV_WEIGHT_SUMS_H
#define PL_KERNELS_CONV_WEIGHT_SUMS_H

#include "kernels/conv/methods.h"

/* The most channels in a slice. */
enum { PL_SLICE_CHANNELS = 32 };

/* Channels are counted over all the groups. */
typedef struct pl_channel_slice {
    int64_t channel, count;
} pl_channel_slice;

/* What is left to fetch of the next band: of the gradient, and then of the image. */
typedef struct pl_fetching {
    uintptr_t next[2], end[2];
} pl_fetching;

typedef struct pl_sums_cell {
    pl_channel_slice slice;
    int64_t panel;    /* Within the group. */
    int64_t row_size; /* The panel's channels, in whole vectors. */
    float *sums;      /* [tap, channel of the slice, row_size] */
    bool adds;        /* Otherwise the sums are to be overwritten. */
    pl_fetching *fetching;
} pl_sums_cell;

/* Panels [first, end) of a group. */
typedef struct pl_panel_range {
    int64_t group, first, end;
} pl_panel_range;

typedef struct pl_weight_sums pl_weight_sums;

struct pl_weight_sums {
    const pl_kernels *kernels;
    pl_threads *threads;
    const pl_conv *conv;
    int64_t panels, panel_width; /* In a group. The last may be narrower. */

    /* The method. A thread loads a band of some panels, and then for some slices loads each and
     * multiplies it by those panels. */
    int64_t bands;
    void (*load_band)(const pl_weight_sums *s, int64_t band, pl_panel_range panels, int worker);
    void (*load_slice)(const pl_weight_sums *s, pl_channel_slice slice, int worker); /* Optional. */
    void (*multiply)(const pl_weight_sums *s, const pl_sums_cell *cell, int worker);
};

/* All but the method. */
pl_weight_sums pl_plan_weight_sums(const pl_kernels *kernels, pl_threads *threads,
                                   const pl_conv *conv);

/* How many channels a panel has. */
static inline int64_t pl_panel_channels(const pl_weight_sums *s, int64_t panel) {
    return pl_min(s->panel_width, s->conv->filter.out_channels - panel * s->panel_width);
}

/* Runs the method, and writes the gradient in the layout of ONNX's Conv. */
void pl_sum_weights(const pl_weight_sums *s, float *out_gradient, pl_scratch *scratch);

/* `product`, of any height, a tile at a time. The tiles do some of the fetching. */
void pl_sum_outer_products(const pl_kernels *kernels, pl_outer_tile product, pl_fetching *fetching);

/* The methods. Winograd's returns false, having done nothing, unless it applies and is quicker. */
void pl_sum_weights_directly(const pl_weight_sums *s, float *out_gradient, pl_scratch *scratch);
bool pl_sum_weights_by_winograd(const pl_weight_sums *s, float *out_gradient, pl_scratch *scratch);

/* The positions at which `tap` lies on the image, and where it lies at position 0. They are the
 * taps of a window with its stride and dilation exchanged. */
static inline pl_tap_range pl_positions_of_tap(const pl_window_axis *a, int64_t tap) {
    pl_window_axis dual = {a->size, a->taps, a->positions, a->dilation, a->stride, a->pad_begin};
    return pl_taps_within(&dual, tap, 0, a->size);
}

#endif
