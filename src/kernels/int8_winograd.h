/* Winograd's F(4, 3) along two axes, for convolutions of bytes. It needs a quarter of the products,
 * on 16 bits, and gives exactly the direct sums.
 *
 * The transforms are scaled to have whole coefficients, so a tile comes out as 576 times its sums,
 * modulo 2^32. The factor of 9 has an inverse there, and that of 64 leaves 26 bits for the sum. The
 * weights are transformed during the run, from the form that the direct kernel reads. */
#ifndef PL_KERNELS_INT8_WINOGRAD_H
#define PL_KERNELS_INT8_WINOGRAD_H

#include "kernels/int8.h"

/* Neither a column's positive weights nor its negative ones may add up to more than this. */
enum { PL_WINOGRAD_WEIGHT_LIMIT = (1 << 25) / 255 };

/* A product of patches, cut into cells: `strips` of tiles by `parts` of its panels. */
typedef struct pl_int8_winograd {
    const pl_gemm *gemm;
    pl_window tiles; /* Windows of 6 by 6, each of which gives 4 by 4 results. */
    int64_t tile_count, strips, parts;
    size_t scratch_size; /* For each thread. */
} pl_int8_winograd;

/* Plans a product whose weights are within the limit, and have zero points of 0 as they are packed.
 * Returns false if the method does not apply to its windows, or would be slower. */
bool pl_int8_plan_winograd(const pl_kernels *kernels, const pl_threads *threads,
                           const pl_gemm *gemm, pl_int8_winograd *out_plan);

/* `scratch` has room for each thread. */
void pl_int8_run_winograd(const pl_kernels *kernels, pl_threads *threads,
                          const pl_int8_winograd *plan, void *scratch);

/* Computes columns [column, column_end) of `count` tiles, from number `first` on. */
typedef struct pl_int8_cell {
    const pl_int8_winograd *plan;
    int64_t first, count, column, column_end;
    bool has_dots; /* Whether the CPU's dot products may be used. */
    void *scratch;
} pl_int8_cell;

struct pl_int8_winograd_kernels {
    /* Both are NULL where the method gains nothing. */
    size_t (*scratch_size)(int64_t tiles, int64_t channels);
    void (*multiply)(const pl_int8_cell *cell);
};

#endif
