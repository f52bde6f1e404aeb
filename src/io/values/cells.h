/* Delimited text as rows of cells, and cells as the numbers that people write. */
#ifndef PL_IO_VALUES_CELLS_H
#define PL_IO_VALUES_CELLS_H

#include "io/values/formats.h"

typedef struct pl_row {
    size_t first, count; /* Of its cells, without any empty ones at the end. */
    int64_t line;
} pl_row;

/* A zeroed table is empty. */
typedef struct pl_table {
    char *characters;
    const char **cells;
    pl_row *rows;
    size_t cell_count, cell_capacity, row_count, row_capacity;
} pl_table;

/* Cuts text into cells, which are unquoted and trimmed, leaving out rows that are blank. A space as
 * the delimiter means any run of them, and a newline means one cell to a row. */
plait_status pl_table_split(pl_env *env, plait_string text, char delimiter, pl_table *out_table);
void pl_table_free(pl_table *table);

/* Reads a cell in which `mark` is the decimal separator. The other of '.' and ',' may group digits
 * in threes, as may a space or an apostrophe. "true" and "false" are 1 and 0. */
bool pl_cell_number(const char *cell, char mark, pl_number *out_number);

#endif
