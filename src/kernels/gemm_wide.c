/* GEMM kernels for float64 and 64-bit integers, which are rare enough for plain loops. */
#include "kernels/gemm.h"

#include "base/integer.h"

#include <string.h>

enum { BLOCK = 32 }; /* A square of B is then 8 KiB, well within the first cache. */

typedef union wide {
    double real;
    uint64_t integer;
} wide;

static wide wide_at(pl_matrix matrix, int64_t row, int64_t column) {
    wide value;
    int64_t index = row * matrix.row_stride + column * matrix.column_stride;
    memcpy(&value, (const char *)matrix.data + index * (int64_t)sizeof value, sizeof value);
    return value;
}

/* Adds the product with the square of B that starts at [level, column]. Working on a copy of that
 * gives the inner loops a fixed length and adjacent elements, which compilers vectorise. */
static void add_block(const pl_gemm *g, int64_t row, int64_t row_end, int64_t level,
                      int64_t column) {
    int64_t depth = pl_min(BLOCK, g->k - level), width = pl_min(BLOCK, g->n - column);
    wide b[BLOCK][BLOCK], sums[BLOCK] = {0};
    for (int64_t p = 0; p < depth; p++)
        for (int64_t j = 0; j < BLOCK; j++)
            b[p][j] = j < width ? wide_at(g->b, level + p, column + j) : (wide){0};
    for (int64_t i = row; i < row_end; i++) {
        wide *c = (wide *)g->c + i * g->c_stride + column;
        memcpy(sums, c, (size_t)width * sizeof *c);
        for (int64_t p = 0; p < depth; p++) {
            wide a = wide_at(g->a, i, level + p);
            if (g->dtype == PLAIT_FLOAT64)
                for (int j = 0; j < BLOCK; j++)
                    sums[j].real += a.real * b[p][j].real;
            else
                for (int j = 0; j < BLOCK; j++)
                    sums[j].integer += a.integer * b[p][j].integer;
        }
        memcpy(c, sums, (size_t)width * sizeof *c);
    }
}

static void multiply(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end) {
    for (; column < column_end; column += BLOCK) {
        size_t bytes = (size_t)pl_min(BLOCK, g->n - column) * sizeof(wide);
        for (int64_t i = row; i < row_end; i++)
            memset((wide *)g->c + i * g->c_stride + column, 0, bytes);
        for (int64_t level = 0; level < g->k; level += BLOCK)
            add_block(g, row, row_end, level, column);
    }
}

/* Copying a square costs about as much as two rows of A, which is little beside 48. */
#define PLAIN_LOOPS                                                                                \
    .tile_height = 1, .panel_width = BLOCK, .depth_step = 1, .least_rows = 48, .speed = 2,         \
    .multiply = multiply

const pl_gemm_kernel pl_wide_gemm_kernels[] = {
    {"float64", PLAIT_FLOAT64, PLAIT_FLOAT64, PLAIN_LOOPS},
    {"int64", PLAIT_INT64, PLAIT_INT64, PLAIN_LOOPS},
    {0},
};
