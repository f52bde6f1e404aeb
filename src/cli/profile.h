/* Where the time of a run goes. */
#ifndef PLAIT_CLI_PROFILE_H
#define PLAIT_CLI_PROFILE_H

#include "cli/cli.h"

typedef struct cli_profile cli_profile;

/* Starts recording the steps of the runs that are given `options`. */
cli_profile *cli_profile_attach(plait_run_options *options);

/* Called before each run. */
void cli_profile_next_run(cli_profile *profile);

/* Prints the mean time of each operator, and of the slowest steps, and how many threads they had
 * work for. */
void cli_profile_print(const cli_profile *profile);

/* Saves the last run in Chrome's trace format. */
void cli_profile_save(const cli_profile *profile, const char *path);

#endif
