/* What the formulas of functions.inc may call, beside the C library. Devices compile this text too.
 * `wide` is the widest type of float that is in use. */

/* Unlike fmin() and fmax(), these pass NaN on. */
static inline wide lesser(wide x, wide y) {
    return x < y || isnan(x) ? x : y;
}

static inline wide greater(wide x, wide y) {
    return x > y || isnan(x) ? x : y;
}

static inline wide ramp(wide x) {
    return lesser(greater(x, 0), 1);
}

static inline wide sigmoid(wide x) {
    wide e = exp(-fabs(x));
    return (x < 0 ? e : 1) / (1 + e);
}

/* A device's tanh() may stop just short of 1, and so leave a slope for large factors to magnify. */
static inline wide saturating_tanh(wide x) {
    return fabs(x) > (sizeof x == 4 ? 10 : 20) ? copysign((wide)1, x) : tanh(x);
}

static inline wide within(wide x, wide reach) {
    return lesser(greater(x, -reach), reach);
}

/* (x sigmoid(u))', given x u'. */
static inline wide slope_of_gate(wide u, wide x_times_slope_of_u) {
    return sigmoid(u) * (1 + x_times_slope_of_u * sigmoid(-u));
}

static inline wide slope_of_gelu(wide x) {
    return (erfc(-x * (wide)M_SQRT1_2) + x * exp(-x * x / 2) * (wide)(M_2_SQRTPI * M_SQRT1_2)) / 2;
}

static inline wide slope_of_gelu_tanh(wide x) {
    wide linear = (wide)(M_2_SQRTPI * M_SQRT2) * x, cubic = linear * (wide)0.044715 * x * x;
    return slope_of_gate(linear + cubic, linear + 3 * cubic);
}

static inline wide softplus(wide x) {
    return greater(x, 0) + log1p(exp(-fabs(x)));
}

static inline wide floored_remainder(wide x, wide y) {
    wide rest = fmod(x, y);
    if (rest == 0) return copysign((wide)0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
}
