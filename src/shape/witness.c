/* Searching for sizes that meet the conditions, or that break just one. The search takes an unmet
 * clause and solves it exactly for one symbol, with the others held still. */
#include "base/memory.h"
#include "base/random.h"
#include "shape/solve.h"

#include <string.h>

enum {
    SPARE_ROUNDS = 48,
    MOST_CLAUSES = 256,
    MOST_SUPERSEDED = 32,
    LONGEST_JUMP = 64,
    ENLARGING_FUEL = 256
};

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
        s->clauses[s->count] = pl_negation(s->algebra, clause->literals[i]);
        s->count += pl_clause_is_static(&s->clauses[s->count]);
    }
}

/* The clauses that a search is to break and to meet. */
typedef struct target {
    const pl_clause *broken; /* May be NULL. */
    int in_force;            /* Among this many conditions, it meets those that are in force. */
    int earlier;             /* Among this many, it also meets those that are superseded. */
} target;

static bool find(pl_algebra *algebra, target goal, int64_t least, int64_t *values) {
    const pl_symbols *symbols = algebra->symbols;
    int kept = (int)pl_max(goal.in_force, goal.earlier);
    size_t capacity = (size_t)pl_min(kept, MOST_CLAUSES) + PL_MAX_LITERALS;
    pl_clause *clauses = pl_alloc(algebra->env, 2 * capacity, sizeof *clauses);
    if (!clauses) return false;
    search s = {algebra, clauses, clauses + capacity, .least = least, .values = values};
    if (goal.broken) add_negation(&s, goal.broken);
    for (int i = 0, room = MOST_CLAUSES; i < kept && room > 0; i++) {
        const pl_condition *condition = &symbols->conditions[i];
        bool is_recent = i < goal.earlier && i >= goal.earlier - MOST_SUPERSEDED;
        if (&condition->clause == goal.broken || (condition->superseded_by && !is_recent)) continue;
        clauses[s.count++] = condition->clause;
        room--;
    }
    bool found = solve(&s);
    pl_free(clauses);
    return found && !pl_failed(algebra->env);
}

static bool find_accepted(pl_algebra *algebra, const pl_clause *broken, int64_t least,
                          int64_t *out_values) {
    for (int i = 0; i < algebra->symbols->variable_count; i++)
        out_values[i] = least;
    return find(algebra, (target){broken, algebra->symbols->condition_count}, least, out_values) &&
           pl_conditions_check(algebra->symbols, out_values) < 0;
}

bool pl_find_sizes(pl_algebra *algebra, int64_t least, int64_t *out_values) {
    return find_accepted(algebra, NULL, least, out_values);
}

/* The same by a search that can tell that there are none, for the symbols that bear on `broken`. */
static pl_outcome solve_accepted(pl_algebra *algebra, const pl_clause *broken, int fuel,
                                 int64_t *out_values) {
    const pl_symbols *symbols = algebra->symbols;
    pl_problem problem = {algebra, .broken = broken};
    for (int i = 0; i < symbols->condition_count; i++)
        if (!symbols->conditions[i].superseded_by)
            pl_problem_give(&problem, &symbols->conditions[i].clause);
    pl_problem_focus(&problem);
    pl_outcome outcome = pl_solve(&problem, &fuel, out_values);
    pl_free(problem.given);
    return outcome;
}

pl_outcome pl_find_unequal_sizes(pl_algebra *algebra, pl_dim a, pl_dim b, int64_t *out_values) {
    pl_clause equal = pl_clause_of(pl_equality(algebra, a, b));
    if (!pl_clause_is_static(&equal)) return PL_UNDECIDED;
    if (find_accepted(algebra, &equal, 2, out_values)) return PL_FOUND;
    return solve_accepted(algebra, &equal, PL_THOROUGH_FUEL, out_values);
}

bool pl_enlarge_size(pl_algebra *algebra, int symbol, int64_t *values) {
    const pl_symbols *symbols = algebra->symbols;
    int64_t *found = pl_alloc(algebra->env, (size_t)symbols->variable_count, sizeof *found);
    pl_dim size = symbols->variables[symbol].self;
    pl_clause is_small = pl_clause_of(
        pl_is_nonnegative(pl_raw_affine(algebra, size, -1, values[symbol] / 2 * 3 + 1)));
    bool is_larger = found && pl_clause_is_static(&is_small) &&
                     solve_accepted(algebra, &is_small, ENLARGING_FUEL, found) == PL_FOUND;
    /* The search gives 0 for a size that has no bearing on this one. */
    for (int i = 0; is_larger && i < symbols->variable_count; i++)
        if (found[i] > 0) values[i] = found[i];
    pl_free(found);
    return is_larger;
}

/* How many conditions were found before the first of the node that has condition `index`. That may
 * be a restatement, which stands after those of later nodes. */
static int count_earlier(const pl_symbols *symbols, int index) {
    int first = index;
    for (int i = index; i >= 0 && i > index - MOST_CLAUSES; i--)
        if (symbols->conditions[i].node == symbols->conditions[index].node &&
            !symbols->conditions[i].assumed)
            first = i;
    return first;
}

/* Whether an example for each condition can afford to respect all the others. */
static bool has_few_conditions(const pl_symbols *symbols) {
    if (symbols->condition_count > MOST_CLAUSES * MOST_SUPERSEDED) return false;
    int in_force = 0;
    for (int i = 0; i < symbols->condition_count; i++)
        in_force += !symbols->conditions[i].superseded_by;
    return in_force <= MOST_CLAUSES;
}

bool pl_find_failing_sizes(pl_algebra *algebra, int index, int64_t *values) {
    const pl_symbols *symbols = algebra->symbols;
    const pl_clause *broken = &symbols->conditions[index].clause;
    int count = symbols->condition_count, earlier = count_earlier(symbols, index);
    const target targets[] = {
        {broken, count, earlier}, {broken, 0, earlier}, {broken, count}, {broken, index}};
    for (int i = 0, tries = has_few_conditions(symbols) ? PL_COUNT(targets) : 0; i < tries; i++)
        if (find(algebra, targets[i], 2, values)) return true;
    return find(algebra, (target){broken}, 2, values);
}
