/* Convolution by Winograd's minimal filtering, F(4, 3) along one axis or two: 4 times fewer
 * products for a 3 by 3 window, and 2 times fewer for a line of 3.
 *
 * Any window is cut into chunks of 3 taps along those axes and 1 along the others, and the chunks
 * count as further input channels. A dilated axis is tiled among pixels a dilation apart.
 *
 * Transformed weights are up to 4 times as large, so they are never kept. With many tiles they are
 * made once for the call. With few, a slab at a time is made in the cache, which takes less time
 * than fetching it from memory would. */
#include "kernels/conv/methods.h"

#include <math.h>

enum {
    MOST_POINTS = PL_WINOGRAD_POINTS * PL_WINOGRAD_POINTS,
    MOST_TAPS = PL_WINOGRAD_TAPS * PL_WINOGRAD_TAPS,
    MOST_OUTPUTS = PL_WINOGRAD_OUTPUTS * PL_WINOGRAD_OUTPUTS,
};

enum {
    LEAST_CHANNELS = 8,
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

/* How one axis is tiled. Along one that is not transformed, a tile and a chunk are 1 long. */
typedef struct tiling {
    int inputs, taps, outputs;
    int64_t tiles, chunks;
    int64_t interleaved; /* How many tiles share a stretch of the output. */
} tiling;

typedef struct winograd {
    const pl_pass *pass;
    pl_panels panels;
    int rank, points, outputs;
    tiling axes[PL_IMAGE_AXES];
    int64_t tiles, chunks, blocks;
    int64_t pitch;      /* Of a chunk among a tile's transformed inputs. */
    int64_t slab_depth; /* The input channels that are multiplied together. */
    /* The floats between points, in a block's inputs, a slab of weights, and a block's products. */
    int64_t input_plane, slab_plane, product_plane;
    const float *zeros;
    float *all_slabs; /* NULL if each is made when it is needed. */
    /* For a tile that is all on the image: from its first input and output to each of them. */
    int64_t *input_offsets; /* [chunk, point] */
    int64_t output_offsets[MOST_OUTPUTS];
    pl_shares blocks_held, inputs, slabs, products;
} winograd;

/* Tiles */

/* Where a tile starts in the output, and the offsets of that and of its first input. */
typedef struct tile {
    pl_output_pixel place;
    int64_t x, y;
    bool inner_inputs, inner_outputs; /* All of them are on the image. */
} tile;

/* The first output of the tile that is at `index` along each axis. */
static pl_output_pixel place_tile(const winograd *w, pl_output_pixel index) {
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        int64_t among = w->axes[i].interleaved, phase = among > 1 ? index.at[i] % among : 0;
        index.at[i] = (index.at[i] - phase) * w->axes[i].outputs + phase;
    }
    return index;
}

static void list_tiles(const winograd *w, int64_t first, int64_t count, tile *tiles) {
    const pl_conv *conv = &w->pass->conv;
    const int64_t counts[] = {w->axes[0].tiles, w->axes[1].tiles, w->axes[2].tiles};
    pl_output_pixel index = pl_place_of(first, counts[0], counts[1], counts[2]);
    for (tile *t = tiles; t < tiles + count; t++, pl_advance(&index, 1, counts)) {
        pl_output_pixel input = t->place = place_tile(w, index);
        t->inner_inputs = t->inner_outputs = true;
        for (int i = 0; i < PL_IMAGE_AXES; i++) {
            const pl_window_axis *a = &conv->axes[i];
            const tiling *along = &w->axes[i];
            int64_t reach = ((along->chunks - 1) * along->taps + along->inputs - 1) * a->dilation;
            input.at[i] = input.at[i] * a->stride - a->pad_begin;
            t->inner_inputs &= input.at[i] >= 0 && input.at[i] + reach < a->size;
            t->inner_outputs &= t->place.at[i] + (along->outputs - 1) * a->dilation < a->positions;
        }
        t->x = t->inner_inputs ? pl_pixel_offset(&conv->x_pixels, &input) : 0;
        t->y = pl_pixel_offset(&conv->y_pixels, &t->place);
    }
}

static pl_output_pixel place_chunk(const winograd *w, int64_t index) {
    pl_output_pixel chunk =
        pl_place_of(index, w->axes[0].chunks, w->axes[1].chunks, w->axes[2].chunks);
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        chunk.at[i] *= w->axes[i].taps;
    return chunk;
}

/* Evenly spaced indices along one axis, of which those in [0, limit) exist, `stride` apart. */
typedef struct run {
    int count;
    int64_t first, step, limit, stride;
} run;

static const int64_t ABSENT = INT64_MIN;

