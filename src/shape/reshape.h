/* The one resolver of reshape targets, for every dialect and for symbolic and concrete sizes. */
#ifndef PL_SHAPE_RESHAPE_H
#define PL_SHAPE_RESHAPE_H

#include "shape/dim.h"

typedef enum pl_dialect {
    PL_DIALECT_ONNX,
    PL_DIALECT_ONNX_ALLOWZERO,
    PL_DIALECT_TORCH,
    PL_DIALECT_KERAS,
    PL_DIALECT_MXNET,
    PL_DIALECT_SINGA, /* Only flattens. */
} pl_dialect;

/* "onnx", "torch", "keras", "mxnet" or "singa". */
const char *pl_dialect_name(pl_dialect dialect);

/* The most entries in a target: MXNet spends three on a split. */
enum { PL_MAX_TARGET = 3 * PLAIT_MAX_RANK };

/* Resolves `target` against the shape `dims` into `out_dims`, which has room for PLAIT_MAX_RANK.
 * Demands become conditions; an error names the dialect, the entry and both shapes. The rank is -1
 * if it depends on data. */
plait_status pl_resolve_reshape(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, const pl_dim *target, int target_count, pl_dim *out_dims,
                                int *out_rank);

/* Resolves a Flatten at `axis`, by ONNX's rule or SINGA's. */
plait_status pl_resolve_flatten(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, int64_t axis, pl_dim *out_dims, int *out_rank);

#endif
