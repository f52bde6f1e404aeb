/* Transposing with the full width of a vector. */
#ifndef PL_KERNELS_VECTOR_TRANSPOSE_H
#define PL_KERNELS_VECTOR_TRANSPOSE_H

#include "base/copy_loops.h"
#include "simd.h"

/* This instruction set's `kernels->elementwise->transpose`. */
#define pl_transpose_in_vectors PL_FOR_ISA(pl_transpose_in_vectors)
void pl_transpose_in_vectors(const pl_transposition *plane, char *to, const char *from);

#endif
