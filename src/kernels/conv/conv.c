/* Chooses how to compute a convolution, and packs its weights. One packed form serves every method,
 * so the choice can wait until the image's size is known, and weights are held once. */
#include "kernels/channels.h"
#include "kernels/conv/methods.h"
#include "kernels/conv/rounded.h"

#include <string.h>

/* Scratch memory */

void *pl_scratch_take(pl_scratch *scratch, int64_t count, size_t size) {
    void *start = scratch->base ? scratch->base + scratch->used : NULL;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4 ||
        scratch->used > SIZE_MAX / 4)
        scratch->used = SIZE_MAX;
    else
        scratch->used += (size_t)pl_round_up((int64_t)bytes, PL_CACHE_LINE);
    return start;
}

float *pl_scratch_zeros(pl_scratch *scratch, int64_t count) {
    float *zeros = pl_scratch_take(scratch, count, sizeof(float));
    return zeros ? memset(zeros, 0, (size_t)count * sizeof(float)) : NULL;
}

pl_shares pl_scratch_shares(pl_scratch *scratch, pl_threads *threads, int64_t count, size_t size) {
    pl_scratch one = {0};
    pl_scratch_take(&one, count, size);
    pl_shares shares = {pl_scratch_take(scratch, pl_threads_count(threads), one.used), one.used,
                        pl_threads_count(threads) > 1 && one.used <= PL_OWN_MEMORY - scratch->owned,
                        scratch->owned};
    if (shares.may_be_own) scratch->owned += one.used;
    return shares;
}

/* Packing */

static bool is_narrow(const pl_kernels *kernels, const pl_filter *filter) {
    return filter->out_channels * 4 <= kernels->lanes && filter->in_channels * 2 >= kernels->lanes;
}

pl_panels pl_panels_of(const pl_kernels *kernels, const pl_filter *filter) {
    int64_t levels = filter->taps * filter->in_channels, outputs = filter->out_channels;
    if (is_narrow(kernels, filter))
        return (pl_panels){outputs, 1, levels, levels * outputs, PL_TILE_ROWS};
    int64_t vectors = pl_ceil_div(outputs, kernels->lanes);
    int64_t count = pl_ceil_div(vectors, kernels->conv->panel_vectors);
    int64_t each = pl_ceil_div(vectors, count);
    return (pl_panels){count, each * kernels->lanes, levels, levels * vectors * kernels->lanes,
                       kernels->conv->tile_heights[each]};
}

pl_weight_panel pl_panel_at(const pl_kernels *kernels, const pl_filter *filter,
                            const pl_panels *panels, int64_t index) {
    int64_t group = index / panels->count, column = index % panels->count * panels->width;
    int64_t width = pl_min(panels->width, filter->out_channels - column);
    return (pl_weight_panel){group, group * filter->out_channels + column, width,
                             panels->width == 1 ? 1 : pl_round_up(width, kernels->lanes),
                             group * panels->group_size + column * panels->levels};
}

/* Groups that fill only part of a vector are joined into larger ones, with zero weights between
 * them. That takes no more multiplications, and makes long enough runs for Winograd's method. */
static pl_filter joined(const pl_kernels *kernels, const pl_filter *f) {
    if (pl_filter_is_depthwise(f) || is_narrow(kernels, f)) return *f;
    int64_t count = pl_max(kernels->lanes / f->out_channels, 1);
    while (f->groups % count != 0)
        count--;
    return (pl_filter){f->groups / count, f->in_channels * count, f->out_channels * count, f->taps};
}

int64_t pl_conv_packed_count(const pl_kernels *kernels, const pl_filter *filter) {
    pl_filter packed = joined(kernels, filter);
    return packed.groups * (pl_filter_is_depthwise(filter)
                                ? filter->taps
                                : pl_panels_of(kernels, &packed).group_size);
}

typedef struct packing {
    const pl_kernels *kernels;
    const pl_filter *filter;
    pl_filter joined;
    bool transposed;
    const char *weights;
    const float *scale;
    float *packed;
} packing;

