/* The tile of a dense convolution, whose sums stay in registers, and the packing of its weights. */
#include "kernels/conv/pieces.h"
#include "kernels/vector/math.h"

enum {
    VECTORS = PL_REGISTERS / 8,
    SUMS = PL_REGISTERS * 3 / 4,
    WIDTH = VECTORS * PL_LANES,
};

#define HEIGHT_FOR(vectors) (SUMS / (vectors) < PL_TILE_ROWS ? SUMS / (vectors) : PL_TILE_ROWS)

/* The compiler keeps the sums in registers only if every loop over them is unrolled. */
#define FOR_EACH_SUM(i, j)                                                                         \
    _Pragma("GCC unroll 8") for (int i = 0; i < height; i++)                                       \
        _Pragma("GCC unroll 8") for (int j = 0; j < vectors; j++)

/* Finishes a tile that ends within a vector, from sums that lie WIDTH to a row. */
static void store_ragged(const pl_tile *t, const float *sums) {
    for (int j = 0; j < t->width; j += PL_LANES) {
        int left = t->width - j;

        for (int i = 0; i < t->height; i++) {
            pl_vf sum = pl_vf_load(sums + i * WIDTH + j);
            if (t->addend) sum += pl_vf_load_up_to(t->addend + t->offsets[i] + j, left);
            if (t->clamp) sum = pl_vf_clamp(sum, t->clamp->alpha, t->clamp->beta);
            pl_vf_store_up_to(t->y + t->offsets[i] + j, sum, left);
        }
    }
}

PL_INLINE void store_tile(const pl_tile *t, int height, int vectors, pl_vf sums[][VECTORS]) {
    if (t->width < vectors * PL_LANES) {
        float spilt[PL_TILE_ROWS * WIDTH];
        FOR_EACH_SUM(i, j) pl_vf_store(spilt + i * WIDTH + j * PL_LANES, sums[i][j]);
        store_ragged(t, spilt);
        return;
    }
    const int64_t *offsets = t->offsets;

    if (t->addend)
        FOR_EACH_SUM(i, j) sums[i][j] += pl_vf_load(t->addend + offsets[i] + j * PL_LANES);
    if (t->clamp) {
        pl_vf low = pl_vf_splat(t->clamp->alpha), high = pl_vf_splat(t->clamp->beta);
        FOR_EACH_SUM(i, j) sums[i][j] = pl_vf_max(low, sums[i][j]);
        if (high[0] < PL_INFINITY) FOR_EACH_SUM(i, j) sums[i][j] = pl_vf_min(high, sums[i][j]);
    }
    float *rows[PL_TILE_ROWS];
    FOR_EACH_SUM(i, j) rows[i] = t->y + offsets[i];
    FOR_EACH_SUM(i, j) pl_vf_store(rows[i] + j * PL_LANES, sums[i][j]);
}

PL_INLINE void multiply_tile(const pl_tile *t, int height, int vectors) {
    pl_vf sums[PL_TILE_ROWS][VECTORS];

    pl_vf bias[VECTORS] = {0};
    for (int j = 0; t->bias && j < vectors; j++)
        bias[j] = pl_vf_load_up_to(t->bias + j * PL_LANES,
                                   j < vectors - 1 ? PL_LANES : t->width - j * PL_LANES);
    FOR_EACH_SUM(i, j) sums[i][j] = bias[j];
    if (t->addend) FOR_EACH_SUM(i, j) {
            if (j * PL_LANES % PL_LINE_FLOATS == 0)
                __builtin_prefetch(t->addend + t->offsets[i] + j * PL_LANES);
        }
    if (t->claims) FOR_EACH_SUM(i, j) {
            if (j * PL_LANES % PL_LINE_FLOATS == 0)
                __builtin_prefetch(t->y + t->offsets[i] + j * PL_LANES, 1);
        }
    uintptr_t fetch = t->fetch, fetch_step = t->fetch_step;
    for (const pl_segment *s = t->segments; s < t->segments + t->segment_count; s++) {
        if (!s->inputs[0]) continue;
        const float *weights = t->panel + s->level * vectors * PL_LANES, *inputs[PL_TILE_ROWS];
        FOR_EACH_SUM(i, j) inputs[i] = s->inputs[i];
        int64_t k = t->shift, end = k + t->depth;
        do {
            __builtin_prefetch((const void *)fetch, 0, 2);
            pl_vf row[VECTORS];
            for (int j = 0; j < vectors; j++)
                row[j] = pl_vf_load(weights + j * PL_LANES);
            FOR_EACH_SUM(i, j)
            sums[i][j] = pl_vf_fma(pl_vf_splat(inputs[i][k]), row[j], sums[i][j]);
            weights += vectors * PL_LANES;
            fetch += fetch_step;
        } while (++k < end);
    }
    store_tile(t, height, vectors, sums);
}

/* Heights past the greatest for the width are never asked for, and make no code. */
PL_INLINE void multiply_if_fits(const pl_tile *t, int height, int vectors) {
    if (vectors <= VECTORS && height <= HEIGHT_FOR(vectors)) multiply_tile(t, height, vectors);
}

