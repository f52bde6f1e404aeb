/* Each instruction set's softmax, normalisation, attention and recurrent kernels, against formulas
 * in double precision, on rows of every length up to several vectors. */
#include "base/random.h"
#include "kernels/attention.h"
#include "kernels/normalize.h"
#include "kernels/recurrent.h"
#include "support/isa.h"

#include <math.h>

enum { LONGEST = 70, ROOM = 4 * LONGEST + 1 };

typedef struct rows {
    float x[ROOM], u[ROOM], v[ROOM];
    float y[ROOM]; /* Starts as NaN. */
} rows;

static rows draw(int seed) {
    pl_random random = {(uint64_t)seed};
    rows r;
    for (int i = 0; i < ROOM; i++) {
        r.x[i] = (float)(3 * pl_random_normal(&random));
        r.u[i] = (float)pl_random_normal(&random);
        r.v[i] = (float)pl_random_normal(&random);
        r.y[i] = NAN;
    }
    return r;
}

static void expect(float got, double wanted) {
    if (!(fabs(got - wanted) <= 3e-6 * (1 + fabs(wanted)))) ck_abort_msg("%g, not %g", got, wanted);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

START_TEST(softmaxes_along_rows_and_down_columns) {
    const struct pl_normalize_kernels *kernels = test_kernels(_i)->normalize;
    for (int n = 1; n <= LONGEST; n++) {
        for (int variant = 0; variant < 4; variant++) {
            rows r = draw(n);
            bool logarithm = variant % 2, down = variant / 2;
            int count = down ? 3 : n, width = down ? n : 1;
            if (down)
                kernels->softmax_columns(r.y, r.x, count, width, width, logarithm);
            else
                kernels->softmax(r.y, r.x, count, logarithm);
            for (int at = 0; at < count * width; at++) {
                double sum = 0;
                for (int other = at % width; other < count * width; other += width)
                    sum += exp((double)r.x[other] - r.x[at]);
                expect(r.y[at], logarithm ? -log(sum) : 1 / sum);
            }
            ck_assert(isnan(r.y[count * width]));
        }
    }
}

START_TEST(rows_are_standardized) {
    for (int n = 1; n <= LONGEST; n++) {
        rows r = draw(n);
        bool centre = n % 3;
        test_kernels(_i)->normalize->standardize(r.y, r.x, n, centre, 0.5f, r.u,
                                                 centre ? r.v : NULL);
        double mean = 0, variance = 0;
        for (int i = 0; centre && i < n; i++)
            mean += (double)r.x[i] / n;
        for (int i = 0; i < n; i++)
            variance += pow(r.x[i] - mean, 2) / n;
        for (int i = 0; i < n; i++)
            expect(r.y[i], (r.x[i] - mean) / sqrt(variance + 0.5) * r.u[i] + (centre ? r.v[i] : 0));
        ck_assert(isnan(r.y[n]));
    }
}

START_TEST(scores_are_weighed) {
    for (int n = 1; n <= LONGEST; n++) {
        rows r = draw(n);
        uint8_t condition[LONGEST];
        double numerators[LONGEST], sum = 0;
        for (int i = 0; i < n; i++) {
            r.y[i] = r.x[i];
            condition[i] = i % 3 == 1;
            sum += numerators[i] =
                exp((condition[i] ? -1 : 2 * tanh(r.x[i] / 4) + r.u[i]) + r.v[i]);
        }
        pl_score_terms terms = {0.5f, 2, r.u, condition, true, -1, r.v};
        const struct pl_attention_kernels *kernels = test_kernels(_i)->attention;
        kernels->scale(r.y, n, kernels->weigh(r.y, n, &terms).factor);
        for (int i = 0; i < n; i++)
            expect(r.y[i], numerators[i] / sum);
        ck_assert(isnan(r.y[n]));
    }
}

START_TEST(pairs_are_rotated) {
    for (int half = 1; half <= LONGEST; half++) {
        rows r = draw(half);
        test_kernels(_i)->attention->rotate(r.y, r.x, r.u, r.v, half);
        for (int i = 0; i < 2 * half; i++)
            expect(r.y[i], (double)r.x[i] * r.u[i] +
                               (double)(i < half ? -r.x[i + half] : r.x[i - half]) * r.v[i]);
        ck_assert(isnan(r.y[2 * half]));
    }
}

START_TEST(recurrent_cells_are_updated) {
    const struct pl_recurrent_kernels *kernels = test_kernels(_i)->recurrent;
    for (int n = 1; n <= LONGEST; n++) {
        const rows r = draw(n);
        rows lstm = r, gru = r;
        kernels->lstm(r.x, r.u, n, lstm.y, lstm.v);
        kernels->gru(r.x, r.u, n, n % 2, gru.v);
        for (int i = 0; i < n; i++) {
            double in[4];
            for (int gate = 0; gate < 4; gate++)
                in[gate] = (double)r.x[gate * n + i] + r.u[gate * n + i];
            double cell = sigmoid(in[2]) * r.v[i] + sigmoid(in[0]) * tanh(in[3]);
            expect(lstm.v[i], cell);
            expect(lstm.y[i], sigmoid(in[1]) * tanh(cell));
            double fresh = tanh(r.x[2 * n + i] + (n % 2 ? sigmoid(in[1]) : 1) * r.u[2 * n + i]);
            expect(gru.v[i], sigmoid(in[0]) * r.v[i] + (1 - sigmoid(in[0])) * fresh);
        }
        ck_assert(isnan(lstm.y[n]) && lstm.v[n] == r.v[n] && gru.v[n] == r.v[n]);
    }
}

void pl_add_tests(TCase *tests) {
    int count = test_kernel_count();
    tcase_add_loop_test(tests, softmaxes_along_rows_and_down_columns, 0, count);
    tcase_add_loop_test(tests, rows_are_standardized, 0, count);
    tcase_add_loop_test(tests, scores_are_weighed, 0, count);
    tcase_add_loop_test(tests, pairs_are_rotated, 0, count);
    tcase_add_loop_test(tests, recurrent_cells_are_updated, 0, count);
}
