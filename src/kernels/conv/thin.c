/* Convolutions and pools of thin images: signals, score maps and pictures, with too few channels to
 * fill a vector.
 *
 * Each line of the input is first parted into padded *strands*, one for each channel and each phase
 * of the stride. What a tap meets at neighbouring positions is then adjacent. A pool is separable,
 * so it reduces the window's rows to one, and then goes along that. */
#include "kernels/conv/thin.h"

#include "kernels/conv/lines.h"

#include <math.h>

/* An item has this many positions, so that its strands stay in the first cache; or this many times
 * what it shares of those with the next. */
enum { PIECE = 1024, OVERLAPS = 4 };

typedef struct thin {
    const pl_conv *given;
    pl_pass pass; /* The same, but that its `x` has the strands. */
    float *strands;
    int64_t length, strand_pitch, channel_pitch; /* Of a strand; between those; between channels. */
    int64_t pieces;                              /* Of a line, and of a strand. */
    int64_t level_step, group_step;              /* In the packed weights. */
    pl_tap *taps;                                /* Of a row, for each input channel of a group. */
    int64_t tap_count;
    float *counted_taps; /* For each position along a line, of a mean. */
    pl_shares rows, results, merged;
} thin;

static bool is_mean(const pl_conv *conv) {
    return conv->reduction == PL_WINDOW_MEAN || conv->reduction == PL_WINDOW_PADDED_MEAN;
}

/* Strands */

static void fill(float *to, int64_t begin, int64_t end, float value) {
    for (int64_t i = begin; i < end; i++)
        to[i] = value;
}

/* Makes elements [begin, end) of one strand, from the channel of a line that starts at `x`. */
static void make_strand(const thin *t, const float *x, int64_t phase, int64_t begin, int64_t end,
                        float *to) {
    const pl_window_axis *axis = &t->given->axes[2];
    int64_t step = t->given->x_pixels.axes[2], origin = phase - axis->pad_begin;
    int64_t first = pl_clamp(pl_ceil_div(pl_max(-origin, 0), axis->stride), begin, end);
    int64_t last = pl_clamp(pl_ceil_div(pl_max(axis->size - origin, 0), axis->stride), first, end);
    fill(to, begin, first, pl_window_identity(t->given->reduction));
    if (first < last)
        t->pass.kernels->thin->gather(to + first, x + (origin + first * axis->stride) * step,
                                      axis->stride * step, last - first);
    fill(to, last, end, pl_window_identity(t->given->reduction));
}

/* An item is one piece of all the strands of a line. */
static void make_strands(void *user, int64_t begin, int64_t end, int worker) {
    const thin *t = user;
    const pl_conv *conv = t->given;
    for (int64_t item = begin; item < end; item++) {
        pl_output_pixel place =
            pl_place_of(item, conv->axes[0].size, conv->axes[1].size, t->pieces);
        int64_t first = pl_part_start(t->length, t->pieces, place.at[2]);
        int64_t last = pl_part_start(t->length, t->pieces, place.at[2] + 1);
        place.at[2] = 0;
        const float *x = conv->x + pl_pixel_offset(&conv->x_pixels, &place);
        float *to = t->strands + pl_pixel_offset(&t->pass.conv.x_pixels, &place);
        for (int64_t c = 0; c < conv->filter.groups * conv->filter.in_channels; c++)
            for (int64_t phase = 0; phase < conv->axes[2].stride; phase++, to += t->strand_pitch)
                make_strand(t, x + c, phase, first, last, to);
    }
}

/* Tables */

static void list_taps(const thin *t) {
    const pl_window_axis *axis = &t->given->axes[2];
    int64_t inputs = t->given->filter.in_channels;
    pl_tap *tap = t->taps;
    for (int64_t k = 0, at = 0; k < axis->taps; k++, at += axis->dilation)
        for (int64_t c = 0; c < inputs; c++)
            *tap++ = (pl_tap){(k * t->pass.tap_steps[2] * inputs + c) * t->level_step,
                              c * t->channel_pitch + at % axis->stride * t->strand_pitch +
                                  at / axis->stride};
}

static void count_taps(void *user, int64_t begin, int64_t end, int worker) {
    const thin *t = user;
    for (int64_t position = begin; position < end; position++)
        t->counted_taps[position] = (float)pl_counted_taps(t->given, 2, position);
}

/* Reducing */

/* Gives a pool's run one row, which is the reduction of those that it has. */
static void merge_rows(const thin *t, int64_t first, pl_thin_run *run, pl_line_row *out_row,
                       int worker) {
    float *merged = pl_share_of(t->merged, worker);
    pl_thin_run down = {
        run->reduction, run->rows, &(pl_tap){0},
        run->row_count, 1,         .count = run->count + t->length - t->given->axes[2].positions};
    for (int64_t at = 0; at < t->channel_pitch; at += t->strand_pitch) {
        down.x_shift = run->x_shift + at;
        down.y = merged + first + at;
        t->pass.kernels->thin->reduce(&down);
    }
    *out_row = (pl_line_row){merged};
    run->rows = out_row;
    run->row_count = 1;
    run->x_shift = first;
}

