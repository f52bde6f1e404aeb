/* GEMM kernels for float64 and 64-bit integers. They are rare, so B is never packed ahead of time,
 * and one tile serves every shape. */
#include "kernels/gemm.h"

#include "base/integer.h"
#include "simd.h"

enum { LANES = PL_LANES / 2, HEIGHT = 4, VECTORS = 2, WIDTH = VECTORS * LANES, DEPTH = 128 };

typedef uint64_t words __attribute__((vector_size(sizeof(pl_vf))));
typedef double reals __attribute__((vector_size(sizeof(pl_vf))));

/* Rows [level, level + depth) and columns [column, column + width) of B, padded with zeros. */
typedef struct panel {
    int64_t level, depth, column, width;
    words rows[DEPTH][VECTORS];
} panel;

PL_INLINE const char *address_of(pl_matrix matrix, int64_t row, int64_t column) {
    int64_t index = row * matrix.row_stride + column * matrix.column_stride;
    return (const char *)matrix.data + index * (int64_t)sizeof(uint64_t);
}

static void fill_panel(pl_matrix b, panel *p) {
    for (int64_t k = 0; k < p->depth; k++) {
        if (p->width == WIDTH && b.column_stride == 1) {
            memcpy(p->rows[k], address_of(b, p->level + k, p->column), sizeof p->rows[k]);
            continue;
        }
        memset(p->rows[k], 0, sizeof p->rows[k]);
        for (int64_t j = 0; j < p->width; j++)
            memcpy((uint64_t *)p->rows[k] + j, address_of(b, p->level + k, p->column + j), 8);
    }
}

/* The product of the panel with the rows of A at `a`, whose elements lie `step` bytes apart. */
PL_INLINE void multiply_tile(const char *const *a, int64_t step, const panel *p, bool is_real,
                             words out_tile[HEIGHT][VECTORS]) {
    words sums[HEIGHT][VECTORS] = {0};
    for (int64_t k = 0; k < p->depth; k++) {
        PL_UNROLLED for (int i = 0; i < HEIGHT; i++) {
            uint64_t word;
            memcpy(&word, a[i] + k * step, sizeof word);
            words x = (words){0} + word;
            PL_UNROLLED for (int j = 0; j < VECTORS; j++) {
                words y = p->rows[k][j];
                sums[i][j] =
                    is_real ? (words)((reals)sums[i][j] + (reals)x * (reals)y) : sums[i][j] + x * y;
            }
        }
    }
    memcpy(out_tile, sums, sizeof sums);
}

/* Writes a row of a tile to C, or adds it if this is not the first panel of its columns. */
static void store_row(const pl_gemm *g, const panel *p, int64_t row, words *sums) {
    uint64_t *c = (uint64_t *)g->c + row * g->c_stride + p->column;
    words before[VECTORS] = {0};
    bool is_whole = p->width == WIDTH;
    size_t bytes = (size_t)p->width * sizeof *c;
    if (p->level) is_whole ? memcpy(before, c, sizeof before) : memcpy(before, c, bytes);
    for (int j = 0; j < VECTORS; j++)
        sums[j] = g->dtype == PLAIT_FLOAT64 ? (words)((reals)before[j] + (reals)sums[j])
                                            : before[j] + sums[j];
    is_whole ? memcpy(c, sums, sizeof before) : memcpy(c, sums, bytes);
}

/* The last row is repeated to fill the last tile. */
static void multiply_panel(const pl_gemm *g, const panel *p, int64_t row, int64_t row_end) {
    int64_t step = g->a.column_stride * (int64_t)sizeof(uint64_t);
    for (; row < row_end; row += HEIGHT) {
        const char *a[HEIGHT];
        words tile[HEIGHT][VECTORS];
        for (int i = 0; i < HEIGHT; i++)
            a[i] = address_of(g->a, pl_min(row + i, row_end - 1), p->level);
        if (g->dtype == PLAIT_FLOAT64)
            multiply_tile(a, step, p, true, tile);
        else
            multiply_tile(a, step, p, false, tile);
        for (int64_t i = 0; i < pl_min(HEIGHT, row_end - row); i++)
            store_row(g, p, row + i, tile[i]);
    }
}

static void multiply(const pl_gemm *g, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end) {
    panel p;
    for (p.level = 0; p.level == 0 || p.level < g->k; p.level += DEPTH) {
        p.depth = pl_min(DEPTH, g->k - p.level);
        for (p.column = column; p.column < column_end; p.column += WIDTH) {
            p.width = pl_min(WIDTH, g->n - p.column);
            fill_panel(g->b, &p);
            multiply_panel(g, &p, row, row_end);
        }
    }
}

/* Copying a panel costs about as much as a few rows of A, and a band of A stays in the cache. */
#define WIDE                                                                                       \
    .tile_height = HEIGHT, .panel_width = WIDTH, .depth_step = 1, .least_rows = 48,                \
    .most_rows = 256, .speed = LANES, .multiply = multiply

const pl_gemm_kernel PL_FOR_ISA(pl_wide_gemm_kernels)[] = {
    {"float64", PLAIT_FLOAT64, PLAIT_FLOAT64, WIDE},
    {"int64", PLAIT_INT64, PLAIT_INT64, WIDE},
    {0},
};
