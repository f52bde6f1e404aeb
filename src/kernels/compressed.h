/* Products with weights that stay compressed in memory, and become float32 only on the way to the
 * registers. The arithmetic is float32 throughout. */
#ifndef PL_KERNELS_COMPRESSED_H
#define PL_KERNELS_COMPRESSED_H

#include "kernels/gemm.h"

/* A k by n matrix in panels of `kernels->compressed->panel_width` columns, padded with zeros.
 *
 * The weights are (code - zero) * scale, for codes of 4 or 8 bits, with a zero and a scale for each
 * block of rows in each column. A panel is rows of 32-bit words, each holding consecutive codes of
 * one column from its low bits up. */
typedef struct pl_compressed {
    int64_t k, n;
    int bits;
    int64_t block, blocks; /* A block is a multiple of 8 rows; they cover k. */
    void *codes;
    float *scales; /* As [panel, block, column]. */
    float *zeros;  /* Likewise, or NULL where all are `common_zero`. */
    float common_zero;
} pl_compressed;

/* The bytes that a matrix needs, once its first five fields are set. */
size_t pl_compressed_size(const pl_kernels *kernels, const pl_compressed *matrix, bool has_zeros);

/* Points the matrix into that many zeroed, aligned bytes. */
void pl_compressed_place(const pl_kernels *kernels, pl_compressed *matrix, bool has_zeros,
                         void *room);

/* Fills in a column. `codes` are packed from the low bits up, for all
 * the blocks, and need no alignment. `zeros` is read only if the matrix has its own. */
void pl_compressed_set_column(const pl_kernels *kernels, const pl_compressed *matrix,
                              int64_t column, const void *codes, const float *scales,
                              const float *zeros);

/* C = A B + bias, for dense A and C of m rows; `bias` may be NULL. */
typedef struct pl_compressed_gemm {
    int64_t m;
    const float *a, *bias;
    const pl_compressed *b;
    float *c;
} pl_compressed_gemm;

/* The floats of scratch memory that the product needs, and the product. */
size_t pl_compressed_scratch(const pl_kernels *kernels, const pl_threads *threads,
                             const pl_compressed_gemm *gemm);
void pl_compressed_run(const pl_kernels *kernels, pl_threads *threads,
                       const pl_compressed_gemm *gemm, float *scratch);

struct pl_compressed_kernels {
    int panel_width;

    /* Writes the panel that starts at `column` as row-major floats, all its blocks' rows. */
    void (*decode)(const pl_compressed *b, int64_t column, float *panel);

    /* Rewrites a row of A for multiply_row(), as blocks * (block + 1) floats. Returns false if the
     * row is too large or too small for that, as when it holds an infinity. */
    bool (*prepare_row)(const pl_compressed *b, const float *a, float *prepared);

    /* Sets c[j] for the columns j of the panel at `column`. */
    void (*multiply_row)(const pl_compressed *b, const float *prepared, const float *bias,
                         int64_t column, float *c);
};

#endif
