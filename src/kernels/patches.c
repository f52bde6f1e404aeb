#include "kernels/patches.h"

#include <stddef.h>

int64_t pl_patch_taps(const pl_patches *patches) {
    int64_t taps = 1;
    for (int axis = 0; axis < patches->window->rank; axis++)
        taps *= patches->window->axes[axis].taps;
    return taps;
}

bool pl_patches_are_pixels(const pl_patches *patches) {
    for (int axis = 0; axis < patches->window->rank; axis++) {
        const pl_window_axis *along = &patches->window->axes[axis];
        if (along->taps != 1 || along->stride != 1 || along->positions != along->size ||
            along->pad_begin != 0)
            return false;
    }
    return true;
}

/* Windows that follow each other along the last axis, on their way into the table. */
typedef struct listing {
    const pl_patches *patches;
    int64_t positions[PL_MAX_SPATIAL]; /* Of the first. */
    int64_t length;
    const uint8_t **next;
    int64_t step; /* In the table, from one window to the next. */
} listing;

/* Lists a tap that the first window has at `at` on a line, which is NULL outside the image. */
static void list_tap(listing *l, const uint8_t *line, int64_t at) {
    const pl_patches *p = l->patches;
    const pl_window_axis *along = &p->window->axes[p->window->rank - 1];
    const int64_t stride = along->stride, pixel = p->strides[p->window->rank];
    const uint8_t **to = l->next++, *padding = p->padding;
    const uint64_t size = line ? (uint64_t)along->size : 0;
    for (int64_t left = l->length, step = l->step; left > 0; left--, at += stride, to += step)
        *to = (uint64_t)at < size ? line + at * pixel : padding;
}

static void list_taps(listing *l, int axis, const uint8_t *from) {
    const pl_patches *p = l->patches;
    const pl_window_axis *along = &p->window->axes[axis];
    int64_t at = l->positions[axis] * along->stride - along->pad_begin;
    for (int64_t tap = 0; tap < along->taps; tap++, at += along->dilation) {
        bool is_inside = from && at >= 0 && at < along->size;
        if (axis == p->window->rank - 1)
            list_tap(l, from, at);
        else
            list_taps(l, axis + 1, is_inside ? from + at * p->strides[1 + axis] : NULL);
    }
}

void pl_list_patches(const pl_patches *patches, int64_t first, int64_t count,
                     const uint8_t **out_table, int64_t step) {
    const pl_window *window = patches->window;
    const int last = window->rank - 1;
    listing l = {patches, .step = step};
    for (int64_t done = 0; done < count; done += l.length) {
        int64_t rest = first + done;
        for (int axis = last; axis >= 0; axis--) {
            l.positions[axis] = rest % window->axes[axis].positions;
            rest /= window->axes[axis].positions;
        }
        l.length = pl_min(count - done, window->axes[last].positions - l.positions[last]);
        l.next = out_table + done * step;
        list_taps(&l, 0, patches->image ? patches->image + rest * patches->strides[0] : NULL);
    }
}
