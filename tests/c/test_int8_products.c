/* Each kernel for products and convolutions of bytes, against plain loops, on ragged sizes and
 * extreme values. Scales are powers of two, so that ties occur and fusing changes nothing. */
#include "base/buffer.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "kernels/int8_winograd.h"
#include "support/bytes.h"
#include "support/isa.h"

#include <math.h>
#include <string.h>

enum { WIDEST = 150, MARGIN = 1, MOST_BUFFERS = 16 };

/* Each instruction set has three methods at most. */
enum { METHODS = 3, DOTS = PL_CPU_VNNI | PL_CPU_AVX_VNNI | PL_CPU_DOTPROD };

static const pl_kernels *kernels_of_case(int index) {
    static const pl_cpu_features extras[METHODS] = {0, DOTS, DOTS | PL_CPU_I8MM};
    return pl_kernels_with(test_kernels(index / METHODS)->needs | extras[index % METHODS]);
}

static bool repeats_a_case(int index) {
    return index % METHODS > 0 &&
           pl_gemm_kernel_for(kernels_of_case(index), PLAIT_UINT8, PLAIT_INT8) ==
               pl_gemm_kernel_for(kernels_of_case(index - 1), PLAIT_UINT8, PLAIT_INT8);
}

typedef struct problem {
    const pl_kernels *kernels;
    pl_gemm gemm;
    pl_packed_layout layout;
    pl_int8_scaling scaling;
    uint8_t *b;   /* k by n. */
    int *centred; /* n by k. */
    uint8_t zeros[WIDEST];
    int32_t bias[WIDEST];
    float scales[WIDEST], shifts[WIDEST];

    /* Of a convolution. */
    pl_window window;
    int64_t strides[4];
    pl_patches patches;
    bool is_depthwise;

    pl_buffer *buffers[MOST_BUFFERS];
    int buffer_count;
} problem;

/* Drawn bytes that last as long as the problem. */
static uint8_t *bytes_for(problem *p, size_t count) {
    pl_buffer *buffer = p->buffers[p->buffer_count++] = pl_buffer_create(test_env, count);
    uint8_t *drawn = draw_bytes((int64_t)count);
    memcpy(buffer->data, drawn, count);
    pl_free(drawn);
    return buffer->data;
}

static void *room_for(problem *p, size_t size) {
    pl_buffer *buffer = p->buffers[p->buffer_count++] = pl_buffer_create(test_env, size);
    return memset(buffer->data, 0xA5, size);
}

static void release(problem *p) {
    while (p->buffer_count > 0)
        pl_buffer_release(p->buffers[--p->buffer_count]);
}

/* Drawing */

static void draw_stages(problem *p) {
    pl_int8_scaling *s = &p->scaling;
    if (draw_between(0, 2) == 0) {
        s->addend = bytes_for(p, (size_t)(p->gemm.m * p->gemm.c_stride));
        s->sum = (pl_int8_arithmetic){false, s->y, draw_form(0.25f), draw_form(1)};
    }
    if (draw_between(0, 2) == 0) s->table = bytes_for(p, 256);
}

/* The sizes are set. With `is_symmetric`, the zero points are 0 once B is packed. */
static void draw_scaling(problem *p, bool is_symmetric) {
    pl_int8_scaling *s = &p->scaling;
    *s = (pl_int8_scaling){draw_form(2), draw_form(0.5f), draw_form(1).dtype};
    if (p->gemm.patches && !p->is_depthwise)
        s->a = (pl_quantization){PLAIT_UINT8, 2, s->a.zero & 255};
    int greatest_exponent = draw_between(0, 3) ? -6 : 30; /* Some results pass 32 bits. */
    for (int j = 0; j < WIDEST; j++) {
        p->zeros[j] =
            (uint8_t)(is_symmetric ? (s->b_dtype == PLAIT_UINT8) * 128 : draw_between(0, 255));
        p->bias[j] = draw_between(-30000, 30000);
        p->scales[j] = ldexpf(1, draw_between(-14, greatest_exponent));
        p->shifts[j] = (float)draw_between(-99, 99) / 4;
    }
    s->b_zeros = (pl_by_column){p->zeros, draw_between(0, 1)};
    p->gemm.dtype = s->a.dtype;
    p->gemm.int8_scaling = s;
    p->gemm.c_stride = p->gemm.n + MARGIN;
    p->b = bytes_for(p, (size_t)(p->gemm.k * p->gemm.n));
    int kind = draw_between(0, 4);
    if (kind < 2) s->y.dtype = kind ? PLAIT_FLOAT32 : PLAIT_INT32;
    if (kind == 0) return;
    s->b_scales = (pl_by_column){p->scales, draw_between(0, 1)};
    s->bias = (pl_by_column){draw_between(0, 1) ? p->bias : NULL};
    p->gemm.epilogue.bias = draw_between(0, 1) ? p->shifts : NULL;
    if (kind >= 2) draw_stages(p);
}

