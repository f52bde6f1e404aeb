/* Arithmetic on 8-bit integers. Sums are exact in 32 bits and never saturate on the way, so every
 * instruction set gives the same sums. */
#ifndef PL_KERNELS_INT8_H
#define PL_KERNELS_INT8_H

#include "kernels/gemm.h"
#include "kernels/patches.h"

/* real = (integer - zero) * scale, for integers of type PLAIT_UINT8 or PLAIT_INT8. */
typedef struct pl_quantization {
    plait_dtype dtype;
    float scale;
    int32_t zero;
} pl_quantization;

/* y = a + b or y = a * b, on the reals that they stand for. */
typedef struct pl_int8_arithmetic {
    bool multiplies;
    pl_quantization a, b, y;
} pl_int8_arithmetic;

/* What is left of 32 bits beside any sum of `depth` products of bytes; negative if such a sum may
 * not fit. */
static inline int64_t pl_int8_headroom(int64_t depth) {
    return INT32_MAX - (int64_t)255 * 255 * pl_min(depth, INT32_MAX);
}

/* Products */

/* A value for each column, or one for all; absent if `data` is NULL. */
typedef struct pl_by_column {
    const void *data;
    bool is_shared;
} pl_by_column;

/* What the operands of a product stand for, and the step from its sums to its results. With s the
 * sum of (a - a.zero) * (b - b_zeros[j]) in column j, they are, by the type of y:
 *
 *   PLAIT_INT32              s, which wraps
 *   PLAIT_FLOAT32            x = (s + bias[j]) * a.scale * b_scales[j], and the product's epilogue
 *   PLAIT_UINT8, PLAIT_INT8  x and the epilogue's bias, quantised; and the last two stages here */
typedef struct pl_int8_scaling {
    pl_quantization a, y;                 /* Only bytes heed the scale and the zero point of y. */
    plait_dtype b_dtype;                  /* Of B before it was packed, and of its zero points. */
    pl_by_column b_scales, b_zeros, bias; /* Float32, bytes and int32. */

    /* Optional: the b of `sum`, whose a is the result so far. It lies as C does, and may be C. */
    const uint8_t *addend;
    pl_int8_arithmetic sum;
    const uint8_t *table; /* Optional: 256 bytes, of which each result picks one. */
} pl_int8_scaling;

/* A product may read `patches` in place of A. Its weights are then packed with the patches'
 * channels as their `block`, which is a multiple of the kernel's depth step. The image is unsigned,
 * and the padding is its zero point.
 *
 * A depthwise convolution is such a product too, in which column j reads only channel j. Its image
 * may be signed, and its weights have no blocks. They take the window's lines four at a time, where
 * a line is the taps along the last axis; the rows that are left over hold the zero point. */
static inline int64_t pl_depthwise_row(int64_t line, int64_t tap, int64_t taps_in_line) {
    return (line / 4 * taps_in_line + tap) * 4 + line % 4;
}

/* The most rows that those weights may have. */
enum { PL_DEPTHWISE_ROWS = 128 };

/* The best kernel for depthwise convolutions. */
const pl_gemm_kernel *pl_int8_depthwise_kernel(const pl_kernels *kernels);

/* Pools */

/* Reduces each channel of some windows. A tap is a run of pixels that lie `pixel` bytes apart. */
typedef struct pl_int8_pool {
    enum pl_int8_reduction {
        PL_INT8_MAX,         /* The padding is the least integer, and y is as x. */
        PL_INT8_MEAN,        /* The padding is the zero point of x, and is not counted. */
        PL_INT8_PADDED_MEAN, /* Likewise, but it is counted. */
    } reduction;
    pl_quantization x, y;
    const uint8_t *const *table, *padding; /* The table has each window's taps in turn. */
    int64_t windows, taps, run, pixel;
    int64_t channel, channel_end;
    uint8_t *to; /* The first window's pixel. */
} pl_int8_pool;

/* `count` rows of `width` bytes, which lie their step apart on each side. */
typedef struct pl_byte_rows {
    uint8_t *to;
    const uint8_t *from;
    int64_t width, count, to_step, from_step;
} pl_byte_rows;

struct pl_int8_kernels {
    const pl_gemm_kernel *depthwise; /* A list, best first. The last needs no feature. */
    void (*pool)(const pl_int8_pool *pool);

    /* A NaN becomes the least integer. */
    void (*quantize)(void *to, const float *from, int64_t count, pl_quantization q);
    void (*dequantize)(float *to, const void *from, int64_t count, pl_quantization q);

    /* Widens [range[0], range[1]] to hold all of `from` but its NaNs. */
    void (*extend_range)(const float *from, int64_t count, float range[2]);

    /* Combines `rows` adjacent rows of `width` bytes at `a` with the one such row at `b`. Here and
     * below, `to` may be where the first input is. */
    void (*combine)(void *to, const void *a, const void *b, int64_t rows, int64_t width,
                    const pl_int8_arithmetic *arithmetic);

    /* Copies rows, through a table of 256 bytes unless that is NULL. */
    void (*look_up)(pl_byte_rows rows, const uint8_t *table);

    /* Flips the top bits, which turns signed integers into unsigned ones that are 128 more. */
    void (*flip)(void *to, const void *from, int64_t count);

    /* Makes pixels of three bytes from three planes, which lie `stride` apart. */
    void (*join_planes)(void *to, const uint8_t *from, int64_t stride, int64_t count);
};

#endif
