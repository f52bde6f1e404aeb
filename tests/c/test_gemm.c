/* Each instruction set's matrix product, against sums in double precision. */
#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"
#include "kernels/gemm.h"
#include "support/isa.h"

#include <math.h>
#include <string.h>

enum { MARGIN = 3 }; /* Columns beyond C's, which must stay untouched. */

typedef struct problem {
    pl_random random;
    pl_gemm gemm;
    void *blocks[12];
    int block_count;
} problem;

static int64_t pick(problem *p, int64_t count) {
    return (int64_t)(pl_random_bits(&p->random) % (uint64_t)count);
}

/* Random floats that start `offset` bytes past an aligned address. */
static void *draw(problem *p, int64_t count, size_t offset) {
    char *bytes = pl_alloc(test_env, (size_t)count * sizeof(float) + offset, 1);
    p->blocks[p->block_count++] = bytes;
    for (int64_t i = 0; i < count; i++) {
        float value = (float)pl_random_uniform(&p->random) - 0.5f;
        memcpy(bytes + offset + i * sizeof value, &value, sizeof value);
    }
    return bytes + offset;
}

static pl_matrix draw_matrix(problem *p, int64_t rows, int64_t columns) {
    const pl_matrix layouts[] = {
        {NULL, columns, 1}, {NULL, 1, rows}, {NULL, 2 * columns, 2}, {NULL, 0, 1}, {NULL, 1, rows},
    };
    pl_matrix matrix = layouts[pick(p, PL_COUNT(layouts))];
    int64_t count = (rows - 1) * matrix.row_stride + (columns - 1) * matrix.column_stride + 1;
    matrix.data = draw(p, rows * columns > 0 ? count : 0, (size_t)pick(p, 4));
    return matrix;
}

static pl_rows maybe_rows(problem *p) {
    if (pick(p, 3)) return (pl_rows){0};
    return (pl_rows){draw(p, p->gemm.m * p->gemm.n, 0), pick(p, 2) * p->gemm.n};
}

static void draw_problem(problem *p, const pl_kernels *kernels) {
    static const int64_t heights[] = {0, 1, 1, 2, 3, 4, 5, 6, 7, 13, 50, 101, 190, 300};
    static const int64_t widths[] = {0, 1, 3, 8, 16, 17, 32, 47, 64, 65, 128, 150};
    static const int64_t depths[] = {0, 1, 2, 15, 16, 33, 64, 257, 900};
    static const pl_scalar_function activations[] = {
        {0}, {PL_FN_CLAMP, -0.25f, 0.5f}, {PL_FN_TANH}};
    pl_gemm *g = &p->gemm;
    g->m = heights[pick(p, PL_COUNT(heights))];
    g->n = widths[pick(p, PL_COUNT(widths))];
    g->k = depths[pick(p, PL_COUNT(depths))];
    g->a = draw_matrix(p, g->m, g->k);
    g->b = draw_matrix(p, g->k, g->n);
    if (pick(p, 2)) g->epilogue.bias = draw(p, g->n, 0);
    g->epilogue.residual = maybe_rows(p);
    g->epilogue.factor = maybe_rows(p);
    g->epilogue.clamp_mask = maybe_rows(p);
    g->epilogue.low = -0.25f;
    g->epilogue.high = 0.25f;
    g->epilogue.skip = maybe_rows(p);
    g->epilogue.activation = activations[pick(p, PL_COUNT(activations))];
    g->c_stride = g->n + MARGIN;
    g->backwards = p->block_count % 2;
    g->streams_weights = g->k % 2;
    if (pick(p, 2)) {
        float *packed = draw(p, pl_gemm_packed_count(kernels, g->k, g->n), 0);
        pl_gemm_pack(kernels, NULL, g->b, g->k, g->n, packed);
        g->packed_b = packed;
    }
}

static double at(pl_matrix matrix, int64_t row, int64_t column) {
    float value;
    memcpy(&value, pl_submatrix(matrix, row, column).data, sizeof value);
    return value;
}

static double term_at(pl_rows term, int64_t i, int64_t j, double fallback) {
    return term.data ? term.data[i * term.stride + j] : fallback;
}

static double expected(const pl_gemm *g, int64_t i, int64_t j) {
    const pl_epilogue *e = &g->epilogue;
    double sum = (e->bias ? e->bias[j] : 0) + term_at(e->residual, i, j, 0);
    for (int64_t p = 0; p < g->k; p++)
        sum += at(g->a, i, p) * at(g->b, p, j);
    if (e->activation.kind == PL_FN_CLAMP) sum = fmin(fmax(sum, -0.25), 0.5);
    if (e->activation.kind == PL_FN_TANH) sum = tanh(sum);
    sum = sum * term_at(e->factor, i, j, 1) + term_at(e->skip, i, j, 0);
    return fabs(term_at(e->clamp_mask, i, j, 0)) <= 0.25 ? sum : 0;
}

static float *multiply(problem *p, const pl_kernels *kernels, pl_threads *threads) {
    pl_gemm *g = &p->gemm;
    float *c = g->c = draw(p, g->m * g->c_stride, 0);
    for (int64_t i = 0; i < g->m * g->c_stride; i++)
        c[i] = NAN;
    pl_gemm_run(kernels, threads, g);
    return c;
}

static void free_problem(problem *p) {
    while (p->block_count > 0)
        pl_free(p->blocks[--p->block_count]);
}

