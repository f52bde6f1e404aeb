/* Each instruction set's elementwise loops and folds, against the scalar ones in float64. */
#include "base/convert.h"
#include "kernels/elementwise.h"
#include "kernels/reduce.h"
#include "support/isa.h"

#include <math.h>
#include <string.h>

enum { COUNT = 1003 };

static bool is_close(double got, double want) {
    if (!isfinite((float)want)) return isnan(want) ? isnan(got) : got == (float)want;
    return fabs(got - want) <= 1e-6 * fabs(want) + 2e-7;
}

static void check_function(const pl_kernels *kernels, pl_function_kind kind, unsigned uniform) {
    static const float special[] = {2, 0, NAN, INFINITY, -INFINITY, 3e7f, -1, 2.5f};
    float narrow[3][COUNT], got[COUNT + 1];
    double wide[3][COUNT], want[COUNT];
    uint8_t conditions[COUNT];
    pl_span single = {got, .uniform = uniform, .count = COUNT}, twice = single;
    for (int k = 0; k < pl_functions[kind].inputs; k++) {
        for (int i = 0; i < COUNT; i++) {
            conditions[i] = i % 3 == 0;
            wide[k][i] = narrow[k][i] =
                i < 64 ? special[k ? i / 8 : i % 8] : (float)(i * (k + 1) % 600 - 300) / 32;
        }
        single.in[k] = narrow[k];
        twice.in[k] = wide[k];
    }
    if (kind == PL_FN_WHERE) single.in[0] = twice.in[0] = conditions;
    twice.out = want;
    for (int i = 0; i <= COUNT; i++)
        got[i] = 77;
    pl_scalar_function function = {kind, 0.25f, 0.5f};
    pl_apply(kernels, &function, PLAIT_FLOAT32, &single);
    pl_apply(kernels, &function, PLAIT_FLOAT64, &twice);
    ck_assert(got[COUNT] == 77);
    if (pl_function_result(kind, PLAIT_FLOAT32) == PLAIT_BOOL) {
        ck_assert_mem_eq(got, want, COUNT);
        return;
    }
    for (int i = 0; i < COUNT; i++)
        if (!is_close(got[i], want[i]))
            ck_abort_msg("%s: function %d gives %.9g at %d, not %.9g", kernels->name, kind, got[i],
                         i, want[i]);
}

START_TEST(functions_agree_with_float64) {
    for (pl_function_kind kind = 0; kind < PL_FUNCTION_COUNT; kind++) {
        pl_function_domain domain = pl_functions[kind].domain;
        bool on_bits = domain == PL_ON_BITS || domain == PL_ON_INTEGERS || kind == PL_FN_ENCODE;
        const char *name = pl_functions[kind].name;
        ck_assert_int_eq(pl_function_named(name, strlen(name)), kind);
        for (unsigned uniform = 0; !on_bits && uniform < 1u << pl_functions[kind].inputs; uniform++)
            check_function(test_kernels(_i), kind, uniform);
    }
}

START_TEST(panels_are_packed_in_order) {
    enum { ROWS = 3, LONGEST = 37, PITCH = 100 };
    float from[ROWS * PITCH], to[ROWS * LONGEST + PL_GATHER_SLACK / sizeof(float)];
    for (int i = 0; i < PL_COUNT(from); i++)
        from[i] = (float)i;
    for (int step = 0; step <= 2; step++)
        for (int length = 1; length <= LONGEST; length++) {
            pl_strided_rows panel = {(const char *)from, ROWS, PITCH * 4, length, step * 4};
            test_kernels(_i)->elementwise->gather(to, &panel, sizeof(float));
            for (int i = 0; i < ROWS * length; i++)
                if (to[i] != from[i / length * PITCH + i % length * step])
                    ck_abort_msg("step %d, length %d: element %d is %g", step, length, i, to[i]);
        }
}

static void check_fold(const pl_kernels *kernels, pl_reducer fold, const float *narrow,
                       const double *wide) {
    float got[64];
    double want[64];
    int64_t got_positions[64], want_positions[64];
    pl_reducer single = fold, twice = fold;
    single.from = narrow, single.to = got;
    twice.from = wide, twice.to = want;
    pl_reduce_elements(kernels, PLAIT_FLOAT32, &single);
    pl_reduce_elements(kernels, PLAIT_FLOAT64, &twice);
    for (int i = 0; i < fold.count; i++)
        if (!is_close(got[i], want[i]))
            ck_abort_msg("%s: fold %d gives %.9g, not %.9g", kernels->name, fold.kind, got[i],
                         want[i]);
    for (int last = 0; last < 2 && fold.kind >= PL_REDUCE_MIN && fold.length > 0; last++) {
        pl_reduce_positions(kernels, PLAIT_FLOAT32, &single, last, got_positions);
        pl_reduce_positions(kernels, PLAIT_FLOAT64, &twice, last, want_positions);
        ck_assert_mem_eq(got_positions, want_positions, (size_t)fold.count * sizeof(int64_t));
    }
}

START_TEST(folds_agree_with_float64) {
    enum { RESULTS = 35, LONGEST = 83 };
    static const float values[] = {0.5f, -1, 2, 1, -2, -0.5f, 1};
    float narrow[RESULTS * LONGEST];
    double wide[RESULTS * LONGEST];
    for (int i = 0; i < PL_COUNT(narrow); i++)
        wide[i] = narrow[i] = i % 501 == 500 ? NAN : values[(i + i / 11) % PL_COUNT(values)];
    for (pl_reduce_kind kind = 0; kind <= PL_REDUCE_MAX; kind++)
        for (int length = 0; length <= LONGEST; length++) {
            check_fold(test_kernels(_i), (pl_reducer){kind, NULL, NULL, RESULTS, length, length, 1},
                       narrow, wide);
            check_fold(test_kernels(_i),
                       (pl_reducer){kind, NULL, NULL, RESULTS, 1, length, RESULTS}, narrow, wide);
        }
}

START_TEST(float16_converts_alike_with_and_without_hardware) {
    enum { HALVES = 0x7C01 }; /* Zero to infinity. */
    static uint16_t halves[HALVES], again[HALVES];
    static float got[HALVES], want[HALVES];
    for (int i = 0; i < HALVES; i++)
        halves[i] = (uint16_t)i;
    pl_convert(want, PLAIT_FLOAT32, halves, PLAIT_FLOAT16, HALVES);
    pl_convert_span(test_kernels(_i), PLAIT_FLOAT32, PLAIT_FLOAT16,
                    &(pl_span){got, {halves}, 0, HALVES});
    pl_convert_span(test_kernels(_i), PLAIT_FLOAT16, PLAIT_FLOAT32,
                    &(pl_span){again, {got}, 0, HALVES});
    ck_assert_mem_eq(got, want, sizeof got);
    ck_assert_mem_eq(again, halves, sizeof again);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, functions_agree_with_float64, 0, test_kernel_count());
    tcase_add_loop_test(tests, panels_are_packed_in_order, 0, test_kernel_count());
    tcase_add_loop_test(tests, folds_agree_with_float64, 0, test_kernel_count());
    tcase_add_loop_test(tests, float16_converts_alike_with_and_without_hardware, 0,
                        test_kernel_count());
}
