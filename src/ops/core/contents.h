/* Following the elements of small tensors symbolically, which is what resolves shape arithmetic.
 *
 * Elements are followed in tensors of bool, int32, int64, float32 and float64. A size is taken to
 * fit whichever of the last four holds it. */
#ifndef PL_OPS_CORE_CONTENTS_H
#define PL_OPS_CORE_CONTENTS_H

#include "ops/core/infer.h"

#define PL_FOLLOWED_TYPES (PL_I32 | PL_I64 | PL_F32 | PL_F64 | 1 << PLAIT_BOOL)

/* After the shape rule has succeeded in the static pass: fills in the outputs' `contents`,
 * `reals` and `extremes`, through the operator's `moves` and its `contents` rule. */
void pl_propagate_contents(pl_infer *c);

/* The vocabulary of `contents` rules. */

/* How many elements the type has, if they are few and of a type that is followed; or else -1. */
int pl_contents_count(const pl_type *type);

/* Reads the elements of such a type. Integers that are not known become new unknowns. False if a
 * float is not known, or is no simple fraction. */
bool pl_contents_read(pl_infer *c, const pl_type *type, pl_element *out_elements);

/* Gives an output these elements, or these integers, as many as its concrete shape holds. */
void pl_contents_write(pl_infer *c, int output, const pl_element *elements);
void pl_contents_set(pl_infer *c, int output, const pl_dim *elements);

/* Reads the elements of such a type as reals. False if one is not followed. */
bool pl_reals_read(pl_infer *c, const pl_type *type, pl_real *out_reals);

/* Gives an output these reals, if all are followed. */
void pl_reals_write(pl_infer *c, int output, const pl_real *reals);

/* Where element `index` of `whole` comes from in a `part` that is broadcast to it. */
int pl_broadcast_source(const pl_type *part, const pl_type *whole, int index);

/* The simplest fraction that rounds to `value` in the float type `dtype`. False if none is simple.
 */
bool pl_element_of_float(double value, plait_dtype dtype, pl_element *out_element);

/* Whether the denominator is a power of two, so that a float holds the element without rounding. */
static inline bool pl_is_binary_fraction(pl_element element) {
    return (element.denominator & (element.denominator - 1)) == 0;
}

#endif
