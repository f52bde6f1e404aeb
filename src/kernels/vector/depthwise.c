/* Lines of depthwise convolutions and pools. A vector holds channels, and a few neighbouring pixels
 * are reduced together. */
#include "kernels/conv/pieces.h"
#include "kernels/vector/pairs.h"
#include "kernels/vector/window.h"

enum { PIXELS = 8, SLID_PIXELS = PL_REGISTERS > 16 ? 14 : PIXELS };

#define UNROLLED _Pragma("GCC unroll 32")

/* Outputs `position`, `position + spacing`, ..., `count` in all, of one line. */
typedef struct strip {
    int64_t position, spacing;
    int count;
    const pl_output_line *line;
} strip;

/* The inputs of a strip in each row. */
typedef struct strip_inputs {
    unsigned on_image;     /* A bit for each. */
    uintptr_t start, step; /* In bytes. */
} strip_inputs;

PL_INLINE bool rounds(const pl_line_stack *l) {
#ifdef PL_HAS_PAIRS
    return l->rounds;
#else
    return false;
#endif
}

/* Where a strip's first pixel has the vector at `channel`. */
PL_INLINE float *first_output(const pl_line_stack *l, strip s, int64_t channel) {
    return s.line->y + s.position * l->y_step + (channel >> rounds(l));
}

PL_INLINE void store_output(float *y, pl_vf v, int64_t lanes, bool is_rounded) {
#ifdef PL_HAS_PAIRS
    if (is_rounded) {
        v = round_in_order(v, v);
        memcpy(y, &v, sizeof v / 2);
        return;
    }
#endif
    pl_vf_store_up_to(y, v, lanes);
}

/* Short windows, where neighbours share inputs: each is loaded once, and added to every sum that it
 * is a part of. With a dilation, neighbours are that far apart. */
PL_INLINE void slide_row(const pl_line_row *row, strip_inputs inputs, const pl_vf *weights,
                         int taps, int stride, pl_vf sums[SLID_PIXELS]) {
    uintptr_t address = (uintptr_t)row->x + inputs.start;
    PL_OPAQUE(inputs.on_image);
    UNROLLED
        for (int i = 0; i < (SLID_PIXELS - 1) * stride + taps; i++, address += inputs.step) {
            PL_OPAQUE(address);
            if (__builtin_expect(!(inputs.on_image >> i & 1), 0)) continue;
            pl_vf x = pl_vf_load_once((const void *)address);
            UNROLLED
                for (int t = 0; t < taps; t++) {
                    int p = (i - t) / stride;
                    if (i >= t && (i - t) % stride == 0 && p < SLID_PIXELS)
                        sums[p] = pl_vf_fma(x, weights[t], sums[p]);
                }
        }
}

PL_INLINE void store_slid(const pl_line_stack *l, strip s, int64_t channel, const pl_vf *sums,
                          bool is_rounded) {
    float *y = first_output(l, s, channel);
    UNROLLED
        for (int p = 0; p < SLID_PIXELS; p++) {
            store_output(y, pl_vf_clamp(sums[p], l->low, l->high), PL_LANES, is_rounded);
            if (p + 1 == s.count) break;
            y += l->y_step * s.spacing;
            PL_OPAQUE(y);
        }
}

PL_INLINE void slide_vector(const pl_line_stack *restrict l, strip s, strip_inputs inputs,
                            int64_t channel, int taps, int stride) {
    pl_vf sums[SLID_PIXELS], bias = l->bias ? pl_vf_load(l->bias + channel) : (pl_vf){0};
    UNROLLED
        for (int p = 0; p < SLID_PIXELS; p++)
            sums[p] = bias;
    for (const pl_line_row *row = s.line->rows; row < s.line->rows + s.line->row_count; row++) {
        pl_vf weights[7];
        UNROLLED
            for (int t = 0; t < taps; t++)
                weights[t] = pl_vf_load(row->weights + t * l->weight_step + channel);
        slide_row(row, inputs, weights, taps, stride, sums);
    }
    if (rounds(l))
        store_slid(l, s, channel, sums, true);
    else
        store_slid(l, s, channel, sums, false);
}

