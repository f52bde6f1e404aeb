/* Walks tensors of one shape together, a row at a time, whatever their strides.
 *
 * Axes that are adjacent in every operand are merged first, so rows are as long as they can be. */
#ifndef PL_BASE_STRIDED_H
#define PL_BASE_STRIDED_H

#include "base/tensor.h"

enum { PL_WALK_OPERANDS = 4 };

typedef struct pl_walk {
    int operand_count, rank; /* The rank is at least 1. */
    int64_t count;           /* Of elements. */
    int64_t dims[PLAIT_MAX_RANK];
    char *data[PL_WALK_OPERANDS];
    int64_t steps[PL_WALK_OPERANDS][PLAIT_MAX_RANK]; /* In bytes. */
} pl_walk;

/* Handles `length` elements: operand k's start at data[k] and lie steps[k] bytes apart. */
typedef void pl_row_function(void *user, char *const *data, const int64_t *steps, int64_t length);

/* Plans a walk over the shape of operands[0], to which the others broadcast. */
void pl_walk_init(pl_walk *out_walk, const pl_tensor *const *operands, int operand_count);

/* Visits elements [begin, end) in row-major order. Threads may share a walk. */
void pl_walk_rows(const pl_walk *walk, int64_t begin, int64_t end, pl_row_function *visit,
                  void *user);

#endif
