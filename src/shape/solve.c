/* Branch and bound over boxes of sizes.
 *
 * A small box is tried point by point. In a larger one each symbol becomes low + step*k, for a k of
 * its own, and a fresh prover is asked to refute the clauses. That substitution is what makes it
 * succeed: remainders by the step become numbers, and a polynomial that only grows from the box's
 * corner loses its negative terms. Failing that, the box is cut by residue or in two. Boxes wait in
 * a queue, so that a part which cannot be decided hides no solution elsewhere. */
#include "shape/solve.h"

#include "base/memory.h"

#include <string.h>

enum {
    MOST_TRIED = 2048,     /* A box of up to this many points is tried in full. */
    LAST_RESORT = 1 << 20, /* So is a whole problem of up to this many, once the fuel is spent. */
    EXPRESSIONS_PER_FUEL = 64, /* A box costs more if its proofs make more. */
    FEW_SIZES = 8,       /* A side this short is cut first, and a cut into this many is cheap. */
    LONGEST_PERIOD = 64, /* Of the quotients that are removed by cutting. */
    LONGEST_CHAIN = 2,   /* Of inequalities that are added up, besides the prover's own one. */
};

/* Past this size, a side with no end is given up. */
static const int64_t FARTHEST = (int64_t)1 << 48;

typedef struct side {
    pl_size_span span; /* Its `high` is one of its sizes, if it has an end. */
    int symbol;
    int cuts;       /* How often it has been cut in two. */
    int64_t period; /* Into how many residues it has been cut. */
} side;

typedef struct solver {
    const pl_problem *problem;
    pl_env *env;
    int *fuel;
    bool gave_up;    /* Some box was dropped undecided. */
    int64_t *values; /* The point being tried. */
    pl_dim *shifted; /* For each symbol, low + step*k in the box being proved. */
    int width;       /* The sides of a box: one for each symbol in the clauses. */
    side *box;       /* The one being looked at. */
    side *queue;     /* All boxes so far, end to end. */
    size_t queued, capacity;
} solver;

/* Problems */

void pl_problem_give(pl_problem *problem, const pl_clause *clause) {
    if (pl_reserve(problem->algebra->env, &problem->given, &problem->capacity,
                   (size_t)problem->given_count + 1, sizeof *clause) == PLAIT_OK)
        problem->given[problem->given_count++] = *clause;
}

bool pl_problem_is_given(const pl_problem *problem, const pl_expr *symbol) {
    for (int i = 0; i < problem->given_count; i++)
        if (pl_clause_mentions(&problem->given[i], symbol)) return true;
    return false;
}

void pl_problem_focus(pl_problem *problem) {
    uint64_t reached = pl_clause_mask(problem->broken), before = 0;
    while (reached != before) {
        before = reached;
        for (int i = 0; i < problem->given_count; i++)
            if (pl_clause_mask(&problem->given[i]) & reached)
                reached |= pl_clause_mask(&problem->given[i]);
    }
    int kept = 0;
    for (int i = 0; i < problem->given_count; i++)
        if (pl_clause_mask(&problem->given[i]) & reached)
            problem->given[kept++] = problem->given[i];
    problem->given_count = kept;
}

/* Points */

static int64_t size_count(pl_size_span span) {
    return span.high == INT64_MAX ? INT64_MAX : (span.high - span.low) / span.step + 1;
}

static bool is_first_box(const solver *s) {
    return s->queued == (size_t)s->width;
}

static int64_t volume(const solver *s) {
    int64_t points = 1;
    for (int i = 0; i < s->width; i++)
        if (__builtin_mul_overflow(points, size_count(s->box[i].span), &points)) return INT64_MAX;
    return points;
}

/* A clause that keeps the current point from being a solution, or NULL. */
static const pl_clause *find_obstacle(const solver *s) {
    const pl_problem *problem = s->problem;
    if (problem->broken && pl_clause_holds(problem->broken, s->values)) return problem->broken;
    for (int i = 0; i < problem->given_count; i++)
        if (!pl_clause_holds(&problem->given[i], s->values)) return &problem->given[i];
    return NULL;
}

