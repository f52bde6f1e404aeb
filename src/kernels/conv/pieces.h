/* The vector kernels that convolutions are made of. The loops around them, in this folder, are
 * shared by all instruction sets. */
#ifndef PL_KERNELS_CONV_PIECES_H
#define PL_KERNELS_CONV_PIECES_H

#include "kernels/conv.h"

enum { PL_TILE_ROWS = 8, PL_CACHE_LINE = 64, PL_LINE_FLOATS = PL_CACHE_LINE / sizeof(float) };

/* Packed weights are cut into panels of output channels. A panel has a row for each tap and input
 * channel, in that order, of as many whole vectors as its channels need. */

/* Where the pixels of a tile find the inputs for the rows of a panel from `level` on. */
typedef struct pl_segment {
    const float *inputs[PL_TILE_ROWS]; /* The first is NULL if all lie on padding. */
    int64_t level;
} pl_segment;

/* A few pixels of one panel: y = clamp(sum over the segments + bias + addend). */
typedef struct pl_tile {
    int height, width;
    const pl_segment *segments;
    int64_t segment_count;
    int64_t shift, depth; /* Of each segment, inputs [shift, shift + depth) are taken. */
    const float *panel;   /* The row for the first of those at level 0. */
    /* Memory to draw into the cache meanwhile, `fetch_step` bytes further for each input. */
    uintptr_t fetch, fetch_step;

    const int64_t *offsets; /* Of each pixel, from `y` and from `addend`. */
    float *y;
    bool claims; /* `y` may lie in another core's cache, and is to be drawn from there meanwhile. */
    const float *bias, *addend;
    const pl_scalar_function *clamp; /* These three may be NULL. */
} pl_tile;

/* The input and the weights for one row of the windows of a line. */
typedef struct pl_line_row {
    const float *x, *weights;
} pl_line_row;

/* One line of the output. */
typedef struct pl_output_line {
    const pl_line_row *rows; /* Those that lie on the image. */
    int64_t row_count;
    double counted_rows; /* For a mean. */
    float *y;
} pl_output_line;

/* A few neighbouring lines of pixels whose channels are each on their own. They are reduced
 * together, so that the rows which they share come from the first cache. */
typedef struct pl_line_stack {
    pl_window_kind reduction;
    pl_window_axis axis;
    int64_t first, end; /* The positions to compute. */
    int64_t channels;
    const pl_output_line *lines;
    int line_count;
    int64_t x_step, y_step, weight_step; /* Between pixels, and between taps. */
    const float *bias;                   /* May be NULL. */
    float low, high;                     /* A weighted sum is clamped to these. */
    bool rounds; /* And stored as bfloat16. The channels are then whole vectors. */
} pl_line_stack;

/* The taps of a window that lie on the image: how many along each axis, and how far apart. */
typedef struct pl_tap_box {
    int64_t counts[PL_IMAGE_AXES], steps[PL_IMAGE_AXES];
} pl_tap_box;

/* Weights to pack: `width` output channels that lie `channel_step` floats apart. Each has `runs`
 * runs, `run_step` apart, of `run_length` floats in the order [input channel, tap]. */
typedef struct pl_panel_source {
    const char *data;
    int64_t width, channel_step, runs, run_step, run_length, taps;
    bool reversed; /* Turns the order of the taps around. */
    const float *scale;
} pl_panel_source;

struct pl_conv_kernels {
    int panel_vectors;   /* At most. */
    int tile_heights[5]; /* At most, by the vectors in the panel. */

    void (*multiply)(const pl_tile *tile);
    /* The same for a panel of one channel, whose rows are single floats. */
    void (*multiply_narrow)(const pl_tile *tile);
    void (*pack_panel)(const pl_panel_source *source, float *panel);
};

/* Some pixels for a sum of outer products: from `offset` in its left operand, and `row` in its
 * right.
 */
typedef struct pl_outer_run {
    int64_t offset, row, count;
} pl_outer_run;

/* sums[i, j] = the sum over the pixels of left[i] * right[j]. The rows of `right`, one for each
 * pixel, and those of `sums` are `vectors` long and adjacent. */
typedef struct pl_outer_tile {
    int64_t height, vectors;
    const float *left, *right;
    int64_t left_step; /* Between pixels. */
    const pl_outer_run *runs;
    int64_t run_count;
    float *sums;
    bool adds; /* To what the sums were. */
    /* Memory to draw into the cache meanwhile, `fetch_step` bytes further for each pixel. */
    uintptr_t fetch, fetch_step;
} pl_outer_tile;

