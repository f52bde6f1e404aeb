#include "kernels/normalize.h"

#include "kernels/vector/row.h"
#include "kernels/vector/special.h"

#include <math.h>

/* The sum of a softmax's terms, with those that are exactly 1 counted apart. Added to a 1, small
 * terms would be rounded away, and they are all of the logarithm of a confident prediction. */
typedef struct split_sum {
    pl_vf ones, rest;
} split_sum;

PL_INLINE void add_term(split_sum *sum, pl_vf shifted) {
    pl_vi is_greatest = shifted == 0;
    sum->ones += pl_vf_keep(is_greatest, pl_vf_splat(1));
    sum->rest += pl_vf_keep(~is_greatest, pl_vf_exp_negative(shifted));
}

static void softmax(float *to, const float *from, int64_t count, bool logarithm) {
    float most = pl_row_max(from, count);
    if (!logarithm) {
        pl_row_scale(to, to, count, 1 / pl_row_exp(to, from, count, most));
        return;
    }
    split_sum sum = {0};
    for (int64_t i = 0; i < count; i += PL_LANES) {
        pl_vf shifted = pl_vf_load_up_to(from + i, count - i) - most;
        add_term(&sum, pl_vf_keep_first(shifted, count - i, -PL_INFINITY));
    }
    float excess = pl_vf_sum(sum.ones) - 1 + pl_vf_sum(sum.rest);
    float log_sum = excess < 1 ? log1pf(excess) : logf(1 + excess); /* The second is the quicker. */
    for (int64_t i = 0; i < count; i += PL_LANES) {
        pl_vf shifted = pl_vf_load_up_to(from + i, count - i) - most;
        pl_vf_store_up_to(to + i, shifted - log_sum, count - i);
    }
}

static void softmax_columns(float *to, const float *from, int64_t count, int64_t stride,
                            int64_t width, bool logarithm) {
    int64_t end = count * stride;
    for (int64_t column = 0; column < width; column += PL_LANES) {
        int64_t left = width - column;
        pl_vf most = pl_vf_splat(-PL_INFINITY);
        split_sum sum = {0};
        for (int64_t at = column; at < end; at += stride)
            most = pl_vf_max(most, pl_vf_load_up_to(from + at, left));
        for (int64_t at = column; at < end; at += stride) {
            pl_vf shifted = pl_vf_load_up_to(from + at, left) - most;
            add_term(&sum, shifted);
            pl_vf_store_up_to(to + at, logarithm ? shifted : pl_vf_exp_negative(shifted), left);
        }
        pl_vf norm = logarithm ? pl_vf_log1p(sum.ones - 1 + sum.rest) : 1 / (sum.ones + sum.rest);
        for (int64_t at = column; at < end; at += stride) {
            pl_vf v = pl_vf_load_up_to(to + at, left);
            pl_vf_store_up_to(to + at, logarithm ? v - norm : v * norm, left);
        }
    }
}

/* The sum of (row - origin), or of its square. Runs of floats are summed apart, in several
 * vectors, which hides the adder's latency and keeps a long row accurate. */
PL_INLINE float sum_about(const float *row, int64_t count, float origin, bool squared) {
    enum { WAYS = 4, STEP = WAYS * PL_LANES, RUN = 64 * STEP };
    double total = 0;
    for (;; row += RUN, count -= RUN) {
        int64_t i = 0, end = count < RUN ? count : RUN;
        pl_vf sums[WAYS] = {0};
        for (; i + STEP <= end; i += STEP) {
            for (int way = 0; way < WAYS; way++) {
                pl_vf d = pl_vf_load(row + i + way * PL_LANES) - origin;
                sums[way] = squared ? pl_vf_fma(d, d, sums[way]) : sums[way] + d;
            }
        }
        for (; i < end; i += PL_LANES) {
            pl_vf d = pl_vf_keep_first(pl_vf_load_up_to(row + i, end - i) - origin, end - i, 0);
            sums[0] = squared ? pl_vf_fma(d, d, sums[0]) : sums[0] + d;
        }
        total += pl_vf_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
        if (count <= RUN) break;
    }
    return (float)total;
}

/* Two passes: the mean of squares less the square of the mean would cancel. */
PL_INLINE pl_row_statistics measure(const float *row, int64_t count, bool centre, float epsilon) {
    float mean = centre ? sum_about(row, count, 0, false) / (float)count : 0;
    float variance = sum_about(row, count, mean, true) / (float)count;
    return (pl_row_statistics){mean, 1 / sqrtf(variance + epsilon)};
}

static pl_row_statistics standardize(float *to, const float *from, int64_t count, bool centre,
                                     float epsilon, const float *scale, const float *bias) {
    pl_row_statistics row = measure(from, count, centre, epsilon);
    for (int64_t i = 0; i < count; i += PL_LANES) {
        int64_t left = count - i;
        pl_vf y = (pl_vf_load_up_to(from + i, left) - row.mean) * row.inverse_deviation;
        pl_vf offset = bias ? pl_vf_load_up_to(bias + i, left) : (pl_vf){0};
        pl_vf_store_up_to(to + i, pl_vf_fma(y, pl_vf_load_up_to(scale + i, left), offset), left);
    }
    return row;
}

/* With z the standardised x, r the inverse deviation, and h = dy scale:
 * dx = r (h - mean(h) - z mean(h z)). Without centring, mean(h) is left out. */
static void pull_back(float *out_dx, float *out_dscale, const float *x, const float *dy,
                      int64_t count, bool centre, float epsilon, const float *scale) {
    enum { RUN = 64 * PL_LANES }; /* Runs are summed apart, which keeps a long row accurate. */
    pl_row_statistics row = measure(x, count, centre, epsilon);
    double total_h = 0, total_hz = 0;
    for (int64_t start = 0; start < count; start += RUN) {
        pl_vf sum_h = {0}, sum_hz = {0};
        for (int64_t i = start; i < count && i < start + RUN; i += PL_LANES) {
            pl_vf z = (pl_vf_load_up_to(x + i, count - i) - row.mean) * row.inverse_deviation;
            pl_vf h = pl_vf_load_up_to(dy + i, count - i) * pl_vf_load_up_to(scale + i, count - i);
            sum_h += h;
            sum_hz += pl_vf_keep_first(h * z, count - i, 0);
        }
        total_h += pl_vf_sum(sum_h);
        total_hz += pl_vf_sum(sum_hz);
    }
    float mean_h = centre ? (float)(total_h / (double)count) : 0;
    float mean_hz = (float)(total_hz / (double)count);
    for (int64_t i = 0; i < count; i += PL_LANES) {
        int64_t left = count - i;
        pl_vf z = (pl_vf_load_up_to(x + i, left) - row.mean) * row.inverse_deviation;
        pl_vf g = pl_vf_load_up_to(dy + i, left), h = g * pl_vf_load_up_to(scale + i, left);
        if (out_dscale) pl_vf_store_up_to(out_dscale + i, g * z, left);
        pl_vf_store_up_to(out_dx + i, (h - z * mean_hz - mean_h) * row.inverse_deviation, left);
    }
}

const struct pl_normalize_kernels PL_FOR_ISA(pl_normalize_kernels) = {
    .softmax = softmax,
    .softmax_columns = softmax_columns,
    .standardize = standardize,
    .pull_back = pull_back,
};
