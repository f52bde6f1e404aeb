/* Convolution by Winograd's minimal filtering, F(4, 3) along one axis or two: 4 times fewer
 * products for a 3 by 3 window, and 2 times fewer for a line of 3.
 *
 * The chunks of a window count as further input channels.
 *
 * Transformed weights are up to 4 times as large, so they are never kept. With many tiles they are
 * made once for the call. With few, a slab at a time is made in the cache, which takes less time
 * than fetching it from memory would. */
#include "kernels/conv/tiling.h"

#include <math.h>

enum {
    TILE_COST = 150,        /* Of finding a tile, in multiplications. */
    TAP_TRANSFORM_COST = 7, /* Of one point of a vector of weights, in multiplications. */
    /* All the weights are transformed at once for more tiles than this, if they fit the floats. */
    FEW_TILES = 64,
    MOST_TRANSFORMED = 1 << 21,
    /* A block then has as many tiles as keep its points to these floats, within these bounds. */
    BLOCK_FLOATS = 100000,
    LEAST_BLOCK = 24,
    MOST_BLOCK = 96,
    /* The floats of one point of a slab. One that is made just in time must stay in the cache. */
    DEEP_SLAB = 4096,
    SHALLOW_SLAB = 2048,
};

typedef struct winograd {
    const pl_pass *pass;
    pl_panels panels;
    pl_tiling tiling;
    int64_t blocks;
    int64_t pitch;      /* Of a chunk among a tile's transformed inputs. */
    int64_t slab_depth; /* The input channels that are multiplied together. */
    /* The floats between points, in a block's inputs, a slab of weights, and a block's products. */
    int64_t input_plane, slab_plane, product_plane;
    float *all_slabs; /* NULL if each is made when it is needed. */
    pl_shares blocks_held, inputs, slabs, products;
} winograd;

/* Transforms */

static void transform_inputs(const winograd *w, int64_t group, const pl_tile_place *t, float *to) {
    int64_t channels = w->pass->conv.filter.in_channels;
    for (int64_t chunk = 0; chunk < w->tiling.chunks; chunk++, to += w->pitch)
        pl_transform_inputs(&w->tiling, t, chunk, group * channels, channels, to, w->input_plane);
}

/* Input channels [from, from + depth) of one chunk of a panel. */
typedef struct slab {
    pl_weight_panel panel;
    int64_t chunk, from, depth;
} slab;

static int64_t slabs_in_chunk(const winograd *w) {
    return pl_ceil_div(w->pass->conv.filter.in_channels, w->slab_depth);
}

static slab slab_at(const winograd *w, int64_t index) {
    const pl_filter *filter = &w->pass->conv.filter;
    int64_t each = slabs_in_chunk(w), from = index % each * w->slab_depth;
    return (slab){
        pl_panel_at(w->pass->kernels, filter, &w->panels, index / each / w->tiling.chunks),
        index / each % w->tiling.chunks, from, pl_min(w->slab_depth, filter->in_channels - from)};
}

static void list_taps(const winograd *w, const slab *s, const float **out_taps) {
    const pl_pass *pass = w->pass;
    int64_t tap_size = pass->conv.filter.in_channels * s->panel.row_size;
    int64_t steps[PL_IMAGE_AXES], offsets[PL_MOST_TAPS];
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        steps[i] = pass->tap_steps[i] * tap_size;
    int count = pl_chunk_taps(&w->tiling, s->chunk, steps, offsets);
    int64_t start = s->panel.start + pass->first_tap * tap_size + s->from * s->panel.row_size;
    pl_point_at(&w->tiling, pass->conv.weights + start, offsets, count, out_taps);
}

static void transform_slab(const winograd *w, const slab *s, float *to) {
    const float *taps[PL_MOST_TAPS];
    list_taps(w, s, taps);
    w->pass->kernels->winograd->transform_taps(w->tiling.rank, taps, s->depth * s->panel.row_size,
                                               to, w->slab_plane);
}

