/* Printing a compiled model for people. */
#ifndef PLAIT_CLI_STEPS_H
#define PLAIT_CLI_STEPS_H

#include "cli/cli.h"

/* Prints the report of plait_session_plan() as a section, with a line for each step. If it is for a
 * device, each says where it computes. */
void cli_print_steps(const json_t *plan, bool has_device);

#endif
