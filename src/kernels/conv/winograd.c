/* Convolution by Winograd's minimal filtering, F(4, 3) along one axis or two: 4 times fewer
 * products for a 3 by 3 window, and 2 times fewer for a line of 3.
 *
 * The chunks of a window count as further input channels.
 *
 * Transformed weights are up to 4 times as large, so they are never kept. With many tiles they are
 * made once for the call. With few, one row of a slab's points at a time is made in the cache,
 * which takes less time than fetching it from memory would. With just four, as in the last stage of
 * most classifiers, it is made in the registers.
 *
 * Threads share a grid of blocks of tiles by strips of output channels, and pass nothing between
 * them: each transforms the inputs of its block and the weights of its strip, which takes about as
 * long as fetching those from another core would. A strip is a panel, or a part of one where there
 * would otherwise be too few items. */
#include "kernels/conv/tiling.h"
#include "kernels/grid.h"

#include <math.h>

enum {
    TILE_COST = 150,          /* Of finding a tile, in multiplications. */
    TAP_TRANSFORM_COST = 7,   /* Of one point of a vector of weights, in multiplications. */
    FEW_TRANSFORM_COST = 4,   /* The same in multiply_few(). */
    PIXEL_TRANSFORM_COST = 8, /* And of a vector of inputs or outputs. */
    /* All the weights are transformed at once for more tiles than this, if they fit the floats. */
    LAZY_TILES = 64,
    MOST_TRANSFORMED = 1 << 21,
    /* A block then has as many tiles as keep its points to these floats, within these bounds. */
    BLOCK_FLOATS = 100000,
    LEAST_BLOCK = 24,
    MOST_BLOCK = 96,
    /* The floats of one point of a slab. Each slab loads and stores the products again, but for a
     * single band of tiles it matters more that a row of points stays in the first cache. */
    DEEP_SLAB = 4096,
    SHALLOW_SLAB = 1024,
};

typedef struct winograd {
    const pl_pass *pass;
    pl_panels panels;
    pl_tiling tiling;
    int64_t blocks;
    int64_t width, strips; /* Of a strip, and how many a group has. */
    /* Whether a block's inputs are transformed whole, for several strips. If not, a slab's are made
     * at a time, and there is less scratch memory to take over from other cores' caches. */
    bool holds_inputs;
    bool is_few;        /* It takes multiply_few(), whose inputs are held slab by slab. */
    int64_t pitch;      /* Of a chunk among the transformed inputs; with `is_few`, of a slab. */
    int64_t tile_pitch; /* And of a tile. */
    int64_t slab_depth; /* The input channels that are multiplied together. */
    /* The floats between points, in a block's inputs, a slab of weights, and a block's products. */
    int64_t input_plane, slab_plane, product_plane;
    float *all_slabs;          /* NULL if each is made when it is needed. */
    struct block *blocks_held; /* By thread. */
    pl_shares inputs, slabs, products;
} winograd;

/* Transforms */

static void transform_inputs(const winograd *w, int64_t group, const pl_tile_place *t, float *to) {
    int64_t channels = w->pass->conv.filter.in_channels;
    int64_t part = w->is_few ? w->slab_depth : channels;
    for (int64_t chunk = 0; chunk < w->tiling.chunks; chunk++)
        for (int64_t from = 0; from < channels; from += part, to += w->pitch)
            pl_transform_inputs(&w->tiling, t, chunk, group * channels + from,
                                pl_min(part, channels - from), to, w->input_plane);
}

/* A strip, numbered over all the groups. Its rows lie as far apart as those of its panel. */
static pl_weight_panel strip_at(const winograd *w, int64_t index) {
    int64_t column = index % w->strips * w->width, within = column % w->panels.width;
    pl_weight_panel strip =
        pl_panel_at(w->pass->kernels, &w->pass->conv.filter, &w->panels,
                    index / w->strips * w->panels.count + column / w->panels.width);
    strip.channel += within;
    strip.start += within;
    strip.width = pl_min(w->width, strip.width - within);
    return strip;
}

/* Input channels [from, from + depth) of one chunk of a strip. */
typedef struct slab {
    pl_weight_panel strip;
    int64_t chunk, from, depth;
    int64_t row_size; /* Once it is transformed. */
} slab;

static int64_t slabs_in_chunk(const winograd *w) {
    return pl_ceil_div(w->pass->conv.filter.in_channels, w->slab_depth);
}

