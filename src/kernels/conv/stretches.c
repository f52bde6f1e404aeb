/* A widely dilated window has many of its taps on padding, and a tile skips a tap only if it lies
 * there for all of its pixels. So each stretch of the output whose windows have the same taps on
 * the image is made by a convolution of its own, with those taps alone. */
#include "kernels/conv/methods.h"

/* A stretch is about as long as the positions from one tap to the next. It must fill most of a
 * tile, and have the pixels to repay going through its weights. */
enum { LEAST_SPACING = 4, LEAST_PIXELS = 16 };

/* Whether that holds for axis `i`, and a third of its windows reach the padding. */
static bool is_worth_cutting(const pl_conv *conv, int i) {
    const pl_window_axis *axis = &conv->axes[i];
    if (axis->taps < 2 || axis->dilation < LEAST_SPACING) return false;
    int64_t spacing = pl_min(axis->dilation / axis->stride, axis->positions);
    if (spacing < LEAST_SPACING ||
        pl_position_count(conv) / axis->positions * spacing < LEAST_PIXELS)
        return false;
    int64_t overhang = pl_window_reach(axis) - axis->pad_begin - axis->size;
    return pl_max(axis->pad_begin, 0) + pl_max(overhang, 0) >= axis->positions * axis->stride / 3;
}

/* Narrows axis `i` to the stretch that starts at `first`, and returns where that ends. */
static int64_t select_stretch(pl_pass *pass, int i, int64_t first) {
    pl_window_axis *axis = &pass->conv.axes[i];
    pl_tap_range taps = pl_taps_within(axis, first, 0, axis->size);
    int64_t end = first + 1;
    for (; end < axis->positions; end++) {
        pl_tap_range next = pl_taps_within(axis, end, 0, axis->size);
        if (next.first != taps.first || next.end != taps.end) break;
    }
    axis->positions = end - first;
    axis->taps = taps.end - taps.first;
    if (axis->taps > 0) {
        axis->pad_begin = -(taps.origin + taps.first * axis->dilation);
        pass->first_tap += taps.first * pass->tap_steps[i];
    }
    pl_move_output(&pass->conv, first * pass->conv.y_pixels.axes[i]);
    return end;
}

/* Cuts axes `i` and on. */
static void cut(const pl_pass *whole, int i, pl_scratch *scratch) {
    while (i < PL_IMAGE_AXES && !is_worth_cutting(&whole->conv, i))
        i++;
    if (i == PL_IMAGE_AXES) {
        pl_take_turn(pl_convolve_directly, whole, scratch);
        return;
    }
    for (int64_t first = 0; first < whole->conv.axes[i].positions;) {
        pl_pass stretch = *whole;
        first = select_stretch(&stretch, i, first);
        cut(&stretch, i + 1, scratch);
    }
}

void pl_convolve_in_stretches(const pl_pass *pass, pl_scratch *scratch) {
    cut(pass, 0, scratch);
}
