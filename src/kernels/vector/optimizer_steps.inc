/* The optimisers' loops for the type `real`, with function names from TYPED(). They are plain
 * enough for the compiler to vectorise. */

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

static void TYPED(sgd)(const pl_step_factors *f, pl_step_operands o) {
    real *restrict weights = o.weights, *restrict velocity = o.first;
    const real *restrict grads = o.grads;
    real scale = (real)f->grad_scale, rate = (real)f->rate, decay = (real)f->weight_decay;
    real momentum = (real)f->first_decay;
    if (!velocity) {
        for (int64_t i = 0; i < o.count; i++)
            weights[i] -= rate * (scale * grads[i] + decay * weights[i]);
        return;
    }
    for (int64_t i = 0; i < o.count; i++) {
        velocity[i] = momentum * velocity[i] + (scale * grads[i] + decay * weights[i]);
        weights[i] -= rate * velocity[i];
    }
}

static void TYPED(adamw)(const pl_step_factors *f, pl_step_operands o) {
    real *restrict weights = o.weights, *restrict mean = o.first, *restrict square = o.second;
    const real *restrict grads = o.grads;
    real scale = (real)f->grad_scale, kept = (real)(1 - f->rate * f->weight_decay);
    real mean_share = (real)(1 - f->first_decay), square_share = (real)(1 - f->second_decay);
    real square_kept = (real)f->second_decay, epsilon = (real)f->epsilon;
    real step = (real)(f->rate / f->first_bias), unbias = (real)(1 / sqrt(f->second_bias));
    for (int64_t i = 0; i < o.count; i++) {
        real grad = scale * grads[i];
        mean[i] += mean_share * (grad - mean[i]);
        square[i] = square_kept * square[i] + square_share * grad * grad;
        weights[i] = kept * weights[i] - step * mean[i] / (sqrt(square[i]) * unbias + epsilon);
    }
}
