/* Delimited text as rows of cells, and cells as the numbers that people write. */
#ifndef PL_IO_VALUES_CELLS_H
#define PL_IO_VALUES_CELLS_H

#include "io/values/formats.h"

typedef struct pl_row {
    size_t first;  /* Of its cells, in the table's. */
    size_t width;  /* How many cells it has, */
    size_t count;  /* how many up to the last that is not empty, */
    size_t quoted; /* and how many up to the last that is in quotes. */
    int64_t line;
} pl_row;

/* Lines that have something in common, to be reported together. */
typedef struct pl_lines {
    int64_t count, first;
} pl_lines;

void pl_lines_add(pl_lines *lines, int64_t line);

/* Notes "line 3 and 2 more: WHAT", if there are any. */
void pl_lines_note(const plait_read_options *options, pl_lines lines, const char *what);

/* A zeroed table is empty. */
typedef struct pl_table {
    char *characters;
    const char **cells;
    pl_row *rows;
    size_t cell_count, cell_capacity, row_count, row_capacity;
    pl_lines blank;   /* Left out: nothing but spaces, with a row somewhere below. */
    pl_lines empty;   /* Left out: nothing but delimiters. */
    pl_lines joined;  /* Rows that go on over a line break in quotes. */
    pl_lines escaped; /* Rows where the apostrophe of pl_needs_apostrophe() was taken off. */
} pl_table;

/* A cell, which is empty past the end of its row. */
static inline const char *pl_cell(const pl_table *table, const pl_row *row, size_t column) {
    return column < row->count ? table->cells[row->first + column] : "";
}

/* The delimiter that a first line such as "sep=;" declares to Excel, or 0. */
char pl_declared_delimiter(plait_string text);

/* Cuts text into cells, which are unquoted and trimmed. A space as the delimiter means any run of
 * them, and a newline means one cell to a row. */
plait_status pl_table_split(pl_env *env, plait_string text, char delimiter, pl_table *out_table);
void pl_table_free(pl_table *table);

/* Reads a cell in which `mark` is the decimal separator. The other of '.' and ',' may group digits
 * in threes, as may a space or an apostrophe. "true" and "false" are 1 and 0. */
bool pl_cell_number(const char *cell, char mark, pl_number *out_number);

/* Whether either mark reads it. */
bool pl_cell_is_number(const char *cell);

#endif
