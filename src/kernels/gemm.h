/* Matrix products. They allocate nothing and cannot fail, and their results do not depend on the
 * number of threads. */
#ifndef PL_KERNELS_GEMM_H
#define PL_KERNELS_GEMM_H

#include "base/threads.h"
#include "kernels/activation.h"
#include "kernels/kernels.h"

/* Element [i, j] is number i * row_stride + j * column_stride of `data`, which may be unaligned. */
typedef struct pl_matrix {
    const void *data;
    int64_t row_stride, column_stride;
} pl_matrix;

/* The part of a float32 matrix that starts at [row, column]. */
static inline pl_matrix pl_submatrix(pl_matrix matrix, int64_t row, int64_t column) {
    int64_t index = row * matrix.row_stride + column * matrix.column_stride;
    matrix.data = (const char *)matrix.data + index * (int64_t)sizeof(float);
    return matrix;
}

/* Rows of adjacent floats, `stride` apart; absent if `data` is NULL. With a stride of 0 one row
 * serves for all. */
typedef struct pl_rows {
    const float *data;
    int64_t stride;
} pl_rows;

/* C = activation(A B + bias + row_bias + residual) * gate + skip
 *
 * A is m by k, and B is k by n; any size may be 0. Terms that are left zeroed are absent. To
 * accumulate into C, make C the `residual`; nothing else may overlap it. */
typedef struct pl_gemm {
    int64_t m, n, k;
    pl_matrix a, b;
    const void *packed_b; /* From pl_gemm_pack(). If it is set, `b` is ignored. */
    float *c;
    int64_t c_stride; /* Between rows. */

    const float *bias;     /* One for each column. */
    const float *row_bias; /* One for each row. */
    pl_rows residual;
    pl_activation activation;
    pl_rows gate, skip;

    plait_dtype storage; /* Of `packed_b`, if that is float16 or bfloat16. */
} pl_gemm;

void pl_gemm_run(const pl_kernels *kernels, pl_threads *threads, const pl_gemm *gemm);

/* A packed matrix is cut into panels of `kernels->gemm->panel_width` columns, the last padded with
 * zeros. They lie one after another, each in row-major order. So the columns from a multiple j of
 * the width on are a packed matrix too, at float number j * k. */

/* The floats that a k by n matrix takes when packed. */
int64_t pl_gemm_packed_count(const pl_kernels *kernels, int64_t k, int64_t n);

/* Packs the k by n matrix `b` into `packed`, which is best aligned to a cache line. */
void pl_gemm_pack(const pl_kernels *kernels, pl_threads *threads, pl_matrix b, int64_t k, int64_t n,
                  float *packed);

/* Weights that lose nothing by it can be stored in 16 bits, which halves the time to read them. */
static inline int64_t pl_stored_size(plait_dtype storage) {
    return storage == PLAIT_FLOAT16 || storage == PLAIT_BFLOAT16 ? 2 : 4;
}

/* A packed matrix of `depth` rows that is filled in a part at a time. */
typedef struct pl_packing {
    void *packed;
    int64_t depth;
    plait_dtype storage;
} pl_packing;

/* Packs the k by n matrix `b` as the part that starts at [row, column]. The column is a multiple of
 * the panel width, as is n unless the part is the last of its rows. */
void pl_gemm_pack_part(const pl_kernels *kernels, pl_threads *threads, pl_matrix b, int64_t k,
                       int64_t n, const pl_packing *to, int64_t row, int64_t column);

/* C = A B for float64, and for 64-bit integers of either sign, which wrap. */
typedef struct pl_wide_gemm {
    plait_dtype dtype;
    int64_t m, n, k;
    pl_matrix a, b;
    void *c;
    int64_t c_stride;
} pl_wide_gemm;

void pl_wide_gemm_run(pl_threads *threads, const pl_wide_gemm *gemm);

/* The single-threaded pieces that the functions above are made of. */
struct pl_gemm_kernels {
    int tile_height, panel_width;

    /* Computes rows [row, row_end) and columns [column, column_end) of C. Both columns are
     * multiples of the panel width, or else n. */
    void (*multiply)(const pl_gemm *gemm, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end);

    /* Packs the first `k` rows and `n` columns of `b`, at most a panel's width, as one panel. */
    void (*pack_panel)(pl_matrix b, int64_t k, int64_t n, float *panel);

    /* Whether `count` floats are exact in a 16-bit storage type that these kernels read. Unless
     * `to` is NULL it gets them in that type, and then the count is a multiple of the panel width.
     */
    bool (*narrow)(void *to, plait_dtype storage, const void *from, int64_t count);
};

#endif
