/* Keeping the conditions, and learning from them: each symbol's range and remainder, and which
 * symbols are decided by others. */
#include "shape/prover.h"

#include "base/memory.h"

/* Past MAX_FACTS, conditions are still kept and checked, but proofs no longer learn from them. A
 * new condition is compared with the latest MAX_COMPARED, to find those that it supersedes. */
enum { MAX_FACTS = 512, MAX_COMPARED = 32 };

/* Clauses */

static bool clause_has(const pl_clause *clause, pl_literal literal) {
    for (int i = 0; i < clause->count; i++)
        if (pl_dim_same(clause->literals[i].value, literal.value) &&
            clause->literals[i].is_equality == literal.is_equality)
            return true;
    return false;
}

bool pl_clause_add(pl_clause *clause, pl_literal literal) {
    if (clause_has(clause, literal)) return true;
    if (clause->count == PL_MAX_LITERALS) return false;
    clause->literals[clause->count++] = literal;
    return true;
}

bool pl_clause_is_static(const pl_clause *clause) {
    for (int i = 0; i < clause->count; i++)
        if (!pl_dim_is_static(clause->literals[i].value)) return false;
    return true;
}

int pl_clause_symbol(const pl_clause *clause) {
    int symbol = PL_NO_SYMBOL;
    for (int i = 0; i < clause->count; i++)
        if (clause->literals[i].value.expr)
            symbol = pl_join_symbols(symbol, clause->literals[i].value.expr->symbol);
    return pl_clause_is_static(clause) ? symbol : PL_MANY_SYMBOLS;
}

bool pl_clause_subsumes(const pl_clause *a, const pl_clause *b) {
    for (int i = 0; i < a->count; i++)
        if (!clause_has(b, a->literals[i])) return false;
    return true;
}

uint64_t pl_clause_mask(const pl_clause *clause) {
    uint64_t mask = 0;
    for (int i = 0; i < clause->count; i++)
        if (clause->literals[i].value.expr) mask |= clause->literals[i].value.expr->mask;
    return mask;
}

pl_clause pl_negation(pl_algebra *algebra, pl_literal literal) {
    pl_clause clause =
        pl_clause_of(pl_is_nonnegative(pl_raw_affine(algebra, literal.value, -1, -1)));
    if (literal.is_equality)
        pl_clause_add(&clause, pl_is_nonnegative(pl_raw_affine(algebra, literal.value, 1, -1)));
    return clause;
}

pl_memo *pl_memo_of(const pl_symbols *symbols, const pl_expr *expr) {
    if (expr->memo->epoch != symbols->epoch) *expr->memo = (pl_memo){.epoch = symbols->epoch};
    return expr->memo;
}

/* Learning */

static void learn(pl_algebra *algebra, const pl_clause *clause);

bool pl_mentions(pl_dim a, const pl_expr *symbol) {
    const pl_expr *expr = a.expr;
    if (!expr || !(expr->mask & symbol->mask)) return false;
    if (expr == symbol || pl_mentions(expr->a, symbol) || pl_mentions(expr->b, symbol)) return true;
    for (int i = 0; i < expr->count; i++)
        for (int j = 0; j < expr->terms[i].degree; j++)
            if (pl_mentions(pl_dim_from(expr->terms[i].atoms[j]), symbol)) return true;
    return false;
}

bool pl_clause_mentions(const pl_clause *clause, const pl_expr *symbol) {
    for (int i = 0; i < clause->count; i++)
        if (pl_mentions(clause->literals[i].value, symbol)) return true;
    return false;
}

/* Has `value` stand for a symbol from now on, and restates what was known of that symbol. */
static void substitute(pl_algebra *algebra, pl_variable *variable, pl_dim value) {
    pl_symbols *symbols = algebra->symbols;
    variable->value = value;
    symbols->epoch++;
    for (int i = 0, count = symbols->fact_count; i < count; i++) {
        pl_clause old = symbols->facts[i].clause, restated = {0};
        if (!pl_clause_mentions(&old, variable->self.expr)) continue;
        bool holds = false;
        for (int j = 0; j < old.count; j++) {
            pl_literal literal = old.literals[j];
            literal.value = pl_tidy(algebra, literal.value);
            if (literal.is_equality) literal = pl_equality(algebra, literal.value, pl_dim_of(0));
            if (literal.value.expr)
                pl_clause_add(&restated, literal);
            else
                holds |= literal.is_equality ? literal.value.n == 0 : literal.value.n >= 0;
        }
        if (!holds && restated.count > 0) learn(algebra, &restated);
    }
    if (pl_range_of(symbols, value).low < 0) {
        pl_clause is_a_size = pl_clause_of(pl_is_nonnegative(value));
        learn(algebra, &is_a_size);
    }
}