static void transform_slabs(void *user, int64_t begin, int64_t end, int worker) {
    const winograd *w = user;
    for (int64_t index = begin; index < end; index++) {
        slab s = slab_at(w, index);
        transform_slab(w, &s, w->all_slabs + index * w->tiling.points * w->slab_plane);
    }
}

/* Evenly spaced pixels that wait to be finished, so that neighbouring tiles' are done together. */
typedef struct unfinished {
    int64_t offset, count, step;
} unfinished;

static void finish(const winograd *w, const pl_weight_panel *panel, unfinished *waiting) {
    if (waiting->count)
        pl_finish_pixels(w->pass, waiting->offset, waiting->count, waiting->step, panel->width);
    waiting->count = 0;
}

static void transform_products(const winograd *w, const pl_weight_panel *panel,
                               const pl_tile_place *t, const float *products,
                               unfinished waiting[PL_WINOGRAD_OUTPUTS]) {
    const pl_conv *conv = &w->pass->conv;
    const pl_scalar_function *clamp = pl_epilogue_clamp(&conv->epilogue);
    int64_t outer[PL_MOST_OUTPUTS], first = t->y + panel->channel;
    pl_winograd_outputs outputs = {pl_tile_outputs(&w->tiling, t, outer),
                                   panel->width,
                                   conv->y + first,
                                   conv->epilogue.bias ? conv->epilogue.bias + panel->channel
                                                       : NULL,
                                   pl_rows_from(conv->epilogue.residual, 0, first).data,
                                   clamp ? clamp->alpha : -INFINITY,
                                   clamp ? clamp->beta : INFINITY};
    w->pass->kernels->winograd->transform_products(w->tiling.rank, products, w->product_plane,
                                                   &outputs);
    if (!pl_epilogue_has_rest(&conv->epilogue)) return;
    for (int i = 0; i < w->tiling.outputs && outputs.offsets[i] != PL_NO_OFFSET;
         i += PL_WINOGRAD_OUTPUTS, waiting++) {
        const int64_t *line = outputs.offsets + i;
        if (first + line[0] != waiting->offset + waiting->count * waiting->step)
            finish(w, panel, waiting);
        if (waiting->count == 0)
            *waiting =
                (unfinished){first + line[0], 0, line[1] == PL_NO_OFFSET ? 0 : line[1] - line[0]};
        for (int j = 0; j < PL_WINOGRAD_OUTPUTS; j++)
            waiting->count += line[j] != PL_NO_OFFSET;
    }
}

/* Products */

/* Some tiles, as the rows of a matrix product at each point. */
typedef struct block {
    int64_t index, group; /* Whose inputs are transformed; -1 at first. */
    int64_t count;
    int64_t bands; /* Of rows that are multiplied together. */
    float *inputs, *products;
    pl_segment segments[MOST_BLOCK];
    int heights[MOST_BLOCK];
    pl_tile_place tiles[MOST_BLOCK];
} block;

static void find_block(const winograd *w, int64_t index, int worker, block *b) {
    int64_t first = pl_part_start(w->tiling.tiles, w->blocks, index);
    b->index = index;
    b->group = -1;
    b->count = pl_part_start(w->tiling.tiles, w->blocks, index + 1) - first;
    pl_list_tiles(&w->tiling, first, b->count, b->tiles);
    b->bands = pl_ceil_div(b->count, w->panels.tile_height);
    b->inputs = pl_share_of(w->inputs, worker);
    b->products = pl_share_of(w->products, worker);
    for (int64_t band = 0, row = 0; band < b->bands; band++) {
        b->heights[band] = (int)(pl_part_start(b->count, b->bands, band + 1) - row);
        b->segments[band].level = 0;
        for (int i = 0; i < b->heights[band]; i++)
            b->segments[band].inputs[i] = b->inputs + row++ * w->tiling.chunks * w->pitch;
    }
}

