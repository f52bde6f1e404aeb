/* Conditions that the scan cannot restate, because they multiply sizes or have several symbols.
 * Plainer ones are guessed, and a guess counts only once a search proves that it means the same. */
#include "base/memory.h"
#include "shape/solve.h"

enum {
    MOST_CONDITIONS = 32, /* With more in force, nothing here is tried. */
    MOST_SYMBOLS = 4,     /* Nor on a condition in more symbols, which seldom comes apart. */
    GUESSED_SIZES = 4096, /* The sizes from which the shape of a set is guessed. */
    PROOF_FUEL = 1536,    /* For all the proofs of one restatement. */
    GLANCE_FUEL = 48,     /* For a question that most conditions are asked. */
};

static bool any_atom(pl_dim a, bool (*test)(const pl_expr *atom)) {
    const pl_expr *expr = a.expr;
    if (!expr) return false;
    for (int i = 0; i < expr->count; i++)
        for (int j = 0; j < expr->terms[i].degree; j++)
            if (any_atom(pl_dim_from(expr->terms[i].atoms[j]), test)) return true;
    return test(expr) || any_atom(expr->a, test) || any_atom(expr->b, test);
}

static bool clause_has(const pl_clause *clause, bool (*test)(const pl_expr *atom)) {
    for (int i = 0; i < clause->count; i++)
        if (any_atom(clause->literals[i].value, test)) return true;
    return false;
}

static bool is_real(const pl_expr *expr) {
    return pl_kind_has_reals(expr->kind);
}

/* A product of sizes, or a quotient by one. */
static bool is_curved(const pl_expr *expr) {
    return (expr->count > 0 && expr->terms[0].degree > 1) ||
           (expr->kind == PL_EXPR_FLOOR_DIV && expr->b.expr);
}

static bool is_not_linear(const pl_expr *expr) {
    return is_curved(expr) || expr->kind >= PL_EXPR_FLOOR_DIV;
}

/* Whether the scan has had no say in a clause, and a search may. */
static bool is_beyond_scan(const pl_clause *clause) {
    return (pl_clause_symbol(clause) < 0 || clause_has(clause, is_curved)) &&
           !clause_has(clause, is_real);
}

static bool is_demand(const pl_condition *condition) {
    return !condition->superseded_by && !condition->assumed;
}

static bool has_few_symbols(const pl_clause *clause) {
    return __builtin_popcountll(pl_clause_mask(clause)) <= MOST_SYMBOLS;
}

static bool has_few_conditions(const pl_symbols *symbols) {
    int in_force = 0;
    for (int i = 0; i < symbols->condition_count; i++)
        in_force += !symbols->conditions[i].superseded_by;
    return in_force <= MOST_CONDITIONS;
}

/* Gives the conditions in force but number `except`, and but those that `skipped` marks. */
static void give_conditions(pl_problem *problem, int except, int first, const bool *skipped) {
    const pl_symbols *symbols = problem->algebra->symbols;
    for (int i = 0; i < symbols->condition_count; i++) {
        const pl_condition *condition = &symbols->conditions[i];
        if (i != except && !condition->superseded_by && !clause_has(&condition->clause, is_real) &&
            !(skipped && i >= first && skipped[i - first]))
            pl_problem_give(problem, &condition->clause);
    }
}

/* Restating */

typedef struct restatement {
    pl_algebra *algebra;
    int index;
    pl_clause original;
    int64_t *accepted; /* Sizes that meet every condition. */
    pl_dim *held;      /* The same as sizes, but for the symbol whose part is being guessed. */
    pl_problem parts;  /* The guess, as given clauses. */
} restatement;

static void add_part(restatement *r, pl_literal literal) {
    pl_clause clause = pl_clause_of(literal);
    pl_problem_give(&r->parts, &clause);
}

static bool holds_at(restatement *r, int symbol, int64_t size) {
    int64_t before = r->accepted[symbol];
    r->accepted[symbol] = size;
    bool holds = pl_conditions_check(r->algebra->symbols, r->accepted) < 0;
    r->accepted[symbol] = before;
    return holds;
}

/* The last of size, size + step, ... that is accepted, if those come first; or else INT64_MAX. */
static int64_t guess_greatest(restatement *r, int symbol, int64_t size, int64_t step) {
    int64_t low = 0, high = PL_UNHEARD_OF / step;
    if (holds_at(r, symbol, size + high * step)) return INT64_MAX;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(holds_at(r, symbol, size + middle * step) ? &low : &high) = middle;
    }
    return size + low * step;
}