/* Computes one channel of a piece from position `first`, whose pixels start at `offset` in `y`. */
static void reduce_channel(const thin *t, pl_thin_run run, int64_t first, int64_t offset,
                           int64_t channel, int worker) {
    const pl_conv *conv = t->given;
    const struct pl_thin_kernels *kernels = t->pass.kernels->thin;
    int64_t group = channel / conv->filter.out_channels, step = conv->y_pixels.axes[2];
    float *y = conv->y + offset + channel;
    run.x_shift = group * conv->filter.in_channels * t->channel_pitch + first;
    run.weight_shift = group * t->group_step + channel % conv->filter.out_channels;
    run.bias = conv->epilogue.bias ? conv->epilogue.bias[channel] : 0;
    run.y = step == 1 ? y : pl_share_of(t->results, worker);
    run.addend = pl_rows_from(conv->epilogue.residual, 0, offset + channel).data;
    if (run.addend && step != 1) {
        kernels->gather(run.y, run.addend, step, run.count);
        run.addend = run.y;
    }
    pl_line_row merged;
    if (!conv->weights && run.row_count > 1) merge_rows(t, first, &run, &merged, worker);
    kernels->reduce(&run);
    if (step != 1) kernels->scatter(y, step, run.y, run.count);
}

/* An item is one piece of a line of the output. */
static void reduce_items(void *user, int64_t begin, int64_t end, int worker) {
    const thin *t = user;
    const pl_conv *conv = t->given;
    const pl_window_axis *axes = conv->axes;
    const pl_scalar_function *clamp = pl_epilogue_clamp(&conv->epilogue);
    int64_t channels = conv->filter.groups * conv->filter.out_channels;
    pl_line_row *rows = pl_share_of(t->rows, worker);
    pl_thin_run run = {conv->reduction,
                       rows,
                       t->taps,
                       .tap_count = t->tap_count,
                       .low = clamp ? clamp->alpha : -INFINITY,
                       .high = clamp ? clamp->beta : INFINITY};
    for (int64_t item = begin; item < end; item++) {
        pl_output_pixel place = pl_place_of(item, axes[0].positions, axes[1].positions, t->pieces);
        int64_t first = pl_part_start(axes[2].positions, t->pieces, place.at[2]);
        run.count = pl_part_start(axes[2].positions, t->pieces, place.at[2] + 1) - first;
        run.row_count =
            pl_list_rows(&t->pass, &place, 0, conv->filter.in_channels * t->level_step, rows);
        if (is_mean(conv)) {
            run.counted_rows = (float)pl_counted_rows(conv, &place);
            run.counted_taps = t->counted_taps + first;
        }
        place.at[2] = first;
        int64_t offset = pl_pixel_offset(&conv->y_pixels, &place);
        for (int64_t channel = 0; channel < channels; channel++)
            reduce_channel(t, run, first, offset, channel, worker);
        if (pl_epilogue_has_rest(&conv->epilogue))
            pl_finish_pixels(&t->pass, offset, run.count, conv->y_pixels.axes[2], channels);
    }
}

/* Planning. Costs are empirical, in cycles for each line of the output. */

static double cost_of_reducing(const pl_pass *pass) {
    const pl_conv *conv = &pass->conv;
    const pl_window_axis *a = conv->axes;
    const double start = 60; /* Of a run. */
    /* Its last few vectors go one at a time, so each term waits for the one before. */
    double positions = (double)a[2].positions, vectors = positions / pass->kernels->lanes + 3;
    double rows = (double)a[0].taps * (double)a[1].taps, taps = (double)a[2].taps;
    double terms = conv->weights ? rows * taps * (double)conv->filter.in_channels
                                 : rows * (double)a[2].stride + taps;
    return (double)(conv->filter.groups * conv->filter.out_channels) *
           (start + positions + 1.2 * terms * vectors);
}

static double cost_of_strands(const pl_conv *conv) {
    const pl_window_axis *a = conv->axes;
    const double start = 40; /* Of a strand. */
    double floats = (double)pl_window_reach(&a[2]) + start * (double)a[2].stride;
    /* Bands of a convolution come as convolutions of their own, so its height must have no say. */
    double lines =
        conv->weights ? (double)a[0].stride * (double)a[1].stride
                      : (double)(a[0].size * a[1].size) / (double)(a[0].positions * a[1].positions);
    return (double)(conv->filter.groups * conv->filter.in_channels) * lines * floats;
}

