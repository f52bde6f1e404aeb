/* Arithmetic on 8-bit integers. Sums are exact in 32 bits and never saturate on the way, so every
 * instruction set gives the same integers. */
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

/* The sum of each column of weights that were packed as int8. */
const int32_t *pl_int8_column_sums(const pl_packed *weights);

/* The step from integer sums to results. For the sum s in column j, whose row of A has the sum r:
 *
 *   t = s + offsets[j] - zeros[j] * r           for PLAIT_INT32
 *   x = t * scales[j] + shifts[j]               for PLAIT_FLOAT32, which an epilogue may follow
 *   saturate(round(x) + zero)                   for PLAIT_UINT8 and PLAIT_INT8 */
typedef struct pl_int8_scaling {
    const int32_t *offsets, *zeros; /* `zeros` may be NULL. */
    const float *scales;
    plait_dtype dtype;
    int32_t zero;
    const float *shifts; /* May be NULL, and is if an epilogue has a bias. */
} pl_int8_scaling;

/* A convolution in which each channel has one filter of its own. The scaling has no `zeros`. */
typedef struct pl_int8_depthwise {
    const pl_patches *patches; /* Of all the channels. */
    int64_t positions, taps;
    const int32_t *weights; /* Less their zero points, as [taps, channels]. */
    const pl_int8_scaling *scaling;
    void *c;       /* As [positions, channels]. */
    void *scratch; /* pl_int8_depthwise_scratch_size() bytes. */
} pl_int8_depthwise;

size_t pl_int8_depthwise_scratch_size(const pl_threads *threads, const pl_int8_depthwise *conv);
void pl_int8_depthwise_run(const pl_kernels *kernels, pl_threads *threads,
                           const pl_int8_depthwise *conv);

struct pl_int8_kernels {
    /* c[j] = scaling(sum over t of a[t][j] * weights[t][j]), without `zeros`. */
    void (*depthwise)(const uint8_t *a, const int32_t *weights, int64_t taps, int64_t channels,
                      const pl_int8_scaling *scaling, void *c);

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