/* Guesses that the symbol's sizes are a range with a step. */
static void guess_range(restatement *r, int symbol) {
    pl_algebra *algebra = r->algebra;
    int64_t known = r->accepted[symbol], least = known, step = 0;
    for (int64_t size = 0; size < GUESSED_SIZES; size++) {
        if (!holds_at(r, symbol, size)) continue;
        least = pl_min(least, size);
        step = pl_gcd(step, size - known);
    }
    step = pl_max(step, 1);
    int64_t greatest = guess_greatest(r, symbol, known, step);
    pl_dim self = algebra->symbols->variables[symbol].self;
    pl_dim offset = pl_raw_affine(algebra, self, 1, -least);
    if (greatest == least) {
        add_part(r, pl_is_zero(offset));
        return;
    }
    add_part(r, pl_is_nonnegative(offset));
    add_part(r, pl_is_zero(pl_raw_mod(algebra, offset, pl_dim_of(step))));
    if (greatest < INT64_MAX)
        add_part(r, pl_is_nonnegative(pl_raw_affine(algebra, self, -1, greatest)));
}

/* If the condition comes apart, then its part for one symbol is what it says of that symbol while
 * the others are held at any accepted sizes. */
static void guess_parts(restatement *r) {
    const pl_symbols *symbols = r->algebra->symbols;
    for (int i = 0; i < symbols->variable_count; i++)
        r->held[i] = pl_dim_of(r->accepted[i]);
    for (int i = 0; i < symbols->variable_count; i++) {
        if (!pl_clause_mentions(&r->original, symbols->variables[i].self.expr)) continue;
        r->held[i] = symbols->variables[i].self;
        pl_clause line = pl_clause_substitute(r->algebra, &r->original, r->held);
        r->held[i] = pl_dim_of(r->accepted[i]);
        if (pl_clause_is_static(&line) && !clause_has(&line, is_curved))
            pl_problem_give(&r->parts, &line);
        else
            guess_range(r, i);
    }
}

static bool parts_mean_the_same(restatement *r) {
    int fuel = PROOF_FUEL;
    pl_problem problem = {r->algebra, .broken = &r->original};
    give_conditions(&problem, r->index, 0, NULL);
    for (int i = 0; i < r->parts.given_count; i++)
        pl_problem_give(&problem, &r->parts.given[i]);
    if (!pl_problem_refute(&problem, &fuel)) return false;
    for (int i = 0; i < r->parts.given_count; i++) {
        problem = (pl_problem){r->algebra, .broken = &r->parts.given[i]};
        give_conditions(&problem, -1, 0, NULL);
        if (!pl_problem_refute(&problem, &fuel)) return false;
    }
    return true;
}

static bool untangle(restatement *r) {
    pl_symbols *symbols = r->algebra->symbols;
    if (!pl_find_sizes(r->algebra, 2, r->accepted)) return false;
    guess_parts(r);
    if (!parts_mean_the_same(r)) return false;
    const char *blamed = symbols->blamed;
    symbols->blamed = symbols->conditions[r->index].node;
    pl_withdraw(r->algebra, r->index);
    for (int i = 0; i < r->parts.given_count; i++)
        pl_demand(r->algebra, &r->parts.given[i]);
    symbols->blamed = blamed;
    return true;
}

bool pl_conditions_untangle(pl_algebra *algebra, int first) {
    pl_symbols *symbols = algebra->symbols;
    size_t count = (size_t)symbols->variable_count;
    bool changed = false;
    for (int i = first, end = symbols->condition_count; i < end && !pl_failed(algebra->env); i++) {
        const pl_condition *condition = &symbols->conditions[i];
        if (!is_demand(condition) || !is_beyond_scan(&condition->clause) ||
            !clause_has(&condition->clause, is_not_linear) || !has_few_symbols(&condition->clause))
            continue;
        if (!has_few_conditions(symbols)) break;
        restatement r = {algebra,
                         i,
                         condition->clause,
                         pl_alloc(algebra->env, count, sizeof(int64_t)),
                         pl_alloc(algebra->env, count, sizeof(pl_dim)),
                         {algebra}};
        if (r.accepted && r.held) changed |= untangle(&r);
        pl_free(r.accepted);
        pl_free(r.held);
        pl_free(r.parts.given);
    }
    return changed;
}

/* Implied conditions */

void pl_mark_implied_conditions(pl_algebra *algebra, int first, bool *out_implied) {
    const pl_symbols *symbols = algebra->symbols;
    uint64_t entangled = 0; /* Among the other symbols, the scan has left nothing to find. */
    for (int i = 0; i < symbols->condition_count; i++)
        if (!symbols->conditions[i].superseded_by && is_beyond_scan(&symbols->conditions[i].clause))
            entangled |= pl_clause_mask(&symbols->conditions[i].clause);
    if (!entangled || !has_few_conditions(symbols)) return;
    /* Of two that imply each other, the plainer one stays, or else the earlier. */
    for (int round = 0; round < 2; round++) {
        for (int i = symbols->condition_count - 1; i >= first; i--) {
            const pl_clause *clause = &symbols->conditions[i].clause;
            if (!is_demand(&symbols->conditions[i]) || !(pl_clause_mask(clause) & entangled) ||
                clause_has(clause, is_real) || !has_few_symbols(clause) ||
                is_beyond_scan(clause) != (round == 0))
                continue;
            pl_problem problem = {algebra, .broken = clause};
            give_conditions(&problem, i, first, out_implied);
            out_implied[i - first] = pl_problem_refute(&problem, &(int){GLANCE_FUEL});
        }
    }
}
