/* What the standard reshapes share with those of other dialects. */
#ifndef PL_OPS_TENSOR_RESHAPE_H
#define PL_OPS_TENSOR_RESHAPE_H

#include "ops/core/run.h"

/* Gives output 0 the elements of input 0: as a view, unless the input's strides rule that out. */
plait_status pl_run_reshape(pl_run *c);

#endif
