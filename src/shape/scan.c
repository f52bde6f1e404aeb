/* Deciding clauses in one symbol, exactly.
 *
 * Along x, x + period, x + 2*period, ... an expression made of sums, quotients by constants, min
 * and max is piecewise linear, once the period is a multiple of the right divisors. So the scan
 * evaluates it on a line instead of a number, notes how many steps each comparison on the way keeps
 * its outcome, and leaps that far. A quotient that is not linear asks for a longer period. */
#include "shape/prover.h"

/* A verdict that lasts up to this size is taken to last for ever. */
static const int64_t ENDLESS = (int64_t)1 << 56;

/* The scan gives up after this many leaps, as it must on a product such as x*x. */
enum { LEAPS_PER_RESIDUE = 12, SPARE_LEAPS = 256 };

/* value + slope * k, for k from 0 to the walk's `steps`. */
typedef struct line {
    int64_t value, slope;
} line;

/* One evaluation of a question along a line. Invariant: every comparison made so far has the same
 * outcome for each k from 0 to `steps`, so one verdict covers all those sizes. */
typedef struct walk {
    const pl_question *question;
    line x; /* The symbol's values. The slope is the period. */
    int64_t steps;
    int64_t wanted_period; /* A period at which a quotient would be linear, or 0. */
    bool is_curved;        /* It multiplied two slopes, which no period makes linear. */
    bool broken;           /* The arithmetic overflowed, divided by zero, or is not on integers. */
} walk;

static line add_lines(walk *w, line a, int64_t factor, line b) {
    w->broken |= __builtin_mul_overflow(b.value, factor, &b.value) ||
                 __builtin_mul_overflow(b.slope, factor, &b.slope) ||
                 __builtin_add_overflow(a.value, b.value, &a.value) ||
                 __builtin_add_overflow(a.slope, b.slope, &a.slope) || a.value == INT64_MIN ||
                 a.slope == INT64_MIN;
    return w->broken ? (line){0} : a;
}

/* Whether `a` is at least 0 at k = 0. Shortens the walk so that the answer holds all along it. */
static bool stays_nonnegative(walk *w, line a) {
    if (a.value >= 0 && a.slope < 0) w->steps = pl_min(w->steps, a.value / -a.slope);
    if (a.value < 0 && a.slope > 0) w->steps = pl_min(w->steps, (-a.value - 1) / a.slope);
    return a.value >= 0;
}

static line multiply_lines(walk *w, line a, line b) {
    if (a.slope != 0 && b.slope != 0) {
        w->steps = 0;
        w->is_curved = true;
    }
    return a.slope == 0 ? add_lines(w, (line){0}, a.value, b) : add_lines(w, (line){0}, b.value, a);
}

static line divide_lines(walk *w, line a, line b) {
    w->broken |= b.value == 0;
    if (w->broken) return (line){0};
    line quotient = {pl_floor_div(a.value, b.value), 0};
    if (b.slope != 0 || b.value < 0) {
        w->steps = 0;
    } else if (a.slope % b.value == 0) {
        quotient.slope = a.slope / b.value;
    } else {
        int64_t factor = b.value / pl_gcd(a.slope, b.value);
        if (factor <= PL_MAX_PERIOD / w->x.slope) w->wanted_period = w->x.slope * factor;
        line rest = add_lines(w, a, -b.value, quotient);
        stays_nonnegative(w, rest);
        stays_nonnegative(w, add_lines(w, (line){b.value - 1, 0}, -1, rest));
    }
    return quotient;
}

static line follow(walk *w, pl_dim dim);

static line follow_sum(walk *w, const pl_expr *sum) {
    line total = {0};
    for (int i = 0; i < sum->count; i++) {
        line product = {1, 0};
        for (int j = 0; j < sum->terms[i].degree; j++)
            product = multiply_lines(w, product, follow(w, pl_dim_from(sum->terms[i].atoms[j])));
        total = add_lines(w, total, sum->terms[i].coefficient, product);
    }
    return total;
}

