/* Help, the manual page and shell completions, all written from the table of subcommands. */
#ifndef PLAIT_CLI_HELP_H
#define PLAIT_CLI_HELP_H

#include "cli/cli.h"

#include <stdio.h>

/* What plait is, and what its exit statuses mean. */
extern const char cli_purpose[], cli_statuses[];

void cli_print_overview(FILE *stream);
void cli_print_help(const cli_command *command);

void cli_print_manual(void);
void cli_print_bash_completion(void);
void cli_print_zsh_completion(void);
void cli_print_fish_completion(void);

/* "-o, --output FILE" */
const char *cli_option_synopsis(const cli_option *option);

/* The next line of `*text`, which moves past it; NULL at the end, or if `*text` is NULL. */
const char *cli_next_line(const char **text);

#endif
