/* The sums by Winograd's method. A tile's outputs are O((T taps) * (I inputs)) for three linear
 * transforms, so the gradient of the taps is T'(sum over the tiles of (O' gradient) * (I inputs)).
 * That has as few products as the forward method. A band is some tiles. */
#include "kernels/conv/tiling.h"
#include "kernels/conv/weight_sums.h"

#include <math.h>

/* More tiles in a band repay T' better, but their points must stay in the second cache. */
enum { BAND_TILES = 64 };

typedef struct band {
    int64_t count;
    pl_tile_place tiles[BAND_TILES];
} band;

typedef struct winograd {
    pl_weight_sums sums; /* First, so that its functions can find the rest. */
    pl_tiling tiling;
    int64_t pitch; /* Between the tiles of a slice's points. */
    /* The floats between points, in a slice's inputs, a panel's gradients, and a cell's sums. */
    int64_t input_plane, gradient_plane, product_plane;
    pl_shares bands, inputs, gradients, products;
} winograd;

static float *gradients_of(const winograd *w, int64_t panel, int worker) {
    return (float *)pl_share_of(w->gradients, worker) +
           panel * w->tiling.points * w->gradient_plane;
}

static float *inputs_of(const winograd *w, int64_t chunk, int worker) {
    return (float *)pl_share_of(w->inputs, worker) + chunk * w->tiling.points * w->input_plane;
}

static void load_band(const pl_weight_sums *s, int64_t index, pl_panel_range panels, int worker) {
    const winograd *w = (const winograd *)s;
    const pl_tiling *tiling = &w->tiling;
    band *b = pl_share_of(w->bands, worker);
    int64_t first = pl_part_start(tiling->tiles, s->bands, index);
    b->count = pl_part_start(tiling->tiles, s->bands, index + 1) - first;
    pl_list_tiles(tiling, first, b->count, b->tiles);
    for (int64_t i = 0; i < b->count; i++) {
        int64_t storage[PL_MOST_OUTPUTS];
        const int64_t *offsets = pl_tile_outputs(tiling, &b->tiles[i], storage);
        const float *dy = s->conv->y + b->tiles[i].y + panels.group * s->conv->filter.out_channels;
        for (int64_t panel = panels.first; panel < panels.end; panel++) {
            const float *sources[PL_MOST_OUTPUTS];
            int64_t channels = pl_panel_channels(s, panel);
            pl_point_at(tiling, dy + panel * s->panel_width, offsets, tiling->outputs, sources);
            s->kernels->winograd->transform_gradients(
                tiling->rank, sources, channels,
                gradients_of(w, panel, worker) + i * pl_round_up(channels, s->kernels->lanes),
                w->gradient_plane);
        }
    }
}

static void load_slice(const pl_weight_sums *s, pl_channel_slice slice, int worker) {
    const winograd *w = (const winograd *)s;
    const band *b = pl_share_of(w->bands, worker);
    for (int64_t chunk = 0; chunk < w->tiling.chunks; chunk++)
        for (int64_t i = 0; i < b->count; i++)
            pl_transform_inputs(&w->tiling, &b->tiles[i], chunk, slice.channel, slice.count,
                                inputs_of(w, chunk, worker) + i * w->pitch, w->input_plane);
}

static void add_to_taps(const winograd *w, const pl_sums_cell *cell, int64_t chunk,
                        const float *products) {
    const pl_window_axis *a = w->sums.conv->axes;
    int64_t size = cell->slice.count * cell->row_size, offsets[PL_MOST_TAPS];
    pl_chunk_taps(&w->tiling, chunk,
                  (int64_t[]){a[1].taps * a[2].taps * size, a[2].taps * size, size}, offsets);
    w->sums.kernels->winograd->transform_sums(
        w->tiling.rank, products, w->product_plane,
        &(pl_winograd_taps){offsets, size, cell->sums, cell->adds});
}

