/* The steps of the optimisers that train a model, as PyTorch defines them. */
#ifndef PL_KERNELS_OPTIMIZER_H
#define PL_KERNELS_OPTIMIZER_H

#include <stdint.h>

typedef double pl_step_factor;
#include "kernels/step_factors.inc"

/* Runs of `count` elements that do not overlap. SGD has no `second`, and without momentum no
 * `first`. */
typedef struct pl_step_operands {
    void *weights, *first, *second;
    const void *grads;
    int64_t count;
} pl_step_operands;

typedef struct pl_optimizer_steps {
    double (*sum_of_squares)(const void *elements, int64_t count);
    void (*sgd)(const pl_step_factors *factors, pl_step_operands operands);
    void (*adamw)(const pl_step_factors *factors, pl_step_operands operands);
} pl_optimizer_steps;

struct pl_optimizer_kernels {
    pl_optimizer_steps f32, f64;
};

#endif
