/* Threads share pieces of the pixels. Each piece has sums of its own, which are then pooled in
 * order and in float64. With g the gradient of the norm, r its inverse deviation and means over a
 * group:
 *
 *   dx = r (scale g - mean(scale g) - (x - mean) r^2 mean(scale g (x - mean))) */
#include "kernels/image_norm.h"

#include "kernels/channels.h"
#include "kernels/conv/methods.h"

#include <math.h>
#include <string.h>

/* A piece stays in the first cache between two passes, unless pooling would then cost as much. */
enum { PIECE_FLOATS = 8192, LEAST_PIXELS = 32 };

/* Few channels would leave vectors partly empty, so this many pixels are then taken for one. */
enum { FOLD = 16 };

typedef struct job {
    const pl_image_norm *norm;
    int64_t width;         /* The channels of a folded pixel. */
    int64_t folded, piece; /* Such pixels in all, and in a piece. */
    int64_t pieces;        /* The pixels that are left over are one more, which is not folded. */
    float *sums;           /* [piece, 2, width] */
    double *totals;        /* [2, channel] */
    float *mean, *factor, *offset, *slope, *base; /* For each of the width. */
    pl_shares gated;                              /* A piece for each thread. */

    const pl_epilogue *epilogue;
    float *y;
    const pl_image_norm_gradient *gradient;
} job;

static job plan(const pl_image_norm *n, pl_scratch *scratch) {
    int64_t fold = n->channels < FOLD && n->pixels >= FOLD ? FOLD : 1;
    job j = {n, n->channels * fold, n->pixels / fold};
    j.piece = pl_max(PIECE_FLOATS / j.width, LEAST_PIXELS);
    j.pieces = pl_ceil_div(j.folded, j.piece) + (n->pixels % fold != 0);
    j.sums = pl_scratch_take(scratch, j.pieces * j.width, 2 * sizeof(float));
    j.totals = pl_scratch_take(scratch, n->channels, 2 * sizeof(double));
    j.mean = pl_scratch_take(scratch, j.width, sizeof(float));
    j.factor = pl_scratch_take(scratch, j.width, sizeof(float));
    j.offset = pl_scratch_take(scratch, j.width, sizeof(float));
    j.slope = pl_scratch_take(scratch, j.width, sizeof(float));
    j.base = pl_scratch_take(scratch, j.width, sizeof(float));
    j.gated =
        pl_scratch_shares(scratch, n->threads, pl_min(j.piece, j.folded) * j.width, sizeof(float));
    return j;
}

size_t pl_image_norm_scratch(const pl_image_norm *norm) {
    pl_scratch scratch = {0};
    plan(norm, &scratch);
    return scratch.used;
}

typedef struct extent {
    int64_t start, pixels, channels;
} extent;

static extent extent_of(const job *j, int64_t piece) {
    const pl_image_norm *n = j->norm;
    int64_t first = piece * j->piece, rest = j->folded * j->width;
    if (first >= j->folded) return (extent){rest, n->pixels - rest / n->channels, n->channels};
    return (extent){first * j->width, pl_min(j->piece, j->folded - first), j->width};
}

/* Repeats a number for each channel across the width. */
static void repeat(const job *j, float *values) {
    for (int64_t i = j->norm->channels; i < j->width; i++)
        values[i] = values[i - j->norm->channels];
}

static float *sums_of(const job *j, int64_t piece) {
    return j->sums + 2 * piece * j->width;
}

static void each_piece(job *j, pl_range_function *work) {
    pl_parallel(j->norm->threads, j->pieces, (double)(j->piece * j->width) / 2, work, j);
}

/* Replaces each channel's total by the mean over the elements of its group. */
static void average_groups(const pl_image_norm *n, double *totals) {
    int64_t members = n->channels / n->groups;
    for (double *group = totals; group < totals + n->channels; group += members) {
        double sum = 0;
        for (int64_t i = 0; i < members; i++)
            sum += group[i];
        for (int64_t i = 0; i < members; i++)
            group[i] = sum / ((double)n->pixels * (double)members);
    }
}

/* Moments */

static void measure_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_image_norm *n = j->norm;
    for (int64_t i = begin; i < end; i++) {
        extent e = extent_of(j, i);
        n->kernels->channels->measure(n->x + e.start, e.pixels, e.channels, sums_of(j, i),
                                      sums_of(j, i) + j->width);
    }
}

void pl_measure_image(const pl_image_norm *norm) {
    job j = plan(norm, &(pl_scratch){norm->scratch});
    int64_t channels = norm->channels;
    double *means = j.totals, *variances = means + channels;
    each_piece(&j, measure_pieces);
    memset(j.totals, 0, 2 * (size_t)channels * sizeof(double));
    for (int64_t i = 0; i < j.pieces; i++) {
        extent e = extent_of(&j, i);
        for (const float *own = sums_of(&j, i); own < sums_of(&j, i) + e.channels; own += channels)
            for (int64_t c = 0; c < channels; c++)
                means[c] += (double)e.pixels * own[c];
    }
    average_groups(norm, means);
    for (int64_t i = 0; i < j.pieces; i++) {
        extent e = extent_of(&j, i);
        for (const float *own = sums_of(&j, i); own < sums_of(&j, i) + e.channels; own += channels)
            for (int64_t c = 0; c < channels; c++)
                variances[c] +=
                    own[j.width + c] + (double)e.pixels * (own[c] - means[c]) * (own[c] - means[c]);
    }
    average_groups(norm, variances);
    for (int64_t i = 0; i < 2 * channels; i++)
        norm->moments[i] = (float)j.totals[i];
}

