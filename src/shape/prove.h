/* Questions and demands about sizes. */
#ifndef PL_SHAPE_PROVE_H
#define PL_SHAPE_PROVE_H

#include "shape/dim.h"

/* Whether a == b, a <= b, or a < b, at every input size that meets the conditions recorded so far.
 * False means "no" or "cannot tell". */
bool pl_prove_eq(pl_algebra *algebra, pl_dim a, pl_dim b);
bool pl_prove_le(pl_algebra *algebra, pl_dim a, pl_dim b);
bool pl_prove_lt(pl_algebra *algebra, pl_dim a, pl_dim b);

/* Demands. Each returns false if it can never hold, and records no error: the caller has the words
 * for that. One that holds at only some sizes becomes a condition, and returns true. */
bool pl_require_eq(pl_algebra *algebra, pl_dim a, pl_dim b);
bool pl_require_le(pl_algebra *algebra, pl_dim a, pl_dim b);
bool pl_require_divisible(pl_algebra *algebra, pl_dim a, pl_dim divisor);

/* Demands a <= b wherever `predicate` is at least 1. */
bool pl_require_le_if(pl_algebra *algebra, pl_dim predicate, pl_dim a, pl_dim b);

/* Demands a == b, and leaves the simpler of the two in `*a`. */
bool pl_require_merge(pl_algebra *algebra, pl_dim *a, pl_dim b);

/* Demands that the two broadcast, and leaves the result in `*a`. */
bool pl_require_broadcast(pl_algebra *algebra, pl_dim *a, pl_dim b);

/* Demands that `a` is 1 or equals `target`. */
bool pl_require_broadcast_to(pl_algebra *algebra, pl_dim a, pl_dim target);

/* Until the matching pl_unassume(), demands are needed only where `predicate` is at least 1, and
 * proofs may rely on that. Demands under a predicate that depends on data are dropped. */
void pl_assume(pl_algebra *algebra, pl_dim predicate);
void pl_unassume(pl_algebra *algebra);

#endif
