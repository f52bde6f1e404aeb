/* The steps of the optimisers that train a model, as PyTorch defines them. */
#ifndef PL_KERNELS_OPTIMIZER_H
#define PL_KERNELS_OPTIMIZER_H

#include <stdint.h>

/* The numbers of one step. */
typedef struct pl_step_factors {
    double grad_scale; /* From clipping. */
    double rate, weight_decay;
    double first_decay;             /* SGD's momentum, or AdamW's first beta. */
    double second_decay, epsilon;   /* AdamW's alone, like the next two. */
    double first_bias, second_bias; /* 1 - beta^step */
} pl_step_factors;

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