static double cost_across_channels(const pl_pass *pass) {
    const pl_conv *conv = &pass->conv;
    const pl_window_axis *a = conv->axes;
    double taps = (double)a[0].taps * (double)a[1].taps * (double)a[2].taps;
    const pl_filter *f = &conv->filter;
    double each = pl_filter_is_depthwise(f)
                      ? (double)pl_ceil_div(f->groups, pass->kernels->lanes) * (1.6 * taps + 6)
                      : (double)f->groups * (0.6 * taps * (double)f->in_channels + 16);
    return each * (double)a[2].positions;
}

static bool is_thin(const pl_pass *pass) {
    const pl_filter *f = &pass->conv.filter;
    int lanes = pass->kernels->lanes;
    if (pass->conv.axes[2].positions < lanes) return false;
    if (pl_filter_is_depthwise(f)) return f->groups < lanes;
    return f->out_channels < lanes && pl_panels_of(pass->kernels, f).width > 1;
}

static thin plan(const pl_pass *pass) {
    const pl_conv *conv = &pass->conv;
    const pl_filter *f = &conv->filter;
    const pl_window_axis *a = conv->axes;
    thin t = {conv,
              *pass,
              .length = pl_ceil_div(pl_window_reach(&a[2]), a[2].stride),
              .level_step = f->groups,
              .group_step = 1,
              .tap_count = a[2].taps * f->in_channels};
    t.pieces = pl_ceil_div(a[2].positions, pl_max(PIECE, OVERLAPS * (t.length - a[2].positions)));
    t.strand_pitch = pl_round_up(t.length, PL_LINE_FLOATS);
    t.channel_pitch = a[2].stride * t.strand_pitch;
    t.pass.conv.x_pixels = pl_dense_pixels((int64_t[]){a[0].size, a[1].size, t.channel_pitch},
                                           f->groups * f->in_channels);
    if (pl_filter_is_depthwise(f)) return t;
    pl_panels panels = pl_panels_of(pass->kernels, f);
    t.level_step = panels.width;
    t.group_step = panels.group_size;
    return t;
}

static void take_scratch(thin *t, pl_scratch *scratch) {
    const pl_conv *conv = t->given;
    pl_threads *threads = t->pass.threads;
    int64_t rows = pl_most_rows(conv);
    t->pass.conv.x = t->strands =
        pl_scratch_take(scratch, conv->batch * t->pass.conv.x_pixels.sample, sizeof(float));
    t->taps = pl_scratch_take(scratch, t->tap_count, sizeof(pl_tap));
    t->counted_taps =
        pl_scratch_take(scratch, is_mean(conv) ? conv->axes[2].positions : 0, sizeof(float));
    t->rows = pl_scratch_shares(scratch, threads, rows, sizeof(pl_line_row));
    t->results = pl_scratch_shares(scratch, threads,
                                   pl_ceil_div(conv->axes[2].positions, t->pieces), sizeof(float));
    t->merged = pl_scratch_shares(scratch, threads,
                                  !conv->weights && rows > 1 ? t->channel_pitch : 0, sizeof(float));
}

static void convolve(thin *t) {
    const pl_pass *pass = &t->pass;
    const pl_conv *conv = t->given;
    const pl_window_axis *a = conv->axes;
    list_taps(t);
    if (is_mean(conv)) pl_parallel(pass->threads, a[2].positions, 4, count_taps, t);
    pl_parallel(pass->threads, conv->batch * a[0].size * a[1].size * t->pieces,
                (double)t->pass.conv.x_pixels.axes[1] / (double)t->pieces, make_strands, t);
    pl_parallel(pass->threads, pl_position_count(conv) / a[2].positions * t->pieces,
                cost_of_reducing(pass) / (double)t->pieces, reduce_items, t);
}

/* A pool treats all channels alike. So at stride 1 a line of dense pixels is one channel under a
 * dilated window: nothing has to be parted or joined, and any image is thin. */
static void flatten_pool(pl_conv *pool) {
    const pl_window_axis a = pool->axes[2];
    int64_t n = pool->filter.groups;
    if (a.stride != 1 || pool->x_pixels.axes[2] != n || pool->y_pixels.axes[2] != n) return;
    pool->axes[2] = (pl_window_axis){a.size * n,     a.positions * n, a.taps,       1,
                                     a.dilation * n, a.pad_begin * n, a.pad_end * n};
    pool->filter.groups = pool->x_pixels.axes[2] = pool->y_pixels.axes[2] = 1;
}

bool pl_convolve_thin(const pl_pass *given, pl_scratch *scratch) {
    const pl_window_axis *line = &given->conv.axes[2];
    /* A window that reaches far past the image is left to methods that skip the padding. */
    if (line->taps == 0 || pl_window_reach(line) / 2 > line->size) return false;
    pl_pass pass = *given;
    if (!pass.conv.weights) flatten_pool(&pass.conv);
    if (!is_thin(&pass)) return false;
    if (cost_of_strands(&pass.conv) + cost_of_reducing(&pass) >= cost_across_channels(given))
        return false;
    thin t = plan(&pass);
    take_scratch(&t, scratch);
    if (scratch->base) convolve(&t);
    return true;
}
