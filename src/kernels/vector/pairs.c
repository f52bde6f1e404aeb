/* Rounding the operands of a product to bfloat16, as they are packed. */
#include "kernels/vector/pairs.h"

#include "kernels/conv/methods.h"

#ifdef PL_HAS_PAIRS

enum { HALVES = 2 * PL_LANES }; /* The bfloat16 in a vector. */

/* Some packed rows of A, from one of their elements on. */
typedef struct packed_rows {
    uint16_t *data;
    int64_t count, stride;
} packed_rows;

static packed_rows rows_within(packed_rows all, int64_t first, int64_t count, int64_t column) {
    return (packed_rows){all.data + first * all.stride + column, count, all.stride};
}

/* Gives each row a run of adjacent floats, and a 0 after an odd length. Runs start `step` apart. */
static void round_runs(packed_rows to, const void *from, int64_t step, int64_t length) {
    const int64_t whole = length - length % HALVES;
    const int rest = (int)(length - whole), low = (int)pl_min(rest, PL_LANES);
    for (int64_t row = 0; row < to.count; row++) {
        const char *run = element((pl_matrix){from, step}, row, 0);
        uint16_t *halves = to.data + row * to.stride;
        for (int64_t i = 0; i < whole; i += HALVES, run += 2 * sizeof(pl_vf))
            pl_vf_store(halves + i,
                        round_in_order(pl_vf_load(run), pl_vf_load(run + sizeof(pl_vf))));
        if (rest == 0) continue;
        pl_vf first = pl_vf_load_part(run, low),
              second = pl_vf_load_part(run + (size_t)low * sizeof(float), rest - low);
        pl_vf_store_part(halves + whole, round_in_order(first, second), (rest + 1) / 2);
    }
}

static void clear_runs(packed_rows to, int64_t length) {
    for (int64_t row = 0; length > 0 && row < to.count; row++)
        memset(to.data + row * to.stride, 0, (size_t)length * sizeof *to.data);
}

static void round_strided(packed_rows to, pl_matrix a, int64_t length) {
    for (int64_t row = 0; row < to.count; row++)
        for (int64_t first = 0; first < length; first += HALVES) {
            float gathered[HALVES];
            int64_t count = pl_min(HALVES, length - first);
            for (int64_t i = 0; i < count; i++)
                gathered[i] = load_float(element(a, row, first + i));
            round_runs(rows_within(to, row, 1, first), gathered, 0, count);
        }
}

/* Windows of an image */

/* Successive windows along a line of the image, that have the same taps on it as the first. */
static void round_taps(const pl_conv *conv, const float *line, pl_tap_range taps, packed_rows to) {
    const pl_window_axis *axis = &conv->axes[PL_IMAGE_AXES - 1];
    int64_t channels = conv->filter.in_channels, pixel = conv->x_pixels.axes[PL_IMAGE_AXES - 1];
    if (taps.first == taps.end) taps.first = taps.end = 0;
    int64_t run = axis->dilation * pixel == channels ? taps.end - taps.first : 1;
    clear_runs(to, taps.first * channels);
    for (int64_t tap = taps.first; tap < taps.end; tap += run)
        round_runs(rows_within(to, 0, to.count, tap * channels),
                   line + (taps.origin + tap * axis->dilation) * pixel, axis->stride * pixel,
                   run * channels);
    clear_runs(rows_within(to, 0, to.count, taps.end * channels),
               (axis->taps - taps.end) * channels);
}

/* The windows from `position` on. Those that lie wholly on the line go together. */
static void round_line(const pl_conv *conv, const float *line, int64_t position, packed_rows to) {
    const pl_window_axis *axis = &conv->axes[PL_IMAGE_AXES - 1];
    int64_t last_origin = axis->size - 1 - (axis->taps - 1) * axis->dilation;
    for (int64_t row = 0, count; row < to.count; row += count) {
        pl_tap_range taps = pl_taps_within(axis, position + row, 0, axis->size);
        bool is_whole = taps.origin >= 0 && taps.origin <= last_origin;
        count =
            is_whole ? pl_min((last_origin - taps.origin) / axis->stride + 1, to.count - row) : 1;
        round_taps(conv, line, taps, rows_within(to, row, count, 0));
    }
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

static void round_lines(const pl_conv *conv, pl_output_pixel place, packed_rows to) {
    const pl_window_axis *a = conv->axes;
    int64_t length = a[2].taps * conv->filter.in_channels;
    for (int64_t i = 0; i < a[0].taps; i++)
        for (int64_t j = 0; j < a[1].taps; j++, to.data += length) {
            const float *line = line_under(conv, place, i, j);
            if (line)
                round_line(conv, line, place.at[2], to);
            else
                clear_runs(to, length);
        }
}

static void round_windows(const pl_conv *conv, int64_t first, packed_rows to) {
    const pl_window_axis *a = conv->axes;
    const int64_t sizes[] = {a[0].positions, a[1].positions, a[2].positions};
    pl_output_pixel place = pl_place_of(first, sizes[0], sizes[1], sizes[2]);
    for (int64_t row = 0, count; row < to.count; row += count) {
        count = pl_min(to.count - row, sizes[2] - place.at[2]);
        round_lines(conv, place, rows_within(to, row, count, 0));
        pl_advance(&place, count, sizes);
    }
}

/* A */

/* An odd number of cache lines, so that a tile's rows fall in different sets. */
int64_t pl_pair_row_size(const pl_gemm *g) {
    if (g->dtype == PLAIT_BFLOAT16) return 0;
    return (pl_ceil_div(g->k * (int64_t)sizeof(uint16_t), LINE) | 1) * LINE;
}

void pl_pair_rows(const pl_gemm *g, int64_t row, int64_t row_end, void *to) {
    packed_rows rows = {to, row_end - row, pl_pair_row_size(g) / (int64_t)sizeof(uint16_t)};
    if (g->k == 0) return;
    /* No step of the depth is longer than a vector, so the last one holds all the padding. */
    int64_t padded = pl_round_up(g->k, g->weights->layout.kernel->depth_step);
    for (int64_t i = 0; padded > g->k && i < rows.count; i++)
        pl_vf_store(rows.data + i * rows.stride + (padded - 1) / HALVES * HALVES, (pl_vf){0});
    if (g->windows)
        round_windows(g->windows, row, rows);
    else if (g->a.column_stride == 1)
        round_runs(rows, element(g->a, row, 0), g->a.row_stride, g->k);
    else
        round_strided(rows, pl_submatrix(g->a, row, 0), g->k);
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