static const pl_clause *try_corner(solver *s) {
    for (int i = 0; i < s->width; i++)
        s->values[s->box[i].symbol] = s->box[i].span.low;
    return find_obstacle(s);
}

static bool next_point(solver *s) {
    for (int i = 0; i < s->width; i++) {
        pl_size_span span = s->box[i].span;
        int64_t *value = &s->values[s->box[i].symbol];
        bool wraps = span.high - *value < span.step;
        *value = wraps ? span.low : *value + span.step;
        if (!wraps) return true;
    }
    return false;
}

static bool try_next_points(solver *s, int most) {
    for (int tried = 1; tried < most && next_point(s); tried++)
        if (!find_obstacle(s)) return true;
    return false;
}

/* Proofs. In the scratch prover, symbol i is the k of side i. */

static bool suppose_literal(pl_algebra *scratch, pl_literal literal) {
    pl_clause clause = pl_clause_of(literal);
    return pl_suppose_clause(scratch, &clause);
}

static void shift_symbols(solver *s, pl_algebra *scratch) {
    for (int i = 0; i < s->width && !pl_failed(s->env); i++) {
        pl_size_span span = s->box[i].span;
        pl_dim k = pl_symbol_add(scratch, "k", 0, 0);
        int64_t count = size_count(span);
        s->shifted[s->box[i].symbol] =
            pl_raw_affine(scratch, k, count > 1 ? span.step : 0, span.low);
        if (count > 1 && count < INT64_MAX)
            suppose_literal(scratch, pl_is_nonnegative(pl_raw_affine(scratch, k, -1, count - 1)));
    }
}

/* Whether `goal` is at least a sum of inequalities among the facts: a >= b and b >= c give a >= c.
 */
static bool follows_by_chain(pl_algebra *scratch, pl_dim goal, int first_fact, int length) {
    if (pl_prove_literal(scratch, pl_is_nonnegative(goal))) return true;
    for (int i = first_fact; length > 0 && goal.expr && i < scratch->symbols->fact_count; i++) {
        const pl_fact *fact = &scratch->symbols->facts[i];
        if (fact->symbol < 0 && fact->clause.count == 1 &&
            follows_by_chain(scratch, pl_raw_sub(scratch, goal, fact->clause.literals[0].value),
                             i + 1, length - 1))
            return true;
    }
    return false;
}

static bool suppose_broken(solver *s, pl_algebra *scratch) {
    pl_clause clause = pl_clause_substitute(scratch, s->problem->broken, s->shifted);
    for (int i = 0; i < clause.count; i++) {
        pl_literal literal = clause.literals[i];
        /* Chains gain nothing from cuts. */
        if (is_first_box(s) && !literal.is_equality &&
            follows_by_chain(scratch, literal.value, 0, LONGEST_CHAIN))
            return false;
        pl_clause negation = pl_negation(scratch, literal);
        if (!pl_suppose_clause(scratch, &negation)) return false;
    }
    return true;
}

/* False if the clauses are refuted. Those in one symbol go first, since they teach the most. */
static bool suppose_clauses(solver *s, pl_algebra *scratch) {
    const pl_problem *problem = s->problem;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < problem->given_count; i++) {
            if ((pl_clause_symbol(&problem->given[i]) >= 0) != (round == 0)) continue;
            pl_clause clause = pl_clause_substitute(scratch, &problem->given[i], s->shifted);
            if (!pl_suppose_clause(scratch, &clause)) return false;
        }
    }
    return !problem->broken || suppose_broken(s, scratch);
}

/* Cutting */

static void enqueue(solver *s) {
    size_t width = (size_t)s->width;
    if (pl_reserve(s->env, &s->queue, &s->capacity, s->queued + width, sizeof(side))) return;
    memcpy(s->queue + s->queued, s->box, width * sizeof(side));
    s->queued += width;
}

/* Sets a side to the sizes number `first`, first + stride, ... up to `last` of `span`. False if
 * there are none, or if they are out of reach. */
