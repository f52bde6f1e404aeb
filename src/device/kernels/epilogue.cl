/* The epilogue of kernels/epilogue.h, given the function `activation`. A kernel that has one takes
 * its terms as its first operands. */

typedef struct terms {
    GLOBAL const float *scale, *bias, *residual, *factor, *skip, *clamp_mask;
} terms;

#define TERMS                                                                                      \
    {                                                                                              \
        OPERAND(const float, 0), OPERAND(const float, 1), OPERAND(const float, 2),                 \
            OPERAND(const float, 3), OPERAND(const float, 4), OPERAND(const float, 5)              \
    }

FUNCTION float term_at(GLOBAL const float *term, int extent, int at, int column) {
    return term[extent == PL_TERM_WHOLE ? at : extent == PL_TERM_ROW ? column : 0];
}

/* Finishes a constant `count` of results in one column, which are to lie at `at`. It takes a term
 * at a time, so that the loads of each are in flight together. */
FUNCTION void finish_all(const pl_epilogue_parameters *e, const terms *t, float *x, const int *at,
                         int count, int column) {
    if (t->scale)
        UNROLLED (i, count)
            x[i] *= t->scale[column];
    if (t->bias)
        UNROLLED (i, count)
            x[i] += term_at(t->bias, e->bias, at[i], column);
    if (t->residual)
        UNROLLED (i, count)
            x[i] += term_at(t->residual, e->residual, at[i], column);
    UNROLLED (i, count)
        x[i] = activation(x[i], 0, 0, e->alpha, e->beta);
    if (t->factor)
        UNROLLED (i, count)
            x[i] *= term_at(t->factor, e->factor, at[i], column);
    if (t->skip)
        UNROLLED (i, count)
            x[i] += term_at(t->skip, e->skip, at[i], column);
    if (!t->clamp_mask) return;
    UNROLLED (i, count) {
        float clamped = term_at(t->clamp_mask, e->clamp_mask, at[i], column);
        x[i] = clamped >= e->low && clamped <= e->high ? x[i] : 0;
    }
}

/* What becomes of one result. */
FUNCTION float finish(const pl_epilogue_parameters *e, const terms *t, float x, int at,
                      int column) {
    finish_all(e, t, &x, &at, 1, column);
    return x;
}
