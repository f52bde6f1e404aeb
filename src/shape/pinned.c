/* Equations that leave a size only a few values. restate.c marks those in one symbol, and this
 * finds those that set a product of sizes to a number. */
#include "base/memory.h"
#include "shape/solve.h"

enum {
    MOST_EQUATIONS = 8, /* That are tried for one symbol. */
    FUEL = 2048,
};

/* Whether the literal may set a product of sizes, multiplied out, to a number: every atom is in one
 * symbol, and is in a term of the highest degree. */
static bool is_product_equation(pl_literal literal) {
    const pl_expr *sum = literal.value.expr;
    if (!literal.is_equality || !sum || sum->has_choice || sum->count == 0 ||
        sum->terms[0].degree < 2)
        return false;
    for (int i = 0; i < sum->count; i++) {
        for (int j = 0; j < sum->terms[i].degree; j++) {
            const pl_expr *atom = sum->terms[i].atoms[j];
            bool is_leading = false;
            for (int k = 0; k < sum->count && sum->terms[k].degree == sum->terms[0].degree; k++) {
                pl_term term = sum->terms[k];
                is_leading |= pl_term_remove(&term, atom);
            }
            if (atom->symbol < 0 || !is_leading) return false;
        }
    }
    return true;
}

static bool has_product_equations(const pl_clause *clause) {
    for (int i = 0; i < clause->count; i++)
        if (!is_product_equation(clause->literals[i])) return false;
    return true;
}

/* Whether a clause bounds the symbol by itself, given only the least size of each. */
static bool bounds(pl_algebra *algebra, const pl_clause *clause, int symbol) {
    const pl_symbols *symbols = algebra->symbols;
    pl_size_span *spans = pl_alloc(algebra->env, (size_t)symbols->variable_count, sizeof *spans);
    if (!spans) return false;
    for (int i = 0; i < symbols->variable_count; i++)
        spans[i] = (pl_size_span){i == symbol ? PL_UNHEARD_OF : symbols->variables[i].range.low,
                                  INT64_MAX, 1};
    pl_problem problem = {algebra, spans};
    pl_problem_give(&problem, clause);
    bool is_bounded = pl_problem_refute(&problem, &(int){FUEL});
    pl_free(spans);
    return is_bounded;
}

int pl_find_pinning_condition(pl_algebra *algebra, int symbol) {
    const pl_symbols *symbols = algebra->symbols;
    for (int i = 0, tries = MOST_EQUATIONS; i < symbols->condition_count; i++) {
        const pl_condition *condition = &symbols->conditions[i];
        if (condition->assumed || !pl_condition_mentions(symbols, i, symbol)) continue;
        if (condition->pins || (has_product_equations(&condition->clause) && tries-- > 0 &&
                                bounds(algebra, &condition->clause, symbol)))
            return i;
    }
    return -1;
}