static void multiply_slab(const winograd *w, const block *b, int64_t index, int worker) {
    slab s = slab_at(w, index);
    float *weights = w->all_slabs ? w->all_slabs + index * w->tiling.points * w->slab_plane
                                  : pl_share_of(w->slabs, worker);
    const float *next[PL_MOST_TAPS];
    int sharing =
        w->tiling.rank == 2 ? 4 : 2; /* The points that fetch one of the next slab's taps. */
    if (!w->all_slabs) {
        transform_slab(w, &s, weights);
        bool more = index + 1 < w->pass->conv.filter.groups * w->panels.count * w->tiling.chunks *
                                    slabs_in_chunk(w);
        slab after = slab_at(w, index + more);
        list_taps(w, &after, next);
    }
    int64_t offsets[PL_TILE_ROWS], row_bytes = s.panel.row_size * (int64_t)sizeof(float);
    for (int i = 0; i < PL_TILE_ROWS; i++)
        offsets[i] = i * w->panels.width;
    pl_tile t = {
        .width = (int)s.panel.row_size, .segment_count = 1, .depth = s.depth, .offsets = offsets};
    t.fetch_step = (uintptr_t)pl_min(
        pl_ceil_div(row_bytes, b->bands * (w->all_slabs ? 1 : sharing)), PL_CACHE_LINE);
    for (int point = 0; point < w->tiling.points; point++) {
        t.shift = point * w->input_plane + s.chunk * w->pitch + s.from;
        t.panel = weights + point * w->slab_plane;
        t.y = b->products + point * w->product_plane;
        if (w->all_slabs)
            t.fetch = (uintptr_t)(t.panel + w->slab_plane);
        else if (point % sharing == 0)
            t.fetch = (uintptr_t)next[point / sharing];
        for (int64_t band = 0; band < b->bands; band++) {
            t.height = b->heights[band];
            t.segments = &b->segments[band];
            t.addend = s.chunk > 0 || s.from > 0 ? t.y : NULL;
            w->pass->kernels->conv->multiply(&t);
            t.y += t.height * w->panels.width;
            t.fetch += t.fetch_step * (uintptr_t)s.depth;
        }
    }
}

/* An item is one panel for one block. A thread keeps the inputs that it transformed last. */
static void multiply_items(void *user, int64_t begin, int64_t end, int worker) {
    const winograd *w = user;
    const pl_filter *filter = &w->pass->conv.filter;
    int64_t panels = filter->groups * w->panels.count, slabs = w->tiling.chunks * slabs_in_chunk(w);
    block *b = pl_share_of(w->blocks_held, worker);
    for (int64_t item = begin; item < end; item++) {
        if (b->index != item / panels) find_block(w, item / panels, worker, b);
        pl_weight_panel panel = pl_panel_at(w->pass->kernels, filter, &w->panels, item % panels);
        for (int64_t i = 0; b->group != panel.group && i < b->count; i++)
            transform_inputs(w, panel.group, &b->tiles[i],
                             b->inputs + i * w->tiling.chunks * w->pitch);
        b->group = panel.group;
        for (int64_t i = 0; i < slabs; i++)
            multiply_slab(w, b, item % panels * slabs + i, worker);
        unfinished waiting[PL_WINOGRAD_OUTPUTS] = {0};
        for (int64_t i = 0; i < b->count; i++)
            transform_products(w, &panel, &b->tiles[i], b->products + i * w->panels.width, waiting);
        for (int i = 0; i < PL_WINOGRAD_OUTPUTS; i++)
            finish(w, &panel, &waiting[i]);
    }
}

/* Planning */

/* Compares estimates of the time, in multiplications of vectors. */
static bool is_quicker(const winograd *w) {
    const pl_conv *conv = &w->pass->conv;
    double inputs = (double)conv->filter.in_channels, lanes = w->pass->kernels->lanes;
    double vectors = ceil((double)conv->filter.out_channels / lanes);
    double direct = (double)pl_position_count(conv) * inputs * vectors;
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        /* The direct method passes over whole lines of padding. */
        const pl_window_axis *a = &conv->axes[i];
        double reached = 1 + (double)(a->size - 1) / (double)a->dilation;
        direct *= i < PL_IMAGE_AXES - 1 ? fmin((double)a->taps, reached) : (double)a->taps;
    }
    double weights = (double)w->tiling.chunks * inputs * vectors;
    double per_tile =
        1.15 * weights + 8 * (double)w->tiling.chunks * (ceil(inputs / lanes) + 1) + 8 * vectors;
    per_tile += (double)TILE_COST / w->tiling.points;
    return w->tiling.points * ((double)w->tiling.tiles * per_tile + TAP_TRANSFORM_COST * weights) <
           direct;
}

