/* Every GEMM kernel that the CPU has, with all its features and with each off in turn, against a
 * plain reference. The operands are small integers and powers of two, so every sum is exact. */
#include "base/buffer.h"
#include "base/convert.h"
#include "base/integer.h"
#include "base/memory.h"
#include "base/random.h"
#include "kernels/int8.h"
#include "support/isa.h"

#include <string.h>

/* Bytes of all ones are a NaN in every type of float. */
enum { POISON = 0xFF, MARGIN = 3, BLOCK = 24 };

typedef struct problem {
    const pl_kernels *kernels;
    const pl_gemm_kernel *kernel;
    pl_gemm gemm;
    double *a, *b; /* Row-major. B is [n, k] if the product transposes its weights. */
    pl_buffer *buffers[16];
    int buffer_count;
} problem;

static pl_random generator = {1};

static int draw(int least, int most) {
    return least + (int)(pl_random_bits(&generator) % (uint64_t)(most - least + 1));
}

static void *poisoned(problem *p, int64_t count, size_t size) {
    pl_buffer *buffer = p->buffers[p->buffer_count++] =
        pl_buffer_create(test_env, (size_t)count * size);
    return memset(buffer->data, POISON, (size_t)count * size);
}

static double *draw_integers(problem *p, int64_t count, int least, int most) {
    double *values = poisoned(p, count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = draw(least, most);
    return values;
}

static pl_matrix matrix_of(problem *p, const double *values, int64_t rows, int64_t columns,
                           plait_dtype dtype) {
    void *data = poisoned(p, rows * columns, pl_dtype_size(dtype));
    pl_convert(data, dtype, values, PLAIT_FLOAT64, rows * columns);
    return (pl_matrix){data, columns, 1};
}

static bool is_compressed(const pl_gemm_kernel *kernel) {
    return kernel->b_type == PLAIT_UINT4 || kernel->b_type == PLAIT_UINT8;
}

/* Draws codes, scales and zeros for `part`, and sets B to what they stand for. */
static void compress(problem *p, pl_packed_layout *layout, pl_weights_part *part) {
    int bits = pl_dtype_bits(p->kernel->b_type), fields = 32 / bits;
    int64_t n = part->n, blocks = pl_ceil_div(part->k, BLOCK), rows = blocks * BLOCK / fields;
    const pl_gemm_kernel *packer = pl_gemm_kernel_for(p->kernels, PLAIT_FLOAT32, p->kernel->b_type);
    *layout = (pl_packed_layout){packer, part->k, n, BLOCK, draw(0, 1), 7};
    const double *scales = draw_integers(p, blocks * n, 1, 2),
                 *zeros = draw_integers(p, blocks * n, 0, 15);
    uint32_t *words = poisoned(p, rows * n, sizeof *words);
    for (int64_t i = 0; i < rows * n; i++)
        words[i] = (uint32_t)pl_random_bits(&generator);
    for (int64_t i = 0; i < part->k; i++) {
        for (int64_t j = 0; j < n; j++) {
            double code = words[i / fields * n + j] >> i % fields * bits & ((1u << bits) - 1);
            int64_t at = i / BLOCK * n + j;
            p->b[i * n + j] = (code - (layout->has_zeros ? zeros[at] : 7)) * scales[at];
        }
    }
    part->elements = (pl_matrix){words, n, 1};
    part->scales = matrix_of(p, scales, blocks, n, PLAIT_FLOAT32);
    part->zeros = matrix_of(p, zeros, blocks, n, PLAIT_FLOAT32);
}

static void draw_b(problem *p) {
    pl_gemm *g = &p->gemm;
    int64_t k = g->transposes_weights ? g->n : g->k, n = g->transposes_weights ? g->k : g->n;
    p->b = draw_integers(p, k * n, -128, 127);
    plait_dtype given = g->dtype == PLAIT_UINT8 ? PLAIT_INT8 : g->dtype;
    if (!p->kernel->pack_b && !g->rounds_a) {
        g->b = matrix_of(p, p->b, k, n, given);
        return;
    }
    pl_packed_layout layout = {p->kernel, k, n};
    pl_weights_part part = {matrix_of(p, p->b, k, n, given), k, n};
    if (is_compressed(p->kernel)) compress(p, &layout, &part);
    g->weights = pl_pack(&layout, NULL, &part, poisoned(p, (int64_t)pl_packed_size(&layout), 1));
}

static void expect_product(problem *p, pl_threads *threads, plait_dtype dtype,
                           const double *wanted) {
    pl_gemm g = p->gemm;
    size_t size = pl_dtype_size(dtype);
    g.c = poisoned(p, g.m * g.c_stride, size);
    g.scratch = poisoned(p, (int64_t)pl_gemm_scratch_size(p->kernels, threads, &g), 1);
    pl_gemm_run(p->kernels, threads, &g);
    for (int64_t at = 0; at < g.m * g.c_stride; at++) {
        int64_t i = at / g.c_stride, j = at % g.c_stride;
        const char *element = (char *)g.c + (size_t)at * size;
        double got;
        pl_convert(&got, PLAIT_FLOAT64, element, dtype, 1);
        if (j < g.n ? got != wanted[i * g.n + j] : memcmp(element, &(int64_t){-1}, size) != 0)
            ck_abort_msg("%s, %s, %d by %d by %d: C[%d, %d] is %g", p->kernels->name,
                         p->kernel->name, (int)g.m, (int)g.n, (int)g.k, (int)i, (int)j, got);
    }
}

static const double *reference(problem *p) {
    const pl_gemm *g = &p->gemm;
    double *c = draw_integers(p, g->m * g->n, 0, 0);
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t t = 0; t < g->k; t++)
            for (int64_t j = 0; j < g->n; j++)
                c[i * g->n + j] +=
                    p->a[i * g->k + t] * p->b[g->transposes_weights ? j * g->k + t : t * g->n + j];
    return c;
}