/* The weights of `width` output channels of one group, from number `channel` of all. */
static pl_panel_source source_of(const packing *p, int64_t channel, int64_t width) {
    const pl_filter *f = p->filter;
    int64_t levels = f->taps * f->in_channels, column = channel % f->out_channels;
    int64_t channel_step = p->transposed ? f->taps : levels;
    return (pl_panel_source){
        .data = p->weights + ((channel - column) * levels + column * channel_step) * sizeof(float),
        .width = width,
        .channel_step = channel_step,
        .runs = p->transposed ? f->in_channels : 1,
        .run_step = f->out_channels * f->taps,
        .run_length = channel_step,
        .taps = f->taps,
        .reversed = p->transposed,
        .scale = p->scale ? p->scale + channel : NULL};
}

/* Packs the weights of one output channel into rows that are `row_size` apart. */
static void pack_channel(const packing *p, int64_t channel, float *to, int64_t row_size) {
    pl_panel_source s = source_of(p, channel, 1);
    for (int64_t run = 0; run < s.runs; run++)
        for (int64_t at = 0; at < s.run_length; at += s.taps, to += row_size)
            for (int64_t tap = 0; tap < s.taps; tap++) {
                float weight;
                memcpy(&weight, s.data + (run * s.run_step + at + tap) * sizeof weight,
                       sizeof weight);
                int64_t level = (s.reversed ? s.taps - 1 - tap : tap) * p->joined.in_channels;
                to[level * row_size] = s.scale ? weight * *s.scale : weight;
            }
}

static void pack_panels(void *user, int64_t begin, int64_t end, int worker) {
    const packing *p = user;
    pl_panels panels = pl_panels_of(p->kernels, &p->joined);
    for (int64_t i = begin; i < end; i++) {
        pl_weight_panel panel = pl_panel_at(p->kernels, &p->joined, &panels, i);
        float *to = p->packed + panel.start;
        if (panels.width > 1 && p->joined.groups == p->filter->groups) {
            pl_panel_source source = source_of(p, panel.channel, panel.width);
            p->kernels->conv->pack_panel(&source, to);
            continue;
        }
        memset(to, 0, (size_t)(panels.levels * panel.row_size) * sizeof(float));
        for (int64_t channel = panel.channel; channel < panel.channel + panel.width; channel++) {
            int64_t member = channel % p->joined.out_channels / p->filter->out_channels;
            pack_channel(p, channel, to++ + member * p->filter->in_channels * panel.row_size,
                         panel.row_size);
        }
    }
}

void pl_conv_pack(const pl_kernels *kernels, pl_threads *threads, const pl_filter *filter,
                  bool transposed, const void *weights, const float *scale, float *packed) {
    packing p = {kernels, filter, joined(kernels, filter), transposed, weights, scale, packed};
    if (pl_filter_is_depthwise(filter)) { /* As [tap, channel]. */
        for (int64_t channel = 0; channel < filter->groups; channel++)
            pack_channel(&p, channel, packed + channel, filter->groups);
        return;
    }
    pl_panels panels = pl_panels_of(kernels, &p.joined);
    pl_parallel(threads, p.joined.groups * panels.count, (double)(panels.levels * panels.width),
                pack_panels, &p);
}

/* Passes */

void pl_finish_pixels(const pl_pass *pass, int64_t offset, int64_t count, int64_t step,
                      int64_t width) {
    const pl_conv *conv = &pass->conv;
    if (step == width) {
        width *= count;
        count = 1;
    }
    pl_epilogue e = conv->epilogue;
    e.factor.stride = e.skip.stride = e.clamp_mask.stride = step;
    pass->kernels->epilogue->apply(
        &e, pl_epilogue_rest(&e),
        &(pl_result_tile){conv->y + offset, step, 0, offset, count, width});
}

void pl_move_output(pl_conv *conv, int64_t offset) {
    conv->y += offset;
    pl_epilogue_advance(&conv->epilogue, 0, offset);
}

pl_pass pl_whole_pass(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv) {
    const pl_window_axis *axes = conv->axes;
    /* A pool's window may be vast, but has no weights to count. */
    int64_t line = conv->weights ? axes[2].taps : 0;
    return (pl_pass){*conv, 0, {axes[1].taps * line, line, 1}, kernels, threads};
}

