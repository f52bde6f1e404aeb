/* This instruction set's members of `kernels->reduce` that take many types. */
#ifndef PL_KERNELS_VECTOR_FOLDS_H
#define PL_KERNELS_VECTOR_FOLDS_H

#include "kernels/reduce.h"
#include "simd.h"

/* Goes ahead of a loop for the compiler to vectorise, lest it unroll what is left over. */
#define PL_ROLLED _Pragma("GCC unroll 1")

#define pl_fold_rows PL_FOR_ISA(pl_fold_rows)
void pl_fold_rows(plait_dtype dtype, const pl_reducer *fold);

#define pl_positions_in_rows PL_FOR_ISA(pl_positions_in_rows)
void pl_positions_in_rows(plait_dtype dtype, const pl_reducer *fold, bool last,
                          int64_t *out_positions);

#define pl_scan_columns PL_FOR_ISA(pl_scan_columns)
void pl_scan_columns(const pl_column_scan *scan);

#endif
