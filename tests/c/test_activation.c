/* Each instruction set's activations, against the C library in double precision. */
#include "kernels/activation.h"
#include "support/isa.h"

#include <math.h>

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

static double expected(pl_scalar_function f, double x) {
    switch (f.kind) {
    case PL_FN_CLAMP: return clamp(x, f.alpha, f.beta);
    case PL_FN_LEAKY_RELU: return x < 0 ? f.alpha * x : x;
    case PL_FN_SIGMOID: return sigmoid(x);
    case PL_FN_TANH: return tanh(x);
    case PL_FN_HARD_SIGMOID: return clamp(f.alpha * x + f.beta, 0, 1);
    case PL_FN_HARD_SWISH: return x * clamp(x / f.alpha + f.beta, 0, 1);
    case PL_FN_GELU: return x * erfc(-x / sqrt(2)) / 2;
    case PL_FN_GELU_TANH: return x * sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
    case PL_FN_SWISH: return x * sigmoid(f.alpha * x);
    case PL_FN_ASINH: return asinh(x);
    default: return x;
    }
}

START_TEST(activations_are_accurate_and_keep_their_limits) {
    enum { COUNT = 4003 };
    float x[COUNT] = {NAN, INFINITY, -INFINITY, 1e30f, -1e30f, 100, -100, 1e-20f, 0}, y[COUNT + 1];
    for (int i = 9; i < COUNT; i++)
        x[i] = (float)(i - 2000) / 100;
    const pl_kernels *kernels = test_kernels(_i);
    static const pl_scalar_function functions[] = {{PL_FN_COPY},
                                                   {PL_FN_CLAMP, 0.25f, 0.5f},
                                                   {PL_FN_LEAKY_RELU, 0.25f},
                                                   {PL_FN_SIGMOID},
                                                   {PL_FN_TANH},
                                                   {PL_FN_SWISH, 1},
                                                   {PL_FN_SWISH, 0.25f},
                                                   {PL_FN_HARD_SIGMOID, 0.25f, 0.5f},
                                                   {PL_FN_HARD_SWISH, 4, 0.5f},
                                                   {PL_FN_GELU},
                                                   {PL_FN_GELU_TANH},
                                                   {PL_FN_ASINH}};
    for (int k = 0; k < PL_COUNT(functions); k++) {
        pl_scalar_function f = functions[k];
        for (int i = 0; i <= COUNT; i++)
            y[i] = NAN;
        kernels->activation->apply(&f, y, x, 1, 0, COUNT);
        ck_assert(isnan(y[COUNT]));
        for (int i = 0; i < COUNT; i++) {
            double want = expected(f, x[i]);
            if (isnan(want) ? isnan(y[i]) : y[i] == want) continue;
            if (isfinite(want) && fabs(y[i] - want) <= 4e-7 * fabs(want) + 1e-7) continue;
            ck_abort_msg("%s: %s of %g is %.9g, not %.9g", kernels->name, pl_functions[f.kind].name,
                         x[i], y[i], want);
        }
    }
}

/* Far out, where a difference would be lost in rounding, each slope is 0 or 1. */
static double slope_at(pl_scalar_function f, double x) {
    if (fabs(x) > 100) return x > 0;
    return (expected(f, x + 1e-6) - expected(f, x - 1e-6)) / 2e-6;
}

START_TEST(slopes_match_differences) {
    enum { COUNT = 4003 };
    float x[COUNT] = {INFINITY, -INFINITY, 1e30f, -1e30f, 100, -100, 0}, y[COUNT];
    for (int i = 7; i < COUNT; i++)
        x[i] = (float)(i - 2000) / 100 + 0.003f;
    static const pl_scalar_function pairs[][2] = {
        {{PL_FN_SWISH, 1}, {PL_FN_SWISH_SLOPE, 1}},
        {{PL_FN_SWISH, 0.25f}, {PL_FN_SWISH_SLOPE, 0.25f}},
        {{PL_FN_GELU}, {PL_FN_GELU_SLOPE}},
        {{PL_FN_GELU_TANH}, {PL_FN_GELU_TANH_SLOPE}},
        {{PL_FN_HARD_SWISH, 6, 0.5f}, {PL_FN_HARD_SWISH_SLOPE}}};
    for (int k = 0; k < PL_COUNT(pairs); k++) {
        const pl_scalar_function *slope = &pairs[k][1];
        test_kernels(_i)->activation->apply(slope, y, x, 1, 0, COUNT);
        for (int i = 0; i < COUNT; i++) {
            double want = slope_at(pairs[k][0], x[i]);
            if (fabs(y[i] - want) <= 2e-6 && fabs(pl_formula_at(slope, x[i]) - want) <= 1e-8)
                continue;
            ck_abort_msg("%s of %g is %.9g, not %.9g", pl_functions[slope->kind].name, x[i], y[i],
                         want);
        }
    }
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, slopes_match_differences, 0, test_kernel_count());
    tcase_add_loop_test(tests, activations_are_accurate_and_keep_their_limits, 0,
                        test_kernel_count());
}
