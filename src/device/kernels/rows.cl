/* Lines of floats that are rescaled by their own statistics. The first operand is the result, and
 * the second the elements. A thread writes only what it has read for the last time, so a result
 * may lie on an input. */

KERNEL(softmax, pl_row_parameters, 2) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    GLOBAL const float *x = OPERAND(const float, 1);
    member m = member_of(&p.lines);
    float greatest = -INFINITY, ones = 0, rest = 0;
    ALONG (i, m)
        greatest = fmax(greatest, x[place_of(&m, i)]);
    greatest = fold_team(&m, room, PL_FOLD_MAX, greatest);
    /* The terms of 1 are counted apart, or they would round small ones out of the logarithm. */
    ALONG (i, m) {
        float shifted = x[place_of(&m, i)] - greatest;
        ones += shifted == 0 ? 1 : 0;
        rest += shifted == 0 ? 0 : exp(shifted);
    }
    ones = fold_team(&m, room, PL_FOLD_SUM, ones);
    rest = fold_team(&m, room, PL_FOLD_SUM, rest);
    float share = p.variant ? log1p(ones - 1 + rest) : 1 / (ones + rest);
    ALONG (i, m) {
        float shifted = x[place_of(&m, i)] - greatest;
        OPERAND(float, 0)[place_of(&m, i)] = p.variant ? shifted - share : exp(shifted) * share;
    }
}

typedef struct statistics {
    float mean, inverse_deviation;
} statistics;

FUNCTION statistics measure(const pl_row_parameters *p, const member *m, LOCAL float *room,
                            GLOBAL const float *x) {
    float sum = 0, squares = 0, count = p->lines.length;
    if (p->variant)
        ALONG (i, *m)
            sum += x[place_of(m, i)];
    statistics s;
    sum = fold_team(m, room, PL_FOLD_SUM, sum);
    s.mean = p->variant ? sum / count : 0;
    ALONG (i, *m) {
        float difference = x[place_of(m, i)] - s.mean;
        squares = fma(difference, difference, squares);
    }
    s.inverse_deviation = 1 / sqrt(fold_team(m, room, PL_FOLD_SUM, squares) / count + p->epsilon);
    return s;
}

FUNCTION float standardised(const statistics *s, float x) {
    return (x - s->mean) * s->inverse_deviation;
}

/* Then come the scale, the bias, and where the means and the inverse deviations go. */
KERNEL(norm, pl_row_parameters, 6) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    GLOBAL const float *x = OPERAND(const float, 1), *bias = OPERAND(const float, 3);
    member m = member_of(&p.lines);
    statistics s = measure(&p, &m, room, x);
    ALONG (i, m) {
        float scale = OPERAND(const float, 2)[m.line * p.scale_step + i];
        OPERAND(float, 0)
        [place_of(&m, i)] = fma(standardised(&s, x[place_of(&m, i)]), scale,
                                bias ? bias[m.line * p.bias_step + i] : 0.0f);
    }
    if (m.leads && OPERAND(float, 4)) OPERAND(float, 4)[m.line] = s.mean;
    if (m.leads && OPERAND(float, 5)) OPERAND(float, 5)[m.line] = s.inverse_deviation;
}

/* As in ops/nn/norm_gradient.c. Then come the scale, dY, and where dY z goes. */
KERNEL(norm_gradient, pl_row_parameters, 5) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    GLOBAL const float *x = OPERAND(const float, 1), *scale = OPERAND(const float, 2);
    GLOBAL const float *dy = OPERAND(const float, 3);
    member m = member_of(&p.lines);
    statistics s = measure(&p, &m, room, x);
    float mean = 0, along = 0, count = p.lines.length;
    ALONG (i, m) {
        float h = dy[place_of(&m, i)] * scale[m.line * p.scale_step + i];
        mean += h;
        along = fma(h, standardised(&s, x[place_of(&m, i)]), along);
    }
    mean = fold_team(&m, room, PL_FOLD_SUM, p.variant ? mean : 0) / count;
    along = fold_team(&m, room, PL_FOLD_SUM, along) / count;
    ALONG (i, m) {
        int at = place_of(&m, i);
        float z = standardised(&s, x[at]), given = dy[at];
        float h = given * scale[m.line * p.scale_step + i];
        OPERAND(float, 0)[at] = (h - mean - z * along) * s.inverse_deviation;
        if (OPERAND(float, 4)) OPERAND(float, 4)[at] = given * z;
    }
}
