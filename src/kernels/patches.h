/* The windows of a channels-last image of bytes, as the rows of a matrix that is never written. */
#ifndef PL_KERNELS_PATCHES_H
#define PL_KERNELS_PATCHES_H

#include "kernels/window.h"

/* Row i is the window at position i, counted through the whole batch, as [taps..., channels]. */
typedef struct pl_patches {
    const pl_window *window;
    const uint8_t *image;   /* At the first channel that is read. */
    const int64_t *strides; /* Of the batch, and then of each spatial axis. */
    /* The bytes that each tap reads. They may be fewer than a pixel has, or run on into the next.
     */
    int64_t channels;
    const uint8_t *padding; /* So many bytes, for the taps that lie outside the image. */
} pl_patches;

/* The taps in a window. */
int64_t pl_patch_taps(const pl_patches *patches);

/* Whether each position's window is just its own pixel, so that the image is the matrix already. */
bool pl_patches_are_pixels(const pl_patches *patches);

/* Lists where the taps of `count` rows lie: tap t of row `first + i` at out_table[i * step + t]. */
void pl_list_patches(const pl_patches *patches, int64_t first, int64_t count,
                     const uint8_t **out_table, int64_t step);

#endif
