/* Seeded property tests of the algebra of sizes and its prover. The oracle is a plain table of each
 * expression's values on a grid, worked out with C's own arithmetic. */
#include "base/integer.h"
#include "base/memory.h"
#include "base/random.h"
#include "shape/prove.h"
#include "shape/symbols.h"
#include "support/suite.h"

#include <string.h>

enum { SYMBOLS = 3, POINTS = 400, POOL = 24, ROUNDS = 100, LONGEST_FORMULA = 60 };

/* An expression, and its value at each point of the grid. */
typedef struct sample {
    pl_dim dim;
    int64_t values[POINTS];
} sample;

typedef struct world {
    pl_algebra algebra;
    pl_random random;
    int64_t points[POINTS][SYMBOLS];
    bool alive[POINTS]; /* The point meets every demand so far. */
    int count;
    sample pool[POOL];
} world;

static world w;

static int64_t below(int64_t bound) {
    return (int64_t)(pl_random_bits(&w.random) % (uint64_t)bound);
}

static void begin(uint64_t seed) {
    static const char *const names[] = {"a", "b", "c"};
    w = (world){{test_env}, {seed}, .count = SYMBOLS};
    ck_assert_ok(pl_symbols_create(test_env, &w.algebra.symbols));
    for (int s = 0; s < SYMBOLS; s++) {
        w.pool[s].dim = pl_symbol_add(&w.algebra, names[s], 0, s);
        for (int p = 0; p < POINTS; p++) {
            w.pool[s].values[p] = w.points[p][s] = below(p < 100 ? 4 : p < 300 ? 13 : 70);
            w.alive[p] = true;
        }
    }
}

static void end(void) {
    ck_assert_ok(pl_status(test_env));
    pl_symbols_destroy(w.algebra.symbols);
}

static sample constant(int64_t n) {
    sample s = {pl_dim_of(n)};
    for (int p = 0; p < POINTS; p++)
        s.values[p] = n;
    return s;
}

static sample pick(void) {
    return below(4) == 0 ? constant(below(12) - 2) : w.pool[below(w.count)];
}

typedef enum operation { ADD, SUB, MUL, MIN, MAX, SELECT, FLOOR, CEIL, MOD, OPERATIONS } operation;

static int64_t on_numbers(operation op, int64_t a, int64_t b, int64_t c) {
    switch (op) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case MIN: return pl_min(a, b);
    case MAX: return pl_max(a, b);
    case SELECT: return a < b ? c : a;
    case FLOOR: return pl_floor_div(a, b);
    case CEIL: return pl_ceil_div(a, b);
    default: return a - b * pl_floor_div(a, b);
    }
}

static sample combine(operation op, sample a, sample b, sample c) {
    static pl_dim (*const functions[])(pl_algebra *, pl_dim, pl_dim) = {
        pl_dim_add, pl_dim_sub,       pl_dim_mul,      pl_dim_min, pl_dim_max,
        NULL,       pl_dim_floor_div, pl_dim_ceil_div, pl_dim_mod};
    sample result = {op == SELECT ? pl_dim_select_less(&w.algebra, a.dim, b.dim, c.dim, a.dim)
                                  : functions[op](&w.algebra, a.dim, b.dim)};
    for (int p = 0; p < POINTS; p++)
        result.values[p] = on_numbers(op, a.values[p], b.values[p], c.values[p]);
    return result;
}

static void expect_true_to_values(const sample *s) {
    for (int p = 0; p < POINTS; p++) {
        int64_t value;
        if (w.alive[p] && !(pl_dim_evaluate(s->dim, w.points[p], &value) && value == s->values[p]))
            ck_abort_msg("%s is not %lld at %s", pl_dim_label(s->dim).text, (long long)s->values[p],
                         pl_ints_label(w.points[p], SYMBOLS).text);
    }
}

/* Adds a random expression to the pool, after checking it. */
static void grow(void) {
    operation op = (operation)below(OPERATIONS);
    sample a = w.pool[below(w.count)], b = pick();
    if (op >= FLOOR)
        b = below(5) ? constant(below(8) ? 1 + below(8) : -2 - below(3))
                     : combine(ADD, w.pool[below(SYMBOLS)], constant(1), a);
    sample made = combine(op, a, b, pick());
    for (int p = 0; p < POINTS; p++)
        if (made.values[p] > 1000000 || made.values[p] < -1000000) return;
    if (strlen(pl_dim_label(made.dim).text) > LONGEST_FORMULA || !pl_dim_is_static(made.dim))
        return;
    expect_true_to_values(&made);
    w.pool[w.count < POOL ? w.count++ : SYMBOLS + below(POOL - SYMBOLS)] = made;
}

