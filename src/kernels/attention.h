/* The parts of attention that lie between its matrix products, for one row of float32. */
#ifndef PL_KERNELS_ATTENTION_H
#define PL_KERNELS_ATTENTION_H

#include <stdbool.h>
#include <stdint.h>

/* What happens to a row of scores ahead of the softmax, in this order. Rows that are NULL are
 * absent, and the others may be unaligned. */
typedef struct pl_score_terms {
    float scale;
    float softcap; /* If it is not 0, s becomes softcap * tanh(s / softcap). */
    const void *bias;
    const uint8_t *condition; /* Where this is `fill_when`, s becomes `fill`. */
    bool fill_when;
    float fill;
    const void *mask;
} pl_score_terms;

struct pl_attention_kernels {
    /* Turns scores into the numerators of their softmax, and returns the denominator. */
    float (*weigh)(float *scores, int64_t count, const pl_score_terms *terms);

    /* How many scores are left without those at the end that `mask` shuts out, by adding minus
     * infinity or the least float. If it shuts out all of them, or nearly so, all are left. */
    int64_t (*unmasked)(const void *mask, int64_t count);

    /* row *= factor */
    void (*scale)(float *row, int64_t count, float factor);

    /* y = x cos + (-x[half:], x[:half]) sin, for rows of 2 * half floats. Only `y` is aligned. */
    void (*rotate)(float *y, const void *x, const void *cos, const void *sin, int64_t half);
};

#endif
