/* Each instruction set's norms of images and recurrent cells, and their gradients. The functions
 * are written out in float64, and their gradients are central differences of those. */
#include "base/random.h"
#include "kernels/image_norm.h"
#include "kernels/recurrent.h"
#include "support/isa.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double STEP = 1e-6;

static pl_random generator;

static int64_t pick(int64_t low, int64_t high) {
    return low + (int64_t)(pl_random_bits(&generator) % (uint64_t)(high - low + 1));
}

static void fill(float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)pl_random_normal(&generator);
}

/* Memory in which anything left unwritten reads as NaN. */
static void *poisoned(size_t bytes) {
    void *memory = aligned_alloc(64, (size_t)pl_round_up((int64_t)bytes + 1, 64));
    return memset(memory, 0xff, bytes);
}

static void expect_near(double got, double expected, double magnitude) {
    if (!(fabs(got - expected) <= 2e-5 * magnitude)) ck_abort_msg("%g is not %g", got, expected);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

/* Norms */

enum { MOST_CHANNELS = 300 };

static const pl_scalar_function activations[] = {
    {PL_FN_COPY}, {PL_FN_CLAMP, 0, 1}, {PL_FN_SWISH, 1}};
static const pl_scalar_function gates[] = {
    {PL_FN_COPY}, {PL_FN_CLAMP_MASK, 0, 1}, {PL_FN_SWISH_SLOPE, 1}};

typedef struct norm_case {
    pl_image_norm norm;
    int activation;
    int64_t count;
    float *dy, *residual;
} norm_case;

/* What the kernels give. */
typedef struct norm_results {
    float *y, *dx;
    double sums[2 * MOST_CHANNELS];
} norm_results;

/* `values` holds x, then the scale and then the bias. */
static void normalise(const pl_image_norm *n, const double *values, double *out) {
    int64_t members = n->channels / n->groups, count = n->pixels * members;
    const double *scale = values + n->pixels * n->channels, *bias = scale + n->channels;
    for (int64_t first = 0; first < n->channels; first += members) {
        double mean = 0, variance = 0;
        for (int64_t i = 0; i < count; i++)
            mean += values[i / members * n->channels + first + i % members] / (double)count;
        for (int64_t i = 0; i < count; i++)
            variance += pow(values[i / members * n->channels + first + i % members] - mean, 2);
        double deviation = sqrt(variance / (double)count + n->epsilon);
        for (int64_t i = 0; i < count; i++) {
            int64_t channel = first + i % members, at = i / members * n->channels + channel;
            out[at] = (values[at] - mean) / deviation * scale[channel] + bias[channel];
        }
    }
}

static double activate(int activation, double x) {
    return activation == 0 ? x : activation == 1 ? fmin(fmax(x, 0), 1) : x * sigmoid(x);
}

/* The slope of sum(dy * activation(norm)) along `direction`, which lies as the values do. */
static double norm_slope(const norm_case *c, const double *values, const float *direction) {
    int64_t total = c->count + 2 * c->norm.channels;
    double *moved = malloc((size_t)(total + c->count) * sizeof *moved), *y = moved + total, sum = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int64_t i = 0; i < total; i++)
            moved[i] = values[i] + sign * STEP * direction[i];
        normalise(&c->norm, moved, y);
        for (int64_t i = 0; i < c->count; i++)
            sum += sign * c->dy[i] * activate(c->activation, y[i]);
    }
    free(moved);
    return sum / (2 * STEP);
}

/* On threads, the gradient overwrites that of the result. */
static norm_results run_norm(const norm_case *c, const pl_kernels *kernels, pl_threads *threads) {
    size_t bytes = (size_t)c->count * sizeof(float);
    norm_results r = {poisoned(bytes), poisoned(bytes)};
    pl_image_norm n = c->norm;
    n.kernels = kernels;
    n.threads = threads;
    n.moments = poisoned(2 * (size_t)n.channels * sizeof(float));
    n.scratch = poisoned(pl_image_norm_scratch(&n));
    pl_measure_image(&n);
    pl_normalise_image(
        &n, &(pl_epilogue){.residual = {c->residual}, .activation = activations[c->activation]},
        r.y);
    pl_pull_back_image(&n, &(pl_image_norm_gradient){threads ? memcpy(r.dx, c->dy, bytes) : c->dy,
                                                     gates[c->activation], r.dx, r.sums,
                                                     r.sums + n.channels});
    free(n.scratch);
    free(n.moments);
    return r;
}