static int64_t slabs_in_strip(const winograd *w) {
    return w->tiling.chunks * slabs_in_chunk(w);
}

static int64_t count_slabs(const winograd *w) {
    return w->pass->conv.filter.groups * w->strips * slabs_in_strip(w);
}

static slab slab_at(const winograd *w, int64_t index) {
    const pl_filter *filter = &w->pass->conv.filter;
    int64_t each = slabs_in_chunk(w), from = index % each * w->slab_depth;
    pl_weight_panel strip = strip_at(w, index / each / w->tiling.chunks);
    return (slab){strip, index / each % w->tiling.chunks, from,
                  pl_min(w->slab_depth, filter->in_channels - from),
                  pl_round_up(strip.width, w->pass->kernels->lanes)};
}

static pl_winograd_slab list_taps(const winograd *w, const slab *s) {
    const pl_pass *pass = w->pass;
    int64_t tap_size = pass->conv.filter.in_channels * s->strip.row_size;
    int64_t steps[PL_IMAGE_AXES], offsets[PL_MOST_TAPS];
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        steps[i] = pass->tap_steps[i] * tap_size;
    int count = pl_chunk_taps(&w->tiling, s->chunk, steps, offsets);
    int64_t start = s->strip.start + pass->first_tap * tap_size + s->from * s->strip.row_size;
    pl_winograd_slab list = {.depth = s->depth, s->row_size, s->strip.row_size};
    pl_point_at(&w->tiling, pass->conv.weights + start, offsets, count, list.taps);
    return list;
}

static float *transformed_slab(const winograd *w, int64_t index) {
    return w->all_slabs + index * w->tiling.points * w->slab_plane;
}

/* An item is one row of a slab. */
static void transform_slabs(void *user, int64_t begin, int64_t end, int worker) {
    const winograd *w = user;
    for (int64_t count; begin < end; begin += count) {
        int64_t index = begin / w->slab_depth, row = begin % w->slab_depth;
        count = pl_min(end - begin, w->slab_depth - row);
        slab s = slab_at(w, index);
        if (row >= s.depth) continue;
        s.from += row;
        s.depth = pl_min(s.depth - row, count);
        pl_winograd_slab taps = list_taps(w, &s);
        float *to = transformed_slab(w, index) + row * s.row_size;
        for (int point = 0; point < w->tiling.points; point += PL_WINOGRAD_POINTS)
            w->pass->kernels->winograd->transform_taps(point / PL_WINOGRAD_POINTS, &taps,
                                                       to + point * w->slab_plane, w->slab_plane);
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
                                   clamp ? clamp->beta : INFINITY,
                                   pl_tiles_ahead(&conv->y_pixels)};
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
    _Alignas(PL_CACHE_LINE) int64_t index;
    int64_t group; /* Whose inputs are transformed; -1 at first. */
    int64_t count;
    int64_t bands; /* Of rows that are multiplied together. */
    float *inputs, *products;
    pl_segment segments[MOST_BLOCK];
    int heights[MOST_BLOCK];
    pl_tile_place tiles[MOST_BLOCK];
} block;

static int tile_height(const pl_kernels *kernels, int64_t width) {
    return kernels->conv->tile_heights[width / kernels->lanes];
}

static void find_block(const winograd *w, int64_t index, int worker, block *b) {
    int64_t first = pl_part_start(w->tiling.tiles, w->blocks, index);
    b->index = index;
    b->group = -1;
    b->count = pl_part_start(w->tiling.tiles, w->blocks, index + 1) - first;
    pl_list_tiles(&w->tiling, first, b->count, b->tiles);
    b->bands = pl_ceil_div(b->count, tile_height(w->pass->kernels, w->width));
    b->inputs = pl_share_of(w->inputs, worker);
    b->products = pl_share_of(w->products, worker);
    for (int64_t band = 0, row = 0; band < b->bands; band++) {
        b->heights[band] = (int)(pl_part_start(b->count, b->bands, band + 1) - row);
        b->segments[band].level = 0;
        for (int i = 0; i < b->heights[band]; i++)
            b->segments[band].inputs[i] = b->inputs + row++ * w->tile_pitch;
    }
}

/* Has `bands` fetch as much as `s` between them, and returns how far each moves the start on. They
 * take adjacent rows in order, and go down the columns of rows that are `stride` apart. */
