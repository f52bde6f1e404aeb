/* Each instruction set's products with 4-bit and 8-bit weights, against plain loops in double
 * precision, on ragged sizes and extreme values, with A as it is and rounded to int8. */
#include "base/buffer.h"
#include "base/integer.h"
#include "base/memory.h"
#include "base/random.h"
#include "kernels/gemm.h"
#include "support/isa.h"

#include <math.h>
#include <string.h>

/* One or two rows are multiplied in registers, and more through a decoded panel. Rounded, nine
 * take tiles of each height. */
static const int64_t heights[] = {1, 2, 3, 9};

static pl_random generator = {1};

/* A code, which half of the time is the least or the greatest. */
static int draw_code(int bits) {
    uint64_t most = (1u << bits) - 1, random = pl_random_bits(&generator);
    return (int)(random >> 8 & 1 ? (random & 1) * most : random & most);
}

static float *draw_floats(int64_t count) {
    float *floats = pl_alloc(test_env, (size_t)count, sizeof *floats);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)pl_random_normal(&generator);
    return floats;
}

/* Numbers other than 0 that both 16-bit types hold. */
static float *draw_short_floats(int64_t count) {
    float *floats = draw_floats(count);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (floorf(floats[i] * 16) + 0.5f) / 64;
    return floats;
}

/* Tables 0 to test_kernel_count() - 1, and then the same without dot products. */
static const pl_kernels *kernels_at(int index) {
    const pl_cpu_features dots = PL_CPU_VNNI | PL_CPU_AVX_VNNI | PL_CPU_DOTPROD;
    pl_cpu_features needs = test_kernels(index % test_kernel_count())->needs;
    return pl_kernels_with(index < test_kernel_count() ? needs | dots : needs);
}

typedef struct weights {
    const pl_kernels *kernels;
    pl_packed_layout layout;
    const pl_packed *packed;
    pl_buffer *room;
    double *real; /* As [column, row]. */
} weights;

/* Draws a column's codes and zeros. The codes past row k are drawn too, and must not count. */
static void draw_column(weights *w, int bits, int64_t column, uint8_t *codes, const float *scales,
                        float *zeros) {
    const pl_packed_layout *b = &w->layout;
    for (int64_t i = 0; i < pl_ceil_div(b->k, b->block); i++)
        zeros[i] = b->has_zeros ? (float)draw_code(bits) : b->common_zero;
    for (int64_t row = 0; row < pl_round_up(b->k, b->block); row++) {
        int code = draw_code(bits);
        codes[row * bits / 8] |= (uint8_t)(code << row * bits % 8);
        if (row < b->k)
            w->real[column * b->k + row] =
                ((double)code - zeros[row / b->block]) * scales[row / b->block];
    }
}

static weights draw_weights(const pl_kernels *kernels, int64_t k, int64_t n, int bits,
                            int64_t block, bool has_zeros) {
    const pl_gemm_kernel *kernel =
        pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, bits == 4 ? PLAIT_UINT4 : PLAIT_UINT8);
    plait_dtype narrow =
        (plait_dtype[]){0, PLAIT_BFLOAT16, PLAIT_FLOAT16}[pl_random_bits(&generator) % 3];
    if (!pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, narrow)) narrow = 0;
    weights w = {kernels, {kernel, k, n, block, has_zeros, (float)(1 << (bits - 1)), narrow}};
    w.room = pl_buffer_create(test_env, pl_packed_size(&w.layout));
    w.real = pl_alloc(test_env, (size_t)(k * n), sizeof(double));
    int64_t blocks = pl_ceil_div(k, block), words = blocks * block * bits / 32;
    uint8_t *room = pl_alloc_zeroed(test_env, (size_t)(4 * words * n + 1), 1);
    uint8_t *codes = room + 1; /* They need no alignment. */
    float *scales = (narrow ? draw_short_floats : draw_floats)(blocks * n),
          *zeros = draw_floats(blocks * n);
    for (int64_t j = 0; j < n; j++)
        draw_column(&w, bits, j, codes + 4 * words * j, scales + blocks * j, zeros + blocks * j);
    pl_weights_part whole = {
        {codes, 1, words}, k, n, .scales = {scales, 1, blocks}, .zeros = {zeros, 1, blocks}};
    w.packed = pl_pack(&w.layout, NULL, &whole, w.room->data);
    pl_free(room);
    pl_free(scales);
    pl_free(zeros);
    return w;
}

