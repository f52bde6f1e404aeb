#include "kernels/patches.h"

#include <string.h>

bool pl_patches_are_pixels(const pl_patches *patches) {
    for (int axis = 0; axis < patches->window->rank; axis++) {
        const pl_window_axis *along = &patches->window->axes[axis];
        if (along->taps != 1 || along->stride != 1 || along->positions != along->size ||
            along->pad_begin != 0)
            return false;
    }
    return true;
}

/* One window on its way into a row. */
typedef struct gathering {
    const pl_patches *patches;
    int64_t spans[PL_MAX_SPATIAL]; /* The bytes of the row that one tap along an axis covers. */
    pl_tap_range ranges[PL_MAX_SPATIAL];
} gathering;

static void gather_taps(const gathering *g, int axis, const uint8_t *from, uint8_t *to) {
    const pl_patches *p = g->patches;
    const pl_window_axis *along = &p->window->axes[axis];
    pl_tap_range range = g->ranges[axis];
    int64_t span = g->spans[axis], stride = p->strides[1 + axis], step = along->dilation * stride;
    if (range.end - range.first < along->taps) memset(to, p->padding, (size_t)(along->taps * span));
    if (range.first == range.end) return;
    from += range.origin * stride + range.first * step;
    bool is_last = axis == p->window->rank - 1;
    if (is_last && step == span) {
        memcpy(to + range.first * span, from, (size_t)((range.end - range.first) * span));
        return;
    }
    for (int64_t tap = range.first; tap < range.end; tap++, from += step) {
        if (is_last)
            memcpy(to + tap * span, from, (size_t)span);
        else
            gather_taps(g, axis + 1, from, to + tap * span);
    }
}

void pl_gather_patches(const pl_patches *patches, int64_t row, int64_t row_end, uint8_t *to,
                       int64_t stride) {
    const pl_window *window = patches->window;
    gathering g = {patches};
    int64_t span = patches->channels;
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        g.spans[axis] = span;
        span *= window->axes[axis].taps;
    }
    for (; row < row_end; row++, to += stride) {
        int64_t position = row;
        for (int axis = window->rank - 1; axis >= 0; axis--) {
            const pl_window_axis *along = &window->axes[axis];
            g.ranges[axis] = pl_taps_within(along, position % along->positions, 0, along->size);
            position /= along->positions;
        }
        gather_taps(&g, 0, patches->image + position * patches->strides[0], to);
    }
}
