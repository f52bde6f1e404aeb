/* Saying a condition on one symbol in plain words. However it was written, a scan finds the sizes
 * that meet it, and those are nearly always a range with a remainder: "h >= 8", "h % 4 == 0". */
#include "base/memory.h"
#include "shape/prover.h"

typedef struct restatement {
    pl_algebra *algebra;
    const pl_clause *original;
    int symbol;
    pl_dim x;         /* The symbol as an expression. */
    pl_answer answer; /* Where the original holds and fails, given the facts. */
    /* A pattern within the range, then the range's two ends. Together they are the original. */
    pl_clause parts[3];
} restatement;

static pl_literal at_least(pl_algebra *algebra, pl_dim a, int64_t least) {
    return pl_is_nonnegative(pl_raw_affine(algebra, a, 1, -least));
}

static pl_literal at_most(pl_algebra *algebra, pl_dim a, int64_t most) {
    return pl_is_nonnegative(pl_raw_affine(algebra, a, -1, most));
}

/* Adds "x == 1 or x == 4" for a set of few points, in ascending order. */
static void add_each_point(restatement *r, const pl_points *points, pl_clause *clause) {
    for (int64_t below = -1, i = 0; i < points->count; i++) {
        int64_t next = INT64_MAX;
        for (int j = 0; j < points->count; j++)
            if (points->few[j] > below) next = pl_min(next, points->few[j]);
        pl_clause_add(clause, pl_equality(r->algebra, r->x, pl_dim_of(next)));
        below = next;
    }
}

/* The remainder of x is one of the `width` from `start` on, counted cyclically. */
static pl_literal remainder_within(restatement *r, int64_t modulus, int64_t start, int64_t width) {
    pl_algebra *algebra = r->algebra;
    pl_dim remainder = pl_raw_mod(algebra, r->x, pl_dim_of(modulus));
    if (width == 1) return pl_equality(algebra, remainder, pl_dim_of(start));
    if (start + width == modulus) return at_least(algebra, remainder, start);
    pl_dim shifted = pl_raw_affine(algebra, r->x, 1, (modulus - start) % modulus);
    return at_most(algebra, pl_raw_mod(algebra, shifted, pl_dim_of(modulus)), width - 1);
}

/* Returns the shortest period of the verdicts on large sizes, and writes one period of them. Sizes
 * that earlier conditions exclude count as failing, so that the new condition can supersede
 * those. */
static int64_t shortest_period(const pl_answer *answer, uint8_t *out_tail) {
    for (int64_t modulus = 1;; modulus++) {
        if (answer->period % modulus != 0) continue;
        bool clash = false;
        for (int64_t i = 0; i < answer->period; i++) {
            uint8_t *seen = &out_tail[i % modulus];
            *seen = (uint8_t)((i < modulus ? 0 : *seen) |
                              (answer->tail[i] == PL_HOLDS ? PL_HOLDS : PL_FAILS));
            clash |= *seen == (PL_HOLDS | PL_FAILS);
        }
        if (!clash) return modulus;
    }
}

/* Adds a literal for each run of remainders that large sizes may have. False if there are many. */
static bool add_remainders(restatement *r, pl_clause *clause) {
    uint8_t tail[PL_MAX_PERIOD];
    int64_t modulus = shortest_period(&r->answer, tail), failing = 0;
    while (failing < modulus && tail[failing] != PL_FAILS)
        failing++;
    if (failing == modulus) return false;
    for (int64_t i = failing + 1, first = -1, last = -1; i <= failing + modulus; i++) {
        if (tail[i % modulus] == PL_HOLDS) {
            if (first < 0) first = i;
            last = i;
        } else if (first >= 0) {
            if (clause->count == PL_FEW_POINTS) return false;
            pl_clause_add(clause, remainder_within(r, modulus, first % modulus, last - first + 1));
            first = -1;
        }
    }
    return true;
}

