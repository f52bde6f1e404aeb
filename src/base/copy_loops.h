/* The inner loops of copies between layouts. Widths and steps are in bytes, and nothing need be
 * aligned. */
#ifndef PL_BASE_COPY_LOOPS_H
#define PL_BASE_COPY_LOOPS_H

#include "base/strided.h"

/* Writes `count` copies of an element, whose width is a power of two up to 16. */
void pl_repeat_element(char *to, const char *element, int64_t count, int64_t width);

/* Copies `count` such elements, which lie the given steps apart. */
void pl_copy_spaced(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                    int64_t width);

/* A plane whose rows are contiguous in the destination, and whose columns are in the source. */
typedef struct pl_transposition {
    int64_t width, rows, columns;
    int64_t row_step, column_step; /* In the destination, and in the source. */
} pl_transposition;

void pl_transpose_plane(const pl_transposition *plane, char *to, const char *from);

/* Replans a walk over a destination and a source whose rows are too short to repay a call for each.
 * Returns the width of its elements, which may now be several of those of `width` together. */
int64_t pl_lengthen_rows(pl_strided_iter *walk, int64_t width);

#endif
