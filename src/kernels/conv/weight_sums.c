#include "kernels/conv/weight_sums.h"

#include "kernels/channels.h"
#include "kernels/grid.h"
#include "kernels/reduce.h"

/* Where cells are few, the bands are cut into parts with sums of their own, so that threads have
 * about WANTED_CELLS to share. That fixes the order of the sums, so threads have no say in it. */
enum { WANTED_CELLS = 32 };

typedef struct job {
    const pl_weight_sums *method;
    int64_t slices, parts; /* The slices of a group. */
    int64_t ranges;        /* Of a group's panels, where slices are too few for the threads. */
    int64_t cell_size, part_size;
    float *sums; /* [part, group, slice, panel, cell_size]; NULL if there is only one band. */
    pl_shares cells, rows;
    float *gradient;
} job;

pl_weight_sums pl_plan_weight_sums(const pl_kernels *kernels, pl_threads *threads,
                                   const pl_conv *conv) {
    int64_t vectors = pl_ceil_div(conv->filter.out_channels, kernels->lanes);
    int64_t panels = pl_ceil_div(vectors, kernels->outer->panel_vectors);
    return (pl_weight_sums){kernels, threads, conv, panels,
                            pl_ceil_div(vectors, panels) * kernels->lanes};
}

void pl_sum_outer_products(const pl_kernels *kernels, pl_outer_tile product,
                           pl_fetching *fetching) {
    int64_t left = product.height, pixels = 0;
    for (int64_t i = 0; i < product.run_count; i++)
        pixels += product.runs[i].count;
    int64_t tiles = pl_ceil_div(left, kernels->outer->tile_heights[product.vectors]);
    for (; tiles > 0; tiles--, left -= product.height) {
        product.height = pl_ceil_div(left, tiles);
        int part = fetching->next[0] >= fetching->end[0];
        bool fetches = fetching->next[part] < fetching->end[part];
        product.fetch = fetches ? fetching->next[part] : (uintptr_t)product.right;
        product.fetch_step = fetches ? PL_CACHE_LINE : 0;
        fetching->next[part] += product.fetch_step * (uintptr_t)pixels;
        kernels->outer->multiply(&product);
        product.left += product.height;
        product.sums += product.height * product.vectors * kernels->lanes;
    }
}

/* `slice` is counted over all the groups. */
static pl_channel_slice slice_at(const job *j, int64_t slice) {
    int64_t channels = j->method->conv->filter.in_channels;
    int64_t first = slice % j->slices * PL_SLICE_CHANNELS;
    return (pl_channel_slice){slice / j->slices * channels + first,
                              pl_min(PL_SLICE_CHANNELS, channels - first)};
}

/* Its sums are those of `part`, or else the thread's own. */
static pl_sums_cell cell_at(const job *j, int64_t part, int64_t slice, int64_t panel, int worker) {
    const pl_weight_sums *s = j->method;
    return (pl_sums_cell){
        slice_at(j, slice), panel, pl_round_up(pl_panel_channels(s, panel), s->kernels->lanes),
        j->sums ? j->sums + part * j->part_size + (slice * s->panels + panel) * j->cell_size
                : pl_share_of(j->cells, worker)};
}

/* Where the cell's first output channel has its weights. The others follow a whole filter apart. */
static float *destination_of(const job *j, const pl_sums_cell *cell) {
    const pl_filter *f = &j->method->conv->filter;
    int64_t group = cell->slice.channel / f->in_channels;
    int64_t output = group * f->out_channels + cell->panel * j->method->panel_width;
    return j->gradient + (output * f->in_channels + cell->slice.channel % f->in_channels) * f->taps;
}

static void deliver(const job *j, const pl_sums_cell *cell, int worker) {
    const pl_weight_sums *s = j->method;
    const pl_filter *f = &s->conv->filter;
    const float **rows = pl_share_of(j->rows, worker), **row = rows;
    for (int64_t channel = 0; channel < cell->slice.count; channel++)
        for (int64_t tap = 0; tap < f->taps; tap++)
            *row++ = cell->sums + (tap * cell->slice.count + channel) * cell->row_size;
    s->kernels->channels->interleave(destination_of(j, cell), f->in_channels * f->taps, rows,
                                     row - rows, pl_panel_channels(s, cell->panel));
}

/* Roughly where a band lies, if the images are dense. A few lines' lead covers its windows. */
static pl_fetching locate_band(const pl_weight_sums *s, int64_t band) {
    enum { LEAD = 3 };
    const pl_conv *conv = s->conv;
    pl_fetching range = {{0}};
    for (int i = 0; i < 2 && band < s->bands; i++) {
        const pl_pixels *pixels = i ? &conv->x_pixels : &conv->y_pixels;
        int64_t size = conv->batch * pixels->sample / s->bands;
        int64_t lead = conv->axes[1].taps > 1 ? LEAD * pixels->axes[1] : 0;
        range.next[i] =
            (uintptr_t)(i ? conv->x : conv->y) + (uintptr_t)(band * size + lead) * sizeof(float);
        range.end[i] = range.next[i] + (uintptr_t)size * sizeof(float);
    }
    return range;
}

