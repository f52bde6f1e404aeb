/* Inside the prover: clauses, what is known so far, and the methods that decide. Only src/shape
 * includes this. docs/prover.md follows one demand through them. */
#ifndef PL_SHAPE_PROVER_H
#define PL_SHAPE_PROVER_H

#include "base/arena.h"
#include "base/map.h"
#include "shape/caveat.h"
#include "shape/expr.h"
#include "shape/symbols.h"

enum {
    PL_MAX_LITERALS = 8,
    PL_MAX_PERIOD = 2048, /* The longest cycle of remainders that a scan follows. */
    PL_FEW_POINTS = 3,    /* A set of up to this many sizes is listed, as in "n == 1 or n == 4". */
};

/* value == 0, or value >= 0. */
typedef struct pl_literal {
    pl_dim value;
    bool is_equality;
} pl_literal;

/* At least one of the literals holds. */
typedef struct pl_clause {
    int count;
    pl_literal literals[PL_MAX_LITERALS];
} pl_clause;

/* A clause that the input sizes must meet. Conditions are reported, and checked before a run. */
typedef struct pl_condition {
    pl_clause clause;
    const char *node;  /* The name of the node that demanded it. */
    bool assumed;      /* Part of a predicate given to pl_assume(), and so no demand. */
    int superseded_by; /* The later condition that made it needless, or 0. */
    bool pins;         /* Its equations leave their one symbol only a few sizes. */
} pl_condition;

/* A clause that proofs may rely on. Facts are derived from the conditions, and never reported. */
typedef struct pl_fact {
    pl_clause clause;
    int symbol; /* The only symbol in it, if a scan can follow it; or else negative. */
    /* The union of its literals' masks of symbols, to skip unrelated facts quickly. */
    uint64_t mask;
} pl_fact;

/* An input symbol, and what the facts say of it. */
typedef struct pl_variable {
    pl_symbol symbol;
    pl_dim self;  /* The symbol as an expression. */
    pl_dim value; /* What it equals in other symbols, or else `self`. */
    pl_range range;
    /* The symbol % modulus is residue. The modulus is 1 if nothing is known. */
    int64_t modulus, residue;
} pl_variable;

/* A scope that pl_assume() has opened, such as one branch of an If. */
typedef struct pl_assumption {
    pl_dim predicate;    /* Not static if the demands within are to be dropped. */
    int first_condition; /* Conditions from this one on were recorded within the scope. */
} pl_assumption;

struct pl_symbols {
    plait_context *context;
    pl_arena arena;
    /* The expressions by their keys, and the names that symbols have taken. */
    pl_map interned, names;
    pl_map branches; /* Each pl_branch, by its key. */
    int expr_count, unknown_count;

    pl_variable *variables;
    pl_condition *conditions; /* Those of open scopes come last, without their guards. */
    pl_fact *facts;           /* The conditions and some of their consequences. */
    pl_assumption *scopes;
    int variable_count, condition_count, fact_count, scope_count;
    size_t variable_capacity, condition_capacity, fact_capacity, scope_capacity;
    int lost_scopes; /* Those that there was no memory to open. */

    pl_caveat *caveats; /* In the arena. */
    int caveat_count;

    const char *blamed; /* The node that new conditions are attributed to. */
    uint64_t epoch;     /* Changes whenever the facts do. */
    bool facts_in_use;  /* The prover is rewriting a fact, and must not turn to the facts for it. */
};

/* Clauses (facts.c) */

static inline pl_literal pl_is_zero(pl_dim value) {
    return (pl_literal){value, true};
}

static inline pl_literal pl_is_nonnegative(pl_dim value) {
    return (pl_literal){value, false};
}

static inline pl_clause pl_clause_of(pl_literal literal) {
    return (pl_clause){1, {literal}};
}

/* Adds a literal unless it is there already. False if there is no room. */
bool pl_clause_add(pl_clause *clause, pl_literal literal);

bool pl_clause_is_static(const pl_clause *clause);

/* The only symbol of a static clause, or else a negative number. */
int pl_clause_symbol(const pl_clause *clause);

/* The union of its literals' masks of symbols. */
uint64_t pl_clause_mask(const pl_clause *clause);

/* The clause that holds just where `literal` fails. */
pl_clause pl_negation(pl_algebra *algebra, pl_literal literal);