START_TEST(products_are_right_and_alike_on_any_number_of_threads) {
    const pl_kernels *kernels = test_kernels(_i);
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, 3, &threads));
    for (uint64_t seed = 0; seed < 300; seed++) {
        problem p = {.random = {seed}};
        const pl_gemm *g = &p.gemm;
        draw_problem(&p, kernels);
        const float *alone = multiply(&p, kernels, NULL), *shared = multiply(&p, kernels, threads);
        ck_assert_mem_eq(alone, shared, (size_t)(g->m * g->c_stride) * sizeof(float));
        for (int64_t at = 0; at < g->m * g->c_stride; at++) {
            int64_t i = at / g->c_stride, j = at % g->c_stride;
            if (j < g->n ? fabs(alone[at] - expected(g, i, j)) < 3e-5 : isnan(alone[at])) continue;
            ck_abort_msg("%s, seed %d: C[%d, %d] is %g", kernels->name, (int)seed, (int)i, (int)j,
                         alone[at]);
        }
        free_problem(&p);
    }
    pl_threads_destroy(threads);
}

START_TEST(a_deep_product_is_shared_among_threads) {
    problem p = {.random = {2}, .gemm = {.m = 40, .n = 470, .k = 4200, .c_stride = 470}};
    pl_gemm *g = &p.gemm;
    g->a = draw_matrix(&p, g->m, g->k);
    g->b = draw_matrix(&p, g->k, g->n);
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, 3, &threads));
    const float *c = multiply(&p, test_kernels(_i), threads);
    for (int64_t j = 0; j < g->n; j++)
        ck_assert(fabs(c[j % g->m * g->n + j] - expected(g, j % g->m, j)) < 1e-4);
    pl_threads_destroy(threads);
    free_problem(&p);
}

START_TEST(the_residual_may_be_the_result_itself) {
    problem p = {.random = {1}, .gemm = {.m = 7, .n = 70, .k = 900, .c_stride = 70}};
    pl_gemm *g = &p.gemm;
    g->a = draw_matrix(&p, g->m, g->k);
    g->b = draw_matrix(&p, g->k, g->n);
    g->epilogue.residual = (pl_rows){draw(&p, g->m * g->n, 0), g->n};
    const float *apart = multiply(&p, test_kernels(_i), NULL);
    g->c = (float *)g->epilogue.residual.data;
    pl_gemm_run(test_kernels(_i), NULL, g);
    ck_assert_mem_eq(g->c, apart, (size_t)(g->m * g->n) * sizeof(float));
    free_problem(&p);
}

START_TEST(weights_in_16_bits_give_the_same_products) {
    const pl_kernels *kernels = test_kernels(_i);
    for (int variant = 0; variant < 8; variant++) {
        plait_dtype storage = variant % 2 ? PLAIT_FLOAT16 : PLAIT_BFLOAT16;
        const pl_gemm_kernel *kernel = pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, storage);
        ck_assert(!kernel == (storage == PLAIT_FLOAT16 && strcmp(kernels->name, "portable") == 0));
        if (!kernel) continue;
        problem p = {.gemm = {.m = 1 + variant / 2 * 5, .n = 70, .k = 301, .c_stride = 70}};
        pl_gemm *g = &p.gemm;
        float *b = draw(&p, g->k * g->n, 0);
        ck_assert(!kernel->holds(b, g->k * g->n));
        for (int64_t i = 0; i < g->k * g->n; i++)
            b[i] = roundf(b[i] * 128) / 128;
        ck_assert(kernel->holds(b, g->k * g->n));
        g->a = draw_matrix(&p, g->m, g->k);
        g->b = (pl_matrix){b, g->n, 1};
        pl_packed_layout layout = {kernel, g->k, g->n};
        pl_buffer *room = pl_buffer_create(test_env, pl_packed_size(&layout));
        pl_weights_part top = {g->b, 100, g->n},
                        rest = {pl_submatrix(g->b, 100, 0), 201, g->n, 100};
        pl_pack(&layout, NULL, &top, room->data);
        g->weights = pl_pack(&layout, NULL, &rest, room->data);
        const float *c = multiply(&p, kernels, NULL);
        for (int64_t i = 0; i < g->m * g->n; i++)
            ck_assert(fabs(c[i] - expected(g, i / g->n, i % g->n)) < 3e-5);
        pl_buffer_release(room);
        free_problem(&p);
    }
}

START_TEST(wide_integers_wrap_and_never_round) {
    const int64_t a[] = {(1LL << 60) + 1, -3}, b[] = {1, 16, 1, 0};
    int64_t c[2];
    pl_gemm gemm = {
        1, 2, 2, .a = {a, 2, 1}, .b = {b, 2, 1}, .c = c, .c_stride = 2, .dtype = PLAIT_INT64};
    pl_gemm_run(test_kernels(0), NULL, &gemm);
    ck_assert_int_eq(c[0], (1LL << 60) - 2);
    ck_assert_int_eq(c[1], 16);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, products_are_right_and_alike_on_any_number_of_threads, 0,
                        test_kernel_count());
    tcase_add_loop_test(tests, the_residual_may_be_the_result_itself, 0, test_kernel_count());
    tcase_add_loop_test(tests, weights_in_16_bits_give_the_same_products, 0, test_kernel_count());
    tcase_add_loop_test(tests, a_deep_product_is_shared_among_threads, 0, test_kernel_count());
    tcase_add_test(tests, wide_integers_wrap_and_never_round);
}
