/* Conditions over ranges. One on sizes that all have ranges is a plain search for a point that
 * breaks it. Where sizes with no range take part, each point needs some choice of those that suits
 * it: a choice is found for one point, made a formula, and proved for the points around it. */
#include "shape/span.h"

#include "base/memory.h"
#include "shape/solve.h"

#include <string.h>

/* A breach is to meet this many of the conditions before it. */
enum { MOST_EARLIER = 32 };

/* Solves literal == 0 for a symbol that occurs in it only as a term of its own, rounding so that an
 * inequality holds. False if the symbol occurs otherwise. */
static bool solve_for(pl_algebra *algebra, pl_dim zero, const pl_expr *symbol, pl_dim *out_value) {
    pl_dim rest, factor;
    pl_raw_split(algebra, zero, symbol, &rest, &factor);
    if (factor.expr || factor.n == 0 || pl_mentions(rest, symbol)) return false;
    *out_value = pl_raw_floor_div(algebra, rest, pl_dim_of(pl_gcd(factor.n, 0)));
    if (factor.n > 0) *out_value = pl_raw_affine(algebra, *out_value, -1, 0);
    return pl_dim_is_static(*out_value);
}

/* Whether the clause has a symbol with a range, or else one without. */
static bool has_kind(const pl_symbols *symbols, const pl_size_span *spans, const pl_clause *clause,
                     bool ranged) {
    for (int i = 0; i < symbols->variable_count; i++)
        if ((spans[i].step > 0) == ranged &&
            pl_clause_mentions(clause, symbols->variables[i].self.expr))
            return true;
    return false;
}

static bool is_tie(pl_algebra *algebra, const pl_size_span *spans, pl_literal literal) {
    const pl_symbols *symbols = algebra->symbols;
    pl_clause one = pl_clause_of(literal);
    if (!has_kind(symbols, spans, &one, true) || !has_kind(symbols, spans, &one, false))
        return false;
    for (int i = 0; i < symbols->variable_count; i++)
        if ((spans[i].step == 0 || literal.is_equality) &&
            solve_for(algebra, literal.value, symbols->variables[i].self.expr, &(pl_dim){0}))
            return true;
    return false;
}

pl_bearing pl_condition_bearing(pl_algebra *algebra, const pl_size_span *spans, int index) {
    const pl_clause *clause = &algebra->symbols->conditions[index].clause;
    if (!has_kind(algebra->symbols, spans, clause, true)) return PL_ON_OTHERS;
    if (!has_kind(algebra->symbols, spans, clause, false)) return PL_ON_SPANS;
    for (int i = 0; i < clause->count; i++)
        if (is_tie(algebra, spans, clause->literals[i])) return PL_TIES;
    return PL_ON_BOTH;
}

pl_outcome pl_find_breach(pl_algebra *algebra, const pl_size_span *spans, int index,
                          int64_t *out_values) {
    const pl_symbols *symbols = algebra->symbols;
    pl_problem problem = {algebra, spans, &symbols->conditions[index].clause};
    bool has_others = has_kind(symbols, spans, problem.broken, false);
    for (int i = has_others ? symbols->condition_count : index, room = MOST_EARLIER; i-- > 0;) {
        const pl_condition *other = &symbols->conditions[i];
        if (other->assumed) {
            pl_problem_give(&problem, &other->clause);
        } else if (i != index && !other->superseded_by && room > 0 &&
                   (has_others || !has_kind(symbols, spans, &other->clause, false))) {
            pl_problem_give(&problem, &other->clause);
            room--;
        }
    }
    pl_problem_focus(&problem);
    pl_outcome outcome = pl_solve(&problem, &(int){PL_THOROUGH_FUEL}, out_values);
    pl_free(problem.given);
    return outcome;
}

/* Suiting the other sizes */

typedef struct cover {
    pl_algebra *algebra;
    int count, fuel;     /* Of symbols, and for the whole search. */
    pl_problem ranged;   /* The conditions on sizes with ranges alone, over `box`. */
    pl_problem others;   /* The rest, over `point`. */
    pl_size_span *box;   /* The part of the ranges that is being covered. */
    pl_size_span *point; /* One point in it, with the other sizes left open. */
    pl_dim *choice; /* For each symbol: itself if it has a range, or else a formula in those. */
    int64_t *values;
} cover;

