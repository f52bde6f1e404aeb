/* Convolution as a matrix product whose rows are never gathered: a table says where each pixel's
 * inputs lie for each tap, or points at zeros. Pixels go in blocks, so that a block's inputs and
 * its table serve every panel of the weights from the cache. */
#include "kernels/conv/methods.h"
#include "kernels/grid.h"

#include <string.h>

/* Budgets for the second-level cache are in vectors, since wider ones come with more of it. */
enum {
    SLAB_VECTORS = 2048,     /* Of the weights that a block's tiles work through together. */
    INPUT_VECTORS = 6144,    /* Of a block. */
    RESIDENT_FLOATS = 65536, /* Weights up to this stay in that cache from block to block. */
    LEAST_TILES = 16,
    MOST_SEGMENTS = 1024, /* In a block's table, unless one tile needs more. */
    FEW_CHANNELS = 12,    /* Under this, a segment of one tap is too short to be worth its entry. */
};

typedef struct direct {
    pl_pass pass;
    pl_panels panels;
    int64_t pixels, tiles, blocks;
    int64_t block_tiles;     /* At most, whatever the number of pixels. */
    int64_t segments, depth; /* Of a tile, and of a segment. */
    /* A slab is this many whole segments, or this much of one. */
    int64_t slab_segments, slab_depth;

    bool plain; /* It is a matrix product. */
    const float *zeros;
    pl_tap *taps; /* For each segment: its level, and how far its inputs are from the first's. */
    pl_shares tables, offsets;
} direct;

/* The table for some tiles, of which the first `tall` have one more pixel than `height`. */
typedef struct block {
    int64_t tiles, tall;
    int height;
    pl_segment *segments; /* [tile, segment] */
    int64_t *offsets;     /* [pixel] */
} block;

/* Tables */

static void list_taps(const direct *d) {
    const pl_pass *pass = &d->pass;
    const pl_window_axis *a = pass->conv.axes;
    pl_tap *tap = d->taps;
    for (int64_t i = 0; i < a[0].taps; i++)
        for (int64_t j = 0; j < a[1].taps; j++)
            for (int64_t k = 0; k < a[2].taps; k++, tap++) {
                int64_t number = pass->first_tap + i * pass->tap_steps[0] + j * pass->tap_steps[1] +
                                 k * pass->tap_steps[2];
                tap->in_window = number * pass->conv.filter.in_channels;
                /* It is used only if whole windows fit the image. */
                pl_output_pixel at = {0,
                                      {pl_min(i * a[0].dilation, a[0].size),
                                       pl_min(j * a[1].dilation, a[1].size),
                                       pl_min(k * a[2].dilation, a[2].size)}};
                tap->in_image = pl_pixel_offset(&pass->conv.x_pixels, &at);
            }
}

/* list_inputs() for pixels whose windows are all on the image; false if they are not. */
static bool list_inner_inputs(const direct *d, pl_output_pixel place, pl_segment *segments, int row,
                              int count) {
    const pl_conv *conv = &d->pass.conv;
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        const pl_window_axis *a = &conv->axes[i];
        int64_t reach = (a->taps - 1) * a->dilation + (i == 2 ? (count - 1) * a->stride : 0);
        place.at[i] = place.at[i] * a->stride - a->pad_begin;
        if (place.at[i] < 0 || place.at[i] + reach >= a->size) return false;
    }
    int64_t first = pl_pixel_offset(&conv->x_pixels, &place),
            step = conv->axes[2].stride * conv->x_pixels.axes[2];
    const float *x = conv->x;
    for (int64_t i = 0; i < d->segments; i++) {
        const float **inputs = segments[i].inputs + row;
        for (int64_t r = 0, at = first + d->taps[i].in_image; r < count; r++, at += step)
            inputs[r] = x + at;
    }
    return true;
}

static bool is_on(const pl_window_axis *axis, int64_t at) {
    return (uint64_t)at < (uint64_t)axis->size;
}

