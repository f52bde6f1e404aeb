/* The numbers of one step of an optimiser, in the type `pl_step_factor`. Devices compile this text
 * too. */
typedef struct pl_step_factors {
    pl_step_factor grad_scale; /* From clipping. */

    /* SGD's */
    pl_step_factor rate, weight_decay, momentum;

    /* AdamW's */
    pl_step_factor weight_kept;               /* 1 - rate * weight decay */
    pl_step_factor mean_share, square_share;  /* 1 - beta */
    pl_step_factor square_kept, epsilon;      /* The first is beta2. */
    pl_step_factor unbiased_rate, unbias_root; /* rate / (1 - beta1^t), and 1 / sqrt(1 - beta2^t) */
} pl_step_factors;
