/* Winograd's inner product, against sums in float64. It is right on any CPU with AVX2, though it is
 * not quicker on all. */
#include "base/buffer.h"
#include "base/convert.h"
#include "base/integer.h"
#include "base/random.h"
#include "kernels/gemm.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 160, MOST_DEPTH = 1300, MOST_COLUMNS = 704, STORAGES = 3 };

/* Plain products take a depth such as this in one block, so their bits can be compared. */
enum { M = 43, K = 203, N = MOST_COLUMNS };

static const plait_dtype storages[STORAGES] = {PLAIT_FLOAT32, PLAIT_BFLOAT16, PLAIT_FLOAT16};

static float a[MOST_ROWS][MOST_DEPTH], b[MOST_DEPTH][MOST_COLUMNS], bias[MOST_COLUMNS];
typedef float results[MOST_ROWS][MOST_COLUMNS];
static results got, other;

static pl_random generator = {1};

/* Each test runs with the best vectors and then with AVX2's. */
enum { SETS = 2 };
static pl_kernels kernels;

/* Returns what is left of a test's index. */
static int choose_set(int index) {
    kernels = *pl_kernels_with(index % SETS ? ~(pl_cpu_features)PL_CPU_AVX512 : ~0u);
    kernels.features |= PL_CPU_ADDERS;
    return index / SETS;
}

/* Rows of unlike sizes and of one sign, as after a ReLU, and weights that are exact in `storage`.
 */
static void draw(plait_dtype storage) {
    for (int i = 0; i < MOST_ROWS; i++)
        for (int t = 0; t < MOST_DEPTH; t++)
            a[i][t] = (float)(fabs(pl_random_normal(&generator)) * pow(10, i % 13 - 6));
    for (int t = 0; t < MOST_DEPTH; t++) {
        for (int j = 0; j < MOST_COLUMNS; j++) {
            double weight = pl_random_normal(&generator) * 0.03;
            float stored;
            pl_convert(&stored, storage, &weight, PLAIT_FLOAT64, 1);
            pl_convert(&b[t][j], PLAIT_FLOAT32, &stored, storage, 1);
        }
    }
    for (int j = 0; j < MOST_COLUMNS; j++)
        bias[j] = (float)(pl_random_normal(&generator) * 1e-7);
}

/* Packs n columns of the weights from `column` on, in slabs that end within a group of levels. */
static pl_buffer *pack(int64_t k, int64_t column, int64_t n, plait_dtype storage,
                       pl_threads *threads, const pl_packed **out_weights) {
    pl_packed_layout layout = {pl_gemm_kernel_for(&kernels, PLAIT_FLOAT32, storage), k, n};
    pl_buffer *packed = pl_buffer_create(test_env, pl_packed_size(&layout));
    memset(packed->data, 0xFF, pl_packed_size(&layout));
    for (int64_t row = 0; row < k; row += 64) {
        pl_weights_part slab = {{&b[row][column], MOST_COLUMNS, 1}, pl_min(64, k - row), n, row};
        *out_weights = pl_pack(&layout, threads, &slab, packed->data);
    }
    return packed;
}

static void multiply_packed(pl_gemm g, pl_threads *threads, results c) {
    g.a = (pl_matrix){a, MOST_DEPTH, 1};
    g.c = c;
    g.c_stride = MOST_COLUMNS;
    pl_buffer *scratch = pl_buffer_create(test_env, pl_gemm_scratch_size(&kernels, threads, &g));
    g.scratch = scratch->data;
    pl_gemm_run(&kernels, threads, &g);
    pl_buffer_release(scratch);
}

static void multiply(pl_gemm g, plait_dtype storage, pl_threads *threads, results c) {
    pl_buffer *packed = pack(g.k, 0, g.n, storage, threads, &g.weights);
    multiply_packed(g, threads, c);
    pl_buffer_release(packed);
}

/* Each error is measured against the terms of its own sum, as a plain product's would be. */
static void expect_close(const pl_gemm *g, double tolerance) {
    for (int i = 0; i < g->m; i++) {
        for (int j = 0; j < g->n; j++) {
            double sum = g->epilogue.bias ? bias[j] : 0, squares = sum * sum;
            for (int t = 0; t < g->k; t++) {
                double term = (double)a[i][t] * b[t][j];
                sum += term;
                squares += term * term;
            }
            if (!(fabs(got[i][j] - sum) <= tolerance * sqrt(squares)))
                ck_abort_msg("C[%d, %d] is %.9g, not %.9g", i, j, got[i][j], sum);
        }
    }
}

static void multiply_both_ways(void) {
    multiply((pl_gemm){M, N, K, .allows_winograd = true}, PLAIT_FLOAT32, NULL, got);
    multiply((pl_gemm){M, N, K}, PLAIT_FLOAT32, NULL, other);
}

static bool is_plain(int row, int panel) {
    int width = kernels.gemm->panel_width;
    const void *found = &got[row][panel * width], *plain = &other[row][panel * width];
    return memcmp(found, plain, (size_t)width * sizeof(float)) == 0;
}

START_TEST(products_are_close_and_the_same_on_any_threads) {
    static const int sizes[][3] = {
        {25, 192, 683}, {31, 700, 197}, {160, 280, 1300}, {58, 200, 769}};
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, 3, &threads));
    plait_dtype storage = storages[choose_set(_i)];
    draw(storage);
    for (int i = 0; i < PL_COUNT(sizes); i++) {
        pl_gemm g = {sizes[i][0], sizes[i][1], sizes[i][2], .epilogue = {bias},
                     .allows_winograd = true};
        multiply(g, storage, NULL, got);
        expect_close(&g, 1e-5);
        multiply(g, storage, threads, other);
        for (int row = 0; row < g.m; row++)
            ck_assert_mem_eq(got[row], other[row], (size_t)g.n * sizeof(float));
        g.allows_winograd = false;
        multiply(g, storage, NULL, other);
        ck_assert_mem_ne(got[0], other[0], (size_t)g.n * sizeof(float));
    }
    pl_threads_destroy(threads);
}