/* Fills in `count` rows of a tile's segments, from `row`, for pixels on one line from `place`. */
static void list_inputs(const direct *d, const pl_output_pixel *place, pl_segment *segment, int row,
                        int count) {
    const pl_conv *conv = &d->pass.conv;
    const pl_window_axis *a = conv->axes, line = a[2];
    const pl_pixels *pixels = &conv->x_pixels;
    int64_t pixel_step = pixels->axes[2];
    for (int64_t i = 0; i < a[0].taps; i++)
        for (int64_t j = 0; j < a[1].taps; j++) {
            int64_t z = place->at[0] * a[0].stride - a[0].pad_begin + i * a[0].dilation;
            int64_t y = place->at[1] * a[1].stride - a[1].pad_begin + j * a[1].dilation;
            uint64_t size = is_on(&a[0], z) && is_on(&a[1], y) ? (uint64_t)line.size : 0;
            const float *start =
                conv->x +
                (size ? pl_pixel_offset(pixels, &(pl_output_pixel){place->sample, {z, y}}) : 0);
            for (int64_t k = 0; k < line.taps; k++, segment++) {
                int64_t x = place->at[2] * line.stride - line.pad_begin + k * line.dilation;
                for (int r = row; r < row + count; r++, x += line.stride)
                    segment->inputs[r] = (uint64_t)x < size ? start + x * pixel_step : d->zeros;
            }
        }
}

static void mark_padding(const direct *d, pl_segment *segments, int height) {
    for (pl_segment *segment = segments; segment < segments + d->segments; segment++) {
        int row = 0;
        while (row < height && segment->inputs[row] == d->zeros)
            row++;
        if (row == height) segment->inputs[0] = NULL;
    }
}

/* For a matrix product, from pixel number `first`. */
static void list_rows(const direct *d, const block *b, int64_t first) {
    const pl_conv *conv = &d->pass.conv;
    int64_t x_step = conv->x_pixels.axes[2], y_step = conv->y_pixels.axes[2], *offset = b->offsets;
    int64_t level = d->taps->in_window;
    for (int64_t tile = 0; tile < b->tiles; tile++) {
        b->segments[tile].level = level;
        for (int row = 0, height = b->height + (tile < b->tall); row < height; row++, first++) {
            b->segments[tile].inputs[row] = conv->x + first * x_step;
            *offset++ = first * y_step;
        }
    }
}

static block list_block(const direct *d, int64_t index, int worker) {
    const pl_conv *conv = &d->pass.conv;
    const pl_window_axis *axes = conv->axes;
    int64_t first = pl_part_start(d->tiles, d->blocks, index);
    block b = {.tiles = pl_part_start(d->tiles, d->blocks, index + 1) - first,
               .tall = d->pixels % d->tiles - first,
               .height = (int)(d->pixels / d->tiles),
               .segments = pl_share_of(d->tables, worker),
               .offsets = pl_share_of(d->offsets, worker)};
    int64_t pixel = pl_part_start(d->pixels, d->tiles, first);
    if (d->plain) {
        list_rows(d, &b, pixel);
        return b;
    }
    const int64_t sizes[] = {axes[0].positions, axes[1].positions, axes[2].positions};
    pl_output_pixel place = pl_place_of(pixel, sizes[0], sizes[1], sizes[2]);
    int64_t *offset = b.offsets;
    for (int64_t tile = 0; tile < b.tiles; tile++) {
        pl_segment *segments = b.segments + tile * d->segments;
        int height = b.height + (tile < b.tall);
        bool inner = true;
        for (int64_t i = 0; i < d->segments; i++)
            segments[i].level = d->taps[i].in_window;
        for (int row = 0, count; row < height; row += count) {
            count = (int)pl_min(height - row, axes[2].positions - place.at[2]);
            if (!list_inner_inputs(d, place, segments, row, count)) {
                list_inputs(d, &place, segments, row, count);
                inner = false;
            }
            int64_t start = pl_pixel_offset(&conv->y_pixels, &place);
            for (int r = 0; r < count; r++)
                *offset++ = start + r * conv->y_pixels.axes[2];
            pl_advance(&place, count, sizes);
        }
        if (!inner) mark_padding(d, segments, height);
    }
    return b;
}

/* Products */

static void finish_tile(const direct *d, const pl_tile *t, int64_t channel) {
    int64_t step = d->pass.conv.y_pixels.axes[2];
    for (int row = 0, count; row < t->height; row += count) {
        for (count = 1; row + count < t->height; count++)
            if (t->offsets[row + count] != t->offsets[row] + count * step) break;
        pl_finish_pixels(&d->pass, t->offsets[row] + channel, count, step, t->width);
    }
}

/* Takes a block through one slab of a panel: segments from `first`, and inputs from `from`. Each
 * tile fetches its share of the next slab, since large weights come from memory. */