struct pl_outer_kernels {
    int panel_vectors;   /* At most. */
    int tile_heights[5]; /* At most, by the vectors. */

    void (*multiply)(const pl_outer_tile *tile);
    /* Makes a right operand of rows that are `stride` apart, filling their last vectors with 0. */
    void (*pack)(float *to, const float *from, int64_t stride, int64_t rows, int64_t width);
};

/* A line of positions of a depthwise convolution, and the rows of its window that are on the image.
 */
typedef struct pl_line_products {
    pl_window_axis axis;
    int64_t channels;
    const float *x, *y;     /* The first row, and the gradient of the line. */
    int64_t x_step, y_step; /* Between pixels. */
    int64_t rows, row_step;
    float *sums; /* [row, tap, y_step] */
} pl_line_products;

struct pl_depthwise_kernels {
    void (*reduce_lines)(const pl_line_stack *stack);

    /* For each tap and channel, adds to its sum the products of the inputs with the gradient. */
    void (*add_products)(const pl_line_products *line);

    /* For each channel, adds its term to `to` at the first of the taps where `x` is greatest. */
    void (*add_at_greatest)(const float *x, const pl_tap_box *taps, const float *terms,
                            int64_t channels, float *to);
};

/* Winograd's F(4, 3) turns 6 inputs and 3 taps into 6 points each, and their 6 products into 4
 * outputs. It is applied along one axis or two, and lists are in row-major order. Points lie
 * `plane` floats apart, in whole vectors. */
enum { PL_WINOGRAD_POINTS = 6, PL_WINOGRAD_TAPS = 3, PL_WINOGRAD_OUTPUTS = 4 };

/* Each tap has `depth` runs of `width` weights, in whole vectors, that lie `stride` apart. In a
 * point they are adjacent. */
typedef struct pl_winograd_slab {
    const float *taps[PL_WINOGRAD_TAPS * PL_WINOGRAD_TAPS];
    int64_t depth, width, stride;
} pl_winograd_slab;

/* The product at one row of points, of one vector of a slab and the tiles of a small image. All of
 * its sums fit the registers, so the weights' points are used as they are made, and never stored.
 */
enum { PL_FEW_TILES = 4, PL_FEW_DEPTH = 64, PL_FEW_PLANE = PL_FEW_TILES * PL_FEW_DEPTH };

typedef struct pl_winograd_few {
    int row;
    const pl_winograd_slab *slab; /* At most PL_FEW_DEPTH deep. */
    int64_t column;
    const float *inputs; /* Of this row: [point, PL_FEW_TILES, PL_FEW_DEPTH]. */
    float *sums;         /* Of this row and column. */
    int64_t plane, tile_step;
    bool adds; /* To what the sums were. */
    /* Memory to draw into the cache meanwhile, `fetch_step` bytes further for each input. */
    uintptr_t fetch[2], fetch_step;
} pl_winograd_few;

/* Where the outputs of one tile go, as in pl_tile; a negative offset is outside the image. */
typedef struct pl_winograd_outputs {
    const int64_t *offsets;
    int64_t width;
    float *y;
    const float *bias, *addend;
    float low, high;
    uintptr_t ahead; /* What lies this many bytes on from the outputs is fetched meanwhile. */
} pl_winograd_outputs;

/* Where the sums for each tap of a chunk go: `count` floats, in whole vectors, at each offset that
 * is not negative. */
typedef struct pl_winograd_taps {
    const int64_t *offsets;
    int64_t count;
    float *sums;
    bool adds;
} pl_winograd_taps;

struct pl_winograd_kernels {
    /* Meanwhile it fetches what lies `ahead` bytes on from the inputs, which need not be valid. */
    void (*transform_inputs)(int rank, const float *const *inputs, int64_t count, uintptr_t ahead,
                             float *points, int64_t plane);
    /* Makes only row number `row` of the points, which is 0 along one axis. */
    void (*transform_taps)(int row, const pl_winograd_slab *slab, float *points, int64_t plane);
    void (*multiply_few)(const pl_winograd_few *few); /* NULL where registers are too few. */
    void (*transform_products)(int rank, const float *points, int64_t plane,
                               const pl_winograd_outputs *outputs);

    /* The transposes of the last two, for the gradient of the taps. */
    void (*transform_gradients)(int rank, const float *const *gradients, int64_t count,
                                float *points, int64_t plane);
    void (*transform_sums)(int rank, const float *points, int64_t plane,
                           const pl_winograd_taps *taps);
};

#endif
