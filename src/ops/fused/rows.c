#include "ops/fused/rows.h"

pl_tensor pl_as_rows(pl_run *c, const pl_tensor *input, plait_dtype dtype, int rank,
                     const int64_t *dims, pl_tensor *held) {
    pl_tensor view = pl_tensor_broadcast(input, rank, dims);
    if (view.dtype == dtype && (view.strides[rank - 1] == 1 || dims[rank - 1] == 1)) return view;
    for (int axis = 0; axis < rank - 1; axis++)
        if (view.strides[axis] == 0) view.dims[axis] = pl_min(view.dims[axis], 1);
    if (pl_tensor_dense(c->env, c->workspace, &view, dtype, held)) return view;
    return pl_tensor_broadcast(held, rank, dims);
}

plait_status pl_release_rows(pl_run *c, pl_tensor *held, int count) {
    for (int i = 0; i < count; i++)
        pl_tensor_release(&held[i]);
    return pl_status(c->env);
}