static void check_problem(problem p, pl_threads *threads) {
    pl_int8_scaling to_floats = {{PLAIT_UINT8, 1}, {PLAIT_FLOAT32}, PLAIT_INT8};
    pl_gemm *g = &p.gemm;
    bool has_bytes = p.kernel->a_type == PLAIT_UINT8;
    g->rounds_a = p.kernel->a_type == PLAIT_INT8;
    bool rounds = g->rounds_a || p.kernel->a_type == PLAIT_BFLOAT16;
    g->dtype = rounds ? PLAIT_FLOAT32 : p.kernel->a_type;
    g->c_stride = g->n + MARGIN;
    g->int8_scaling = has_bytes ? &to_floats : NULL;
    p.a = draw_integers(&p, g->m * g->k, has_bytes ? 0 : -9, has_bytes ? 255 : 9);
    for (int64_t i = 0; g->rounds_a && i < g->m * g->k; i++)
        if (i % g->k % BLOCK == 0) p.a[i] = 127; /* Rounding then changes nothing. */
    g->a = matrix_of(&p, p.a, g->m, g->k, g->dtype);
    draw_b(&p);
    const double *wanted = reference(&p);
    expect_product(&p, NULL, has_bytes ? PLAIT_FLOAT32 : g->dtype, wanted);
    expect_product(&p, threads, has_bytes ? PLAIT_FLOAT32 : g->dtype, wanted);
    while (p.buffer_count > 0)
        pl_buffer_release(p.buffers[--p.buffer_count]);
}

