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

typedef struct job {
    const pl_image_norm *norm;
    int64_t piece, pieces;
    float *sums;                           /* [piece, 2, channel] */
    double *totals;                        /* [2, channel] */
    float *factor, *offset, *slope, *base; /* For each channel. */
    pl_shares gated;                       /* A piece for each thread. */

    const pl_epilogue *epilogue;
    float *y;
    const pl_image_norm_gradient *gradient;
} job;

static job plan(const pl_image_norm *n, pl_scratch *scratch) {
    job j = {n, pl_max(PIECE_FLOATS / n->channels, LEAST_PIXELS)};
    j.pieces = pl_ceil_div(n->pixels, j.piece);
    j.sums = pl_scratch_take(scratch, j.pieces * n->channels, 2 * sizeof(float));
    j.totals = pl_scratch_take(scratch, n->channels, 2 * sizeof(double));
    j.factor = pl_scratch_take(scratch, n->channels, sizeof(float));
    j.offset = pl_scratch_take(scratch, n->channels, sizeof(float));
    j.slope = pl_scratch_take(scratch, n->channels, sizeof(float));
    j.base = pl_scratch_take(scratch, n->channels, sizeof(float));
    j.gated = pl_scratch_shares(scratch, n->threads, pl_min(j.piece, n->pixels) * n->channels,
                                sizeof(float));
    return j;
}

size_t pl_image_norm_scratch(const pl_image_norm *norm) {
    pl_scratch scratch = {0};
    plan(norm, &scratch);
    return scratch.used;
}

static int64_t pixels_in(const job *j, int64_t piece) {
    return pl_min(j->piece, j->norm->pixels - piece * j->piece);
}

static int64_t start_of(const job *j, int64_t piece) {
    return piece * j->piece * j->norm->channels;
}

static float *sums_of(const job *j, int64_t piece) {
    return j->sums + 2 * piece * j->norm->channels;
}

static void each_piece(job *j, pl_range_function *work) {
    pl_parallel(j->norm->threads, j->pieces, (double)(j->piece * j->norm->channels) / 2, work, j);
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
    for (int64_t i = begin; i < end; i++)
        n->kernels->channels->measure(n->x + start_of(j, i), pixels_in(j, i), n->channels,
                                      sums_of(j, i), sums_of(j, i) + n->channels);
}

void pl_measure_image(const pl_image_norm *norm) {
    job j = plan(norm, &(pl_scratch){norm->scratch});
    int64_t channels = norm->channels;
    double *means = j.totals, *variances = means + channels;
    each_piece(&j, measure_pieces);
    memset(j.totals, 0, 2 * (size_t)channels * sizeof(double));
    for (int64_t i = 0; i < j.pieces; i++) {
        const float *own = sums_of(&j, i);
        double pixels = (double)pixels_in(&j, i);
        for (int64_t c = 0; c < channels; c++)
            means[c] += pixels * own[c];
    }
    average_groups(norm, means);
    for (int64_t i = 0; i < j.pieces; i++) {
        const float *own = sums_of(&j, i);
        double pixels = (double)pixels_in(&j, i);
        for (int64_t c = 0; c < channels; c++)
            variances[c] += own[channels + c] + pixels * (own[c] - means[c]) * (own[c] - means[c]);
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
        j->factor[c] = (float)(n->scale[c] * inverse_deviation(n, c));
        j->offset[c] = (float)((n->bias ? n->bias[c] : 0) - (double)n->moments[c] * j->factor[c]);
    }
}

/* Writes a piece of the norm to `to`, and applies an epilogue whose terms lie as `x` does. */
static void normalise_piece(const job *j, int64_t piece, const pl_epilogue *epilogue, float *to) {
    const pl_image_norm *n = j->norm;
    int64_t start = start_of(j, piece), pixels = pixels_in(j, piece);
    n->kernels->channels->scale(to, n->x + start, pixels, n->channels, j->factor, j->offset);
    n->kernels->epilogue->apply(epilogue, PL_EPILOGUE_RESIDUAL,
                                &(pl_result_tile){to, 0, 0, start, 1, pixels * n->channels});
}

static void normalise_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t i = begin; i < end; i++)
        normalise_piece(j, i, j->epilogue, j->y + start_of(j, i));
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
    int64_t start = start_of(j, piece);
    return (pl_norm_piece){pixels_in(j, piece), j->norm->channels,
                           j->norm->x + start,  (has_slope(g) ? g->dx : g->dy) + start,
                           j->norm->moments,    j->factor,
                           j->offset,           g->gate.kind == PL_FN_CLAMP_MASK ? &g->gate : NULL};
}

static void sum_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    const pl_image_norm_gradient *g = j->gradient;
    for (int64_t i = begin; i < end; i++) {
        pl_norm_piece piece = piece_at(j, i);
        if (has_slope(g)) {
            float *gated = pl_share_of(j->gated, worker);
            normalise_piece(j, i, &(pl_epilogue){.activation = g->gate, .factor = {g->dy}}, gated);
            memcpy(g->dx + start_of(j, i), gated,
                   (size_t)(piece.pixels * piece.channels) * sizeof(float));
        }
        j->norm->kernels->channels->sum_gradients(&piece, sums_of(j, i),
                                                  sums_of(j, i) + piece.channels);
    }
}

static void pull_back_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t i = begin; i < end; i++) {
        pl_norm_piece piece = piece_at(j, i);
        j->norm->kernels->channels->pull_back(&piece, j->slope, j->base,
                                              j->gradient->dx + start_of(j, i));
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
        const float *own = sums_of(&j, i);
        for (int64_t k = 0; k < 2 * channels; k++)
            j.totals[k] += own[k];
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
    each_piece(&j, pull_back_pieces);
}
