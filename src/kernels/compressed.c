#include "kernels/compressed.h"

#include "base/integer.h"

#include <string.h>

/* Up to this many rows, decoding in registers for each beats decoding once into the cache. */
enum { FEW_ROWS = 2 };

static int64_t padded_columns(const pl_kernels *kernels, const pl_compressed *matrix) {
    return pl_round_up(matrix->n, kernels->compressed->panel_width);
}

static int64_t column_bytes(const pl_compressed *matrix) {
    return matrix->blocks * matrix->block * matrix->bits / 8;
}

size_t pl_compressed_size(const pl_kernels *kernels, const pl_compressed *matrix, bool has_zeros) {
    int64_t parameters = (1 + has_zeros) * matrix->blocks * (int64_t)sizeof(float);
    return (size_t)padded_columns(kernels, matrix) * (size_t)(column_bytes(matrix) + parameters);
}

void pl_compressed_place(const pl_kernels *kernels, pl_compressed *matrix, bool has_zeros,
                         void *room) {
    int64_t columns = padded_columns(kernels, matrix);
    matrix->codes = room;
    matrix->scales = (float *)((char *)room + columns * column_bytes(matrix));
    matrix->zeros = has_zeros ? matrix->scales + columns * matrix->blocks : NULL;
}

void pl_compressed_set_column(const pl_kernels *kernels, const pl_compressed *matrix,
                              int64_t column, const void *codes, const float *scales,
                              const float *zeros) {
    int64_t width = kernels->compressed->panel_width, lane = column % width, first = column - lane;
    int64_t words = column_bytes(matrix) / 4;
    uint32_t *to = (uint32_t *)matrix->codes + first * words + lane;
    for (int64_t i = 0; i < words; i++)
        memcpy(to + i * width, (const char *)codes + 4 * i, 4);
    for (int64_t i = 0, at = first * matrix->blocks + lane; i < matrix->blocks; i++, at += width) {
        matrix->scales[at] = scales[i];
        if (matrix->zeros) matrix->zeros[at] = zeros[i];
    }
}

/* Products */

typedef struct job {
    const pl_kernels *kernels;
    const pl_compressed_gemm *gemm;
    float *scratch;
} job;

static int64_t prepared_row_size(const pl_compressed *b) {
    return b->blocks * (b->block + 1);
}

static int64_t decoded_panel_size(const pl_kernels *kernels, const pl_compressed *b) {
    return b->blocks * b->block * kernels->compressed->panel_width;
}

/* One decoded panel is also room enough for a few prepared rows. */
size_t pl_compressed_scratch(const pl_kernels *kernels, const pl_threads *threads,
                             const pl_compressed_gemm *gemm) {
    return (size_t)(decoded_panel_size(kernels, gemm->b) *
                    (gemm->m <= FEW_ROWS ? 1 : pl_threads_count(threads)));
}

static void multiply_in_registers(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_compressed_gemm *g = j->gemm;
    const struct pl_compressed_kernels *kernels = j->kernels->compressed;
    for (int64_t panel = begin; panel < end; panel++)
        for (int64_t row = 0; row < g->m; row++)
            kernels->multiply_row(g->b, j->scratch + row * prepared_row_size(g->b), g->bias,
                                  panel * kernels->panel_width, g->c + row * g->b->n);
}

static void multiply_decoded(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_compressed_gemm *g = j->gemm;
    int64_t width = j->kernels->compressed->panel_width;
    float *panel = j->scratch + worker * decoded_panel_size(j->kernels, g->b);
    for (int64_t column = begin * width; column < end * width; column += width) {
        j->kernels->compressed->decode(g->b, column, panel);
        pl_gemm part = {.m = g->m,
                        .n = pl_min(width, g->b->n - column),
                        .k = g->b->k,
                        .a = {g->a, g->b->k, 1},
                        .b = {panel, width, 1},
                        .c = g->c + column,
                        .c_stride = g->b->n,
                        .bias = g->bias ? g->bias + column : NULL};
        pl_gemm_run(j->kernels, NULL, &part);
    }
}

static bool prepare_rows(const job *j) {
    const pl_compressed_gemm *g = j->gemm;
    for (int64_t row = 0; row < g->m; row++)
        if (!j->kernels->compressed->prepare_row(g->b, g->a + row * g->b->k,
                                                 j->scratch + row * prepared_row_size(g->b)))
            return false;
    return true;
}

void pl_compressed_run(const pl_kernels *kernels, pl_threads *threads,
                       const pl_compressed_gemm *gemm, float *scratch) {
    job j = {kernels, gemm, scratch};
    bool is_few = gemm->m <= FEW_ROWS, is_prepared = is_few && prepare_rows(&j);
    if (is_few && !is_prepared) threads = NULL; /* There is scratch memory for one. */
    double cost = (double)gemm->b->k * (double)(2 * gemm->m + 3);
    pl_parallel(threads, pl_ceil_div(gemm->b->n, kernels->compressed->panel_width), cost,
                is_prepared ? multiply_in_registers : multiply_decoded, &j);
}
