/* Each instruction set's 8-bit kernels, against plain loops, on ragged sizes and extreme values. */
#include "base/buffer.h"
#include "base/dtype.h"
#include "base/integer.h"
#include "base/memory.h"
#include "base/random.h"
#include "kernels/int8.h"
#include "support/isa.h"

#include <math.h>
#include <string.h>

enum { LONGEST = 150, UNTOUCHED = 0xA5 };

static const plait_dtype byte_types[] = {PLAIT_UINT8, PLAIT_INT8};
static const plait_dtype result_types[] = {PLAIT_INT32, PLAIT_FLOAT32, PLAIT_UINT8, PLAIT_INT8};

static pl_random generator = {1};

static int draw(int least, int most) {
    return least + (int)(pl_random_bits(&generator) % (uint64_t)(most - least + 1));
}

/* Exactly `count` bytes, so that a sanitizer sees their end. Half are the extremes of a type. */
static uint8_t *draw_bytes(int64_t count) {
    static const uint8_t extremes[] = {0, 127, 128, 255};
    uint8_t *bytes = pl_alloc(test_env, (size_t)count, 1);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = draw(0, 1) ? extremes[draw(0, 3)] : (uint8_t)draw(0, 255);
    return bytes;
}

static int least_of(plait_dtype dtype) {
    return dtype == PLAIT_INT8 ? -128 : 0;
}

static int integer_of(uint8_t byte, plait_dtype dtype) {
    return dtype == PLAIT_INT8 ? (int8_t)byte : byte;
}

static int draw_zero(plait_dtype dtype) {
    return least_of(dtype) + (draw(0, 1) ? 255 * draw(0, 1) : draw(0, 255));
}

/* Rounds ties to even, and saturates. */
static uint8_t quantized(double steps, plait_dtype dtype, int zero) {
    return (uint8_t)(int)fmin(fmax(nearbyint(steps) + zero, least_of(dtype)),
                              least_of(dtype) + 255);
}

static void expect_byte(uint8_t got, uint8_t wanted) {
    if (got != wanted) ck_abort_msg("the byte is %d, not %d", got, wanted);
}

/* Scalings */

typedef struct scaling {
    pl_int8_scaling e;
    int32_t offsets[LONGEST], zeros[LONGEST];
    float scales[LONGEST];
} scaling;

/* Scales are powers of two, so that products are exact, ties occur, and fusing changes nothing. */
static void draw_scaling(scaling *out, plait_dtype dtype, bool has_zeros) {
    for (int j = 0; j < LONGEST; j++) {
        out->offsets[j] = draw(-30000, 30000);
        out->zeros[j] = draw(-128, 127);
        out->scales[j] = ldexpf(1, draw(-14, 0));
    }
    out->e = (pl_int8_scaling){out->offsets, has_zeros ? out->zeros : NULL, out->scales, dtype,
                               draw_zero(dtype)};
}

static void expect_result(const pl_int8_scaling *e, int64_t sum, int64_t row_sum, int64_t column,
                          const uint8_t *got) {
    int64_t exact = sum + e->offsets[column] - (e->zeros ? e->zeros[column] * row_sum : 0);
    int32_t total = (int32_t)(uint32_t)exact;
    float scaled = (float)total * e->scales[column];
    uint8_t byte = quantized(scaled, e->dtype, e->zero);
    const void *wanted = e->dtype == PLAIT_INT32     ? (const void *)&total
                         : e->dtype == PLAIT_FLOAT32 ? (const void *)&scaled
                                                     : &byte;
    if (memcmp(got, wanted, pl_dtype_size(e->dtype)) != 0)
        ck_abort_msg("column %d is wrong as %s; its total is %d", (int)column,
                     pl_dtype_name(e->dtype), total);
}

/* Products */

typedef struct product {
    int64_t m, k, n;
    uint8_t *a; /* Its rows are padded to 4 bytes with bytes that must not count. */
    uint8_t *b;
    bool is_unsigned, is_transposed; /* Of B. */
} product;

static product draw_product(int64_t m, int64_t k, int64_t n) {
    product p = {m, k, n, draw_bytes(m * pl_round_up(k, 4))};
    p.b = draw_bytes(k * n);
    p.is_unsigned = draw(0, 1);
    p.is_transposed = draw(0, 1);
    return p;
}

static int64_t weight_at(const product *p, int64_t row, int64_t column) {
    uint8_t byte = p->b[p->is_transposed ? column * p->k + row : row * p->n + column];
    return p->is_unsigned ? byte - 128 : (int8_t)byte;
}

static const pl_packed *pack(const pl_kernels *kernels, const product *p, pl_buffer **out_room) {
    pl_packed_layout layout = {pl_gemm_kernel_for(kernels, PLAIT_UINT8, PLAIT_INT8), p->k, p->n};
    *out_room = pl_buffer_create(test_env, pl_packed_size(&layout));
    pl_matrix b = {p->b, p->is_transposed ? 1 : p->n, p->is_transposed ? p->k : 1};
    pl_weights_part whole = {b, p->k, p->n, .is_unsigned = p->is_unsigned};
    const pl_packed *packed = pl_pack(&layout, NULL, &whole, (*out_room)->data);
    for (int64_t column = 0; column < p->n; column++) {
        int64_t sum = 0;
        for (int64_t row = 0; row < p->k; row++)
            sum += weight_at(p, row, column);
        if (pl_int8_column_sums(packed)[column] != sum)
            ck_abort_msg("column %d has a wrong sum", (int)column);
    }
    return packed;
}

