#include "support/rounding.h"

#include "base/buffer.h"
#include "base/convert.h"
#include "base/random.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

typedef struct problem {
    const pl_kernels *kernels;
    pl_gemm gemm;
    pl_matrix b;
    pl_buffer *buffers[14];
    int buffer_count;
} problem;

/* Bytes of all ones are a NaN in both types of float. */
static void *poisoned(problem *p, size_t size) {
    pl_buffer *buffer = p->buffers[p->buffer_count++] = pl_buffer_create(test_env, size);
    return memset(buffer->data, 0xFF, size);
}

/* Ten bits each, so that rounding goes up, goes down and meets ties. */
static float *draw(problem *p, int64_t count) {
    static pl_random generator = {1};
    float *numbers = poisoned(p, (size_t)count * sizeof *numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (float)(pl_random_bits(&generator) % 2048) / 1024 - 1;
    return numbers;
}

static double rounded(pl_matrix matrix, int64_t row, int64_t column) {
    int exponent;
    double number = *(const float *)pl_submatrix(matrix, row, column).data;
    double fraction = frexp(number, &exponent);
    return ldexp(rint(fraction * 256) / 256, exponent);
}

static const float *multiply(problem *p, pl_threads *threads, int64_t rows) {
    pl_gemm g = p->gemm;
    g.m = rows;
    g.c = poisoned(p, (size_t)(g.m * g.n) * sizeof(float));
    g.scratch = poisoned(p, pl_gemm_scratch_size(p->kernels, threads, &g));
    pl_gemm_run(p->kernels, threads, &g);
    return g.c;
}

static void expect_product(const problem *p, const float *c) {
    const pl_gemm *g = &p->gemm;
    for (int64_t at = 0; at < g->m * g->n; at++) {
        int64_t i = at / g->n, j = at % g->n;
        double sum = g->epilogue.bias[j] + (double)g->epilogue.residual.data[at];
        for (int64_t t = 0; t < g->k; t++)
            sum += rounded(g->a, i, t) * rounded(p->b, t, j);
        if (!(fabs(c[at] - fabs(sum)) <= 2e-7 * (double)(g->k + 2)))
            ck_abort_msg("%d by %d by %d: C[%d, %d] is %g, not %g", (int)g->m, (int)g->n, (int)g->k,
                         (int)i, (int)j, c[at], fabs(sum));
    }
}

/* B is the first k rows of weights that have `spare` more. */
static void check_sizes(problem p, const pl_gemm_kernel *kernel, pl_threads *threads, int spare,
                        bool transposed) {
    pl_gemm *g = &p.gemm;
    int64_t m = g->m, n = g->n, k = g->k, rows = k + spare;
    g->a = (pl_matrix){draw(&p, m * k), transposed ? 1 : k, transposed ? m : 1};
    p.b = (pl_matrix){draw(&p, rows * n), transposed ? 1 : n, transposed ? rows : 1};
    pl_packed_layout layout = {kernel, rows, n};
    g->weights = pl_pack(&layout, NULL, &(pl_weights_part){p.b, rows, n},
                         poisoned(&p, pl_packed_size(&layout)));
    g->epilogue = (pl_epilogue){draw(&p, n), {draw(&p, m * n), n}, {PL_FN_ABS}};
    g->c_stride = n;
    const float *c = multiply(&p, NULL, m);
    expect_product(&p, c);
    ck_assert(memcmp(multiply(&p, threads, m), c, (size_t)(m * n) * sizeof *c) == 0);
    int64_t few = m / 4 + 1;
    ck_assert(memcmp(multiply(&p, NULL, few), c, (size_t)(few * n) * sizeof *c) == 0);
    if (!transposed && k % kernel->depth_step == 0) {
        void *narrow = poisoned(&p, (size_t)(m * k) * sizeof(uint16_t));
        pl_convert(narrow, g->dtype = PLAIT_BFLOAT16, g->a.data, PLAIT_FLOAT32, m * k);
        g->a.data = narrow;
        ck_assert(memcmp(multiply(&p, threads, m), c, (size_t)(m * n) * sizeof *c) == 0);
    }
    while (p.buffer_count > 0)
        pl_buffer_release(p.buffers[--p.buffer_count]);
}

void test_rounding_kernel(const pl_kernels *kernels, const pl_gemm_kernel *kernel) {
    static const int sizes[][3] = {{1, 1, 1},    {3, 5, 0},     {1, 130, 33},
                                   {16, 32, 32}, {17, 33, 63},  {49, 70, 100},
                                   {200, 9, 17}, {30, 3, 2101}, {150, 70, 96}};
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, 3, &threads));
    for (int i = 0; i < 2 * PL_COUNT(sizes); i++) {
        const int *size = sizes[i / 2];
        check_sizes((problem){kernels, {size[0], size[1], size[2]}}, kernel, threads, i % 2 * 40,
                    i % 2);
    }
    pl_threads_destroy(threads);
}
