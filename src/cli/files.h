/* Reading one file of values for a model. What these give is kept until the end. */
#ifndef PLAIT_CLI_FILES_H
#define PLAIT_CLI_FILES_H

#include "cli/cli.h"

extern const cli_option cli_table_options[]; /* --header */

typedef struct cli_file {
    const char *path;
    const plait_value *value;
    plait_content content;
} cli_file;

/* Reads a file, or standard input if `path` is "-", and prints the reader's notes. `wanted` says
 * what is expected of it; the other options come from the command line. */
cli_file cli_read_file(const cli_args *args, const char *path, plait_read_options wanted);

/* Whether a file is a table that was read by the names of its columns. */
bool cli_has_columns(cli_file file);

/* Warns of any of `options` that is given, since no input is `kind`, such as "a picture". */
void cli_warn_of_unused(const cli_args *args, const cli_option *options, const char *kind);

#endif
