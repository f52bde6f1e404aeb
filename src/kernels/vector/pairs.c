/* Rounding the operands of a product to bfloat16, as they are packed. */
#include "kernels/vector/pairs.h"

#include "kernels/conv/methods.h"

#ifdef PL_HAS_PAIRS

enum { HALVES = 2 * PL_LANES }; /* The bfloat16 in a vector. */

/* Runs of elements. Each function may also put a 0 after an odd count. */

PL_INLINE void round_run(uint16_t *to, const char *from, int64_t count) {
    for (; count >= HALVES; count -= HALVES, to += HALVES, from += 2 * sizeof(pl_vf))
        pl_vf_store(to, round_in_order(pl_vf_load(from), pl_vf_load(from + sizeof(pl_vf))));
    if (count == 0) return;
    pl_vf second = {0};
    if (count > PL_LANES) second = pl_vf_load_part(from + sizeof(pl_vf), (int)count - PL_LANES);
    pl_vf_store_part(to, round_in_order(pl_vf_load_up_to(from, count), second),
                     (int)(count + 1) / 2);
}

PL_INLINE void clear_run(uint16_t *to, int64_t count) {
    if (count > 0) memset(to, 0, (size_t)count * sizeof *to);
}

static void round_strided(uint16_t *to, pl_matrix row, int64_t count) {
    for (int64_t first = 0; first < count; first += HALVES) {
        float gathered[HALVES];
        int64_t length = pl_min(HALVES, count - first);
        for (int64_t i = 0; i < length; i++)
            gathered[i] = load_float(element(row, 0, first + i));
        round_run(to + first, (const char *)gathered, length);
    }
}

/* Windows of an image */

/* The taps of a window along one line of the image, which is absent if it lies in the padding. */
PL_INLINE void round_taps(const pl_conv *conv, const float *line, pl_tap_range taps, uint16_t *to) {
    const pl_window_axis *axis = &conv->axes[PL_IMAGE_AXES - 1];
    int64_t channels = conv->filter.in_channels, pixel = conv->x_pixels.axes[PL_IMAGE_AXES - 1];
    if (!line || taps.first == taps.end) {
        clear_run(to, axis->taps * channels);
        return;
    }
    int64_t run = axis->dilation * pixel == channels ? taps.end - taps.first : 1;
    clear_run(to, taps.first * channels);
    for (int64_t tap = taps.first; tap < taps.end; tap += run)
        round_run(to + tap * channels,
                  (const char *)(line + (taps.origin + tap * axis->dilation) * pixel),
                  run * channels);
    clear_run(to + taps.end * channels, (axis->taps - taps.end) * channels);
}

/* The line that taps [i, j] of the windows at `place` lie on, or NULL. */
static const float *line_under(const pl_conv *conv, pl_output_pixel place, int64_t i, int64_t j) {
    const int64_t taps[] = {i, j};
    for (int axis = 0; axis < PL_COUNT(taps); axis++) {
        const pl_window_axis *a = &conv->axes[axis];
        place.at[axis] = place.at[axis] * a->stride - a->pad_begin + taps[axis] * a->dilation;
        if (place.at[axis] < 0 || place.at[axis] >= a->size) return NULL;
    }
    place.at[2] = 0;
    return conv->x + pl_pixel_offset(&conv->x_pixels, &place);
}

/* The windows at positions [first, end) of a line, into rows `stride` apart. */
static void round_positions(const pl_conv *conv, const float *line, int64_t first, int64_t end,
                            uint16_t *to, int64_t stride) {
    const pl_window_axis axis = conv->axes[PL_IMAGE_AXES - 1];
    const int64_t channels = conv->filter.in_channels,
                  pixel = conv->x_pixels.axes[PL_IMAGE_AXES - 1];
    /* Most windows are one run of the line, which starts at this pixel at the latest. */
    int64_t last = line && axis.dilation == 1 && pixel == channels ? axis.size - axis.taps : -1;
    for (int64_t at = first; at < end;) {
        int64_t origin = at * axis.stride - axis.pad_begin;
        if (origin < 0 || origin > last) {
            round_taps(conv, line, pl_taps_within(&axis, at++, 0, axis.size), to);
            to += stride;
            continue;
        }
        for (; at < end && origin <= last; at++, origin += axis.stride, to += stride)
            round_run(to, (const char *)(line + origin * pixel), axis.taps * channels);
    }
}

/* The same for all the lines under `count` windows from `place` on. */
static void round_line(const pl_conv *conv, pl_output_pixel place, int64_t count, uint16_t *to,
                       int64_t stride) {
    const pl_window_axis *a = conv->axes;
    for (int64_t i = 0; i < a[0].taps; i++)
        for (int64_t j = 0; j < a[1].taps; j++, to += a[2].taps * conv->filter.in_channels)
            round_positions(conv, line_under(conv, place, i, j), place.at[2], place.at[2] + count,
                            to, stride);
}

static void round_windows(const pl_conv *conv, int64_t row, int64_t row_end, uint16_t *to,
                          int64_t stride) {
    const pl_window_axis *a = conv->axes;
    const int64_t sizes[] = {a[0].positions, a[1].positions, a[2].positions};
    pl_output_pixel place = pl_place_of(row, sizes[0], sizes[1], sizes[2]);
    for (int64_t count; row < row_end; row += count, to += count * stride) {
        count = pl_min(row_end - row, sizes[2] - place.at[2]);
        round_line(conv, place, count, to, stride);
        pl_advance(&place, count, sizes);
    }
}

/* A */

/* An odd number of cache lines, so that a tile's rows fall in different sets. */
int64_t pl_pair_row_size(const pl_gemm *g) {
    return (pl_ceil_div(g->k * (int64_t)sizeof(uint16_t), LINE) | 1) * LINE;
}

void pl_pair_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    int64_t stride = pl_pair_row_size(g) / (int64_t)sizeof(uint16_t), k = g->k;
    int64_t padding = pl_round_up(k, g->weights->layout.kernel->depth_step) - k;
    if (g->windows) round_windows(g->windows, row, row_end, to, stride);
    for (uint16_t *packed = to; k > 0 && row < row_end; row++, packed += stride) {
        if (g->a.column_stride == 1)
            round_run(packed, element(g->a, row, 0), k);
        else if (!g->windows)
            round_strided(packed, pl_submatrix(g->a, row, 0), k);
        clear_run(packed + k, padding);
    }
}

/* B */

static void pair_piece(const pl_packed *to, const pl_weights_part *part, int64_t row,
                       int64_t column) {
    _Alignas(LINE) float floats[PIECE_ROWS * WIDTH];
    int64_t rows = pl_min(PIECE_ROWS, part->k - row);
    int64_t padded = pl_round_up(rows, to->layout.kernel->depth_step);
    pl_pack_panel(pl_submatrix(part->elements, row, column), rows, pl_min(WIDTH, part->n - column),
                  floats);
    memset(floats + rows * WIDTH, 0, (size_t)(padded - rows) * WIDTH * sizeof(float));
    char *pairs = pl_packed_at(to, part->row + row, part->column + column);
    for (const float *from = floats; from < floats + padded * WIDTH; from += 2 * WIDTH)
        for (int j = 0; j < WIDTH; j += PL_LANES, pairs += sizeof(pl_vf))
            pl_vf_store(pairs, round_to_pairs(pl_vf_load(from + j), pl_vf_load(from + WIDTH + j)));
}

void pl_pair_panels(const pl_packed *to, const pl_weights_part *part, int64_t column,
                    int64_t column_end) {
    pl_pack_pieces(to, part, column, column_end, pair_piece);
}

#endif
