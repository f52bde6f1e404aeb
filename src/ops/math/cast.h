/* For operators whose result has a type that an attribute names. */
#ifndef PL_OPS_MATH_CAST_H
#define PL_OPS_MATH_CAST_H

#include "ops/core/infer.h"

/* Gives output 0 the element type that the attribute `name` holds, or else `fallback`. Refuses the
 * node, and returns false, unless that is among `allowed`. */
bool pl_infer_named_type(pl_infer *c, const char *name, plait_dtype fallback, pl_dtypes allowed);

#endif
