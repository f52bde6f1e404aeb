/* The sums for each tap, straight from their definition. The image is read where it lies, in a run
 * for each line of positions, so no patch is gathered and the padding costs nothing. */
#include "kernels/channels.h"
#include "kernels/conv/weight_sums.h"

/* The positions in a band. A panel of the shorter kind stays in the first cache while a slice goes
 * by. Sums too many for the second cache are better passed over fewer times. */
enum { SHORT_BAND = 128, LONG_BAND = 512, CACHED_SUMS = 1 << 17 };

/* Positions from `place` on, along its line. */
typedef struct line {
    pl_output_pixel place;
    int64_t count;
} line;

typedef struct band {
    int64_t pixels, line_count;
    line lines[LONG_BAND];
    pl_outer_run runs[LONG_BAND];
} band;

typedef struct direct {
    pl_weight_sums sums; /* First, so that its functions can find the rest. */
    pl_conv conv;        /* With the taps along a line as one, if they are joined. */
    int64_t joined;      /* How many taps that makes one. */
    int64_t band_pixels; /* At most. */
    pl_shares bands, panels;
} direct;

static void list_lines(const pl_conv *conv, int64_t first, band *b) {
    const pl_window_axis *a = conv->axes;
    const int64_t sizes[] = {a[0].positions, a[1].positions, a[2].positions};
    pl_output_pixel place = pl_place_of(first, sizes[0], sizes[1], sizes[2]);
    b->line_count = 0;
    for (int64_t left = b->pixels, count; left > 0; left -= count) {
        count = pl_min(left, sizes[2] - place.at[2]);
        b->lines[b->line_count++] = (line){place, count};
        pl_advance(&place, count, sizes);
    }
}

static float *packed_panel(const direct *d, int64_t panel, int worker) {
    return (float *)pl_share_of(d->panels, worker) + panel * d->band_pixels * d->sums.panel_width;
}

static void load_band(const pl_weight_sums *s, int64_t index, pl_panel_range panels, int worker) {
    const direct *d = (const direct *)s;
    const pl_filter *f = &d->conv.filter;
    band *b = pl_share_of(d->bands, worker);
    int64_t pixels = pl_position_count(&d->conv), features = f->groups * f->out_channels;
    int64_t first = pl_part_start(pixels, s->bands, index);
    b->pixels = pl_part_start(pixels, s->bands, index + 1) - first;
    list_lines(&d->conv, first, b);
    const float *dy = d->conv.y + first * features + panels.group * f->out_channels;
    for (int64_t panel = panels.first; panel < panels.end; panel++)
        s->kernels->outer->pack(packed_panel(d, panel, worker), dy + panel * s->panel_width,
                                features, b->pixels, pl_panel_channels(s, panel));
}

/* Lists the runs of the band in which `tap` is on the image, and returns how many there are. */
static int64_t list_runs(const pl_conv *conv, const pl_output_pixel *tap, band *b) {
    const pl_window_axis *a = conv->axes;
    pl_tap_range on[PL_IMAGE_AXES];
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        on[i] = pl_positions_of_tap(&a[i], tap->at[i]);
    int64_t count = 0, row = 0, step = a[2].stride * conv->x_pixels.axes[2];
    for (const line *l = b->lines; l < b->lines + b->line_count; row += l++->count) {
        const int64_t *at = l->place.at;
        int64_t first = pl_max(at[2], on[2].first), end = pl_min(at[2] + l->count, on[2].end);
        if (first >= end || at[0] < on[0].first || at[0] >= on[0].end || at[1] < on[1].first ||
            at[1] >= on[1].end)
            continue;
        pl_output_pixel under = {l->place.sample,
                                 {on[0].origin + at[0] * a[0].stride,
                                  on[1].origin + at[1] * a[1].stride,
                                  on[2].origin + first * a[2].stride}};
        pl_outer_run run = {pl_pixel_offset(&conv->x_pixels, &under), row + first - at[2],
                            end - first};
        pl_outer_run *last = b->runs + pl_max(count - 1, 0);
        if (count && run.row == last->row + last->count &&
            run.offset == last->offset + last->count * step)
            last->count += run.count;
        else
            b->runs[count++] = run;
    }
    return count;
}

static void multiply(const pl_weight_sums *s, const pl_sums_cell *cell, int worker) {
    const direct *d = (const direct *)s;
    const pl_window_axis *a = d->conv.axes;
    const int64_t taps[] = {a[0].taps, a[1].taps, a[2].taps};
    band *b = pl_share_of(d->bands, worker);
    pl_outer_tile product = {.height = cell->slice.count * d->joined,
                             .vectors = cell->row_size / s->kernels->lanes,
                             .left = d->conv.x + cell->slice.channel,
                             .left_step = a[2].stride * d->conv.x_pixels.axes[2],
                             .right = packed_panel(d, cell->panel, worker),
                             .runs = b->runs,
                             .sums = cell->sums,
                             .adds = cell->adds};
    for (pl_output_pixel tap = {0}; tap.sample == 0; pl_advance(&tap, 1, taps)) {
        product.run_count = list_runs(&d->conv, &tap, b);
        pl_sum_outer_products(s->kernels, product, cell->fetching);
        product.sums += product.height * cell->row_size;
    }
}

void pl_sum_weights_directly(const pl_weight_sums *s, float *out_gradient, pl_scratch *scratch) {
    direct d = {*s, *s->conv, 1};
    const pl_filter *f = &s->conv->filter;
    if (f->in_channels <= PL_SLICE_CHANNELS) d.joined = pl_join_taps(s->threads, &d.conv, scratch);
    bool is_cached = f->taps * f->in_channels * f->out_channels <= CACHED_SUMS;
    d.band_pixels = pl_min(pl_position_count(&d.conv), is_cached ? SHORT_BAND : LONG_BAND);
    d.sums.bands = pl_ceil_div(pl_position_count(&d.conv), d.band_pixels);
    d.sums.load_band = load_band;
    d.sums.multiply = multiply;
    d.bands = pl_scratch_shares(scratch, s->threads, 1, sizeof(band));
    d.panels = pl_scratch_shares(scratch, s->threads, s->panels * s->panel_width,
                                 (size_t)d.band_pixels * sizeof(float));
    pl_sum_weights(&d.sums, out_gradient, scratch);
}
