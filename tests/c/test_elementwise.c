/* Each instruction set's elementwise loops and folds, against the scalar ones in float64. */
#include "base/convert.h"
#include "base/copy_loops.h"
#include "base/random.h"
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

static void check_transposition(const pl_kernels *kernels, pl_transposition p) {
    static char from[1 << 18], got[sizeof from], want[sizeof from];
    size_t size = (size_t)(p.rows * p.row_step) + 64;
    for (int64_t i = 0; i <= p.columns * p.column_step; i++)
        from[i] = (char)(i % 251);
    memset(got, -1, size);
    memset(want, -1, size);
    for (int64_t row = 0; row < p.rows; row++)
        for (int64_t column = 0; column < p.columns; column++)
            memcpy(want + 1 + row * p.row_step + column * p.width,
                   from + 1 + column * p.column_step + row * p.width, (size_t)p.width);
    kernels->elementwise->transpose(&p, got + 1, from + 1);
    if (memcmp(got, want, size) != 0)
        ck_abort_msg("%d by %d of %d bytes", (int)p.rows, (int)p.columns, (int)p.width);
}

START_TEST(planes_are_transposed_at_any_size) {
    static const int64_t sizes[] = {1, 2, 3, 4, 5, 8, 16, 31, 32, 45, 275};
    enum { SIZES = PL_COUNT(sizes) };
    for (int64_t width = 1; width <= 16; width *= 2)
        for (int i = 0; i < SIZES * SIZES - 1; i++)
            for (int gaps = 0; gaps < 4; gaps++) {
                int64_t rows = sizes[i / SIZES], columns = sizes[i % SIZES];
                check_transposition(test_kernels(_i),
                                    (pl_transposition){width, rows, columns,
                                                       (columns + gaps % 2) * width,
                                                       (rows + gaps / 2) * width});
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

START_TEST(float64_functions_are_their_formulas) {
    static const double values[] = {2,   0,      -0.0, NAN,  INFINITY, -INFINITY, 1e-310,      -1,
                                    2.5, -7e200, 2,    -0.3, 0.5,      -1.5,      0x1p52 - 0.5};
    enum { KINDS = PL_COUNT(values), LENGTH = KINDS * KINDS };
    double in[3][LENGTH], got[LENGTH + 1], want[LENGTH + 1];
    for (int i = 0; i < LENGTH; i++) {
        in[0][i] = values[i % KINDS];
        in[1][i] = values[i / KINDS];
        in[2][i] = values[i * 3 % KINDS];
    }
    for (pl_function_kind kind = 0; kind <= PL_FN_IS_INF; kind++) {
        if (kind == PL_FN_TANH || kind == PL_FN_SIN || kind == PL_FN_COS) continue; /* See below. */
        for (unsigned uniform = 0; uniform < 1u << pl_functions[kind].inputs; uniform++) {
            pl_span span = {memset(got, 7, sizeof got), {0}, uniform, LENGTH};
            for (int k = 0; k < pl_functions[kind].inputs; k++)
                span.in[k] = in[k];
            pl_apply(test_kernels(_i), &(pl_scalar_function){kind, 1, 2}, PLAIT_FLOAT64, &span);
            span.out = memset(want, 7, sizeof want);
            pl_formula_on_float64(&(pl_scalar_function){kind, 1, 2}, &span);
            for (int i = 0; i <= LENGTH; i++)
                if (!(isnan(got[i]) && isnan(want[i])) &&
                    (got[i] != want[i] || !signbit(got[i]) != !signbit(want[i])))
                    ck_abort_msg("%s gives %g, not %g", pl_functions[kind].name, got[i], want[i]);
        }
    }
}

static void check_places(const pl_kernels *kernels, pl_function_kind kind, const double *in,
                         long double (*exact)(long double), double places) {
    double got[COUNT];
    pl_apply(kernels, &(pl_scalar_function){kind}, PLAIT_FLOAT64, &(pl_span){got, {in}, 0, COUNT});
    for (int i = 0; i < COUNT; i++) {
        long double want = exact(in[i]);
        double size = fabs((double)want), unit = nextafter(size, INFINITY) - size;
        bool is_exact = size == 0 || isinf(in[i]);
        if (isnan(want) ? !isnan(got[i])
                        : !signbit(got[i]) != !signbit(want) ||
                              !(fabsl(got[i] - want) <= (is_exact ? 0 : places * unit)))
            ck_abort_msg("%s(%a) gives %a", pl_functions[kind].name, in[i], got[i]);
    }
}

START_TEST(float64_series_are_good_to_the_last_places) {
    static const double special[] = {0,      -0.0,   NAN,    INFINITY, -INFINITY,
                                     1e-310, -7e200, 0x1p20, 19.1};
    double in[COUNT];
    pl_random random = {1};
    for (int trial = 0; trial < 30; trial++) {
        for (int i = 0; i < COUNT; i++) {
            double x = ldexp((double)(int64_t)pl_random_bits(&random), trial - 69);
            /* The nearest number to a multiple of pi / 2 cancels the most. */
            in[i] = i < PL_COUNT(special) ? special[i] : i % 4 ? x : (double)(rint(x) * acosl(0));
        }
        check_places(test_kernels(_i), PL_FN_TANH, in, tanhl, 3);
        check_places(test_kernels(_i), PL_FN_SIN, in, sinl, 1);
        check_places(test_kernels(_i), PL_FN_COS, in, cosl, 1);
    }
}

static const plait_dtype integer_types[] = {PLAIT_INT8,  PLAIT_UINT8,  PLAIT_INT16, PLAIT_UINT16,
                                            PLAIT_INT32, PLAIT_UINT32, PLAIT_INT64, PLAIT_UINT64};

__extension__ typedef __int128 whole;
__extension__ typedef unsigned __int128 unsigned_whole;

static whole whole_at(plait_dtype dtype, const void *data, int64_t i) {
    int64_t word;
    pl_convert(&word, PLAIT_INT64, (const char *)data + i * pl_dtype_size(dtype), dtype, 1);
    return dtype == PLAIT_UINT64 ? (whole)(uint64_t)word : word;
}

/* Half are at the ends of the type's range, or near 0, and the others have any number of digits. */
static void draw_integers(pl_random *random, plait_dtype dtype, void *to, int count) {
    for (int i = 0; i < count; i++) {
        uint64_t word = pl_random_bits(random), top = (uint64_t)1 << (pl_dtype_bits(dtype) - 1);
        word = word % 2 ? (word >> 8 & 1 ? top : 0) + (word >> 16) % 3 - 1
                        : (uint64_t)((int64_t)word >> (word >> 1) % 64);
        pl_convert((char *)to + i * pl_dtype_size(dtype), dtype, &word, PLAIT_UINT64, 1);
    }
}

static whole integer_result(pl_function_kind kind, whole x, whole y, whole z) {
    switch (kind) {
    case PL_FN_MIN: return x < y ? x : y;
    case PL_FN_MAX: return x < y ? y : x;
    case PL_FN_CLIP: return integer_result(PL_FN_MIN, x < y ? y : x, z, 0);
    case PL_FN_RELU: return x < 0 ? 0 : x;
    case PL_FN_SIGN: return (x > 0) - (x < 0);
    case PL_FN_ABS: return x < 0 ? -x : x;
    case PL_FN_NEG: return -x;
    case PL_FN_DIV: return y ? x / y : 0;
    case PL_FN_FMOD: return y ? x % y : 0;
    case PL_FN_MOD: return y ? (x % y + y) % y : 0;
    case PL_FN_SHIFT_LEFT: return y >= 0 && y < 64 ? (uint64_t)x << y : 0;
    case PL_FN_SHIFT_RIGHT: return x >> (y >= 0 && y < 64 ? y : 64);
    case PL_FN_EQUAL: return x == y;
    case PL_FN_LESS: return x < y;
    case PL_FN_LESS_EQUAL: return x <= y;
    case PL_FN_GREATER: return x > y;
    default: return x >= y;
    }
}

static void expect_wrapped(plait_dtype dtype, const void *got, int64_t i, whole want) {
    if ((uint64_t)(whole_at(dtype, got, i) - want) << (64 - 8 * pl_dtype_size(dtype)))
        ck_abort_msg("element %d of %s is wrong", (int)i, pl_dtype_name(dtype));
}

static void check_integer_function(const pl_kernels *kernels, pl_function_kind kind,
                                   plait_dtype dtype, unsigned uniform) {
    enum { LENGTH = 541 };
    uint64_t in[3][LENGTH], got[LENGTH + 1];
    pl_random random = {kind * 8 + uniform};
    pl_span span = {memset(got, 7, sizeof got), {0}, uniform, LENGTH};
    for (int k = 0; k < 3; k++) {
        draw_integers(&random, dtype, in[k], LENGTH);
        if (k < pl_functions[kind].inputs) span.in[k] = in[k];
    }
    ck_assert_int_eq(pl_function_works_in(kind, dtype), dtype);
    pl_apply(kernels, &(pl_scalar_function){kind}, dtype, &span);
    plait_dtype result = pl_function_result(kind, dtype);
    for (int i = 0; i < LENGTH; i++) {
        whole x[3];
        for (int k = 0; k < 3; k++)
            x[k] = whole_at(dtype, in[k], uniform >> k & 1 ? 0 : i);
        expect_wrapped(result == PLAIT_BOOL ? PLAIT_UINT8 : result, got, i,
                       integer_result(kind, x[0], x[1], x[2]));
    }
    ck_assert_int_eq(((char *)got)[LENGTH * pl_dtype_size(result)], 7);
}

START_TEST(integers_are_computed_in_their_own_width) {
    static const pl_function_kind kinds[] = {
        PL_FN_MIN, PL_FN_MAX,   PL_FN_CLIP, PL_FN_RELU,       PL_FN_SIGN,       PL_FN_ABS,
        PL_FN_NEG, PL_FN_EQUAL, PL_FN_LESS, PL_FN_LESS_EQUAL, PL_FN_GREATER,    PL_FN_GREATER_EQUAL,
        PL_FN_DIV, PL_FN_MOD,   PL_FN_FMOD, PL_FN_SHIFT_LEFT, PL_FN_SHIFT_RIGHT};
    for (int k = 0; k < PL_COUNT(kinds); k++)
        for (int type = 0; type < PL_COUNT(integer_types); type++)
            for (unsigned uniform = 0; uniform < 1u << pl_functions[kinds[k]].inputs; uniform++)
                check_integer_function(test_kernels(_i), kinds[k], integer_types[type], uniform);
}

static whole fold_in(pl_reduce_kind kind, whole total, whole x) {
    switch (kind) {
    case PL_REDUCE_SUM: return total + x;
    case PL_REDUCE_SUM_OF_MAGNITUDES: return total + (x < 0 ? -x : x);
    case PL_REDUCE_SUM_OF_SQUARES: return total + (uint64_t)((unsigned_whole)x * (unsigned_whole)x);
    case PL_REDUCE_PRODUCT: return (uint64_t)((unsigned_whole)total * (unsigned_whole)x);
    default: return integer_result(kind == PL_REDUCE_MIN ? PL_FN_MIN : PL_FN_MAX, total, x, 0);
    }
}

static void check_integer_positions(const pl_kernels *kernels, plait_dtype dtype, pl_reducer fold,
                                    bool last) {
    int64_t positions[COUNT];
    pl_reduce_positions(kernels, dtype, &fold, last, positions);
    for (int64_t i = 0; i < fold.count; i++) {
        int64_t j = last ? fold.length - 1 : 0;
        while (whole_at(dtype, fold.from, i * fold.spacing + j) != whole_at(dtype, fold.to, i))
            j += last ? -1 : 1;
        if (positions[i] != j) ck_abort_msg("a position of %s is wrong", pl_dtype_name(dtype));
    }
}

static void check_integer_fold(const pl_kernels *kernels, plait_dtype dtype, pl_reducer fold) {
    bool is_extreme = fold.kind >= PL_REDUCE_MIN;
    pl_reduce_elements(kernels, dtype, &fold);
    for (int64_t i = 0; i < fold.count; i++) {
        whole want = is_extreme ? whole_at(dtype, fold.from, i * fold.spacing)
                                : fold.kind == PL_REDUCE_PRODUCT;
        for (int64_t j = 0; j < fold.length; j++)
            want = fold_in(fold.kind, want,
                           whole_at(dtype, fold.from, i * fold.spacing + j * fold.step));
        expect_wrapped(dtype, fold.to, i, want);
    }
    for (int last = 0; last < 2 && is_extreme && fold.step == 1; last++)
        check_integer_positions(kernels, dtype, fold, last);
}

START_TEST(integers_are_folded_in_their_own_width) {
    enum { SHORT = 5, LONG = 541, KINDS = PL_REDUCE_MAX + 1 };
    uint64_t from[SHORT * LONG] = {0}, to[LONG];
    pl_random random = {1};
    for (int i = 0; i < PL_COUNT(integer_types) * KINDS; i++) {
        plait_dtype dtype = integer_types[i / KINDS];
        pl_reduce_kind kind = i % KINDS;
        draw_integers(&random, dtype, from, SHORT * LONG);
        for (int k = 0; kind == PL_REDUCE_PRODUCT && k < SHORT * LONG; k++)
            from[k] |= 0x0101010101010101; /* Many even factors would wrap to 0. */
        const pl_reducer folds[] = {{kind, to, from, SHORT, LONG, LONG, 1},
                                    {kind, to, from, LONG, SHORT, SHORT, 1},
                                    {kind, to, from, LONG, 1, SHORT, LONG}};
        for (int k = 0; k < PL_COUNT(folds); k++)
            check_integer_fold(test_kernels(_i), dtype, folds[k]);
    }
}

START_TEST(floats_are_truncated_alike_in_vectors_and_alone) {
    static const plait_dtype types[] = {PLAIT_INT8, PLAIT_UINT8, PLAIT_INT32, PLAIT_BOOL};
    static const float strays[] = {-0.9f, -0x1p31f, 0x1p31f, 1e12f, NAN, INFINITY};
    float from[COUNT];
    for (int i = 0; i < COUNT; i++)
        from[i] = (float)(i - 500) * 0.7f;
    for (int i = 0; i < PL_COUNT(types) * PL_COUNT(strays); i++) {
        plait_dtype dtype = types[i % PL_COUNT(types)];
        int32_t got[COUNT] = {0}, want[COUNT] = {0};
        from[21] = strays[i / PL_COUNT(types)];
        pl_convert_span(test_kernels(_i), dtype, PLAIT_FLOAT32, &(pl_span){got, {from}, 0, COUNT});
        pl_convert(want, dtype, from, PLAIT_FLOAT32, COUNT);
        ck_assert_mem_eq(got, want, sizeof got);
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
    tcase_add_loop_test(tests, float64_functions_are_their_formulas, 0, test_kernel_count());
    tcase_add_loop_test(tests, float64_series_are_good_to_the_last_places, 0, test_kernel_count());
    tcase_add_loop_test(tests, planes_are_transposed_at_any_size, 0, test_kernel_count());
    tcase_add_loop_test(tests, integers_are_computed_in_their_own_width, 0, test_kernel_count());
    tcase_add_loop_test(tests, integers_are_folded_in_their_own_width, 0, test_kernel_count());
    tcase_add_loop_test(tests, floats_are_truncated_alike_in_vectors_and_alone, 0,
                        test_kernel_count());
    tcase_add_loop_test(tests, float16_converts_alike_with_and_without_hardware, 0,
                        test_kernel_count());
}
