/* How Winograd's method cuts a convolution into tiles of outputs and chunks of taps.
 *
 * Any window is cut into chunks of 3 taps along one axis or two, and of 1 along the others. A
 * dilated axis is tiled among pixels a dilation apart. */
#ifndef PL_KERNELS_CONV_TILING_H
#define PL_KERNELS_CONV_TILING_H

#include "kernels/conv/methods.h"

enum {
    PL_MOST_POINTS = PL_WINOGRAD_POINTS * PL_WINOGRAD_POINTS,
    PL_MOST_TAPS = PL_WINOGRAD_TAPS * PL_WINOGRAD_TAPS,
    PL_MOST_OUTPUTS = PL_WINOGRAD_OUTPUTS * PL_WINOGRAD_OUTPUTS,
    /* With fewer input channels, the transforms cost more than they save. */
    PL_WINOGRAD_CHANNELS = 8,
};

/* In a list of offsets, stands for what is off the image or past the end of the window. */
#define PL_NO_OFFSET INT64_MIN

/* Along an axis that is not transformed, a tile and a chunk are 1 long. */
typedef struct pl_axis_tiling {
    int inputs, taps, outputs;
    int64_t tiles, chunks;
    int64_t interleaved; /* How many tiles share a stretch of the output. */
} pl_axis_tiling;

typedef struct pl_tiling {
    const pl_kernels *kernels;
    const pl_conv *conv;
    int rank; /* How many axes are transformed; 0 if none can be. */
    int points, outputs;
    pl_axis_tiling axes[PL_IMAGE_AXES];
    int64_t tiles, chunks;

    const float *zeros;
    /* For a tile that is all on the image: from its first input and output to each of them. */
    int64_t *input_offsets; /* [chunk, point] */
    int64_t output_offsets[PL_MOST_OUTPUTS];
} pl_tiling;

/* Where a tile starts in the output, and the offsets of that and of its first input. */
typedef struct pl_tile_place {
    pl_output_pixel place;
    int64_t x, y;
    bool inner_inputs, inner_outputs; /* All of them are on the image. */
} pl_tile_place;

/* The counts alone. */
pl_tiling pl_plan_tiling(const pl_kernels *kernels, const pl_conv *conv);

/* Fills in the rest, with that many `zeros`. The functions below need it. */
void pl_complete_tiling(pl_tiling *w, int64_t zeros, pl_scratch *scratch);

void pl_list_tiles(const pl_tiling *w, int64_t first, int64_t count, pl_tile_place *out_tiles);

/* Transforms `count` channels, from number `channel`, of the inputs of one chunk of a tile. */
void pl_transform_inputs(const pl_tiling *w, const pl_tile_place *t, int64_t chunk, int64_t channel,
                         int64_t count, float *points, int64_t plane);

/* The offsets of a tile's outputs from its first. They may lie in `storage`. */
const int64_t *pl_tile_outputs(const pl_tiling *w, const pl_tile_place *t,
                               int64_t storage[PL_MOST_OUTPUTS]);

/* Lists the offsets of a chunk's taps, which lie `steps` apart along each axis; returns how many.
 */
int pl_chunk_taps(const pl_tiling *w, int64_t chunk, const int64_t steps[PL_IMAGE_AXES],
                  int64_t out_offsets[PL_MOST_TAPS]);

/* Points at `base` plus each offset, or at the zeros. */
void pl_point_at(const pl_tiling *w, const float *base, const int64_t *offsets, int count,
                 const float **out_sources);

/* The bytes from a tile to the one whose pixels it fetches. A tile's lines are too many and too
 * short for the hardware to follow, and a large image lies in memory or in other cores' caches. */
static inline uintptr_t pl_tiles_ahead(const pl_pixels *pixels) {
    return (uintptr_t)pixels->axes[2] * 2 * PL_WINOGRAD_OUTPUTS * sizeof(float);
}

/* The distance for points of `floats` each: an odd number of cache lines, so that they fall in
 * different sets of the cache. */
static inline int64_t pl_plane_for(int64_t floats) {
    return (pl_ceil_div(floats, PL_LINE_FLOATS) | 1) * PL_LINE_FLOATS;
}

#endif
