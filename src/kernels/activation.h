/* The functions that a kernel can apply to its results while they are still in the cache. */
#ifndef PL_KERNELS_ACTIVATION_H
#define PL_KERNELS_ACTIVATION_H

#include <stdint.h>

typedef enum pl_activation_kind {
    PL_ACTIVATION_NONE = 0,
    PL_ACTIVATION_CLAMP,      /* min(max(x, alpha), beta); Relu is 0 and infinity. */
    PL_ACTIVATION_LEAKY_RELU, /* x < 0 ? alpha * x : x */
    PL_ACTIVATION_SIGMOID,
    PL_ACTIVATION_TANH,
    PL_ACTIVATION_SILU,         /* x * sigmoid(x) */
    PL_ACTIVATION_HARD_SIGMOID, /* clamp(alpha * x + beta, 0, 1) */
    PL_ACTIVATION_HARD_SWISH,   /* x * clamp(alpha * x + beta, 0, 1) */
    PL_ACTIVATION_GELU,         /* x * (1 + erf(x / sqrt(2))) / 2 */
    PL_ACTIVATION_GELU_TANH,    /* x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2 */
    PL_ACTIVATION_QUICK_GELU,   /* x * sigmoid(alpha * x) */
} pl_activation_kind;

/* A zeroed one changes nothing. All pass NaN on. */
typedef struct pl_activation {
    pl_activation_kind kind;
    float alpha, beta;
} pl_activation;

struct pl_activation_kernels {
    /* Applies `activation` to `rows` rows of `count` floats, which start `stride` floats apart on
     * both sides. `to` may be `from`. */
    void (*apply)(const pl_activation *activation, float *to, const float *from, int64_t rows,
                  int64_t stride, int64_t count);
};

#endif
