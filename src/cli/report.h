/* The report of `plait check`, as text. */
#ifndef PLAIT_CLI_REPORT_H
#define PLAIT_CLI_REPORT_H

#include "cli/cli.h"

/* Prints what plait_report_brief_json() gave, with every value and warning if `all` is set. */
void cli_print_report(const plait_model *model, const json_t *report, bool all);

#endif