static uintptr_t share_fetching(const slab *s, int64_t stride, int64_t bands, pl_tile *t) {
    int64_t row_bytes = s->row_size * (int64_t)sizeof(float);
    if (s->row_size < stride) {
        t->fetch_step = (uintptr_t)stride * sizeof(float);
        return (uintptr_t)(row_bytes / bands);
    }
    t->fetch_step = (uintptr_t)pl_min(pl_ceil_div(row_bytes, bands), PL_CACHE_LINE);
    return t->fetch_step * (uintptr_t)s->depth;
}

/* Takes a block through one point of a slab, whose weights and fetching are set in `t`. */
static void multiply_point(const winograd *w, const block *b, const slab *s, int point,
                           uintptr_t fetched, pl_tile *t) {
    t->shift = point * w->input_plane + (w->holds_inputs ? s->chunk * w->pitch + s->from : 0);
    t->y = b->products + point * w->product_plane;
    for (int64_t band = 0; band < b->bands; band++) {
        t->height = b->heights[band];
        t->segments = &b->segments[band];
        t->addend = s->chunk > 0 || s->from > 0 ? t->y : NULL;
        w->pass->kernels->conv->multiply(t);
        t->y += t->height * w->width;
        t->fetch += fetched;
    }
}

/* Each point fetches the next. */
static void multiply_transformed(const winograd *w, const block *b, const slab *s, int64_t index,
                                 pl_tile *t) {
    uintptr_t fetched = share_fetching(s, s->row_size, b->bands, t);
    for (int point = 0; point < w->tiling.points; point++) {
        t->panel = transformed_slab(w, index) + point * w->slab_plane;
        t->fetch = (uintptr_t)(t->panel + w->slab_plane);
        multiply_point(w, b, s, point, fetched, t);
    }
}

static pl_winograd_slab list_next_taps(const winograd *w, int64_t index) {
    slab after = slab_at(w, pl_min(index + 1, count_slabs(w) - 1));
    return list_taps(w, &after);
}

/* Makes each row of the weights' points in `row`. A few points fetch each of the next slab's taps.
 */
static void transform_and_multiply(const winograd *w, const block *b, const slab *s, int64_t index,
                                   float *row, pl_tile *t) {
    pl_winograd_slab taps = list_taps(w, s), next = list_next_taps(w, index);
    int sharing = w->tiling.rank == 2 ? 4 : 2;
    uintptr_t fetched = share_fetching(s, s->strip.row_size, b->bands * sharing, t);
    for (int point = 0; point < w->tiling.points; point++) {
        if (point % PL_WINOGRAD_POINTS == 0)
            w->pass->kernels->winograd->transform_taps(point / PL_WINOGRAD_POINTS, &taps, row,
                                                       w->slab_plane);
        t->panel = row + point % PL_WINOGRAD_POINTS * w->slab_plane;
        if (point % sharing == 0) t->fetch = (uintptr_t)next.taps[point / sharing];
        multiply_point(w, b, s, point, fetched, t);
    }
}

/* Each row of points fetches its share of one or two of the next slab's taps. */
static void multiply_few(const winograd *w, const block *b, const slab *s, int64_t index) {
    pl_winograd_slab taps = list_taps(w, s), next = list_next_taps(w, index);
    int64_t lanes = w->pass->kernels->lanes, within = index % slabs_in_strip(w);
    bool is_adjacent = taps.width == taps.stride;
    pl_winograd_few f = {.slab = &taps,
                         .plane = w->product_plane,
                         .tile_step = w->width,
                         .adds = within > 0,
                         .fetch_step =
                             (uintptr_t)(is_adjacent ? lanes : taps.stride) * sizeof(float)};
    for (; f.column < taps.width; f.column += lanes) {
        size_t fetched = (size_t)(f.column * (is_adjacent ? taps.depth : 1)) * sizeof(float);
        for (f.row = 0; f.row < PL_WINOGRAD_POINTS; f.row++) {
            int point = f.row * PL_WINOGRAD_POINTS;
            f.inputs = b->inputs + within * w->pitch + point * w->input_plane;
            f.sums = b->products + point * w->product_plane + f.column;
            for (int i = 0; i < 2; i++)
                f.fetch[i] = (uintptr_t)next.taps[(3 * f.row + i + 1) / 2] + fetched;
            w->pass->kernels->winograd->multiply_few(&f);
        }
    }
}

