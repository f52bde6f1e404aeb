/* Matrix products on a device, with float32 sums. */
#ifndef PL_DEVICE_PRODUCT_H
#define PL_DEVICE_PRODUCT_H

#include "device/epilogue.h"

/* result = epilogue(a b), for stacks of matrices in any layout, with the same leading axes. The
 * result is dense float32. Those of `b` that have 16 bits are read as they are. The epilogue may be
 * NULL, and the result may lie on one of its terms. */
void pl_device_multiply(pl_queue *queue, const pl_tensor *a, const pl_tensor *b,
                        const pl_device_epilogue *epilogue, const pl_tensor *result);

/* A matrix [n, k] of codes, which stand for (code - zero) * scale. All are dense. */
typedef struct pl_coded_matrix {
    int64_t n, k;
    int64_t block; /* A multiple of 8. */
    int bits;      /* 4 or 8 */
    float common_zero;
    const pl_tensor *codes;          /* Bytes: a row's whole blocks, from the low bits up. */
    const pl_tensor *scales, *zeros; /* [n, blocks] of float32. Without zeros all are common. */
} pl_coded_matrix;

/* The same product of the rows of a dense `a` by the transpose of that, or by itself. */
void pl_device_multiply_coded(pl_queue *queue, const pl_tensor *a, const pl_coded_matrix *b,
                              bool by_itself, const pl_device_epilogue *epilogue,
                              const pl_tensor *result);

#endif
