/* Floats that are computed from sizes, rounding and all.
 *
 * A detector scales a picture by min(800/short side, 1333/long side) in float32 and rounds down. No
 * formula in integers gives that size: 800/41 times 41 may fall just under 800. A real keeps the
 * very operations instead. The prover knows only its range, but it is evaluated and printed
 * exactly.
 *
 * Only the static pass has reals. Arithmetic on one that is not followed gives another such. */
#ifndef PL_SHAPE_REAL_H
#define PL_SHAPE_REAL_H

#include "shape/dim.h"

/* A float64: its bits, or an expression that evaluates to them. */
typedef struct pl_real {
    pl_dim bits;
} pl_real;

typedef enum pl_real_operation {
    PL_REAL_ADD,
    PL_REAL_SUB,
    PL_REAL_MUL,
    PL_REAL_DIV,
    PL_REAL_MIN,
    PL_REAL_MAX,
} pl_real_operation;

typedef enum pl_integer_part {
    PL_FLOOR,
    PL_CEILING,
    PL_TRUNCATED,
    PL_NEAREST_EVEN,
} pl_integer_part;

pl_real pl_real_unfollowed(void);
bool pl_real_is_followed(pl_real a);

/* A number. One so large or small that sizes could take it out of float32's range is not followed.
 */
pl_real pl_real_of(double value);
pl_real pl_real_of_dim(pl_algebra *algebra, pl_dim a);

/* Whether `a` is a number, and then which. */
bool pl_real_is_number(pl_real a, double *out_value);

/* In float64. Rounding the result with pl_real_single() gives exactly what float32 would. */
pl_real pl_real_apply(pl_algebra *algebra, pl_real_operation operation, pl_real a, pl_real b);
pl_real pl_real_sqrt(pl_algebra *algebra, pl_real a);

/* The nearest float32. A size is taken to be one already, as it is up to 2^24. */
pl_real pl_real_single(pl_algebra *algebra, pl_real a);

/* Rounds to an integer, and demands that no size which `a` divides by is 0. False if `a` is not
 * followed, or may not be finite for another reason. */
bool pl_real_round(pl_algebra *algebra, pl_real a, pl_integer_part how, pl_dim *out_whole);

#endif
