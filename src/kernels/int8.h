/* Arithmetic on 8-bit integers. Sums are exact in 32 bits and never saturate on the way, so every
 * instruction set gives the same integers. */
#ifndef PL_KERNELS_INT8_H
#define PL_KERNELS_INT8_H

#include "kernels/gemm.h"

/* real = (integer - zero) * scale, for integers of type PLAIT_UINT8 or PLAIT_INT8. */
typedef struct pl_quantization {
    plait_dtype dtype;
    float scale;
    int32_t zero;
} pl_quantization;

/* A signed k by n matrix, in panels of `kernels->int8->panel_width` columns. In a panel, four rows
 * at a time lie side by side within each column. Both sizes are padded with zeros. */
typedef struct pl_int8_weights {
    int64_t k, n;
    int8_t *panels;
    int32_t *sums; /* Of each column. */
} pl_int8_weights;

/* The bytes that packing takes, and packing into that many zeroed, aligned bytes. Unsigned weights
 * become signed by losing 128. */
size_t pl_int8_packed_size(const pl_kernels *kernels, int64_t k, int64_t n);
pl_int8_weights pl_int8_pack(const pl_kernels *kernels, pl_matrix b, bool is_unsigned, int64_t k,
                             int64_t n, void *room);

/* What becomes of the sum s in column j, where r is the sum of its row of A:
 *
 *   t = s + offsets[j] - zeros[j] * r           for PLAIT_INT32
 *   t * scales[j] + bias[j]                     for PLAIT_FLOAT32
 *   saturate(round(t * scales[j]) + zero)       for PLAIT_UINT8 and PLAIT_INT8 */
typedef struct pl_int8_epilogue {
    const int32_t *offsets, *zeros; /* `zeros` may be NULL. */
    const float *scales, *bias;     /* `bias` may be NULL. */
    plait_dtype dtype;
    int32_t zero;
} pl_int8_epilogue;

/* C = epilogue(A B). Rows of A can be read up to the next multiple of 4 past k. */
typedef struct pl_int8_gemm {
    int64_t m;
    const uint8_t *a;
    int64_t a_stride;
    pl_int8_weights b;
    pl_int8_epilogue epilogue;
    void *c;
    int64_t c_stride; /* In elements. */
    bool avoids_vnni; /* For tests: multiplies as a CPU without that extension does. */
} pl_int8_gemm;

/* The most rows that `multiply` takes. */
enum { PL_INT8_ROWS = 96 };

struct pl_int8_kernels {
    int panel_width;

    /* Computes columns [column, column_end) of C; `column` is a multiple of the panel width. */
    void (*multiply)(const pl_int8_gemm *gemm, int64_t column, int64_t column_end);

    /* c[j] = epilogue(sum over t of a[t][j] * weights[t][j]), without `zeros`. */
    void (*depthwise)(const uint8_t *a, const int32_t *weights, int64_t taps, int64_t channels,
                      const pl_int8_epilogue *epilogue, void *c);

    /* A NaN becomes the least integer. */
    void (*quantize)(void *to, const float *from, int64_t count, pl_quantization q);
    void (*dequantize)(float *to, const void *from, int64_t count, pl_quantization q);

    /* Widens [range[0], range[1]] to hold all of `from` but its NaNs. */
    void (*extend_range)(const float *from, int64_t count, float range[2]);

    /* Quantises a + b, where q has the forms of a, of b and of the result. */
    void (*add)(void *to, const void *a, const void *b, int64_t count, const pl_quantization q[3]);

    /* to[i] = max(to[i], from[i]) */
    void (*maximize)(void *to, const void *from, int64_t count, plait_dtype dtype);
};

#endif