/* Adds the small sizes that meet the original though they break the pattern in `clause`. */
static bool add_exceptions(restatement *r, pl_clause *clause) {
    pl_answer answer;
    pl_question question = {r->symbol, clause, r->algebra->symbols, r->original, .given_count = 1};
    if (!pl_scan(&question, &answer) || answer.fails.greatest == INT64_MAX) return false;
    if (answer.fails.count > PL_FEW_POINTS ||
        (answer.fails.count > 1 && answer.fails.greatest < r->answer.fails.least))
        return pl_clause_add(clause, at_most(r->algebra, r->x, answer.fails.greatest));
    add_each_point(r, &answer.fails, clause);
    return true;
}

/* Whether the parts imply the original. That it implies them is so by construction. */
static bool parts_suffice(restatement *r, pl_clause pattern) {
    r->parts[0] = pattern;
    return pl_clause_is_static(&pattern) &&
           pl_scan_proves((pl_question){r->symbol, r->original, r->algebra->symbols, r->parts,
                                        .given_count = PL_COUNT(r->parts)});
}

static void find_parts(restatement *r) {
    const pl_points *holds = &r->answer.holds;
    pl_clause always = pl_clause_of(pl_is_nonnegative(pl_dim_of(0))), pattern = {0};
    r->parts[1] = pl_clause_of(at_least(r->algebra, r->x, holds->least));
    r->parts[2] = holds->greatest == INT64_MAX
                      ? always
                      : pl_clause_of(at_most(r->algebra, r->x, holds->greatest));
    if (holds->count > 1 && parts_suffice(r, always)) return;
    if (holds->count <= PL_FEW_POINTS) {
        add_each_point(r, holds, &pattern);
        r->parts[0] = pattern;
        return;
    }
    pl_literal congruence = remainder_within(r, holds->stride, holds->least % holds->stride, 1);
    if (holds->stride > 1 && parts_suffice(r, pl_clause_of(congruence))) return;
    if (add_remainders(r, &pattern) && add_exceptions(r, &pattern) && parts_suffice(r, pattern))
        return;
    r->parts[0] = *r->original;
}

/* Whether each literal is an equation with one solution, or with a narrow band of them, as in
 * h//16 == 14. A band that starts near 0, as in min(n, 24) == n, is an upper bound. */
static bool is_pinning(const restatement *r) {
    for (int i = 0; i < r->original->count; i++) {
        pl_clause one = pl_clause_of(r->original->literals[i]);
        pl_answer answer;
        if (!one.literals[0].is_equality || !pl_scan(&(pl_question){r->symbol, &one}, &answer) ||
            (answer.holds.count > 1 && answer.holds.greatest / 2 >= answer.holds.least))
            return false;
    }
    return true;
}

/* Marks the condition from `first` on that pins the symbol. If it became a pair of bounds, the
 * equation itself is kept too, as a condition that those supersede. */
static void keep_equation(pl_algebra *algebra, const pl_clause *equation, int first) {
    pl_symbols *symbols = algebra->symbols;
    int last = symbols->condition_count - 1;
    if (last < first) return;
    if (!symbols->conditions[first].clause.literals[0].is_equality) {
        if (pl_reserve(algebra->env, &symbols->conditions, &symbols->condition_capacity,
                       (size_t)last + 2, sizeof(pl_condition)))
            return;
        first = symbols->condition_count++;
        symbols->conditions[first] = (pl_condition){*equation, symbols->blamed, false, first};
    }
    symbols->conditions[first].pins = true;
}

bool pl_restate(pl_algebra *algebra, const pl_clause *clause, int symbol, bool assumed) {
    restatement r = {algebra, clause, symbol, .x = algebra->symbols->variables[symbol].self};
    if (!pl_scan(&(pl_question){symbol, clause, .facts = algebra->symbols}, &r.answer)) {
        pl_record(algebra, clause, assumed);
        return true;
    }
    if (r.answer.fails.count == 0) return true;
    if (r.answer.holds.count == 0) return false;
    find_parts(&r);
    int first = algebra->symbols->condition_count;
    bool pins = !assumed && r.answer.holds.greatest < INT64_MAX && is_pinning(&r);
    for (int i = 0; i < PL_COUNT(r.parts); i++)
        if (pl_clause_is_static(&r.parts[i]) && !pl_prove_clause(algebra, &r.parts[i]))
            pl_record(algebra, &r.parts[i], assumed);
    if (pins) keep_equation(algebra, clause, first);
    return true;
}
