/* Depthwise convolutions of bytes.
 *
 * Four lines of the image at a time are interleaved, so that a lane has four taps of one channel
 * and one dot product sums them. That is done once for each pixel under a segment of the result. */
#include "kernels/vector/int8_product.h"

enum {
    TILE = PL_REGISTERS / 8,              /* The positions that are summed at a time. */
    SLOTS = PL_DEPTHWISE_ROWS / 4 * TILE, /* For interleaved pixels. */
    LONGEST_SEGMENT = 28,                 /* A longer one would leave the first cache. */
    /* The panels take turns on a strip of the result, of at most so many lines and about so many
     * positions. A longer one spreads the cost of starting a panel. */
    STRIP_LINES = 16,
    STRIP_POSITIONS = 224,
    LISTED_LINES = 2 * PL_DEPTHWISE_ROWS,
};

typedef struct sweep {
    const pl_gemm *gemm;
    bool by_dots;
    pl_window_axis axis;   /* The last. */
    int64_t lines, groups; /* In a window, and those taken four at a time. */
    /* Tap t of position i is in slot i * position_step + t * tap_step, of `span` for each group. A
     * dense segment has a slot for each pixel, and any other has one for each tap. */
    bool is_dense;
    int64_t segment, position_step, tap_step, span;
    pl_int8_panel panel;
    const char *weights;
    panel_row slots[SLOTS];
} sweep;

static void plan_slots(sweep *s) {
    const pl_window_axis *x = &s->axis;
    int64_t room = SLOTS / s->groups, reach = (x->taps - 1) * x->dilation + 1;
    int64_t dense = reach > room ? 0 : (room - reach) / x->stride + 1;
    dense = pl_min(dense, LONGEST_SEGMENT) / TILE * TILE;
    int64_t sparse = pl_min(room / x->taps, LONGEST_SEGMENT) / TILE * TILE;
    s->is_dense = dense >= sparse;
    s->segment = pl_max(dense, sparse);
    s->position_step = s->is_dense ? x->stride : 1;
    s->tap_step = s->is_dense ? x->dilation : sparse;
    s->span = (s->segment - 1) * s->position_step + (x->taps - 1) * s->tap_step + 1;
}

/* Fills `count` slots from the pixels of four lines that are `step` apart, from number `x` on. */
static void interleave_pixels(const sweep *s, const uint8_t *const lines[4], int64_t x,
                              int64_t step, int64_t count, panel_row *to) {
    const pl_patches *p = s->gemm->patches;
    const uint32_t flip = flip_of(s->gemm->dtype) ^ (s->by_dots ? DOTS_OFFSET * 0x01010101u : 0);
    const words padding = (words){0} + (*p->padding * 0x01010101u ^ flip);
    const int64_t size = s->axis.size, channels = s->panel.count;
    const int64_t pixel = p->strides[p->window->rank], column = s->panel.column;
    const uint8_t *from[4];
    PL_UNROLLED for (int i = 0; i < 4; i++) from[i] = lines[i] ? lines[i] + column : NULL;
    for (; count > 0; count--, x += step, to++) {
        words rows[4] = {padding, padding, padding, padding};
        if (x >= 0 && x < size) PL_UNROLLED for (int i = 0; i < 4; i++) {
                if (from[i]) rows[i] = to_blocks(load_codes(from[i] + x * pixel, channels)) ^ flip;
            }
        interleave_rows(rows, *to);
    }
}

/* The window's lines are listed, with NULL for those outside the image. */
static void fill_slots(sweep *s, const uint8_t *const *listed, int64_t position, int64_t count) {
    const pl_window_axis *x = &s->axis;
    const int64_t first = position * x->stride - x->pad_begin;
    for (int64_t group = 0; group < s->groups; group++) {
        const uint8_t *lines[4] = {NULL};
        for (int64_t i = 4 * group; i < pl_min(4 * group + 4, s->lines); i++)
            lines[i % 4] = listed[i];
        panel_row *to = s->slots + group * s->span;
        if (s->is_dense)
            interleave_pixels(s, lines, first, 1, s->span - (s->segment - count) * x->stride, to);
        for (int64_t tap = 0; !s->is_dense && tap < x->taps; tap++)
            interleave_pixels(s, lines, first + tap * x->dilation, x->stride, count,
                              to + tap * s->tap_step);
    }
}

