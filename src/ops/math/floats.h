/* Following small tensors of floats as reals (shape/real.h), where fractions are not exact. */
#ifndef PL_OPS_MATH_FLOATS_H
#define PL_OPS_MATH_FLOATS_H

#include "ops/core/infer.h"

/* Each is called after the fractions have been followed, and does nothing if they said it all. A
 * result that is a whole number again gets `contents`. */
void pl_reals_elementwise(pl_infer *c);
void pl_reals_cast(pl_infer *c);

/* Combines the elements of input 0 into one, by a binary function. */
void pl_reals_reduce(pl_infer *c, int function);

#endif
