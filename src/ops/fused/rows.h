/* Operands for kernels that work along the last axis. */
#ifndef PL_OPS_FUSED_ROWS_H
#define PL_OPS_FUSED_ROWS_H

#include "ops/core/run.h"

/* `input` as `dtype`, stretched to `dims` and with adjacent elements along the last axis. The view
 * borrows. If it takes a copy, `*held` owns that. */
pl_tensor pl_as_rows(pl_run *c, const pl_tensor *input, plait_dtype dtype, int rank,
                     const int64_t *dims, pl_tensor *held);

/* Releases `count` such copies, and returns the run's status. */
plait_status pl_release_rows(pl_run *c, pl_tensor *held, int count);

#endif