/* Searches for other sizes that suit the point in `values`, and adds them to it. */
static pl_outcome suit(cover *c) {
    for (int i = 0; i < c->count; i++)
        c->point[i] = (pl_size_span){c->values[i], c->values[i], c->box[i].step > 0};
    pl_outcome outcome = pl_solve(&c->others, &c->fuel, c->values);
    for (int i = 0; i < c->count; i++)
        if (c->box[i].step > 0) c->values[i] = c->point[i].low;
    return outcome;
}

/* Has one of the other sizes follow the ranges, so that a literal which is tight stays so. */
static void follow(cover *c, pl_literal literal) {
    const pl_variable *variables = c->algebra->symbols->variables;
    int64_t slack;
    if (!pl_dim_evaluate(literal.value, c->values, &slack) || slack != 0) return;
    for (int i = 0; i < c->count; i++) {
        pl_dim value;
        if (c->choice[i].expr ||
            !solve_for(c->algebra, literal.value, variables[i].self.expr, &value))
            continue;
        value = pl_substitute(c->algebra, value, c->choice);
        if (!value.expr || pl_is_lost(value) || pl_range_of(c->algebra->symbols, value).low < 0)
            continue;
        c->choice[i] = value;
        return;
    }
}

/* A guess at other sizes that suit all the box, from those that suit one point. */
static void generalise(cover *c) {
    for (int i = 0; i < c->count; i++)
        c->choice[i] =
            c->box[i].step > 0 ? c->algebra->symbols->variables[i].self : pl_dim_of(c->values[i]);
    for (int i = 0; i < c->others.given_count; i++)
        for (int j = 0; j < c->others.given[i].count; j++)
            follow(c, c->others.given[i].literals[j]);
}

static pl_outcome find_misfit_of(cover *c, const pl_clause *clause) {
    pl_clause chosen = pl_clause_substitute(c->algebra, clause, c->choice);
    if (!pl_clause_is_static(&chosen)) return PL_UNDECIDED;
    pl_problem problem = c->ranged;
    problem.broken = &chosen;
    return pl_solve(&problem, &c->fuel, c->values);
}

/* Searches the box for a point that the choice does not suit. */
static pl_outcome find_misfit(cover *c) {
    pl_outcome outcome = PL_NONE_EXIST;
    for (int i = 0; i < c->others.given_count && outcome == PL_NONE_EXIST; i++)
        outcome = find_misfit_of(c, &c->others.given[i]);
    for (int i = 0; i < c->count && outcome == PL_NONE_EXIST; i++) {
        pl_clause is_a_size =
            pl_clause_of(pl_is_nonnegative(c->algebra->symbols->variables[i].self));
        if (c->box[i].step == 0 && c->choice[i].expr) outcome = find_misfit_of(c, &is_a_size);
    }
    return outcome;
}

static pl_outcome search_box(cover *c);

static pl_outcome search_halves(cover *c) {
    pl_size_span *longest = NULL;
    int64_t most = 0;
    for (int i = 0; i < c->count; i++) {
        pl_size_span *each = &c->box[i];
        if (each->step == 0 || (each->high - each->low) / each->step <= most ||
            !pl_problem_is_given(&c->others, c->algebra->symbols->variables[i].self.expr))
            continue;
        longest = each;
        most = (each->high - each->low) / each->step;
    }
    if (!longest) return PL_NONE_EXIST; /* Its one point has been suited. */
    pl_size_span whole = *longest;
    longest->high = whole.low + most / 2 * whole.step;
    pl_outcome outcome = search_box(c);
    *longest = (pl_size_span){longest->high + whole.step, whole.high, whole.step};
    if (outcome == PL_NONE_EXIST) outcome = search_box(c);
    *longest = whole;
    return outcome;
}

static pl_outcome search_box(cover *c) {
    pl_outcome outcome = pl_solve(&c->ranged, &c->fuel, c->values);
    /* The first round suits any point, and the second the one that spoils the first's choice. */
    for (int round = 0; round < 2 && outcome == PL_FOUND; round++) {
        outcome = suit(c);
        if (outcome != PL_FOUND) return outcome == PL_NONE_EXIST ? PL_FOUND : PL_UNDECIDED;
        generalise(c);
        outcome = find_misfit(c);
    }
    if (outcome == PL_NONE_EXIST) return outcome;
    return c->fuel > 0 && !pl_failed(c->algebra->env) ? search_halves(c) : PL_UNDECIDED;
}