/* Does the strip in each of the lines. */
PL_INLINE void slide(const pl_line_stack *restrict stack, strip s, int taps, int stride) {
    const pl_line_stack l = *stack;
    int64_t origin = s.position * stride - l.axis.pad_begin;
    pl_window_axis reached = {
        .taps = (s.count - 1) * stride + taps, .dilation = s.spacing, .pad_begin = -origin};
    pl_tap_range range = pl_taps_within(&reached, 0, 0, l.axis.size);
    strip_inputs inputs = {range.end > range.first ? (1u << range.end) - (1u << range.first) : 0,
                           .step = (uintptr_t)l.x_step * (uintptr_t)s.spacing * sizeof(float)};
    for (int64_t next = 0; next < l.channels; next += PL_LANES) {
        /* The last vector overlaps the one before it. */
        int64_t channel = pl_min(next, l.channels - PL_LANES);
        inputs.start = (uintptr_t)(origin * l.x_step + channel) * sizeof(float);
        for (s.line = l.lines; s.line < l.lines + l.line_count; s.line++)
            slide_vector(&l, s, inputs, channel, taps, stride);
    }
}

static bool can_slide(const pl_line_stack *l) {
    const pl_window_axis *a = &l->axis;
    return l->reduction == PL_WINDOW_WEIGHTED && l->channels >= PL_LANES &&
           (a->stride == 1 ? (a->taps >= 1 && a->taps <= 3) || a->taps == 5 || a->taps == 7
                           : a->stride == 2 && a->dilation == 1 && (a->taps == 3 || a->taps == 5));
}

static void slide_strip(const pl_line_stack *l, strip s) {
    bool dense = l->axis.stride == 1;
    switch (l->axis.taps) {
    /* The phases of a transposed convolution have windows this short. */
    case 1: slide(l, s, 1, 1); break;
    case 2: slide(l, s, 2, 1); break;
    case 3: dense ? slide(l, s, 3, 1) : slide(l, s, 3, 2); break;
    case 5: dense ? slide(l, s, 5, 1) : slide(l, s, 5, 2); break;
    default: slide(l, s, 7, 1); break;
    }
}

/* Any window */

/* Reduces the vector of channels at `channel`; `lanes` of them exist. */
PL_INLINE void reduce_vector(const pl_line_stack *l, strip s, pl_window_kind reduction,
                             pl_tap_range taps, int64_t channel, int64_t lanes,
                             const float *factors) {
    const pl_output_line *line = s.line;
    int64_t stride = l->axis.stride, x_step = stride * l->x_step;
    uint64_t size = (uint64_t)l->axis.size;
    pl_vf sums[PIXELS], first = pl_vf_splat(pl_window_identity(reduction));
    if (l->bias) first = pl_vf_load_up_to(l->bias + channel, lanes);
    UNROLLED
        for (int p = 0; p < PIXELS; p++)
            sums[p] = first;
    for (const pl_line_row *row = line->rows; row < line->rows + line->row_count; row++)
        for (int64_t t = taps.first; t < taps.end; t++) {
            int64_t at = taps.origin + t * l->axis.dilation, start = at * l->x_step + channel;
            pl_vf weight = {0};
            if (reduction == PL_WINDOW_WEIGHTED)
                weight = pl_vf_load_up_to(row->weights + t * l->weight_step + channel, lanes);
            bool inside = at >= 0 && (uint64_t)(at + (PIXELS - 1) * stride) < size;
            UNROLLED
                for (int p = 0; p < PIXELS; p++) {
                    if (inside || (uint64_t)(at + p * stride) < size)
                        sums[p] = pl_window_combine(
                            reduction, sums[p],
                            pl_vf_load_up_to(row->x + (start + p * x_step), lanes), weight);
                }
        }
    float *y = first_output(l, s, channel);
    UNROLLED
        for (int p = 0; p < PIXELS; p++) {
            if (p >= s.count) break;
            if (reduction == PL_WINDOW_WEIGHTED) sums[p] = pl_vf_clamp(sums[p], l->low, l->high);
            if (reduction == PL_WINDOW_MEAN) sums[p] *= factors[p];
            store_output(y + p * l->y_step, sums[p], lanes,
                         reduction == PL_WINDOW_WEIGHTED && rounds(l));
        }
}

