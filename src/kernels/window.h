/* A window that slides over an image: the geometry that convolutions and pools share.
 *
 * Along each axis, tap t of the window at position p lies on the image at
 * p * stride - pad_begin + t * dilation. A transposed convolution has the geometry of the
 * convolution that it undoes, so its input is the positions and its output the image. */
#ifndef PL_KERNELS_WINDOW_H
#define PL_KERNELS_WINDOW_H

#include "base/integer.h"
#include "plait/base.h"

enum { PL_MAX_SPATIAL = PLAIT_MAX_RANK - 2 };

typedef struct pl_window_axis {
    int64_t size, positions, taps;
    int64_t stride, dilation, pad_begin;
    int64_t pad_end; /* Negative if the image is stated to go on past the last window. */
} pl_window_axis;

typedef struct pl_window {
    int rank;
    pl_window_axis axes[PL_MAX_SPATIAL];
} pl_window;

/* The taps [first, end) of one window, where tap 0 lies at `origin`. */
typedef struct pl_tap_range {
    int64_t origin, first, end;
} pl_tap_range;

/* The taps of the window at `position` that lie within [low, high). */
static inline pl_tap_range pl_taps_within(const pl_window_axis *axis, int64_t position, int64_t low,
                                          int64_t high) {
    int64_t origin = position * axis->stride - axis->pad_begin;
    pl_tap_range range = {origin, 0, axis->taps};
    if (origin < low) range.first = pl_ceil_div(low - origin, axis->dilation);
    if (origin + (axis->taps - 1) * axis->dilation >= high)
        range.end = pl_ceil_div(high - origin, axis->dilation);
    range.end = pl_max(range.first, range.end);
    return range;
}

/* A tap that lies on the image: its row-major numbers in the window and in the image. */
typedef struct pl_tap {
    int64_t in_window, in_image;
} pl_tap;

/* The most taps of one window that can lie on the image. */
int64_t pl_window_capacity(const pl_window *window);

/* Lists, in row-major order, the taps that lie on the image when the window is at position number
 * `position`, and returns how many there are. `out_taps` has room for pl_window_capacity(). */
int64_t pl_window_list(const pl_window *window, int64_t position, pl_tap *out_taps);

#endif