static bool is_evenly_spaced(const pl_conv *conv, const pl_pixels *pixels) {
    int64_t step = pixels->axes[2];
    for (int i = PL_IMAGE_AXES - 1; i >= 0; i--) {
        if (conv->axes[i].positions > 1 && pixels->axes[i] != step) return false;
        step *= conv->axes[i].positions;
    }
    return conv->batch == 1 || pixels->sample == step;
}

bool pl_is_matrix_product(const pl_conv *conv) {
    for (const pl_window_axis *a = conv->axes; a < conv->axes + PL_IMAGE_AXES; a++)
        if (a->taps != 1 || a->stride != 1 || a->pad_begin != 0 || a->positions > a->size)
            return false;
    return is_evenly_spaced(conv, &conv->x_pixels) && is_evenly_spaced(conv, &conv->y_pixels);
}

static pl_pixels turned(pl_pixels p) {
    return (pl_pixels){p.sample, {0, p.axes[0], p.axes[1]}};
}

void pl_turn_axes(pl_conv *conv) {
    memmove(conv->axes + 1, conv->axes, 2 * sizeof *conv->axes);
    conv->axes[0] = (pl_window_axis){1, 1, 1, 1, 1};
    conv->x_pixels = turned(conv->x_pixels);
    conv->y_pixels = turned(conv->y_pixels);
}

/* Whether the last axis has one pixel, which one tap takes to one position. */
static bool has_trivial_lines(const pl_conv *conv) {
    const pl_window_axis *a = &conv->axes[2];
    return a->size == 1 && a->positions == 1 && a->taps == 1 && a->pad_begin == 0;
}

int pl_lengthen_lines(pl_conv *conv) {
    const pl_window_axis *a = conv->axes;
    int turns = 0;
    for (; has_trivial_lines(conv) && (a[0].size > 1 || a[1].size > 1); turns++)
        pl_turn_axes(conv);
    return turns;
}

void pl_take_turn(void (*method)(const pl_pass *pass, pl_scratch *scratch), const pl_pass *pass,
                  pl_scratch *scratch) {
    pl_scratch own = {scratch->base, 0};
    method(pass, &own);
    if (own.used > scratch->used) scratch->used = own.used;
}

