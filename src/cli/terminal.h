/* Printing for people: safe text, colour, quantities, tables and progress. */
#ifndef PLAIT_CLI_TERMINAL_H
#define PLAIT_CLI_TERMINAL_H

#include "cli/cli.h"

#include <stdio.h>

/* `text` with whatever a terminal would obey written out, as "\x1b". Any text from a file passes
 * through this before it is printed; messages and tables do that themselves. */
const char *cli_escape(const char *text);
const char *cli_escape_bytes(plait_string text);

typedef enum cli_style { CLI_PLAIN, CLI_BOLD, CLI_DIM, CLI_RED, CLI_GREEN, CLI_YELLOW } cli_style;

/* `text` in a style, if `stream` is a terminal and NO_COLOR is not set. */
const char *cli_paint(FILE *stream, cli_style style, const char *text);

/* "11.7 M", "44.6 MiB", "3.21 ms", "1 node" or "2 nodes" */
const char *cli_count_text(double count);
const char *cli_bytes_text(double bytes);
const char *cli_seconds_text(double seconds);
const char *cli_plural(int64_t count, const char *noun);

/* A size from a report, which is a number or a formula, and a list of them. */
const char *cli_size_text(const json_t *size);
const char *cli_sizes_text(const json_t *sizes, const char *separator);

/* Start a table as `cli_table table = {"llr"}`, with a letter for each column to say whether it is
 * aligned to the left or the right, and fill it row by row. */
typedef struct cli_table {
    const char *alignments;
    bool headed; /* The first row names the columns. */
    int indent;
    int *widths; /* If set, the least width of each column, which printing raises to fit. */
    size_t count, capacity;
    const char **cells;
} cli_table;

void cli_table_add(cli_table *table, const char *cell);
void cli_table_row(cli_table *table, const char *const *cells);
void cli_table_print(const cli_table *table, FILE *stream);

/* Draws a bar on standard error, if that is a terminal and the work has taken a while. */
void cli_progress(const char *label, int64_t done, int64_t total);

/* Wipes the bar. Messages do this themselves; call it before printing results. */
void cli_progress_end(void);

#endif