/* Returns whether to transform all the weights at once. */
static bool plan_blocks(winograd *w) {
    const pl_filter *filter = &w->pass->conv.filter;
    int64_t panels = filter->groups * w->panels.count, width = w->panels.width;
    int64_t transformed =
        w->tiling.points * w->tiling.chunks * filter->in_channels * panels * width;
    bool at_once = w->tiling.tiles > FEW_TILES && transformed <= MOST_TRANSFORMED;
    w->pitch = pl_round_up(filter->in_channels, w->pass->kernels->lanes);
    int64_t tile_floats = w->tiling.points * (w->tiling.chunks * w->pitch + width);
    int64_t most =
        at_once ? pl_clamp(BLOCK_FLOATS / tile_floats, LEAST_BLOCK, MOST_BLOCK) : FEW_TILES;
    w->blocks = pl_ceil_div(w->tiling.tiles, most - most % w->panels.tile_height);
    if (at_once) w->blocks = pl_even_blocks(w->pass->threads, w->blocks, w->tiling.tiles, panels);

    int64_t rows = pl_ceil_div(w->tiling.tiles, w->blocks);
    int64_t deepest = (at_once || w->tiling.rank == 1 ? DEEP_SLAB : SHALLOW_SLAB) / width;
    w->slab_depth = pl_ceil_div(filter->in_channels, pl_ceil_div(filter->in_channels, deepest));
    w->input_plane = pl_plane_for(rows * w->tiling.chunks * w->pitch);
    w->slab_plane = pl_plane_for(w->slab_depth * width);
    w->product_plane = pl_plane_for(rows * width);
    return at_once;
}

bool pl_convolve_by_winograd(const pl_pass *pass, pl_scratch *scratch) {
    const pl_filter *filter = &pass->conv.filter;
    pl_threads *threads = pass->threads;
    winograd w = {pass, pl_panels_of(pass->kernels, filter),
                  pl_plan_tiling(pass->kernels, &pass->conv)};
    if (w.tiling.rank == 0 || w.panels.width == 1 || w.tiling.chunks == 0 ||
        filter->in_channels < PL_WINOGRAD_CHANNELS || !is_quicker(&w))
        return false;
    bool at_once = plan_blocks(&w);

    size_t all_points = (size_t)w.tiling.points * sizeof(float);
    int64_t panels = filter->groups * w.panels.count, slabs = w.tiling.chunks * slabs_in_chunk(&w);
    pl_complete_tiling(&w.tiling, pl_max(w.pitch, w.slab_plane), scratch);
    w.blocks_held = pl_scratch_shares(scratch, threads, 1, sizeof(block));
    w.inputs = pl_scratch_shares(scratch, threads, w.input_plane, all_points);
    w.products = pl_scratch_shares(scratch, threads, w.product_plane, all_points);
    if (at_once)
        w.all_slabs = pl_scratch_take(scratch, panels * slabs * w.slab_plane, all_points);
    else
        w.slabs = pl_scratch_shares(scratch, threads, w.slab_plane, all_points);
    if (!scratch->base) return true;

    for (int worker = 0; worker < pl_threads_count(threads); worker++)
        ((block *)pl_share_of(w.blocks_held, worker))->index = -1;
    double vectors =
        (double)(w.tiling.points * w.slab_plane) / pass->kernels->lanes; /* In a slab. */
    if (at_once) pl_parallel(threads, panels * slabs, 3 * vectors, transform_slabs, &w);
    pl_parallel(threads, w.blocks * panels,
                vectors * (double)(slabs * w.tiling.tiles) / (2.0 * (double)w.blocks),
                multiply_items, &w);
    return true;
}