static void expect_rows(const product *p, const pl_gemm *g) {
    int64_t width = (int64_t)pl_dtype_size(g->int8_scaling->dtype);
    for (int64_t row = 0; row < p->m; row++) {
        const uint8_t *a = p->a + row * g->a.row_stride,
                      *c = (uint8_t *)g->c + row * g->c_stride * width;
        for (int64_t column = 0; column < p->n; column++) {
            int64_t sum = 0, row_sum = 0;
            for (int64_t i = 0; i < p->k; i++) {
                sum += a[i] * weight_at(p, i, column);
                row_sum += a[i];
            }
            expect_result(g->int8_scaling, sum, row_sum, column, c + column * width);
        }
        expect_byte(c[p->n * width], UNTOUCHED);
    }
}

/* Multiplies with and without VNNI, and frees the operands. */
static void check_product(const pl_kernels *kernels, product p, const pl_int8_scaling *e) {
    size_t size = (size_t)(p.m * (p.n + 1)) * pl_dtype_size(e->dtype);
    pl_gemm gemm = {p.m,
                    p.n,
                    p.k,
                    .a = {p.a, pl_round_up(p.k, 4), 1},
                    .c = pl_alloc(test_env, size, 1),
                    .c_stride = p.n + 1,
                    .int8_scaling = e,
                    .dtype = PLAIT_UINT8};
    const pl_kernels *both[] = {kernels, pl_kernels_with(kernels->features & ~PL_CPU_VNNI)};
    for (int i = 0; i < PL_COUNT(both); i++) {
        pl_buffer *room;
        gemm.weights = pack(both[i], &p, &room);
        gemm.scratch = pl_alloc(test_env, pl_gemm_scratch_size(both[i], NULL, &gemm), 1);
        memset(gemm.c, UNTOUCHED, size);
        pl_gemm_run(both[i], NULL, &gemm);
        expect_rows(&p, &gemm);
        pl_free(gemm.scratch);
        pl_buffer_release(room);
    }
    pl_free(gemm.c);
    pl_free(p.a);
    pl_free(p.b);
}

START_TEST(products_of_ragged_sizes_are_exact) {
    const int64_t width =
        pl_gemm_kernel_for(test_kernels(_i), PLAIT_UINT8, PLAIT_INT8)->panel_width;
    const int64_t heights[] = {1, 2, 3, 4, 5, 6, 7, 11, 13, 97};
    const int64_t widths[] = {1, width - 1, width, width + 1, 2 * width, 2 * width + 19};
    for (int i = 0; i < PL_COUNT(heights); i++) {
        for (int j = 0; j < PL_COUNT(widths); j++) {
            for (int variant = 0; variant < 8; variant++) {
                scaling ending;
                draw_scaling(&ending, result_types[variant / 2], variant % 2);
                check_product(test_kernels(_i), draw_product(heights[i], draw(0, 37), widths[j]),
                              &ending.e);
            }
        }
    }
}

/* Two such products already pass 16 bits, where some instructions saturate; and the deeper sums
 * pass 32 bits, where they must wrap. */
START_TEST(extreme_sums_never_saturate) {
    const int64_t depths[] = {2, 259, 70001};
    for (int i = 0; i < PL_COUNT(depths); i++) {
        for (int variant = 0; variant < 4; variant++) {
            product p = draw_product(5, depths[i], 3);
            memset(p.a, 255, (size_t)(p.m * pl_round_up(p.k, 4)));
            memset(p.b, variant % 2 ? 127 : 128, (size_t)(p.k * p.n));
            p.is_unsigned = false;
            scaling ending;
            draw_scaling(&ending, PLAIT_INT32, variant / 2);
            check_product(test_kernels(_i), p, &ending.e);
        }
    }
}

START_TEST(channels_are_convolved_apart) {
    enum { TAPS = 9 };
    for (int channels = 1; channels <= LONGEST; channels++) {
        scaling ending;
        draw_scaling(&ending, result_types[draw(0, 3)], false);
        uint8_t *a = draw_bytes(TAPS * channels), c[4 * LONGEST + 1];
        int32_t weights[TAPS * LONGEST];
        for (int i = 0; i < TAPS * channels; i++)
            weights[i] = draw(0, 1) ? 255 * draw(-1, 1) : draw(-255, 255);
        memset(c, UNTOUCHED, sizeof c);
        test_kernels(_i)->int8->depthwise(a, weights, TAPS, channels, &ending.e, c);
        int64_t width = (int64_t)pl_dtype_size(ending.e.dtype);
        for (int j = 0; j < channels; j++) {
            int64_t sum = 0;
            for (int tap = 0; tap < TAPS; tap++)
                sum += a[tap * channels + j] * weights[tap * channels + j];
            expect_result(&ending.e, sum, 0, j, c + j * width);
        }
        expect_byte(c[channels * width], UNTOUCHED);
        pl_free(a);
    }
}