static bool select_sizes(solver *s, side *target, pl_size_span span, int64_t first, int64_t last,
                         int64_t stride) {
    bool has_end = last < INT64_MAX || span.high < INT64_MAX;
    int64_t reach =
        span.high < INT64_MAX ? size_count(span) - 1 : (FARTHEST - span.low) / span.step;
    if (span.high < INT64_MAX) last = pl_min(last, reach);
    if (first > last) return false;
    if (first > reach || (has_end && last > reach) || (!has_end && stride > reach)) {
        s->gave_up = true;
        return false;
    }
    last -= (last - first) % stride;
    target->span = (pl_size_span){span.low + first * span.step,
                                  has_end ? span.low + last * span.step : INT64_MAX,
                                  last == first ? 1 : stride * span.step};
    return true;
}

/* Queues the box without the sizes that the prover has ruled out, if there are such. */
static bool narrow(solver *s, const pl_symbols *scratch) {
    bool is_narrower = false;
    for (int i = 0; i < s->width; i++) {
        const pl_variable *k = &scratch->variables[i];
        pl_size_span span = s->box[i].span;
        if (k->range.low == 0 && k->modulus == 1 && k->range.high >= size_count(span) - 1) continue;
        if (!select_sizes(s, &s->box[i], span, k->range.low, k->range.high, k->modulus))
            return true;
        is_narrower = true;
    }
    if (is_narrower) enqueue(s);
    return is_narrower;
}

/* The least prime factor of a short period that `a` has in the symbol `k`, or 0. */
static int64_t period_factor(pl_dim a, const pl_expr *k) {
    const pl_expr *expr = a.expr;
    if (!pl_mentions(a, k) || pl_kind_has_reals(expr->kind)) return 0;
    int64_t found = 0;
    for (int i = 0; i < expr->count && !found; i++)
        for (int j = 0; j < expr->terms[i].degree && !found; j++)
            found = period_factor(pl_dim_from(expr->terms[i].atoms[j]), k);
    if (!found) found = period_factor(expr->a, k);
    if (!found) found = period_factor(expr->b, k);
    if (found || expr->kind != PL_EXPR_FLOOR_DIV || expr->b.expr || expr->b.n > LONGEST_PERIOD)
        return found;
    for (found = 2; expr->b.n % found != 0;)
        found++;
    return found;
}

static bool cut_by_residue(solver *s, pl_algebra *scratch, const pl_clause *obstacle) {
    pl_clause clause = pl_clause_substitute(scratch, obstacle, s->shifted);
    for (int i = 0; i < s->width; i++) {
        int64_t ways = 0;
        for (int j = 0; j < clause.count && !ways; j++)
            ways =
                period_factor(clause.literals[j].value, scratch->symbols->variables[i].self.expr);
        pl_size_span span = s->box[i].span;
        if (ways == 0 || ways * s->box[i].period > LONGEST_PERIOD ||
            (ways > FEW_SIZES && volume(s) / ways < MOST_TRIED))
            continue;
        s->box[i].period *= ways;
        for (int64_t residue = 0; residue < ways; residue++)
            if (select_sizes(s, &s->box[i], span, residue, INT64_MAX, ways)) enqueue(s);
        return true;
    }
    return false;
}

static int priority(const side *each) {
    return size_count(each->span) <= FEW_SIZES ? -1 : each->cuts;
}

/* Cuts a side that the obstacle depends on. One with no end loses a longer piece each time. */
static void cut_in_two(solver *s, const pl_clause *obstacle) {
    const pl_variable *variables = s->problem->algebra->symbols->variables;
    side *chosen = NULL;
    for (side *each = s->box; each < s->box + s->width; each++)
        if (each->span.low < each->span.high && (!chosen || priority(each) < priority(chosen)) &&
            pl_clause_mentions(obstacle, variables[each->symbol].self.expr))
            chosen = each;
    if (!chosen) return; /* The obstacle is the same all over the box. */
    pl_size_span span = chosen->span;
    int64_t middle =
        span.high < INT64_MAX ? size_count(span) / 2 : (int64_t)1 << pl_min(2 * chosen->cuts, 40);
    chosen->cuts++;
    if (select_sizes(s, chosen, span, 0, middle - 1, 1)) enqueue(s);
    if (select_sizes(s, chosen, span, middle, INT64_MAX, 1)) enqueue(s);
}