PL_INLINE void reduce_channels(const pl_line_stack *l, strip s, pl_window_kind reduction,
                               const float *factors) {
    /* The taps that lie on the image for any of the pixels. */
    pl_tap_range taps =
        pl_taps_within(&l->axis, s.position, (1 - s.count) * l->axis.stride, l->axis.size);
    int64_t channel = 0;
    for (; channel + PL_LANES <= l->channels; channel += PL_LANES)
        reduce_vector(l, s, reduction, taps, channel, PL_LANES, factors);
    if (channel < l->channels)
        reduce_vector(l, s, reduction, taps, channel, (l->channels - channel) % PL_LANES, factors);
}

static void average_strip(const pl_line_stack *l, strip s) {
    const pl_window_axis *axis = &l->axis;
    bool padded = l->reduction == PL_WINDOW_PADDED_MEAN;
    float factors[PIXELS] = {0};
    for (int p = 0; p < s.count; p++) {
        pl_tap_range taps = pl_taps_within(axis, s.position + p, padded ? -axis->pad_begin : 0,
                                           axis->size + (padded ? axis->pad_end : 0));
        factors[p] = 1 / (float)(s.line->counted_rows * (double)(taps.end - taps.first));
    }
    reduce_channels(l, s, PL_WINDOW_MEAN, factors);
}

static void reduce_strip(const pl_line_stack *l, strip s) {
    for (s.line = l->lines; s.line < l->lines + l->line_count; s.line++)
        if (l->reduction == PL_WINDOW_WEIGHTED)
            reduce_channels(l, s, PL_WINDOW_WEIGHTED, NULL);
        else if (l->reduction == PL_WINDOW_MAX)
            reduce_channels(l, s, PL_WINDOW_MAX, NULL);
        else
            average_strip(l, s);
}

static void reduce_lines(const pl_line_stack *l) {
    bool slides = can_slide(l);
    int64_t spacing = slides ? l->axis.dilation : 1, most = slides ? SLID_PIXELS : PIXELS;
    /* A strip tries every tap that any of its pixels has on the image, which could be most of a
     * vast window. */
    if (l->axis.stride > l->axis.size) most = 1;
    for (int64_t first = l->first; first < pl_min(l->first + spacing, l->end); first++) {
        strip s = {first, spacing};
        for (int64_t left = pl_ceil_div(l->end - first, spacing); left > 0; left -= s.count) {
            /* The last two strips are evened out. */
            s.count = (int)(left <= most ? left : pl_min((left + 1) / 2, most));
            (slides ? slide_strip : reduce_strip)(l, s);
            s.position += s.count * spacing;
        }
    }
}

/* Gradients */

enum { MOST_SIDE = 7 };

#define FOR_EACH_SUM(i, j)                                                                         \
    UNROLLED                                                                                       \
        for (int i = 0; i < rows; i++)                                                             \
            UNROLLED                                                                               \
                for (int j = 0; j < taps; j++)

/* The address need not be valid. */
PL_INLINE void fetch(const float *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset * sizeof(float)), 0, 2);
}

/* Sums a block of the window, from `row` and `tap`, for one vector of channels. If the window has
 * fewer rows left than the block, the last is repeated and not stored. */