enum { SPARSE, SMALL_ROW, SMALL_LAST_ROW, SMALL, LARGE, WHOLE, INFINITE, NOT_A_NUMBER, SPOILINGS };

static float spoilt(int how, float weight, int t, int j) {
    switch (how) {
    case SPARSE: return j == 7 && t % 4 == 0 ? 0 : weight;
    case SMALL_ROW: return t == 9 ? weight / 50 : weight;
    case SMALL_LAST_ROW: return t == K - 1 ? weight / 50 : weight;
    case SMALL: return j == 7 ? weight / 10 : weight;
    case LARGE: return j == 7 ? weight * 10 : weight;
    case WHOLE: return weight < 0 ? -1 : 1;
    case INFINITE: return t == 3 && j == 7 ? INFINITY : weight;
    default: return t == 3 && j == 7 ? NAN : weight;
    }
}

START_TEST(a_panel_that_does_not_suit_is_plain) {
    enum { SPOILT = 2 };
    int how = choose_set(_i), width = kernels.gemm->panel_width;
    draw(PLAIT_FLOAT32);
    for (int t = 0; t < K; t++)
        for (int j = 0; j < width; j++)
            b[t][SPOILT * width + j] = spoilt(how, b[t][SPOILT * width + j], t, j);
    multiply_both_ways();
    for (int row = 0; row < M; row++)
        for (int panel = 0; panel < N / width; panel++)
            ck_assert_int_eq(is_plain(row, panel), panel == SPOILT);
}

START_TEST(a_row_that_does_not_suit_is_plain) {
    enum { ZEROS = 0, ONE_HOT = 2, TINY = 3, VAST = 11, WITH_INFINITY = 12, WITH_NAN = M - 1 };
    choose_set(_i);
    draw(PLAIT_FLOAT32);
    for (int t = 0; t < K; t++) {
        a[ZEROS][t] = 0;
        a[ONE_HOT][t] = t == 30;
        a[TINY][t] *= 1e-25f;
        a[VAST][t] *= 1e25f;
    }
    a[WITH_INFINITY][1] = -INFINITY;
    a[WITH_NAN][K - 1] = NAN;
    multiply_both_ways();
    for (int row = 0; row < M; row++)
        ck_assert_int_eq(is_plain(row, 1), row == ZEROS || row == ONE_HOT || row == TINY ||
                                               row == VAST || row == WITH_INFINITY ||
                                               row == WITH_NAN);
}

/* The worst that the guards let through: all that is large in A meets the least row of B, and the
 * columns are as unlike as they may be. */
START_TEST(errors_stay_small_at_the_limits_of_what_suits) {
    choose_set(_i);
    draw(PLAIT_FLOAT32);
    for (int i = 0; i < M; i++)
        a[i][6] *= 100;
    for (int t = 0; t < K; t++)
        for (int j = 0; j < N; j++)
            b[t][j] *= (j % 2 ? 3 : 1 / 3.0f) / (t == 6 ? 8.0f : 1);
    multiply_both_ways();
    ck_assert(!is_plain(0, 0));
    expect_close(&(pl_gemm){M, N, K}, 1e-4);
}

/* The rows of A are scaled once, for the first matrix. */
START_TEST(joined_weights_of_unlike_sizes_keep_their_precision) {
    enum { FIRST = 256 };
    bool first_is_small = choose_set(_i);
    draw(PLAIT_FLOAT32);
    for (int t = 0; t < K; t++)
        for (int j = 0; j < N; j++)
            b[t][j] *= (j < FIRST) == first_is_small ? 1e-3f : 1;
    const pl_packed *parts[2];
    pl_buffer *memory[] = {pack(K, 0, FIRST, PLAIT_FLOAT32, NULL, &parts[0]),
                           pack(K, FIRST, N - FIRST, PLAIT_FLOAT32, NULL, &parts[1]),
                           pl_buffer_create(test_env, pl_joined_size(2))};
    pl_gemm g = {M, N, K, .weights = pl_join_packed(parts, 2, memory[2]->data),
                 .allows_winograd = true};
    multiply_packed(g, NULL, got);
    expect_close(&g, 1e-5);
    for (int i = 0; i < PL_COUNT(memory); i++)
        pl_buffer_release(memory[i]);
}

START_TEST(a_cpu_without_adders_multiplies_plainly) {
    const pl_kernels *plain = pl_kernels_with(~(pl_cpu_features)PL_CPU_ADDERS);
    ck_assert_ptr_eq(pl_gemm_kernel_for(plain, PLAIT_FLOAT32, PLAIT_FLOAT32), plain->gemm);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, a_cpu_without_adders_multiplies_plainly);
    if (!pl_cpu_has(pl_cpu_detect(), PL_CPU_AVX2)) return;
    tcase_add_loop_test(tests, products_are_close_and_the_same_on_any_threads, 0, STORAGES * SETS);
    tcase_add_loop_test(tests, a_panel_that_does_not_suit_is_plain, 0, SPOILINGS * SETS);
    tcase_add_loop_test(tests, a_row_that_does_not_suit_is_plain, 0, SETS);
    tcase_add_loop_test(tests, errors_stay_small_at_the_limits_of_what_suits, 0, SETS);
    tcase_add_loop_test(tests, joined_weights_of_unlike_sizes_keep_their_precision, 0, 2 * SETS);
}