static void draw_product(problem *p, int64_t m, int64_t k, int64_t n) {
    p->layout = (pl_packed_layout){pl_gemm_kernel_for(p->kernels, PLAIT_UINT8, PLAIT_INT8), k, n};
    p->gemm = (pl_gemm){m, n, k, .a = {bytes_for(p, (size_t)(m * k)), k, 1}};
    draw_scaling(p, draw_between(0, 1));
}

static pl_window_axis axis_of(int size, int taps, int stride, int dilation, int pad) {
    int reach = (taps - 1) * dilation + 1;
    size = (int)pl_max(size, reach - 2 * pad);
    return (pl_window_axis){size, (size + 2 * pad - reach) / stride + 1, taps, stride, dilation,
                            pad};
}

/* The window is set, and is on two axes. `n` is 0 for a depthwise convolution. */
static void draw_convolution(problem *p, int64_t batch, int64_t channels, int64_t n,
                             bool is_symmetric) {
    const pl_window_axis *y = &p->window.axes[0], *x = y + 1;
    p->is_depthwise = n == 0;
    p->layout = n ? (pl_packed_layout){pl_gemm_kernel_for(p->kernels, PLAIT_UINT8, PLAIT_INT8),
                                       y->taps * x->taps * channels, n, channels}
                  : (pl_packed_layout){pl_int8_depthwise_kernel(p->kernels),
                                       pl_round_up(y->taps, 4) * x->taps, channels};
    p->gemm = (pl_gemm){batch * y->positions * x->positions, p->layout.n, p->layout.k,
                        .patches = &p->patches};
    draw_scaling(p, is_symmetric);
    memcpy(p->strides, (int64_t[]){y->size * x->size * channels, x->size * channels, channels, 1},
           sizeof p->strides);
    p->patches = (pl_patches){
        &p->window, bytes_for(p, (size_t)(batch * p->strides[0])), p->strides, channels,
        memset(room_for(p, (size_t)channels), p->scaling.a.zero, (size_t)channels)};
    for (int64_t line = y->taps; p->is_depthwise && line % 4 != 0; line++)
        for (int64_t i = 0; i < x->taps * channels; i++)
            p->b[pl_depthwise_row(line, i / channels, x->taps) * channels + i % channels] =
                p->zeros[p->scaling.b_zeros.is_shared ? 0 : i % channels];
}

/* The reference */

static void centre_weights(problem *p) {
    const pl_int8_scaling *s = &p->scaling;
    int64_t k = p->gemm.k, n = p->gemm.n;
    p->centred = room_for(p, (size_t)(k * n) * sizeof *p->centred);
    for (int64_t i = 0; i < k * n; i++)
        p->centred[i % n * k + i / n] =
            integer_of(p->b[i], s->b_dtype) -
            integer_of(p->zeros[s->b_zeros.is_shared ? 0 : i % n], s->b_dtype);
}

static int64_t sum_of_run(const problem *p, const uint8_t *a, int64_t count, int64_t row,
                          int64_t column) {
    const int *weights = p->centred + column * p->gemm.k + row;
    const int flip = p->scaling.a.dtype == PLAIT_INT8 ? 128 : 0, zero = p->scaling.a.zero + flip;
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (int64_t)((a[i] ^ flip) - zero) * weights[i];
    return sum;
}

static int64_t sum_at(const problem *p, int64_t row, int64_t column) {
    const pl_gemm *g = &p->gemm;
    if (!g->patches) return sum_of_run(p, (const uint8_t *)g->a.data + row * g->k, g->k, 0, column);
    const pl_window_axis *y = &p->window.axes[0], *x = y + 1;
    int64_t sum = 0, channels = p->patches.channels, line = row / x->positions;
    for (int64_t t = 0; t < y->taps * x->taps; t++) {
        int64_t i = line % y->positions * y->stride - y->pad_begin + t / x->taps * y->dilation;
        int64_t j = row % x->positions * x->stride - x->pad_begin + t % x->taps * x->dilation;
        if (i < 0 || i >= y->size || j < 0 || j >= x->size) continue;
        const uint8_t *pixel =
            p->patches.image + ((line / y->positions * y->size + i) * x->size + j) * channels;
        sum += p->is_depthwise
                   ? sum_of_run(p, pixel + column, 1,
                                pl_depthwise_row(t / x->taps, t % x->taps, x->taps), column)
                   : sum_of_run(p, pixel, channels, t * channels, column);
    }
    return sum;
}