static void run_pass(const pl_pass *pass, pl_scratch *scratch) {
    if (pl_convolve_thin(pass, scratch)) return;
    if (pl_filter_is_depthwise(&pass->conv.filter))
        pl_convolve_depthwise(pass, scratch);
    else if (pass->conv.direct || !pl_convolve_by_winograd(pass, scratch))
        pl_convolve_in_stretches(pass, scratch);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

/* Narrows axis `i` of a transposed convolution to the outputs phase, phase + stride, ... Those are
 * reached by evenly spaced taps, from evenly spaced inputs: an ordinary convolution. */
static void select_phase(pl_pass *pass, int i, int64_t phase) {
    pl_conv *conv = &pass->conv;
    pl_window_axis whole = conv->axes[i];
    int64_t common = greatest_common_divisor(whole.stride, whole.dilation);
    int64_t spacing = whole.stride / common;
    /* The taps were packed in reverse; `lead` is how far the first lies before the output. */
    int64_t lead = (whole.taps - 1) * whole.dilation - whole.pad_begin - phase, first = 0;
    for (; first < whole.taps && lead % whole.stride != 0; first++)
        lead -= whole.dilation;
    conv->axes[i] = (pl_window_axis){.size = whole.positions,
                                     .positions = pl_ceil_div(whole.size - phase, whole.stride),
                                     .taps = pl_ceil_div(whole.taps - first, spacing),
                                     .stride = 1,
                                     .dilation = whole.dilation / common,
                                     .pad_begin = lead / whole.stride};
    pass->first_tap += first * pass->tap_steps[i];
    pass->tap_steps[i] *= spacing;
    pl_move_output(conv, phase * conv->y_pixels.axes[i]);
    conv->y_pixels.axes[i] *= whole.stride;
}

/* Runs each phase of axes `i` and on. */
static void run_phases(const pl_pass *whole, int i, pl_scratch *scratch) {
    if (i == PL_IMAGE_AXES) {
        pl_take_turn(run_pass, whole, scratch);
        return;
    }
    const pl_window_axis *axis = &whole->conv.axes[i];
    for (int64_t phase = 0; phase < pl_min(axis->stride, axis->size); phase++) {
        pl_pass pass = *whole;
        select_phase(&pass, i, phase);
        run_phases(&pass, i + 1, scratch);
    }
}

static void finish_floats(void *user, int64_t begin, int64_t end, int worker) {
    pl_finish_pixels(user, begin, 1, 0, end - begin);
}

/* Whether a method would meet the results a few floats at a time, too few to finish with vectors.
 */
static bool is_best_finished_whole(const pl_kernels *kernels, const pl_conv *conv) {
    const pl_filter *f = &conv->filter;
    return pl_epilogue_has_rest(&conv->epilogue) && !pl_filter_is_depthwise(f) &&
           f->out_channels < kernels->lanes;
}

static size_t convolve(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                       void *memory) {
    pl_scratch scratch = {memory, 0};
    pl_pass pass = pl_whole_pass(kernels, threads, conv);
    pass.conv.filter = joined(kernels, &conv->filter);
    bool finishes = is_best_finished_whole(kernels, &pass.conv);
    if (finishes) {
        const pl_epilogue *e = &conv->epilogue;
        pass.conv.epilogue = (pl_epilogue){e->bias, e->residual};
        if (pl_epilogue_clamp(e)) pass.conv.epilogue.activation = e->activation;
    }
    if (conv->transposed)
        run_phases(&pass, 0, &scratch);
    else
        run_pass(&pass, &scratch);
    if (finishes && memory) {
        const pl_window_axis *a = conv->axes;
        int64_t pixels = conv->transposed ? conv->batch * a[0].size * a[1].size * a[2].size
                                          : pl_position_count(conv);
        pass.conv = *conv;
        pl_parallel(threads, pixels * conv->filter.groups * conv->filter.out_channels, 1,
                    finish_floats, &pass);
    }
    return scratch.used;
}

/* Scales the rows of the weights by the factors for their input channels. */
static void excite(const pl_kernels *kernels, const pl_conv *conv, const float *factors,
                   float *to) {
    const pl_filter *f = &conv->filter;
    pl_panels panels = pl_panels_of(kernels, f);
    for (int64_t i = 0; i < panels.count; i++) {
        pl_weight_panel panel = pl_panel_at(kernels, f, &panels, i);
        for (int64_t tap = 0; tap < f->taps; tap++) {
            int64_t start = panel.start + tap * f->in_channels * panel.row_size;
            kernels->channels->scale_each(to + start, conv->weights + start, f->in_channels,
                                          panel.row_size, factors);
        }
    }
}

/* With an excitation, each sample has weights of its own. */
static size_t convolve_samples(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                               char *memory) {
    if (conv->rounds) return pl_convolve_rounded(kernels, threads, conv, memory);
    if (!conv->excitation) return convolve(kernels, threads, conv, memory);
    pl_scratch scratch = {memory, 0};
    float *weights =
        pl_scratch_take(&scratch, pl_conv_packed_count(kernels, &conv->filter), sizeof(float));
    pl_conv one = *conv;
    one.batch = 1;
    if (!memory) pl_scratch_take(&scratch, 1, convolve(kernels, threads, &one, NULL));
    for (int64_t sample = 0; memory && sample < conv->batch; sample++) {
        excite(kernels, conv, conv->excitation + sample * conv->filter.in_channels, weights);
        one.weights = weights;
        one.x = conv->x + sample * conv->x_pixels.sample;
        convolve(kernels, threads, &one, memory + scratch.used);
        pl_move_output(&one, conv->y_pixels.sample);
    }
    return scratch.used;
}

size_t pl_conv_scratch(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv) {
    return convolve_samples(kernels, threads, conv, NULL);
}

void pl_conv_run(const pl_kernels *kernels, pl_threads *threads, const pl_conv *conv,
                 void *scratch) {
    convolve_samples(kernels, threads, conv, scratch);
}
