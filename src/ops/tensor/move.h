/* Moving elements by their width alone, on the run's threads, and checking the indices for that. */
#ifndef PL_OPS_TENSOR_MOVE_H
#define PL_OPS_TENSOR_MOVE_H

#include "ops/core/infer.h"
#include "ops/core/run.h"

#include <string.h>

/* The zero of every element type, and the empty string. */
extern const char pl_zero_element[16];

/* Copies one element, which need not be aligned, without a call for the common widths. */
static inline void pl_move_element(void *to, const void *from, size_t width) {
    switch (width) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, width);
    }
}

/* pl_tensor_copy() and pl_tensor_fill(), on the run's device or threads. A copy of a tensor onto
 * itself does nothing. */
void pl_run_copy(pl_run *c, const pl_tensor *to, const pl_tensor *from);
void pl_run_fill(pl_run *c, const pl_tensor *to, const void *element);

/* A view with `axis`, which is not empty, running backwards. */
pl_tensor pl_reversed(pl_tensor view, int axis);

/* For each of `blocks` blocks of `length` rows, picks the rows at `indices`, which are in range. */
typedef struct pl_row_pick {
    void *to;         /* blocks * count rows. */
    const void *from; /* blocks * length rows. */
    int64_t blocks, length, count;
    size_t row_bytes;
    const int64_t *indices;
} pl_row_pick;

void pl_run_pick_rows(pl_run *c, pl_row_pick pick);

/* Fills the dense `to` with positions `indices` of `axis` of `from`, which is in any layout. */
plait_status pl_run_pick(pl_run *c, const pl_tensor *to, const pl_tensor *from, int axis,
                         const int64_t *indices, int64_t count);

/* Reads an int32 or int64 index, which need not be aligned. */
static inline int64_t pl_load_index(const void *at, plait_dtype dtype) {
    int32_t narrow;
    int64_t wide;
    if (dtype == PLAIT_INT32) {
        memcpy(&narrow, at, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, at, sizeof wide);
    return wide;
}

static inline bool pl_index_fits(int64_t index, int64_t size) {
    return index >= -size && index < size;
}

/* Reads a vector of sizes into room for PLAIT_MAX_RANK, and demands that none is negative. Returns
 * how many, or -1 if that is unknown or after an error. */
int pl_infer_shape_input(pl_infer *c, int input, pl_dim *out_dims);

#endif
