/* Each instruction set's softmax, norm, attention, recurrent and similarity kernels, against
 * formulas in double precision, on rows of every length up to several vectors. */
#include "base/random.h"
#include "kernels/attention.h"
#include "kernels/normalize.h"
#include "kernels/recurrent.h"
#include "kernels/similarity.h"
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
                exp((condition[i] ? -1 : 2 * tanh(r.x[i] / 4.0) + r.u[i]) + r.v[i]);
        }
        pl_score_terms terms = {0.5f, 2, r.u, condition, true, -1, r.v};
        const struct pl_attention_kernels *kernels = test_kernels(_i)->attention;
        kernels->scale(r.y, n, kernels->weigh(r.y, n, &terms).factor);
        for (int i = 0; i < n; i++)
            expect(r.y[i], numerators[i] / sum);
        ck_assert(isnan(r.y[n]));
    }
}

START_TEST(scores_are_pulled_back) {
    for (int n = 1; n <= LONGEST; n++) {
        rows r = draw(n);
        uint8_t condition[LONGEST];
        float gradients[LONGEST], inner[LONGEST];
        for (int i = 0; i < n; i++) {
            r.y[i] = r.x[i];
            gradients[i] = r.v[i];
            condition[i] = i % 3 == 1;
        }
        pl_score_terms terms = {0.5f, 2, r.u, condition, true, -1};
        pl_query_summary query = {{9, 1000}, 0.25f};
        test_kernels(_i)->attention->pull_back(r.y, gradients, n, &terms, &query, inner);
        for (int i = 0; i < n; i++) {
            double t = tanh(r.x[i] / 4.0),
                   weight = 1000 * exp((condition[i] ? -1 : 2 * t + r.u[i]) - 9);
            expect(r.y[i], weight);
            expect(inner[i], weight * (r.v[i] - 0.25));
            expect(gradients[i], condition[i] ? 0 : weight * (r.v[i] - 0.25) * 0.5 * (1 - t * t));
        }
        ck_assert(isnan(r.y[n]));
    }
}

/* The sum of dy times the normalised and scaled x, with element `moved` of x moved by `step`. */
static double weighted_norm(const rows *r, int n, bool centre, int moved, double step) {
    double mean = 0, variance = 0, sum = 0;
    for (int i = 0; centre && i < n; i++)
        mean += (r->x[i] + step * (i == moved)) / n;
    for (int i = 0; i < n; i++) {
        double deviation = r->x[i] + step * (i == moved) - mean;
        variance += deviation * deviation / n;
        sum += deviation * r->u[i] * r->v[i];
    }
    return sum / sqrt(variance + 0.5);
}

START_TEST(norms_are_pulled_back) {
    for (int n = 1; n <= LONGEST; n++) {
        rows r = draw(n);
        bool centre = n % 3 != 0;
        float terms[LONGEST];
        double sum = 0;
        test_kernels(_i)->normalize->pull_back(r.y, terms, r.x, r.v, n, centre, 0.5f, r.u);
        for (int i = 0; i < n; i++) {
            double rise =
                weighted_norm(&r, n, centre, i, 1e-5) - weighted_norm(&r, n, centre, i, -1e-5);
            expect(r.y[i], rise / 2e-5);
            sum += (double)terms[i] * r.u[i];
        }
        expect(sum / n, weighted_norm(&r, n, centre, 0, 0) / n);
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

START_TEST(rows_are_compared_with_vectors) {
    enum { HEIGHT = PL_SIMILARITY_ROWS + 3, VECTORS = 16 };
    const pl_kernels *kernels = test_kernels(_i);
    for (int variant = 0; variant < 6; variant++) {
        int features = 1 + 3 * variant, lanes = kernels->lanes;
        rows r = draw(variant);
        pl_similarity s = {r.u, VECTORS, features, variant % 2, 0.03f, 0.5f, 1 + variant / 2};
        kernels->similarity->compare(&s, r.v, HEIGHT, r.y);
        for (int at = 0; at < HEIGHT * VECTORS; at++) {
            double sum = 0;
            for (int k = 0, j = at % VECTORS; k < features; k++) {
                double x = r.v[at / VECTORS * features + k];
                double v = r.u[(j / lanes * features + k) * lanes + j % lanes];
                sum += s.is_distance ? (x - v) * (x - v) : x * v;
            }
            expect(r.y[at], pow(s.scale * sum + s.offset, s.degree));
        }
        ck_assert(isnan(r.y[HEIGHT * VECTORS]));
    }
}

START_TEST(dot_products_are_added) {
    enum { HEIGHT = 6, STEP = 40 };
    for (int length = 0; length < STEP; length++) {
        rows r = draw(length);
        double sums[2 * HEIGHT] = {1, 1, 1};
        r.u[length] = r.v[length] = NAN;
        test_kernels(_i)->similarity->add_dots(sums, 2, r.u, STEP, HEIGHT, r.v, length);
        for (int i = 0; i < HEIGHT; i++) {
            double sum = i < 2;
            for (int k = 0; k < length; k++)
                sum += (double)r.u[i * STEP + k] * r.v[k];
            expect((float)sums[2 * i], sum);
            ck_assert(sums[2 * i + 1] == (i == 0));
        }
    }
}

void pl_add_tests(TCase *tests) {
    int count = test_kernel_count();
    tcase_add_loop_test(tests, softmaxes_along_rows_and_down_columns, 0, count);
    tcase_add_loop_test(tests, rows_are_standardized, 0, count);
    tcase_add_loop_test(tests, scores_are_weighed, 0, count);
    tcase_add_loop_test(tests, scores_are_pulled_back, 0, count);
    tcase_add_loop_test(tests, norms_are_pulled_back, 0, count);
    tcase_add_loop_test(tests, pairs_are_rotated, 0, count);
    tcase_add_loop_test(tests, recurrent_cells_are_updated, 0, count);
    tcase_add_loop_test(tests, rows_are_compared_with_vectors, 0, count);
    tcase_add_loop_test(tests, dot_products_are_added, 0, count);
}