static void free_weights(weights *w) {
    pl_buffer_release(w->room);
    pl_free(w->real);
}

/* Rounding is bounded by the sizes of the terms, which can be far above that of their sum. */
static void expect_element(const weights *w, const float *a, int64_t column, double bias,
                           float got) {
    const double *b = w->real + column * w->layout.k;
    double wanted = bias, size = fabs(bias);
    for (int64_t i = 0; i < w->layout.k; i++) {
        wanted += a[i] * b[i];
        size += fabs(a[i] * b[i]);
    }
    bool agrees = isfinite(wanted) ? fabs(got - wanted) <= 1e-5 * size
                                   : got == wanted || (isnan(got) && isnan(wanted));
    if (!agrees) ck_abort_msg("column %d is %g, not %g", (int)column, got, wanted);
}

/* The result has one more element, which must stay as it is. */
static float *product(const weights *w, pl_threads *threads, int64_t m, const float *a,
                      const float *bias, bool rounds_a) {
    int64_t k = w->layout.k, n = w->layout.n;
    float *c = draw_floats(m * n + 1), past_the_end = c[m * n];
    pl_gemm gemm = {m,
                    n,
                    k,
                    .a = {a, k, 1},
                    .c = c,
                    .c_stride = n,
                    .epilogue.bias = bias,
                    .weights = w->packed,
                    .rounds_a = rounds_a};
    pl_buffer *scratch =
        pl_buffer_create(test_env, pl_gemm_scratch_size(w->kernels, threads, &gemm));
    gemm.scratch = scratch->data;
    pl_gemm_run(w->kernels, threads, &gemm);
    ck_assert(c[m * n] == past_the_end);
    pl_buffer_release(scratch);
    return c;
}

static void expect_product(const weights *w, int64_t m, const float *a, const float *bias,
                           float *c) {
    int64_t k = w->layout.k, n = w->layout.n;
    for (int64_t i = 0; i < m * n; i++)
        expect_element(w, a + i / n * k, i % n, bias ? bias[i % n] : 0, c[i]);
    pl_free(c);
}

/* What a group stands for once it is rounded. */
static void round_group(const float *a, int64_t count, float *to) {
    float size = 0;
    for (int64_t i = 0; i < count; i++)
        size = isfinite(a[i]) && !isnan(size) ? fmaxf(size, fabsf(a[i])) : NAN;
    for (int64_t i = 0; i < count; i++)
        to[i] = size == 0 ? 0 : nearbyintf(a[i] * (127 / size)) * (size / 127);
}

static void check_product(const weights *w, pl_threads *threads, int64_t m, const float *a,
                          const float *bias) {
    expect_product(w, m, a, bias, product(w, threads, m, a, bias, false));
    int64_t k = w->layout.k, group = pl_gemm_group_size(w->layout.block);
    float *rounded = draw_floats(m * k);
    for (int64_t row = 0; row < m * k; row += k)
        for (int64_t at = 0; at < k; at += group)
            round_group(a + row + at, pl_min(group, k - at), rounded + row + at);
    expect_product(w, m, rounded, bias, product(w, threads, m, a, bias, true));
    pl_free(rounded);
}

static void check_each_height(weights w, pl_threads *threads) {
    float *bias = draw_floats(w.layout.n);
    for (int i = 0; i < 2 * PL_COUNT(heights); i++) {
        float *a = draw_floats(heights[i / 2] * w.layout.k);
        check_product(&w, threads, heights[i / 2], a, i % 2 ? bias : NULL);
        pl_free(a);
    }
    pl_free(bias);
    free_weights(&w);
}

START_TEST(products_of_ragged_sizes_agree) {
    const pl_kernels *kernels = kernels_at(_i);
    const int64_t width = kernels->gemm->panel_width;
    const int64_t widths[] = {1, width - 1, width, 2 * width + 3};
    const struct {
        int64_t k, block;
    } depths[] = {{8, 8}, {13, 16}, {16, 16}, {17, 16}, {75, 32}, {40, 128}, {50, 24}, {300, 528}};
    for (int i = 0; i < PL_COUNT(widths); i++)
        for (int j = 0; j < PL_COUNT(depths); j++)
            for (int variant = 0; variant < 4; variant++)
                check_each_height(draw_weights(kernels, depths[j].k, widths[i], variant / 2 ? 8 : 4,
                                               depths[j].block, variant % 2),
                                  NULL);
}

