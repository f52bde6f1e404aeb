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

/* The window's lines are listed `step` apart, with NULL for those outside the image. */
static void fill_slots(sweep *s, const uint8_t *const *listed, int64_t step, int64_t position,
                       int64_t count) {
    const pl_window_axis *x = &s->axis;
    const int64_t first = position * x->stride - x->pad_begin;
    for (int64_t group = 0; group < s->groups; group++) {
        const uint8_t *lines[4] = {NULL};
        for (int64_t i = 4 * group; i < pl_min(4 * group + 4, s->lines); i++)
            lines[i % 4] = listed[i * step];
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

/* Computes rows [row, row_end) of one panel. They lie on `count` lines, which are listed. */
static void convolve_panel(sweep *s, const uint8_t *const *listed, int64_t count, int64_t row,
                           int64_t row_end, int64_t column) {
    pl_int8_begin_panel(s->gemm, column, s->by_dots ? DOTS_OFFSET : 0, &s->panel);
    const char *weights = pl_packed_at(s->gemm->weights, 0, column);
    const int64_t width = s->axis.positions;
    for (int64_t at = row, position = row % width, length; at < row_end; at += length) {
        panel_row sums[LONGEST_SEGMENT];
        length = pl_min(pl_min(s->segment, width - position), row_end - at);
        fill_slots(s, listed, count, position, pl_round_up(length, TILE));
        sum_segment(s, weights, sizeof(panel_row), s->panel.starts, length, sums);
        if (s->panel.has_zeros) take_off_zeros(s, length, sums);
        pl_int8_finish_rows(&s->panel, sums, at, length);
        position += length;
        if (position == width) position = 0, listed++;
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
        pl_list_patches(&lines, line, count, listed);
        for (int64_t at = column; at < column_end; at += CODE_LANES)
            convolve_panel(&s, listed, count, row, end, at);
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
