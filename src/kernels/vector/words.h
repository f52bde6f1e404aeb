/* The elementwise loops for booleans, and for integers where only their width matters. */
#ifndef PL_KERNELS_VECTOR_WORDS_H
#define PL_KERNELS_VECTOR_WORDS_H

#include "kernels/elementwise.h"
#include "simd.h"

/* This instruction set's `kernels->elementwise->words`. */
#define pl_apply_to_words PL_FOR_ISA(pl_apply_to_words)
void pl_apply_to_words(pl_function_kind kind, size_t size, const pl_span *span);

#endif
