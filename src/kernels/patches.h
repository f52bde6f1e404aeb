/* im2col for bytes: the windows of a channels-last image, as the rows of a matrix. */
#ifndef PL_KERNELS_PATCHES_H
#define PL_KERNELS_PATCHES_H

#include "kernels/window.h"

/* Row i is the window at position i, counted through the whole batch, as [taps..., channels]. */
typedef struct pl_patches {
    const pl_window *window;
    const uint8_t *image;   /* At the first channel that is gathered. */
    const int64_t *strides; /* Of the batch, and then of each spatial axis. */
    int64_t channels;       /* Those that are gathered, which may be fewer than the image has. */
    uint8_t padding;        /* What lies outside the image. */
} pl_patches;

/* Whether each position's window is just its own pixel, so that the image is the matrix already. */
bool pl_patches_are_pixels(const pl_patches *patches);

/* Writes rows [row, row_end), `stride` bytes apart. */
void pl_gather_patches(const pl_patches *patches, int64_t row, int64_t row_end, uint8_t *to,
                       int64_t stride);

#endif
