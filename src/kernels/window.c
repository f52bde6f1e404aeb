#include "kernels/window.h"

int64_t pl_window_capacity(const pl_window *window) {
    int64_t capacity = 1;
    for (int i = 0; i < window->rank; i++)
        capacity *= pl_max(1, pl_min(window->axes[i].taps, window->axes[i].size));
    return capacity;
}

int64_t pl_window_list(const pl_window *window, int64_t position, pl_tap *out_taps) {
    int64_t count = 1, image_step = 1;
    uint64_t window_step = 1; /* A pool's window may be vast; its taps' numbers are not used. */
    out_taps[0] = (pl_tap){0, 0};
    /* Each axis repeats the list of those after it, the last copy first so as to work in place. */
    for (int i = window->rank - 1; i >= 0 && count > 0; i--) {
        const pl_window_axis *axis = &window->axes[i];
        pl_tap_range range = pl_taps_within(axis, position % axis->positions, 0, axis->size);
        for (int64_t tap = range.end - 1; tap >= range.first; tap--) {
            pl_tap *copy = out_taps + (tap - range.first) * count;
            int64_t shift = (range.origin + tap * axis->dilation) * image_step;
            for (int64_t k = 0; k < count; k++)
                copy[k] = (pl_tap){(int64_t)(out_taps[k].in_window + tap * window_step),
                                   out_taps[k].in_image + shift};
        }
        count *= range.end - range.first;
        position /= axis->positions;
        image_step *= axis->size;
        window_step *= axis->taps;
    }
    return count;
}