/* Elementwise */

static float draw_real(void) {
    static const float extremes[] = {INFINITY, -INFINITY, NAN, 3e38f, -3e38f, 3e9f, -3e9f, 1e-40f};
    return draw(0, 3) ? (float)draw(-600, 600) / 8 : extremes[draw(0, PL_COUNT(extremes) - 1)];
}

static pl_quantization draw_form(float scale) {
    plait_dtype dtype = byte_types[draw(0, 1)];
    return (pl_quantization){dtype, scale, draw_zero(dtype)};
}

static int centred(uint8_t byte, pl_quantization q) {
    return integer_of(byte, q.dtype) - q.zero;
}

START_TEST(quantizing_rounds_to_even_and_saturates) {
    for (int count = 1; count <= LONGEST; count++) {
        pl_quantization q = draw_form(count % 2 ? 0.25f : 0.3f);
        float x[LONGEST];
        uint8_t y[LONGEST + 1];
        for (int i = 0; i < count; i++)
            x[i] = draw_real();
        y[count] = UNTOUCHED;
        test_kernels(_i)->int8->quantize(y, x, count, q);
        for (int i = 0; i < count; i++)
            expect_byte(y[i], quantized(isnan(x[i]) ? -INFINITY : x[i] / q.scale, q.dtype, q.zero));
        expect_byte(y[count], UNTOUCHED);
    }
}

START_TEST(dequantizing_is_exact) {
    for (int count = 1; count <= LONGEST; count++) {
        pl_quantization q = draw_form(0.3f);
        uint8_t *x = draw_bytes(count);
        float y[LONGEST + 1], wanted[LONGEST + 1];
        for (int i = 0; i < count; i++)
            wanted[i] = (float)centred(x[i], q) * q.scale;
        y[count] = wanted[count] = UNTOUCHED;
        test_kernels(_i)->int8->dequantize(y, x, count, q);
        ck_assert_mem_eq(y, wanted, (size_t)(count + 1) * sizeof(float));
        pl_free(x);
    }
}

START_TEST(ranges_hold_all_but_nans) {
    for (int count = 0; count <= LONGEST; count++) {
        float x[LONGEST + 1], range[] = {-1, 2}, wanted[] = {-1, 2};
        for (int i = 0; i < count; i++) {
            x[i] = draw(0, 3) ? (float)draw(-9999, 9999) : NAN;
            wanted[0] = fminf(wanted[0], x[i]);
            wanted[1] = fmaxf(wanted[1], x[i]);
        }
        x[count] = INFINITY;
        test_kernels(_i)->int8->extend_range(x, count, range);
        ck_assert_mem_eq(range, wanted, sizeof range);
    }
}

START_TEST(sums_are_requantized) {
    for (int count = 1; count <= LONGEST; count++) {
        pl_quantization q[3] = {draw_form(0.75f), draw_form(0.25f), draw_form(0.5f)};
        uint8_t *a = draw_bytes(count), *b = draw_bytes(count), y[LONGEST + 1];
        y[count] = UNTOUCHED;
        test_kernels(_i)->int8->add(y, a, b, count, q);
        for (int i = 0; i < count; i++) {
            double real = centred(a[i], q[0]) * q[0].scale + centred(b[i], q[1]) * q[1].scale;
            expect_byte(y[i], quantized(real / q[2].scale, q[2].dtype, q[2].zero));
        }
        expect_byte(y[count], UNTOUCHED);
        pl_free(a);
        pl_free(b);
    }
}

START_TEST(maxima_follow_the_sign_of_the_type) {
    for (int count = 1; count <= LONGEST; count++) {
        plait_dtype dtype = byte_types[draw(0, 1)];
        uint8_t *a = draw_bytes(count + 1), *b = draw_bytes(count), y[LONGEST + 1];
        test_kernels(_i)->int8->maximize(memcpy(y, a, (size_t)count + 1), b, count, dtype);
        for (int i = 0; i < count; i++)
            expect_byte(y[i], (uint8_t)pl_max(integer_of(a[i], dtype), integer_of(b[i], dtype)));
        expect_byte(y[count], a[count]);
        pl_free(a);
        pl_free(b);
    }
}

void pl_add_tests(TCase *tests) {
    int count = test_kernel_count();
    tcase_add_loop_test(tests, products_of_ragged_sizes_are_exact, 0, count);
    tcase_add_loop_test(tests, extreme_sums_never_saturate, 0, count);
    tcase_add_loop_test(tests, channels_are_convolved_apart, 0, count);
    tcase_add_loop_test(tests, quantizing_rounds_to_even_and_saturates, 0, count);
    tcase_add_loop_test(tests, dequantizing_is_exact, 0, count);
    tcase_add_loop_test(tests, ranges_hold_all_but_nans, 0, count);
    tcase_add_loop_test(tests, sums_are_requantized, 0, count);
    tcase_add_loop_test(tests, maxima_follow_the_sign_of_the_type, 0, count);
}