START_TEST(threads_share_a_product) {
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, 3, &threads));
    check_each_height(draw_weights(kernels_at(_i), 300, 333, 4, 32, true), threads);
    pl_threads_destroy(threads);
}

/* A row gives the same whether it comes alone or among many. */
START_TEST(extreme_activations_agree) {
    enum { K = 45 };
    const struct {
        float factor, first;
    } rows[] = {{1e30f, 1e30f}, {1e-30f, 1e-30f}, {1e-36f, 0},
                {1, INFINITY},  {1, -INFINITY},   {1, NAN}};
    for (int bits = 4; bits <= 8; bits += 4) {
        weights w = draw_weights(kernels_at(_i), K, 70, bits, 16, true);
        for (int i = 0; i < PL_COUNT(rows) * PL_COUNT(heights); i++) {
            int64_t m = heights[i % PL_COUNT(heights)];
            float *a = draw_floats(m * K), *last = a + (m - 1) * K;
            for (int j = 0; j < K; j++)
                last[j] *= rows[i / PL_COUNT(heights)].factor;
            last[0] = rows[i / PL_COUNT(heights)].first;
            check_product(&w, NULL, m, a, NULL);
            pl_free(a);
        }
        free_weights(&w);
    }
}

/* The greatest codes times the greatest bytes, over groups longer than 16 bits could sum. */
START_TEST(rounded_sums_never_saturate) {
    enum { K = 512, M = 9 };
    static uint8_t codes[K];
    static float a[M * K];
    const pl_kernels *kernels = kernels_at(_i);
    for (int i = 0; i < M * K; i++)
        a[i] = i / K % 2 ? -127 : 127;
    memset(codes, 0xFF, sizeof codes);
    for (int bits = 4; bits <= 8; bits += 4) {
        plait_dtype type = bits == 4 ? PLAIT_UINT4 : PLAIT_UINT8;
        weights w = {kernels, {pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, type), K, 1, K}};
        w.room = pl_buffer_create(test_env, pl_packed_size(&w.layout));
        pl_weights_part whole = {{codes, 1, 0}, K, 1, .scales = {&(float){1}, 1, 0}};
        w.packed = pl_pack(&w.layout, NULL, &whole, w.room->data);
        float *c = product(&w, NULL, M, a, NULL, true);
        for (int64_t i = 0; i < M; i++)
            ck_assert_float_eq(c[i], a[i * K] * (float)(K * ((1 << bits) - 1)));
        pl_free(c);
        free_weights(&w);
    }
}

START_TEST(a_rounded_row_has_the_same_bits_alone_and_on_any_threads) {
    enum { M = 101, K = 200, N = 333 };
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, 3, &threads));
    float *a = draw_floats((int64_t)M * K);
    for (int variant = 0; variant < 4; variant++) {
        weights w = draw_weights(kernels_at(_i), K, N, variant / 2 ? 8 : 4, 32, variant % 2);
        float *together = product(&w, threads, M, a, NULL, true);
        for (int64_t row = 0; row < M; row += 10) {
            float *alone = product(&w, NULL, 1, a + row * K, NULL, true);
            ck_assert_mem_eq(alone, together + row * N, N * sizeof *alone);
            pl_free(alone);
        }
        pl_free(together);
        free_weights(&w);
    }
    pl_free(a);
    pl_threads_destroy(threads);
}

void pl_add_tests(TCase *tests) {
    int count = 2 * test_kernel_count();
    tcase_add_loop_test(tests, rounded_sums_never_saturate, 0, count);
    tcase_add_loop_test(tests, a_rounded_row_has_the_same_bits_alone_and_on_any_threads, 0, count);
    tcase_add_loop_test(tests, products_of_ragged_sizes_agree, 0, count);
    tcase_add_loop_test(tests, threads_share_a_product, 0, count);
    tcase_add_loop_test(tests, extreme_activations_agree, 0, count);
}