static void check_norm(const norm_case *c, const double *y, const float *direction, double slope) {
    pl_threads *pool;
    ck_assert_ok(pl_threads_create(test_env, 3, &pool));
    for (int isa = 0; isa < test_kernel_count(); isa++) {
        norm_results r = run_norm(c, test_kernels(isa), NULL);
        norm_results shared = run_norm(c, test_kernels(isa), pool);
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < c->count + 2 * c->norm.channels; i++) {
            double term = direction[i] * (i < c->count ? r.dx[i] : r.sums[i - c->count]);
            sum += term;
            squares += term * term;
            if (i < c->count)
                expect_near(r.y[i], activate(c->activation, y[i] + c->residual[i]), 4);
        }
        expect_near(sum, slope, sqrt(squares) + 1);
        ck_assert(memcmp(r.y, shared.y, (size_t)c->count * sizeof(float)) == 0);
        ck_assert(memcmp(r.dx, shared.dx, (size_t)c->count * sizeof(float)) == 0);
        for (int64_t i = 0; i < 2 * c->norm.channels; i++)
            ck_assert(r.sums[i] == shared.sums[i]);
        for (int i = 0; i < 4; i++)
            free((float *[]){r.y, r.dx, shared.y, shared.dx}[i]);
    }
    pl_threads_destroy(pool);
}

START_TEST(norms_of_images_match_their_definition) {
    generator.state = (uint64_t)_i;
    int64_t groups = pick(1, _i % 2 ? 60 : 5), channels = groups * pick(1, _i % 2 ? 1 : 60);
    if (_i % 5 == 4) channels = (groups = pick(1, 3)) * pick(1, 2); /* A thin image. */
    int64_t pixels = pick(0, 2) ? pick(3, 90) : 90000 / channels, count = pixels * channels;
    int64_t total = count + 2 * channels;
    float *given = malloc(4 * (size_t)total * sizeof *given), *direction = given + total;
    double *values = calloc((size_t)(total + count), sizeof *values), *y = values + total;
    fill(given, 4 * total);
    for (int64_t i = 0; i < total; i++)
        values[i] = given[i] += i < count ? 3 : 0;
    norm_case c = {{NULL, NULL, pixels, channels, groups, 0.01f, given, given + count,
                    given + count + channels},
                   _i % PL_COUNT(gates),
                   count,
                   given + 2 * total,
                   given + 3 * total};
    normalise(&c.norm, values, y);
    /* Rounding may put these on either side of a kink. */
    for (int64_t i = 0; i < count; i++)
        if (fmin(fabs(y[i]), fabs(y[i] - 1)) < 1e-3) c.dy[i] = 0;
    check_norm(&c, y, direction, norm_slope(&c, values, direction));
    free(values);
    free(given);
}

/* Recurrent cells */

enum { MOST_UNITS = 35 };

/* The parts of one unit: the inputs of its gates, a GRU's shares from the state, and its states. */
enum { GATES, FROM_STATE = 4, HIDDEN = FROM_STATE + 3, CELL, PARTS };

static void step_unit(int gate_count, const double in[PARTS], double *out_hidden,
                      double *out_cell) {
    *out_cell = 0;
    if (gate_count == 1) {
        *out_hidden = tanh(in[0]);
    } else if (gate_count == 3) {
        double update = sigmoid(in[0] + in[FROM_STATE]),
               reset = sigmoid(in[1] + in[FROM_STATE + 1]);
        *out_hidden = (1 - update) * tanh(in[2] + reset * in[FROM_STATE + 2]) + update * in[HIDDEN];
    } else {
        *out_cell = sigmoid(in[2]) * in[CELL] + sigmoid(in[0]) * tanh(in[3]);
        *out_hidden = sigmoid(in[1]) * tanh(*out_cell);
    }
}

