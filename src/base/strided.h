/* Walks tensors of one shape together, a row at a time, whatever their strides.
 *
 * Axes that are adjacent in every operand are merged first, so rows are as long as they can be. */
#ifndef PL_BASE_STRIDED_H
#define PL_BASE_STRIDED_H

#include "base/tensor.h"

enum { PL_STRIDED_OPERANDS = 4 };

typedef struct pl_strided_iter {
    int operand_count, rank; /* The rank is at least 1. */
    int64_t count;           /* Of elements. */
    int64_t dims[PLAIT_MAX_RANK];
    char *data[PL_STRIDED_OPERANDS];
    int64_t steps[PL_STRIDED_OPERANDS][PLAIT_MAX_RANK]; /* In bytes. */
} pl_strided_iter;

/* Handles `length` elements: operand k's start at data[k] and lie steps[k] bytes apart. */
typedef void pl_row_function(void *user, char *const *data, const int64_t *steps, int64_t length);

/* Plans a walk over the shape of operands[0], to which the others broadcast. */
void pl_strided_init(pl_strided_iter *out_walk, const pl_tensor *const *operands,
                     int operand_count);

/* Visits elements [begin, end) in row-major order. Threads may share a walk. */
void pl_strided_visit(const pl_strided_iter *walk, int64_t begin, int64_t end,
                      pl_row_function *visit, void *user);

#endif
