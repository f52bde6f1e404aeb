/* Proving that a size is not negative, on which all other proofs rest. The methods are tried
 * cheapest first: interval bounds, the recorded inequalities, an exact scan if there is one symbol,
 * and replacing one atom by what bounds it. Each is sound but incomplete, and the search gives up
 * when its fuel is spent. */
#include "shape/prove.h"

#include "shape/prover.h"

/* No size comes near this, so a number beyond it, such as a Slice's "to the end", is infinite. */
static const int64_t LARGEST_SIZE = (int64_t)1 << 60;
static const int64_t LARGEST_USEFUL_BOUND = (int64_t)1 << 40;

/* The most subgoals that one proof may try, and the deepest nesting of its case splits. */
enum { FUEL = 160, MAX_CASES = 6 };

/* Bounds */

static int64_t saturating_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? INT64_MIN : INT64_MAX) : sum;
}

static int64_t saturating_mul(int64_t a, int64_t b) {
    int64_t product;
    if (!__builtin_mul_overflow(a, b, &product)) return product;
    return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

static pl_range multiply_ranges(pl_range a, pl_range b) {
    int64_t p = saturating_mul(a.low, b.low), q = saturating_mul(a.low, b.high);
    int64_t r = saturating_mul(a.high, b.low), s = saturating_mul(a.high, b.high);
    return (pl_range){pl_min(pl_min(p, q), pl_min(r, s)), pl_max(pl_max(p, q), pl_max(r, s))};
}

static pl_range within_sizes(pl_range range) {
    if (range.low > LARGEST_SIZE || range.high < -LARGEST_SIZE) return range;
    return (pl_range){pl_max(range.low, -LARGEST_SIZE), pl_min(range.high, LARGEST_SIZE)};
}

static pl_range range_of_sum(const pl_symbols *symbols, const pl_expr *sum) {
    pl_range total = {0, 0};
    for (int i = 0; i < sum->count; i++) {
        const pl_term *term = &sum->terms[i];
        pl_range range = {term->coefficient, term->coefficient};
        for (int j = 0; j < term->degree; j++)
            range = multiply_ranges(range, pl_range_of(symbols, pl_dim_from(term->atoms[j])));
        total = within_sizes(total);
        if (term->degree > 0) range = within_sizes(range);
        total = (pl_range){saturating_add(total.low, range.low),
                           saturating_add(total.high, range.high)};
    }
    return total;
}

static pl_range range_of_quotient(pl_range a, pl_range b) {
    if (b.low < 0 || b.high < 1) return (pl_range){-LARGEST_SIZE, LARGEST_SIZE};
    int64_t least = pl_max(b.low, 1);
    return (pl_range){pl_floor_div(a.low, a.low < 0 ? least : b.high),
                      pl_floor_div(a.high, a.high < 0 ? b.high : least)};
}

static pl_range find_range(const pl_symbols *symbols, const pl_expr *expr) {
    if (expr->kind == PL_EXPR_ROUNDED) return within_sizes(pl_range_of_rounded(symbols, expr));
    if (pl_kind_has_reals(expr->kind)) return (pl_range){INT64_MIN, INT64_MAX};
    pl_range a = pl_range_of(symbols, expr->a), b = pl_range_of(symbols, expr->b);
    switch (expr->kind) {
    case PL_EXPR_SUM: return range_of_sum(symbols, expr);
    case PL_EXPR_SYMBOL: return within_sizes(symbols->variables[expr->symbol].range);
    case PL_EXPR_UNKNOWN: return (pl_range){0, pl_clamp(b.high, 0, LARGEST_SIZE)};
    case PL_EXPR_UNKNOWN_SIGNED: return (pl_range){INT64_MIN, INT64_MAX};
    case PL_EXPR_FLOOR_DIV: return range_of_quotient(a, b);
    case PL_EXPR_MIN: return (pl_range){pl_min(a.low, b.low), pl_min(a.high, b.high)};
    case PL_EXPR_MAX: return (pl_range){pl_max(a.low, b.low), pl_max(a.high, b.high)};
    default: return (pl_range){pl_min(a.low, b.low), pl_max(a.high, b.high)};
    }
}

pl_range pl_range_of(const pl_symbols *symbols, pl_dim a) {
    if (!a.expr) return (pl_range){a.n, a.n};
    if (pl_is_lost(a)) return (pl_range){INT64_MIN, INT64_MAX};
    pl_memo *memo = pl_memo_of(symbols, a.expr);
    if (!memo->has_range) memo->range = find_range(symbols, a.expr);
    memo->has_range = true;
    return memo->range;
}

/* The search */

typedef struct proof {
    pl_algebra *algebra;
    int fuel, case_count;
    pl_dim cases[MAX_CASES]; /* Each is assumed to be at least 0 by an open case split. */
} proof;

/* Whether it can prove goal >= 0. So do the functions called shows_..., each by one method. */
static bool shows(proof *p, pl_dim goal);

/* Whether the goal is a positive multiple of `known`, which is at least 0, plus a remainder whose
 * interval bounds are at least 0. The multiple is chosen to cancel a term. */
static bool follows_from(proof *p, pl_dim goal, pl_dim known) {
    pl_poly ours, theirs;
    pl_poly_of(&ours, goal);
    pl_poly_of(&theirs, known);
    for (int i = 0; i < theirs.count && theirs.terms[i].degree > 0; i++) {
        const pl_term *match = pl_poly_find(&ours, &theirs.terms[i]);
        int64_t k = theirs.terms[i].coefficient;
        if (!match || (match->coefficient < 0) != (k < 0)) continue;
        int64_t scale = pl_gcd(k, 0), multiple = pl_gcd(match->coefficient, 0);
        /* An integer that is more than -1 is at least 0. */
        pl_dim scaled = pl_raw_affine(p->algebra, goal, scale, scale - 1);
        pl_dim rest = pl_raw_add_scaled(p->algebra, scaled, -multiple, known);
        if (pl_range_of(p->algebra->symbols, rest).low >= 0) return true;
    }
    return false;
}

static bool follows_from_facts(proof *p, pl_dim goal) {
    pl_symbols *symbols = p->algebra->symbols;
    for (int i = 0; i < p->case_count; i++)
        if (follows_from(p, goal, p->cases[i])) return true;
    if (symbols->facts_in_use) return false;
    symbols->facts_in_use = true;
    bool shown = false;
    for (int i = 0; i < symbols->fact_count && !shown; i++) {
        const pl_fact *fact = &symbols->facts[i];
        if (fact->clause.count != 1 || !(fact->mask & goal.expr->mask)) continue;
        pl_literal literal = fact->clause.literals[0];
        pl_dim known = pl_dim_unfold(p->algebra, literal.value);
        shown =
            follows_from(p, goal, known) ||
            (literal.is_equality && follows_from(p, goal, pl_raw_affine(p->algebra, known, -1, 0)));
    }
    symbols->facts_in_use = false;
    return shown;
}

/* A goal written as rest + factor * atom, with the factor's sign if that is known. */
typedef struct split {
    const pl_expr *atom;
    pl_dim rest, factor;
    int sign; /* 1 if factor >= 0 is proved, -1 if factor <= 0 is, or else 0. */
} split;

static bool shows_with(proof *p, const split *s, pl_dim value) {
    pl_dim product = pl_raw_mul(p->algebra, s->factor, value);
    return shows(p, pl_raw_add_scaled(p->algebra, s->rest, 1, product));
}

/* Shows the goal in the case that a min, max or broadcast takes `value` rather than `other`. */
static bool shows_case(proof *p, const split *s, pl_dim value, pl_dim other) {
    if (s->atom->kind == PL_EXPR_BROADCAST || p->case_count == MAX_CASES)
        return shows_with(p, s, value);
    p->cases[p->case_count++] = s->atom->kind == PL_EXPR_MIN ? pl_raw_sub(p->algebra, other, value)
                                                             : pl_raw_sub(p->algebra, value, other);
    bool shown = shows_with(p, s, value);
    p->case_count--;
    return shown;
}

/* If the goal grows with a max, or shrinks with a min, then either operand in its place gives a
 * lower bound, and one proof is enough. Otherwise both cases must be proved. */
static bool shows_by_choice(proof *p, const split *s) {
    pl_dim a = s->atom->a, b = s->atom->b;
    bool either_bounds_it = s->atom->kind == PL_EXPR_MIN ? s->sign < 0 : s->sign > 0;
    if (s->atom->kind == PL_EXPR_BROADCAST)
        either_bounds_it &= pl_range_of(p->algebra->symbols, pl_dim_from(s->atom)).low > 0;
    if (either_bounds_it && (shows_with(p, s, a) || shows_with(p, s, b))) return true;
    return shows_case(p, s, a, b) && shows_case(p, s, b, a);
}

/* With d positive, d * (a//d) lies in [a - d + 1, a], and the goal holds if d * goal > -d. */
static bool shows_by_quotient(proof *p, const split *s) {
    pl_algebra *algebra = p->algebra;
    pl_dim a = s->atom->a, d = s->atom->b, slack = pl_raw_affine(algebra, d, 1, -1), share;
    if (s->sign == 0 || !shows(p, slack)) return false;
    pl_dim multiple = s->sign > 0 ? pl_raw_sub(algebra, a, slack) : a;
    if (pl_raw_divide(algebra, s->factor, d, &share))
        return shows_with(p, &(split){.rest = s->rest, .factor = share}, multiple);
    pl_dim rest = pl_raw_add_scaled(algebra, slack, 1, pl_raw_mul(algebra, s->rest, d));
    return shows_with(p, &(split){.rest = rest, .factor = s->factor}, multiple);
}

static bool shows_by_atom(proof *p, pl_dim goal, const pl_expr *atom) {
    split s = {.atom = atom};
    pl_raw_split(p->algebra, goal, atom, &s.rest, &s.factor);
    if (shows(p, s.factor))
        s.sign = 1;
    else if (shows(p, pl_raw_affine(p->algebra, s.factor, -1, 0)))
        s.sign = -1;

    if (atom->kind == PL_EXPR_FLOOR_DIV && shows_by_quotient(p, &s)) return true;
    if (atom->kind >= PL_EXPR_MIN && shows_by_choice(p, &s)) return true;
    if (atom->kind == PL_EXPR_UNKNOWN && atom->b.expr && s.sign < 0 && shows_with(p, &s, atom->b))
        return true;
    pl_range range = pl_range_of(p->algebra->symbols, pl_dim_from(atom));
    int64_t bound = s.sign > 0 ? range.low : range.high;
    return s.sign != 0 && bound > -LARGEST_USEFUL_BOUND && bound < LARGEST_USEFUL_BOUND &&
           shows_with(p, &s, pl_dim_of(bound));
}

static bool shows_by_atoms(proof *p, pl_dim goal) {
    pl_poly poly;
    pl_poly_of(&poly, goal);
    /* Newest first, since an atom may hold older ones that then cancel. */
    for (int below = INT32_MAX; p->fuel > 0;) {
        const pl_expr *newest = NULL;
        for (int i = 0; i < poly.count; i++) {
            for (int j = 0; j < poly.terms[i].degree; j++) {
                const pl_expr *atom = poly.terms[i].atoms[j];
                if (atom->id < below && (!newest || atom->id > newest->id)) newest = atom;
            }
        }
        if (!newest) break;
        if (shows_by_atom(p, goal, newest)) return true;
        below = newest->id;
    }
    return false;
}

static bool shows(proof *p, pl_dim goal) {
    pl_symbols *symbols = p->algebra->symbols;
    pl_range range = pl_range_of(symbols, goal);
    if (range.low >= 0) return true;
    if (range.high < 0 || pl_is_lost(goal) || p->fuel-- <= 0) return false;
    if (follows_from_facts(p, goal)) return true;
    pl_clause clause = pl_clause_of(pl_is_nonnegative(goal));
    pl_question question = {pl_clause_symbol(&clause), &clause, symbols, .stop_at_failure = true};
    pl_answer answer;
    if (question.symbol >= 0 && pl_scan(&question, &answer)) return answer.fails.count == 0;
    return shows_by_atoms(p, goal);
}

static bool is_nonnegative(pl_algebra *algebra, pl_dim a) {
    pl_range range = pl_range_of(algebra->symbols, a);
    if (range.low >= 0 || range.high < 0 || pl_is_lost(a)) return range.low >= 0;
    pl_memo *memo = pl_memo_of(algebra->symbols, a.expr);
    if (!memo->has_sign) {
        memo->has_sign = true;
        memo->nonnegative =
            shows(&(proof){.algebra = algebra, .fuel = FUEL}, pl_dim_unfold(algebra, a));
    }
    return memo->nonnegative;
}

/* Literals and clauses */

pl_literal pl_equality(pl_algebra *algebra, pl_dim a, pl_dim b) {
    pl_dim difference = pl_raw_sub(algebra, a, b);
    if (pl_dim_has_kind(difference, PL_EXPR_SUM) && difference.expr->terms[0].coefficient < 0)
        difference = pl_raw_affine(algebra, difference, -1, 0);
    return pl_is_zero(difference);
}

bool pl_prove_literal(pl_algebra *algebra, pl_literal literal) {
    if (!is_nonnegative(algebra, literal.value)) return false;
    return !literal.is_equality ||
           is_nonnegative(algebra, pl_raw_affine(algebra, literal.value, -1, 0));
}

bool pl_refute_literal(pl_algebra *algebra, pl_literal literal) {
    if (is_nonnegative(algebra, pl_raw_affine(algebra, literal.value, -1, -1))) return true;
    if (!literal.is_equality) return false;
    pl_poly poly;
    pl_poly_of(&poly, pl_dim_unfold(algebra, literal.value));
    int64_t content = pl_poly_content(&poly);
    if (content > 1 && pl_poly_constant(&poly) % content != 0) return true;
    return is_nonnegative(algebra, pl_raw_affine(algebra, literal.value, 1, -1));
}

bool pl_prove_clause(pl_algebra *algebra, const pl_clause *clause) {
    const pl_symbols *symbols = algebra->symbols;
    for (int i = 0; i < clause->count; i++)
        if (pl_prove_literal(algebra, clause->literals[i])) return true;
    for (int i = 0; i < symbols->fact_count; i++)
        if (pl_clause_subsumes(&symbols->facts[i].clause, clause)) return true;
    int symbol = pl_clause_symbol(clause);
    return symbol >= 0 && pl_scan_proves((pl_question){symbol, clause, .facts = symbols});
}

/* Questions */

bool pl_prove_eq(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return a.n == b.n;
    return algebra->symbols && pl_prove_literal(algebra, pl_equality(algebra, a, b));
}

bool pl_prove_le(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return a.n <= b.n;
    if (!algebra->symbols) return false;
    return pl_range_of(algebra->symbols, a).high <= pl_range_of(algebra->symbols, b).low ||
           is_nonnegative(algebra, pl_raw_sub(algebra, b, a));
}

bool pl_prove_lt(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return a.n < b.n;
    if (!algebra->symbols) return false;
    return pl_range_of(algebra->symbols, a).high < pl_range_of(algebra->symbols, b).low ||
           is_nonnegative(algebra, pl_raw_affine(algebra, pl_raw_sub(algebra, b, a), 1, -1));
}