static double unit_slope(int gate_count, const double in[PARTS], int part, double dh, double dc) {
    double moved[PARTS], hidden, cell, sum = 0;
    memcpy(moved, in, sizeof moved);
    for (int sign = -1; sign <= 1; sign += 2) {
        moved[part] = in[part] + sign * STEP;
        step_unit(gate_count, moved, &hidden, &cell);
        sum += sign * (dh * hidden + dc * cell);
    }
    return sum / (2 * STEP);
}

/* `row` holds [part, unit], and ends up with the gradients. `seeds` are those of the two states,
 * and then dy. */
static void go_there_and_back(const struct pl_recurrent_kernels *kernels, int gate_count,
                              int64_t size, float *row, const float *seeds, float *out_states) {
    float before[PARTS * MOST_UNITS];
    size_t bytes = (size_t)size * sizeof(float);
    memcpy(before, row, PARTS * bytes);
    pl_cells cells = {size, row, row + HIDDEN * size, row + CELL * size};
    if (gate_count == 1) kernels->record_rnn(&cells);
    if (gate_count == 3) kernels->record_gru(&cells, row + FROM_STATE * size);
    if (gate_count == 4) kernels->record_lstm(&cells);
    memcpy(out_states, cells.hidden, 2 * bytes);
    memcpy(cells.hidden, seeds, 2 * bytes);
    const float *dy = seeds + 2 * size;
    if (gate_count == 1) kernels->pull_back_rnn(&cells, dy);
    if (gate_count == 3)
        kernels->pull_back_gru(&cells, dy, before + HIDDEN * size, before + (FROM_STATE + 2) * size,
                               memset(row + FROM_STATE * size, 0xff, 3 * bytes));
    if (gate_count == 4) kernels->pull_back_lstm(&cells, dy, before + CELL * size);
}

static void check_cells(const pl_kernels *kernels, int gate_count, int64_t size) {
    float given[PARTS * MOST_UNITS], row[PARTS * MOST_UNITS];
    float seeds[3 * MOST_UNITS], states[2 * MOST_UNITS];
    fill(given, PL_COUNT(given));
    fill(seeds, PL_COUNT(seeds));
    memcpy(row, given, sizeof row);
    go_there_and_back(kernels->recurrent, gate_count, size, row, seeds, states);
    for (int64_t unit = 0; unit < size; unit++) {
        double in[PARTS], hidden, cell, dh = (double)seeds[unit] + seeds[2 * size + unit];
        for (int part = 0; part < PARTS; part++)
            in[part] = given[part * size + unit];
        step_unit(gate_count, in, &hidden, &cell);
        expect_near(states[unit], hidden, 0.1);
        if (gate_count == 4) expect_near(states[size + unit], cell, 0.1);
        for (int part = 0; part < PARTS; part++) {
            bool is_used = part < FROM_STATE
                               ? part < gate_count
                               : part == HIDDEN || gate_count == (part == CELL ? 4 : 3);
            if (is_used)
                expect_near(row[part * size + unit],
                            unit_slope(gate_count, in, part, dh, seeds[size + unit]), 0.2);
        }
    }
    for (int64_t i = PARTS * size; i < PL_COUNT(row); i++)
        ck_assert(row[i] == given[i]);
}

START_TEST(recurrent_cells_match_their_definition) {
    generator.state = 0;
    for (int64_t size = 1; size <= MOST_UNITS; size += 2)
        for (int gate_count = 1; gate_count <= 4; gate_count += gate_count == 1 ? 2 : 1)
            check_cells(test_kernels(_i), gate_count, size);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, norms_of_images_match_their_definition, 0, 36);
    tcase_add_loop_test(tests, recurrent_cells_match_their_definition, 0, test_kernel_count());
}