/* The search */

/* Whether it found a solution in the box. If not, what may still hold one is queued. */
static bool examine(solver *s) {
    const pl_clause *obstacle = try_corner(s);
    if (!obstacle) return true;
    if (volume(s) <= MOST_TRIED) return try_next_points(s, MOST_TRIED);
    pl_algebra scratch = {s->env};
    if (pl_symbols_create(s->env, &scratch.symbols)) return false;
    shift_symbols(s, &scratch);
    bool is_open =
        !pl_failed(s->env) && suppose_clauses(s, &scratch) && !narrow(s, scratch.symbols);
    /* Cutting takes long to reach the small sizes, which make the best examples. */
    bool is_solved = is_open && is_first_box(s) && try_next_points(s, MOST_TRIED);
    if (is_open && !is_solved && !cut_by_residue(s, &scratch, obstacle)) cut_in_two(s, obstacle);
    *s->fuel -= scratch.symbols->expr_count / EXPRESSIONS_PER_FUEL;
    pl_symbols_destroy(scratch.symbols);
    return is_solved;
}

/* The broken clause's symbols come first, and so are cut first. */
static void make_first_box(solver *s) {
    const pl_problem *problem = s->problem;
    const pl_symbols *symbols = problem->algebra->symbols;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < symbols->variable_count; i++) {
            const pl_expr *symbol = symbols->variables[i].self.expr;
            bool has_span = problem->spans && problem->spans[i].step > 0;
            bool is_first = problem->broken && pl_clause_mentions(problem->broken, symbol);
            pl_size_span span = has_span ? problem->spans[i] : (pl_size_span){0, INT64_MAX, 1};
            if (span.high < INT64_MAX) span.high -= (span.high - span.low) % span.step;
            s->values[i] = span.low;
            if (round == 0 ? is_first : !is_first && pl_problem_is_given(problem, symbol))
                s->box[s->width++] = (side){span, i, .period = 1};
        }
    }
}

static pl_outcome try_everything(solver *s) {
    memcpy(s->box, s->queue, (size_t)s->width * sizeof(side));
    if (volume(s) > LAST_RESORT) return PL_UNDECIDED;
    return !try_corner(s) || try_next_points(s, LAST_RESORT) ? PL_FOUND : PL_NONE_EXIST;
}

static pl_outcome search(solver *s) {
    make_first_box(s);
    if (s->width == 0) return find_obstacle(s) ? PL_NONE_EXIST : PL_FOUND;
    enqueue(s);
    for (size_t next = 0; next < s->queued; next += (size_t)s->width) {
        if (pl_poll(s->env)) return PL_UNDECIDED;
        if (*s->fuel <= 0) return try_everything(s);
        --*s->fuel;
        memcpy(s->box, s->queue + next, (size_t)s->width * sizeof(side));
        if (examine(s)) return PL_FOUND;
    }
    return s->gave_up ? PL_UNDECIDED : PL_NONE_EXIST;
}

pl_outcome pl_solve(const pl_problem *problem, int *fuel, int64_t *out_values) {
    pl_env *env = problem->algebra->env;
    size_t count = (size_t)problem->algebra->symbols->variable_count;
    solver s = {problem, env, .shifted = pl_alloc_zeroed(env, count, sizeof(pl_dim)),
                .box = pl_alloc(env, count, sizeof(side))};
    s.fuel = fuel;
    s.values = out_values;
    pl_outcome outcome = pl_failed(env) ? PL_UNDECIDED : search(&s);
    pl_free(s.shifted);
    pl_free(s.box);
    pl_free(s.queue);
    return pl_failed(env) ? PL_UNDECIDED : outcome;
}

bool pl_problem_refute(pl_problem *problem, int *fuel) {
    pl_algebra *algebra = problem->algebra;
    int64_t *values =
        pl_alloc(algebra->env, (size_t)algebra->symbols->variable_count, sizeof *values);
    if (problem->broken) pl_problem_focus(problem);
    bool none = values && pl_solve(problem, fuel, values) == PL_NONE_EXIST;
    pl_free(values);
    pl_free(problem->given);
    return none;
}