/* Asks about a random pair. Returns whether the prover vouched for anything. */
static bool question(void) {
    sample a = pick(), b = pick();
    bool le = pl_prove_le(&w.algebra, a.dim, b.dim), eq = pl_prove_eq(&w.algebra, a.dim, b.dim);
    for (int p = 0; p < POINTS; p++)
        if (w.alive[p] && ((le && a.values[p] > b.values[p]) || (eq && a.values[p] != b.values[p])))
            ck_abort_msg("%s against %s fails at %s", pl_dim_label(a.dim).text,
                         pl_dim_label(b.dim).text, pl_ints_label(w.points[p], SYMBOLS).text);
    return le || eq;
}

START_TEST(arithmetic_and_proofs_agree_with_numbers) {
    int proved = 0;
    for (int round = 0; round < ROUNDS; round++) {
        begin((uint64_t)round);
        for (int step = 0; step < 40; step++) {
            grow();
            proved += question();
        }
        end();
    }
    ck_assert_int_gt(proved, ROUNDS * 4);
}

/* Whether an expression is 0 at a point. Conditions may ask too much of empty tensors. */
static bool something_is_empty(int p, const sample *a, const sample *b) {
    return w.points[p][0] == 0 || w.points[p][1] == 0 || w.points[p][2] == 0 ||
           (a->values[p] == 0 && b->values[p] == 0);
}

/* Makes a random demand, under a guard or not, and checks that the conditions say just that. */
static void demand(void) {
    sample a = pick(), b = pick(), guard = below(4) ? constant(1) : pick();
    int64_t kind = below(4), divisor = 2 + below(4);
    if (kind == 3) {
        a = combine(MAX, a, constant(0), a);
        b = combine(MAX, b, constant(0), b);
        guard = constant(1);
    }
    if (!pl_dim_is_static(a.dim) || !pl_dim_is_static(b.dim)) return;
    sample joint = a;
    pl_assume(&w.algebra, guard.dim);
    bool possible = kind == 0   ? pl_require_le(&w.algebra, a.dim, b.dim)
                    : kind == 1 ? pl_require_eq(&w.algebra, a.dim, b.dim)
                    : kind == 2 ? pl_require_divisible(&w.algebra, a.dim, pl_dim_of(divisor))
                                : pl_require_broadcast(&w.algebra, &joint.dim, b.dim);
    pl_unassume(&w.algebra);
    for (int p = 0; p < POINTS; p++) {
        int64_t x = a.values[p], y = b.values[p];
        bool met = kind == 0   ? x <= y
                   : kind == 1 ? x == y
                   : kind == 2 ? x % divisor == 0
                               : x == y || x == 1 || y == 1;
        bool accepted = pl_conditions_check(w.algebra.symbols, w.points[p]) < 0,
             applies = guard.values[p] >= 1;
        bool wrongly_accepted = accepted && (!w.alive[p] || (possible && applies && !met));
        bool wrongly_refused =
            w.alive[p] && (met || !applies) && (!accepted || (applies && !possible));
        if (wrongly_accepted || (wrongly_refused && (kind == 0 || !something_is_empty(p, &a, &b))))
            ck_abort_msg("demand %d on %s and %s under %s is wrongly %s at %s", (int)kind,
                         pl_dim_label(a.dim).text, pl_dim_label(b.dim).text,
                         pl_dim_label(guard.dim).text, wrongly_accepted ? "met" : "unmet",
                         pl_ints_label(w.points[p], SYMBOLS).text);
        w.alive[p] = accepted;
        joint.values[p] = x == 1 ? y : x;
    }
    if (kind != 3 || !possible || !pl_dim_is_static(joint.dim)) return;
    expect_true_to_values(&joint);
    w.pool[w.count < POOL ? w.count++ : POOL - 1] = joint;
}

static void expect_finish_to_keep_meaning(void) {
    pl_conditions_finish(&w.algebra);
    for (int p = 0; p < POINTS; p++) {
        bool accepted = pl_conditions_check(w.algebra.symbols, w.points[p]) < 0;
        if (accepted != w.alive[p] &&
            (accepted || (w.points[p][0] && w.points[p][1] && w.points[p][2])))
            ck_abort_msg("finishing changes the verdict at %s",
                         pl_ints_label(w.points[p], SYMBOLS).text);
        w.alive[p] = accepted;
    }
}

START_TEST(conditions_say_what_was_demanded) {
    for (int round = 0; round < ROUNDS; round++) {
        begin((uint64_t)_i * ROUNDS + (uint64_t)round + 1000);
        for (int step = 0; step < 30; step++) {
            grow();
            question();
            if (step % 6 == 5) demand();
        }
        expect_finish_to_keep_meaning();
        for (int i = 0; i < w.count; i++) {
            w.pool[i].dim = pl_dim_simplify(&w.algebra, w.pool[i].dim);
            expect_true_to_values(&w.pool[i]);
        }
        end();
    }
}

/* Wording */