static void check_kernel(const pl_kernels *kernels, const pl_gemm_kernel *kernel,
                         pl_threads *threads) {
    const int64_t mr = kernel->tile_height, nr = kernel->panel_width;
    const int64_t sizes[][3] = {
        {0, 5, 5},
        {5, 0, 5},
        {3, 5, 0},
        {1, 1, 1},
        {1, 200, 301},
        {2, nr + 1, 72},
        {mr, nr, 64},
        {mr + 1, nr - 1, 33},
        {13, 2 * nr + 3, 270},
        {30, 150, 259},
        {101, 70, 20},
        {400, 19, 67},
    };
    for (int i = 0; i < PL_COUNT(sizes); i++) {
        for (int transposes = 0; transposes <= (kernel->unpack_b != NULL); transposes++) {
            pl_gemm gemm = {sizes[i][0], sizes[i][1], sizes[i][2],
                            .transposes_weights = transposes};
            check_problem((problem){kernels, kernel, gemm}, threads);
        }
    }
}

/* The last round switches nothing off. */
START_TEST(each_kernel_is_exact_with_each_feature_off) {
    const pl_kernels *kernels = pl_kernels_with(~(1u << _i));
    if (_i < PL_CPU_FEATURE_COUNT && !(pl_cpu_detect() >> _i & 1)) return;
    ck_assert(kernels->features == (pl_cpu_detect() & ~(1u << _i)));
    ck_assert(pl_cpu_has(kernels->features, kernels->needs));
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, 3, &threads));
    for (const pl_gemm_kernel *const *list = kernels->gemm_lists; *list; list++) {
        for (const pl_gemm_kernel *kernel = *list; kernel->name; kernel++) {
            const pl_gemm_kernel *best =
                pl_gemm_kernel_for(kernels, kernel->a_type, kernel->b_type);
            ck_assert(!best || pl_cpu_has(kernels->features, best->needs));
            if (pl_cpu_has(kernels->features, kernel->needs) &&
                (!kernel->is_usable || kernel->is_usable()))
                check_kernel(kernels, kernel, threads);
        }
    }
    pl_threads_destroy(threads);
}

START_TEST(a_setting_names_a_set_and_features_to_switch_off) {
    pl_cpu_features all = pl_cpu_detect();
    ck_assert(pl_kernels_for_setting(test_env, "")->features == all);
    ck_assert(pl_kernels_for_setting(test_env, "-vnni")->features == (all & ~PL_CPU_VNNI));
    ck_assert_str_eq(pl_kernels_for_setting(test_env, "-avx2,-neon")->name, "portable");
    for (int i = 0; i < test_kernel_count(); i++)
        ck_assert_str_eq(pl_kernels_for_setting(test_env, test_kernels(i)->name)->name,
                         test_kernels(i)->name);
    if (!pl_cpu_has(all, PL_CPU_AVX512 | PL_CPU_VNNI)) return;
    const pl_kernels *with = pl_kernels_for_setting(test_env, "avx512"),
                     *without = pl_kernels_for_setting(test_env, "avx512,-vnni");
    ck_assert_str_eq(without->name, "avx512");
    ck_assert(pl_gemm_kernel_for(with, PLAIT_UINT8, PLAIT_INT8)->needs == PL_CPU_VNNI);
    ck_assert(pl_gemm_kernel_for(without, PLAIT_UINT8, PLAIT_INT8)->needs == 0);
}

START_TEST(a_setting_that_cannot_be_met_is_refused) {
    static const char *const settings[] = {
        "avx", "vnni", "-", "-portable", ",", "portable,portable", "avx2,-avx2", "neon,-neon"};
    for (int i = 0; i < PL_COUNT(settings); i++) {
        pl_env env;
        pl_env_init(&env, NULL);
        ck_assert_ptr_null(pl_kernels_for_setting(&env, settings[i]));
        ck_assert_int_eq(env.error.status, PLAIT_UNSUPPORTED);
        ck_assert_ptr_nonnull(strstr(env.error.message, settings[i]));
    }
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_kernel_is_exact_with_each_feature_off, 0,
                        PL_CPU_FEATURE_COUNT + 1);
    tcase_add_test(tests, a_setting_names_a_set_and_features_to_switch_off);
    tcase_add_test(tests, a_setting_that_cannot_be_met_is_refused);
}