static void multiply_slab(const direct *d, const block *b, const pl_weight_panel *panel,
                          int64_t first, int64_t from) {
    const pl_conv *conv = &d->pass.conv;
    pl_tile t = {.width = (int)panel->width,
                 .segments = b->segments + first,
                 .segment_count = pl_min(d->slab_segments, d->segments - first),
                 .shift = panel->group * conv->filter.in_channels + from,
                 .depth = pl_min(d->slab_depth, d->depth - from),
                 .panel = conv->weights + panel->start + from * panel->row_size,
                 .offsets = b->offsets,
                 .y = conv->y + panel->channel};
    bool opens = first == 0 && from == 0;
    bool closes = first + t.segment_count == d->segments && from + t.depth == d->depth;
    const pl_epilogue *e = &conv->epilogue;
    t.bias = opens && e->bias ? e->bias + panel->channel : NULL;
    t.addend = !opens ? t.y : pl_rows_from(e->residual, 0, panel->channel).data;
    t.claims = opens && pl_threads_count(d->pass.threads) > 1;
    t.clamp = closes ? pl_epilogue_clamp(e) : NULL;
    int64_t levels = t.segment_count * t.depth,
            row_bytes = panel->row_size * (int64_t)sizeof(float);
    t.fetch =
        (uintptr_t)t.panel + (uintptr_t)(((levels ? t.segments->level : 0) + levels) * row_bytes);
    t.fetch_step = (uintptr_t)pl_min(pl_ceil_div(row_bytes, b->tiles), PL_CACHE_LINE);
    const struct pl_conv_kernels *kernels = d->pass.kernels->conv;
    bool finishes = closes && pl_epilogue_has_rest(e);
    for (int64_t tile = 0; tile < b->tiles; tile++) {
        t.height = b->height + (tile < b->tall);
        (d->panels.width == 1 ? kernels->multiply_narrow : kernels->multiply)(&t);
        if (finishes) finish_tile(d, &t, panel->channel);
        t.segments += d->segments;
        t.offsets += t.height;
        t.fetch += t.fetch_step * (uintptr_t)levels;
    }
}

/* An item is one panel for one block. */
static void multiply_items(void *user, int64_t begin, int64_t end, int worker) {
    const direct *d = user;
    const pl_filter *filter = &d->pass.conv.filter;
    int64_t panels = filter->groups * d->panels.count;
    while (begin < end) {
        block b = list_block(d, begin / panels, worker);
        int64_t index = begin % panels, index_end = pl_min(panels, index + end - begin);
        for (; index < index_end; index++, begin++) {
            pl_weight_panel panel = pl_panel_at(d->pass.kernels, filter, &d->panels, index);
            for (int64_t first = 0; first < pl_max(d->segments, 1); first += d->slab_segments)
                for (int64_t from = 0; from < d->depth; from += d->slab_depth)
                    multiply_slab(d, &b, &panel, first, from);
        }
    }
}

/* Planning */

static bool stays_on_image(const pl_window_axis *axis) {
    return axis->pad_begin <= 0 && pl_window_reach(axis) - axis->pad_begin <= axis->size;
}

typedef struct padding {
    const pl_conv *from;
    float *to;
} padding;

static void pad_lines(void *user, int64_t begin, int64_t end, int worker) {
    const padding *p = user;
    const pl_window_axis *axes = p->from->axes;
    int64_t channels = p->from->filter.in_channels, reach = pl_window_reach(&axes[2]);
    int64_t first = pl_clamp(axes[2].pad_begin, 0, reach);
    int64_t last = pl_clamp(axes[2].pad_begin + axes[2].size, first, reach);
    for (int64_t line = begin; line < end; line++) {
        pl_output_pixel place = pl_place_of(line, axes[0].size, axes[1].size, 1);
        place.at[2] = first - axes[2].pad_begin;
        float *to = p->to + line * reach * channels;
        memset(to, 0, (size_t)(first * channels) * sizeof(float));
        if (last > first)
            memcpy(to + first * channels, p->from->x + pl_pixel_offset(&p->from->x_pixels, &place),
                   (size_t)((last - first) * channels) * sizeof(float));
        memset(to + last * channels, 0, (size_t)((reach - last) * channels) * sizeof(float));
    }
}