static void compute_result(const problem *p, int64_t row, int64_t column, void *out_result) {
    const pl_int8_scaling *s = &p->scaling;
    int32_t total =
        (int32_t)(uint32_t)(sum_at(p, row, column) + (s->bias.data ? p->bias[column] : 0));
    float real = (float)total * s->a.scale * p->scales[s->b_scales.is_shared ? 0 : column] +
                 (p->gemm.epilogue.bias ? p->shifts[column] : 0);
    uint8_t byte = quantized(real, s->y);
    if (s->addend)
        byte = quantized(real_of(byte, s->sum.a) +
                             real_of(s->addend[row * p->gemm.c_stride + column], s->sum.b),
                         s->sum.y);
    if (s->table) byte = s->table[byte];
    memcpy(out_result,
           s->y.dtype == PLAIT_INT32     ? (void *)&total
           : s->y.dtype == PLAIT_FLOAT32 ? (void *)&real
                                         : &byte,
           pl_dtype_size(s->y.dtype));
}

/* Checking */

static void pack(problem *p) {
    int64_t k = p->gemm.k, n = p->gemm.n;
    uint8_t *transposed = room_for(p, (size_t)(k * n));
    for (int64_t i = 0; i < k * n; i++)
        transposed[i % n * k + i / n] = p->b[i];
    pl_weights_part whole = {draw_between(0, 1) ? (pl_matrix){p->b, n, 1}
                                                : (pl_matrix){transposed, 1, k},
                             k, n, .is_unsigned = p->scaling.b_dtype == PLAIT_UINT8};
    p->gemm.weights = pl_pack(&p->layout, NULL, &whole, room_for(p, pl_packed_size(&p->layout)));
    p->gemm.c =
        room_for(p, (size_t)(p->gemm.m * p->gemm.c_stride) * pl_dtype_size(p->scaling.y.dtype));
}

static void expect_results(problem *p) {
    const pl_gemm *g = &p->gemm;
    size_t size = pl_dtype_size(p->scaling.y.dtype);
    centre_weights(p);
    for (int64_t at = 0; at < g->m * g->c_stride; at++) {
        uint32_t wanted = 0xA5A5A5A5;
        if (at % g->c_stride < g->n) compute_result(p, at / g->c_stride, at % g->c_stride, &wanted);
        if (memcmp((char *)g->c + (size_t)at * size, &wanted, size) != 0)
            ck_abort_msg("%s, %s, %d by %d by %d: C[%d, %d] is wrong as %s", p->kernels->name,
                         p->layout.kernel->name, (int)g->m, (int)g->k, (int)g->n,
                         (int)(at / g->c_stride), (int)(at % g->c_stride),
                         pl_dtype_name(p->scaling.y.dtype));
    }
    release(p);
}

static void check(problem *p, pl_threads *threads) {
    pack(p);
    p->gemm.scratch = room_for(p, pl_gemm_scratch_size(p->kernels, threads, &p->gemm));
    pl_gemm_run(p->kernels, threads, &p->gemm);
    expect_results(p);
}

static pl_threads *many_threads(void) {
    pl_threads *threads;
    ck_assert_int_eq(pl_threads_create(test_env, 32, &threads), PLAIT_OK);
    return threads;
}

START_TEST(products_of_ragged_sizes_are_exact) {
    if (repeats_a_case(_i)) return;
    problem p = {kernels_of_case(_i)};
    const int64_t lanes = p.kernels->lanes, heights[] = {1, 2, 3, 4, 5, 6, 7, 11, 13, 103};
    const int64_t widths[] = {1,         lanes,     2 * lanes - 1, 2 * lanes,
                              3 * lanes, 4 * lanes, 5 * lanes,     8 * lanes + 19};
    for (int i = 0; i < 4 * PL_COUNT(heights); i++) {
        for (int j = 0; j < PL_COUNT(widths); j++) {
            draw_product(&p, heights[i / 4], draw_between(0, 37), widths[j]);
            check(&p, NULL);
        }
    }
}

/* Two such products already pass 16 bits, where some instructions saturate; and the deeper sums
 * pass 32 bits, where they must wrap. */
START_TEST(extreme_sums_never_saturate) {
    if (repeats_a_case(_i)) return;
    const int64_t depths[] = {2, 259, 70001};
    for (int i = 0; i < 2 * PL_COUNT(depths); i++) {
        problem p = {kernels_of_case(_i)};
        draw_product(&p, 7, depths[i / 2], 3);
        p.scaling = (pl_int8_scaling){{PLAIT_UINT8, 1}, {PLAIT_INT32}, PLAIT_INT8};
        p.gemm.dtype = PLAIT_UINT8;
        memset(p.zeros, 0, sizeof p.zeros);
        memset((void *)p.gemm.a.data, 255, (size_t)(p.gemm.m * p.gemm.k));
        memset(p.b, i % 2 ? 127 : 128, (size_t)(p.gemm.k * p.gemm.n));
        check(&p, NULL);
    }
}

