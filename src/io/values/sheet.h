/* The layout of a CSV file: its delimiter, its header, and which rows are samples.
 *
 * Whatever is guessed or left out on the way is told to the caller in a note, with its line. */
#ifndef PL_IO_VALUES_SHEET_H
#define PL_IO_VALUES_SHEET_H

#include "io/values/cells.h"

typedef struct pl_sheet {
    pl_env *env;
    const plait_read_options *options;
    pl_table table;
    char delimiter;
    pl_row header; /* Zeroed if there is none. */
} pl_sheet;

/* The columns of one sample of a type, or 0 if it leaves that open. */
int64_t pl_expected_columns(const pl_declared *expected);

/* Chooses the delimiter under which a header has most of the names in the options. Returns false,
 * and changes nothing, if no header has any. */
bool pl_sheet_choose_by_names(pl_sheet *sheet, plait_string text);

/* Chooses the delimiter that best explains the text as a table of the expected type. */
void pl_sheet_choose_by_cells(pl_sheet *sheet, plait_string text);

/* The row of a table that has most of the names in the options, or NULL if none has any. */
const pl_row *pl_find_named_header(const pl_sheet *sheet, size_t *out_matches);

/* The first column from `from` on that a header calls `name`, or SIZE_MAX. If none has just that
 * name, case and punctuation are ignored. */
size_t pl_find_column(const pl_sheet *sheet, const pl_row *header, const char *name, size_t from);

/* Whether a row starts with a '#' that is not that of a spreadsheet's error, such as #N/A. */
bool pl_is_comment(const pl_table *table, const pl_row *row);

/* These find the header, and leave just the samples in the table: of numbers, of text, or under the
 * header that pl_find_named_header() has found. */
void pl_sheet_keep_numbers(pl_sheet *sheet);
void pl_sheet_keep_text(pl_sheet *sheet);
void pl_sheet_keep_named(pl_sheet *sheet, const pl_row *header);

#endif