int64_t pl_join_taps(pl_threads *threads, pl_conv *conv, pl_scratch *scratch) {
    pl_window_axis *line = &conv->axes[2];
    int64_t channels = conv->filter.in_channels;
    if (line->taps < 2 || line->dilation != 1 || conv->filter.groups != 1 ||
        conv->x_pixels.axes[2] != channels)
        return 1;
    if (!stays_on_image(line)) {
        if (channels >= FEW_CHANNELS || pl_window_reach(line) > 2 * line->size + line->taps)
            return 1;
        int64_t sizes[] = {conv->axes[0].size, conv->axes[1].size, pl_window_reach(line)};
        int64_t lines = conv->batch * sizes[0] * sizes[1];
        padding p = {conv, pl_scratch_take(scratch, lines * sizes[2], channels * sizeof(float))};
        if (p.to) pl_parallel(threads, lines, (double)(sizes[2] * channels) / 4, pad_lines, &p);
        conv->x = p.to;
        conv->x_pixels = pl_dense_pixels(sizes, channels);
        line->size = sizes[2];
        line->pad_begin = 0;
    }
    int64_t joined = line->taps;
    line->taps = 1;
    return joined;
}

static void plan_blocks(direct *d) {
    const pl_conv *conv = &d->pass.conv;
    const pl_kernels *kernels = d->pass.kernels;
    int64_t slab_levels = (int64_t)SLAB_VECTORS * kernels->lanes / d->panels.width;
    d->slab_segments = pl_max(slab_levels / d->depth, 1);
    d->slab_depth = pl_ceil_div(d->depth, pl_ceil_div(d->depth, slab_levels));
    d->pixels = pl_position_count(conv);
    d->tiles = pl_ceil_div(d->pixels, d->panels.tile_height);
    /* Small weights are cheap to go through again, and small blocks write their output in order. */
    int64_t tiles = LEAST_TILES;
    if (conv->filter.groups * d->panels.group_size > RESIDENT_FLOATS) {
        int64_t inputs = conv->filter.in_channels * d->panels.tile_height;
        tiles = pl_max(tiles, (int64_t)INPUT_VECTORS * kernels->lanes / inputs);
    }
    tiles = pl_clamp(MOST_SEGMENTS / pl_max(d->segments, 1), 1, tiles);
    d->block_tiles = tiles;
    const pl_filter *f = &conv->filter;
    pl_grid grid = {d->tiles, f->groups * d->panels.count, pl_ceil_div(d->tiles, tiles),
                    (double)PL_FETCH_COST / d->panels.tile_height,
                    (double)PL_FETCH_COST / (double)(f->taps * d->panels.width)};
    d->blocks = pl_cut_grid(&grid, pl_threads_count(d->pass.threads)).blocks;
}

void pl_convolve_directly(const pl_pass *pass, pl_scratch *scratch) {
    const pl_filter *filter = &pass->conv.filter;
    direct d = {*pass, pl_panels_of(pass->kernels, filter), .depth = filter->in_channels};
    d.plain = pl_is_matrix_product(&pass->conv);
    if (pass->tap_steps[2] == 1) d.depth *= pl_join_taps(pass->threads, &d.pass.conv, scratch);
    const pl_window_axis *axes = d.pass.conv.axes;
    d.segments = axes[0].taps * axes[1].taps * axes[2].taps;
    bool padded =
        !stays_on_image(&axes[0]) || !stays_on_image(&axes[1]) || !stays_on_image(&axes[2]);
    plan_blocks(&d);
    int64_t tiles = pl_ceil_div(d.tiles, d.blocks);
    d.zeros = pl_scratch_zeros(scratch, padded ? filter->groups * d.depth : 0);
    d.tables =
        pl_scratch_shares(scratch, pass->threads, d.block_tiles * d.segments, sizeof(pl_segment));
    d.offsets =
        pl_scratch_shares(scratch, pass->threads, d.block_tiles * PL_TILE_ROWS, sizeof(int64_t));
    d.taps = pl_scratch_take(scratch, d.segments, sizeof(pl_tap));
    if (!scratch->base) return;
    list_taps(&d);
    double cost = (double)(tiles * d.panels.tile_height * d.panels.width) *
                  (double)(d.segments * d.depth + 8) / (2.0 * pass->kernels->lanes);
    pl_parallel(pass->threads, d.blocks * filter->groups * d.panels.count, cost, multiply_items,
                &d);
}