static void multiply(const pl_weight_sums *s, const pl_sums_cell *cell, int worker) {
    const winograd *w = (const winograd *)s;
    const band *b = pl_share_of(w->bands, worker);
    float *products = pl_share_of(w->products, worker);
    pl_outer_tile product = {.height = cell->slice.count,
                             .vectors = cell->row_size / s->kernels->lanes,
                             .left_step = w->pitch,
                             .runs = &(pl_outer_run){.count = b->count},
                             .run_count = 1};
    for (int64_t chunk = 0; chunk < w->tiling.chunks; chunk++) {
        for (int point = 0; point < w->tiling.points; point++) {
            product.left = inputs_of(w, chunk, worker) + point * w->input_plane;
            product.right = gradients_of(w, cell->panel, worker) + point * w->gradient_plane;
            product.sums = products + point * w->product_plane;
            pl_sum_outer_products(s->kernels, product, cell->fetching);
        }
        add_to_taps(w, cell, chunk, products);
    }
}

/* How many times a tap lies on the image, over all taps and positions. It is 0 if any tap never
 * does, since that one's gradient must be exactly 0, and not rounding noise. */
static double count_products(const pl_conv *conv) {
    double total = (double)conv->batch;
    for (const pl_window_axis *a = conv->axes; a < conv->axes + PL_IMAGE_AXES; a++) {
        double along = 0;
        for (int64_t tap = 0; tap < a->taps; tap++) {
            pl_tap_range on = pl_positions_of_tap(a, tap);
            if (on.end == on.first) return 0;
            along += (double)(on.end - on.first);
        }
        total *= along;
    }
    return total;
}

/* Compares estimates of the time, in multiplications of vectors. */
static bool is_quicker(const winograd *w) {
    enum { TRANSFORM_COST = 8 }; /* Of one point of a vector. */
    const pl_filter *f = &w->sums.conv->filter;
    double lanes = w->sums.kernels->lanes, chunks = (double)w->tiling.chunks;
    double inputs = (double)f->in_channels, vectors = ceil((double)f->out_channels / lanes);
    double per_tile = 1.1 * chunks * inputs * vectors +
                      TRANSFORM_COST * (chunks * ceil(inputs / lanes) + vectors);
    double per_band = TRANSFORM_COST * chunks * inputs * vectors;
    return w->tiling.points *
               ((double)w->tiling.tiles * per_tile + (double)w->sums.bands * per_band) <
           count_products(w->sums.conv) * inputs * vectors;
}

bool pl_sum_weights_by_winograd(const pl_weight_sums *s, float *out_gradient, pl_scratch *scratch) {
    winograd w = {*s, pl_plan_tiling(s->kernels, s->conv)};
    int64_t channels = pl_min(s->conv->filter.in_channels, PL_SLICE_CHANNELS);
    w.sums.bands = pl_ceil_div(w.tiling.tiles, BAND_TILES);
    if (w.tiling.rank == 0 || channels < PL_WINOGRAD_CHANNELS || !is_quicker(&w)) return false;
    w.sums.load_band = load_band;
    w.sums.load_slice = load_slice;
    w.sums.multiply = multiply;
    int64_t tiles = pl_ceil_div(w.tiling.tiles, w.sums.bands);
    w.pitch = pl_round_up(channels, s->kernels->lanes);
    w.input_plane = pl_plane_for(tiles * w.pitch);
    w.gradient_plane = pl_plane_for(tiles * s->panel_width);
    w.product_plane = pl_plane_for(channels * s->panel_width);

    size_t all_points = (size_t)w.tiling.points * sizeof(float);
    pl_complete_tiling(&w.tiling, pl_max(w.pitch, s->panel_width), scratch);
    w.bands = pl_scratch_shares(scratch, s->threads, 1, sizeof(band));
    w.inputs = pl_scratch_shares(scratch, s->threads, w.tiling.chunks * w.input_plane, all_points);
    w.gradients = pl_scratch_shares(scratch, s->threads, s->panels * w.gradient_plane, all_points);
    w.products = pl_scratch_shares(scratch, s->threads, w.product_plane, all_points);
    pl_sum_weights(&w.sums, out_gradient, scratch);
    return true;
}
