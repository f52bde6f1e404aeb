/* This instruction set's `kernels->epilogue->apply`, for other vector kernels to call. */
#ifndef PL_KERNELS_VECTOR_EPILOGUE_H
#define PL_KERNELS_VECTOR_EPILOGUE_H

#include "kernels/epilogue.h"
#include "simd.h"

#define pl_apply_epilogue PL_FOR_ISA(pl_apply_epilogue)
void pl_apply_epilogue(const pl_epilogue *e, pl_epilogue_stage first, const pl_result_tile *tile);

#endif