/* Lists the offsets of all the combinations of three runs, or ABSENT; returns how many. */
static int list_offsets(const run runs[PL_IMAGE_AXES], int64_t *out_offsets) {
    int count = 0;
    for (int64_t i = 0, z = runs[0].first; i < runs[0].count; i++, z += runs[0].step)
        for (int64_t j = 0, y = runs[1].first; j < runs[1].count; j++, y += runs[1].step) {
            bool on = z >= 0 && z < runs[0].limit && y >= 0 && y < runs[1].limit;
            int64_t line = on ? z * runs[0].stride + y * runs[1].stride : 0;
            uint64_t limit = on ? (uint64_t)runs[2].limit : 0;
            for (int64_t k = 0, x = runs[2].first; k < runs[2].count; k++, x += runs[2].step)
                out_offsets[count++] = (uint64_t)x < limit ? line + x * runs[2].stride : ABSENT;
        }
    return count;
}

static void list_sources(const winograd *w, const run runs[PL_IMAGE_AXES], const float *base,
                         const float **out_sources) {
    int64_t offsets[MOST_POINTS];
    for (int i = list_offsets(runs, offsets) - 1; i >= 0; i--)
        out_sources[i] = offsets[i] == ABSENT ? w->zeros : base + offsets[i];
}

/* The inputs of one chunk of a tile whose first is at `origin`. */
static void input_runs(const winograd *w, const pl_output_pixel *origin, int64_t index,
                       run out_runs[PL_IMAGE_AXES]) {
    const pl_conv *conv = &w->pass->conv;
    pl_output_pixel chunk = place_chunk(w, index);
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        const pl_window_axis *a = &conv->axes[i];
        out_runs[i] = (run){w->axes[i].inputs, origin->at[i] + chunk.at[i] * a->dilation,
                            a->dilation, a->size, conv->x_pixels.axes[i]};
    }
}

/* The offsets of the outputs of a tile from its first, which is at `place`. */
static void list_outputs(const winograd *w, const pl_output_pixel *place, int64_t *out_offsets) {
    const pl_conv *conv = &w->pass->conv;
    run runs[PL_IMAGE_AXES];
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        runs[i] = (run){w->axes[i].outputs, 0, conv->axes[i].dilation,
                        conv->axes[i].positions - place->at[i], conv->y_pixels.axes[i]};
    list_offsets(runs, out_offsets);
}

static void list_inner_offsets(winograd *w) {
    for (int64_t chunk = 0; chunk < w->chunks; chunk++) {
        run runs[PL_IMAGE_AXES];
        input_runs(w, &(pl_output_pixel){0}, chunk, runs);
        list_offsets(runs, w->input_offsets + chunk * w->points);
    }
    list_outputs(w, &(pl_output_pixel){0}, w->output_offsets);
}

/* Transforms */

static void list_outer_inputs(const winograd *w, const tile *t, int64_t chunk, const float *x,
                              const float **out_inputs) {
    const pl_conv *conv = &w->pass->conv;
    pl_output_pixel origin = t->place;
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        origin.at[i] = origin.at[i] * conv->axes[i].stride - conv->axes[i].pad_begin;
    run runs[PL_IMAGE_AXES];
    input_runs(w, &origin, chunk, runs);
    list_sources(w, runs, x + origin.sample * conv->x_pixels.sample, out_inputs);
}

static void transform_inputs(const winograd *w, int64_t group, const tile *t, float *to) {
    int64_t channels = w->pass->conv.filter.in_channels;
    const float *x = w->pass->conv.x + group * channels, *inputs[MOST_POINTS];
    for (int64_t chunk = 0; chunk < w->chunks; chunk++, to += w->pitch) {
        if (t->inner_inputs) {
            const int64_t *offsets = w->input_offsets + chunk * w->points;
            const float *first = x + t->x;
            for (int i = 0; i < w->points; i++)
                inputs[i] = first + offsets[i];
        } else {
            list_outer_inputs(w, t, chunk, x, inputs);
        }
        w->pass->kernels->winograd->transform_inputs(w->rank, inputs, channels, to, w->input_plane);
    }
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
    return (slab){pl_panel_at(w->pass->kernels, filter, &w->panels, index / each / w->chunks),
                  index / each % w->chunks, from,
                  pl_min(w->slab_depth, filter->in_channels - from)};
}

static void list_taps(const winograd *w, const slab *s, const float **out_taps) {
    const pl_pass *pass = w->pass;
    int64_t tap_size = pass->conv.filter.in_channels * s->panel.row_size;
    pl_output_pixel chunk = place_chunk(w, s->chunk);
    run runs[PL_IMAGE_AXES];
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        runs[i] = (run){w->axes[i].taps, chunk.at[i], 1, pass->conv.axes[i].taps,
                        pass->tap_steps[i] * tap_size};
    int64_t start = s->panel.start + pass->first_tap * tap_size + s->from * s->panel.row_size;
    list_sources(w, runs, pass->conv.weights + start, out_taps);
}

