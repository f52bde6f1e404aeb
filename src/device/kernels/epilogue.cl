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

/* What becomes of the result `x`, which is to lie at `at`. */
FUNCTION float finish(const pl_epilogue_parameters *e, const terms *t, float x, int at,
                      int column) {
    if (t->scale) x *= t->scale[column];
    if (t->bias) x += term_at(t->bias, e->bias, at, column);
    if (t->residual) x += term_at(t->residual, e->residual, at, column);
    x = activation(x, 0, 0, e->alpha, e->beta);
    if (t->factor) x *= term_at(t->factor, e->factor, at, column);
    if (t->skip) x += term_at(t->skip, e->skip, at, column);
    if (!t->clamp_mask) return x;
    float clamped = term_at(t->clamp_mask, e->clamp_mask, at, column);
    return clamped >= e->low && clamped <= e->high ? x : 0;
}