static void expect_conditions(const char *expected) {
    pl_text text = {.env = test_env};
    pl_conditions_finish(&w.algebra);
    for (int i = 0; i < pl_condition_count(w.algebra.symbols); i++) {
        if (pl_condition_is_superseded(w.algebra.symbols, i)) continue;
        if (text.size) pl_text_printf(&text, "; ");
        pl_condition_print(&text, w.algebra.symbols, i);
    }
    ck_assert_str_eq(text.data ? text.data : "", expected);
    pl_free(text.data);
}

static pl_dim over(pl_dim a, int64_t divisor) {
    return pl_dim_floor_div(&w.algebra, a, pl_dim_of(divisor));
}

static pl_dim times(pl_dim a, int64_t factor) {
    return pl_dim_affine(&w.algebra, a, factor, 0);
}

START_TEST(halving_twice_needs_a_multiple_of_four) {
    begin(0);
    pl_dim a = w.pool[0].dim;
    ck_assert(pl_require_eq(&w.algebra, times(over(a, 2), 2), a));
    ck_assert(pl_require_eq(&w.algebra, times(over(over(a, 2), 2), 2), over(a, 2)));
    expect_conditions("a % 4 == 0");
    ck_assert(pl_dim_same(times(over(a, 4), 4), a));
    ck_assert(!pl_require_divisible(&w.algebra, pl_dim_affine(&w.algebra, a, 1, 1), pl_dim_of(2)));
    pl_conditions_rewind(w.algebra.symbols, 0);
    ck_assert_str_eq(pl_dim_label(times(over(a, 4), 4)).text, "4*(a//4)");
    end();
}

START_TEST(a_sliced_table_bounds_the_length) {
    begin(0);
    pl_dim a = w.pool[0].dim, joint = pl_dim_min(&w.algebra, a, pl_dim_of(131072));
    ck_assert(pl_require_broadcast(&w.algebra, &joint, a));
    expect_conditions("a <= 131072");
    ck_assert(pl_dim_same(joint, a));
    end();
}

START_TEST(patches_constrain_each_side) {
    begin(0);
    pl_dim a = w.pool[0].dim, b = w.pool[1].dim;
    ck_assert(pl_require_eq(&w.algebra, pl_dim_mul(&w.algebra, a, b),
                            times(pl_dim_mul(&w.algebra, over(a, 4), over(b, 8)), 32)));
    expect_conditions("a % 4 == 0; b % 8 == 0");
    end();
}

START_TEST(rounding_up_allows_a_run_of_remainders) {
    begin(0);
    pl_dim a = w.pool[0].dim, joint = pl_dim_ceil_div(&w.algebra, a, pl_dim_of(4));
    ck_assert(pl_require_le(&w.algebra, pl_dim_of(1), a));
    ck_assert(pl_require_broadcast(&w.algebra, &joint,
                                   times(pl_dim_ceil_div(&w.algebra, a, pl_dim_of(32)), 8)));
    expect_conditions("a >= 1; (a + 3) % 32 <= 3 or a <= 4");
    end();
}

START_TEST(an_expression_that_outgrows_the_limit_is_an_unknown) {
    begin(0);
    pl_dim size = w.pool[0].dim;
    for (int i = 0; i < 100; i++)
        size = pl_dim_mul(&w.algebra, size, pl_dim_add(&w.algebra, size, w.pool[1].dim));
    ck_assert(!pl_dim_is_static(size));
    end();
}

START_TEST(run_time_arithmetic_checks_overflow_and_passes_unknowns_on) {
    pl_algebra algebra = {test_env, NULL};
    pl_dim unknown = pl_dim_add(&algebra, pl_dim_unknown(&algebra), pl_dim_of(1));
    ck_assert(!pl_dim_is_concrete(unknown) && pl_require_eq(&algebra, unknown, pl_dim_of(3)));
    ck_assert(!pl_prove_eq(&algebra, unknown, unknown));
    pl_dim_mul(&algebra, pl_dim_of(INT64_MAX), pl_dim_of(2));
    expect_error(PLAIT_INVALID_DATA, "overflows");
    pl_dim_mod(&algebra, pl_dim_of(1), pl_dim_of(0));
    expect_error(PLAIT_INVALID_DATA, "divided by zero");
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, arithmetic_and_proofs_agree_with_numbers);
    tcase_add_loop_test(tests, conditions_say_what_was_demanded, 0, 8);
    tcase_add_test(tests, halving_twice_needs_a_multiple_of_four);
    tcase_add_test(tests, a_sliced_table_bounds_the_length);
    tcase_add_test(tests, patches_constrain_each_side);
    tcase_add_test(tests, rounding_up_allows_a_run_of_remainders);
    tcase_add_test(tests, an_expression_that_outgrows_the_limit_is_an_unknown);
    tcase_add_test(tests, run_time_arithmetic_checks_overflow_and_passes_unknowns_on);
}