static pl_window_axis draw_axis(int size, int most_taps) {
    int taps = draw_between(0, 1) ? 3 : draw_between(1, most_taps);
    int dilation = draw_between(0, 3) ? 1 : draw_between(2, size);
    return axis_of(draw_between(1, size), taps, draw_between(0, 1) ? 1 : draw_between(2, 3),
                   dilation, draw_between(0, taps / 2 + 1) * dilation);
}

START_TEST(convolutions_read_their_patches_in_place) {
    if (repeats_a_case(_i)) return;
    pl_threads *threads = many_threads();
    for (int i = 0; i < 40; i++) {
        problem p = {kernels_of_case(_i), .window = {2, {draw_axis(4, 3), draw_axis(9, 4)}}};
        if (i == 0) p.window = (pl_window){2, {axis_of(2, 9, 1, 1, 4), axis_of(7, 9, 1, 1, 4)}};
        draw_convolution(&p, draw_between(1, 2), 8 << i % 3, draw_between(1, 70),
                         draw_between(0, 1));
        check(&p, i % 2 ? threads : NULL);
    }
    pl_threads_destroy(threads);
}

START_TEST(channels_are_convolved_apart) {
    if (repeats_a_case(_i)) return;
    pl_threads *threads = many_threads();
    for (int i = 0; i < 100; i++) {
        problem p = {kernels_of_case(_i), .window = {2, {draw_axis(4, 7), draw_axis(40, 7)}}};
        if (i % 2)
            p.window.axes[1] = axis_of(i == 1 ? 500 : draw_between(1, 20), 3, 1 + i / 2 % 2, 1,
                                       draw_between(0, 2));
        if (i == 0) p.window = (pl_window){2, {axis_of(1, 1, 1, 1, 0), axis_of(50, 32, 1, 1, 9)}};
        draw_convolution(&p, draw_between(1, 2), draw_between(1, 80), 0, draw_between(0, 3));
        check(&p, i % 4 < 2 ? threads : NULL);
    }
    pl_threads_destroy(threads);
}

static void check_winograd(problem *p, pl_threads *threads) {
    pl_int8_winograd plan;
    pack(p);
    ck_assert(pl_int8_plan_winograd(p->kernels, threads, &p->gemm, &plan));
    pl_int8_run_winograd(p->kernels, threads, &plan,
                         room_for(p, (size_t)pl_threads_count(threads) * plan.scratch_size));
    expect_results(p);
}

START_TEST(winograd_gives_the_direct_sums) {
    problem p = {kernels_of_case(_i)};
    if (repeats_a_case(_i) || !p.kernels->int8_winograd->multiply) return;
    pl_threads *threads;
    ck_assert_int_eq(pl_threads_create(test_env, 2, &threads), PLAIT_OK);
    for (int i = 1; i < 4; i++) {
        p.window =
            (pl_window){2, {axis_of(15 + i % 2, 3, 1, 1, 1), axis_of(23 + i, 3, 1, 1, 1 - i / 3)}};
        draw_convolution(&p, 1 + i % 2, 120 - 4 * i, 96 - 11 * i % 20, true);
        check_winograd(&p, i % 2 ? threads : NULL);
    }
    pl_threads_destroy(threads);
}

/* Each column's weights add up to just within the limit, with either sign. */
START_TEST(winograd_holds_the_greatest_sums) {
    problem p = {kernels_of_case(_i),
                 .window = {2, {axis_of(24, 3, 1, 1, 1), axis_of(24, 3, 1, 1, 1)}}};
    if (repeats_a_case(_i) || !p.kernels->int8_winograd->multiply) return;
    draw_convolution(&p, 1, 128, 64, true);
    p.scaling = (pl_int8_scaling){{PLAIT_UINT8, 1, *p.patches.padding}, {PLAIT_INT32}, PLAIT_INT8};
    memset(p.zeros, 0, sizeof p.zeros);
    memset((void *)p.patches.image, 255, (size_t)p.strides[0] / 2);
    for (int64_t i = 0; i < p.gemm.k * p.gemm.n; i++)
        p.b[i] =
            i / p.gemm.n >= PL_WINOGRAD_WEIGHT_LIMIT / (127 + i % 2) ? 0 : (uint8_t)(127 + i % 2);
    check_winograd(&p, NULL);
}

void pl_add_tests(TCase *tests) {
    int count = METHODS * test_kernel_count();
    tcase_add_loop_test(tests, products_of_ragged_sizes_are_exact, 0, count);
    tcase_add_loop_test(tests, extreme_sums_never_saturate, 0, count);
    tcase_add_loop_test(tests, convolutions_read_their_patches_in_place, 0, count);
    tcase_add_loop_test(tests, channels_are_convolved_apart, 0, count);
    tcase_add_loop_test(tests, winograd_gives_the_direct_sums, 0, count);
    tcase_add_loop_test(tests, winograd_holds_the_greatest_sums, 0, count);
}