/* Sums `count` positions, by weights whose steps lie `step` apart. */
PL_INLINE void sum_by(bool by_dots, const sweep *s, const char *weights, int64_t step,
                      const panel_row starts, int64_t count, panel_row *out_sums) {
    const int64_t apart = s->position_step, taps = s->axis.taps, tap_step = s->tap_step;
    for (int64_t first = 0; first < count; first += TILE) {
        panel_row sums[TILE];
        PL_UNROLLED for (int i = 0; i < TILE; i++) FOR_EACH_QUARTER(j) sums[i][j] = starts[j];
        const char *b = weights;
        for (int64_t group = 0; group < s->groups; group++) {
            for (int64_t tap = 0; tap < taps; tap++, b += step) {
                const panel_row *a = s->slots + group * s->span + first * apart + tap * tap_step;
                FOR_EACH_QUARTER(j) {
                    words four = (words)pl_vf_load(b + j * sizeof four);
                    PL_UNROLLED for (int i = 0; i < TILE; i++) {
                        sums[i][j] = add_products(by_dots, sums[i][j], a[i * apart][j], four);
                    }
                }
            }
        }
        PL_UNROLLED for (int i = 0; i < TILE; i++) {
            FOR_EACH_QUARTER(j) out_sums[first + i][j] = sums[i][j];
        }
    }
}

static void sum_segment(const sweep *s, const char *weights, int64_t step, const panel_row starts,
                        int64_t count, panel_row *out_sums) {
#ifdef PL_DOTS
    if (s->by_dots) {
        sum_by(true, s, weights, step, starts, count, out_sums);
        return;
    }
#endif
    sum_by(false, s, weights, step, starts, count, out_sums);
}

static void take_off_zeros(const sweep *s, int64_t count, panel_row *sums) {
    panel_row ones, starts, windows[LONGEST_SEGMENT];
    FOR_EACH_QUARTER(j) {
        ones[j] = (words){0} + 0x01010101;
        starts[j] = (words){0} + (uint32_t)(s->by_dots ? DOTS_OFFSET * s->gemm->k : 0);
    }
    sum_segment(s, (const char *)ones, 0, starts, count, windows);
    for (int64_t i = 0; i < count; i++)
        FOR_EACH_QUARTER(j) sums[i][j] -= s->panel.zeros[j] * windows[i][j];
}

#if defined(PL_DOTS) && PL_REGISTERS == 32
/* The commonest windows, 3 taps wide and at most 3 high, need no slots. Each pixel is interleaved
 * in registers, and is at once added to the sums of the windows that have it. Nothing is put in
 * order on the way, so the panel's terms are put in the order of blocks instead. */

static bool can_stream(const sweep *s) {
    return s->by_dots && s->panel.rounds_early && s->gemm->dtype == PLAIT_UINT8 && s->lines <= 3 &&
           s->axis.taps == 3 && s->axis.dilation == 1 && s->axis.stride <= 2;
}

typedef struct stream_terms {
    panel_row weights[3], starts, scales, shifts;
} stream_terms;

static void copy_to_blocks(panel_row to, const void *from) {
    panel_row in;
    memcpy(in, from, sizeof in);
#if defined(__AVX512F__)
    PL_UNROLLED for (int round = 0; round < 2;
                     round++) { /* Each takes the even blocks, and then the odd. */
        panel_row out;
        PL_UNROLLED for (int i = 0; i < 2; i++) {
            out[i] = (words)_mm512_shuffle_i32x4((native)in[2 * i], (native)in[2 * i + 1], 0x88);
            out[i + 2] =
                (words)_mm512_shuffle_i32x4((native)in[2 * i], (native)in[2 * i + 1], 0xDD);
        }
        FOR_EACH_QUARTER(j) in[j] = out[j];
    }
#endif
    FOR_EACH_QUARTER(j) to[j] = in[j];
}

typedef struct stream {
    const uint8_t *lines[3];
    int64_t steps[3]; /* From pixel to pixel; 0 for the padding. */
    int64_t size, channels;
    words padding;
    const stream_terms *terms;
    int32_t zero;
    uint32_t flip;
} stream;

