/* Each instruction set's kernels on single bytes and pools, against plain loops. Scales are mostly
 * powers of two, so that the arithmetic is exact and ties occur. */
#include "base/memory.h"
#include "support/bytes.h"
#include "support/isa.h"

#include <math.h>
#include <string.h>

enum { LONGEST = 150, UNTOUCHED = 0xA5 };

static void expect_byte(uint8_t got, uint8_t wanted) {
    if (got != wanted) ck_abort_msg("the byte is %d, not %d", got, wanted);
}

static float draw_real(void) {
    static const float extremes[] = {INFINITY, -INFINITY, NAN, 3e38f, -3e38f, 3e9f, -3e9f, 1e-40f};
    return draw_between(0, 3) ? (float)draw_between(-600, 600) / 8
                              : extremes[draw_between(0, PL_COUNT(extremes) - 1)];
}

START_TEST(quantizing_rounds_to_even_and_saturates) {
    for (int count = 1; count <= LONGEST; count++) {
        pl_quantization q = draw_form(count % 2 ? 0.25f : 0.3f), in_steps = {q.dtype, 1, q.zero};
        float x[LONGEST];
        uint8_t y[LONGEST + 1];
        for (int i = 0; i < count; i++)
            x[i] = draw_real();
        y[count] = UNTOUCHED;
        test_kernels(_i)->int8->quantize(y, x, count, q);
        for (int i = 0; i < count; i++)
            expect_byte(y[i], quantized(isnan(x[i]) ? -INFINITY : x[i] / q.scale, in_steps));
        expect_byte(y[count], UNTOUCHED);
    }
}

START_TEST(dequantizing_is_exact) {
    for (int count = 1; count <= LONGEST; count++) {
        pl_quantization q = draw_form(0.3f);
        uint8_t *x = draw_bytes(count);
        float y[LONGEST + 1], wanted[LONGEST + 1];
        for (int i = 0; i < count; i++)
            wanted[i] = (float)real_of(x[i], q);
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
            x[i] = draw_between(0, 3) ? (float)draw_between(-9999, 9999) : NAN;
            wanted[0] = fminf(wanted[0], x[i]);
            wanted[1] = fmaxf(wanted[1], x[i]);
        }
        x[count] = INFINITY;
        test_kernels(_i)->int8->extend_range(x, count, range);
        ck_assert_mem_eq(range, wanted, sizeof range);
    }
}

START_TEST(sums_and_products_are_requantized_in_place) {
    for (int width = 1; width <= LONGEST; width++) {
        bool multiplies = draw_between(0, 1);
        pl_int8_arithmetic x = {multiplies, draw_form(0.75f), draw_form(0.25f),
                                draw_form(multiplies ? 16 : 0.5f)};
        int64_t rows = width == 100 ? 400 : draw_between(1, 3), count = rows * width;
        uint8_t *a = draw_bytes(count + 1), *b = draw_bytes(width), *y = draw_bytes(count + 1);
        memcpy(y, a, (size_t)count + 1);
        test_kernels(_i)->int8->combine(y, y, b, rows, width, &x);
        for (int i = 0; i < count; i++) {
            double p = real_of(a[i], x.a), q = real_of(b[i % width], x.b);
            expect_byte(y[i], quantized(multiplies ? p * q : p + q, x.y));
        }
        expect_byte(y[count], a[count]);
        pl_free(a);
        pl_free(b);
        pl_free(y);
    }
}

START_TEST(bytes_are_looked_up_flipped_and_joined) {
    const struct pl_int8_kernels *kernels = test_kernels(_i)->int8;
    for (int64_t count = 1; count <= LONGEST; count++) {
        uint8_t *x = draw_bytes(3 * count), *table = draw_bytes(256), y[3][3 * LONGEST + 1];
        memset(y, UNTOUCHED, sizeof y);
        kernels->look_up((pl_byte_rows){y[0], x, count, 1}, table);
        kernels->flip(y[1], x, count);
        kernels->join_planes(y[2], x, count, count);
        for (int i = 0; i <= count; i++) {
            expect_byte(y[0][i], i < count ? table[x[i]] : UNTOUCHED);
            expect_byte(y[1][i], i < count ? (uint8_t)(x[i] + 128) : UNTOUCHED);
        }
        for (int i = 0; i < 3 * count; i++)
            expect_byte(y[2][i], x[i % 3 * count + i / 3]);
        expect_byte(y[2][3 * count], UNTOUCHED);
        pl_free(x);
        pl_free(table);
    }
}

static uint8_t pooled(const pl_int8_pool *p, const uint8_t *const *taps, int channel) {
    double most = -INFINITY, sum = 0, count = 0;
    for (int t = 0; t < p->taps; t++) {
        if (taps[t] == p->padding && p->reduction != PL_INT8_PADDED_MEAN) continue;
        for (int i = 0; i < p->run; i++, count++) {
            double real = real_of(taps[t][i * p->pixel + channel], p->x);
            most = fmax(most, real);
            sum += real;
        }
    }
    return quantized(p->reduction == PL_INT8_MAX ? most : sum / count, p->y);
}

START_TEST(pools_reduce_each_channel) {
    enum { WINDOWS = 2, TAPS = 4, LONGEST_RUN = 1 << 17 };
    for (int pixel = 1; pixel <= LONGEST; pixel++) {
        pl_int8_pool p = {pixel % 3,
                          draw_form(0.5f),
                          draw_form(0.25f),
                          .windows = WINDOWS,
                          TAPS,
                          pixel == 1 ? LONGEST_RUN : 1 + pixel % 2,
                          pixel,
                          0,
                          pixel};
        if (p.reduction == PL_INT8_MAX) p.y = p.x;
        int64_t size = p.run * pixel;
        uint8_t *x = draw_bytes(TAPS * size), *padding = draw_bytes(size), y[WINDOWS * LONGEST + 1];
        int least = p.x.dtype == PLAIT_INT8 ? -128 : 0;
        memset(padding, p.reduction == PL_INT8_MAX ? least : p.x.zero, (size_t)size);
        p.table = (const uint8_t *[]){x,       x + size, x + 2 * size, x + 3 * size,
                                      padding, x,        padding,      x + size};
        p.padding = padding;
        p.to = memset(y, UNTOUCHED, sizeof y);
        test_kernels(_i)->int8->pool(&p);
        for (int i = 0; i < WINDOWS * pixel; i++)
            expect_byte(y[i], pooled(&p, p.table + i / pixel * p.taps, i % pixel));
        expect_byte(y[p.windows * pixel], UNTOUCHED);
        pl_free(x);
        pl_free(padding);
    }
}

void pl_add_tests(TCase *tests) {
    int count = test_kernel_count();
    tcase_add_loop_test(tests, quantizing_rounds_to_even_and_saturates, 0, count);
    tcase_add_loop_test(tests, dequantizing_is_exact, 0, count);
    tcase_add_loop_test(tests, ranges_hold_all_but_nans, 0, count);
    tcase_add_loop_test(tests, sums_and_products_are_requantized_in_place, 0, count);
    tcase_add_loop_test(tests, bytes_are_looked_up_flipped_and_joined, 0, count);
    tcase_add_loop_test(tests, pools_reduce_each_channel, 0, count);
}