/* Gives the conditions on other sizes alone, and then those on both kinds up to number `last`. */
static void give_others(cover *c, int last) {
    const pl_symbols *symbols = c->algebra->symbols;
    c->others.given_count = 0;
    for (int i = 0; i < symbols->condition_count; i++) {
        const pl_condition *condition = &symbols->conditions[i];
        if (!condition->superseded_by && has_kind(symbols, c->box, &condition->clause, false) &&
            (i <= last || !has_kind(symbols, c->box, &condition->clause, true)))
            pl_problem_give(&c->others, &condition->clause);
    }
}

static int find_last_straw(cover *c) {
    const pl_symbols *symbols = c->algebra->symbols;
    int found = 0;
    for (int i = 0; i < symbols->condition_count; i++) {
        if (symbols->conditions[i].superseded_by ||
            pl_condition_bearing(c->algebra, c->box, i) < PL_TIES)
            continue;
        found = i;
        c->fuel = PL_THOROUGH_FUEL;
        give_others(c, i);
        if (suit(c) == PL_NONE_EXIST) break;
    }
    return found;
}

static pl_outcome find_unsuited(cover *c, int *out_index) {
    const pl_symbols *symbols = c->algebra->symbols;
    for (int i = 0; i < symbols->condition_count; i++) {
        const pl_condition *condition = &symbols->conditions[i];
        bool is_ranged = !has_kind(symbols, c->box, &condition->clause, false);
        if (is_ranged && !condition->superseded_by) pl_problem_give(&c->ranged, &condition->clause);
        /* The other sizes decide whether this branch is taken, so they may steer round it. */
        if (!is_ranged && condition->assumed) return PL_NONE_EXIST;
    }
    give_others(c, symbols->condition_count);
    pl_outcome outcome = search_box(c);
    if (outcome == PL_FOUND) *out_index = find_last_straw(c);
    return outcome;
}

pl_outcome pl_find_unsuited(pl_algebra *algebra, const pl_size_span *spans, int64_t *out_values,
                            int *out_index) {
    size_t count = (size_t)algebra->symbols->variable_count;
    cover c = {algebra,
               (int)count,
               4 * PL_THOROUGH_FUEL,
               .box = pl_alloc(algebra->env, count, sizeof(pl_size_span)),
               .point = pl_alloc(algebra->env, count, sizeof(pl_size_span)),
               .choice = pl_alloc(algebra->env, count, sizeof(pl_dim))};
    c.values = out_values;
    c.ranged = (pl_problem){algebra, c.box};
    c.others = (pl_problem){algebra, c.point};
    pl_outcome outcome = PL_UNDECIDED;
    if (c.box && c.point && c.choice) {
        memcpy(c.box, spans, count * sizeof *spans);
        outcome = find_unsuited(&c, out_index);
    }
    pl_free(c.ranged.given);
    pl_free(c.others.given);
    pl_free(c.box);
    pl_free(c.point);
    pl_free(c.choice);
    return pl_failed(algebra->env) ? PL_UNDECIDED : outcome;
}

/* Assuming */

static bool suppose_span(pl_algebra *algebra, pl_dim size, pl_size_span span) {
    pl_dim offset = pl_raw_affine(algebra, size, 1, -span.low);
    const pl_clause clauses[] = {
        pl_clause_of(pl_is_nonnegative(offset)),
        pl_clause_of(pl_is_zero(pl_raw_mod(algebra, offset, pl_dim_of(span.step)))),
        pl_clause_of(pl_is_nonnegative(pl_raw_affine(algebra, size, -1, span.high)))};
    for (int i = 0; i < PL_COUNT(clauses); i++)
        if (!pl_suppose_clause(algebra, &clauses[i])) return false;
    return true;
}

bool pl_suppose_spans(pl_algebra *algebra, const pl_size_span *spans) {
    pl_symbols *symbols = algebra->symbols;
    int count = symbols->condition_count;
    for (int i = 0; i < symbols->variable_count; i++) {
        if (spans[i].step == 0 || suppose_span(algebra, symbols->variables[i].self, spans[i]))
            continue;
        pl_conditions_rewind(symbols, count);
        return false;
    }
    return true;
}