/* Whether no symbol in `a` has been replaced, so that replacing another by it makes no cycle. */
static bool is_in_free_symbols(const pl_symbols *symbols, pl_dim a) {
    for (int i = 0; i < symbols->variable_count; i++) {
        const pl_variable *variable = &symbols->variables[i];
        if (!pl_dim_same(variable->value, variable->self) && pl_mentions(a, variable->self.expr))
            return false;
    }
    return true;
}

/* Solves `zero` == 0 for a symbol whose coefficient is 1 or -1, and substitutes the solution. It
 * prefers a solution that cannot be negative, so total == past + seq replaces `total`. Among equals
 * it takes the last term. */
static void learn_equality(pl_algebra *algebra, pl_dim zero) {
    pl_symbols *symbols = algebra->symbols;
    if (!is_in_free_symbols(symbols, zero)) return;
    pl_poly poly;
    pl_poly_of(&poly, zero);
    const pl_expr *best = NULL;
    pl_dim best_value = {0};
    for (int i = 0; i < poly.count; i++) {
        const pl_term *term = &poly.terms[i];
        if (term->degree != 1 || term->atoms[0]->kind != PL_EXPR_SYMBOL ||
            (term->coefficient != 1 && term->coefficient != -1))
            continue;
        const pl_expr *symbol = term->atoms[0];
        pl_dim value = pl_raw_add_scaled(algebra, pl_dim_from(symbol), -term->coefficient, zero);
        if (pl_is_lost(value) || pl_mentions(value, symbol)) continue;
        if (best && pl_range_of(symbols, best_value).low >= 0 &&
            pl_range_of(symbols, value).low < 0)
            continue;
        best = symbol;
        best_value = value;
    }
    if (best) substitute(algebra, &symbols->variables[best->symbol], best_value);
}

/* Narrows the range and remainder of the one symbol in the latest fact. */
static void learn_about_symbol(pl_algebra *algebra, pl_fact *fact) {
    pl_variable *variable = &algebra->symbols->variables[fact->symbol];
    pl_answer answer;
    if (!pl_scan(&(pl_question){fact->symbol, &fact->clause, .facts = algebra->symbols}, &answer) ||
        answer.holds.count == 0) {
        fact->symbol = PL_MANY_SYMBOLS;
        return;
    }
    variable->range = (pl_range){answer.holds.least, answer.holds.greatest};
    if (answer.holds.count > PL_FEW_POINTS) {
        variable->modulus = answer.holds.stride;
        variable->residue = answer.holds.least % answer.holds.stride;
    }
    if (answer.holds.count == 1 && pl_dim_same(variable->value, variable->self))
        substitute(algebra, variable, pl_dim_of(answer.holds.least));
}

/* Drops the latest fact on the clause's one symbol if the clause implies it, so that a bound which
 * tightens layer after layer takes one place. */
static void drop_weaker_fact(pl_symbols *symbols, const pl_clause *clause) {
    int symbol = pl_clause_symbol(clause), at = symbols->fact_count - 1;
    while (symbol >= 0 && at >= 0 && symbols->facts[at].symbol != symbol)
        at--;
    if (symbol < 0 || at < 0 ||
        !pl_scan_proves(
            (pl_question){symbol, &symbols->facts[at].clause, .given = clause, .given_count = 1}))
        return;
    symbols->facts[at] = symbols->facts[--symbols->fact_count];
}

static void learn(pl_algebra *algebra, const pl_clause *clause) {
    pl_symbols *symbols = algebra->symbols;
    if (symbols->fact_count == MAX_FACTS ||
        pl_reserve(algebra->env, &symbols->facts, &symbols->fact_capacity,
                   (size_t)symbols->fact_count + 1, sizeof(pl_fact)) != PLAIT_OK)
        return;
    pl_fact *fact = &symbols->facts[symbols->fact_count++];
    *fact = (pl_fact){*clause, pl_clause_symbol(clause), pl_clause_mask(clause)};
    if (fact->symbol >= 0)
        learn_about_symbol(algebra, fact);
    else if (clause->count == 1 && clause->literals[0].is_equality)
        learn_equality(algebra, clause->literals[0].value);
    symbols->epoch++;
}