PL_INLINE void add_block(const pl_line_products *l, int64_t row, int rows, int64_t tap, int taps,
                         int64_t channel, int64_t lanes) {
    const pl_window_axis *a = &l->axis;
    int64_t x_step = l->x_step, y_step = l->y_step, dilation = a->dilation;
    int64_t at = tap * dilation - a->pad_begin;
    uint64_t size = (uint64_t)a->size;
    const float *x[MOST_SIDE], *y = l->y + channel;
    pl_vf sums[MOST_SIDE][MOST_SIDE];
    FOR_EACH_SUM(i, j) {
        x[i] = l->x + pl_min(row + i, l->rows - 1) * l->row_step + channel;
        sums[i][j] = (pl_vf){0};
    }
    for (int64_t position = 0; position < a->positions; position++, at += a->stride) {
        pl_vf term = pl_vf_load_up_to(y + position * y_step, lanes);
        /* The next line's inputs are fetched meanwhile, since these steps are too long for the
         * hardware to follow. */
        fetch(y, (position + a->positions) * y_step);
        for (int64_t i = 0; i < a->stride && i < 2; i++)
            for (int64_t j = 0; j < a->stride && j < 2; j++)
                fetch(x[rows - 1], (i + 1) * l->row_step + (at + j) * x_step);
        UNROLLED
            for (int j = 0; j < taps; j++) {
                int64_t under = at + j * dilation;
                if (__builtin_expect((uint64_t)under >= size, 0)) continue;
                UNROLLED
                    for (int i = 0; i < rows; i++)
                        sums[i][j] = pl_vf_fma(pl_vf_load_up_to(x[i] + under * x_step, lanes), term,
                                               sums[i][j]);
            }
    }
    FOR_EACH_SUM(i, j) {
        if (row + i >= l->rows) return;
        float *to = l->sums + ((row + i) * a->taps + tap + j) * y_step + channel;
        pl_vf_store_up_to(to, pl_vf_load_up_to(to, lanes) + sums[i][j], lanes);
    }
}

PL_INLINE void add_blocks(const pl_line_products *l, int rows, int64_t tap, int taps) {
    int64_t channel = 0;
    for (; channel + PL_LANES <= l->channels; channel += PL_LANES)
        for (int64_t row = 0; row < l->rows; row += rows)
            add_block(l, row, rows, tap, taps, channel, PL_LANES);
    for (int64_t row = 0; channel < l->channels && row < l->rows; row++)
        add_block(l, row, 1, tap, taps, channel, (l->channels - channel) % PL_LANES);
}

/* The blocks are as tall as the registers allow, up to a square. */
static void add_products(const pl_line_products *l) {
    const bool roomy = PL_REGISTERS > 16;
    for (int64_t tap = 0, left = l->axis.taps, taken; left > 0; tap += taken, left -= taken) {
        taken = left >= 7 ? 7 : left >= 5 ? 5 : left >= 3 ? 3 : 1;
        if (taken == 7)
            l->rows > 1 ? add_blocks(l, roomy ? 4 : 2, tap, 7) : add_blocks(l, 1, tap, 7);
        else if (taken == 5)
            l->rows > 1 ? add_blocks(l, roomy ? 5 : 2, tap, 5) : add_blocks(l, 1, tap, 5);
        else if (taken == 3)
            l->rows > 1 ? add_blocks(l, 3, tap, 3) : add_blocks(l, 1, tap, 3);
        else
            add_blocks(l, 1, tap, 1);
    }
}

#define FOR_EACH_TAP(box, at)                                                                      \
    for (int64_t i = 0; i < (box)->counts[0]; i++)                                                 \
        for (int64_t j = 0; j < (box)->counts[1]; j++)                                             \
            for (int64_t k = 0, at = i * (box)->steps[0] + j * (box)->steps[1];                    \
                 k < (box)->counts[2]; k++, at += (box)->steps[2])

static void add_at_greatest(const float *x, const pl_tap_box *taps, const float *terms,
                            int64_t channels, float *to) {
    for (int64_t c = 0; c < channels; c += PL_LANES) {
        int64_t lanes = channels - c;
        pl_vf greatest = pl_vf_splat(-PL_INFINITY), term = pl_vf_load_up_to(terms + c, lanes);
        FOR_EACH_TAP(taps, at) {
            greatest = pl_window_combine(PL_WINDOW_MAX, greatest,
                                         pl_vf_load_up_to(x + at + c, lanes), term);
        }
        FOR_EACH_TAP(taps, at) {
            pl_vf value = pl_vf_load_up_to(x + at + c, lanes), none = {0};
            pl_vi wins = (value == greatest) | (value != value);
            pl_vf_store_up_to(to + at + c,
                              pl_vf_load_up_to(to + at + c, lanes) + pl_vf_select(wins, term, none),
                              lanes);
            term = pl_vf_select(wins, none, term);
        }
    }
}

const struct pl_depthwise_kernels PL_FOR_ISA(pl_depthwise_kernels) = {
    .reduce_lines = reduce_lines,
    .add_products = add_products,
    .add_at_greatest = add_at_greatest,
};
