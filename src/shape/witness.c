/* Searching for sizes that meet the conditions, or that break just one. The search takes an unmet
 * clause and solves it exactly for one symbol, with the others held still. */
#include "base/memory.h"
#include "base/random.h"
#include "shape/prover.h"

#include <string.h>

enum { SPARE_ROUNDS = 48, MOST_CLAUSES = 256, LONGEST_JUMP = 64 };

typedef struct search {
    pl_algebra *algebra;
    pl_clause *clauses; /* All that are to be met. */
    pl_clause *given;   /* Scratch for those that one move must respect. */
    int count;
    int64_t least;   /* Each symbol stays at or above this, if its clauses allow. */
    int64_t *values; /* The current value of each symbol. */
    pl_random random;
} search;

/* Which clauses a move respects, besides its goal: those in the moved symbol alone, and with
 * KEEP_ALL_MET also those that hold now. */
typedef enum move_rule { KEEP_ALL_MET, KEEP_OWN_LIMITS } move_rule;

/* Moves a symbol to its first value from `least` on that meets `goal`, which may be NULL. */
static bool move_symbol(search *s, int symbol, const pl_clause *goal, int64_t least,
                        move_rule how) {
    pl_dim self = s->algebra->symbols->variables[symbol].self;
    pl_clause floor = pl_clause_of(pl_is_nonnegative(pl_raw_affine(s->algebra, self, 1, -least)));
    pl_question question = {symbol, &floor, .given = s->given, .others = s->values};
    for (int i = 0; i < s->count; i++) {
        const pl_clause *clause = &s->clauses[i];
        if (clause == goal || pl_clause_symbol(clause) == symbol ||
            (how == KEEP_ALL_MET && pl_clause_mentions(clause, self.expr) &&
             pl_clause_holds(clause, s->values)))
            s->given[question.given_count++] = *clause;
    }
    pl_answer answer;
    if (pl_failed(s->algebra->env)) return false;
    if (pl_scan(&question, &answer)) {
        if (answer.holds.count + answer.fails.count == 0) return false;
        s->values[symbol] = answer.holds.count > 0 ? answer.holds.least : answer.fails.greatest;
        return true;
    }
    int64_t old = s->values[symbol];
    for (int64_t step = 0; step < PL_MAX_PERIOD; step++) {
        s->values[symbol] = (least + step) % PL_MAX_PERIOD;
        int met = 0;
        while (met < question.given_count && pl_clause_holds(&s->given[met], s->values))
            met++;
        if (met == question.given_count) return true;
    }
    s->values[symbol] = old;
    return false;
}

/* Meets `goal` by moving one symbol, if that breaks no other clause. Otherwise it moves a random
 * one of them, to get out of the local minimum. */
static void meet_clause(search *s, const pl_clause *goal) {
    const pl_symbols *symbols = s->algebra->symbols;
    int involved[PL_MAX_TERMS], count = 0;
    for (int i = symbols->variable_count - 1; i >= 0 && count < PL_COUNT(involved); i--)
        if (pl_clause_mentions(goal, symbols->variables[i].self.expr)) involved[count++] = i;
    for (int i = 0; i < count; i++)
        if (move_symbol(s, involved[i], goal, s->least, KEEP_ALL_MET)) return;
    if (count == 0) return;
    int chosen = involved[pl_random_bits(&s->random) % (uint64_t)count];
    int64_t jump = (int64_t)(pl_random_bits(&s->random) % LONGEST_JUMP);
    if (jump % 2 == 0 || !move_symbol(s, chosen, goal, s->least, KEEP_OWN_LIMITS))
        move_symbol(s, chosen, NULL, s->least + jump, KEEP_OWN_LIMITS);
}

static bool solve(search *s) {
    for (int round = 0; round < 2 * s->count + SPARE_ROUNDS && !pl_poll(s->algebra->env); round++) {
        int unmet = 0;
        while (unmet < s->count && pl_clause_holds(&s->clauses[unmet], s->values))
            unmet++;
        if (unmet == s->count) return true;
        meet_clause(s, &s->clauses[unmet]);
    }
    return false;
}

/* Adds the clauses that say that `clause` fails. */
static void add_negation(search *s, const pl_clause *clause) {
    for (int i = 0; i < clause->count; i++) {
        pl_literal literal = clause->literals[i];
        pl_clause *added = &s->clauses[s->count++];
        *added = pl_clause_of(pl_is_nonnegative(pl_raw_affine(s->algebra, literal.value, -1, -1)));
        if (literal.is_equality)
            pl_clause_add(added,
                          pl_is_nonnegative(pl_raw_affine(s->algebra, literal.value, 1, -1)));
        s->count -= !pl_clause_is_static(added);
    }
}

/* Breaks condition `broken`, if that is not -1, and meets the others among the first `kept`. */
static bool find(pl_algebra *algebra, int broken, int kept, int64_t least, int64_t *values) {
    const pl_symbols *symbols = algebra->symbols;
    size_t capacity = (size_t)pl_min(kept, MOST_CLAUSES) + PL_MAX_LITERALS;
    pl_clause *clauses = pl_alloc(algebra->env, 2 * capacity, sizeof *clauses);
    if (!clauses) return false;
    search s = {algebra, clauses, clauses + capacity, .least = least, .values = values};
    if (broken >= 0) add_negation(&s, &symbols->conditions[broken].clause);
    for (int i = 0; i < pl_min(kept, MOST_CLAUSES); i++)
        if (i != broken && !symbols->conditions[i].superseded_by)
            clauses[s.count++] = symbols->conditions[i].clause;
    bool found = solve(&s);
    pl_free(clauses);
    return found && !pl_failed(algebra->env);
}

bool pl_find_sizes(pl_algebra *algebra, int64_t least, int64_t *out_values) {
    for (int i = 0; i < algebra->symbols->variable_count; i++)
        out_values[i] = least;
    return find(algebra, -1, algebra->symbols->condition_count, least, out_values) &&
           pl_conditions_check(algebra->symbols, out_values) < 0;
}

bool pl_find_failing_sizes(pl_algebra *algebra, int index, int64_t *values) {
    int count = algebra->symbols->condition_count;
    if (count > MOST_CLAUSES) return find(algebra, index, 0, 2, values);
    return find(algebra, index, count, 2, values) || find(algebra, index, index, 2, values) ||
           find(algebra, index, 0, 2, values);
}
