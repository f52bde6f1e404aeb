/* What the optimisers do to one weight of the type `real`, as PyTorch defines it, with function
 * names from TYPED(). Devices compile this text too. */

static inline real TYPED(decayed_grad)(const pl_step_factors *f, real grad, real weight) {
    return (real)f->grad_scale * grad + (real)f->weight_decay * weight;
}

static inline real TYPED(after_sgd)(const pl_step_factors *f, real grad, real weight) {
    return weight - (real)f->rate * TYPED(decayed_grad)(f, grad, weight);
}

static inline real TYPED(after_momentum)(const pl_step_factors *f, real grad, real weight,
                                         real *velocity) {
    *velocity = (real)f->momentum * *velocity + TYPED(decayed_grad)(f, grad, weight);
    return weight - (real)f->rate * *velocity;
}

static inline real TYPED(after_adamw)(const pl_step_factors *f, real grad, real weight, real *mean,
                                      real *square) {
    grad *= (real)f->grad_scale;
    *mean += (real)f->mean_share * (grad - *mean);
    *square = (real)f->square_kept * *square + (real)f->square_share * grad * grad;
    real spread = sqrt(*square) * (real)f->unbias_root + (real)f->epsilon;
    return (real)f->weight_kept * weight - (real)f->unbiased_rate * *mean / spread;
}