/* Takes slices [first, end) of one group, and some panels, through the bands of one part. */
static void sum_slices(const job *j, int64_t part, int64_t first, int64_t end,
                       pl_panel_range panels, int worker) {
    const pl_weight_sums *s = j->method;
    int64_t first_band = pl_part_start(s->bands, j->parts, part);
    for (int64_t band = first_band; band < pl_part_start(s->bands, j->parts, part + 1); band++) {
        pl_fetching fetching = locate_band(s, band + 1);
        s->load_band(s, band, panels, worker);
        for (int64_t slice = first; slice < end; slice++) {
            if (s->load_slice) s->load_slice(s, slice_at(j, slice), worker);
            for (int64_t panel = panels.first; panel < panels.end; panel++) {
                pl_sums_cell cell = cell_at(j, part, slice, panel, worker);
                cell.fetching = &fetching;
                cell.adds = band > first_band;
                s->multiply(s, &cell, worker);
                if (j->parts == 1 && band == s->bands - 1) deliver(j, &cell, worker);
            }
        }
    }
}

/* An item is one slice for one range of panels and one part. Neighbours in a group load each band
 * once between them. */
static void sum_items(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_weight_sums *s = j->method;
    int64_t all = s->conv->filter.groups * j->slices;
    for (int64_t count; begin < end; begin += count) {
        int64_t first = begin % all, range = begin / all % j->ranges;
        pl_panel_range panels = {first / j->slices, pl_part_start(s->panels, j->ranges, range),
                                 pl_part_start(s->panels, j->ranges, range + 1)};
        count = pl_min(end - begin, j->slices - begin % j->slices);
        sum_slices(j, begin / all / j->ranges, first, first + count, panels, worker);
    }
}

/* An item is one input channel of a cell. It becomes a cell of its own, with those beside it. */
static void join_parts(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_weight_sums *s = j->method;
    for (int64_t taken; begin < end; begin += taken) {
        int64_t index = begin / PL_SLICE_CHANNELS, first = begin % PL_SLICE_CHANNELS;
        taken = pl_min(end - begin, PL_SLICE_CHANNELS - first);
        pl_sums_cell cell = cell_at(j, 0, index / s->panels, index % s->panels, worker), own = cell;
        own.slice =
            (pl_channel_slice){cell.slice.channel + first, pl_min(taken, cell.slice.count - first)};
        if (own.slice.count <= 0) continue;
        own.sums = pl_share_of(j->cells, worker);
        int64_t count = own.slice.count * cell.row_size;
        for (int64_t tap = 0; tap < s->conv->filter.taps; tap++)
            s->kernels->reduce->fold(
                &(pl_reducer){PL_REDUCE_SUM, own.sums + tap * count,
                              cell.sums + (tap * cell.slice.count + first) * cell.row_size, count,
                              1, j->parts, j->part_size});
        deliver(j, &own, worker);
    }
}

void pl_sum_weights(const pl_weight_sums *s, float *out_gradient, pl_scratch *scratch) {
    const pl_filter *f = &s->conv->filter;
    int64_t rows = f->taps * pl_min(f->in_channels, PL_SLICE_CHANNELS);
    job j = {s, pl_ceil_div(f->in_channels, PL_SLICE_CHANNELS), .cell_size = rows * s->panel_width};
    int64_t slices = f->groups * j.slices;
    j.gradient = out_gradient;
    j.parts = pl_min(pl_ceil_div(WANTED_CELLS, slices * s->panels), s->bands);
    j.part_size = slices * s->panels * j.cell_size;
    j.cells = pl_scratch_shares(scratch, s->threads, j.cell_size, sizeof(float));
    j.rows = pl_scratch_shares(scratch, s->threads, rows, sizeof(float *));
    if (s->bands > 1) j.sums = pl_scratch_take(scratch, j.parts * j.part_size, sizeof(float));
    if (!scratch->base) return;
    double vectors = (double)j.cell_size / s->kernels->lanes; /* In a cell. */
    double positions = (double)pl_position_count(s->conv) / (double)j.parts;
    /* Loading a panel's band, or a slice's, costs about half of what multiplying them does. */
    pl_grid grid = {s->panels, j.parts * slices, 1, 0.5, 0.5};
    j.ranges = pl_cut_grid(&grid, pl_threads_count(s->threads)).blocks;
    double panels = (double)s->panels / (double)j.ranges;
    pl_parallel(s->threads, j.parts * j.ranges * slices, vectors * panels * (positions / 4 + 8),
                sum_items, &j);
    if (j.parts > 1)
        pl_parallel(s->threads, slices * s->panels * PL_SLICE_CHANNELS,
                    vectors / PL_SLICE_CHANNELS * (double)(4 * j.parts + 8), join_parts, &j);
}
