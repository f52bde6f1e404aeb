/* Running a model on a few samples at a time. */
#ifndef PLAIT_CLI_BATCHES_H
#define PLAIT_CLI_BATCHES_H

#include "cli/cli.h"

/* Cuts the inputs along their first axis into batches of `size`, and joins the named outputs.
 * Inputs that have no batch axis go whole into every run, as all do if `size` is 0. The result is
 * kept until the end. */
plait_value *cli_run_batches(plait_session *session, const plait_value *inputs,
                             const char *const *names, int name_count, int64_t size);

#endif