static void multiply_slab(const winograd *w, const block *b, int64_t index, int worker) {
    slab s = slab_at(w, index);
    if (w->is_few) {
        multiply_few(w, b, &s, index);
        return;
    }
    int64_t channel = s.strip.group * w->pass->conv.filter.in_channels + s.from;
    for (int64_t i = 0; !w->holds_inputs && i < b->count; i++)
        pl_transform_inputs(&w->tiling, &b->tiles[i], s.chunk, channel, s.depth,
                            b->inputs + i * w->tile_pitch, w->input_plane);
    int64_t offsets[PL_TILE_ROWS];
    for (int i = 0; i < PL_TILE_ROWS; i++)
        offsets[i] = i * w->width;
    pl_tile t = {
        .width = (int)s.row_size, .segment_count = 1, .depth = s.depth, .offsets = offsets};
    if (w->all_slabs)
        multiply_transformed(w, b, &s, index, &t);
    else
        transform_and_multiply(w, b, &s, index, pl_share_of(w->slabs, worker), &t);
}

/* An item is one strip for one block. A thread keeps the inputs that it transformed last. */
static void multiply_items(void *user, int64_t begin, int64_t end, int worker) {
    const winograd *w = user;
    int64_t strips = w->pass->conv.filter.groups * w->strips;
    int64_t slabs = slabs_in_strip(w);
    block *b = &w->blocks_held[worker];
    for (int64_t item = begin; item < end; item++) {
        if (b->index != item / strips) find_block(w, item / strips, worker, b);
        pl_weight_panel strip = strip_at(w, item % strips);
        for (int64_t i = 0; w->holds_inputs && b->group != strip.group && i < b->count; i++)
            transform_inputs(w, strip.group, &b->tiles[i], b->inputs + i * w->tile_pitch);
        b->group = strip.group;
        for (int64_t i = 0; i < slabs; i++)
            multiply_slab(w, b, item % strips * slabs + i, worker);
        unfinished waiting[PL_WINOGRAD_OUTPUTS] = {0};
        for (int64_t i = 0; i < b->count; i++)
            transform_products(w, &strip, &b->tiles[i], b->products + i * w->width, waiting);
        for (int i = 0; i < PL_WINOGRAD_OUTPUTS; i++)
            finish(w, &strip, &waiting[i]);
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
    double pixels = (double)w->tiling.chunks * (ceil(inputs / lanes) + 1) + vectors;
    double per_tile = 1.15 * weights + PIXEL_TRANSFORM_COST * pixels;
    per_tile += (double)TILE_COST / w->tiling.points;
    double per_weight = w->is_few ? FEW_TRANSFORM_COST : TAP_TRANSFORM_COST;
    return w->tiling.points * ((double)w->tiling.tiles * per_tile + per_weight * weights) < direct;
}

/* Chooses the strips and the blocks, of which there are at least `least`. */
static void cut_grid(winograd *w, int64_t least) {
    const pl_filter *filter = &w->pass->conv.filter;
    int lanes = w->pass->kernels->lanes, threads = pl_threads_count(w->pass->threads);
    double best = INFINITY;
    for (int64_t width = w->panels.width; width > 0; width -= lanes) {
        if (w->panels.width % width != 0) continue;
        int64_t strips = pl_ceil_div(filter->out_channels, width);
        pl_grid_cut cut =
            pl_cut_grid(&(pl_grid){w->is_few ? 1 : w->tiling.tiles, filter->groups * strips, least,
                                   TAP_TRANSFORM_COST,
                                   (double)(PIXEL_TRANSFORM_COST + PL_FETCH_COST) / (double)width},
                        threads);
        /* A narrower tile loads more for each multiplication. */
        double time = cut.time * ((double)width + lanes / 4.0);
        if (time >= best) continue;
        best = time;
        w->width = width;
        w->strips = strips;
        w->blocks = cut.blocks;
        if (threads == 1) return;
    }
}

/* Returns whether to transform all the weights at once. The depth of a slab decides the order of
 * the sums, so threads have no say in that. */
static bool plan_blocks(winograd *w) {
    const pl_filter *filter = &w->pass->conv.filter;
    int64_t panels = filter->groups * w->panels.count, width = w->panels.width;
    int64_t transformed =
        w->tiling.points * w->tiling.chunks * filter->in_channels * panels * width;
    bool at_once = w->tiling.tiles > LAZY_TILES && transformed <= MOST_TRANSFORMED;
    int64_t deepest = (w->tiling.tiles > w->panels.tile_height ? DEEP_SLAB : SHALLOW_SLAB) / width;
    w->slab_depth = pl_ceil_div(filter->in_channels, pl_ceil_div(filter->in_channels, deepest));
    w->pitch = pl_round_up(filter->in_channels, w->pass->kernels->lanes);
    int64_t tile_floats = w->tiling.points * (w->tiling.chunks * w->pitch + width);
    int64_t most =
        at_once ? pl_clamp(BLOCK_FLOATS / tile_floats, LEAST_BLOCK, MOST_BLOCK) : LAZY_TILES;
    int64_t least = pl_ceil_div(w->tiling.tiles, most - most % w->panels.tile_height);
    cut_grid(w, least);

    int64_t rows = pl_ceil_div(w->tiling.tiles, w->blocks);
    int threads = pl_threads_count(w->pass->threads);
    w->holds_inputs = w->blocks * filter->groups * w->strips > threads;
    w->tile_pitch = w->holds_inputs ? w->tiling.chunks * w->pitch
                                    : pl_round_up(w->slab_depth, w->pass->kernels->lanes);
    w->input_plane = pl_plane_for(rows * w->tile_pitch);
    w->slab_plane = pl_plane_for(w->slab_depth * w->width);
    w->product_plane = pl_plane_for(rows * w->width);
    return at_once && least >= threads;
}

/* The tiles stay in one block. */
static void plan_few(winograd *w) {
    w->slab_depth = w->tile_pitch = PL_FEW_DEPTH;
    w->input_plane = PL_FEW_PLANE;
    w->pitch = w->tiling.points * w->input_plane;
    w->holds_inputs = true;
    cut_grid(w, 1);
    w->slab_plane = w->slab_depth * w->width;
    w->product_plane = pl_plane_for(w->tiling.tiles * w->width);
}

static void take_scratch(winograd *w, bool at_once, pl_scratch *scratch) {
    const pl_filter *filter = &w->pass->conv.filter;
    pl_threads *threads = w->pass->threads;
    size_t all_points = (size_t)w->tiling.points * sizeof(float);
    int64_t channels = pl_round_up(filter->in_channels, w->pass->kernels->lanes);
    int64_t input_planes = w->is_few ? slabs_in_strip(w) : 1;
    pl_complete_tiling(&w->tiling, pl_max(channels, w->slab_depth * w->panels.width), scratch);
    w->blocks_held = pl_scratch_take(scratch, pl_threads_count(threads), sizeof(block));
    w->inputs = pl_scratch_shares(scratch, threads, input_planes * w->input_plane, all_points);
    w->products = pl_scratch_shares(scratch, threads, w->product_plane, all_points);
    if (at_once)
        w->all_slabs = pl_scratch_take(scratch, count_slabs(w) * w->slab_plane, all_points);
    else if (!w->is_few)
        w->slabs =
            pl_scratch_shares(scratch, threads, PL_WINOGRAD_POINTS * w->slab_plane, sizeof(float));
}

static void convolve(winograd *w) {
    pl_threads *threads = w->pass->threads;
    for (int worker = 0; worker < pl_threads_count(threads); worker++)
        w->blocks_held[worker].index = -1;
    double slab_vectors = (double)(w->tiling.points * w->slab_plane) / w->pass->kernels->lanes;
    if (w->all_slabs)
        pl_parallel(threads, count_slabs(w) * w->slab_depth,
                    3 * slab_vectors / (double)w->slab_depth, transform_slabs, w);
    double products = slab_vectors * (double)(slabs_in_strip(w) * w->tiling.tiles);
    pl_parallel(threads, w->blocks * w->pass->conv.filter.groups * w->strips,
                products / (2.0 * (double)w->blocks), multiply_items, w);
}

bool pl_convolve_by_winograd(const pl_pass *pass, pl_scratch *scratch) {
    const pl_filter *filter = &pass->conv.filter;
    winograd w = {pass, pl_panels_of(pass->kernels, filter),
                  pl_plan_tiling(pass->kernels, &pass->conv)};
    w.is_few = w.tiling.rank == 2 && w.tiling.tiles == PL_FEW_TILES &&
               pass->kernels->winograd->multiply_few;
    if (w.tiling.rank == 0 || w.panels.width == 1 || w.tiling.chunks == 0 ||
        filter->in_channels < PL_WINOGRAD_CHANNELS || !is_quicker(&w))
        return false;
    bool at_once = false;
    if (w.is_few)
        plan_few(&w);
    else
        at_once = plan_blocks(&w);
    take_scratch(&w, at_once, scratch);
    if (scratch->base) convolve(&w);
    return true;
}