static line follow(walk *w, pl_dim dim) {
    const pl_expr *expr = dim.expr;
    if (!expr) return add_lines(w, (line){0}, 1, (line){dim.n, 0});
    if (expr->kind == PL_EXPR_SYMBOL)
        return expr->symbol == w->question->symbol ? w->x
                                                   : (line){w->question->others[expr->symbol], 0};
    if (expr->kind == PL_EXPR_SUM) return follow_sum(w, expr);
    if (pl_kind_has_reals(expr->kind)) {
        w->broken = true;
        return (line){0};
    }
    line a = follow(w, expr->a), b = follow(w, expr->b);
    if (expr->kind == PL_EXPR_FLOOR_DIV) return divide_lines(w, a, b);
    bool ascending = stays_nonnegative(w, add_lines(w, b, -1, a));
    line lesser = ascending ? a : b, greater = ascending ? b : a;
    if (expr->kind != PL_EXPR_BROADCAST) return expr->kind == PL_EXPR_MIN ? lesser : greater;
    return stays_nonnegative(w, add_lines(w, (line){0}, -1, lesser)) ? lesser : greater;
}

static bool clause_holds(walk *w, const pl_clause *clause) {
    for (int i = 0; i < clause->count; i++) {
        line a = follow(w, clause->literals[i].value);
        if (stays_nonnegative(w, a) &&
            (!clause->literals[i].is_equality || stays_nonnegative(w, (line){-a.value, -a.slope})))
            return true;
    }
    return false;
}

static pl_verdict judge(walk *w, const pl_question *question) {
    for (int i = 0; question->facts && i < question->facts->fact_count; i++) {
        const pl_fact *fact = &question->facts->facts[i];
        if (fact->symbol == question->symbol && !clause_holds(w, &fact->clause)) return PL_EXCLUDED;
    }
    for (int i = 0; i < question->given_count; i++)
        if (!clause_holds(w, &question->given[i])) return PL_EXCLUDED;
    return clause_holds(w, question->goal) ? PL_HOLDS : PL_FAILS;
}

static void add_points(pl_points *points, int64_t first, int64_t last, int64_t step) {
    if (points->count == 0) points->least = points->greatest = first;
    points->stride = pl_gcd(points->stride, first - points->least);
    if (last > first) points->stride = pl_gcd(points->stride, step);
    points->least = pl_min(points->least, first);
    points->greatest = pl_max(points->greatest, last);
    for (int64_t x = first; x <= last && points->count <= PL_FEW_POINTS; x += step)
        if (points->count++ < PL_FEW_POINTS) points->few[points->count - 1] = x;
}

/* Returns 0 when it has the answer, a longer period if it needs one, and -1 if it gives up. */
static int64_t scan_with_period(const pl_question *question, int64_t period, pl_answer *answer) {
    answer->holds = answer->fails = (pl_points){0};
    answer->period = period;
    int64_t leaps = period * LEAPS_PER_RESIDUE + SPARE_LEAPS;
    for (int64_t residue = 0; residue < period; residue++) {
        for (int64_t x = residue, last = 0; last != INT64_MAX;) {
            walk w = {question, .x = {x, period}, .steps = INT64_MAX};
            pl_verdict verdict = judge(&w, question);
            if (w.broken || leaps-- == 0) return -1;
            if (w.wanted_period && !w.is_curved) return w.wanted_period;
            last = w.steps >= (ENDLESS - x) / period ? INT64_MAX : x + w.steps * period;
            if (verdict != PL_EXCLUDED)
                add_points(verdict == PL_HOLDS ? &answer->holds : &answer->fails, x, last, period);
            if (verdict == PL_FAILS && question->stop_at_failure) return 0;
            answer->tail[residue] = (uint8_t)verdict;
            if (last != INT64_MAX) x = last + period;
        }
    }
    return 0;
}

bool pl_scan(const pl_question *question, pl_answer *out_answer) {
    int64_t period = 1;
    while (period > 0)
        period = scan_with_period(question, period, out_answer);
    return period == 0;
}

bool pl_scan_proves(pl_question question) {
    pl_answer answer;
    question.stop_at_failure = true;
    return pl_scan(&question, &answer) && answer.fails.count == 0;
}
