/* A product of one row whose panels are too few for the threads. They share its depth too. */
#ifndef PL_KERNELS_GEMM_ROW_H
#define PL_KERNELS_GEMM_ROW_H

#include "base/integer.h"
#include "kernels/gemm.h"

/* A kernel that `cuts_depth` sums one row times packed weights in this many even parts, and adds
 * those in order. It does so on one thread too, so the bits are the same. */
static inline int64_t pl_depth_parts(int64_t k) {
    enum { LEAST_DEPTH = 144, MOST_PARTS = 8 };
    return pl_clamp(k / LEAST_DEPTH, 1, MOST_PARTS);
}

/* The bytes of scratch for sharing a product in this way, or 0 if it is not to be. */
size_t pl_shared_row_scratch(const pl_gemm_kernel *kernel, int threads, const pl_gemm *gemm);

/* `cycles` is the cost of the whole product. */
void pl_share_row(const pl_kernels *kernels, const pl_gemm_kernel *kernel, pl_threads *threads,
                  const pl_gemm *gemm, double cycles);

#endif