/* The norm */

static double inverse_deviation(const pl_image_norm *n, int64_t channel) {
    return 1 / sqrt((double)n->moments[n->channels + channel] + n->epsilon);
}

/* The norm is x * factor + offset. The gradient's gate gets the very same numbers from these. */
static void find_factors(const job *j) {
    const pl_image_norm *n = j->norm;
    for (int64_t c = 0; c < n->channels; c++) {
        j->mean[c] = n->moments[c];
        j->factor[c] = (float)(n->scale[c] * inverse_deviation(n, c));
        j->offset[c] = (float)((n->bias ? n->bias[c] : 0) - (double)n->moments[c] * j->factor[c]);
    }
    repeat(j, j->mean);
    repeat(j, j->factor);
    repeat(j, j->offset);
}

/* Writes a piece of the norm to `to`, and applies an epilogue whose terms lie as `x` does. */
static void normalise_piece(const job *j, int64_t piece, const pl_epilogue *epilogue, float *to) {
    const pl_image_norm *n = j->norm;
    extent e = extent_of(j, piece);
    n->kernels->channels->scale(to, n->x + e.start, e.pixels, e.channels, j->factor, j->offset);
    n->kernels->epilogue->apply(epilogue, PL_EPILOGUE_RESIDUAL,
                                &(pl_result_tile){to, 0, 0, e.start, 1, e.pixels * e.channels});
}

static void normalise_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t i = begin; i < end; i++)
        normalise_piece(j, i, j->epilogue, j->y + extent_of(j, i).start);
}

void pl_normalise_image(const pl_image_norm *norm, const pl_epilogue *epilogue, float *y) {
    job j = plan(norm, &(pl_scratch){norm->scratch});
    j.epilogue = epilogue;
    j.y = y;
    find_factors(&j);
    each_piece(&j, normalise_pieces);
}

/* The gradient */

/* A slope is too costly to compute in both passes, so the first leaves its product in `dx`. */
static bool has_slope(const pl_image_norm_gradient *g) {
    return g->gate.kind != PL_FN_COPY && g->gate.kind != PL_FN_CLAMP_MASK;
}

static pl_norm_piece piece_at(const job *j, int64_t piece) {
    const pl_image_norm_gradient *g = j->gradient;
    extent e = extent_of(j, piece);
    return (pl_norm_piece){e.pixels,
                           e.channels,
                           j->norm->x + e.start,
                           (has_slope(g) ? g->dx : g->dy) + e.start,
                           j->mean,
                           j->factor,
                           j->offset,
                           g->gate.kind == PL_FN_CLAMP_MASK ? &g->gate : NULL};
}

static void sum_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_image_norm_gradient *g = j->gradient;
    for (int64_t i = begin; i < end; i++) {
        pl_norm_piece piece = piece_at(j, i);
        if (has_slope(g)) {
            float *gated = pl_share_of(j->gated, worker);
            normalise_piece(j, i, &(pl_epilogue){.activation = g->gate, .factor = {g->dy}}, gated);
            memcpy(g->dx + extent_of(j, i).start, gated,
                   (size_t)(piece.pixels * piece.channels) * sizeof(float));
        }
        j->norm->kernels->channels->sum_gradients(&piece, sums_of(j, i), sums_of(j, i) + j->width);
    }
}

static void pull_back_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t i = begin; i < end; i++) {
        pl_norm_piece piece = piece_at(j, i);
        j->norm->kernels->channels->pull_back(&piece, j->slope, j->base,
                                              j->gradient->dx + extent_of(j, i).start);
    }
}

void pl_pull_back_image(const pl_image_norm *norm, const pl_image_norm_gradient *gradient) {
    job j = plan(norm, &(pl_scratch){norm->scratch});
    int64_t channels = norm->channels;
    double *sums = j.totals, *products = sums + channels;
    j.gradient = gradient;
    find_factors(&j);
    each_piece(&j, sum_pieces);
    memset(j.totals, 0, 2 * (size_t)channels * sizeof(double));
    for (int64_t i = 0; i < j.pieces; i++) {
        extent e = extent_of(&j, i);
        for (const float *own = sums_of(&j, i); own < sums_of(&j, i) + e.channels; own += channels)
            for (int64_t c = 0; c < channels; c++) {
                sums[c] += own[c];
                products[c] += own[j.width + c];
            }
    }
    for (int64_t c = 0; c < channels; c++) {
        gradient->dbias[c] += sums[c];
        gradient->dscale[c] += products[c] * inverse_deviation(norm, c);
        sums[c] *= norm->scale[c];
        products[c] *= norm->scale[c];
    }
    average_groups(norm, sums);
    average_groups(norm, products);
    for (int64_t c = 0; c < channels; c++) {
        double r = inverse_deviation(norm, c);
        j.slope[c] = (float)(-r * r * r * products[c]);
        j.base[c] = (float)(-r * sums[c]);
    }
    repeat(&j, j.slope);
    repeat(&j, j.base);
    each_piece(&j, pull_back_pieces);
}