PL_INLINE void multiply_any_height(const pl_tile *t, int vectors) {
    switch (t->height) {
    case 1: multiply_if_fits(t, 1, vectors); break;
    case 2: multiply_if_fits(t, 2, vectors); break;
    case 3: multiply_if_fits(t, 3, vectors); break;
    case 4: multiply_if_fits(t, 4, vectors); break;
    case 5: multiply_if_fits(t, 5, vectors); break;
    case 6: multiply_if_fits(t, 6, vectors); break;
    case 7: multiply_if_fits(t, 7, vectors); break;
    default: multiply_if_fits(t, 8, vectors); break;
    }
}

static void multiply(const pl_tile *t) {
    switch ((unsigned)(t->width - 1) / PL_LANES) {
    case 0: multiply_any_height(t, 1); break;
    case 1: multiply_any_height(t, 2); break;
    case 2: multiply_any_height(t, 3); break;
    default: multiply_any_height(t, 4); break;
    }
}

static void multiply_narrow(const pl_tile *t) {
    const int height = PL_TILE_ROWS, vectors = 1;
    pl_vf sums[PL_TILE_ROWS] = {0};
    for (const pl_segment *s = t->segments; s < t->segments + t->segment_count; s++) {
        if (!s->inputs[0]) continue;
        const float *inputs[PL_TILE_ROWS];
        FOR_EACH_SUM(i, j) inputs[i] = s->inputs[i < t->height ? i : 0] + t->shift;
        for (int64_t k = 0; k < t->depth; k += PL_LANES) {
            pl_vf weights = pl_vf_load_up_to(t->panel + s->level + k, t->depth - k);
            FOR_EACH_SUM(i, j)
            sums[i] = pl_vf_fma(pl_vf_load_up_to(inputs[i] + k, t->depth - k), weights, sums[i]);
        }
    }
    FOR_EACH_SUM(i, j) {
        if (i >= t->height) return;
        float sum = pl_vf_sum(sums[i]) + (t->bias ? *t->bias : 0);
        if (t->addend) sum += t->addend[t->offsets[i]];
        if (t->clamp) sum = pl_vf_clamp(pl_vf_splat(sum), t->clamp->alpha, t->clamp->beta)[0];
        t->y[t->offsets[i]] = sum;
    }
}

/* Packing */

/* The source has the output channels adjacent already. */
static void copy_rows(const pl_panel_source *s, int64_t row_size, float *panel) {
    for (int64_t run = 0; run < s->runs; run++)
        for (int64_t j = 0; j < s->width; j += PL_LANES) {
            pl_vf row =
                pl_vf_load_up_to(s->data + (run * s->run_step + j) * sizeof(float), s->width - j);
            if (s->scale) row *= pl_vf_load_up_to(s->scale + j, s->width - j);
            pl_vf_store(panel + run * row_size + j, row);
        }
}

/* Packs the vector of output channels from `column`, by transposing squares. */
static void transpose_rows(const pl_panel_source *s, int64_t column, int64_t row_size,
                           float *panel) {
    int64_t width = s->width - column, taps = s->taps, channel = 0, tap = 0;
    int64_t tap_size = s->runs * s->run_length / taps * row_size;
    pl_vf scale = s->scale ? pl_vf_load_up_to(s->scale + column, width) : pl_vf_splat(1);
    if (s->reversed) {
        panel += (taps - 1) * tap_size;
        tap_size = -tap_size;
    }
    for (int64_t run = 0; run < s->runs; run++)
        for (int64_t at = 0; at < s->run_length; at += PL_LANES) {
            int64_t count = pl_min(s->run_length - at, PL_LANES);
            int64_t first = column * s->channel_step + run * s->run_step + at;
            pl_vf square[PL_LANES];
            for (int lane = 0; lane < PL_LANES; lane++)
                square[lane] =
                    lane < width
                        ? pl_vf_load_up_to(
                              s->data + (first + lane * s->channel_step) * sizeof(float), count)
                        : (pl_vf){0};
            pl_vf_transpose(square);
            for (int i = 0; i < count; i++) {
                pl_vf_store(panel + tap * tap_size + channel * row_size + column,
                            square[i] * scale);
                channel += ++tap == taps;
                if (tap == taps) tap = 0;
            }
        }
}

static void pack_panel(const pl_panel_source *source, float *panel) {
    int64_t row_size = pl_round_up(source->width, PL_LANES);
    if (source->channel_step == 1) {
        copy_rows(source, row_size, panel);
        return;
    }
    for (int64_t column = 0; column < source->width; column += PL_LANES)
        transpose_rows(source, column, row_size, panel);
}

const struct pl_conv_kernels PL_FOR_ISA(pl_conv_kernels) = {
    .panel_vectors = VECTORS,
    .tile_heights = {0, HEIGHT_FOR(1), HEIGHT_FOR(2), HEIGHT_FOR(3), HEIGHT_FOR(4)},
    .multiply = multiply,
    .multiply_narrow = multiply_narrow,
    .pack_panel = pack_panel,
};