static void transform_slab(const winograd *w, const slab *s, float *to) {
    const float *taps[MOST_TAPS];
    list_taps(w, s, taps);
    w->pass->kernels->winograd->transform_taps(w->rank, taps, s->depth * s->panel.row_size, to,
                                               w->slab_plane);
}

static void transform_slabs(void *user, int64_t begin, int64_t end, int worker) {
    const winograd *w = user;
    for (int64_t index = begin; index < end; index++) {
        slab s = slab_at(w, index);
        transform_slab(w, &s, w->all_slabs + index * w->points * w->slab_plane);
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

static void transform_products(const winograd *w, const pl_weight_panel *panel, const tile *t,
                               const float *products, unfinished waiting[PL_WINOGRAD_OUTPUTS]) {
    const pl_conv *conv = &w->pass->conv;
    const pl_scalar_function *clamp = pl_epilogue_clamp(&conv->epilogue);
    int64_t outer[MOST_OUTPUTS], first = t->y + panel->channel;
    if (!t->inner_outputs) list_outputs(w, &t->place, outer);
    pl_winograd_outputs outputs = {t->inner_outputs ? w->output_offsets : outer,
                                   panel->width,
                                   conv->y + first,
                                   conv->epilogue.bias ? conv->epilogue.bias + panel->channel
                                                       : NULL,
                                   pl_rows_from(conv->epilogue.residual, 0, first).data,
                                   clamp ? clamp->alpha : -INFINITY,
                                   clamp ? clamp->beta : INFINITY};
    w->pass->kernels->winograd->transform_products(w->rank, products, w->product_plane, &outputs);
    if (!pl_epilogue_has_rest(&conv->epilogue)) return;
    for (int i = 0; i < w->outputs && outputs.offsets[i] != ABSENT;
         i += PL_WINOGRAD_OUTPUTS, waiting++) {
        const int64_t *line = outputs.offsets + i;
        if (first + line[0] != waiting->offset + waiting->count * waiting->step)
            finish(w, panel, waiting);
        if (waiting->count == 0)
            *waiting = (unfinished){first + line[0], 0, line[1] == ABSENT ? 0 : line[1] - line[0]};
        for (int j = 0; j < PL_WINOGRAD_OUTPUTS; j++)
            waiting->count += line[j] != ABSENT;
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
    tile tiles[MOST_BLOCK];
} block;

static void find_block(const winograd *w, int64_t index, int worker, block *b) {
    int64_t first = pl_part_start(w->tiles, w->blocks, index);
    b->index = index;
    b->group = -1;
    b->count = pl_part_start(w->tiles, w->blocks, index + 1) - first;
    list_tiles(w, first, b->count, b->tiles);
    b->bands = pl_ceil_div(b->count, w->panels.tile_height);
    b->inputs = pl_share_of(w->inputs, worker);
    b->products = pl_share_of(w->products, worker);
    for (int64_t band = 0, row = 0; band < b->bands; band++) {
        b->heights[band] = (int)(pl_part_start(b->count, b->bands, band + 1) - row);
        b->segments[band].level = 0;
        for (int i = 0; i < b->heights[band]; i++)
            b->segments[band].inputs[i] = b->inputs + row++ * w->chunks * w->pitch;
    }
}

static void multiply_slab(const winograd *w, const block *b, int64_t index, int worker) {
    slab s = slab_at(w, index);
    float *weights = w->all_slabs ? w->all_slabs + index * w->points * w->slab_plane
                                  : pl_share_of(w->slabs, worker);
    const float *next[MOST_TAPS];
    int sharing = w->rank == 2 ? 4 : 2; /* The points that fetch one of the next slab's taps. */
    if (!w->all_slabs) {
        transform_slab(w, &s, weights);
        bool more = index + 1 <
                    w->pass->conv.filter.groups * w->panels.count * w->chunks * slabs_in_chunk(w);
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
    for (int point = 0; point < w->points; point++) {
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
    int64_t panels = filter->groups * w->panels.count, slabs = w->chunks * slabs_in_chunk(w);
    block *b = pl_share_of(w->blocks_held, worker);
    for (int64_t item = begin; item < end; item++) {
        if (b->index != item / panels) find_block(w, item / panels, worker, b);
        pl_weight_panel panel = pl_panel_at(w->pass->kernels, filter, &w->panels, item % panels);
        for (int64_t i = 0; b->group != panel.group && i < b->count; i++)
            transform_inputs(w, panel.group, &b->tiles[i], b->inputs + i * w->chunks * w->pitch);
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

static void plan_tiles(winograd *w) {
    const pl_conv *conv = &w->pass->conv;
    w->points = w->outputs = 1;
    w->tiles = conv->batch;
    w->chunks = 1;
    for (int i = PL_IMAGE_AXES - 1; i >= 0; i--) {
        const pl_window_axis *a = &conv->axes[i];
        tiling *t = &w->axes[i];
        *t = (tiling){1, 1, 1, a->positions, a->taps, 1};
        if (w->rank < 2 && a->stride == 1 && a->taps >= PL_WINOGRAD_TAPS && a->positions > 2) {
            int64_t stretch = PL_WINOGRAD_OUTPUTS * a->dilation;
            *t = (tiling){PL_WINOGRAD_POINTS,
                          PL_WINOGRAD_TAPS,
                          PL_WINOGRAD_OUTPUTS,
                          a->positions / stretch * a->dilation +
                              pl_min(a->positions % stretch, a->dilation),
                          pl_ceil_div(a->taps, PL_WINOGRAD_TAPS),
                          a->dilation};
            w->rank++;
        }
        w->points *= t->inputs;
        w->outputs *= t->outputs;
        w->tiles *= t->tiles;
        w->chunks *= t->chunks;
    }
}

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
    double weights = (double)w->chunks * inputs * vectors;
    double per_tile =
        1.15 * weights + 8 * (double)w->chunks * (ceil(inputs / lanes) + 1) + 8 * vectors;
    per_tile += (double)TILE_COST / w->points;
    return w->points * ((double)w->tiles * per_tile + TAP_TRANSFORM_COST * weights) < direct;
}

/* An odd number of cache lines, so that the points fall in different sets of the cache. */
static int64_t plane_for(int64_t floats) {
    return (pl_ceil_div(floats, PL_LINE_FLOATS) | 1) * PL_LINE_FLOATS;
}

/* Returns whether to transform all the weights at once. */
static bool plan_blocks(winograd *w) {
    const pl_filter *filter = &w->pass->conv.filter;
    int64_t panels = filter->groups * w->panels.count, width = w->panels.width;
    int64_t transformed = w->points * w->chunks * filter->in_channels * panels * width;
    bool at_once = w->tiles > FEW_TILES && transformed <= MOST_TRANSFORMED;
    w->pitch = pl_round_up(filter->in_channels, w->pass->kernels->lanes);
    int64_t tile_floats = w->points * (w->chunks * w->pitch + width);
    int64_t most =
        at_once ? pl_clamp(BLOCK_FLOATS / tile_floats, LEAST_BLOCK, MOST_BLOCK) : FEW_TILES;
    w->blocks = pl_ceil_div(w->tiles, most - most % w->panels.tile_height);
    if (at_once) w->blocks = pl_even_blocks(w->pass->threads, w->blocks, w->tiles, panels);

    int64_t rows = pl_ceil_div(w->tiles, w->blocks);
    int64_t deepest = (at_once || w->rank == 1 ? DEEP_SLAB : SHALLOW_SLAB) / width;
    w->slab_depth = pl_ceil_div(filter->in_channels, pl_ceil_div(filter->in_channels, deepest));
    w->input_plane = plane_for(rows * w->chunks * w->pitch);
    w->slab_plane = plane_for(w->slab_depth * width);
    w->product_plane = plane_for(rows * width);
    return at_once;
}

bool pl_convolve_by_winograd(const pl_pass *pass, pl_scratch *scratch) {
    const pl_filter *filter = &pass->conv.filter;
    pl_threads *threads = pass->threads;
    winograd w = {pass, pl_panels_of(pass->kernels, filter)};
    plan_tiles(&w);
    if (w.rank == 0 || w.panels.width == 1 || w.chunks == 0 ||
        filter->in_channels < LEAST_CHANNELS || !is_quicker(&w))
        return false;
    bool at_once = plan_blocks(&w);

    size_t all_points = (size_t)w.points * sizeof(float);
    int64_t panels = filter->groups * w.panels.count, slabs = w.chunks * slabs_in_chunk(&w);
    w.zeros = pl_scratch_zeros(scratch, pl_max(w.pitch, w.slab_plane));
    w.input_offsets = pl_scratch_take(scratch, w.chunks * w.points, sizeof(int64_t));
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
    list_inner_offsets(&w);
    double vectors = (double)(w.points * w.slab_plane) / pass->kernels->lanes; /* In a slab. */
    if (at_once) pl_parallel(threads, panels * slabs, 3 * vectors, transform_slabs, &w);
    pl_parallel(threads, w.blocks * panels,
                vectors * (double)(slabs * w.tiles) / (2.0 * (double)w.blocks), multiply_items, &w);
    return true;
}