PL_INLINE void stream_pixel(const stream *s, int64_t x, panel_row out) {
    words rows[4] = {s->padding, s->padding, s->padding};
    if (__builtin_expect((uint64_t)x < (uint64_t)s->size, true))
        PL_UNROLLED for (int i = 0; i < 3; i++) {
            rows[i] = load_codes(s->lines[i] + x * s->steps[i], s->channels);
        }
    PL_UNROLLED for (int i = 0; i < 3; i++) rows[i] ^= DOTS_OFFSET * 0x01010101u;
    rows[3] = rows[2]; /* Its weights are 0. */
    interleave_rows(rows, out);
    FOR_EACH_QUARTER(j) out[j] = settled(out[j]);
}

PL_INLINE void add_tap(const stream *s, int tap, const panel_row pixel, const panel_row sums,
                       panel_row out) {
    FOR_EACH_QUARTER(j) out[j] = settled(add_dots(sums[j], pixel[j], s->terms->weights[tap][j]));
}

PL_INLINE void store_window(const stream *s, uint8_t *to, const pl_vf reals[QUARTERS]) {
    store_codes(to, round_numbers(reals, s->zero, true) ^ s->flip, s->channels);
}

/* Rounds `count` windows, of which the first starts at `x`, into rows that lie `step` apart. A
 * window's last pixel is fetched a turn early, and it is stored a turn late, since the CPU cannot
 * look far enough ahead to overlap such long chains. */
PL_INLINE void stream_windows(const stream *s, int stride, int64_t x, int64_t count, uint8_t *to,
                              int64_t step) {
    const stream_terms *terms = s->terms;
    panel_row pixel, between, sums, next, whole;
    pl_vf reals[QUARTERS] = {0};
    stream_pixel(s, x, pixel);
    add_tap(s, 0, pixel, terms->starts, sums);
    stream_pixel(s, x + 1, pixel);
    add_tap(s, 1, pixel, sums, sums);
    add_tap(s, 0, pixel, terms->starts, next);
    stream_pixel(s, x += 2, pixel);
    for (int64_t i = 0; i < count; i++) {
        if (stride == 2) stream_pixel(s, ++x, between);
        add_tap(s, 2, pixel, sums, whole);
        if (stride == 1) add_tap(s, 1, pixel, next, sums);
        add_tap(s, 0, pixel, terms->starts, next);
        if (i > 0) store_window(s, to + (i - 1) * step, reals);
        stream_pixel(s, ++x, pixel);
        if (stride == 2) add_tap(s, 1, between, next, sums);
        FOR_EACH_QUARTER(j) {
            reals[j] = pl_vf_fma(__builtin_convertvector((pl_vi)whole[j], pl_vf),
                                 (pl_vf)terms->scales[j], (pl_vf)terms->shifts[j]);
        }
    }
    store_window(s, to + (count - 1) * step, reals);
}

static void stream_panel(const sweep *w, const uint8_t *const *listed, int64_t row,
                         int64_t row_end) {
    const pl_gemm *g = w->gemm;
    const pl_int8_panel *p = &w->panel;
    stream_terms terms;
    for (int tap = 0; tap < 3; tap++)
        copy_to_blocks(terms.weights[tap], w->weights + tap * sizeof(panel_row));
    copy_to_blocks(terms.starts, p->starts);
    copy_to_blocks(terms.scales, p->scales);
    copy_to_blocks(terms.shifts, p->shifts);
    stream s = {.size = w->axis.size,
                p->count,
                (words){0} + *g->patches->padding * 0x01010101u,
                &terms,
                p->zero,
                p->flip};
    words rounded[STRIP_POSITIONS];
    uint8_t *to = (uint8_t *)g->c + row * g->c_stride + p->column;
    const int64_t step = p->ends_rounded ? g->c_stride : CODE_LANES, width = w->axis.positions;
    if (!p->ends_rounded) to = (uint8_t *)rounded;
    for (int64_t left = row_end - row, position = row % width; left > 0;
         position = 0, listed += w->lines) {
        PL_UNROLLED for (int i = 0; i < 3; i++) {
            const uint8_t *line = i < w->lines ? listed[i] : NULL;
            s.lines[i] = (line ? line : g->patches->padding) + p->column;
            s.steps[i] = line ? g->patches->strides[g->patches->window->rank] : 0;
        }
        int64_t x = position * w->axis.stride - w->axis.pad_begin;
        int64_t count = pl_min(width - position, left);
        if (w->axis.stride == 1)
            stream_windows(&s, 1, x, count, to, step);
        else
            stream_windows(&s, 2, x, count, to, step);
        to += count * step;
        left -= count;
    }
    if (!p->ends_rounded) pl_int8_finish_rounded(p, rounded, row, row_end - row);
}
#endif