static void forget_facts(pl_symbols *symbols) {
    for (int i = 0; i < symbols->variable_count; i++) {
        pl_variable *variable = &symbols->variables[i];
        *variable =
            (pl_variable){variable->symbol, variable->self, variable->self, {0, INT64_MAX}, 1, 0};
    }
    symbols->fact_count = 0;
    symbols->epoch++;
}

/* Conditions */

/* Whether the other conditions in force that have only `symbol` in them imply `goal`. */
static bool others_imply(const pl_symbols *symbols, int except, int symbol, const pl_clause *goal) {
    pl_clause given[MAX_COMPARED];
    pl_question question = {symbol, goal, .given = given};
    for (int i = (int)pl_max(symbols->condition_count - MAX_COMPARED, 0);
         i < symbols->condition_count; i++) {
        const pl_condition *other = &symbols->conditions[i];
        if (i != except && !other->superseded_by && pl_clause_symbol(&other->clause) == symbol)
            given[question.given_count++] = other->clause;
    }
    return pl_scan_proves(question);
}

/* Whether an earlier condition follows from the others, now that `latest` is among them. The facts
 * are not used, since they were derived from that very condition. */
static bool is_superseded(const pl_symbols *symbols, int index, const pl_clause *latest) {
    const pl_clause *earlier = &symbols->conditions[index].clause;
    if (pl_clause_subsumes(latest, earlier)) return true;
    int symbol = pl_clause_symbol(latest);
    pl_clause part = {0};
    for (int i = 0; symbol >= 0 && i < earlier->count; i++)
        if (earlier->literals[i].value.expr->symbol == symbol)
            pl_clause_add(&part, earlier->literals[i]);
    return part.count > 0 && others_imply(symbols, index, symbol, &part);
}

void pl_record(pl_algebra *algebra, const pl_clause *clause, bool assumed) {
    pl_symbols *symbols = algebra->symbols;
    int index = symbols->condition_count;
    if (pl_reserve(algebra->env, &symbols->conditions, &symbols->condition_capacity,
                   (size_t)index + 1, sizeof(pl_condition)) != PLAIT_OK)
        return;
    symbols->conditions[symbols->condition_count++] =
        (pl_condition){*clause, symbols->blamed, assumed, 0};
    for (int i = (int)pl_max(index - MAX_COMPARED, 0); symbols->scope_count == 0 && i < index; i++)
        if (!symbols->conditions[i].superseded_by && is_superseded(symbols, i, clause))
            symbols->conditions[i].superseded_by = index;
    drop_weaker_fact(symbols, clause);
    learn(algebra, clause);
}

static void learn_again(pl_algebra *algebra) {
    pl_symbols *symbols = algebra->symbols;
    forget_facts(symbols);
    for (int i = 0; i < symbols->condition_count && symbols->fact_count < MAX_FACTS; i++)
        if (!symbols->conditions[i].superseded_by) learn(algebra, &symbols->conditions[i].clause);
}

void pl_conditions_rewind(pl_symbols *symbols, int count) {
    if (count >= symbols->condition_count) return;
    symbols->condition_count = count;
    for (int i = 0; i < count; i++)
        if (symbols->conditions[i].superseded_by >= count) symbols->conditions[i].superseded_by = 0;
    /* Should memory run out here, less is known, and nothing is wrong. */
    pl_env env;
    pl_env_init(&env, symbols->context);
    learn_again(&(pl_algebra){&env, symbols});
}

void pl_withdraw(pl_algebra *algebra, int index) {
    pl_symbols *symbols = algebra->symbols;
    symbols->conditions[index].superseded_by = (int)pl_max(symbols->condition_count - 1, 1);
    learn_again(algebra);
}

void pl_conditions_finish(pl_algebra *algebra) {
    pl_symbols *symbols = algebra->symbols;
    int count = symbols->condition_count, in_force = 0;
    for (int i = 0; i < count; i++)
        in_force += !symbols->conditions[i].superseded_by;
    if (in_force < 2 || in_force > MAX_COMPARED) return;
    for (int i = 0; i < count && !pl_failed(algebra->env); i++) {
        pl_condition old = symbols->conditions[i];
        if (old.superseded_by) continue;
        /* The condition is withdrawn and demanded again, so it is simplified by all the others. */
        pl_withdraw(algebra, i);
        symbols->blamed = old.node;
        if (!pl_demand(algebra, &old.clause)) pl_record(algebra, &old.clause, false);
    }
}
