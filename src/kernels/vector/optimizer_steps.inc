/* The optimisers' loops for the type `real`, with function names from TYPED(). They are plain
 * enough for the compiler to vectorise. */

#include "kernels/step_rules.inc"

static double TYPED(sum_of_squares)(const void *elements, int64_t count) {
    const real *x = elements;
    double sums[PARTIAL_SUMS] = {0}, total = 0;
    int64_t i = 0;
    for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS)
        for (int lane = 0; lane < PARTIAL_SUMS; lane++)
            sums[lane] += (double)x[i + lane] * x[i + lane];
    for (; i < count; i++)
        total += (double)x[i] * x[i];
    for (int lane = 0; lane < PARTIAL_SUMS; lane++)
        total += sums[lane];
    return total;
}

/* A copy of the factors is one that no store can change. */
static void TYPED(sgd)(const pl_step_factors *factors, pl_step_operands o) {
    real *restrict weights = o.weights, *restrict velocity = o.first;
    const real *restrict grads = o.grads;
    const pl_step_factors f = *factors;
    if (!velocity) {
        for (int64_t i = 0; i < o.count; i++)
            weights[i] = TYPED(after_sgd)(&f, grads[i], weights[i]);
        return;
    }
    for (int64_t i = 0; i < o.count; i++)
        weights[i] = TYPED(after_momentum)(&f, grads[i], weights[i], &velocity[i]);
}

static void TYPED(adamw)(const pl_step_factors *factors, pl_step_operands o) {
    real *restrict weights = o.weights, *restrict mean = o.first, *restrict square = o.second;
    const real *restrict grads = o.grads;
    const pl_step_factors f = *factors;
    for (int64_t i = 0; i < o.count; i++)
        weights[i] = TYPED(after_adamw)(&f, grads[i], weights[i], &mean[i], &square[i]);
}