/* Computes rows [row, row_end) of one panel. The lines under each of their lines are listed in
 * turn. */
static void convolve_panel(sweep *s, const uint8_t *const *listed, int64_t row, int64_t row_end,
                           int64_t column) {
    pl_int8_begin_panel(s->gemm, column, s->by_dots ? DOTS_OFFSET : 0, &s->panel);
    s->weights = pl_packed_at(s->gemm->weights, 0, column);
#if defined(PL_DOTS) && PL_REGISTERS == 32
    if (can_stream(s)) {
        stream_panel(s, listed, row, row_end);
        return;
    }
#endif
    const int64_t width = s->axis.positions;
    for (int64_t at = row, position = row % width, length; at < row_end; at += length) {
        panel_row sums[LONGEST_SEGMENT];
        length = pl_min(pl_min(s->segment, width - position), row_end - at);
        fill_slots(s, listed, position, pl_round_up(length, TILE));
        sum_segment(s, s->weights, sizeof(panel_row), s->panel.starts, length, sums);
        if (s->panel.has_zeros) take_off_zeros(s, length, sums);
        pl_int8_finish_rows(&s->panel, sums, at, length);
        position += length;
        if (position == width) position = 0, listed += s->lines;
    }
    pl_int8_end_panel(&s->panel, row, row_end - row);
}

static void convolve(bool by_dots, const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end) {
    /* With one tap and one position along the last axis, the patches are lines. */
    pl_window window = *g->patches->window;
    pl_patches lines = {&window, g->patches->image, g->patches->strides};
    sweep s;
    s.gemm = g;
    s.by_dots = by_dots;
    s.axis = window.axes[window.rank - 1];
    window.axes[window.rank - 1] = (pl_window_axis){1, 1, 1, 1, 1};
    s.lines = pl_patch_taps(&lines);
    s.groups = pl_ceil_div(s.lines, 4);
    plan_slots(&s);
    const int64_t width = s.axis.positions;
    const int64_t most =
        pl_clamp(STRIP_POSITIONS / width, 1, pl_min(STRIP_LINES, LISTED_LINES / s.lines));
    for (int64_t end; row < row_end; row = end) {
        const uint8_t *listed[LISTED_LINES];
        int64_t line = row / width, count = pl_min(most, (row_end - 1) / width + 1 - line);
        end = pl_min(pl_min((line + count) * width, row_end), row + STRIP_POSITIONS);
        pl_list_patches(&lines, line, count, listed, s.lines);
        for (int64_t at = column; at < column_end; at += CODE_LANES)
            convolve_panel(&s, listed, row, end, at);
    }
}

#ifdef PL_DOTS
static void convolve_by_dots(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                             int64_t column_end) {
    convolve(true, g, row, row_end, column, column_end);
}
#endif

static void convolve_by_pairs(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                              int64_t column_end) {
    convolve(false, g, row, row_end, column, column_end);
}

#define DEPTHWISE_PANELS                                                                           \
    .tile_height = TILE, .panel_width = CODE_LANES, .depth_step = 4,                               \
    .least_rows = LONGEST_SEGMENT, .pack_b = pl_int8_pack_weights,                                 \
    .trailer_size = pl_int8_trailer_size

const pl_gemm_kernel pl_int8_depthwise_kernels[] = {
#ifdef PL_DOTS
    {"depthwise int8 by dot products", PLAIT_UINT8, PLAIT_INT8, PL_DOTS, DEPTHWISE_PANELS,
     .speed = 3 * PL_LANES, .multiply = convolve_by_dots},
#endif
    {"depthwise int8 by pairs", PLAIT_UINT8, PLAIT_INT8, 0, DEPTHWISE_PANELS, .speed = 2 * PL_LANES,
     .multiply = convolve_by_pairs},
};
