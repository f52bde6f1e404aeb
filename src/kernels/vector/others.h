/* The elementwise loops for float64, and for integers where their sign matters. */
#ifndef PL_KERNELS_VECTOR_OTHERS_H
#define PL_KERNELS_VECTOR_OTHERS_H

#include "kernels/elementwise.h"
#include "simd.h"

/* This instruction set's `kernels->elementwise->others`. */
#define pl_apply_to_others PL_FOR_ISA(pl_apply_to_others)
bool pl_apply_to_others(const pl_scalar_function *function, plait_dtype dtype, const pl_span *span);

#endif
