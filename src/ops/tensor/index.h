/* What the gathers and the scatters share: each scatter writes where its gather reads. */
#ifndef PL_OPS_TENSOR_INDEX_H
#define PL_OPS_TENSOR_INDEX_H

#include "base/strided.h"
#include "ops/tensor/move.h"

/* In all of these, input 0 is the data and input 1 the indices. */

/* GatherElements and ScatterElements: checks the indices' shape against the data's. */
void pl_infer_element_indices(pl_infer *c);

typedef struct pl_indexed_axis {
    plait_dtype index_type;
    int64_t size, step; /* The step is in bytes. */
} pl_indexed_axis;

/* A walk over the indices whose operands are `values`, the indices, and position 0 of the indexed
 * axis of the data. */
typedef struct pl_element_walk {
    pl_strided_iter walk;
    pl_indexed_axis axis;
} pl_element_walk;

/* Plans that walk. `data` has the shape of input 0. */
void pl_plan_element_walk(const pl_run *c, const pl_tensor *values, const pl_tensor *data,
                          pl_element_walk *out_walk);

/* Finds the distance in bytes from position 0 of the indexed axis to the index stored at `at`, or
 * returns false if that is out of range. Checking each index as it is used saves a pass. Without
 * `from_end` it is quicker and takes no negative index, so a loop starts that way. */
static inline bool pl_element_offset(pl_indexed_axis axis, const void *at, bool from_end,
                                     int64_t *out_offset) {
    int64_t index = pl_load_index(at, axis.index_type);
    if (from_end) index += axis.size & -(int64_t)(index < 0); /* No branch to mispredict. */
    if ((uint64_t)index >= (uint64_t)axis.size) return false;
    *out_offset = index * axis.step;
    return true;
}

/* For a walk that met such an index: fails, and names the first that does not fit `size`. */
plait_status pl_refuse_element_indices(pl_run *c, int64_t size);

/* GatherND and ScatterND: gives `out_type` the shape of the slices that the tuples of indices
 * select. False if that is unknown, or after an error. */
bool pl_infer_tuple_slices(pl_infer *c, int64_t batch_axes, pl_type *out_type);

/* Those slices, as rows of the dense data. */
typedef struct pl_tuple_rows {
    int64_t count, row_length;
    const int64_t *rows; /* In scratch memory. */
} pl_tuple_rows;

plait_status pl_find_tuple_rows(pl_run *c, int batch_axes, pl_tuple_rows *out_rows);

/* Their axis rule. Tracks are the axes of the slices that are read or written. */
extern const pl_axis_rule pl_tuple_axes;

#endif
