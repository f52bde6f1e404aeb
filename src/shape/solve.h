/* Searching boxes of sizes for a point that meets some clauses and breaks another. The prover's
 * methods decide a box at once or not at all; this cuts it up until they do. Only src/shape
 * includes this. */
#ifndef PL_SHAPE_SOLVE_H
#define PL_SHAPE_SOLVE_H

#include "shape/prover.h"
#include "shape/span.h"

/* The fuel for a question that the user asked. */
enum { PL_THOROUGH_FUEL = 8192 };

/* No size is this large, so a bound past it is none. */
#define PL_UNHEARD_OF ((int64_t)1 << 31)

/* `a` with symbol i replaced by values[i]. The result belongs to `algebra`, as the values do, and
 * `a` may come from any other. It is pl_lost() if it outgrows the limits of a size. */
pl_dim pl_substitute(pl_algebra *algebra, pl_dim a, const pl_dim *values);
pl_clause pl_clause_substitute(pl_algebra *algebra, const pl_clause *clause, const pl_dim *values);

/* Start one with its first members, and pl_free() `given` at the end. Its clauses are static. */
typedef struct pl_problem {
    pl_algebra *algebra;
    const pl_size_span *spans; /* For each symbol; NULL if none has a range. */
    const pl_clause *broken;   /* Is to fail; may be NULL. */
    pl_clause *given;          /* Are all to hold. */
    int given_count;
    size_t capacity;
} pl_problem;

void pl_problem_give(pl_problem *problem, const pl_clause *clause);

/* Whether a symbol occurs in a given clause. */
bool pl_problem_is_given(const pl_problem *problem, const pl_expr *symbol);

/* Drops the given clauses that share no symbol with the broken one, even through others. */
void pl_problem_focus(pl_problem *problem);

/* Searches for sizes that solve the problem, and prefers small ones. `out_values` gets one for each
 * symbol. Each box that it looks at takes at least one from `*fuel`. The facts are neither used nor
 * changed.
 */
pl_outcome pl_solve(const pl_problem *problem, int *fuel, int64_t *out_values);

/* Whether the problem is proved to have no solution. Frees its given clauses. */
bool pl_problem_refute(pl_problem *problem, int *fuel);

#endif