/* Whether the input symbol `symbol` occurs in a size, or in a clause. */
bool pl_mentions(pl_dim a, const pl_expr *symbol);
bool pl_clause_mentions(const pl_clause *clause, const pl_expr *symbol);

/* Whether the clause holds when symbol i is values[i]. */
bool pl_clause_holds(const pl_clause *clause, const int64_t *values);

/* Whether `b` has every literal of `a`, and so follows from it. */
bool pl_clause_subsumes(const pl_clause *a, const pl_clause *b);

/* The expression's memo, emptied if the facts have changed. */
pl_memo *pl_memo_of(const pl_symbols *symbols, const pl_expr *expr);

/* Adds a condition as it is, and learns from it. */
void pl_record(pl_algebra *algebra, const pl_clause *clause, bool assumed);

/* Marks a condition as superseded, and forgets what was learnt from it. The caller then demands
 * what is to take its place. */
void pl_withdraw(pl_algebra *algebra, int index);

/* Rewriting by the facts (rewrite.c) */

/* The most readable form: 2*(h//2) is h once h is known to be even. */
pl_dim pl_tidy(pl_algebra *algebra, pl_dim a);

/* The form for proofs and division: h is 2*(h//2) once h is known to be even. */
pl_dim pl_dim_unfold(pl_algebra *algebra, pl_dim a);

/* Makes the min, max or broadcast of `a` and `b`, or returns the one that it provably equals. */
pl_dim pl_choose(pl_algebra *algebra, pl_expr_kind kind, pl_dim a, pl_dim b);

/* Proofs (prove.c) */

/* Bounds from the symbols' ranges alone. */
pl_range pl_range_of(const pl_symbols *symbols, pl_dim a);

bool pl_prove_literal(pl_algebra *algebra, pl_literal literal);
bool pl_refute_literal(pl_algebra *algebra, pl_literal literal);
bool pl_prove_clause(pl_algebra *algebra, const pl_clause *clause);

/* The literal a == b, written the same way whichever side is which. */
pl_literal pl_equality(pl_algebra *algebra, pl_dim a, pl_dim b);

/* Deciding clauses in one symbol (scan.c) */

/* A summary of a set of sizes. */
typedef struct pl_points {
    int64_t count;              /* Stops growing once it is past PL_FEW_POINTS. */
    int64_t least, greatest;    /* INT64_MAX if there is no greatest. */
    int64_t stride;             /* Divides the difference of any two. */
    int64_t few[PL_FEW_POINTS]; /* All the sizes, in no order, if there are no more than this. */
} pl_points;

/* At one size: the given clauses rule it out, or else the goal holds or fails there. */
typedef enum pl_verdict { PL_EXCLUDED, PL_HOLDS, PL_FAILS } pl_verdict;

/* Asks where `goal` holds, among the sizes that meet the given clauses. */
typedef struct pl_question {
    int symbol;
    const pl_clause *goal;
    const pl_symbols *facts; /* If not NULL, its facts about the symbol are given too. */
    const pl_clause *given;
    int given_count;
    bool stop_at_failure;  /* The answer may be incomplete once it has one size that fails. */
    const int64_t *others; /* The values of the other symbols, if the clauses have any. */
} pl_question;

typedef struct pl_answer {
    pl_points holds, fails;
    int64_t period;
    uint8_t tail[PL_MAX_PERIOD]; /* The verdict on all large sizes, by residue. */
} pl_answer;

/* Answers exactly, or returns false if the clauses are too far from linear. */
bool pl_scan(const pl_question *question, pl_answer *out_answer);

/* Whether the goal holds at every size. */
bool pl_scan_proves(pl_question question);

/* Demands (clauses.c, restate.c) */

/* Records a clause in the one symbol `symbol` as bounds and remainders, where it can be put so.
 * Returns false if it never holds. */
bool pl_restate(pl_algebra *algebra, const pl_clause *clause, int symbol, bool assumed);

/* Simplifies and records a clause. Returns false, with nothing recorded, if it never holds. */
bool pl_demand(pl_algebra *algebra, const pl_clause *clause);

/* The same for a clause that is assumed, and so is never made any stricter. */
bool pl_suppose_clause(pl_algebra *algebra, const pl_clause *clause);

/* Likewise records that `predicate` is at least 1, as an assumption and no demand. */
bool pl_suppose(pl_algebra *algebra, pl_dim predicate);

#endif
