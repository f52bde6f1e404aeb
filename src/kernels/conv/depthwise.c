/* Depthwise convolutions and pools, a few lines of the output at a time. */
#include "kernels/conv/lines.h"
#include "kernels/grid.h"

#include <math.h>

/* Lines are cut into pieces of about this many floats, so that threads can share a long signal. */
enum { PIECE_FLOATS = 16384, LEAST_PIXELS = 64 };

enum {
    STACKED_LINES = 4, /* At most. More gain nothing, and read the image less in order. */
    STACK_COST = 2,    /* Starting on a stack takes as long as this many of its vectors. */
};

typedef struct depthwise {
    const pl_pass *pass;
    int64_t pieces, stacks; /* Of a line, and of a plane. */
    int64_t slices;         /* Of the channels, where the rest are too few for the threads. */
    pl_shares rows;
} depthwise;

/* Slices have whole vectors, and the last also has what is left over. */
static int64_t slice_start(const depthwise *d, int64_t slice) {
    int64_t channels = d->pass->conv.filter.groups, lanes = d->pass->kernels->lanes;
    if (slice == 0 || slice == d->slices) return slice ? channels : 0;
    return pl_part_start(channels / lanes, d->slices, slice) * lanes;
}

/* Lists the lines of stack number `place.at[1]`, from `channel` on, and returns how many. */
static int list_lines(const depthwise *d, pl_output_pixel place, int64_t channel, pl_line_row *rows,
                      pl_output_line *out_lines) {
    const pl_conv *conv = &d->pass->conv;
    int64_t top = pl_part_start(conv->axes[1].positions, d->stacks, place.at[1]);
    int count = (int)(pl_part_start(conv->axes[1].positions, d->stacks, place.at[1] + 1) - top);
    place.at[1] = top;
    place.at[2] = 0;
    for (pl_output_line *line = out_lines; line < out_lines + count; line++, place.at[1]++) {
        *line = (pl_output_line){rows,
                                 pl_list_rows(d->pass, &place, channel, conv->filter.groups, rows),
                                 .y = conv->y + pl_pixel_offset(&conv->y_pixels, &place) +
                                      (channel >> conv->y_is_rounded)};
        if (!conv->weights) line->counted_rows = pl_counted_rows(conv, &place);
        rows += line->row_count;
    }
    return count;
}

/* An item is one slice of one piece of a stack. */
static void reduce_items(void *user, int64_t begin, int64_t end, int worker) {
    const depthwise *d = user;
    const pl_pass *pass = d->pass;
    const pl_conv *conv = &pass->conv;
    const pl_window_axis *axes = conv->axes;
    const pl_scalar_function *clamp = pl_epilogue_clamp(&conv->epilogue);
    pl_output_line lines[STACKED_LINES];
    pl_line_stack s = {.reduction = conv->reduction,
                       .axis = axes[2],
                       .lines = lines,
                       .x_step = conv->x_pixels.axes[2],
                       .y_step = conv->y_pixels.axes[2],
                       .weight_step = pass->tap_steps[2] * conv->filter.groups,
                       .low = clamp ? clamp->alpha : -INFINITY,
                       .high = clamp ? clamp->beta : INFINITY,
                       .rounds = conv->y_is_rounded};
    for (int64_t item = begin; item < end; item++) {
        int64_t channel = slice_start(d, item % d->slices);
        s.channels = slice_start(d, item % d->slices + 1) - channel;
        s.bias = conv->epilogue.bias ? conv->epilogue.bias + channel : NULL;
        pl_output_pixel place =
            pl_place_of(item / d->slices, axes[0].positions, d->stacks, d->pieces);
        s.first = pl_part_start(axes[2].positions, d->pieces, place.at[2]);
        s.end = pl_part_start(axes[2].positions, d->pieces, place.at[2] + 1);
        s.line_count = list_lines(d, place, channel, pl_share_of(d->rows, worker), lines);
        pass->kernels->depthwise->reduce_lines(&s);
        for (int i = 0; pl_epilogue_has_rest(&conv->epilogue) && i < s.line_count; i++)
            pl_finish_pixels(pass, lines[i].y - conv->y + s.first * s.y_step, s.end - s.first,
                             s.y_step, s.channels);
    }
}

void pl_convolve_depthwise(const pl_pass *pass, pl_scratch *scratch) {
    const pl_conv *conv = &pass->conv;
    const pl_window_axis *axes = conv->axes;
    int64_t rows = pl_most_rows(conv);
    int64_t pixels = pl_max(PIECE_FLOATS / conv->filter.groups, LEAST_PIXELS);
    depthwise d = {pass, pl_ceil_div(axes[2].positions, pixels),
                   .rows = pl_scratch_shares(scratch, pass->threads, rows,
                                             STACKED_LINES * sizeof(pl_line_row))};
    if (!scratch->base) return;
    int threads = pl_threads_count(pass->threads);
    int64_t planes = conv->batch * axes[0].positions * d.pieces;
    int64_t most_lines = conv->weights ? STACKED_LINES : 1; /* A pool waits for memory instead. */
    pl_grid by_lines = {axes[1].positions, planes, pl_ceil_div(axes[1].positions, most_lines), 0.5};
    d.stacks = pl_cut_grid(&by_lines, threads).blocks;
    int64_t vectors = pl_max(conv->filter.groups / pass->kernels->lanes, 1);
    d.slices = pl_cut_grid(&(pl_grid){vectors, planes * d.stacks, 1, STACK_COST}, threads).blocks;
    int64_t items = planes * d.stacks * d.slices;
    double taps = (double)rows * (double)pl_min(axes[2].taps, axes[2].size);
    double cost = (double)(pl_position_count(conv) * vectors) * (taps + 4);
    pl_parallel(pass->threads, items, cost / (double)items, reduce_items, &d);
}
