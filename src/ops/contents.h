/* Following the elements of small tensors symbolically, which is what resolves shape arithmetic. */
#ifndef PL_OPS_CONTENTS_H
#define PL_OPS_CONTENTS_H

#include "ops/infer.h"

/* After the shape rule has succeeded in the static pass: fills in the outputs' `contents` and
 * `extremes`, through the operator's `contents` rule or its `moves`. */
void pl_propagate_contents(pl_infer *c);

/* Gives an output these integers as its elements, as many as its concrete shape holds. */
void pl_contents_set(pl_infer *c, int output, const pl_dim *elements);

#endif
