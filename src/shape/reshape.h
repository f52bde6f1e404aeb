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
    PL_DIALECT_SINGA,         /* Only flattens. */
    PL_DIALECT_MXNET_REVERSE, /* MXNet's rule on both lists backwards. */
} pl_dialect;

/* "onnx", "torch", "keras", "mxnet" or "singa". */
const char *pl_dialect_name(pl_dialect dialect);

/* Finds the dialect of that name; "onnx" is without allowzero, and "mxnet" without reverse. */
bool pl_dialect_find(const char *name, pl_dialect *out_dialect);

/* The most entries in a target: MXNet spends three on a split. */
enum { PL_MAX_TARGET = 3 * PLAIT_MAX_RANK };

/* Resolves `target` against the shape `dims` into `out_dims`, which has room for PLAIT_MAX_RANK.
 * Demands become conditions; an error names the dialect, the entry and both shapes. The rank is -1
 * if it depends on data. */
plait_status pl_resolve_reshape(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, const pl_dim *target, int target_count, pl_dim *out_dims,
                                int *out_rank);

/* How one size of a reshape's result is made: an entry of the target, times the input's sizes from
 * `begin` to `end`, over another entry. An entry of -1 is absent. */
typedef struct pl_size_recipe {
    bool is_inferred; /* It is what keeps the count instead. */
    int entry, begin, end, divisor;
    int split_axis; /* The input axis that this size and the one before it make up, or -1. */
} pl_size_recipe;

/* Like pl_resolve_reshape(), but says how each size is made, for writing that in other operators.
 */
plait_status pl_reshape_recipes(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, const pl_dim *target, int target_count,
                                pl_size_recipe *out_recipes, int *out_rank);

/* Resolves a Flatten at `axis`, by ONNX's rule or SINGA's. */
plait_status pl_resolve_flatten(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, int64_t axis, pl_dim *out_dims, int *out_rank);

#endif
